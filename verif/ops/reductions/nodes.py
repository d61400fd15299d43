"""Each format's way to reduce along the case's axes."""

from collections.abc import Collection, Mapping
from typing import Any

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.graph import Value
from verif.ops.kit.arithmetic.comparing import tosa_nan_mode
from verif.ops.kit.calls import rank_of
from verif.ops.kit.nodes.forms import Form, Recipe, onnx, tf, tflite, tosa
from verif.ops.kit.nodes.tosa_arithmetic import computed_in
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import with_length
from verif.ops.kit.types import F16, F32, I32, I64
from verif.ops.reductions.lines import axes_of, stated_axes

_AXES_AS_INPUT = 18
"""The ONNX opset from which every reduction takes its axes as an input."""


def tf_reduce(op: str, types: Collection[DType]) -> Form:
    def recipe(write: Writer, data: Value, fed: Value | None = None) -> Value:
        keep = unless_default(write.case, write.case.attributes["keep_dims"], False)
        dtype = None if data.spec.dtype is DType.BOOL else data.spec.dtype
        return write(op, data, fed or _axes(write), result=(), T=dtype, Tidx=I32, keep_dims=keep)

    return tf(recipe, types)


def tflite_reduce(op: str, versions: Mapping[DType, int]) -> Form:
    def recipe(write: Writer, data: Value, fed: Value | None = None) -> Value:
        case = write.case
        options = {"options": "ReducerOptions", "keepDims": case.attributes["keep_dims"]}
        axes = fed or _axes(write)
        return write(op, data, axes, result=(), version=versions[case.dtype], **options)

    return tflite(recipe, versions)


def onnx_reduce(op: str, types: Collection[DType], opset: int = 13) -> Form:
    def recipe(write: Writer, data: Value, fed: Value | None = None) -> Value:
        case = write.case
        axes = case.attributes.get("axes")
        write.require_opset(
            _AXES_AS_INPUT if fed or axes == () else case.attributes.get("opset", 0)
        )
        settings: dict[str, Any] = {
            "result": case.outputs[0].shape,
            "keepdims": unless_default(case, int(case.attributes["keep_dims"]), 1),
        }
        if axes is None or (write.graph.opset < _AXES_AS_INPUT and op != "ReduceSum"):
            return write(op, data, axes=axes, **settings)
        given = write("Cast", fed, result=I64, to=I64) if fed else _axes(write)
        return write(op, data, given, noop_with_empty_axes=None if axes else 1, **settings)

    return onnx(recipe, types, opset)


def tosa_reduce(op: str, types: Collection[DType]) -> Form:
    def recipe(write: Writer, data: Value) -> Value:
        return write.reshaped(axis_by_axis(write, op, data), write.case.outputs[0].shape)

    return tosa(recipe, types).unless(tosa_obstacle)


def tosa_obstacle(case: Case) -> str | None:
    if case.attributes.get("fed"):
        return "TOSA takes an axis only as an attribute"
    return None if axes_of(case) else "TOSA has no reduction over no axes"


def axis_by_axis(write: Writer, op: str, value: Value) -> Value:
    """TOSA reduces one axis at a time, and keeps it."""
    case = write.case
    for axis, stated in zip(axes_of(case), tosa_axes(case), strict=True):
        shape = with_length(value.spec.shape, axis, 1)
        mode = tosa_nan_mode(case) if op in ("REDUCE_MAX", "REDUCE_MIN") else None
        value = write(op, value, result=shape, axis=stated, nan_mode=mode)
    return value


def tosa_axes(case: Case) -> tuple[int, ...]:
    """TOSA has no negative axes. A bad one stays as it is."""
    return stated_axes(case.attributes, rank_of(case)) if case.expects_refusal else axes_of(case)


def in_float32(recipe: Recipe) -> Recipe:
    """For a TOSA composition, which would otherwise round each of its steps to f16."""
    return computed_in(F32, (F16,), recipe)


def unless_default(case: Case, setting: Any, default: Any) -> Any:
    """None, which leaves the attribute out, if the case asks for that and it changes nothing."""
    return None if case.attributes.get("omit_defaults") and setting == default else setting


def _axes(write: Writer) -> Value:
    return write.integers(stated_axes(write.case.attributes, rank_of(write.case)))
