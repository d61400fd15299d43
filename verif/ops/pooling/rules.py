"""What makes a pooling legal, the shape of its output, and its usual quantization."""

from dataclasses import replace
from typing import Any

from verif.core.call import Call
from verif.core.dtypes import DType
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.arithmetic.quantization import NO_ZERO_POINT, quantized
from verif.ops.kit.operands import CASE_ELEMENT_LIMIT
from verif.ops.kit.types import QI8, QI16, QU8
from verif.ops.kit.windows import rules
from verif.ops.kit.windows.geometry import OUTSIDE, Axis, Window, window_over
from verif.ops.pooling.reference import Pool, window_size


def _named(word: str, rule: Rule, **changes: Any) -> Rule:
    return replace(rule, word=word, fault=f"{word}_accepted", **changes)


def _of_tosa(word: str, text: str, **changes: Any) -> Rule:
    return _named(word, Rule(text, ("tosa",)), **changes)


POSITIVE_STRIDE = _named("zero_stride", rules.POSITIVE_STRIDE)
POSITIVE_KERNEL = _named("zero_kernel", Rule("a kernel must be at least 1 long", ("tf", "tosa")))
NO_CROPPING = _named("negative_pad", rules.NO_CROPPING, formats=("onnx", "tosa"))
NARROW_PADDING = _of_tosa("wide_pad", "padding must be shorter than the kernel")
ENDS_EXACTLY = _of_tosa(
    "ragged", "the last window must end where the padded input does", binds_only_models=True
)
ONE_PER_WINDOW = _of_tosa(
    "wrong_size", "the output has one element for each window", binds_only_models=True
)
SYMMETRIC_16_BITS = _of_tosa("zero_point", NO_ZERO_POINT.text, types=[QI16])
SHARED = POSITIVE_STRIDE, POSITIVE_KERNEL, NO_CROPPING, NARROW_PADDING, ENDS_EXACTLY, ONE_PER_WINDOW

# About -12 to 12, with scales of two bits.
_USUAL = {QI8: (3 / 2**5, -7), QU8: (3 / 2**5, 113), QI16: (3 / 2**13, 0)}


def usual_tensor(dtype: DType, shape: Shape, zero_point: int | None = None) -> TensorSpec:
    if not dtype.is_quantized:
        return TensorSpec(dtype, shape)
    scale, usual = _USUAL[dtype]
    return quantized(dtype, shape, scale, usual if zero_point is None else zero_point)


def _placed(pool: Pool, image: Shape) -> Window:
    def ceiled(axis: Axis) -> Axis:
        starts_inside = axis.places * axis.stride < axis.before + axis.length
        return axis._replace(places=axis.places + (axis.overhang < axis.after and starts_inside))

    window = window_over(image[1:-1], pool)
    return tuple(map(ceiled, window)) if pool.ceil_mode else window


def infer(call: Call[Pool]) -> list[TensorSpec]:
    (image,), pool = call.operands, call.attributes
    rules.require_sliding(call, axes=2)
    POSITIVE_KERNEL.require(min(pool.kernel) > 0)
    window = _placed(pool, image.shape)
    NARROW_PADDING.require(all(max(axis.before, axis.after) < axis.span for axis in window))
    rules.require_fitting(call, window)
    rule = f"one window may have at most {CASE_ELEMENT_LIMIT:,} elements, over all its channels"
    require(window_size(call) * image.shape[-1] <= CASE_ELEMENT_LIMIT, rule)
    # Only dilated taps can step over the whole image.
    reads = ((a.taps() != OUTSIDE).any(1).all() for a in window if a.dilation > a.length)
    require(all(reads), "each window must have a tap inside the image")
    if pool.is_global:
        is_whole = all(a.kernel == a.span == a.length and a.before == a.after == 0 for a in window)
        require(is_whole, "is_global needs a kernel as large as the image, and no padding")
    is_real = call.dtype.is_float or call.dtype.is_quantized
    require(is_real or pool.activation == "none", "an activation needs a float or quantized type")
    shape = (image.shape[0], *(axis.places for axis in window), image.shape[-1])
    return [call.output(shape, image.dynamic)]
