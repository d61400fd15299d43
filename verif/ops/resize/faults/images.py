"""Faults of what volumes lack: TOSA's parameters, quantized types and other ranks."""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Fault, only_formats, only_types
from verif.ops.kit.arithmetic.fixed_point import wrapped
from verif.ops.kit.types import I8, I16, QI8, QI16, QU8
from verif.ops.resize.convention import Convention, plan_of
from verif.ops.resize.faults.kit import (
    blends,
    both,
    fault,
    of_type,
    onnx_fault,
    with_axes,
)
from verif.ops.resize.forms import tosa_obstacle
from verif.ops.resize.plan import Plan
from verif.ops.resize.reference import EXACT, store
from verif.ops.resize.tosa import Ratio, ratios_of, returns_accumulator

_WITH_ZERO_POINT = (QI8, QU8)


def _misread_ratio(name: str, explanation: str, misread: Callable[[Ratio], Ratio]) -> Fault:
    """It acts on every case that has a TOSA model, and in any format: compilers lower to TOSA."""

    def applies(case: Case) -> bool:
        if tosa_obstacle(case):
            return False
        return any(misread(ratio) != ratio for ratio in ratios_of(case))

    def plan(case: Case) -> Plan:
        axes = []
        for axis, ratio in zip(plan_of(case).axes, ratios_of(case), strict=True):
            n, d, offset, _ = misread(ratio)
            shift = Fraction(offset, n) - Fraction(ratio.offset, ratio.n)
            axes.append(replace(axis, start=axis.start + shift, step=Fraction(d, n)))
        return with_axes(case, *axes)

    return fault(name, explanation, applies, plan=plan)


def _narrow_accumulator(bits: int, *types: DType) -> Fault:
    """The weights are whole numbers, as TOSA's are, so the sum grows with both denominators."""

    def gain(case: Case) -> int:
        return math.prod(ratio.n for ratio in ratios_of(case))

    def can_wrap(case: Case[Convention]) -> bool:
        is_bilinear = case.attributes.mode == "bilinear"
        return is_bilinear and gain(case) * -case.dtype.lowest > 2 ** (bits - 1)

    def narrow_store(case: Case, blended: Array) -> Array:
        return store(case, wrapped(np.rint(blended * gain(case)), bits) / gain(case))

    return fault(
        f"accumulator_wraps_at_{bits}_bits",
        f"{types[0]} bilinear sums its whole-number weights' products in {bits} bits, and wraps",
        both(of_type(*types), can_wrap),
        only_types(types, f"it is a fault of the {types[0]} kernel"),
        store=narrow_store,
    )


def _in_lowest_terms(case: Case, blended: Array) -> Array:
    common = math.prod(math.gcd(ratio.n, ratio.d) for ratio in ratios_of(case))
    return store(case, blended / common)


def _zero_point_fault(name: str, explanation: str, change: Callable[[Array, int], Array]) -> Fault:
    def run(case: Case, operands: Arrays) -> Arrays:
        values = case.dtype.to_real(EXACT.run(case, operands)[0])
        return [case.dtype.from_real(change(values, case.operands[0].stored_zero))]

    only = only_types(_WITH_ZERO_POINT, "only 8-bit quantized types have a zero point")
    return Fault(name, explanation, run, of_type(*_WITH_ZERO_POINT), (only,))


def _outer_axes_copied(case: Case) -> Plan:
    outer = plan_of(case).axes[:-2]
    return with_axes(case, *(replace(a, start=Fraction(0), step=Fraction(1)) for a in outer))


FAULTS = [
    _misread_ratio("offset_ignored", "TOSA's offset is ignored", lambda r: r._replace(offset=0)),
    _misread_ratio(
        "offset_read_as_unsigned",
        "TOSA's negative offset is read as an unsigned 16-bit number",
        lambda r: r._replace(offset=r.offset % 2**16),
    ),
    _misread_ratio(
        "numerator_wraps_at_8_bits",
        "TOSA's scale numerator is held in 8 bits",
        lambda r: r._replace(n=(r.n - 1) % 2**8 + 1),
    ),
    _narrow_accumulator(24, I8, QI8),
    _narrow_accumulator(32, I16, QI16),
    fault(
        "scale_reduced_to_lowest_terms",
        "TOSA's scale is reduced to lowest terms, which shrinks the accumulator",
        returns_accumulator,
        only_formats(["tosa"], "only TOSA has these parameters"),
        only_types([I8, I16], "only i8 and i16 return an accumulator"),
        store=_in_lowest_terms,
    ),
    _zero_point_fault(
        "zero_point_not_restored",
        "the zero point is subtracted and never added back",
        lambda values, zero: values - zero,
    ),
    _zero_point_fault(
        "zero_point_added_twice",
        "the output's zero point is added to values that already hold it",
        lambda values, zero: values + zero,
    ),
    _zero_point_fault(
        "centred_value_saturates",
        "an element minus its zero point is held in 8 signed bits, and saturates",
        lambda values, zero: np.clip(values - zero, -128, 127) + zero,
    ),
    onnx_fault(
        "only_two_axes_blended",
        "only the last two resized axes are blended, and any others are copied by index",
        both(blends, lambda case: len(plan_of(case).axes) > 2),
        plan=_outer_axes_copied,
    ),
]
