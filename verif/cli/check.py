"""`opverif check SUITE RESULTS`"""

from argparse import Namespace
from pathlib import Path

from verif.check.results import check_results
from verif.cli.options import Parser, add_quiet, add_selection, selection_from
from verif.core.errors import InputError
from verif.report.json_report import render_json
from verif.report.model import Report
from verif.report.terminal import summary_lines
from verif.suite.read import open_suite
from verif.suite.report_file import require_outside, require_replaceable, write_report


def configure(parser: Parser) -> None:
    parser.add_argument("suite", type=Path, help="an operator's folder, or a folder of those")
    parser.add_argument("results", type=Path, help="holds <id>/output_N.npy or <id>/refused.txt")
    add_selection(parser)
    parser.add_argument("--answer", metavar="NAME", help="hold cases that have this answer to it")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write a JSON report")
    add_quiet(parser)


def execute(arguments: Namespace) -> int:
    selection = selection_from(arguments)
    if len(selection.formats) > 1:
        raise InputError("results come from one format's models: give --format one name")
    format_name = selection.formats[0] if selection.formats else None
    suite = open_suite(arguments.suite)
    if arguments.json:
        require_outside(arguments.json, suite.path)
        require_replaceable(arguments.json)
    cases = suite.select(selection)
    verdicts = check_results(cases, arguments.results, format_name, arguments.answer)
    report = Report(
        suite.digests, format_name, arguments.answer, list(zip(cases, verdicts, strict=True))
    )
    if arguments.json:
        write_report(arguments.json, render_json(report))
    if not (arguments.quiet and report.passed):
        print("\n".join(summary_lines(report)))
    return 0 if report.passed else 1
