"""Each format's softmax and log_softmax."""

from collections.abc import Callable, Mapping

from verif.core.dtypes import DType
from verif.core.graph import Value
from verif.ops.kit.calls import rank_of
from verif.ops.kit.nodes.forms import Form, onnx, tf, tflite, tosa
from verif.ops.kit.nodes.requantizing import quantized_onnx
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import FLOATS
from verif.ops.reductions import nodes
from verif.ops.reductions.lines import axes_of, is_flattening
from verif.ops.reductions.softmax_reference import beta_of


def forms(is_log: bool, versions: Mapping[DType, int]) -> tuple[Form, ...]:
    """`versions` are TFLite's. ONNX has the same quantized types."""
    op = "LogSoftmax" if is_log else "Softmax"

    def in_tf(write: Writer, data: Value) -> Value:
        return _on_last_axis(write, _scaled(write, data), lambda moved: write(op, moved))

    def in_tflite(write: Writer, data: Value) -> Value:
        def node(moved: Value) -> Value:
            case = write.case
            result = case.outputs[0].reshaped(moved.spec.shape)
            name, beta = ("LOG_SOFTMAX", None) if is_log else ("SOFTMAX", beta_of(case))
            version = versions[case.dtype]
            return write(
                name, moved, result=result, version=version, options=f"{op}Options", beta=beta
            )

        return _on_last_axis(write, data, node)

    def in_onnx(write: Writer, data: Value) -> Value:
        case, default = write.case, -1
        if is_flattening(case.attributes):
            write.graph.opset, default = case.attributes["opset"], 1
        axis = nodes.unless_default(case, case.attributes["axis"], default)
        return write(op, _scaled(write, data), axis=axis)

    def in_tosa(write: Writer, data: Value) -> Value:
        scaled = _scaled(write, data)
        shifted = write("SUB", scaled, nodes.axis_by_axis(write, "REDUCE_MAX", scaled))
        terms = write("EXP", shifted)
        total = nodes.axis_by_axis(write, "REDUCE_SUM", terms)
        if is_log:
            return write("SUB", shifted, write("LOG", total))
        return write.product(terms, write("RECIPROCAL", total))

    return (
        tf(in_tf, FLOATS),
        tflite(in_tflite, versions),
        onnx(in_onnx, FLOATS),
        quantized_onnx(onnx(in_onnx, ()), [dtype for dtype in versions if dtype.is_quantized]),
        tosa(nodes.in_float32(in_tosa), FLOATS).unless(nodes.tosa_obstacle),
    )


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
