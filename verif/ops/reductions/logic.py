"""reduce_any and reduce_all."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, DType
from verif.core.fault import Fault
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.types import BOOL
from verif.ops.reductions import defects, faults, nodes, patterns
from verif.ops.reductions.cases import case_of
from verif.ops.reductions.lines import line_count, line_length
from verif.ops.reductions.row import Reduction

_OPSET_WITH_BOOL = 20


def _sparse(deciding: bool, case: Case, stream: Stream) -> Array:
    """About half of the lines hold a deciding element."""
    size = line_count(case), line_length(case)
    draws = stream.uniform(case.operands[0].size).reshape(size)
    return np.asarray((draws * (size[1] + 0.4) < 0.7) == deciding)


def _further_cases(row: Reduction, dtype: DType) -> Iterator[Case]:
    case = partial(case_of, row, dtype)
    yield case((3, 0), (1,), "empty")
    yield case((4, 256), (1,), "long", "level")
    yield case((2, 2**16), (1,), "long", "level")
    yield case((16, 4), (1,), "exhaustive", "every")
    yield case((66, 5, 13), (2, 1), "needle", "needle")
    yield case((3, 13, 4), (0, 2), "needle", "needle")


def _faults(deciding: bool, row: Reduction) -> Iterator[Fault]:
    def counting(name: str, explanation: str, modulus: int) -> Fault:
        return faults.wrong_fold(
            name,
            explanation,
            lambda _, lines: ((lines == deciding).sum(1) % modulus > 0) == deciding,
        )

    yield faults.wrong_fold(
        "any_and_all_swapped", "AND and OR are swapped", lambda case, lines: ~row.fold(case, ~lines)
    )
    yield counting("parity_taken", "two deciding elements cancel", 2)
    for bits in (8, 16):
        yield counting(
            f"count_of_{bits}_bits", f"deciding elements are counted in {bits} bits", 2**bits
        )
    yield faults.carried_over(row, np.logical_or if deciding else np.logical_and)
    yield faults.EMPTY_LINE_GIVES_ZERO


def _row(word: str, onnx_op: str, deciding: bool, *harmless: Harmless) -> Reduction:
    upper = f"REDUCE_{word.upper()}"
    quiet, loud = patterns.constant(not deciding), patterns.constant(deciding)
    return Reduction(
        upper.lower(),
        lambda case, lines: np.asarray(lines.any(1) if deciding else lines.all(1)),
        lambda dtype: not deciding,
        (
            nodes.tf_reduce(word, (BOOL,)),
            nodes.tflite_reduce(upper, {BOOL: 1}),
            nodes.onnx_reduce(onnx_op, (BOOL,), _OPSET_WITH_BOOL),
            nodes.tosa_reduce(upper, (BOOL,)),
        ),
        {
            "distinct": partial(_sparse, deciding),
            "needle": patterns.needle(quiet, loud),
            "level": patterns.by_turns(loud, quiet),
            "every": lambda *_: np.arange(16)[:, None] >> np.arange(4) & 1,
        },
        _further_cases,
        classic_types=(BOOL,),
        defects=defects.OF_LOGIC,
        faults=partial(_faults, deciding),
        harmless=harmless,
    )


ROWS = (
    _row(
        "Any",
        "ReduceMax",
        True,
        Harmless("line_padded_with_zeros empty_line_gives_zero", "false is neutral"),
    ),
    _row("All", "ReduceMin", False),
)
