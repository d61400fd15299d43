"""`opverif verify SUITE`"""

from argparse import Namespace
from pathlib import Path

from verif.cli.options import Parser, add_quiet, add_selection, selection_from
from verif.core.errors import one_line
from verif.suite.read import open_suite
from verif.suite.verify import case_problems, stray_cases


def configure(parser: Parser) -> None:
    parser.add_argument("suite", type=Path, help="an operator's folder, or a folder of those")
    add_selection(parser)
    add_quiet(parser)


def execute(arguments: Namespace) -> int:
    suite = open_suite(arguments.suite)
    cases = suite.select(selection_from(arguments))
    problems = [problem for stored in cases for problem in case_problems(stored)]
    problems += stray_cases(suite)
    for problem in problems:
        print(one_line(problem, 1000))
    if problems:
        print(f"FAIL: {len(problems)} problems in {len(cases)} cases")
    elif not arguments.quiet:
        print(f"OK: {len(cases)} cases, {sum(len(stored.files) for stored in cases)} files")
    return 1 if problems else 0
