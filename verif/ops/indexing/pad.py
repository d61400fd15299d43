"""pad: with a constant, or in ONNX with the edge or the other end."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import PATTERNS, Stream, distinct
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption, Fault
from verif.core.formats import FORMATS
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.indexing import common, padding
from verif.ops.indexing.common import has_axes, onnx_alone, past_rank
from verif.ops.indexing.padding import SOURCES, Source, amounts_of, padded
from verif.ops.kit.arithmetic.faults import ZERO_POINT_TYPES
from verif.ops.kit.calls import call_of
from verif.ops.kit.faults import FLOATS_ONLY
from verif.ops.kit.movement import faults
from verif.ops.kit.movement.family import (
    TOSA_TYPES,
    TYPES,
    Refused,
    Tables,
    in_types,
    keeps_static_shape,
    movement,
)
from verif.ops.kit.movement.faults import LONG_COLUMN, misplacing
from verif.ops.kit.movement.reading import pairs, scalar
from verif.ops.kit.movement.scalars import scalar_edges, scalar_value
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa, when
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.requantizing import quantized_onnx
from verif.ops.kit.nodes.slicing import TFLITE_VERSIONS, Amounts, pad_at, pad_by
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import padded_shape, random_shape
from verif.ops.kit.types import F32, I64, QI8, QU8

_VERSIONS = TFLITE_VERSIONS["PAD"]
_NOT_NEGATIVE = Rule(
    "an amount is negative",
    ("tf", "tflite", "tosa"),
    fault="negative_amount_unchecked",
    binds_only_models=True,  # The call is ONNX's.
)


class Pad(padding.Padding):
    mode: Literal["constant", "edge", "wrap"] = "constant"
    """Only ONNX has edge and wrap, which ignore the value."""


_call = partial(call_of, Pad)


def _has_value(call: Call) -> bool:
    return len(call.tensors) > 1


def _has_listed_value(call: Call) -> bool:
    """That is how TOSA's node takes it, and so how a model can with EXT-DYNAMIC."""
    return _has_value(call) and call.operands[1].shape == (1,)


def _shapes(call: Call[Pad]) -> list[Shape]:
    (data, *value), mode = call.tensors, call.attributes.mode
    is_single = all(spec.shape in ((), (1,)) for spec in value)
    require(is_single, "the value must be a scalar, or for TOSA have the shape [1]")
    require(value or call.data not in scalar_edges(call.dtype), "that data pattern needs a value")
    amounts = padding.checked_amounts(call)
    for length, pair in zip(data.shape, amounts, strict=True):
        kept = length + sum(min(amount, 0) for amount in pair)
        require(kept >= 0, "negative amounts must not remove more than the axis has")
        if mode != "constant" and max(pair) > 0:
            require(kept, f"{mode} must have an element to repeat")
            # ONNX does not say whether it removes elements before or after it pads.
            require(mode == "edge" or min(pair) >= 0, "wrap must not both pad and crop an axis")
    return [padded_shape(data.shape, amounts)]


def _value(spec: TensorSpec, case: Case, stream: Stream) -> Array:
    return scalar_value(spec.reshaped(()), case.data, stream).reshape(spec.shape)


def _fill(case: Case, stream: Stream) -> Arrays:
    data, *value = case.tensors
    filled = PATTERNS.get(case.data, distinct)(data, stream)
    return [filled, *(_value(spec, case, stream) for spec in value)]


def _onnx_only(case: Case[Pad]) -> str | None:
    if case.attributes.mode != "constant":
        return "only ONNX has this mode"
    if np.min(case.attributes.pads) < 0 and not case.expects_refusal:
        return "only ONNX has negative amounts"
    return has_axes(case)


def _native(write: Writer[Pad], data: Value, value: Value | None = None) -> Value:
    if write.format == "tosa":
        return pad_at(write, data, write.attributes.pads, write.case.outputs[0], value)
    return pad_by(write, data, parameter(write, "pads"), write.case.outputs[0], value)


def _valued(shape: Shape, pads: Amounts, **attributes: Any) -> Call:
    return _call(shape, (), pads=pads, **attributes).with_operand(1, constant=True)


def _value_calls(operator: Operator) -> Iterator[Call]:
    yield from common.scalar_edge_calls(_valued((2, 3), ((1, 0), (1, 2))), operator.types)
    fed = _call((3, 4), (1,), pads=((1, 2), (3, 0)))
    yield from in_types(operator, [fed], operator.types, "directed", "fed")


def _sweep() -> Iterator[Call]:
    # Every two axes meet with every two of these amounts.
    none, before, both = (0, 0), (2, 0), (1, 3)
    yield _call((2, 3, 4, 5), pads=(both, before, both, both))
    yield _call((2, 3, 4, 5), pads=(none, before, none, before))
    yield _call((2, 3, 4, 5), pads=(both, both, none, none))
    yield _call((2, 3, 4, 5), pads=(before, both, both, before))
    yield _call((2, 3, 4, 5), pads=(before, before, before, none))
    yield _valued((2, 3, 4, 5), (before, none, before, before))
    yield _valued((2, 3, 4, 5), (none, both, before, both))
    yield _valued((2, 3, 4, 5), (none, none, both, none))
    yield _valued((2, 3, 4, 5), (before, none, none, both))
    yield _valued((2, 3, 4, 5), (both, none, before, before))

    yield _call((3, 4), pads=((0, 0), (0, 0)))
    yield _call((3, 4), pads=((1, 2), (0, 3))).at_run_time(I64, fed=("pads",))
    yield _call((3, 4), pads=((1, 2),), axes=(-1,)).at_run_time(fed=("pads", "axes"))
    yield _call((4, 5), pads=((-1, -1), (0, -2)), mode="constant")
    yield _call((4, 5), pads=((-1, 2), (3, -2)), mode="edge")
    for mode in ("edge", "wrap"):
        yield _call((3, 1, 4), pads=((2, 0), (2, 1), (0, 0)), mode=mode)
        yield _valued((2, 3, 4), ((1, 2),), axes=(1,), mode=mode)


def _random(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    pads = tuple((stream.integer(0, 3), stream.integer(0, 3)) for _ in shape)
    yield from (_call(shape, pads=pads), _valued(shape, pads))


_TABLES = Tables(
    directed={
        "tails": [_valued((3, 19), ((2, 1), (259, 3)))],
        "rank_5": [_call((2, 3, 2, 1, 3), pads=((1, 0), (0, 2), (0, 0), (1, 1), (2, 1)))],
        "empty": [_valued((0, 3), ((1, 1), (0, 2)))],
        "axes": [_valued((5, 3, 6), ((-2, 3), (2, -1)), axes=(2, -3))],
        "modes": [
            _call((4, 5), pads=((2, 3), (3, 2)), mode="edge"),
            _call((5, 3), pads=((2, 1), (7, 8)), mode="wrap"),
        ],
        "long": [_valued(LONG_COLUMN, ((1, 2), (0, 0)))],
        "dynamic": [
            _call((3, 4), (), pads=((1, 2), (3, 0))).with_dynamic(0, 1).at_run_time(fed=("pads",))
        ],
    },
    edges=_call((6, 10), pads=((0, 1), (2, 1))),
    classic=lambda shape: [_call(shape, pads=((0, 0), (1, 1), (1, 2), (1, 0))[-len(shape) :])],
    classic_types=(F32, QI8, QU8),
    random=_random,
    sweep=_sweep,
    further=_value_calls,
    refusals=[
        Refused(_NOT_NEGATIVE, _call((3, 4), pads=((1, 0), (-1, 2))).with_outputs((4, 5))),
        Refused(padding.ONE_PAIR_PER_AXIS, _call((3, 4), pads=((1, 2),))),
    ],
)


def _misread_value(
    name: str, text: str, read: Callable[[TensorSpec, Array], Any], *types: Exemption
) -> Fault:
    """No case reaches it in a type that is exempt."""
    return misplacing(
        name,
        text,
        lambda case, data, value: padded(case, data, read(case.operands[0], value.reshape(()))),
        lambda case: _has_value(case) and case.attributes.mode == "constant",
        *(replace(each, is_unreached=True) for each in types),
    )


def _misread_float(name: str, text: str, change: Callable[[Array, float], Array]) -> Fault:
    """`change` gets the real value and the type's lowest."""

    def read(spec: TensorSpec, value: Array) -> Array:
        return spec.dtype.from_real(change(spec.dtype.to_real(value), spec.dtype.lowest))

    return _misread_value(name, text, read, FLOATS_ONLY)


def _misread_mode(name: str, text: str, source: Source, *modes: str) -> Fault:
    return padding.misread_source(name, text, source, *modes).within(onnx_alone("this mode"))


def _wrapped_once(index: Array, length: int) -> Array:
    return np.asarray(np.clip(index, -length, 2 * length - 1) % length)


def _repeats_nothing(case: Case[Pad]) -> bool:
    mode, crops = case.attributes.mode, np.min(case.attributes.pads) < 0
    return not case.outputs[0].size and (mode == "wrap" or (mode == "edge" and crops))


_value_is_input = when(
    lambda case: _has_value(case) and not (case.operands[1].constant or _has_listed_value(case)),
    "TOSA 1.0 takes the value only as a constant",
)
_ONNX = onnx(padding.onnx_pad, [dtype for dtype in TYPES if not dtype.is_quantized]).named("Pad")


def _read_tflite(node: Reading) -> Call:
    return node.call(Pad, 0, *map(scalar, node.take_all(2)), pads=pairs(node, 1))


def _read_onnx(node: Reading) -> Call:
    node.only_if(node.attribute("mode") != "reflect")
    dtype, value = node.spec(0).dtype, [scalar(each) for each in node.take_all(2)]
    if node.opset < 11 and (number := node.attribute("value")) is not None:
        real_type = dtype if dtype.is_float else F32
        value = [node.given(real_type.from_real(number), real_type)]
    is_real_zero = [x.spec.dtype is F32 and x.data is not None and not x.data.any() for x in value]
    if dtype.is_quantized and all(is_real_zero):
        value = []  # That is the zero point.
    return node.call(Pad, 0, *value, mode=node.attribute("mode"), **padding.read_onnx_pads(node))


_PAD = movement(
    "pad",
    padded,
    _shapes,
    [
        tf(_native, TYPES).named("Pad", "PadV2").unless(past_rank(6), _onnx_only),
        tflite(_native, _VERSIONS).named("PAD", "PADV2").unless(past_rank(5), _onnx_only),
        _ONNX,
        quantized_onnx(_ONNX),
        tosa(_native, TOSA_TYPES).named("PAD").unless(_onnx_only, _value_is_input),
    ],
    _TABLES,
    operands=[Operand("data"), Operand("value", count="optional")],
    attributes=Pad,
    parameters=padding.PARAMETERS,
    fill=_fill,
    meant_for=lambda call: ["tosa"] if _has_listed_value(call) else FORMATS,
    is_noncanonical=lambda call: keeps_static_shape(call) and not np.any(call.attributes.pads),
    readers=[
        Reader("tflite", "PAD", _read_tflite),
        Reader("tflite", "PADV2", _read_tflite),
        Reader("onnx", "Pad", _read_onnx),
    ],
    faults=[
        *padding.FAULTS,
        _misread_value("value_ignored", "the padding is always zero", lambda s, _: s.stored_zero),
        _misread_value(
            "lowest_byte_repeated",
            "every byte of the padding is the value's lowest, as by memset",
            lambda _, value: faults.lowest_byte_repeated(value),
            faults.WIDER_THAN_A_BYTE,
        ),
        _misread_value(
            "zero_point_added_to_value",
            "the value gets the zero point added, though it has it already",
            lambda spec, value: spec.dtype.from_real(int(value) + spec.stored_zero),
            ZERO_POINT_TYPES,
        ),
        _misread_float(
            "value_truncated", "the value is held as an integer", lambda x, _: np.trunc(x)
        ),
        _misread_float(
            "value_made_finite",
            "a value of NaN becomes 0, and an infinite one the largest finite",
            lambda real, lowest: np.nan_to_num(real, neginf=lowest, posinf=-lowest),
        ),
        _misread_float(
            "negative_zero_cleared",
            "a value that equals zero is written as zero bytes",
            lambda real, _: real + 0.0,
        ),
        misplacing(
            "zero_point_ignored",
            "without a value the padding is a stored 0, not the zero point",
            lambda case, data: padded(case, data, np.array(0)),
            lambda case: case.operands[0].stored_zero and not _has_value(case),
            ZERO_POINT_TYPES,
        ),
        padding.misread_amounts(
            "negative_amounts_ignored",
            "a negative amount is taken as 0",
            lambda case: [(max(before, 0), max(after, 0)) for before, after in amounts_of(case)],
        ).within(onnx_alone("negative amounts")),
        _misread_mode("mode_ignored", "the padding is zero", SOURCES["constant"], "edge", "wrap"),
        _misread_mode("edge_mirrored", "edge is run as symmetric", SOURCES["symmetric"], "edge"),
        _misread_mode("wrap_run_as_edge", "wrap is run as edge", SOURCES["edge"], "wrap"),
        _misread_mode("wrapped_once", "wrap stops after one period", _wrapped_once, "wrap"),
    ],
    defects=[
        Defect(
            "pad_value_loses_sign",
            "litert-xnnpack",
            "2.4.1",
            "padding with a value of -0 gives +0",
            lambda case: case.dtype is F32 and case.data == "negative_zero",
            kind="tolerated",
        ),
        Defect(
            "no_repeating_of_empty_tensor",
            "onnxruntime-unoptimized",
            "1.32",
            "Pad cannot wrap an empty tensor, nor repeat the edge of one that it crops to nothing",
            _repeats_nothing,
            kind="gap",
            example='op = "pad", dtype = "f32", inputs = [{ shape = [0] }], '
            'attributes = { pads = [[0, 0]], mode = "wrap" }',
        ),
    ],
)
PAD = common.with_scalar_constants(_PAD, 1)
