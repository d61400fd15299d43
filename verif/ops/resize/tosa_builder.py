"""The TOSA graph for a case."""

from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.graph import Graph, Value
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.fixed_point import Factor
from verif.ops.kit.nodes.requantizing import flip_sign_bit, rescale_between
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


def mode_of(case: Case) -> str:
    return _MODES[case.attributes.get("mode", "nearest")]


def ends_in_rescale(case: Case) -> bool:
    is_native = convention(case.attributes) == "tosa"
    return mode_of(case) == "BILINEAR" and not case.dtype.is_float and not is_native


def build(graph: Graph, case: Case) -> list[Value]:
    dtype, mode = case.dtype.plain, mode_of(case)
    ratios = y, x = tosa.ratios_of(case)
    parameters = [
        graph.shape([y.n, y.d, x.n, x.d]),
        graph.shape([y.offset, x.offset]),
        graph.shape([y.border, x.border]),
    ]
    image, output = graph.operands[0], case.outputs[0]
    if not ends_in_rescale(case):
        return [graph.node("RESIZE", [image, *parameters], output, mode=mode)]

    # The blend is signed, and RESCALE cannot go from an accumulator straight to unsigned.
    signed = TensorSpec(DType.I8 if dtype is DType.U8 else dtype, output.shape)
    if dtype is DType.U8:
        image = flip_sign_bit(graph, image, signed)
    accumulator = replace(output, dtype=tosa.accumulator_type(dtype))
    value = graph.node("RESIZE", [image, *parameters], accumulator, mode=mode)
    divider = Factor(*map(np.asarray, tosa.divider(ratios, dtype)))
    value = rescale_between(graph, value, divider, signed, [0, 0])
    return [flip_sign_bit(graph, value, output) if dtype is DType.U8 else value]
