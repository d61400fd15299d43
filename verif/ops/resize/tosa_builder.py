"""The TOSA graph for a case."""

from dataclasses import replace

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.graph import Graph, Value
from verif.core.tensor import TensorSpec
from verif.ops.resize import tosa
from verif.ops.resize.conventions import convention, is_plain_image, plan_of

_MODES = {"nearest": "NEAREST", "bilinear": "BILINEAR", "linear": "BILINEAR", "unknown": "UNKNOWN"}


def obstacle(case: Case) -> str | None:
    if convention(case.attributes) == "tosa":
        return None
    if case.expects_refusal:
        return "the rule is another format's"
    if len(case.operands) > 1 or case.operands[0].dynamic:
        return "TOSA 1.0 needs constant parameters and shapes"
    plan = plan_of(case)
    if not is_plain_image(plan, case):
        return "RESIZE is only nearest or bilinear over the H and W of NHWC"
    if plan.kernel == "nearest" and plan.rounding not in ("floor", "round_prefer_ceil"):
        return "RESIZE has no such rounding"
    ratios = tosa.ratios_of(case)
    if plan.kernel == "nearest" and not all(tosa.fraction_fits(case.dtype, r) for r in ratios):
        return "in bf16, RESIZE's fraction is too coarse to pick these elements"
    return next(filter(None, map(tosa.broken_rule, plan.axes, ratios)), None)


def build(graph: Graph, case: Case) -> list[Value]:
    dtype, mode = case.dtype.plain, _MODES[case.attributes.get("mode", "nearest")]
    ratios = y, x = tosa.ratios_of(case)
    parameters = [
        graph.shape([y.n, y.d, x.n, x.d]),
        graph.shape([y.offset, x.offset]),
        graph.shape([y.border, x.border]),
    ]
    image, output = graph.operands[0], case.outputs[0]
    if mode != "BILINEAR" or dtype.is_float or convention(case.attributes) == "tosa":
        return [graph.node("RESIZE", [image, *parameters], output, mode=mode)]

    # The blend is signed, and RESCALE cannot go from an accumulator straight to unsigned.
    if dtype is DType.U8:
        image = _rescale(graph, image, DType.I8, 2**30, 30)
    accumulator = replace(output, dtype=tosa.accumulator_type(dtype))
    value = graph.node("RESIZE", [image, *parameters], accumulator, mode=mode)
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
