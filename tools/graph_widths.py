"""How sharp the bounds of the graph cases are, by type, and which cases are not sharp."""

import sys
from collections import Counter
from functools import partial

from verif.cli.options import Parser, add_jobs, add_selection, selection_from
from verif.core.case import Case
from verif.generate.plan import Request, plan
from verif.ops import operator_named
from verif.ops.graphs.sharpness import LIMITS, median_width
from verif.workers import LocalExecutor, Lost

LEAST_SHARE = 0.95


def excess(seed: int, case: Case) -> float:
    """The widest output's median interval, as a multiple of its type's limit."""
    operator = operator_named(case.op)
    outputs = operator.reference(case, operator.operand_values(case, seed))
    pairs = [pair for pair in zip(case.outputs, outputs, strict=True) if pair[0].dtype in LIMITS]
    return max((median_width(*pair) / LIMITS[pair[0].dtype] for pair in pairs), default=0.0)


def main() -> int:
    parser = Parser(description=__doc__)
    add_selection(parser, op_required=True)
    add_jobs(parser)
    parser.add_argument("--seed", type=int, default=42)
    arguments = parser.parse_args()
    cases = plan(Request(selection_from(arguments), arguments.seed))
    cases = [case for case in cases if case.dtype in LIMITS]
    totals, sharp = Counter(), Counter()
    task = partial(excess, arguments.seed)
    for case, width in LocalExecutor(arguments.jobs).map(task, cases, 120):
        kind = "8-bit" if case.dtype.bits == 8 else case.dtype
        totals[kind] += 1
        if isinstance(width, Lost) or width > 1:
            print(f"{case.id}: {width.reason if isinstance(width, Lost) else f'{width:.2g}x'}")
        else:
            sharp[kind] += 1
    for kind, total in totals.items():
        print(f"{kind}: {sharp[kind]} of {total} are sharp ({sharp[kind] / total:.1%})")
    return 0 if all(sharp[kind] >= LEAST_SHARE * total for kind, total in totals.items()) else 1


if __name__ == "__main__":
    sys.exit(main())
