"""The three ways to state a resize, and the plan that each one means."""

import math
from collections.abc import Mapping
from fractions import Fraction
from itertools import product
from typing import Any, NamedTuple

from verif.core.case import Case
from verif.core.tensor import Shape
from verif.ops.resize.plan import HALF, Axis, Plan, is_power_of_two

Attributes = Mapping[str, Any]


class Method(NamedTuple):
    """A resize as TensorFlow and TFLite state it."""

    mode: str
    align_corners: bool
    half_pixel: bool

    @property
    def both_flags(self) -> bool:
        return self.align_corners and self.half_pixel


GRID = [Method(*row) for row in product(("nearest", "bilinear"), (False, True), (False, True))]
METHODS = [method for method in GRID if method.mode == "nearest" or not method.both_flags]


def convention(attributes: Attributes) -> str:
    return "onnx" if "opset" in attributes else "tosa" if "border" in attributes else "flags"


def plan_of(case: Case) -> Plan:
    return plan_for(case.operands[0].shape, case.attributes)


def plan_for(shape: Shape, attributes: Attributes) -> Plan:
    match convention(attributes):
        case "onnx":
            return _onnx_plan(shape, attributes)
        case "tosa":
            return _tosa_plan(shape, attributes)
    return _flag_plan(shape, attributes["layout"], attributes["size"], _own_method(attributes))


def fractional_length_plan(case: Case) -> Plan:
    """An ONNX case as its node tests read it: `length_resized` is not rounded to a whole number."""
    return _onnx_plan(case.operands[0].shape, case.attributes, fractional_lengths=True)


def length_ratio_plan(case: Case) -> Plan:
    """An ONNX case with output length over input length in place of each scale."""
    shape, output = case.operands[0].shape, case.outputs[0].shape
    sizes = tuple(output[index] for index in case.attributes.get("axes", range(len(shape))))
    replaced = ("scales", "keep_aspect_ratio_policy")
    kept = {name: value for name, value in case.attributes.items() if name not in replaced}
    return _onnx_plan(shape, kept | {"sizes": sizes})


def output_shape(shape: Shape, plan: Plan) -> Shape:
    counts = {axis.index: axis.count for axis in plan.axes}
    return tuple(counts.get(index, length) for index, length in enumerate(shape))


def method_of(case: Case) -> Method | None:
    """The flags that state the case, or that sample exactly as it does; None if none do."""
    if convention(case.attributes) == "flags":
        return _own_method(case.attributes)
    if case.expects_refusal or not is_plain_image(plan := plan_of(case), case):
        return None
    shape, size = case.operands[0].shape, case.outputs[0].shape[1:3]
    equal = (m for m in METHODS if _sampling(_flag_plan(shape, "NHWC", size, m)) == _sampling(plan))
    return next(equal, None)


def is_plain_image(plan: Plan, case: Case) -> bool:
    """Whether this is nearest or bilinear over the H and W of an NHWC tensor, and no more."""
    return (
        case.attributes.get("layout") == "NHWC"
        and [axis.index for axis in plan.axes] == [1, 2]
        and plan.kernel != "cubic"
        and not plan.is_antialiased
        and plan.extrapolation is None
    )


def _own_method(attributes: Attributes) -> Method:
    return Method(*(attributes[name] for name in Method._fields))


def _sampling(plan: Plan) -> object:
    rounding = plan.rounding if plan.kernel == "nearest" else None
    return plan.kernel, rounding, [(axis.start, axis.step) for axis in plan.axes]


def _flag_plan(shape: Shape, layout: str, size: Shape, method: Method) -> Plan:
    mode, align, half = method
    axes = []
    for letter, count in zip("HW", size, strict=True):
        index = layout.index(letter)
        length = shape[index]
        step = Fraction(length - 1, count - 1) if align and count > 1 else Fraction(length, count)
        # With both flags, which only TFLite's nearest allows, the half pixel is not taken back.
        start = Fraction(0) if not half else step / 2 if align else step / 2 - HALF
        axes.append(Axis(index, length, count, start, step))
    rounding = "round_prefer_ceil" if align or half else "floor"
    return Plan(tuple(axes), "nearest" if mode == "nearest" else "linear", rounding)


def _tosa_plan(shape: Shape, attributes: Attributes) -> Plan:
    axes = []
    for rank in (0, 1):
        n, d = attributes["scale"][2 * rank : 2 * rank + 2]
        offset, border = attributes["offset"][rank], attributes["border"][rank]
        length = shape[1 + rank]
        count = ((length - 1) * n - offset + border) // d + 1
        axes.append(Axis(1 + rank, length, count, Fraction(offset, n), Fraction(d, n)))
    return Plan(tuple(axes), "nearest" if attributes["mode"] == "nearest" else "linear")


def _onnx_plan(shape: Shape, attributes: Attributes, fractional_lengths: bool = False) -> Plan:
    # Opset 10 states no coordinates; these are the ones that ONNX Runtime uses for it.
    old = attributes["opset"] == 10
    kernel = attributes.get("mode", "nearest")
    transform = attributes.get(
        "coordinate_transformation_mode", "asymmetric" if old else "half_pixel"
    )
    crops = transform == "tf_crop_and_resize"
    antialias = bool(attributes.get("antialias")) and kernel != "nearest"

    indices = [index % len(shape) for index in attributes.get("axes", range(len(shape)))]
    roi = [Fraction(v) for v in attributes["roi"]] if crops and "roi" in attributes else None
    layout = attributes.get("layout", "")
    axes = {i: Axis.copied(i, n) for i, n in enumerate(shape)}
    lengths = [shape[index] for index in indices]
    for rank, (index, scale) in enumerate(
        zip(indices, _onnx_scales(lengths, attributes), strict=True)
    ):
        low, high = roi[rank :: len(indices)] if roi else (Fraction(0), Fraction(1))
        if "scales" in attributes:
            resized = shape[index] * (high - low) * scale
            count = math.floor(resized)
        else:
            resized = shape[index] * scale
            count = math.floor(resized + HALF)
        if not fractional_lengths:
            resized = Fraction(count)
        stretch = 1 / scale if antialias and scale < 1 else Fraction(1)
        axes[index] = _onnx_axis(
            index, shape[index], count, resized, scale, transform, stretch, (low, high)
        )
    spatial = {layout.find(letter) for letter in "DHW"}
    sampled = [axis for axis in axes.values() if axis.index in spatial or not axis.is_identity]
    return Plan(
        tuple(sampled or [axes[0]]),
        kernel,
        attributes.get("nearest_mode", "floor" if old else "round_prefer_floor"),
        attributes.get("cubic_coeff_a", -0.75),
        bool(attributes.get("exclude_outside")) and kernel != "nearest",
        attributes.get("extrapolation_value", 0.0) if crops else None,
    )


def _onnx_scales(lengths: list[int], attributes: Attributes) -> list[Fraction]:
    if "scales" in attributes:
        return [Fraction(scale) for scale in attributes["scales"]]
    ratios = [Fraction(size, n) for size, n in zip(attributes["sizes"], lengths, strict=True)]
    match attributes.get("keep_aspect_ratio_policy"):
        case "not_larger":
            return [min(ratios)] * len(ratios)
        case "not_smaller":
            return [max(ratios)] * len(ratios)
    return ratios


def _onnx_axis(
    index: int,
    length: int,
    count: int,
    resized: Fraction,
    scale: Fraction,
    transform: str,
    stretch: Fraction,
    roi: tuple[Fraction, Fraction],
) -> Axis:
    """`resized` is what the formulas take for the output's length."""
    step, zero, rounded = 1 / scale, Fraction(0), 0.0
    match transform:
        case "asymmetric":
            start = zero
        case "tf_half_pixel_for_nn":
            start = step / 2
        case "pytorch_half_pixel" if count == 1 and scale != 1:
            start = step = zero
        case "half_pixel" | "pytorch_half_pixel":
            start = step / 2 - HALF
        case "half_pixel_symmetric":
            start = (length - count * step) / 2 + step / 2 - HALF
            rounded = 0 if is_power_of_two(step) and count * step == length else length
        case "align_corners":
            start, step = zero, (length - 1) / (resized - 1) if resized > 1 else zero
        case _:
            low, high = (end * (length - 1) for end in roi)
            start, step = (
                (low, (high - low) / (resized - 1)) if resized > 1 else ((low + high) / 2, zero)
            )
            exact = is_power_of_two(step) and all(end.denominator <= 1024 for end in roi)
            rounded = 0 if exact else float(abs(low) + abs(high))
    if length == count == 1 and start == 0:
        step = Fraction(1)
    return Axis(index, length, count, start, step, stretch, rounded)
