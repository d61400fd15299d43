"""`opverif check SUITE RESULTS`"""

import shlex
import sys
from argparse import Namespace
from pathlib import Path

from verif.check.examination import Terms
from verif.check.results import check_results
from verif.check.run_record import require_results_of
from verif.cli.declared import add_terms, given, open_device_file, single_format
from verif.cli.options import Parser
from verif.cli.reporting import add_report_options, conclude, require_report_paths
from verif.cli.stored import add_suite, open_selected
from verif.cli.writing import add_write_waivers, existing_device_file, write_waivers
from verif.report.model import report_on
from verif.report.record import DeviceIdentity


def configure(parser: Parser) -> None:
    add_suite(parser)
    parser.add_argument("results", type=Path, help="holds <id>/output_N.npy, .bin or .hex")
    add_terms(parser)
    add_write_waivers(parser)
    add_report_options(parser)


def execute(arguments: Namespace) -> int:
    format_name = single_format(arguments)
    suite, selection, cases = open_selected(arguments)
    require_report_paths(arguments)
    for doubt in require_results_of(suite, cases, arguments.results, format_name):
        print(f"warning: {doubt}", file=sys.stderr)
    declared = open_device_file(existing_device_file(arguments), cases, format_name)
    terms = Terms(format_name, arguments.answer, declared, arguments.strict)
    examination = check_results(suite, cases, arguments.results, terms)
    if arguments.write_waivers:
        write_waivers(arguments, examination.verdicts, terms)
    tested, chosen = DeviceIdentity(arguments.device_name), shlex.join(selection.options())
    report = report_on(suite, examination, terms, arguments.results, tested, chosen)
    options = given(format=format_name, device_file=arguments.device_file)
    return conclude(arguments, report, ["check", arguments.suite, arguments.results, *options])
