"""What argmax and argmin share: the index of the element that wins a line."""

from collections.abc import Collection, Iterator
from functools import partial
from typing import Literal

import numpy as np

from verif.core.attributes import filled_in
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.fault import Exemption, Fault, only_formats
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.kit.calls import rank_of
from verif.ops.kit.faults import FLOATS_ONLY, misreading
from verif.ops.kit.nodes.forms import Form, onnx, tf, tflite, when
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.requantizing import quantized_onnx
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32, I8, I32, I64, INTEGERS, QI8, QU8, U8
from verif.ops.reductions import faults
from verif.ops.reductions.calls import AXIS_NOT_EMPTY, call_along
from verif.ops.reductions.family import infer
from verif.ops.reductions.faults import LANES, running, wrong_fold
from verif.ops.reductions.lines import Axes, Reducing, line_length, reduced_shape, to_lines
from verif.ops.reductions.nodes import unless_default
from verif.ops.reductions.ordering import UP, best, value_calls, with_ordered_zeros

_AXIS_IS_FIXED = "ONNX takes the axis only as an attribute"
_VERSIONS = {F32: 1, I32: 1, I8: 2, U8: 1, QI8: 2, QU8: 1}
INDEX_EXEMPTIONS = (
    Exemption(_AXIS_IS_FIXED, formats=["onnx"]).of("fed_axes_refused"),
    Exemption("an offset keeps the order").of("input_zero_point_ignored"),
)


class BestIndex(Reducing):
    axis: int = filled_in(0)
    """Negative counts from the end."""
    select_last: bool = False
    """The last of equal elements wins. Only ONNX has this."""
    index_type: Literal["i32", "i64"] = "i32"

    def stated_axes(self, rank: int) -> Axes:
        return (self.axis,)

    @property
    def run_time_inputs(self) -> tuple[str, ...]:
        return ("axis",) if self.fed else ()


def best_index(direction: int, case: Case[BestIndex], lines: Array) -> Array:
    winner = best(direction, case, lines)[:, None]
    is_best = (lines == winner) | (np.isnan(lines) & np.isnan(winner))
    if case.attributes.select_last:
        return np.asarray(lines.shape[1] - 1 - is_best[:, ::-1].argmax(1))
    return np.asarray(is_best.argmax(1))


def infer_indices(call: Call[BestIndex]) -> list[TensorSpec]:
    return infer(call, DType(call.attributes.index_type), takes_empty=False)


def _tf(op: str, write: Writer[BestIndex], data: Value) -> Value:
    axis, output = parameter(write, "axis"), write.case.outputs[0]
    stated = unless_default(write, output.dtype, I64)
    found = write(op, data, axis, result=output, Tidx=axis.spec.dtype, output_type=stated)
    if not write.attributes.keep_dims:
        return found
    return write("ExpandDims", found, axis, result=output, Tdim=axis.spec.dtype)


def _tflite(op: str, table: str, write: Writer[BestIndex], data: Value) -> Value:
    case, axis, output = write.case, parameter(write, "axis"), write.case.outputs[0]
    shape = reduced_shape(case, keep_dims=False)
    result = TensorSpec(output.dtype, shape, dynamic=output.dynamic[: len(shape)])
    options = {"options": table, "outputType": output.dtype}
    found = write(op, data, axis, result=result, version=_VERSIONS[case.dtype], **options)
    return write("EXPAND_DIMS", found, axis) if case.attributes.keep_dims else found


def _onnx(op: str, write: Writer[BestIndex], data: Value) -> Value:
    found = write(
        op,
        data,
        result=I64,
        axis=unless_default(write, write.attributes.axis, 0),
        keepdims=unless_default(write, int(write.attributes.keep_dims), 1),
        select_last_index=write.attributes.select_last or None,
    )
    return found if write.attributes.index_type == "i64" else write("Cast", found, to=I32)


def _read_tflite(node: Reading) -> Call:
    index_type = str(node.type_attribute("outputType"))
    return node.call(node.kind, 0, axis=node.integer(1), index_type=index_type)


def _read_onnx(node: Reading) -> Call:
    return node.call(
        node.kind,
        0,
        axis=node.attribute("axis", 0),
        keep_dims=node.flag("keepdims", True),
        select_last=node.flag("select_last_index"),
        index_type="i64",
    )


def index_readers(word: str) -> list[Reader]:
    return [
        Reader("tflite", f"ARG_{word.upper()}", _read_tflite),
        Reader("onnx", f"Arg{word}", _read_onnx),
    ]


def index_forms(word: str, floats: Collection[DType]) -> list[Form]:
    """Those outside TOSA. `word` is Max or Min."""
    op, upper = f"Arg{word}", f"ARG_{word.upper()}"
    past_rank_7 = when(lambda case: rank_of(case) > 7, f"TensorFlow's {op} stops at rank 7")
    axis_is_fed = when(lambda case: case.parameters, _AXIS_IS_FIXED)
    in_onnx = onnx(partial(_onnx, op), (*floats, I8, I32, U8)).named(op).unless(axis_is_fed)
    return [
        tf(partial(_tf, op), (*floats, *INTEGERS)).named(op).unless(past_rank_7),
        tflite(partial(_tflite, upper, f"{op}Options"), _VERSIONS).named(upper),
        in_onnx,
        quantized_onnx(in_onnx, (QI8, QU8)),
    ]


def index_calls(operator: Operator, dtype: DType) -> Iterator[Call]:
    call = partial(call_along, operator, dtype)
    yield call((4, 5, 6), (-2,), "fed").at_run_time(fed=True)
    yield from value_calls(operator, dtype)
    yield call((21, 12), (0,), "ties", "close")
    yield call((12, 21), (1,), "ties", "close", select_last=True)
    if dtype in (F32, QI8):
        yield call((7, 9), (1,), "index_type", index_type="i64")
        legal = operator.completed(call((3, 1), (1,)))
        yield legal.with_operand(0, shape=(3, 0)).breaking(AXIS_NOT_EMPTY)


def index_faults(direction: int) -> Iterator[Fault]:
    right, winners = partial(best_index, direction), "maxima" if direction == UP else "minima"

    def lowest_lane(case: Case, lines: Array) -> Array:
        order = np.argsort(np.arange(lines.shape[1]) % LANES, kind="stable")
        return np.asarray(order[right(case, lines[:, order])])

    def offset(case: Case, lines: Array) -> Array:
        places = to_lines(case, np.arange(lines.size).reshape(case.operands[0].shape))
        return np.asarray(places[np.arange(len(lines)), right(case, lines)])

    def narrow_index(bits: int) -> Fault:
        return wrong_fold(
            f"index_of_{bits}_bits",
            f"the index wraps at {bits} bits",
            lambda case, lines: right(case, lines) % 2**bits,
            lambda case: line_length(case) > 2**bits,
        )

    yield from map(narrow_index, (8, 16))
    last = misreading(running(right), select_last=True)
    yield Fault("last_tie_wins", f"the last of equal {winners} is chosen", last)
    yield Fault(
        "select_last_ignored",
        f"the first of equal {winners} is chosen, though the last is asked for",
        misreading(running(right), select_last=None),
        lambda case: case.attributes.select_last,
        (only_formats(["onnx"], "the attribute is ONNX's"),),
    )
    explanation = f"a tie goes to the lowest of {LANES} lanes, not to the lowest index"
    yield wrong_fold("lowest_lane_wins_ties", explanation, lowest_lane)
    yield wrong_fold("offset_for_index", "the offset in the whole tensor is returned", offset)
    yield wrong_fold("index_from_one", "indices count from 1", lambda case, x: right(case, x) + 1)
    yield wrong_fold(
        "zeros_ordered",
        "+0 is taken for larger than -0",
        lambda case, lines: right(case, with_ordered_zeros(lines)),
        lambda case: case.dtype.is_float,
    ).within(FLOATS_ONLY)
    yield faults.misread_axes(
        right,
        "axis_defaults_to_last",
        "ONNX's omitted axis is taken for the last, not the first",
        lambda axes, rank: (-1,),
        lambda case: case.attributes.omit_defaults,
    )
