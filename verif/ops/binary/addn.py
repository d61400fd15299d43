"""The sum of any number of tensors of one shape."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import reduce

import numpy as np

from verif.core.answer import Computation
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.graph import Value
from verif.ops.binary.cases import with_operands
from verif.ops.binary.faults import COMMUTES, mistake
from verif.ops.binary.fused import CLAMPS_INFINITY
from verif.ops.binary.nodes import ranked
from verif.ops.binary.row import Binary, in_range
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.nodes.forms import Recipe, onnx, tf, tflite, tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import broadcast
from verif.ops.kit.types import F32, FLOATS, I32

_COUNTS = (2, 3, 5, 8, 9, 17)
_BROADCASTING = (
    "broadcast_by_wrapping broadcast_by_holding broadcast_as_scalar broadcast_stride_kept"
    " ranks_aligned_left both_sides_refused unequal_ranks_refused"
)


def _total(case: Case, *terms: Array) -> Array:
    return np.asarray(reduce(np.add, terms))


def _any_order(case: Case, exact: Array, *terms: Array) -> Array:
    """Each addition is within half an ulp of a sum that cannot exceed that of the sizes."""
    dtype, additions = case.dtype, len(terms) - 1
    if not dtype.is_float:
        return np.asarray(0.0)
    inner = additions - 1
    sizes = _total(case, *map(np.abs, terms))
    largest = sizes * (1 + inner * 2.0**-dtype.fraction_bits)
    before_last = inner * np.maximum(dtype.spacing(largest) / 2, dtype.smallest_normal)
    return np.where(sizes == 0, 0.0, before_last + dtype.spacing(np.abs(exact) + before_last) / 2)


def _never_overflows(case: Case, exact: Array, *terms: Array) -> Array:
    """In any order: otherwise the order decides between a number, an infinity and a NaN."""
    if len(terms) == 2:
        return in_range(case, exact)
    sizes = _total(case, *(np.where(np.isfinite(term), np.abs(term), 0) for term in terms))
    return np.asarray(sizes <= case.dtype.highest * 0.99)


def _other_counts(usual: Mapping[str, Case]) -> Iterator[Case]:
    for data, case in usual.items():
        for count in _COUNTS if data == "distinct" else (2,):
            yield with_operands(case, case.operands[:1] * count, data.replace("distinct", ""))


def _chain(op: str) -> Recipe:
    def recipe(write: Writer, *terms: Value) -> Value:
        alike = ranked(write, *terms)
        return reduce(lambda total, term: write(op, total, term), alike)

    return recipe


ROWS = (
    Binary(
        "addn",
        _total,
        (
            tf("AddN", (*FLOATS, I32), N=lambda case: len(case.operands)),
            tflite("ADD_N", {F32: 1, I32: 1}),
            onnx("Sum", FLOATS),
            onnx(_chain("Add"), (I32,)),
            tosa(_chain("ADD"), (*FLOATS, I32)),
        ),
        _any_order,
        computation=Computation.APPROXIMATED,
        arrange=lambda left, right: (left.reshaped(broadcast(left.shape, right.shape)),) * 4,
        variants=_other_counts,
        confine=lambda spec, at, values, _: values >> 5 if spec.dtype is I32 else values,
        defined=_never_overflows,
        defects=(CLAMPS_INFINITY, replace(CLAMPS_INFINITY, device="litert-xnnpack")),
        faults=(
            mistake(
                "only_two_added",
                "operands after the second are left out",
                lambda case, *terms: _total(case, *terms[:2]),
            ),
            mistake(
                "only_eight_added",
                "operands after the eighth are left out",
                lambda case, *terms: _total(case, *terms[:8]),
            ),
            mistake(
                "odd_operand_dropped",
                "operands are added in pairs, and one that is left over is lost",
                lambda case, *terms: _total(case, *terms[: len(terms) // 2 * 2]),
            ),
        ),
        harmless=(COMMUTES, Harmless(_BROADCASTING, "all operands have one shape")),
    ),
)
