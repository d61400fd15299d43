"""Each format's softmax and log_softmax."""

import math
from collections.abc import Callable, Mapping
from functools import partial

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.graph import Value
from verif.ops.kit.calls import rank_of
from verif.ops.kit.nodes.forms import Form, onnx, tf, tflite, tosa
from verif.ops.kit.nodes.requantizing import quantized_onnx
from verif.ops.kit.nodes.tosa_arithmetic import computed_in
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import with_length
from verif.ops.kit.types import F16, F32, FLOATS
from verif.ops.reductions.lines import axes_of
from verif.ops.reductions.nodes import tosa_axes, tosa_obstacle, unless_default
from verif.ops.reductions.softmax import fixed_point
from verif.ops.reductions.softmax.reference import Normalizing, beta_of


def forms(is_log: bool, versions: Mapping[DType, int]) -> list[Form]:
    """`versions` are TFLite's. ONNX has the same quantized types."""
    op, upper = ("LogSoftmax", "LOG_SOFTMAX") if is_log else ("Softmax", "SOFTMAX")

    def in_tf(write: Writer, data: Value) -> Value:
        return _on_last_axis(write, _scaled(write, data), lambda moved: write(op, moved))

    def in_tflite(write: Writer, data: Value) -> Value:
        case = write.case
        options = {"options": f"{op}Options", "beta": None if is_log else beta_of(case)}

        def node(moved: Value) -> Value:
            result = case.outputs[0].reshaped(moved.spec.shape)
            return write(upper, moved, result=result, version=versions[case.dtype], **options)

        return _on_last_axis(write, data, node)

    def in_onnx(write: Writer[Normalizing], data: Value) -> Value:
        default = -1
        if write.attributes.opset:
            write.graph.opset, default = write.attributes.opset, 1
        axis = unless_default(write, write.attributes.axis, default)
        return write(op, _scaled(write, data), axis=axis)

    def in_tosa(write: Writer, data: Value) -> Value:
        (axis,) = tosa_axes(write.case)
        reduce = partial(write, result=with_length(data.spec.shape, axes_of(write.case)[0], 1))
        scaled = _scaled(write, data)
        largest = reduce("REDUCE_MAX", scaled, axis=axis, nan_mode="PROPAGATE")
        shifted = write("SUB", scaled, largest)
        terms = write("EXP", shifted)
        total = reduce("REDUCE_SUM", terms, axis=axis)
        if is_log:
            return write("SUB", shifted, write("LOG", total))
        return write.product(terms, write("RECIPROCAL", total))

    floats = onnx(in_onnx, FLOATS).named(op).unless(_rounds_beta)
    return [
        tf(in_tf, FLOATS).named(op).unless(_rounds_beta),
        tflite(in_tflite, versions).named(upper).unless(partial(fixed_point.obstacle, is_log)),
        floats,
        quantized_onnx(floats, [dtype for dtype in versions if dtype.is_quantized]),
        # In float32, or each of its steps would round to f16.
        tosa(computed_in(F32, [F16], in_tosa), FLOATS).unless(tosa_obstacle),
    ]


def _rounds_beta(case: Case) -> str | None:
    is_rounded = case.dtype is F16 and math.frexp(beta_of(case))[0] != 0.5
    return "multiplying f16 by beta is exact only for a power of two" if is_rounded else None


def _scaled(write: Writer, data: Value) -> Value:
    beta = beta_of(write.case)
    return data if beta == 1 else write.product(data, write.number(beta, data))


def _on_last_axis(write: Writer, data: Value, node: Callable[[Value], Value]) -> Value:
    last = rank_of(write.case) - 1
    if axes_of(write.case) in ((), (last,)):
        return node(data)
    (axis,) = axes_of(write.case)
    swap = tuple({axis: last, last: axis}.get(each, each) for each in range(last + 1))
    return write.transposed(node(write.transposed(data, swap)), swap)
