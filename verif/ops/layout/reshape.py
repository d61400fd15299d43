"""reshape: the same elements in a given shape."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Literal

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.fault import Fault, only_formats
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape
from verif.ops.kit.calls import call_of, input_shape, rank_of
from verif.ops.kit.faults import UNKNOWN_LENGTH_REFUSED, not_in_tosa, refusing
from verif.ops.kit.movement.axes import checked_axis
from verif.ops.kit.movement.family import (
    TOSA_TYPES,
    Feedable,
    Refused,
    Tables,
    keeps_static_shape,
    movement,
)
from verif.ops.kit.movement.faults import LONG_COLUMN, misshaping
from verif.ops.kit.movement.lean import TYPES_WITH_I64
from verif.ops.kit.movement.nodes import index_type
from verif.ops.kit.movement.reading import onnx_list
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa, when
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import RANK_LIMIT
from verif.ops.kit.shapes import random_shape, with_length
from verif.ops.kit.types import F32, I32, I64
from verif.ops.layout.reshaping import RESHAPING_FAULTS, TFLITE_ANY_TYPE, reshaped, tosa_reshape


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


_call = partial(call_of, Reshape)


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


def _onnx_reshape(write: Writer[Reshape], data: Value) -> Value:
    allowzero = 1 if write.attributes.allowzero or write.attributes.keeps_zero else None
    write.require_opset(14 if allowzero else 13)
    return write("Reshape", data, parameter(write, "shape"), result=(), allowzero=allowzero)


def _shape_sweep() -> Iterator[Call]:
    for target in ((120,), (8, 15), (5, 6, 4), (3, 2, 4, 5), (2, 1, 5, 3, 4), (2, 2, 1, 5, 3, 2)):
        yield _call((2, 3, 4, 5), shape=target)
        for at in (0, len(target) - 1):
            yield _call((6, 20), shape=with_length(target, at, INFERRED))
    yield _call((), shape=(1, 1))
    yield _call((1,), shape=(INFERRED, 1))
    yield _call((3, 5), shape=(3, 5))
    yield _call((3, 0, 2), shape=(INFERRED, 3))
    yield _call((3, 0, 2), shape=(6, 0), allowzero=0)
    yield _call((2, 3, 4), shape=(0, 0, 2, 2), allowzero=0).with_dynamic(0, 1)
    yield _call((2, 3, 4), shape=(4, 0, INFERRED), allowzero=0).at_run_time(I64, fed=("shape",))
    yield _call((5, 3, 4), shape=(INFERRED, 6)).with_dynamic(0)
    yield _call((2, 3, 4), shape=(8, 3)).at_run_time(I64, fed=("shape",))


def _random_shapes(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream, 2)
    mixed = [shape[at] for at in stream.permutation(len(shape))]
    yield _call(shape, shape=(INFERRED, *mixed[stream.integer(1, 2) :]))


_RESHAPE_TABLES = Tables(
    directed={
        "inferred": [_call((2, 3, 7, 37), shape=(INFERRED, 2, 259))],
        "zero": [_call((2, 3, 4), shape=(4, 0, INFERRED), allowzero=0)],
        "scalar": [_call((1, 1), shape=())],
        "rank_5": [_call((2, 3, 2, 1, 3), shape=(4, 9))],
        "empty": [_call((0, 3, 4), shape=(3, 4, 0), allowzero=1)],
        "long": [_call(LONG_COLUMN[::-1], shape=LONG_COLUMN)],
        "dynamic": [
            _call((2, 3, 4), shape=(INFERRED, 6)).with_dynamic(0),
            _call((2, 3, 4), shape=(2, INFERRED, 2)).at_run_time(fed=("shape",)),
        ],
    },
    edges=_call((6, 10), shape=(4, 15)),
    classic=lambda shape: [
        _call(shape, shape=(math.prod(shape), 1)),
        _call(shape, shape=(1, *shape[::-1])),
    ],
    classic_types=(F32, I32),
    random=_random_shapes,
    sweep=_shape_sweep,
    refusals=[
        Refused(
            _SAME_SIZE,
            _call((3, 4), shape=(5, 2)).with_outputs((5, 2)),
            also=[
                _call((3, 4), shape=(7, 2)).with_outputs((7, 2)),
                _call((3, 4), shape=(5, 2)).at_run_time(fed=("shape",)),
            ],
        ),
        Refused(_INFERABLE, _call((3, 4), shape=(5, -1)), also=[_call((3, 4), shape=(-1, -1))]),
    ],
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


_COPIES_ZERO = when(lambda case: case.attributes.copies_zero, _ONNX_ONLY)


def _read_tflite(node: Reading) -> Call:
    """The kernel turns to the options only if no input holds a list of lengths."""
    option = node.attribute("newShape", ())
    if node.has(1):
        listed = node.integers(1)
        if len(node.spec(1).shape) == 1:
            return node.call(Reshape, 0, shape=listed)
    # Early converters wrote a scalar's shape as [0].
    return node.call(Reshape, 0, shape=() if option == (0,) else option)


def _read_onnx(node: Reading) -> Call:
    shape, allowzero = node.integers(1), node.attribute("allowzero", 0)
    return node.call(Reshape, 0, shape=shape, allowzero=allowzero if 0 in shape else None)


def _read_unsqueeze(node: Reading) -> Call:
    """With one axis, it is an expand_dims."""
    axes, shape = onnx_list(node, "axes", 1, since=13), list(node.spec(0).shape)
    node.only_if(axes is None or len(axes) != 1)
    require(axes is not None, "it must state axes")
    rank = len(shape) + len(axes or ())
    for axis in sorted({checked_axis(axis, rank) for axis in axes or ()}):
        shape.insert(axis, 1)
    require(len(shape) == rank, "axes must name no axis twice")
    return node.call(Reshape, 0, shape=tuple(shape))


RESHAPE = movement(
    "reshape",
    reshaped,
    _shapes,
    [
        tf("Reshape", TYPES_WITH_I64, "shape", Tshape=index_type).unless(_COPIES_ZERO),
        tflite("RESHAPE", TFLITE_ANY_TYPE, "shape").unless(_COPIES_ZERO),
        onnx(_onnx_reshape, TYPES_WITH_I64).named("Reshape"),
        tosa(tosa_reshape, TOSA_TYPES).named("RESHAPE").unless(_COPIES_ZERO),
    ],
    _RESHAPE_TABLES,
    attributes=Reshape,
    parameters=["shape"],
    is_noncanonical=keeps_static_shape,
    readers=[
        Reader("tflite", "RESHAPE", _read_tflite),
        Reader("onnx", "Reshape", _read_onnx),
        Reader("onnx", "Unsqueeze", _read_unsqueeze),
    ],
    faults=[
        *RESHAPING_FAULTS,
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
