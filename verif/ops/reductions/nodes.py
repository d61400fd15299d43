"""Each format's way to reduce along the case's axes."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.graph import Value
from verif.ops.kit.arithmetic.comparing import tosa_nan_mode
from verif.ops.kit.nodes.forms import Form, onnx, tf, tflite, tosa
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import with_length
from verif.ops.reductions.lines import Axes, Reduce, axes_of, stated_axes

AXES_AS_INPUT = 18
"""The ONNX opset from which every reduction takes its axes as an input."""


def tf_reduce(op: str, types: Collection[DType]) -> Form:
    def recipe(write: Writer[Reduce], data: Value) -> Value:
        axes, keep = _axes(write), unless_default(write, write.attributes.keep_dims, False)
        dtype = None if data.spec.dtype is DType.BOOL else data.spec.dtype
        return write(op, data, axes, result=(), T=dtype, Tidx=axes.spec.dtype, keep_dims=keep)

    return tf(recipe, types).named(op)


def tflite_reduce(op: str, versions: Mapping[DType, int]) -> Form:
    def recipe(write: Writer[Reduce], data: Value) -> Value:
        version = versions[write.case.dtype]
        options = {"options": "ReducerOptions", "keepDims": write.attributes.keep_dims}
        return write(op, data, _axes(write), result=(), version=version, **options)

    return replace(tflite(recipe, versions), names=(op,), reader=Reader("tflite", op, _read_tflite))


def onnx_reduce(op: str, types: Collection[DType], opset: int = 13) -> Form:
    def recipe(write: Writer[Reduce], data: Value) -> Value:
        axes = write.attributes.axes
        if write.attributes.opset or write.attributes.fed or axes == ():
            write.require_opset(AXES_AS_INPUT)
        keep = unless_default(write, int(write.attributes.keep_dims), 1)
        node = partial(write, op, data, result=write.case.outputs[0].shape, keepdims=keep)
        if axes is None or (write.graph.opset < AXES_AS_INPUT and op != "ReduceSum"):
            return node(axes=axes)
        return node(_axes(write), noop_with_empty_axes=None if axes else 1)

    def read(node: Reading) -> Call:
        # Of bools, ReduceMax and ReduceMin are other operators.
        node.only_if((node.spec(0).dtype is DType.BOOL) == (DType.BOOL in types))
        axes = node.integers(1) if node.has(1) else node.attribute("axes")
        if_empty = () if node.flag("noop_with_empty_axes") else None
        return node.call(node.kind, 0, axes=axes or if_empty, keep_dims=node.flag("keepdims", True))

    return replace(onnx(recipe, types, opset=opset), names=(op,), reader=Reader("onnx", op, read))


def _read_tflite(node: Reading) -> Call:
    return node.call(node.kind, 0, axes=node.integers(1), keep_dims=node.flag("keepDims"))


def onnx_normalizing(write: Writer, op: str, data: Value) -> Value:
    """A node whose default axis is 1 in opset 11, and the last from 13 on."""
    default = -1
    if write.attributes.opset:
        write.graph.opset, default = write.attributes.opset, 1
    return write(op, data, axis=unless_default(write, write.attributes.axis, default))


def read_normalizing(node: Reading) -> Call:
    """Before opset 13 the later axes are taken in too, which from the last changes nothing."""
    is_old = node.opset < 13
    axis = node.attribute("axis", 1 if is_old else -1)
    is_last = axis in (-1, len(node.spec(0).shape) - 1)
    return node.call(node.kind, 0, axis=axis, opset=11 if is_old and not is_last else None)


def tosa_reduce(op: str, types: Collection[DType]) -> Form:
    form = tosa(lambda write, data: tosa_reduced(write, op, data), types)
    return form.named(op).unless(tosa_obstacle)


def tosa_obstacle(case: Case) -> str | None:
    if case.parameters:
        return "TOSA takes an axis only as an attribute"
    return None if axes_of(case) else "TOSA has no reduction over no axes"


def tosa_reduced(write: Writer, op: str, value: Value) -> Value:
    """TOSA reduces one axis at a time, and keeps it."""
    case = write.case
    mode = tosa_nan_mode(case) if op in ("REDUCE_MAX", "REDUCE_MIN") else None
    for axis, stated in zip(axes_of(case), tosa_axes(case), strict=True):
        shape = with_length(value.spec.shape, axis, 1)
        value = write(op, value, result=shape, axis=stated, nan_mode=mode)
    return write.reshaped(value, case.outputs[0].shape)


def tosa_axes(case: Case) -> Axes:
    """TOSA has no negative axes. A bad one stays as it is."""
    return stated_axes(case) if case.expects_refusal else axes_of(case)


def unless_default(write: Writer, setting: Any, default: Any) -> Any:
    """None, which leaves the attribute out, if the case asks for that and it changes nothing."""
    return None if write.attributes.omit_defaults and setting == default else setting


def _axes(write: Writer[Reduce]) -> Value:
    if write.attributes.fed:
        return parameter(write, "axes")
    return write.integers(stated_axes(write.case))
