"""ONNX's QuantizeLinear rounds a tie to even, and then adds the zero point."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from verif.core.answer import Expected, Interval
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.tensor import TensorSpec
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.quantization import scale_of, zero_point_of
from verif.ops.kit.slabs import in_slabs

_FAR = 2.0**20
_FLOAT64_NOISE = 2.0**-30
"""In steps. The exact result was itself computed in float64, which can move it off a tie."""


def onnx_ties(
    primary: Callable[[Case, Arrays], Sequence[Expected]],
    real_results: Callable[[Case, Arrays], Sequence[Array] | None],
    is_exact_in_float32: Callable[[Case, Arrays], ArrayLike] = lambda case, operands: False,
) -> FormatAnswer:
    """The answer of a model that ends in QuantizeLinear, in place of the primary one.

    `real_results` gives each output before it is quantized, or None for a case that has no such
    model. `is_exact_in_float32` marks the elements, or the whole case, that no float32 evaluation
    rounds before its last operation. If float32 holds the result too, and the output's scale is a
    power of two, only one value passes there. Elsewhere the primary bound stays.
    """

    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        if not all(spec.quantization for spec in case.outputs):
            return None
        with np.errstate(all="ignore"):
            reals = real_results(case, operands)
            if reals is None:
                return None
            is_exact = is_exact_in_float32(case, operands)
        usual = primary(case, operands)
        own = [_to_even(*each, is_exact) for each in zip(case.outputs, usual, reals, strict=True)]
        return own if any(map(_differ, own, usual)) else None

    source = "ONNX's QuantizeLinear, with ties to even"
    return FormatAnswer("onnx", "onnx", source, compute, replaces_primary=True)


def has_power_of_two_scales(*specs: TensorSpec) -> bool:
    """Then dequantizing and quantizing round nothing in float32."""
    return all(np.all(np.frexp(scale_of(spec))[0] == 0.5) for spec in specs)


def _to_even(spec: TensorSpec, usual: Expected, real: Array, is_exact: ArrayLike) -> Expected:
    def slab(
        real: Array, is_exact: Array, scale: Array, zero_point: Array, nearest: Array, *ends: Array
    ) -> Expected:
        steps = np.nan_to_num(np.clip(real, -_FAR * scale, _FAR * scale) / scale)
        half = np.floor(steps) + 0.5
        is_tie = np.abs(steps - half) <= _FLOAT64_NOISE
        is_fixed = (DType.F32.from_real(real) == real) & is_exact
        unclamped = np.rint(np.where(is_tie & ~is_fixed, half, steps)) + zero_point
        even = np.clip(unclamped, spec.dtype.lowest, spec.dtype.highest).astype(spec.dtype.storage)
        values = np.where(is_tie | is_fixed, even, nearest)
        lower, upper, *others = (np.where(is_fixed, even, end) for end in ends)
        with_values = Interval(
            np.where(is_tie, np.minimum(lower, values), lower),
            np.where(is_tie, np.maximum(upper, values), upper),
        )
        return Expected(values, (with_values, *map(Interval, others[::2], others[1::2])))

    is_exact = np.asarray(is_exact) & has_power_of_two_scales(spec)
    ends = (end for interval in usual.accepted for end in interval)
    return in_slabs(slab, real, is_exact, scale_of(spec), zero_point_of(spec), usual.values, *ends)


def _differ(own: Expected, usual: Expected) -> bool:
    return not (
        np.array_equal(own.values, usual.values) and np.array_equal(own.accepted, usual.accepted)
    )
