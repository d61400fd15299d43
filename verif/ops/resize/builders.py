"""Each format's graph for a case, and what keeps a format from expressing one."""

from dataclasses import replace

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.graph import Graph, Value
from verif.core.operator import Builder
from verif.core.tensor import TensorSpec
from verif.ops.resize import tosa
from verif.ops.resize.plan import plan_of


def _flags(case: Case) -> tuple[bool, bool, bool]:
    attributes = case.attributes
    return attributes["mode"] == "nearest", attributes["align_corners"], attributes["half_pixel"]


def _layout_obstacle(case: Case) -> str | None:
    return None if case.attributes["layout"] == "NHWC" else "the operator takes only NHWC"


def _tf_obstacle(case: Case) -> str | None:
    _, align, half = _flags(case)
    if align and half and not case.expects_refusal:
        return "TensorFlow forbids align_corners with half_pixel; a refusal case covers that"
    return _layout_obstacle(case)


def _tf(graph: Graph, case: Case) -> list[Value]:
    nearest, align, half = _flags(case)
    inputs = [graph.operands[0], graph.constant(case.attributes["size"], DType.I32)]
    settings = {"T": case.dtype, "align_corners": align, "half_pixel_centers": half}
    output = case.outputs[0]
    if nearest:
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
    if case.expects_refusal and _flags(case)[0]:
        return "TFLite's nearest allows both flags; a result case covers that"
    return _layout_obstacle(case)


def _tflite(graph: Graph, case: Case) -> list[Value]:
    nearest, align, half = _flags(case)
    # The converter stamps int16 like int8, though LiteRT's own table has a version 4 for it.
    signed = case.dtype in (DType.QI8, DType.QI16)
    value = graph.node(
        "RESIZE_NEAREST_NEIGHBOR" if nearest else "RESIZE_BILINEAR",
        [graph.operands[0], graph.constant(case.attributes["size"], DType.I32)],
        case.outputs[0],
        version=3 if half or (nearest and align) else 2 if signed else 1,
        options="ResizeNearestNeighborOptions" if nearest else "ResizeBilinearOptions",
        alignCorners=align,
        halfPixelCenters=half,
    )
    return [value]


def _onnx_obstacle(case: Case) -> str | None:
    _, align, half = _flags(case)
    return "no coordinate mode has both flags" if align and half else None


def _onnx(graph: Graph, case: Case) -> list[Value]:
    _, align, half = _flags(case)
    plan, output = plan_of(case), case.outputs[0]
    coordinates = "align_corners" if align else "half_pixel" if half else "asymmetric"
    settings = {"mode": plan.kernel, "coordinate_transformation_mode": coordinates}
    if plan.kernel == "nearest":
        settings["nearest_mode"] = plan.rounding
    inputs = [graph.operands[0], None, None, graph.constant(output.shape, DType.I64)]
    return [graph.node("Resize", inputs, output, **settings)]


def _tosa_obstacle(case: Case) -> str | None:
    if case.expects_refusal:
        return "TOSA has no such flags"
    plan = plan_of(case)
    rules = map(tosa.broken_rule, plan.axes, tosa.ratios_of(plan))
    return _layout_obstacle(case) or next(filter(None, rules), None)


def _tosa(graph: Graph, case: Case) -> list[Value]:
    plan, dtype = plan_of(case), case.dtype.plain
    ratios = y, x = tosa.ratios_of(plan)
    parameters = [
        graph.shape([y.n, y.d, x.n, x.d]),
        graph.shape([y.offset, x.offset]),
        graph.shape([y.border, x.border]),
    ]
    image, output = graph.operands[0], case.outputs[0]
    if plan.kernel == "nearest" or dtype.is_float:
        mode = "NEAREST" if plan.kernel == "nearest" else "BILINEAR"
        return [graph.node("RESIZE", [image, *parameters], output, mode=mode)]

    # The blend is signed, and RESCALE cannot go from an accumulator straight to unsigned.
    if dtype is DType.U8:
        image = _rescale(graph, image, DType.I8, 2**30, 30)
    accumulator = replace(output, dtype=DType.I48 if dtype is DType.I16 else DType.I32)
    value = graph.node("RESIZE", [image, *parameters], accumulator, mode="BILINEAR")
    value = _rescale(graph, value, image.spec.dtype.plain, *tosa.divider(ratios, dtype))
    return [_rescale(graph, value, DType.U8, 2**30, 30) if dtype is DType.U8 else value]


def _rescale(graph: Graph, value: Value, target: DType, multiplier: int, shift: int) -> Value:
    source = value.spec.dtype.plain
    scale32 = source is not DType.I48
    zero_points = [graph.constant([128 * (t is DType.U8)], t) for t in (source, target)]
    scaling = [
        graph.constant([multiplier], DType.I32 if scale32 else DType.I16),
        graph.constant([shift], DType.I8),
    ]
    return graph.node(
        "RESCALE",
        [value, *scaling, *zero_points],
        TensorSpec(target, value.spec.shape),
        scale32=scale32,
        rounding_mode="SINGLE_ROUND",
        per_channel=False,
        input_unsigned=source is DType.U8,
        output_unsigned=target is DType.U8,
    )


BUILDERS = {
    "tf": Builder(_tf, _tf_obstacle),
    "tflite": Builder(_tflite, _tflite_obstacle),
    "onnx": Builder(_onnx, _onnx_obstacle),
    "tosa": Builder(_tosa, _tosa_obstacle),
}
