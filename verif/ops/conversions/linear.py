"""The legal calls of quantize and dequantize, which are one map in its two directions."""

from dataclasses import replace
from functools import partial
from typing import Literal, TypeVar

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.dtypes import DType
from verif.core.formats import FORMATS
from verif.core.rule import require
from verif.core.tensor import Quantization, TensorSpec
from verif.ops.conversions.common import require_scales, target_of, tested_rule
from verif.ops.kit.arithmetic.quantization import (
    NO_ZERO_POINT,
    has_16_bit_zero_point,
    scale_of,
    zero_point_of,
)
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.types import I32, QI8, QI16, QU8

C = TypeVar("C", bound=Call)
_USUAL_ZERO_POINTS = {QI8: -7, QU8: 113, QI16: 0, I32: 0}
_MOST_SCALES = 2**20


class Linear(Attributes):
    axis: int | None = None
    """There is a scale and a zero point for each of its indices."""
    omit_defaults: bool = False
    """The ONNX model leaves out `axis`, and the zero point unless it names the type."""


class Quantize(Linear):
    ties: Literal["even", "away"] | None = None
    """Demands that rule, so the case is only for the formats that have it."""


_rule = partial(tested_rule, formats=("onnx",), demanded_by=())
AXIS_IN_RANGE = _rule("axis_out_of_range", "the axis is one of the input's")
SCALE_PER_INDEX = _rule("scale_count", "there is one scale for each index of the axis")
# ONNX takes such a call, so only the model is illegal.
TFLITE_ZERO_POINT = _rule(
    "zero_point", NO_ZERO_POINT.text, formats=("tflite",), types=[QI16], binds_only_models=True
)


def stored_spec(call: Call) -> TensorSpec:
    return call.outputs[0] if call.dtype.is_float else call.operands[0]


def real_type(call: Call) -> DType:
    return call.dtype if call.dtype.is_float else target_of(call)


def with_stored(call: C, quantization: Quantization) -> C:
    changed = (replace(stored_spec(call), quantization=quantization),)
    return call.but(outputs=changed) if call.dtype.is_float else call.but(operands=changed)


def calibrate(call: Call[Linear]) -> Call[Linear]:
    """An axis may be stated by the attribute, by the quantization, or by both."""
    stored, real = stored_spec(call), real_type(call)
    if stored.quantization and call.attributes.axis is None:
        call = call.with_attributes(axis=stored.quantization.axis)
    axis, omits_defaults = call.attributes.axis, call.attributes.omit_defaults
    if axis is not None:
        AXIS_IN_RANGE.require(-len(stored.shape) <= axis < len(stored.shape))
        axis %= len(stored.shape)
        limit = f"the axis must have from 1 to {_MOST_SCALES:,} indices"
        require(0 < stored.shape[axis] <= _MOST_SCALES, limit)
    given = stored.quantization or varied_quantization(call, None, 0 if omits_defaults else None)
    SCALE_PER_INDEX.require(given.axis == axis)

    scales = real.to_real(real.from_real(given.scale))  # ONNX holds them in the real type.
    is_normal = np.isfinite(scales) & (scales > real.smallest_normal)
    require(is_normal.all(), f"a scale must be finite in {real}, and above its smallest normal")
    require_scales(scales)
    has_zero_point = any(given.zero_point)
    require(stored.dtype is not I32 or not has_zero_point, "an i32 must have no zero point")
    is_default = axis in (None, 1) and not has_zero_point
    require(is_default or not omits_defaults, "omit_defaults needs zero points of 0, along axis 1")
    return with_stored(call, replace(given, scale=tuple(scales.tolist())))


def varied_quantization(call: Call, scale: float | None, zero_point: int | None) -> Quantization:
    """From these or the usual ones on, with others for each further index of the call's axis."""
    stored, axis = stored_spec(call), call.attributes.axis
    is_byte = stored.dtype in (QI8, QU8)
    index = np.arange(1 if axis is None else stored.shape[axis])
    scales = (scale or (0.0371 if is_byte else 0.000731)) * (1 + index * 3 % 7 / 4 + index / 512)
    first = _USUAL_ZERO_POINTS[stored.dtype] if zero_point is None else zero_point
    zero_points = first + index * 37 % 101 * (first != 0)
    return Quantization(
        tuple(real_type(call).from_real(scales).tolist()),
        tuple(zero_points.tolist()),
        None if axis is None else axis % len(stored.shape),
    )


def tosa_adds_nothing(call: Call[Quantize]) -> bool:
    """Its model adds the zero point before it rounds, in a signed type, which can move a tie."""
    return bool(np.all(zero_point_of(call.outputs[0]) == 128 * (target_of(call) is QU8)))


def meant_for(call: Call[Linear]) -> tuple[str, ...]:
    return ("onnx",) if has_16_bit_zero_point(stored_spec(call)) else FORMATS


EMPTY_TENSOR_CRASHES = in_both_literts(
    "crashes_on_empty_per_axis",
    "with several scales, the kernel handles one element before it looks whether there are any",
    lambda case: stored_spec(case).size == 0 and scale_of(stored_spec(case)).size > 1,
    kind="unsafe",
)
