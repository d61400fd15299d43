"""What quantize and dequantize share, since they are one map in its two directions."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Literal, TypeVar

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import DType
from verif.core.formats import FORMATS
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import Quantization, Shape, TensorSpec
from verif.ops.conversions import blocks, fp8
from verif.ops.conversions.common import converting, require_scales, target_of, tested_rule
from verif.ops.kit.arithmetic.quantization import QUANTIZED, has_16_bit_zero_point, scale_of
from verif.ops.kit.arithmetic.rounding import rounded_to
from verif.ops.kit.calls import data_word, numbers_word
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.nodes.forms import Form, onnx
from verif.ops.kit.nodes.reading import Reading
from verif.ops.kit.nodes.requantizing import linear_parameters
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BF16, F16, F32, FLOATS, FP8, I32, QI4, QI8, QI16, QU4, QU8, U8

C = TypeVar("C", bound=Call)
REALS = (*FLOATS, BF16)
LOW_BIT_TYPES = (QI4, QU4, *FP8)
_USUAL_ZERO_POINTS = {QI8: -7, QU8: 113, QI4: -3, QU4: 7}
_MOST_SCALES = 2**20

_AXES = (((4, 4, 4), 0), ((4, 4, 4), 1), ((4, 4, 4), -1), ((2, 3, 19, 5), -2), ((2, 259), 1))
# The shape, the axis and the block size.
_BLOCKS = (((7, 10), 0, 3), ((3, 70), -1, 16), ((2, 8, 3), 1, 4))
_UNUSUAL_BLOCKS = (((4, 96), 1, 32), ((3, 5), 1, 1), ((3, 5), 0, 64), ((9,), 0, 2))


class Linear(Attributes):
    axis: int | None = None
    """There is a scale and a zero point for each of its indices."""
    block_size: int | None = None
    """That many neighbours along `axis` share a scale. Other axes have one for each index."""
    omit_defaults: bool = False
    """The ONNX model leaves out `axis`, and the zero point unless it names the type."""


class Quantize(Linear):
    ties: Literal["even", "away"] | None = None
    """Demands that rule, so the case is only for the formats that have it."""
    saturate: bool | None = None
    """To fp8, where it is true unless stated: what overflows becomes the largest value."""


_rule = partial(tested_rule, formats=("onnx",), demanded_by=())
AXIS_IN_RANGE = _rule("axis_out_of_range", "the axis is one of the input's")
SCALE_PER_INDEX = _rule("scale_count", "there is one scale for each index of the axis")
SCALE_PER_BLOCK = _rule("block_count", "there is one scale for each block", types=(F32, QI4))
RULES = (AXIS_IN_RANGE, SCALE_PER_INDEX, SCALE_PER_BLOCK)


def stored_spec(call: Call) -> TensorSpec:
    return call.outputs[0] if call.dtype in REALS else call.operands[0]


def real_type(call: Call) -> DType:
    return call.dtype if call.dtype in REALS else target_of(call)


def with_stored(call: C, quantization: Quantization) -> C:
    changed = (replace(stored_spec(call), quantization=quantization),)
    return call.but(outputs=changed) if call.dtype in REALS else call.but(operands=changed)


def calibrate(call: Call[Linear]) -> Call[Linear]:
    """An axis and a block size may be stated by the attribute, by the quantization, or by both."""
    stored, real = stored_spec(call), real_type(call)
    if stored.quantization and call.attributes.axis is None:
        call = call.with_attributes(axis=stored.quantization.axis)
    if stored.quantization and call.attributes.block_size is None:
        call = call.with_attributes(block_size=stored.quantization.block_size)
    axis, omits_defaults = call.attributes.axis, call.attributes.omit_defaults
    if (block_size := call.attributes.block_size) is not None:
        require(
            0 < block_size < 2**31 and axis is not None, "blocks need an axis and a size from 1"
        )
    if axis is not None:
        AXIS_IN_RANGE.require(-len(stored.shape) <= axis < len(stored.shape))
        axis %= len(stored.shape)
        count = math.prod(Quantization((), (), axis, block_size).parameter_shape(stored.shape))
        require(0 < count <= _MOST_SCALES, f"there must be from 1 to {_MOST_SCALES:,} scales")
    given = stored.quantization or _varied_quantization(call, None, 0 if omits_defaults else None)
    SCALE_PER_INDEX.require(given.axis == axis)
    SCALE_PER_BLOCK.require(given.block_size == block_size)

    scales = rounded_to(real, np.array(given.scale))  # ONNX holds them in the real type.
    is_normal = np.isfinite(scales) & (scales > real.smallest_normal)
    require(is_normal.all(), f"a scale must be finite in {real}, and above its smallest normal")
    require_scales(scales)
    has_zero_point = any(given.zero_point)
    require(stored.dtype is not I32 or not has_zero_point, "an i32 must have no zero point")
    require(not (stored.dtype.is_fp8 and has_zero_point), "an fp8 must have no zero point")
    is_default = axis in (None, 1) and not has_zero_point
    require(is_default or not omits_defaults, "omit_defaults needs zero points of 0, along axis 1")
    return with_stored(call, replace(given, scale=tuple(scales.tolist())))


def _varied_quantization(call: Call, scale: float | None, zero_point: int | None) -> Quantization:
    """From these or the usual ones on, with others for each further index or block."""
    stored, real, axis = stored_spec(call), real_type(call), call.attributes.axis
    axis = None if axis is None else axis % len(stored.shape)
    layout = Quantization((), (), axis, call.attributes.block_size)
    index = np.arange(math.prod(layout.parameter_shape(stored.shape)))
    usual = 0.0371 if stored.dtype.bits <= 8 else 0.000731
    scales = (scale or usual) * (1 + index * 3 % 7 / 4 + index / 512)
    first = _USUAL_ZERO_POINTS.get(stored.dtype, 0) if zero_point is None else zero_point
    zero_points = first + index * 37 % (7 if stored.dtype.bits == 4 else 101) * (first != 0)
    return replace(
        layout,
        scale=tuple(rounded_to(real, scales).tolist()),
        zero_point=tuple(zero_points.tolist()),
    )


def meant_for(call: Call[Linear]) -> tuple[str, ...]:
    is_only_in_onnx = has_16_bit_zero_point(stored_spec(call)) or call.attributes.block_size
    return ("onnx",) if is_only_in_onnx or stored_spec(call).dtype.is_fp8 else FORMATS


def onnx_form(op: str, types: Collection[DType]) -> Form:
    def recipe(write: Writer[Linear], value: Value) -> Value:
        stored, real = stored_spec(write.case), real_type(write.case)
        write.require_opset(13 if real is F32 and not stored.dtype.is_fp8 else fp8.OPSET)
        scale, zero = linear_parameters(write, stored, real)
        saturate = write.attributes.stated.get("saturate") if stored.dtype.is_fp8 else None
        node = partial(write, op, value, scale, result=stored, saturate=saturate)
        node = partial(node, block_size=write.attributes.block_size)
        if not write.attributes.omit_defaults:
            return node(zero, axis=write.attributes.axis)
        if op == "DequantizeLinear" or stored.dtype is QU8:
            return node()
        if stored.dtype in LOW_BIT_TYPES or write.attributes.block_size:
            write.require_opset(blocks.OPSET)
            return node(output_dtype=stored.dtype)
        return node(zero)  # It names the type.

    return onnx(recipe, types).named(op)


def read_quantize_linear(node: Reading) -> Call:
    data = node.spec(0)
    is_alike = node.spec(1).dtype is data.dtype is _named_type(node, "precision", data.dtype)
    require(is_alike, "its input, its scale and its precision must have one type")
    dtype = _named_type(node, "output_dtype", node.spec(2).dtype if node.has(2) else U8)
    stored, saturate = _with_scales(node, TensorSpec(dtype, data.shape)), node.flag("saturate")
    return node.call(Quantize, 0, outputs=[stored], saturate=saturate if dtype.is_fp8 else None)


def read_dequantize_linear(node: Reading) -> Call:
    data, real = node.take(0), node.spec(1).dtype
    is_alike = _named_type(node, "output_dtype", real) is real
    require(is_alike, "its scale and its output must have one type")
    stored = data._replace(spec=_with_scales(node, data.spec))
    return node.call(Linear, stored, outputs=[TensorSpec(real, ())])


def _named_type(node: Reading, name: str, default: DType) -> DType:
    """0 stands for the default."""
    return (node.type_attribute(name) if node.attribute(name) else None) or default


def _with_scales(node: Reading, spec: TensorSpec) -> TensorSpec:
    stored = node.quantized(spec, 1, node.attribute("axis", 1), node.attribute("block_size", 0))
    if stored.quantization and stored.quantization.axis is not None:
        shape = stored.quantization.parameter_shape(spec.shape)
        require(node.spec(1).shape == shape, "the scales must match their axis")
    return stored


def needs_known_axis(case: Case[Linear]) -> str | None:
    stored = stored_spec(case)
    is_unknown = stored.quantization and stored.quantization.axis in stored.dynamic
    return "TFLite needs the length of the scales' axis" if is_unknown else None


def linear_call(
    source: DType,
    target: DType,
    shape: Shape,
    scale: float | None = None,
    zero_point: int | None = None,
    data: str = USUAL_DATA,
    **attributes: Any,
) -> Call:
    stated = (Quantize if source in REALS else Linear)(**attributes)
    call = converting(source, target, shape, stated, data)
    label = (
        "" if scale is None else f"scale{scale:g}".replace("-", "m").replace("+", ""),
        "" if zero_point is None else f"zp{numbers_word([zero_point])}",
        "" if stated.axis is None else f"axis{numbers_word([stated.axis])}",
        "" if stated.block_size is None else f"block{stated.block_size}",
        attributes.get("ties", ""),
        "unsaturated" * (attributes.get("saturate") is False),
        data_word(call),
    )
    return with_stored(call, _varied_quantization(call, scale, zero_point)).but(label=label)


def random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    for stored in QUANTIZED:
        scale = stream.integer(1, 999) / 1000
        axis = stream.choice([None, stream.integer(-len(shape), len(shape) - 1)])
        real = stream.choice(FLOATS)
        source, target = (real, stored) if real in operator.types else (stored, real)
        call = linear_call(source, target, shape, scale, axis=axis)
        yield call.variant("random").tagged("random")
    for stored in LOW_BIT_TYPES:
        axis, block_size = stream.integer(0, len(shape) - 1), stream.integer(1, 9)
        source, target = (F32, stored) if F32 in operator.types else (stored, F32)
        call = linear_call(source, target, shape, axis=axis, block_size=block_size)
        yield call.variant("random").tagged("random")


def parameter_calls(source: DType, target: DType) -> Iterator[Call]:
    call, stored = partial(linear_call, source, target), target if source in REALS else source
    for shape, axis in _AXES:
        yield call(shape, axis=axis).tagged("per_axis")
    defaults = call((3, 3, 3), zero_point=0, axis=1, omit_defaults=True)
    yield defaults.variant("defaults").tagged("defaults")
    for scale in (1.37e-4, 1.0, 1.9) if F16 in (source, target) else (1.37e-9, 1.0, 2310.7):
        yield call((5, 9), scale).tagged("scale")
    if stored is not I32:
        yield call((256, 256) if stored is QI16 else (16, 16), data="every").tagged("exhaustive")
        for end in () if stored.is_fp8 else (stored.lowest, stored.highest):
            yield call((5, 9), zero_point=int(end)).tagged("zero_point")
    if stored is QI16:
        yield call((5, 9), zero_point=-999, axis=1).tagged("zero_point")


def block_calls(source: DType, target: DType, is_thorough: bool = False) -> Iterator[Call]:
    call = partial(linear_call, source, target)
    for shape, axis, size in (*_BLOCKS, *_UNUSUAL_BLOCKS) if is_thorough else _BLOCKS[:2]:
        yield call(shape, axis=axis, block_size=size).tagged("blocks")
    if is_thorough:
        symmetric = call((3, 9), zero_point=0, axis=1, block_size=4, omit_defaults=True)
        yield symmetric.variant("defaults").tagged("blocks", "defaults")


def refusals(source: DType, target: DType) -> Iterator[Call]:
    legal = linear_call(source, target, (2, 3), axis=1)
    yield legal.with_attributes(axis=2).breaking(AXIS_IN_RANGE)
    yield legal.with_attributes(axis=0).breaking(SCALE_PER_INDEX)
    if source in SCALE_PER_BLOCK.types:
        legal = linear_call(source, target, (2, 8), axis=1, block_size=4)
        yield legal.with_attributes(block_size=2).breaking(SCALE_PER_BLOCK)


def empty_tensor_crashes(example: str) -> tuple[Defect, ...]:
    return in_both_literts(
        "crashes_on_empty_per_axis",
        "with several scales, the kernel handles one element before it looks whether there are any",
        lambda case: stored_spec(case).size == 0 and scale_of(stored_spec(case)).size > 1,
        "unsafe",
        example + ", inputs = [{ shape = [0, 2] }], attributes = { axis = 1 }",
    )
