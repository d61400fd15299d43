"""`opverif run SUITE --device NAME`"""

import shlex
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from verif.check.examination import Terms
from verif.check.proof import provers
from verif.check.results import cases_for, check_results, check_unselected
from verif.cli.declared import add_terms, given, open_device_file, single_format
from verif.cli.device import add_device, device_from, timeout_from
from verif.cli.executor import add_executor, executor_from
from verif.cli.options import Parser, selection_from
from verif.cli.progress import progress, tell
from verif.cli.reporting import add_report_options, conclude, require_report_paths
from verif.cli.stored import add_suite, open_selected
from verif.cli.writing import add_write_waivers, existing_device_file, write_waivers
from verif.report.model import report_on
from verif.report.record import DeviceIdentity
from verif.run.capabilities import append_limits, is_wrong
from verif.run.elsewhere import preparation
from verif.run.session import plan_session
from verif.run.store import default_folder, open_store
from verif.suite.read import Suite
from verif.suite.report_file import require_outside


def configure(parser: Parser) -> None:
    add_suite(parser)
    add_device(parser)
    add = parser.add_argument
    add("-o", "--output-dir", type=Path, metavar="DIR", help="default: a folder in results/")
    add("--restart", action="store_true", help="reuse nothing of an earlier run in the folder")
    add_terms(parser)
    add("--write-capabilities", action="store_true", help="add limits that fit today's refusals")
    add_write_waivers(parser)
    add_executor(parser)
    add_report_options(parser)


def execute(arguments: Namespace) -> int:
    device, timeout = device_from(arguments), timeout_from(arguments)
    selection = replace(
        selection_from(arguments), formats=(device.format,) if device.format else ()
    )
    suite, selection, cases = open_selected(arguments, selection)
    results = arguments.output_dir or default_folder(device, suite.digests)
    require_outside(results, arguments.suite)
    require_report_paths(arguments)
    declared = open_device_file(existing_device_file(arguments), cases, device.format)
    terms = Terms(device.format, arguments.answer, declared, arguments.strict)
    terms.require_answer(suite, cases)
    supported = [stored for stored in cases if not declared.gap(stored)]
    supported += provers(supported, cases_for(suite, device.format), declared)
    executor = executor_from(arguments, preparation(device))

    with open_store(results) as store:
        session = plan_session(store, device, suite.digests, supported, arguments.restart)
        tell(arguments, session.remark)
        tell(arguments, f"results: {results}")
        with progress("running", len(session.waiting), arguments.quiet) as advance:
            session.execute(executor, timeout, advance)
        examination = check_results(suite, cases, results, terms)
    left = examination.verdicts
    if arguments.write_capabilities:
        types = selection.dtypes or _generated_types(suite)
        others = check_unselected(suite.whole(), cases, results, terms)
        known = left + [(stored, verdict) for stored, verdict in others if is_wrong(verdict)]
        proposal = append_limits(arguments.device_file, known, device.format, types)
        tell(arguments, f"{arguments.device_file}: {proposal}")
        left = [(stored, verdict) for stored, verdict in left if stored.id not in proposal.excluded]
    if arguments.write_waivers:
        write_waivers(arguments, left, terms)
    # A cluster's machines may have another release of a built-in runtime than this one.
    version = None if arguments.scheduler else device.version()
    tested = DeviceIdentity(arguments.device_name, device.name, version)
    report = report_on(suite, examination, terms, results, tested, shlex.join(selection.options()))
    options = given(
        device=arguments.device,
        command=arguments.command,
        refusal_status=arguments.refusal_status,
        format=single_format(arguments),
        timeout=arguments.timeout,
        device_file=arguments.device_file,
    )
    judging = ["run", arguments.suite, *options, *given(output_dir=results)]
    return conclude(arguments, report, judging, shrinking=[arguments.suite, *options])


def _generated_types(suite: Suite) -> list[str]:
    """Empty unless the suite was generated with --dtype."""
    selections = (manifest["selection"] for manifest in suite.manifests.values())
    return sorted({dtype for selection in selections for dtype in selection["dtypes"]})
