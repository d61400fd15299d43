"""reduce_any and reduce_all."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array, DType
from verif.core.fault import Exemption, Fault
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BOOL
from verif.ops.reductions import nodes, patterns
from verif.ops.reductions.calls import call_along
from verif.ops.reductions.family import reduction
from verif.ops.reductions.faults import EMPTY_LINE_GIVES_ZERO, carried_over, wrong_fold
from verif.ops.reductions.lines import line_count, line_length, matrix_shape

_OPSET_WITH_BOOL = 20
_EMPTY_REFUSED = Defect(
    "empty_bool_reduction_refused",
    "onnxruntime-unoptimized",
    "1.32",
    "ReduceMax and ReduceMin of no booleans are refused, though the specification defines them",
    lambda case: not line_length(case),
    kind="gap",
)


def _every(case: Case, stream: Stream) -> Array:
    """Each line is its own number in binary."""
    return np.arange(line_count(case))[:, None] >> np.arange(line_length(case)) & 1


def _calls(operator: Operator, dtype: DType) -> Iterator[Call]:
    call = partial(call_along, operator, dtype)
    yield call((3, 0), (1,), "empty")
    yield call((4, 256), (1,), "long", "level")
    yield call((2, 2**16), (1,), "long", "level")
    yield call((16, 4), (1,), "exhaustive", "every")
    yield call((66, 5, 13), (2, 1), "needle", "needle")
    yield call((3, 13, 4), (0, 2), "needle", "needle")


def _logical(word: str, onnx_op: str, combine: np.ufunc, deciding: bool) -> Operator:
    """One element that equals `deciding` settles its line."""
    upper = f"REDUCE_{word.upper()}"
    quiet, loud = patterns.constant(not deciding), patterns.constant(deciding)

    def fold(case: Case, lines: Array) -> Array:
        return np.asarray(combine.reduce(lines, 1))

    def sparse(case: Case, stream: Stream) -> Array:
        """About half of the lines hold a deciding element."""
        draws = stream.uniform(case.operands[0].size).reshape(matrix_shape(case))
        return np.asarray((draws * (line_length(case) + 0.4) < 0.7) == deciding)

    def counting(name: str, explanation: str, modulus: int) -> Fault:
        return wrong_fold(
            name, explanation, lambda _, x: ((x == deciding).sum(1) % modulus > 0) == deciding
        )

    return reduction(
        upper.lower(),
        fold,
        (
            nodes.tf_reduce(word, [BOOL]),
            nodes.tflite_reduce(upper, {BOOL: 1}),
            # ONNX has no such operator, so the borrowed one gives no name.
            nodes.onnx_reduce(onnx_op, [BOOL], _OPSET_WITH_BOOL).named(),
            nodes.tosa_reduce(upper, [BOOL]),
        ),
        neutral=lambda dtype: not deciding,
        patterns={
            "distinct": sparse,
            "needle": patterns.needle(quiet, loud),
            "level": patterns.by_turns(loud, quiet),
            "every": _every,
        },
        further_calls=_calls,
        classic_types=[BOOL],
        faults=[
            wrong_fold("any_and_all_swapped", "AND and OR are swapped", lambda c, x: ~fold(c, ~x)),
            counting("parity_taken", "two deciding elements cancel", 2),
            counting("count_of_8_bits", "deciding elements are counted in 8 bits", 2**8),
            counting("count_of_16_bits", "deciding elements are counted in 16 bits", 2**16),
            carried_over(fold, combine),
            EMPTY_LINE_GIVES_ZERO,
        ],
        defects=[_EMPTY_REFUSED],
    )


REDUCE_ANY = _logical("Any", "ReduceMax", np.logical_or, deciding=True).extended(
    exemptions=[Exemption("false is neutral").of("line_padded_with_zeros empty_line_gives_zero")]
)
REDUCE_ALL = _logical("All", "ReduceMin", np.logical_and, deciding=False)
