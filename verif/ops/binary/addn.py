"""addn: the sum of any number of tensors. Only ONNX and TOSA broadcast them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import reduce

import numpy as np

from verif.core.answer import Computation
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.fault import Exemption
from verif.core.graph import Value
from verif.ops.binary.calls import Pairs
from verif.ops.binary.family import binary, ranked
from verif.ops.binary.faults import COMMUTES, computing
from verif.ops.binary.fused import CLAMPS_INFINITY, has_infinity
from verif.ops.binary.values import Domain, fits, of_values
from verif.ops.kit.arithmetic.bounds import epsilon
from verif.ops.kit.arithmetic.response import rising
from verif.ops.kit.calls import input_shape
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.nodes.forms import Recipe, onnx, tf, tflite, tosa, when
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.shapes import broadcast
from verif.ops.kit.types import BF16, F32, FLOATS, I32

_COUNTS = (2, 3, 5, 8, 9, 17)
_ONE_TERM = when(lambda case: len(case.operands) == 1, "the format adds two or more tensors")
_SEVERAL_SHAPES = when(
    lambda case: not case.expects_refusal and len({spec.shape for spec in case.operands}) > 1,
    "the format adds tensors of one shape",
)
_BROADCASTING = (
    "broadcast_by_wrapping broadcast_by_holding broadcast_as_scalar broadcast_stride_kept"
    " ranks_aligned_left both_sides_refused unequal_ranks_refused"
)


def _total(*terms: Array) -> Array:
    return np.asarray(reduce(np.add, terms))


def _any_order(case: Case, exact: Array, *terms: Array) -> Array:
    """Each addition is within half an ulp of a sum that cannot exceed that of the sizes."""
    dtype, inner = case.dtype, max(len(terms) - 2, 0)
    if not dtype.is_float:
        return np.asarray(0.0)
    sizes = _total(*map(np.abs, terms))
    largest = sizes * (1 + inner * epsilon(dtype))
    before_last = inner * np.maximum(dtype.spacing(largest) / 2, dtype.smallest_normal)
    return np.where(sizes == 0, 0.0, before_last + dtype.spacing(np.abs(exact) + before_last) / 2)


def _never_overflows(case: Case, *terms: Array) -> Array:
    """In any order: otherwise the order decides between a number, an infinity and a NaN."""
    if len(terms) <= 2:
        return fits(case, _total(*terms))
    sizes = _total(*(np.where(np.isfinite(term), np.abs(term), 0) for term in terms))
    room = max(
        0.01, len(terms) * 2.0 ** (-8 if case.dtype is BF16 else -11)
    )  # Each sum may round up.
    return np.asarray(sizes <= case.dtype.highest * (1 - room))


def _has_term_after_infinity(case: Case) -> bool:
    """In a matrix of special values terms come twice, so none that is large enough is legal."""
    is_arbitrary = bool(case.values) or len(input_shape(case)) != 2
    return len(case.operands) > 2 and has_infinity(case) and is_arbitrary


def _small_terms(case: Case, position: int, values: Array, stream: Stream) -> Array:
    return values >> (5 if len(case.operands) < 32 else 12) if case.dtype is I32 else values


def _chain(op: str) -> Recipe:
    def recipe(write: Writer, *terms: Value) -> Value:
        return reduce(lambda total, term: write(op, total, term), ranked(write, *terms))

    return recipe


def _other_counts(usual: Mapping[str, Call]) -> Iterator[Call]:
    for data, call in usual.items():
        for count in _COUNTS if data == USUAL_DATA else (2,):
            yield call.but(operands=call.operands[:1] * count)


_CLAMPED_SUMS = in_both_literts(
    "partial_sums_clamped",
    "each partial sum is clamped to the largest float, from which later terms are then taken",
    _has_term_after_infinity,
    example='op = "addn", dtype = "f32", '
    "inputs = [{ values = [inf] }, { values = [1.0] }, { values = [-1e38] }]",
)
ADDN = binary(
    "addn",
    of_values(_total),
    (
        tf("AddN", (*FLOATS, BF16, I32), N=lambda case: len(case.operands)).unless(_SEVERAL_SHAPES),
        tflite("ADD_N", {F32: 1, I32: 1}).unless(_ONE_TERM, _SEVERAL_SHAPES),
        onnx("Sum", (*FLOATS, BF16)),
        onnx(_chain("Add"), (I32,)).unless(_ONE_TERM),
        tosa(_chain("ADD"), (*FLOATS, BF16, I32)).unless(_ONE_TERM),
    ),
    _any_order,
    operands=[Operand("terms", count="one or more")],
    domain=Domain(
        defined=_never_overflows,
        rule="an integer sum, or any sum of more than two, must not overflow in any order",
        confine=_small_terms,
    ),
    pairs=Pairs(
        arrange=lambda left, right: (left.reshaped(broadcast(left.shape, right.shape)),) * 4,
        variants=_other_counts,
    ),
    computation=Computation.APPROXIMATED,
    response=rising(terms=lambda case: len(case.operands)),
    faults=(
        computing(
            "only_two_added", "operands after the second are left out", lambda *x: _total(*x[:2])
        ),
        computing(
            "only_eight_added", "operands after the eighth are left out", lambda *x: _total(*x[:8])
        ),
        computing(
            "odd_operand_dropped",
            "operands are added in pairs, and one that is left over is lost",
            lambda *terms: _total(*terms[: len(terms) // 2 * 2 or 1]),
        ),
    ),
    exemptions=(COMMUTES, Exemption("all operands have one shape").of(_BROADCASTING)),
    defects=(
        CLAMPS_INFINITY,
        replace(CLAMPS_INFINITY, device="litert-xnnpack"),
        *(replace(bug, elements=lambda x, got, right: np.isinf(right)) for bug in _CLAMPED_SUMS),
    ),
)
