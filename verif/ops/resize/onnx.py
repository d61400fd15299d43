"""A resize as ONNX states it: scales or sizes, and the attributes of its Resize."""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache, partial
from typing import Any, Literal, Self, get_args

import numpy as np

from verif.core.attributes import Float32, filled_in
from verif.core.call import Call
from verif.core.dtypes import DType
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec, shape_name
from verif.ops.kit.arithmetic.interpolation import FARTHEST
from verif.ops.kit.calls import data_word
from verif.ops.resize.plan import (
    HALF,
    ONE,
    ZERO,
    Axis,
    Convention,
    Plan,
    is_power_of_two,
    list_word,
    plan_for,
    require_computable,
)

CROP, FOR_NN = "tf_crop_and_resize", "tf_half_pixel_for_nn"
TRANSFORM, POLICY = "coordinate_transformation_mode", "keep_aspect_ratio_policy"
NODE_ATTRIBUTES = {
    "mode": 10,
    **dict.fromkeys((TRANSFORM, "nearest_mode", "cubic_coeff_a", "exclude_outside"), 11),
    "extrapolation_value": 11,
    **dict.fromkeys(("antialias", "axes", POLICY), 18),
}
"""With the opset that brought each."""
_OPSET_10 = {TRANSFORM: "asymmetric", "nearest_mode": "floor"}
"""It states neither. These are ONNX Runtime's, and further answers try others."""
_WHOLE = (ZERO, ONE)
_MOST_STRETCH = 1024

_rule = partial(Rule, formats=("onnx",), demanded_by=())
SCALES_OR_SIZES = _rule("exactly one of scales and sizes must be given")
SCALE_PER_AXIS = _rule("scales must have one entry per axis")
SIZE_PER_AXIS = _rule("sizes must have one entry per axis")
SIZE_PER_LISTED_AXIS = _rule("sizes must have one entry per listed axis")
AXIS_IN_RANGE = _rule("an axis must lie in [-rank, rank - 1]")
NO_REPEATED_AXIS = _rule("the result is undefined if an axis is repeated", advisory=True)
POSITIVE_SCALE = _rule(
    "a scale must be above 0",
    fault="non_positive_scale_accepted",
    types=[dtype for dtype in DType if not dtype.is_quantized],
)
LISTED_VALUE = {
    name: _rule(f"{name} must be a listed value")
    for name in ("mode", TRANSFORM, "nearest_mode", POLICY)
}


class OnnxResize(Convention):
    """As ONNX states it. The model leaves out what is unstated."""

    mode: Literal["nearest", "linear", "cubic"] = "nearest"
    layout: Literal["NCHW", "NHWC"] | None = None
    """It is no part of the model. NHWC lets other formats have one, if they can sample alike."""
    scales: tuple[Float32, ...] | None = None
    """One for each axis, or for each of `axes`. Give these or `sizes`."""
    sizes: tuple[int, ...] | None = None
    axes: tuple[int, ...] | None = None
    coordinate_transformation_mode: Literal[
        "half_pixel",
        "half_pixel_symmetric",
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
        "tf_half_pixel_for_nn",
        "tf_crop_and_resize",
    ] = "half_pixel"
    nearest_mode: Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"] = (
        "round_prefer_floor"
    )
    cubic_coeff_a: Float32 = -0.75
    exclude_outside: Literal[0, 1] = 0
    antialias: Literal[0, 1] = 0
    roi: tuple[Float32, ...] | None = None
    """For tf_crop_and_resize: where the region starts on each axis, and then where it ends."""
    extrapolation_value: Float32 = 0.0
    """For tf_crop_and_resize: the stored value of an element outside the input."""
    keep_aspect_ratio_policy: Literal["stretch", "not_larger", "not_smaller"] = "stretch"
    opset: Literal[10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22] = filled_in(19)
    run_time: tuple[Literal["roi", "scales", "sizes"], ...] | None = None
    """The attributes that the model takes as inputs."""

    def defaults(self, call: Call) -> dict[str, Any]:
        return super().defaults(call) | (_OPSET_10 if self.opset == 10 else {})

    @property
    def run_time_inputs(self) -> tuple[str, ...]:
        return self.run_time or ()

    @property
    def transform(self) -> str | None:
        return None if self.opset == 10 else self.coordinate_transformation_mode

    def with_transform(self, transform: str) -> Self:
        return self.but(coordinate_transformation_mode=transform)

    @property
    def keeps_aspect(self) -> bool:
        return self.keep_aspect_ratio_policy != "stretch"

    def listed_axes(self, rank: int) -> list[int]:
        """Those that scales, sizes and roi speak of, counted from the front."""
        return [index % rank for index in self.axes or range(rank)]

    def infer(self, call: Call) -> TensorSpec:
        image, dtype, fill = call.operands[0], call.dtype, self.extrapolation_value
        shape = _output_shape(self, image.shape)
        require(dtype is not DType.BF16 or self.opset >= 13, "bf16 needs opset 13 or later")
        if self.transform == CROP and not dtype.is_float:
            is_held = dtype.from_real(fill) == fill
            require(is_held, f"extrapolation_value must be a value of {dtype.plain}")
        is_open = self.run_time or (self.keeps_aspect and image.dynamic)
        return call.output(shape, range(len(shape)) if is_open else image.dynamic)

    def plan(self, shape: Shape, fractional_lengths: bool = False) -> Plan:
        """With `fractional_lengths`, `length_resized` is not rounded, as in ONNX's node tests."""
        transform, listed = self.transform, self.listed_axes(len(shape))
        roi = [Fraction(end) for end in self.roi] if transform == CROP and self.roi else None
        axes = {index: Axis.copied(index, length) for index, length in enumerate(shape)}
        sampled = {(self.layout or "").find(letter) for letter in "DHW"}
        for rank, (index, scale) in enumerate(zip(listed, self.exact_scales(shape), strict=True)):
            region = (roi[rank], roi[rank + len(listed)]) if roi else _WHOLE
            if shape[index] and (scale != 1 or region != _WHOLE or transform == FOR_NN):
                axes[index] = _axis(self, axes[index], scale, region, fractional_lengths)
                if not axes[index].is_identity:
                    sampled.add(index)
        return Plan(
            tuple(axis for index, axis in axes.items() if index in sampled) or (axes[0],),
            self.mode,
            self.nearest_mode if transform else _OPSET_10["nearest_mode"],
            self.cubic_coeff_a,
            bool(self.exclude_outside) and self.blends,
            self.extrapolation_value if transform == CROP else None,
        )

    def exact_scales(self, shape: Shape) -> list[Fraction]:
        if self.sizes is None:
            return [Fraction(scale) for scale in self.scales or ()]
        pairs = zip(self.sizes, self.listed_axes(len(shape)), strict=True)
        ratios = [Fraction(size, shape[index]) if size else ONE for size, index in pairs]
        if not self.keeps_aspect:
            return ratios
        is_limit = self.keep_aspect_ratio_policy == "not_larger"
        return [min(ratios) if is_limit else max(ratios)] * len(ratios)

    def words(self, call: Call) -> Iterator[str]:
        stated = {name: value for name, value in self.stated.items() if value != ()}
        yield from (word(stated[name]) for name, word in _WORDS.items() if name in stated)
        yield data_word(call)


class VolumeResize(OnnxResize):
    """As ONNX states it. The model leaves out what is unstated."""

    layout: Literal["NCDHW", "NDHWC"] = filled_in("NCDHW")  # type: ignore[assignment]


_WORDS: dict[str, Any] = {
    "mode": str,
    TRANSFORM: str,
    "nearest_mode": str,
    "cubic_coeff_a": lambda a: f"a{list_word((a,))}",
    "exclude_outside": "exclude{}".format,
    "antialias": "antialias{}".format,
    "scales": lambda scales: f"by{list_word(scales)}",
    "sizes": lambda sizes: f"to{shape_name(sizes)}",
    POLICY: str,
    "axes": lambda axes: f"axes{list_word(axes)}",
    "extrapolation_value": lambda value: f"fill{list_word((value,))}",
    "layout": str.lower,
    "opset": "opset{}".format,
}


def length_ratio_plan(call: Call[OnnxResize]) -> Plan:
    """With output length over input length in place of each scale."""
    own, shape = call.attributes, call.outputs[0].shape
    sizes = tuple(shape[index] for index in own.listed_axes(len(shape)))
    by_ratio = own.but(scales=None, keep_aspect_ratio_policy=None, sizes=sizes)
    return plan_for(call.operands[0].shape, by_ratio)


@lru_cache(maxsize=1024)  # The tables repeat each geometry in several types.
def _output_shape(own: OnnxResize, shape: Shape) -> Shape:
    _require_well_formed(own, shape)
    _require_in_opset(own)
    plan = plan_for(shape, own)
    output = plan.output_shape(shape)
    require_computable(shape, output, len(plan.axes))
    _require_one_result(own, plan, shape, output)
    return output


def _require_well_formed(own: OnnxResize, shape: Shape) -> None:
    rank = len(shape)
    require(rank, "the input must have an axis")
    require(len(own.layout or shape) == rank, f"the layout {own.layout} must name each axis")
    for name, rule in LISTED_VALUE.items():
        rule.require(getattr(own, name) in get_args(own.fields()[name].type))
    # Exporters write an empty tensor for an unused roi or scales, as opset 11 demands.
    SCALES_OR_SIZES.require(bool(own.scales) == (own.sizes is None))
    for name in own.run_time_inputs:
        require(own.stated.get(name), f"{name} must have entries, to be given at run time")
    require(own.axes != (), "axes must not be empty")
    AXIS_IN_RANGE.require(all(-rank <= index < rank for index in own.axes or ()))
    listed = own.listed_axes(rank)
    NO_REPEATED_AXIS.require(len(set(listed)) == len(listed))
    if own.scales:
        SCALE_PER_AXIS.require(len(own.scales) == len(listed))
        POSITIVE_SCALE.require(min(own.scales) > 0)
        require(not own.keeps_aspect, "keep_aspect_ratio_policy needs sizes, not scales")
    if own.sizes is not None:
        (SIZE_PER_LISTED_AXIS if own.axes else SIZE_PER_AXIS).require(len(own.sizes) == len(listed))
        pairs = zip(own.sizes, listed, strict=True)
        fit = all(size > 0 if shape[index] else size == 0 for size, index in pairs)
        require(fit, "a size must be positive, or 0 for an empty axis")
    if own.roi or own.transform == CROP:
        require(len(own.roi or ()) == 2 * len(listed), "roi must have two entries per axis")


def _require_in_opset(own: OnnxResize) -> None:
    needs = {name: NODE_ATTRIBUTES.get(name, 10) for name in own.stated}
    needs |= {name: 11 for name in (*own.stated, own.mode) if name in ("roi", "sizes", "cubic")}
    needs |= {own.transform: 19} if own.transform == "half_pixel_symmetric" else {}
    for name, first in needs.items():
        require(own.opset >= first, f"{name} needs opset {first} or later")
    require(own.transform != FOR_NN or own.opset < 13, f"only opsets 11 and 12 have {FOR_NN}")


def _require_one_result(own: OnnxResize, plan: Plan, shape: Shape, output: Shape) -> None:
    """ONNX allows more, but does not say what it gives, or our bound would not hold."""
    require(all(axis.count > 0 for axis in plan.axes), "a resized axis must have elements")
    if own.opset == 10:
        require(
            all(scale == 1 if own.blends else scale % 1 == 0 for scale in own.scales or ()),
            "opset 10 states no coordinates, so only nearest at whole scales has a result there",
        )
    if own.scales or own.keeps_aspect:
        # Runtimes multiply in float32, and leave out the extent of the region.
        for index, scale in zip(own.listed_axes(len(shape)), own.exact_scales(shape), strict=True):
            product = float(np.float32(float(scale)) * np.float32(shape[index]))
            other = math.floor(product if own.scales else product + 0.5)
            require(
                other == output[index],
                f"the output's length must not be in dispute: axis {index} has {output[index]} by "
                f"ONNX's formula and {other} in runtimes, which sizes without a policy would avoid",
            )
    if own.transform == FOR_NN:  # It moves even an axis of scale 1, which runtimes copy.
        is_clear = all(axis.step == 1 for axis in plan.axes if axis.count == axis.length)
        require(is_clear, f"with {FOR_NN}, an axis that keeps its length must have scale 1")
    require(own.mode != "cubic" or -1 <= own.cubic_coeff_a <= 0, "cubic_coeff_a must be in [-1, 0]")
    stretch = max(axis.stretch for axis in plan.axes)
    require(stretch <= _MOST_STRETCH, f"antialias may shrink an axis at most {_MOST_STRETCH} times")
    if own.transform == CROP:
        ends = zip(own.roi or (), own.listed_axes(len(shape)) * 2, strict=True)
        is_near = all(abs(end) * shape[index] <= FARTHEST for end, index in ends)
        require(is_near, f"roi must stay within {FARTHEST:,} elements of the input's start")


def _axis(
    own: OnnxResize, axis: Axis, scale: Fraction, roi: tuple[Fraction, Fraction], fractional: bool
) -> Axis:
    """The axis, resized."""
    length, step, rounded = axis.length, 1 / scale, 0.0
    exact = length * scale
    if own.scales and roi != _WHOLE:
        exact *= roi[1] - roi[0]
    count = math.floor(exact if own.scales else exact + HALF)
    resized = exact if fractional else Fraction(count)  # The formulas' `length_resized`.
    stretch = step if own.antialias and own.blends and scale < 1 else ONE
    match own.transform or _OPSET_10[TRANSFORM]:
        case "asymmetric":
            start = ZERO
        case "tf_half_pixel_for_nn":
            start = step / 2
        case "pytorch_half_pixel" if count == 1 and scale != 1:
            start = step = ZERO
        case "half_pixel" | "pytorch_half_pixel":
            start = step / 2 - HALF
        case "half_pixel_symmetric":
            start = (length - count * step) / 2 + step / 2 - HALF
            rounded = 0 if is_power_of_two(step) and count * step == length else length
        case "align_corners":
            start, step = ZERO, (length - 1) / (resized - 1) if resized > 1 else ZERO
        case _:
            low, high = (end * (length - 1) for end in roi)
            start, step = (low + high) / 2, ZERO
            if resized > 1:
                start, step = low, (high - low) / (resized - 1)
            is_exact = is_power_of_two(step) and all(end.denominator <= 1024 for end in roi)
            rounded = 0 if is_exact else float(abs(low) + abs(high))
    if length == count == 1 and start == 0:
        step = ONE
    return Axis(axis.index, length, count, start, step, stretch, rounded)
