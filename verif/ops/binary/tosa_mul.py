"""mul with a `shift`: TOSA's MUL of integers as one node, whose result is always i32."""

from collections.abc import Iterator, Mapping

import numpy as np

from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Condition, Fault, only_formats, only_kernels
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.binary.family import output_of, ranked
from verif.ops.binary.fused import Fused
from verif.ops.binary.values import OfReals, result_fits
from verif.ops.kit.arithmetic.fixed_point import shift_rounding_away, wrapped
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.calls import call_of
from verif.ops.kit.dynamic_operands import DynamicOperand
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, FLOATS, I8, I16, I32, SIGNED

_SHIFTS = (0, 1, 15, 31, 32, 47, 63)


class Product(Fused):
    shift: int | None = None
    """TOSA's: the product is shifted right, with ties up, into i32. With 0, its low bits stay."""


def has_shift(call: Call[Product]) -> bool:
    return call.attributes.shift is not None


def infer(call: Call[Product]) -> list[TensorSpec]:
    shift = call.attributes.shift
    if shift is None:
        return [output_of(call, call.dtype)]
    require(call.dtype in SIGNED, "a shift needs i8, i16 or i32")
    require(0 <= shift <= 63, "the shift must lie from 0 to 63")
    require(call.dtype is I32 or shift == 0, "only i32 takes a shift above 0")
    require(call.attributes.activation == "none", "no format has both a shift and an activation")
    return [output_of(call, I32)]


def product(case: Case[Product], left: Array, right: Array) -> Array:
    shift, whole = case.attributes.shift, np.asarray(left * right)
    if shift is None:
        return whole
    return np.asarray((whole + (1 << (shift - 1))) >> shift) if shift else wrapped(whole, 32)


def product_fits(case: Case[Product], left: Array, right: Array) -> Array:
    """TOSA adds the half in 64 bits, which overflows for the largest product and shift."""
    sum_overflows = (left * right == 2**62) & (case.attributes.shift == 63)
    return np.asarray(result_fits(product)(case, left, right) & ~sum_overflows)


def excess_bits(case: Case[Product]) -> int:
    """What each operand must lose for any shifted product to fit."""
    shift = case.attributes.shift
    return max((33 - shift) // 2, 0) if shift else 0


def node(write: Writer[Product], *operands: Value) -> Value:
    shift = write.graph.constant([write.attributes.shift or 0], I8)
    return write("MUL", *ranked(write, *operands), shift, result=write.case.outputs[0])


def calls(usual: Mapping[str, Call]) -> Iterator[Call]:
    dtype = usual[USUAL_DATA].dtype
    if dtype not in SIGNED:
        return
    for shift in _SHIFTS if dtype is I32 else (0,):
        for data in (USUAL_DATA, "extremes"):
            call = usual[data].with_attributes(shift=shift)
            yield call.variant(f"shift{shift}", outputs=()).tagged("shift")


SHIFT = DynamicOperand(
    "shift", 2, lambda call: call.attributes.shift or 0, lambda call: I8, lambda dtype: [I8]
)


def with_fed_shift(operator: Operator) -> Iterator[Call]:
    call = call_of(Product, (15, 17), (1, 17))
    yield from map(call.in_type, (*FLOATS, BF16))
    for dtype, shift in ((I8, 0), (I16, 0), (I32, 0), (I32, 15), (I32, 47)):
        yield call.with_attributes(shift=shift).in_type(dtype).variant(f"shift{shift}")


def _shifts(case: Case[Product]) -> bool:
    return bool(case.attributes.shift)


def _fault(name: str, explanation: str, wrong: OfReals, applies: Condition = _shifts) -> Fault:
    in_tosa = only_formats(["tosa"], "only TOSA's product has a shift and a wider result")
    return Fault(name, explanation, Arithmetic(wrong).run, applies, (in_tosa,))


_SHIFTING_FAULTS = (
    _fault("shift_ignored", "the product is not shifted", lambda case, x, y: x * y),
    _fault(
        "shift_does_not_round",
        "no half is added before the shift",
        lambda case, x, y: x * y >> case.attributes.shift,
    ),
    _fault(
        "shift_rounds_ties_away",
        "a negative tie goes down",
        lambda case, x, y: shift_rounding_away(x * y, case.attributes.shift),
    ),
    _fault(
        "product_wraps_before_shift",
        "only the low 32 bits of the product are shifted",
        lambda case, x, y: product(case, wrapped(x * y, 32), np.asarray(1)),
    ),
    _fault(
        "shift_of_5_bits",
        "a shift above 31 wraps",
        lambda case, x, y: product(case.with_attributes(shift=case.attributes.shift % 32), x, y),
    ),
    _fault(
        "unshifted_product_saturates",
        "with a shift of 0, a product past i32 saturates instead of keeping its low bits",
        lambda case, x, y: np.clip(x * y, I32.lowest, I32.highest),
        lambda case: case.attributes.shift == 0,
    ),
)
FAULTS = (
    *(fault.within(only_kernels([I32], "only i32 is shifted")) for fault in _SHIFTING_FAULTS),
    _fault(
        "product_not_widened",
        "the product wraps in the operands' type before it becomes i32",
        lambda case, x, y: wrapped(x * y, case.dtype.bits),
        has_shift,
    ).within(only_kernels([I8, I16], "only i8 and i16 have a wider product")),
)
