"""Slice and pad nodes in TensorFlow, TFLite and TOSA, and what keeps a format from having them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.kit.nodes.forms import tosa_limits
from verif.ops.kit.nodes.writer import Writer

Amounts = Sequence[tuple[int, int]]
"""For each axis, the elements added before and after."""

# The types that TFLiteConverter writes each operator for, and the version it stamps up to rank 4.
_TFLITE_PAD = {
    **dict.fromkeys((DType.F32, DType.I32, DType.I64, DType.QU8), 1),
    **dict.fromkeys((DType.QI8, DType.QI16), 2),
}
TFLITE_VERSIONS = {
    "PAD": {**_TFLITE_PAD, DType.BOOL: 5},
    "SLICE": {**_TFLITE_PAD, DType.BOOL: 1, DType.U8: 1, DType.I8: 2},
}
_TFLITE_RANK_5_VERSIONS = {"SLICE": 5, "PAD": 4}


def tflite_obstacle(op: str, dtype: DType) -> str | None:
    return None if dtype in TFLITE_VERSIONS[op] else f"TFLite's {op} does not take {dtype}"


def tosa_obstacle(case: Case) -> str | None:
    if case.parameters:
        return "TOSA 1.0 takes these parameters only as constants"
    # A refusal case may leave its outputs' lengths unknown for the other formats' sake.
    known = tuple(replace(spec, dynamic=()) for spec in case.outputs)
    return tosa_limits(case.but(outputs=known))


def slice_at(
    write: Writer, data: Value, start: Sequence[int], size: Sequence[int], result: TensorSpec
) -> Value:
    """A slice with constant limits."""
    return slice_by(write, data, write.integers(start), write.integers(size), result)


def slice_by(write: Writer, data: Value, start: Value, size: Value, result: TensorSpec) -> Value:
    if write.format == "tf":
        return write("Slice", data, start, size, result=result, Index=start.spec.dtype)
    version = _tflite_version("SLICE", result) if write.format == "tflite" else None
    return write("SLICE", data, start, size, result=result, version=version)


def pad_at(
    write: Writer, data: Value, amounts: Amounts, result: TensorSpec, value: Value | None = None
) -> Value:
    """Pad with a scalar value or else zero, by constant amounts."""
    padding = write.integers(amounts)
    if write.format != "tosa":
        return pad_by(write, data, padding, result, value)
    if value is not None and value.spec.shape == (1,):
        return write("PAD", data, padding, value, result=result)
    stored = result.stored_zero if value is None else value.data
    assert stored is not None, "TOSA takes a scalar value only as a constant"
    filler = write.graph.constant(np.reshape(stored, 1), result.dtype.plain)
    return write("PAD", data, padding, filler, result=result)


def pad_by(
    write: Writer, data: Value, amounts: Value, result: TensorSpec, value: Value | None = None
) -> Value:
    """Pad with a scalar value or else zero in tf or tflite, by a row for each axis."""
    if write.format == "tf" and value is None and (zero := result.stored_zero):
        value = write.graph.constant(zero, result.dtype.plain)
    op, inputs = ("Pad", [data, amounts]) if value is None else ("PadV2", [data, amounts, value])
    if write.format == "tf":
        return write(op, *inputs, result=result, Tpaddings=amounts.spec.dtype)
    version = _tflite_version("PAD", result)
    return write(op.upper(), *inputs, result=result, version=version, options=f"{op}Options")


def _tflite_version(op: str, spec: TensorSpec) -> int:
    by_rank = _TFLITE_RANK_5_VERSIONS[op] if len(spec.shape) > 4 else 1
    return max(by_rank, TFLITE_VERSIONS[op][spec.dtype])
