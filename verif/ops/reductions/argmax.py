"""argmax."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.fault import Fault, only_formats
from verif.ops.kit.faults import FLOATS_ONLY
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic.comparing import tosa_nan_mode
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.requantizing import quantized_onnx, quantized_tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.rules import breaking
from verif.ops.kit.types import F32, FLOATS, I8, I16, I32, I64, INTEGERS, QI8, QU8, U8
from verif.ops.reductions import nodes, ordering
from verif.ops.reductions.axis_faults import misread_axes
from verif.ops.reductions.cases import case_of
from verif.ops.reductions.faults import running, wrong_fold
from verif.ops.reductions.lines import line_length, output_shape, to_lines
from verif.ops.reductions.ordering import UP
from verif.ops.reductions.row import Kind, Reduction

_LANES = 8
_NAN_FORMATS = ("tosa",)


def _largest(case: Case, lines: Array) -> Array:
    """Marks the elements that tie for the maximum."""
    best = ordering.best(UP, case, lines)[:, None]
    return np.asarray((lines == best) | (np.isnan(lines) & np.isnan(best)))


def _argmax(case: Case, lines: Array) -> Array:
    marks = _largest(case, lines)
    if case.attributes.get("select_last"):
        return np.asarray(lines.shape[1] - 1 - marks[:, ::-1].argmax(1))
    return np.asarray(marks.argmax(1))


def _without_axis(write: Writer) -> tuple[int, ...]:
    case = write.case
    return output_shape({**case.attributes, "keep_dims": False}, case.operands[0].shape)


def _tf(write: Writer, data: Value, fed: Value | None = None) -> Value:
    case, index = write.case, write.case.outputs[0].dtype
    axis = fed or write.integers(case.attributes["axis"])
    stated = nodes.unless_default(case, index, I64)
    found = write("ArgMax", data, axis, result=case.outputs[0], Tidx=I32, output_type=stated)
    return write("ExpandDims", found, axis, Tdim=I32) if case.attributes["keep_dims"] else found


def _tflite(write: Writer, data: Value, fed: Value | None = None) -> Value:
    case, output = write.case, write.case.outputs[0]
    axis = fed or write.integers(case.attributes["axis"])
    options = {"options": "ArgMaxOptions", "outputType": output.dtype}
    result = TensorSpec(
        output.dtype, _without_axis(write), dynamic=output.dynamic[: len(data.spec.shape) - 1]
    )
    found = write("ARG_MAX", data, axis, result=result, version=_TFLITE[case.dtype], **options)
    return write("EXPAND_DIMS", found, axis) if case.attributes["keep_dims"] else found


def _onnx(write: Writer, data: Value) -> Value:
    case = write.case
    found = write(
        "ArgMax",
        data,
        result=I64,
        axis=nodes.unless_default(case, case.attributes["axis"], 0),
        keepdims=nodes.unless_default(case, int(case.attributes["keep_dims"]), 1),
        select_last_index=case.attributes.get("select_last"),
    )
    return found if case.outputs[0].dtype is I64 else write("Cast", found, to=I32)


def _tosa(write: Writer, data: Value) -> Value:
    case, result = write.case, TensorSpec(I32, _without_axis(write))
    (axis,) = nodes.tosa_axes(case)
    found = write("ARGMAX", data, result=result, axis=axis, nan_mode=tosa_nan_mode(case))
    return write.reshaped(found, case.outputs[0].shape)


def _onnx_obstacle(case: Case) -> str | None:
    return "ONNX takes the axis only as an attribute" if case.attributes.get("fed") else None


def _further_cases(row: Reduction, dtype: DType) -> Iterator[Case]:
    case = partial(case_of, row, dtype)
    yield from ordering.value_cases(row, dtype, _NAN_FORMATS)
    yield case((21, 12), (0,), "ties", "close")
    if dtype is not I16:
        yield case((12, 21), (1,), "ties", "close", select_last=True, meant_for=("onnx",))
    if dtype in (F32, QI8):
        wide = case((7, 9), (1,), "index_type", index_type="i64", meant_for=OUTSIDE_TOSA)
        yield replace(wide, outputs=(TensorSpec(I64, (7,)),))
        empty = case((3, 0), (1,), "", meant_for=("tf", "tflite"))
        yield breaking(empty, "the axis is not empty", demanded_by=())


def _faults(row: Reduction) -> Iterator[Fault]:
    def lowest_lane(case: Case, lines: Array) -> Array:
        order = np.argsort(np.arange(lines.shape[1]) % _LANES, kind="stable")
        return np.asarray(order[_argmax(case, lines[:, order])])

    def offset(case: Case, lines: Array) -> Array:
        source = case.operands[0]
        places = to_lines(case, np.arange(source.size).reshape(source.shape))
        return np.asarray(places[np.arange(len(lines)), _argmax(case, lines)])

    def zeros_ordered(case: Case, lines: Array) -> Array:
        return _argmax(case, np.where((lines == 0) & np.signbit(lines), -1e-300, lines))

    def narrow_index(bits: int) -> Fault:
        return wrong_fold(
            f"index_of_{bits}_bits",
            f"the index wraps at {bits} bits",
            lambda case, lines: _argmax(case, lines) % 2**bits,
            lambda case: line_length(case) > 2**bits,
        )

    right = running(_argmax)
    yield from ordering.comparing_faults(row, UP, _NAN_FORMATS)
    yield from map(narrow_index, (8, 16))
    yield Fault(
        "last_tie_wins",
        "the last of equal maxima is chosen",
        common.misreading(right, select_last=True),
    )
    yield Fault(
        "select_last_ignored",
        "the first of equal maxima is chosen, though the last is asked for",
        common.misreading(right, select_last=None),
        lambda case: case.attributes.get("select_last"),
        (only_formats(("onnx",), "the attribute is ONNX's"),),
    )
    yield wrong_fold(
        "lowest_lane_wins_ties",
        f"a tie goes to the lowest of {_LANES} lanes, not to the lowest index",
        lowest_lane,
    )
    yield wrong_fold("offset_for_index", "the offset in the whole tensor is returned", offset)
    yield wrong_fold(
        "index_from_one", "indices count from 1", lambda case, lines: _argmax(case, lines) + 1
    )
    yield wrong_fold(
        "zeros_ordered",
        "+0 is taken for larger than -0",
        zeros_ordered,
        lambda case: case.dtype.is_float,
        FLOATS_ONLY,
    )
    yield misread_axes(
        row,
        "axis_defaults_to_last",
        "ONNX's omitted axis is taken for the last, not the first",
        lambda axes, rank: (-1,),
        lambda case: case.attributes.get("omit_defaults"),
    )


_TFLITE = {F32: 1, I32: 1, I8: 2, U8: 1, QI8: 2, QU8: 1}
_IN_ONNX = onnx(_onnx, (*FLOATS, I8, I32, U8)).unless(_onnx_obstacle)
ROW = Reduction(
    "argmax",
    _argmax,
    partial(ordering.worst, UP),
    (
        tf(_tf, (*FLOATS, *INTEGERS)),
        tflite(_tflite, _TFLITE),
        _IN_ONNX,
        quantized_onnx(_IN_ONNX, (QI8, QU8)),
        tosa(_tosa, (*FLOATS, I8, I16)).unless(nodes.tosa_obstacle),
        quantized_tosa(lambda write, _, data: _tosa(write, data), (QI8, QU8)).unless(
            nodes.tosa_obstacle
        ),
    ),
    ordering.patterns_toward(UP),
    _further_cases,
    Kind.FINDS,
    faults=_faults,
    harmless=(
        Harmless("fed_axes_refused", "ONNX takes the axis only as an attribute", formats=("onnx",)),
        Harmless("input_zero_point_ignored", "an offset keeps the order"),
        Harmless("starts_from_zero line_padded_with_zeros", "zero is the type's minimum", (U8,)),
        Harmless("nan_read_as_zero", "the format has no rule for NaN", FLOATS, OUTSIDE_TOSA),
    ),
)
