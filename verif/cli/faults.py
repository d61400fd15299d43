"""`opverif faults SUITE`"""

from argparse import Namespace
from functools import partial

from verif.cli.declared import add_terms, open_device_file
from verif.cli.options import Parser, add_jobs, add_quiet
from verif.cli.stored import add_suite, open_selected
from verif.diagnose.coverage import measure
from verif.diagnose.operators import per_operator
from verif.diagnose.subject import Stored
from verif.report.fault_matrix import cell_lines, matrix_lines, tolerance_lines, total_line
from verif.workers import LocalExecutor


def configure(parser: Parser) -> None:
    add_suite(parser)
    add_terms(parser)
    add_jobs(parser)
    add_quiet(parser)


def execute(arguments: Namespace) -> int:
    _, selection, cases = open_selected(arguments)
    declared = open_device_file(arguments.device_file, cases)
    task = partial(measure, views=selection.views, own=declared.tolerances)
    by_operator = per_operator(task, map(Stored, cases), LocalExecutor(arguments.jobs))
    for op, coverage in by_operator.items():
        if not arguments.quiet:
            print("\n".join(matrix_lines(op, coverage, arguments.strict)))
        hidden = () if arguments.strict else coverage.hidden
        for line in (*cell_lines("SURVIVES", coverage.survivors), *cell_lines("HIDDEN", hidden)):
            print(line)
    coverages = list(by_operator.values())
    survived = any(coverage.survivors for coverage in coverages)
    caught = any(coverage.caught for coverage in coverages)
    if not (arguments.quiet or arguments.strict):
        print("\n".join(tolerance_lines(coverages, arguments.device_file is not None)))
    if survived or not caught or not arguments.quiet:
        print(total_line(coverages))
    return 1 if survived or not caught else 0
