"""reshape and expand_dims: the same elements in a given shape, or with a new axis of length 1."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.fault import Condition, Fault, only_formats
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape
from verif.ops.kit.calls import call_of, input_shape, rank_of
from verif.ops.kit.faults import UNKNOWN_LENGTH_REFUSED, not_in_tosa, refusing
from verif.ops.kit.movement.axes import AXIS_AS_TF_DEMANDS, axis_refused, checked_axis, misread_axes
from verif.ops.kit.movement.family import (
    TYPES,
    Feedable,
    Refused,
    Tables,
    keeps_static_shape,
    movement,
)
from verif.ops.kit.movement.faults import LONG_COLUMN, length_faults, misplacing, misshaping
from verif.ops.kit.movement.nodes import index_type
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa, when
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import RANK_LIMIT
from verif.ops.kit.shapes import random_shape, with_length, with_new_axis
from verif.ops.kit.types import BF16, F32, I32, I64

TFLITE_ANY_TYPE = {dtype: 1 for dtype in TYPES if dtype is not BF16}
INFERRED = -1
_ONNX_ONLY = "only in ONNX does a 0 copy the input's length"
_SAME_SIZE = Rule(
    "the new shape holds another number of elements",
    demanded_by=("tf", "tosa"),
    fault="size_unchecked",
)
_INFERABLE = Rule(
    "no single length can be inferred", OUTSIDE_TOSA, fault="inferred_length_unchecked"
)


class Reshape(Feedable):
    shape: tuple[int, ...]
    """One length may be -1, for whatever the others leave."""
    allowzero: Literal[0, 1] | None = None
    """At 0, a 0 in `shape` copies the input's length, as only ONNX can. Else it is a length."""

    @property
    def copies_zero(self) -> bool:
        return 0 in self.shape and self.allowzero == 0

    @property
    def keeps_zero(self) -> bool:
        return 0 in self.shape and self.allowzero != 0


class ExpandDims(Feedable):
    axis: int
    """The new one, counted in the output."""


def _shapes(call: Call[Reshape]) -> list[Shape]:
    shape, data = call.attributes.shape, call.operands[0]
    require(len(shape) <= RANK_LIMIT, f"shape may have at most {RANK_LIMIT} lengths")
    require(min(shape, default=0) >= INFERRED, "no length may be below -1")
    if call.attributes.copies_zero:
        require(0 not in shape[len(data.shape) :], "a 0 must have an axis of the input to copy")
        shape = _zeros_copied(call, shape)
    if INFERRED in shape:
        known = -math.prod(shape)
        _INFERABLE.require(shape.count(INFERRED) == 1 and known and data.size % known == 0)
        shape = with_length(shape, shape.index(INFERRED), data.size // known)
    _SAME_SIZE.require(math.prod(shape) == data.size)
    return [shape]


def _zeros_copied(call: Call[Reshape], shape: Shape) -> Shape:
    copied = (new or old for new, old in zip(shape, input_shape(call), strict=False))
    return (*copied, *shape[rank_of(call) :])


def _expanded_shapes(call: Call[ExpandDims]) -> list[Shape]:
    return [with_new_axis(input_shape(call), checked_axis(call.attributes.axis, rank_of(call) + 1))]


def reshaped(case: Case, data: Array) -> Array:
    return data.reshape(case.outputs[0].shape)


def _onnx_reshape(write: Writer[Reshape], data: Value) -> Value:
    allowzero = 1 if write.attributes.allowzero or write.attributes.keeps_zero else None
    write.require_opset(14 if allowzero else 13)
    return write("Reshape", data, parameter(write, "shape"), result=(), allowzero=allowzero)


def _onnx_unsqueeze(write: Writer[ExpandDims], data: Value) -> Value:
    if write.run_time:
        axes = write.reshape(parameter(write, "axis"), (1,))
    else:
        axes = write.integers([write.attributes.axis])
    return write("Unsqueeze", data, axes, result=())


def _tosa(write: Writer, data: Value) -> Value:
    return write.reshape(data, write.case.outputs[0].shape)


_reshape, _expand = partial(call_of, Reshape), partial(call_of, ExpandDims)


def _shape_sweep() -> Iterator[Call]:
    for target in ((120,), (8, 15), (5, 6, 4), (3, 2, 4, 5), (2, 1, 5, 3, 4), (2, 2, 1, 5, 3, 2)):
        yield _reshape((2, 3, 4, 5), shape=target)
        for at in (0, len(target) - 1):
            yield _reshape((6, 20), shape=with_length(target, at, INFERRED))
    yield _reshape((), shape=(1, 1))
    yield _reshape((1,), shape=(INFERRED, 1))
    yield _reshape((3, 5), shape=(3, 5))
    yield _reshape((3, 0, 2), shape=(INFERRED, 3))
    yield _reshape((3, 0, 2), shape=(6, 0), allowzero=0)
    yield _reshape((2, 3, 4), shape=(0, 0, 2, 2), allowzero=0).with_dynamic(0, 1)
    yield _reshape((2, 3, 4), shape=(4, 0, INFERRED), allowzero=0).at_run_time(I64, fed=("shape",))
    yield _reshape((5, 3, 4), shape=(INFERRED, 6)).with_dynamic(0)
    yield _reshape((2, 3, 4), shape=(8, 3)).at_run_time(I64, fed=("shape",))


def _random_shapes(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream, 2)
    mixed = [shape[at] for at in stream.permutation(len(shape))]
    yield _reshape(shape, shape=(INFERRED, *mixed[stream.integer(1, 2) :]))


_RESHAPE_TABLES = Tables(
    directed={
        "inferred": [_reshape((2, 3, 7, 37), shape=(INFERRED, 2, 259))],
        "zero": [_reshape((2, 3, 4), shape=(4, 0, INFERRED), allowzero=0)],
        "scalar": [_reshape((1, 1), shape=())],
        "rank_5": [_reshape((2, 3, 2, 1, 3), shape=(4, 9))],
        "empty": [_reshape((0, 3, 4), shape=(3, 4, 0), allowzero=1)],
        "long": [_reshape(LONG_COLUMN[::-1], shape=LONG_COLUMN)],
        "dynamic": [
            _reshape((2, 3, 4), shape=(INFERRED, 6)).with_dynamic(0),
            _reshape((2, 3, 4), shape=(2, INFERRED, 2)).at_run_time(fed=("shape",)),
        ],
    },
    edges=_reshape((6, 10), shape=(4, 15)),
    classic=lambda shape: [
        _reshape(shape, shape=(math.prod(shape), 1)),
        _reshape(shape, shape=(1, *shape[::-1])),
    ],
    classic_types=(F32, I32),
    random=_random_shapes,
    sweep=_shape_sweep,
    refusals=[
        Refused(
            _SAME_SIZE,
            _reshape((3, 4), shape=(5, 2)).with_outputs((5, 2)),
            also=[
                _reshape((3, 4), shape=(7, 2)).with_outputs((7, 2)),
                _reshape((3, 4), shape=(5, 2)).at_run_time(fed=("shape",)),
            ],
        ),
        Refused(
            _INFERABLE, _reshape((3, 4), shape=(5, -1)), also=[_reshape((3, 4), shape=(-1, -1))]
        ),
    ],
)


def _axis_sweep() -> Iterator[Call]:
    yield _expand((3, 5), axis=1).at_run_time(I64, fed=("axis",))
    yield _expand((3, 5), axis=1).with_dynamic(0)
    for rank in range(5):
        yield from (_expand((4, 2, 5, 3)[:rank], axis=axis) for axis in range(-rank - 1, rank + 1))


def _random_axes(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    yield _expand(shape, axis=stream.integer(-len(shape) - 1, len(shape)))


_EXPAND_TABLES = Tables(
    directed={
        "axes": [
            _expand((3, 259), axis=-2),
            _expand((2, 3, 5), axis=1),
            _expand((2, 3, 4, 5), axis=-1),
        ],
        "scalar": [_expand((), axis=0)],
        "rank_5": [_expand((2, 3, 2, 4, 3), axis=3)],
        "empty": [_expand((3, 0), axis=1)],
        "long": [_expand(LONG_COLUMN, axis=1)],
        "dynamic": [_expand((3, 5), axis=-3).with_dynamic(0, 1).at_run_time(fed=("axis",))],
    },
    edges=_expand((6, 10), axis=1),
    classic=lambda shape: [_expand(shape, axis=len(shape) // 2), _expand(shape, axis=-1)],
    classic_types=(F32, I32),
    random=_random_axes,
    sweep=_axis_sweep,
    refusals=[axis_refused(AXIS_AS_TF_DEMANDS, _expand((3, 4), axis=3).with_outputs((3, 4, 1)))],
)


def _infers(case: Case[Reshape]) -> bool:
    return INFERRED in case.attributes.shape


def _inferred_moved_last(case: Case[Reshape]) -> Shape:
    lengths = list(case.outputs[0].shape)
    inferred = lengths.pop(case.attributes.shape.index(INFERRED))
    return (*lengths, inferred)


def _inferred_as_declared(case: Case[Reshape]) -> Shape:
    known = math.prod(n for n in case.attributes.shape if n > 0)
    declared = math.prod(map(abs, case.operands[0].declared_shape))
    at = case.attributes.shape.index(INFERRED)
    return with_length(case.outputs[0].shape, at, declared // known)


def _misplaced_axis(name: str, text: str, axis: Callable[[Case], int], differs: Condition) -> Fault:
    return misshaping(
        name, text, reshaped, lambda case: with_new_axis(input_shape(case), axis(case)), differs
    )


_FAULTS = (
    misplacing(
        "reshaped_channels_first",
        "a tensor of rank 4 is held channels first, and reshaped in that order",
        lambda case, data: np.moveaxis(data, -1, 1),
        lambda case: rank_of(case) == 4,
    ),
    misplacing(
        "row_padding_kept",
        "rows are held padded to 4 elements, and the padding is taken for data",
        lambda case, data: np.pad(data, [(0, 0)] * (data.ndim - 1) + [(0, -data.shape[-1] % 4)]),
        lambda case: rank_of(case) > 1 and input_shape(case)[-1] % 4,
    ),
    misshaping("shape_unchanged", "the output has the input's shape", reshaped, input_shape),
    *length_faults(reshaped),
)
_COPIES_ZERO = when(lambda case: case.attributes.copies_zero, _ONNX_ONLY)
RESHAPE = movement(
    "reshape",
    reshaped,
    _shapes,
    [
        tf("Reshape", TYPES, "shape", Tshape=index_type).unless(_COPIES_ZERO),
        tflite("RESHAPE", TFLITE_ANY_TYPE, "shape").unless(_COPIES_ZERO),
        onnx(_onnx_reshape, TYPES).named("Reshape"),
        tosa(_tosa, TYPES).named("RESHAPE").unless(_COPIES_ZERO),
    ],
    _RESHAPE_TABLES,
    attributes=Reshape,
    parameters=["shape"],
    is_noncanonical=keeps_static_shape,
    faults=[
        *_FAULTS,
        misshaping(
            "inferred_length_put_last",
            "a length of -1 is moved to the last axis",
            reshaped,
            _inferred_moved_last,
            _infers,
        ),
        misshaping(
            "inferred_from_declared_shape",
            "a length of -1 is worked out as if the input's unknown lengths were 1",
            reshaped,
            _inferred_as_declared,
            lambda case: _infers(case) and case.operands[0].dynamic,
            *UNKNOWN_LENGTH_REFUSED.exemptions,
        ),
        misshaping(
            "scalar_output_as_vector",
            "an empty list of lengths gives one axis of length 1",
            reshaped,
            lambda case: case.outputs[0].shape or (1,),
        ),
        Fault(
            "zero_never_copies",
            "a 0 that should copy the input's length is taken as a length, and refused",
            refusing,
            lambda case: case.attributes.copies_zero and case.operands[0].size,
            (only_formats(("onnx",), _ONNX_ONLY),),
        ),
        misshaping(
            "zero_always_copies",
            "a length of 0 is replaced by the input's",
            reshaped,
            lambda case: _zeros_copied(case, case.outputs[0].shape),
            lambda case: case.attributes.keeps_zero,
            *not_in_tosa("empty tensors"),
        ),
    ],
)
EXPAND_DIMS = movement(
    "expand_dims",
    reshaped,
    _expanded_shapes,
    [
        tf("ExpandDims", TYPES, "axis", Tdim=index_type),
        tflite("EXPAND_DIMS", TFLITE_ANY_TYPE, "axis", options="ExpandDimsOptions"),
        onnx(_onnx_unsqueeze, TYPES).named("Unsqueeze"),
        tosa(_tosa, TYPES),
    ],
    _EXPAND_TABLES,
    attributes=ExpandDims,
    parameters=["axis"],
    faults=[*_FAULTS, *(_misplaced_axis(*each) for each in misread_axes(added=1))],
)
