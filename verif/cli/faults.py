"""`opverif faults SUITE`"""

from argparse import Namespace
from functools import partial

from verif.cli.options import Parser, add_jobs, add_quiet
from verif.cli.stored import add_suite, open_selected
from verif.diagnose.coverage import measure
from verif.diagnose.operators import per_operator
from verif.diagnose.subject import Stored
from verif.report.fault_matrix import matrix_lines, survivor_lines, total_line
from verif.workers import LocalExecutor


def configure(parser: Parser) -> None:
    add_suite(parser)
    add_jobs(parser)
    add_quiet(parser)


def execute(arguments: Namespace) -> int:
    _, selection, cases = open_selected(arguments)
    task = partial(measure, views=selection.views)
    coverages = per_operator(task, map(Stored, cases), LocalExecutor(arguments.jobs))
    for op, coverage in coverages.items():
        if not arguments.quiet:
            print("\n".join(matrix_lines(op, coverage)))
        for line in survivor_lines(coverage):
            print(line)
    survived = any(coverage.survivors for coverage in coverages.values())
    caught = any(coverage.caught for coverage in coverages.values())
    if survived or not caught or not arguments.quiet:
        print(total_line(list(coverages.values())))
    return 1 if survived or not caught else 0
