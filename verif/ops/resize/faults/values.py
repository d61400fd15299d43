"""Faults of arithmetic: rounding, narrow sums, signedness and the ends of each type."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault, only_formats, only_types
from verif.ops.kit.arithmetic.fixed_point import wrapped
from verif.ops.kit.arithmetic.rounding import rounded_to
from verif.ops.kit.faults import (
    FLOATS_ONLY,
    INTEGERS_ONLY,
    before,
    float_edge_faults,
    minimum_saturated,
)
from verif.ops.kit.types import BF16, F16, F32, I8, I16, QI8, QI16, QU8, U8
from verif.ops.resize.faults.kit import (
    ONNX_ONLY,
    QUANTIZED,
    TOSA_BOUND,
    blends,
    both,
    fault,
    is_cubic,
    is_plain_linear,
    of_type,
    picks,
)
from verif.ops.resize.plan import Axis, Convention, plan_of
from verif.ops.resize.reference import EXACT, Taps, along, blend, blend_all, store
from verif.ops.resize.tosa import ratios_of, returns_accumulator

Blend = Callable[[DType, Array, Sequence[Axis], Sequence[Taps]], Array]

_UNSIGNED = (U8, QU8)
_SIGNED = (I8, QI8, I16, QI16)
_BEYOND_FLOAT16 = (F32, BF16, I16, QI16)
_WITH_ZERO_POINT = (QI8, QU8)
_EITHER_INTEGER = "ONNX states no rounding, so the integer on either side passes"


def _rounds_to_integer(case: Case) -> object:
    return blends(case) and not case.dtype.is_float and not returns_accumulator(case)


def _between_axes(narrow: Callable[[DType, Array], Array]) -> Blend:
    """A blend that narrows what each axis hands to the next."""

    def run(dtype: DType, image: Array, axes: Sequence[Axis], taps: Sequence[Taps]) -> Array:
        values = blend(dtype.to_real(image), axes[0], taps[0])
        for axis, axis_taps in zip(axes[1:], taps[1:], strict=True):
            values = blend(narrow(dtype, values), axis, axis_taps)
        return values

    return run


def _narrow_difference(
    dtype: DType, image: Array, axes: Sequence[Axis], taps: Sequence[Taps]
) -> Array:
    """a + (b - a) t, with the difference held in the element's own width."""
    values = dtype.to_real(image)
    for axis, (indices, weights) in zip(axes, taps, strict=True):
        low, high = (values.take(column, axis.index) for column in indices.T)
        difference = wrapped(high - low, 8 * dtype.storage.itemsize)
        values = low + difference * along(axis, weights[:, 1], values.ndim)
    return values


def _viewed_as(kind: str) -> Blend:
    def run(dtype: DType, image: Array, axes: Sequence[Axis], taps: Sequence[Taps]) -> Array:
        misread = image.view(f"{kind}{image.itemsize}").astype(np.float64)
        return blend_all(misread, axes, taps)

    return run


def _wrapping_store(case: Case, blended: Array) -> Array:
    return np.rint(blended).astype(np.int64).astype(case.dtype.storage)


def _half_added_if_odd(case: Case, blended: Array) -> Array:
    """The rule for a tie, applied to every value."""
    bits = blended.astype(np.float32).view(np.uint32)
    return np.asarray((bits + (bits >> 1 & 0x8000)) >> 16, BF16.storage)


def _zero_weight_read(case: Case, operands: Arrays) -> Arrays:
    plan, values = plan_of(case), case.dtype.to_real(operands[0])
    for axis in plan.axes:
        values = values + 0 * np.roll(values, -1, axis.index)
    return EXACT.run(case, [case.dtype.from_real(values)])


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


def _in_data_that_shows_it(fault: Fault) -> Fault:
    pattern = "extremes" if fault.name == "subnormals_flushed" else "special"
    return replace(fault, applies=both(fault.applies, lambda case: case.data == pattern))


FAULTS = [
    fault(
        "even_bfloat16_truncated",
        "a bf16 blend is rounded only if its last kept bit is odd, and is otherwise truncated",
        both(blends, of_type(BF16)),
        only_types([BF16], "it is a fault of the conversion to bf16"),
        TOSA_BOUND,
        store=_half_added_if_odd,
    ),
    fault(
        "rounded_between_axes",
        "the blend is rounded to the element's type after each axis",
        both(blends, lambda case: case.dtype is not F32),
        Exemption("the bound allows for float32's rounding", [F32]),
        TOSA_BOUND,
        Exemption(
            "it moves a bilinear blend by at most half a step, and ONNX accepts either integer",
            QUANTIZED,
            ["onnx"],
        ),
        blend=_between_axes(rounded_to),
    ),
    fault(
        "saturated_between_axes",
        "cubic's overshoot is saturated after each axis instead of once",
        both(is_cubic, _rounds_to_integer),
        INTEGERS_ONLY,
        *ONNX_ONLY,
        blend=_between_axes(lambda dtype, values: np.clip(values, dtype.lowest, dtype.highest)),
    ),
    fault(
        "overshoot_wraps",
        "cubic's overshoot wraps instead of saturating",
        both(is_cubic, _rounds_to_integer),
        INTEGERS_ONLY,
        *ONNX_ONLY,
        store=_wrapping_store,
    ),
    fault(
        "difference_wraps",
        "the difference of two neighbours is held in the element's width, and wraps",
        lambda case: is_plain_linear(case) and not case.dtype.is_float,
        INTEGERS_ONLY,
        blend=_narrow_difference,
    ),
    fault(
        "unsigned_read_as_signed",
        "unsigned elements are blended as signed",
        both(of_type(*_UNSIGNED), blends),
        only_types(_UNSIGNED, "it is a fault of unsigned types"),
        blend=_viewed_as("i"),
        store=_wrapping_store,
    ),
    fault(
        "signed_read_as_unsigned",
        "signed elements are blended as unsigned",
        both(of_type(*_SIGNED), _rounds_to_integer),
        only_types(_SIGNED, "it is a fault of signed integers"),
        blend=_viewed_as("u"),
        store=_wrapping_store,
    ),
    Fault(
        "elements_pass_through_float16",
        "elements are converted to float16 on the way in",
        before(EXACT.run, lambda dtype, x: dtype.from_real(rounded_to(F16, dtype.to_real(x)))),
        of_type(*_BEYOND_FLOAT16),
        (only_types(_BEYOND_FLOAT16, "float16 holds every value of the type"),),
    ),
    Fault(
        "nearest_multiplies_by_zero",
        "nearest runs as a blend, so a NaN or an infinity leaks through a zero weight",
        _zero_weight_read,
        lambda case: picks(case) and case.data == "special",
        (FLOATS_ONLY,),
    ),
    minimum_saturated(EXACT.run),
    *map(_in_data_that_shows_it, float_edge_faults(EXACT.run)),
]
# Volumes have only ONNX models, in no quantized type.
IMAGE_FAULTS = [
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
    fault(
        "blend_truncated",
        "an integer blend is truncated instead of rounded",
        _rounds_to_integer,
        INTEGERS_ONLY,
        Exemption(_EITHER_INTEGER, (*_UNSIGNED, *_SIGNED), ["onnx"]),
        store=lambda case, blended: case.dtype.from_real(np.trunc(np.round(blended, 9))),
    ),
]
