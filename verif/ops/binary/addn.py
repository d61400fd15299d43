"""addn: the sum of any number of tensors of one shape."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import reduce

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.binary import fused
from verif.ops.binary.calls import Pairs, output_of
from verif.ops.binary.family import binary
from verif.ops.binary.faults import COMMUTES, formula_fault
from verif.ops.binary.nodes import ranked
from verif.ops.binary.values import Domain, fits
from verif.ops.kit.answers import ToleratedAnswer
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.nodes.forms import Recipe, onnx, tf, tflite, tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.shapes import broadcast
from verif.ops.kit.types import F32, FLOATS, I32

_COUNTS = (2, 3, 5, 8, 9, 17)
_BROADCASTING = (
    "broadcast_by_wrapping broadcast_by_holding broadcast_as_scalar broadcast_stride_kept"
    " ranks_aligned_left both_sides_refused unequal_ranks_refused"
)


def _infer(call: Call) -> list[TensorSpec]:
    output = output_of(call, call.dtype)
    require(len({spec.shape for spec in call.operands}) == 1, "the inputs must have one shape")
    return [output]


def _total(case: Case, *terms: Array) -> Array:
    return np.asarray(reduce(np.add, terms))


def _any_order(case: Case, exact: Array, *terms: Array) -> Array:
    """Each addition is within half an ulp of a sum that cannot exceed that of the sizes."""
    dtype, inner = case.dtype, max(len(terms) - 2, 0)
    if not dtype.is_float:
        return np.asarray(0.0)
    sizes = _total(case, *map(np.abs, terms))
    largest = sizes * (1 + inner * 2.0**-dtype.fraction_bits)
    before_last = inner * np.maximum(dtype.spacing(largest) / 2, dtype.smallest_normal)
    return np.where(sizes == 0, 0.0, before_last + dtype.spacing(np.abs(exact) + before_last) / 2)


def _never_overflows(case: Case, *terms: Array) -> Array:
    """In any order: otherwise the order decides between a number, an infinity and a NaN."""
    if len(terms) <= 2:
        return fits(case, _total(case, *terms))
    sizes = _total(case, *(np.where(np.isfinite(term), np.abs(term), 0) for term in terms))
    room = max(0.01, len(terms) * 2.0**-11)  # Each addition in f16 may round up.
    return np.asarray(sizes <= case.dtype.highest * (1 - room))


def _clamped_after_each_addition(case: Case, operands: Arrays) -> list[Expected] | None:
    """Only where a later term moves the clamped infinity: the general tolerance has the rest."""
    if not any(np.isinf(term).any() for term in operands):
        return None
    (expected,) = Arithmetic(_total, _any_order, is_elementwise=True).reference(case, operands)
    highest = case.dtype.highest
    with np.errstate(all="ignore"):
        total = np.asarray(reduce(lambda x, y: np.clip(x + y, -highest, highest), operands))
    is_moved = np.isinf(expected.values) & (np.abs(total) < highest)
    return [expected.also(is_moved, total, total)] if is_moved.any() else None


def _small_terms(case: Case, position: int, values: Array, stream: Stream) -> Array:
    return values >> (5 if len(case.operands) < 32 else 12) if case.dtype is I32 else values


def _chain(op: str) -> Recipe:
    def recipe(write: Writer, *terms: Value) -> Value:
        return reduce(lambda total, term: write(op, total, term), ranked(write, *terms))

    return recipe


def _has_one_term(case: Case) -> str | None:
    return "the format adds two or more tensors" if len(case.operands) == 1 else None


def _other_counts(usual: Mapping[str, Call]) -> Iterator[Call]:
    for data, call in usual.items():
        for count in _COUNTS if data == USUAL_DATA else (2,):
            yield call.but(operands=call.operands[:1] * count)


ADDN = binary(
    "addn",
    _total,
    (
        tf("AddN", (*FLOATS, I32), N=lambda case: len(case.operands)),
        tflite("ADD_N", {F32: 1, I32: 1}).unless(_has_one_term),
        onnx("Sum", FLOATS),
        onnx(_chain("Add"), (I32,)).unless(_has_one_term),
        tosa(_chain("ADD"), (*FLOATS, I32)).unless(_has_one_term),
    ),
    _any_order,
    operands=[Operand("terms", count="one or more")],
    infer=_infer,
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
    tolerated_answers=[
        ToleratedAnswer(
            "clamped_sums",
            ("tflite",),
            "LiteRT's kernel clamps each partial sum to the largest float",
            _clamped_after_each_addition,
        )
    ],
    faults=(
        formula_fault(
            "only_two_added",
            "operands after the second are left out",
            lambda case, *terms: _total(case, *terms[:2]),
        ),
        formula_fault(
            "only_eight_added",
            "operands after the eighth are left out",
            lambda case, *terms: _total(case, *terms[:8]),
        ),
        formula_fault(
            "odd_operand_dropped",
            "operands are added in pairs, and one that is left over is lost",
            lambda case, *terms: _total(case, *terms[: len(terms) // 2 * 2 or 1]),
        ),
    ),
    exemptions=(COMMUTES, Exemption("all operands have one shape").of(_BROADCASTING)),
    defects=(fused.CLAMPS_INFINITY, replace(fused.CLAMPS_INFINITY, device="litert-xnnpack")),
)
