"""squeeze: the same elements, without some axes of length 1."""

from collections.abc import Iterable
from functools import partial

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.calls import call_of, input_shape, rank_of
from verif.ops.kit.movement.axes import AXIS_IN_RANGE, checked_axis
from verif.ops.kit.movement.family import TYPES, Feedable
from verif.ops.kit.movement.faults import LONG_COLUMN, misshaping
from verif.ops.kit.movement.lean import (
    TYPES_WITH_I64,
    LeanTables,
    lean_movement,
    moved_output,
    refusal,
)
from verif.ops.kit.movement.nodes import fed_attributes
from verif.ops.kit.movement.reading import onnx_list
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa, when
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import random_shape, with_new_axis
from verif.ops.kit.types import F32, I8, I64
from verif.ops.layout.reshaping import ORDER_FAULTS, TFLITE_ANY_TYPE, reshaped, tosa_reshape

_UNIT_LENGTH = Rule(
    "an axis that is removed must have length 1",
    AXIS_IN_RANGE.formats,
    demanded_by=("tf", "onnx"),
    fault="length_unchecked",
)


class Squeeze(Feedable):
    axes: tuple[int, ...] | None = None
    """Without them, every axis of length 1 is removed."""


def _without(call: Call, axes: Iterable[int]) -> Shape:
    removed = set(axes)
    return tuple(length for axis, length in enumerate(input_shape(call)) if axis not in removed)


def _unit_axes(call: Call) -> list[int]:
    return [axis for axis, length in enumerate(input_shape(call)) if length == 1]


def _infer(call: Call[Squeeze]) -> list[TensorSpec]:
    axes, stated = _unit_axes(call), call.attributes.axes
    if stated is not None:
        require(stated, "axes must name an axis, or be left out")
        axes = [checked_axis(axis, rank_of(call)) for axis in stated]
        _UNIT_LENGTH.require(set(axes) <= set(_unit_axes(call)))
    return moved_output(call, _without(call, axes))


def _onnx(write: Writer[Squeeze], data: Value) -> Value:
    axes = [parameter(write, "axes")] if write.attributes.axes else []
    return write("Squeeze", data, *axes, result=data.spec)


def _repeats_an_axis(case: Case[Squeeze]) -> bool:
    axes = case.attributes.axes or ()
    return len({axis % rank_of(case) for axis in axes}) < len(axes)


_FORMS = [
    tf("Squeeze", TYPES_WITH_I64, squeeze_dims=lambda case: case.attributes.axes).unless(
        fed_attributes
    ),
    tflite(
        "SQUEEZE",
        TFLITE_ANY_TYPE,
        options="SqueezeOptions",
        squeezeDims=lambda case: list(case.attributes.axes or ()),
    ).unless(
        fed_attributes,
        when(lambda case: len(case.attributes.axes or ()) > 8, "TFLite takes at most 8 axes"),
    ),
    onnx(_onnx, TYPES_WITH_I64)
    .named("Squeeze")
    .unless(when(_repeats_an_axis, "ONNX does not say that an axis may be named twice")),
    tosa(tosa_reshape, TYPES).unless(fed_attributes),
]


def _random(stream: Stream) -> Call:
    shape = random_shape(stream)
    axis = stream.integer(-len(shape) - 1, len(shape))
    return _call(with_new_axis(shape, axis), axes=(axis,))


_call = partial(call_of, Squeeze)
_TABLES = LeanTables(
    every_type=[
        _call((3, 1, 86, 1, 17), axes=(-2,)).tagged("rank_5"),
        _call((1, 3, 1, 5)),
        _call((3, 1, 0), axes=(1,)).tagged("empty"),
    ],
    edges=_call((6, 1, 10), axes=(1,)),
    sweep=[
        *(
            _call((1, 3, 1, 1), axes=axes)
            for axes in ((0,), (-4,), (3,), (-1,), (3, 0), (0, -2, 3), (2, -2))
        ),
        _call((1, 1)),
        _call((1,), axes=(0,)),
        _call((3, 5)),
        _call(()),
        _call((3, 1, 5), axes=(1,)).with_dynamic(0),
        _call((3, 1, 5), axes=(1,)).at_run_time(I64, fed=("axes",)),
        _call(LONG_COLUMN, axes=(1,)).in_type(I8).tagged("long"),
    ],
    refusals=[
        refusal(rule, _call((3, 1), axes=(axis,)), TensorSpec(F32, (3,), dynamic=(0,)))
        for rule, axis in ((_UNIT_LENGTH, 0), (AXIS_IN_RANGE, 2), (AXIS_IN_RANGE, -3))
    ],
    random=_random,
)


def _read_tflite(node: Reading) -> Call:
    return node.call(Squeeze, 0, axes=node.attribute("squeezeDims") or None)


def _read_onnx(node: Reading) -> Call:
    return node.call(Squeeze, 0, axes=onnx_list(node, "axes", 1, since=13))


SQUEEZE = lean_movement(
    "squeeze",
    reshaped,
    _infer,
    _FORMS,
    _TABLES,
    attributes=Squeeze,
    parameters={"axes": [I64]},
    readers=[Reader("tflite", "SQUEEZE", _read_tflite), Reader("onnx", "Squeeze", _read_onnx)],
    faults=[
        *ORDER_FAULTS,
        misshaping(
            "axes_ignored",
            "every axis of length 1 is removed",
            reshaped,
            lambda case: _without(case, _unit_axes(case)),
        ),
        misshaping(
            "negative_axes_skipped",
            "a negative axis removes nothing",
            reshaped,
            lambda case: _without(case, case.attributes.axes),
            lambda case: case.attributes.axes,
        ),
        misshaping(
            "only_first_unit_axis_removed",
            "without axes, only the first axis of length 1 is removed",
            reshaped,
            lambda case: _without(case, _unit_axes(case)[:1]),
            lambda case: case.attributes.axes is None,
        ),
    ],
)
