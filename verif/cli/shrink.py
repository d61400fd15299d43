"""`opverif shrink SUITE ID --device NAME -o DIR`"""

import difflib
import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from verif.check.examination import Terms
from verif.cli.declared import add_terms, open_device_file
from verif.cli.device import add_device, device_from, timeout_from
from verif.cli.options import Parser, add_quiet, integer_from, names_of
from verif.core.errors import InputError, one_line
from verif.core.formats import FORMATS
from verif.devices import WITNESSES
from verif.shrink.bench import Trial
from verif.shrink.description import call_lines, comparison_lines, failure_lines
from verif.shrink.folder import SCRIPT_FILE, require_free, write_result
from verif.shrink.repro.bounds import expected_values
from verif.shrink.repro.rehearsal import script_problem
from verif.shrink.repro.script import script_for
from verif.shrink.session import FEWEST_RUNS, Shrunk, open_bench, shrink
from verif.suite.manifest import CONTRADICTING
from verif.suite.read import StoredCase, Suite, open_suite
from verif.suite.report_file import require_outside
from verif.suite.signals import uninterrupted


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("suite", type=Path, help="an operator's folder, or a folder of those")
    add("id", metavar="ID", help="the case that fails")
    add_device(parser)
    formats = names_of("format", FORMATS)
    add("--format", type=formats, default=[], metavar="NAME", help=f"of {', '.join(FORMATS)}")
    add("-o", "--output-dir", type=Path, metavar="DIR", help="default: shrunk/ID")
    add(
        "--max-runs",
        type=integer_from(FEWEST_RUNS, 10**6),
        default=300,
        metavar="N",
        help="of the device (default: %(default)s)",
    )
    add_terms(parser)
    add("--answer", metavar="NAME", help="hold the case to this answer, if it has it")
    add_quiet(parser)


def execute(arguments: Namespace) -> int:
    device, timeout = device_from(arguments), timeout_from(arguments)
    suite = open_suite(arguments.suite)
    stored = _case_named(suite, arguments.id, device.format)
    out = arguments.output_dir or Path("shrunk", stored.id)
    require_outside(out, arguments.suite)
    require_free(out, stored.op)
    terms = _terms(arguments, suite, stored, device.format)
    manifest = suite.manifests[stored.root]
    formats, witnessed = _formats(stored, device.format)
    built = [device.format] if device.format else formats

    with open_bench(device, timeout, terms, built, manifest["seed"]) as bench:
        sizes = [stored.case.elements]

        def show_progress(trial: Trial) -> None:
            if trial.case.elements < sizes[-1] and not arguments.quiet:
                sizes.append(trial.case.elements)
                print(f"run {bench.runs}: {sizes[-1]} elements", file=sys.stderr, flush=True)

        shrunk = shrink(stored, bench, built, manifest["seed"], arguments.max_runs, show_progress)

    def save(witnessed: bool) -> None:
        script = script_for(shrunk.best, device, terms, timeout)
        write_result(out, shrunk, script, manifest, formats, witnessed)

    try:
        if shrunk.interruption:
            raise shrunk.interruption
        save(witnessed)
    except (KeyboardInterrupt, SystemExit):
        with uninterrupted():
            save(witnessed=False)
            _tell(arguments, *_result_lines(shrunk, terms), f"saved the best so far in {out}")
        raise
    _tell(arguments, *_result_lines(shrunk, terms))
    problem = script_problem(out / SCRIPT_FILE, shrunk.best.verdict, timeout)
    (written,) = open_suite(out).select()
    _tell(
        arguments,
        f"witnesses: {_testimonies(written)}",
        f"{bench.runs + 1} of at most {arguments.max_runs} device runs",
        *shrunk.remarks,
        f"wrote {out / written.op} and {out / SCRIPT_FILE}",
    )
    warnings = [f"{out / SCRIPT_FILE} did not show the failure: {problem}"] if problem else []
    for warning in (*_contradictions(written, device.name), *warnings):
        print(f"warning: {warning}", file=sys.stderr)
    return 0


def _tell(arguments: Namespace, *lines: str) -> None:
    if not arguments.quiet:
        print("\n".join(lines), flush=True)


def _case_named(suite: Suite, case_id: str, format_name: str | None) -> StoredCase:
    cases = {stored.id: stored for stored in suite.select()}
    if case_id not in cases:
        nearest = difflib.get_close_matches(case_id[:300], cases, n=1)
        hint = f": did you mean '{nearest[0]}'?" if nearest else ""
        raise InputError(f"{suite.path} has no case {one_line(case_id, 200)!r}{hint}")
    stored = cases[case_id]
    if format_name not in (None, *stored.formats):
        reason = stored.document["no_model"].get(format_name, "the suite was generated without")
        raise InputError(f"{case_id} has no {format_name} model: {reason}")
    return stored


def _terms(
    arguments: Namespace, suite: Suite, stored: StoredCase, format_name: str | None
) -> Terms:
    declared = open_device_file(arguments.device_file, [stored], format_name)
    terms = Terms(format_name, arguments.answer, declared, arguments.strict)
    terms.require_answer(suite, [stored])
    # A smaller case might have the answer that this one lacks, and so be held to more.
    return terms if terms.holds(stored) else replace(terms, answer=None)


def _formats(stored: StoredCase, format_name: str | None) -> tuple[list[str], bool]:
    """Those to write, and whether their witnesses are installed."""
    installed = [name for name in stored.formats if not WITNESSES[name].missing_package()]
    if format_name is None:
        return installed or list(stored.formats), bool(installed)
    return (installed, True) if format_name in installed else ([format_name], False)


def _result_lines(shrunk: Shrunk, terms: Terms) -> Iterator[str]:
    stages = [("before", shrunk.original)] * shrunk.is_reduced
    stages.append(("after" if shrunk.is_reduced else "case", shrunk.best))
    for label, trial in stages:
        yield f"{label}: {trial.case.id}, {trial.case.elements} elements"
        lines = (*call_lines(trial, with_values=trial is shrunk.best), *failure_lines(trial))
        yield from (f"  {line}" for line in lines)
    yield from comparison_lines(shrunk.best, expected_values(shrunk.best, terms))


def _testimonies(stored: StoredCase) -> str:
    return ", ".join(one_line(f"{w['device']} {w['status']}") for w in stored.witnesses.values())


def _contradictions(stored: StoredCase, device_name: str) -> Iterator[str]:
    for witness in stored.witnesses.values():
        if witness["status"] == CONTRADICTING and witness["device"] != device_name:
            yield one_line(
                f"the witness {witness['device']} contradicts this case too, so check the "
                f"expected result before you report a bug: {witness['detail']}",
                600,
            )
