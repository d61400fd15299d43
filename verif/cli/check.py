"""`opverif check SUITE RESULTS`"""

from argparse import Namespace
from pathlib import Path

from verif.check.results import check_results
from verif.cli.options import Parser
from verif.cli.reporting import add_report_options, conclude, require_report_paths
from verif.cli.stored import add_suite, open_selected
from verif.core.errors import InputError
from verif.report.model import Report


def configure(parser: Parser) -> None:
    add_suite(parser)
    parser.add_argument("results", type=Path, help="holds <id>/output_N.npy or <id>/refused.txt")
    add_report_options(parser)


def execute(arguments: Namespace) -> int:
    if len(set(arguments.format)) > 1:
        raise InputError("results come from one format's models: give --format one name")
    suite, selection, cases = open_selected(arguments)
    require_report_paths(arguments)
    format_name = selection.formats[0] if selection.formats else None
    verdicts = check_results(cases, arguments.results, format_name, arguments.answer)
    report = Report(
        suite.digests,
        format_name,
        arguments.answer,
        list(zip(cases, verdicts, strict=True)),
        arguments.results,
    )
    rerun = ["check", arguments.suite, arguments.results]
    return conclude(arguments, report, rerun + (["--format", format_name] if format_name else []))
