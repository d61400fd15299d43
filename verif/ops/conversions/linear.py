"""What quantize and dequantize share, since they are one map in its two directions."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Literal, TypeVar

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array, DType
from verif.core.fault import Fault, Implementation
from verif.core.formats import FORMATS
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import Quantization, Shape, TensorSpec
from verif.ops.conversions.common import converting, require_scales, target_of, tested_rule
from verif.ops.kit.arithmetic.fixed_point import wrapped
from verif.ops.kit.arithmetic.quantization import QUANTIZED, has_16_bit_zero_point, scale_of
from verif.ops.kit.arithmetic.rounding import to_top_bits
from verif.ops.kit.calls import data_word, numbers_word
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.elementwise_faults import layout_faults
from verif.ops.kit.nodes.forms import Form, onnx
from verif.ops.kit.nodes.requantizing import linear_parameters
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import F16, FLOATS, I32, QI8, QI16, QU8

C = TypeVar("C", bound=Call)
_USUAL_ZERO_POINTS = {QI8: -7, QU8: 113, QI16: 0, I32: 0}
_MOST_SCALES = 2**20

_AXES = (((4, 4, 4), 0), ((4, 4, 4), 1), ((4, 4, 4), -1), ((2, 3, 19, 5), -2), ((2, 259), 1))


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
    given = stored.quantization or _varied_quantization(call, None, 0 if omits_defaults else None)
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


def _varied_quantization(call: Call, scale: float | None, zero_point: int | None) -> Quantization:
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


def meant_for(call: Call[Linear]) -> tuple[str, ...]:
    return ("onnx",) if has_16_bit_zero_point(stored_spec(call)) else FORMATS


def onnx_form(op: str, types: Collection[DType]) -> Form:
    def recipe(write: Writer[Linear], value: Value) -> Value:
        stored, real = stored_spec(write.case), real_type(write.case)
        write.require_opset(19 if real is F16 else 13)
        scale, zero = linear_parameters(write, stored, real)
        if not write.attributes.omit_defaults:
            return write(op, value, scale, zero, result=stored, axis=write.attributes.axis)
        is_needed = op == "QuantizeLinear" and stored.dtype is not QU8  # It names the type.
        return write(op, value, scale, *[zero] * is_needed, result=stored)

    return onnx(recipe, types).named(op)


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
    stated = (Quantize if source.is_float else Linear)(**attributes)
    call = converting(source, target, shape, stated, data)
    label = (
        "" if scale is None else f"scale{scale:g}".replace("-", "m").replace("+", ""),
        "" if zero_point is None else f"zp{numbers_word([zero_point])}",
        "" if stated.axis is None else f"axis{numbers_word([stated.axis])}",
        attributes.get("ties", ""),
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


def parameter_calls(source: DType, target: DType) -> Iterator[Call]:
    call, stored = partial(linear_call, source, target), target if source.is_float else source
    for shape, axis in _AXES:
        yield call(shape, axis=axis).tagged("per_axis")
    defaults = call((3, 3, 3), zero_point=0, axis=1, omit_defaults=True)
    yield defaults.variant("defaults").tagged("defaults")
    for scale in (1.37e-4, 1.0, 1.9) if F16 in (source, target) else (1.37e-9, 1.0, 2310.7):
        yield call((5, 9), scale).tagged("scale")
    if stored is not I32:
        yield call((256, 256) if stored is QI16 else (16, 16), data="every").tagged("exhaustive")
        for end in (stored.lowest, stored.highest):
            yield call((5, 9), zero_point=int(end)).tagged("zero_point")
    if stored is QI16:
        yield call((5, 9), zero_point=-999, axis=1).tagged("zero_point")


def refusals(source: DType, target: DType) -> Iterator[Call]:
    legal = linear_call(source, target, (2, 3), axis=1)
    yield legal.with_attributes(axis=2).breaking(AXIS_IN_RANGE)
    yield legal.with_attributes(axis=0).breaking(SCALE_PER_INDEX)


# Each changes the list of zero points, or that of scales.
_WRONG_ZERO_POINTS: list[tuple[str, str, Callable[[Array], Array]]] = [
    ("zero_point_ignored", "the zero point is left out", np.zeros_like),
    ("zero_point_negated", "the zero point has the wrong sign", np.negative),
    ("zero_point_of_8_bits", "the zero point is kept in a signed byte", lambda x: wrapped(x, 8)),
    ("first_zero_point_for_all", "only the scale varies along the axis", lambda x: x[:1]),
]
_WRONG_SCALES: list[tuple[str, str, Callable[[Array], Array]]] = [
    ("first_scale_for_all", "every index of the axis has the first one's scale", lambda x: x[:1]),
    ("channel_index_of_8_bits", "the index into the scales wraps at 256", lambda x: x[: 2**8]),
    ("scale_inverted", "the scale is taken for its reciprocal", np.reciprocal),
    ("scale_of_8_bits", "the scale keeps only 8 bits", partial(to_top_bits, np.floor, 8)),
    ("scale_of_16_bits", "the scale keeps only 16 bits", partial(to_top_bits, np.floor, 16)),
    (
        "scale_in_fixed_point",
        "the scale is held with 20 bits after the point",
        lambda x: np.maximum(np.rint(x * 2**20), 1) / 2**20,
    ),
]


def faults(correct: Implementation) -> Iterator[Fault]:
    def fault(name: str, text: str, **misread: Any) -> Fault:
        read: Callable[[Case], Case] = partial(_as_read, **misread)
        return Fault(name, text, lambda c, x: correct(read(c), x), lambda c: read(c) != c)

    yield from (fault(name, text, zero_points=wrong) for name, text, wrong in _WRONG_ZERO_POINTS)
    yield from (fault(name, text, scales=wrong) for name, text, wrong in _WRONG_SCALES)
    yield fault("axis_taken_as_first", "the scales always run along the first axis", axis=0)
    yield fault("axis_taken_as_last", "the scales always run along the last axis", axis=-1)
    yield from layout_faults(correct)


def _as_read(
    case: Case,
    scales: Callable[[Array], Array] = np.asarray,
    zero_points: Callable[[Array], Array] = np.asarray,
    axis: int | None = None,
) -> Case:
    """A list that is too short for the axis repeats."""
    shape, right = stored_spec(case).shape, stored_spec(case).quantization
    assert right
    axis = right.axis if axis is None or right.axis is None else axis % len(shape)
    lists = scales(np.array(right.scale)), zero_points(np.array(right.zero_point))
    scale, zero = (tuple(np.resize(x, 1 if axis is None else shape[axis]).tolist()) for x in lists)
    return with_stored(case, Quantization(scale, zero, axis))


def empty_tensor_crashes(example: str) -> tuple[Defect, ...]:
    return in_both_literts(
        "crashes_on_empty_per_axis",
        "with several scales, the kernel handles one element before it looks whether there are any",
        lambda case: stored_spec(case).size == 0 and scale_of(stored_spec(case)).size > 1,
        "unsafe",
        example + ", inputs = [{ shape = [0, 2] }], attributes = { axis = 1 }",
    )
