"""Each format's model of a case, and what keeps a format from expressing one."""

from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.fixed_point import Factor
from verif.ops.kit.calls import input_shape, rank_of
from verif.ops.kit.nodes.forms import Form, when
from verif.ops.kit.nodes.requantizing import flip_sign_bit, rescale_between
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import BF16, F16, F32, I8, I16, I32, I64, QI8, QI16, QU8, U8
from verif.ops.resize import tosa
from verif.ops.resize.flags import FlagResize, Method, method_of
from verif.ops.resize.onnx import NODE_ATTRIBUTES, TRANSFORM, OnnxResize
from verif.ops.resize.plan import Convention, plan_of

VOLUME_TYPES = (F32, F16, BF16, U8, I8)
_TYPES = (*VOLUME_TYPES, I16, QI8, QU8, QI16)
ONNX_PARAMETERS = {"roi": [F32], "scales": [F32], "sizes": [I64]}
_TOSA_MODE_NUMBERS = ("UNKNOWN", "NEAREST", "BILINEAR")
_TOSA_LIMITS = {
    tosa.LEVEL: "an upscale must be at most 256 at level 8K",
    **dict.fromkeys((tosa.LOW_BORDER, tosa.HIGH_BORDER), "a border must lie in [-16n, n)"),
}
"""How a case without a model words these rules."""


def _method(case: Case) -> Method:
    method = method_of(case)
    assert method is not None
    return method


def _flag_obstacle(case: Case[Convention]) -> str | None:
    if method_of(case) is None:
        return "no setting of align_corners and half_pixel samples this way"
    if isinstance(case.attributes, FlagResize):
        return None
    if tosa.returns_accumulator(case):
        return "only TOSA returns the raw accumulator"
    if case.parameters:
        return "the run-time parameters are ONNX's"
    if case.operands[0].dynamic:
        return "the output size must not depend on an unknown length"
    return None


def _size(write: Writer[Convention]) -> Value:
    own = write.attributes
    size = own.size if isinstance(own, FlagResize) else write.case.outputs[0].shape[1:3]
    return write.run_time.get("size") or write.graph.constant(size, I32)


def _tf(write: Writer, image: Value) -> Value:
    (mode, align, half), output = _method(write.case), write.case.outputs[0]
    flags = {"align_corners": align, "half_pixel_centers": half}
    if mode == "nearest":
        return write("ResizeNearestNeighbor", image, _size(write), result=output, **flags)
    # The kernel returns float32 whatever it is given.
    wide = TensorSpec(F32, output.shape)
    value = write("ResizeBilinear", image, _size(write), result=wide, **flags)
    if not output.dtype.is_float:
        value = write("Round", value)
    if output.dtype is not F32:
        value = write("Cast", value, result=output, T=None, SrcT=F32, DstT=output.dtype)
    return value


def _tflite(write: Writer, image: Value) -> Value:
    mode, align, half = _method(write.case)
    nearest = mode == "nearest"
    # The converter stamps int16 like int8, though LiteRT's own table has a version 4 for it.
    signed = write.case.dtype in (QI8, QI16)
    return write(
        "RESIZE_NEAREST_NEIGHBOR" if nearest else "RESIZE_BILINEAR",
        image,
        _size(write),
        result=write.case.outputs[0],
        version=3 if half or (nearest and align) else 2 if signed else 1,
        options="ResizeNearestNeighborOptions" if nearest else "ResizeBilinearOptions",
        alignCorners=align,
        halfPixelCenters=half,
    )


def _onnx_obstacle(case: Case) -> str | None:
    if isinstance(case.attributes, OnnxResize):
        return None
    if reason := _flag_obstacle(case):
        return reason
    return "no coordinate mode has both flags" if _method(case).both_flags else None


def _onnx(write: Writer[Convention], image: Value) -> Value:
    own = write.attributes
    if not isinstance(own, OnnxResize):
        return _onnx_from_flags(write, image)
    write.graph.opset = own.opset  # It may be older than the usual one.

    def parameter(name: str) -> Value | None:
        # Before opset 13, only `sizes` may be left out: the others are given as empty tensors.
        if name not in own.stated and (own.opset >= 13 or name == "sizes"):
            return None
        values, (dtype,) = own.stated.get(name, ()), ONNX_PARAMETERS[name]
        return write.run_time.get(name) or write.graph.constant(values, dtype)

    inputs = [image, *map(parameter, ["scales"] if own.opset == 10 else ONNX_PARAMETERS)]
    while inputs[-1] is None:
        inputs.pop()
    settings = {name: own.stated.get(name) for name in NODE_ATTRIBUTES}
    return write("Resize", *inputs, result=write.case.outputs[0], **settings)


def _onnx_from_flags(write: Writer, image: Value) -> Value:
    plan, output = plan_of(write.case), write.case.outputs[0]
    settings: dict[str, object] = {"mode": plan.kernel, TRANSFORM: _method(write.case).transform}
    if plan.kernel == "nearest":
        settings["nearest_mode"] = plan.rounding
    if output.dynamic:
        write.require_opset(18)
        settings["axes"] = [axis.index for axis in plan.axes]
        sizes = write("Cast", _size(write), result=I64, to=I64)
    else:
        sizes = write.integers(output.shape)
    return write("Resize", image, None, None, sizes, result=output, **settings)


def tosa_obstacle(case: Case[Convention]) -> str | None:
    if case.rule:  # A stored case does not say which formats state its rule.
        return None if isinstance(case.attributes, tosa.TosaResize) else case.rule.elsewhere
    if case.parameters or case.operands[0].dynamic:
        return "TOSA 1.0 needs constant parameters and shapes"
    if not case.operands[0].size:
        return "TOSA has no empty tensors"
    plan = plan_of(case)
    if case.attributes.layout != "NHWC" or not plan.is_plain_image:
        return "RESIZE is only nearest or bilinear over the H and W of NHWC"
    if plan.kernel == "nearest" and plan.rounding not in ("floor", "round_prefer_ceil"):
        return "RESIZE has no such rounding"
    ratios = tosa.ratios_of(case)
    if plan.kernel == "nearest" and not all(tosa.fraction_fits(case.dtype, r) for r in ratios):
        return "in bf16, RESIZE's fraction is too coarse to pick these elements"
    rule = next(filter(None, map(tosa.broken_rule, plan.axes, ratios)), None)
    return _TOSA_LIMITS.get(rule, rule.text) if rule else None


def _tosa_mode(own: Convention) -> str:
    return "BILINEAR" if own.mode == "linear" else own.mode.upper()


def _tosa_parameters(case: Case) -> dict[str, tuple[int, ...]]:
    y, x = tosa.ratios_of(case)
    scale = (y.n, y.d, x.n, x.d)
    return {"scale": scale, "offset": (y.offset, x.offset), "border": (y.border, x.border)}


def _ends_in_rescale(case: Case[Convention]) -> bool:
    own = case.attributes
    return own.blends and not case.dtype.is_float and not isinstance(own, tosa.TosaResize)


def _tosa(write: Writer[Convention], image: Value) -> Value:
    case, graph, mode = write.case, write.graph, _tosa_mode(write.attributes)
    dtype, output = case.dtype.plain, case.outputs[0]
    parameters = [graph.shape(numbers) for numbers in _tosa_parameters(case).values()]
    if not _ends_in_rescale(case):
        return write("RESIZE", image, *parameters, result=output, mode=mode)

    # The blend is signed, and RESCALE cannot go from an accumulator straight to unsigned.
    signed = TensorSpec(I8 if dtype is U8 else dtype, output.shape)
    if dtype is U8:
        image = flip_sign_bit(graph, image, signed)
    accumulator = replace(output, dtype=tosa.accumulator_type(dtype))
    value = write("RESIZE", image, *parameters, result=accumulator, mode=mode)
    divider = Factor(*map(np.asarray, tosa.divider(tosa.ratios_of(case), dtype)))
    value = rescale_between(graph, value, divider, signed, [0, 0])
    return flip_sign_bit(graph, value, output) if dtype is U8 else value


def integer_parameters(case: Case[Convention]) -> dict[str, int | tuple[int, ...]]:
    """What hardware would be programmed with: the integers of the TOSA model."""
    if tosa_obstacle(case):
        return {}
    numbers: dict[str, int | tuple[int, ...]] = {**_tosa_parameters(case)}
    numbers["mode"] = _TOSA_MODE_NUMBERS.index(_tosa_mode(case.attributes))
    if _ends_in_rescale(case):
        numbers["multiplier"], numbers["shift"] = tosa.divider(tosa.ratios_of(case), case.dtype)
    return {f"tosa.{name}": value for name, value in numbers.items()}


_NOT_NHWC = when(lambda case: case.attributes.layout != "NHWC", "the operator takes only NHWC")
_TF = Form("tf", _TYPES, _tf, _flag_obstacle).unless(
    _NOT_NHWC,
    when(
        lambda case: _method(case).both_flags and not case.rule,
        "TensorFlow forbids align_corners with half_pixel",
    ),
    when(lambda case: input_shape(case)[-1] == 0, "TensorFlow needs at least one channel"),
)
_TFLITE = Form("tflite", _TYPES, _tflite, _flag_obstacle).unless(
    _NOT_NHWC,
    when(
        lambda case: case.rule and not case.attributes.blends and rank_of(case) == 4,
        "TFLite's nearest has no such rule",
    ),
    when(
        lambda case: not case.dtype.is_quantized and case.dtype not in (F32, F16),
        "the operator takes only f32, f16 and quantized types",
    ),
    when(
        lambda case: case.dtype is F16 and case.attributes.blends,
        "RESIZE_BILINEAR does not take f16",
    ),
)
IMAGE_FORMS = (
    _TF.named("ResizeBilinear", "ResizeNearestNeighbor"),
    _TFLITE.named("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"),
    Form("onnx", _TYPES, _onnx, _onnx_obstacle).named("Resize"),
    Form("tosa", _TYPES, _tosa, tosa_obstacle).named("RESIZE"),
)
VOLUME_FORMS = (Form("onnx", VOLUME_TYPES, _onnx).named("Resize"),)
