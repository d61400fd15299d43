"""top_k: the k largest or smallest elements of each line, and their indices."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from verif.core.answer import Computation
from verif.core.call import Call
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import TensorSpec
from verif.ops.kit.calls import input_shape, rank_of
from verif.ops.kit.nodes.forms import by_type, onnx, tf, tflite
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.requantizing import dequantize_linear, quantize_linear
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand, shared_quantization
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import random_shape, with_length
from verif.ops.kit.types import BF16, F32, I8, I16, I32, I64, INTEGERS, QI8, QI16, QU8, U8
from verif.ops.reductions import patterns, top_k_reference
from verif.ops.reductions.calls import AXIS_IN_RANGE, LONG, call_along, words
from verif.ops.reductions.family import ALL_FLOATS, calibrated
from verif.ops.reductions.lines import axes_of, line_length
from verif.ops.reductions.nodes import unless_default
from verif.ops.reductions.ordering import UP, patterns_toward, require_no_nan
from verif.ops.reductions.ranking import ranked
from verif.ops.reductions.top_k_faults import EXEMPTIONS, top_k_faults
from verif.ops.reductions.top_k_reference import TopK

_K_FITS = Rule("k is at most the axis's length", demanded_by=(), fault="k_unchecked")
_AXIS_IN_RANGE = replace(AXIS_IN_RANGE, formats=("onnx",), demanded_by=(), types=[F32])
_VERSIONS = by_type({1: (F32, I32, U8, QU8), 2: (I8, QI8), 3: (I16, QI16)})
_OPSET_WITH_BF16 = 24


def _infer(call: Call[TopK]) -> list[TensorSpec]:
    own, rank = call.attributes, rank_of(call)
    _AXIS_IN_RANGE.require(-rank <= own.axis < rank)
    require(own.k >= 0, "k must not be negative")
    _K_FITS.require(own.k <= line_length(call))
    index_type = DType(own.index_type)
    require(line_length(call) <= index_type.highest, "the axis's length must fit in index_type")
    (axis,) = axes_of(call)
    unknown = set(call.operands[0].dynamic) - {axis} | ({axis} if own.fed else set())
    values = call.output(with_length(input_shape(call), axis, own.k), sorted(unknown))
    return [values, replace(values, dtype=index_type)]


def _meant_for(call: Call[TopK]) -> list[str]:
    own = call.attributes
    is_usual = own.largest and axes_of(call) == (rank_of(call) - 1,)
    has_meaning = {
        "tf": is_usual,
        "tflite": is_usual and own.sorted and own.index_type != "i64",
        "onnx": own.k > 0 and own.index_type != "i16",
    }
    return [name for name, holds in has_meaning.items() if holds]


def _tf(write: Writer[TopK], data: Value) -> list[Value]:
    own, k, outputs = write.attributes, parameter(write, "k"), write.case.outputs
    node = partial(write.several, "TopKV2", Tk=unless_default(write, k.spec.dtype, I32))
    index_type = unless_default(write, outputs[1].dtype, I32)
    is_sorted = unless_default(write, own.sorted, True)
    found = node(data, k, results=outputs, sorted=is_sorted, index_type=index_type)
    if own.sorted:
        return found
    values, indices = found
    falling, places = node(indices, k, results=[outputs[1], replace(outputs[1], dtype=I32)])
    last = rank_of(write.case) - 1
    types = {"T": None, "Tparams": data.spec.dtype, "Tindices": I32, "Taxis": I32}
    axis = write.integers(last)
    return [write("GatherV2", values, places, axis, batch_dims=last, **types), falling]


def _tflite(write: Writer[TopK], data: Value) -> list[Value]:
    case = write.case
    version = 3 if case.outputs[1].dtype is I16 else _VERSIONS[case.dtype]
    options = {"options": "TopKV2Options", "version": version}
    return write.several("TOPK_V2", data, parameter(write, "k"), results=case.outputs, **options)


def _onnx(write: Writer[TopK], data: Value) -> list[Value]:
    own, outputs = write.attributes, write.case.outputs
    if write.case.dtype is BF16:
        write.require_opset(_OPSET_WITH_BF16)
    real, axis = dequantize_linear(write, data), unless_default(write, own.axis, -1)
    k = write.reshape(parameter(write, "k"), (1,)) if own.fed else write.integers([own.k])
    wide = replace(outputs[1], dtype=I64)
    values, indices = write.several(
        "TopK",
        real,
        k,
        results=[replace(wide, dtype=real.spec.dtype), wide],
        axis=axis,
        largest=unless_default(write, int(own.largest), 1),
        sorted=unless_default(write, int(own.sorted), 1),
    )
    if not own.sorted:
        indices, places = write.several("TopK", indices, k, results=[wide, wide], axis=axis)
        values = write("GatherElements", values, places, axis=own.axis)
    return [
        quantize_linear(write, values, outputs[0]) if outputs[0].quantization else values,
        indices if own.index_type == "i64" else write("Cast", indices, to=I32),
    ]


def _calls(operator: Operator) -> Iterator[Call]:
    for dtype in operator.types:
        call = partial(call_along, operator, dtype)
        yield call((38, 37), (-1,), "needle", "needle", k=1)
        yield call((LONG,), (0,), "needle", "needle", k=3)
        yield call((263, 5), (-1,), "dynamic", k=2, omit_defaults=True).with_dynamic(0)
        yield call((2, 1, 2, 3, 19), (4,), "ties", "close", k=19)
        yield call((6, 21), (1,), "ties", "close", k=7, sorted=False)
        yield call((6, 13), (1,), "signs", "onesign", k=4).at_run_time(fed=True)
        yield call((48, 3), (1,), "extremes", "extremes", k=2)
        yield call((3, 9, 4, 2), (-3,), "axes", k=5, largest=False, index_type="i64")
        yield call((0, 3), (1,), "empty", k=2)
        whole = operator.completed(call((3, 4), (1,), k=4))
        too_many = tuple(spec.reshaped((3, 5)) for spec in whole.outputs)
        yield whole.with_attributes(k=5).breaking(_K_FITS, outputs=too_many)
        if dtype.is_float:
            yield call((20, 5), (1,), "special", "special", k=5)
        if dtype in (F32, QI8):
            yield call((3, 4), (1,), "empty", k=0)
            yield call((2, 300), (1,), "long", k=290, index_type="i16")
            yield call((12, 21), (1,), "ties", "close", k=5)
            yield call((21, 6), (0,), "ties", "close", k=5, largest=False)
    call = partial(call_along, operator, F32)
    yield call((4, 1), (1,), "axes", k=1)
    yield call((2, 1001), (-1,), "long", k=5, index_type="i64")
    yield call((9, 4), (0,), "axes", k=3, largest=False, sorted=False)
    yield call((4, 9), (1,), "fed", k=3, sorted=False).at_run_time(I64, fed=True)
    for axis in (2, -3):
        legal = operator.completed(call((3, 4), (axis % 2,), k=2))
        yield legal.with_attributes(axis=axis).breaking(_AXIS_IN_RANGE)


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    axis = stream.choice((-1, stream.integer(0, len(shape) - 1)))
    k, largest = stream.integer(1, shape[axis]), stream.choice((None, None, False))
    for dtype in operator.types:
        yield call_along(operator, dtype, shape, (axis,), "random", k=k, largest=largest)


def _read_tflite(node: Reading) -> Call:
    indices = node.outputs[-1]
    return node.call(TopK, 0, k=node.integer(1), index_type=indices and str(indices.dtype))


def _read_onnx(node: Reading) -> Call:
    k = node.attribute("k") if node.opset < 10 else node.integer(1)
    require(node.flag("sorted", True) or k == 1, "unless it is sorted, its results have no order")
    axis, largest = node.attribute("axis"), node.flag("largest")
    return node.call(TopK, 0, k=k, axis=axis, largest=largest, index_type="i64")


TOP_K = Operator(
    name="top_k",
    operands=[Operand("input")],
    attributes=TopK,
    parameters={"k": (I32, I64)},
    infer=_infer,
    calibrate=partial(calibrated, shared_quantization),
    check_values=require_no_nan,
    reference=top_k_reference.reference,
    response=ranked(lambda case: case.attributes.largest, lambda case: case.attributes.k),
    computation=Computation.EXACT,
    tolerated_answers=[top_k_reference.ANY_TIE_ORDER],
    forms=(
        tf(_tf, (*ALL_FLOATS, *INTEGERS)).named("TopKV2"),
        tflite(_tflite, _VERSIONS).named("TOPK_V2"),
        onnx(_onnx, (*ALL_FLOATS, *INTEGERS, QI8, QU8, QI16)).named("TopK"),
    ),
    readers=[Reader("tflite", "TOPK_V2", _read_tflite), Reader("onnx", "TopK", _read_onnx)],
    meant_for=_meant_for,
    calls=_calls,
    random_calls=_random_calls,
    fill=partial(patterns.fill, patterns_toward(UP)),
    words=words,
    rules=[_K_FITS, _AXIS_IN_RANGE],
    faults=list(top_k_faults()),
    exemptions=EXEMPTIONS,
)
