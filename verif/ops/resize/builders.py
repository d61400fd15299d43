"""Each format's graph for a case, and what keeps a format from expressing one."""

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.graph import Graph, Value
from verif.core.operator import Builder
from verif.core.tensor import TensorSpec
from verif.ops.resize import tosa, tosa_builder
from verif.ops.resize.conventions import Method, convention, method_of, plan_of
from verif.ops.resize.operands import PARAMETER_TYPES

ONNX_ATTRIBUTES = (
    "mode",
    "coordinate_transformation_mode",
    "nearest_mode",
    "cubic_coeff_a",
    "exclude_outside",
    "antialias",
    "extrapolation_value",
    "axes",
    "keep_aspect_ratio_policy",
)


def _method(case: Case) -> Method:
    method = method_of(case)
    assert method is not None
    return method


def _flag_obstacle(case: Case) -> str | None:
    if case.expects_refusal and convention(case.attributes) != "flags":
        return "the rule is another format's"
    if method_of(case) is None:
        return "no setting of align_corners and half_pixel samples this way"
    if tosa.returns_accumulator(case):
        return "only TOSA returns the raw accumulator"
    if case.attributes.get("run_time", ("size",)) != ("size",):
        return "the run-time parameters are ONNX's"
    if convention(case.attributes) != "flags" and case.operands[0].dynamic:
        return "the output size must not depend on an unknown length"
    return None


def _nhwc_obstacle(case: Case) -> str | None:
    channels_last = case.attributes.get("layout") == "NHWC"
    return _flag_obstacle(case) or (None if channels_last else "the operator takes only NHWC")


def _image_and_size(graph: Graph, case: Case) -> list[Value]:
    if "run_time" in case.attributes:
        return graph.operands
    size = case.attributes.get("size", case.outputs[0].shape[1:3])
    return [graph.operands[0], graph.constant(size, DType.I32)]


def _tf_obstacle(case: Case) -> str | None:
    obstacle = _nhwc_obstacle(case)
    if not obstacle and _method(case).both_flags and not case.expects_refusal:
        return "TensorFlow forbids align_corners with half_pixel"
    return obstacle


def _tf(graph: Graph, case: Case) -> list[Value]:
    mode, align, half = _method(case)
    inputs, output = _image_and_size(graph, case), case.outputs[0]
    settings = {"T": case.dtype, "align_corners": align, "half_pixel_centers": half}
    if mode == "nearest":
        return [graph.node("ResizeNearestNeighbor", inputs, output, **settings)]
    # The kernel returns float32 whatever it is given.
    wide = TensorSpec(DType.F32, output.shape)
    value = graph.node("ResizeBilinear", inputs, wide, **settings)
    if not case.dtype.is_float:
        value = graph.node("Round", [value], wide, T=DType.F32)
    if case.dtype is not DType.F32:
        value = graph.node("Cast", [value], output, SrcT=DType.F32, DstT=case.dtype)
    return [value]


def _tflite_obstacle(case: Case) -> str | None:
    if obstacle := _nhwc_obstacle(case):
        return obstacle
    if case.expects_refusal and _method(case).mode == "nearest" and len(case.outputs[0].shape) == 4:
        return "TFLite's nearest has no such rule"
    if not case.dtype.is_quantized and case.dtype not in (DType.F32, DType.F16):
        return "the operator takes only f32, f16 and quantized types"
    if case.dtype is DType.F16 and _method(case).mode != "nearest":
        return "RESIZE_BILINEAR does not take f16"
    return None


def _tflite(graph: Graph, case: Case) -> list[Value]:
    mode, align, half = _method(case)
    nearest = mode == "nearest"
    # The converter stamps int16 like int8, though LiteRT's own table has a version 4 for it.
    signed = case.dtype in (DType.QI8, DType.QI16)
    value = graph.node(
        "RESIZE_NEAREST_NEIGHBOR" if nearest else "RESIZE_BILINEAR",
        _image_and_size(graph, case),
        case.outputs[0],
        version=3 if half or (nearest and align) else 2 if signed else 1,
        options="ResizeNearestNeighborOptions" if nearest else "ResizeBilinearOptions",
        alignCorners=align,
        halfPixelCenters=half,
    )
    return [value]


def _onnx_obstacle(case: Case) -> str | None:
    if convention(case.attributes) == "onnx":
        return None
    if case.expects_refusal:
        return "the rule is another format's"
    obstacle = _flag_obstacle(case)
    if not obstacle and _method(case).both_flags:
        return "no coordinate mode has both flags"
    return obstacle


def _onnx(graph: Graph, case: Case) -> list[Value]:
    if convention(case.attributes) != "onnx":
        return _onnx_from_flags(graph, case)
    attributes = case.attributes
    graph.opset = attributes["opset"]
    fed = dict(zip(attributes.get("run_time", ()), graph.operands[1:], strict=True))

    def parameter(name: str) -> Value | None:
        # Before opset 13, only `sizes` may be left out: the others are given as empty tensors.
        if name not in attributes and (graph.opset >= 13 or name == "sizes"):
            return None
        return fed.get(name) or graph.constant(attributes.get(name, ()), PARAMETER_TYPES[name])

    names = ("scales",) if graph.opset == 10 else ("roi", "scales", "sizes")
    inputs = [graph.operands[0], *map(parameter, names)]
    while inputs[-1] is None:
        inputs.pop()
    settings = {name: attributes[name] for name in ONNX_ATTRIBUTES if name in attributes}
    return [graph.node("Resize", inputs, case.outputs[0], **settings)]


def _onnx_from_flags(graph: Graph, case: Case) -> list[Value]:
    _, align, half = _method(case)
    plan, output = plan_of(case), case.outputs[0]
    coordinates = "align_corners" if align else "half_pixel" if half else "asymmetric"
    settings: dict[str, object] = {
        "mode": plan.kernel,
        "coordinate_transformation_mode": coordinates,
    }
    if plan.kernel == "nearest":
        settings["nearest_mode"] = "round_prefer_ceil" if align or half else "floor"
    if output.dynamic:
        graph.opset, settings["axes"] = 18, [axis.index for axis in plan.axes]
        size = _image_and_size(graph, case)[1]
        sizes = graph.node("Cast", [size], TensorSpec(DType.I64, (2,)), to=DType.I64)
    else:
        sizes = graph.constant(output.shape, DType.I64)
    return [graph.node("Resize", [graph.operands[0], None, None, sizes], output, **settings)]


BUILDERS = {
    "tf": Builder(_tf, _tf_obstacle),
    "tflite": Builder(_tflite, _tflite_obstacle),
    "onnx": Builder(_onnx, _onnx_obstacle),
    "tosa": Builder(tosa_builder.build, tosa_builder.obstacle),
}
