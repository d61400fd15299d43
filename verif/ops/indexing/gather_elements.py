"""gather_elements: for each index, the element at its own position but for one axis."""

from functools import partial

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import PATTERNS, Stream, distinct
from verif.core.dtypes import Array, Arrays
from verif.core.tensor import TensorSpec
from verif.ops.indexing import elements
from verif.ops.indexing import indices as index
from verif.ops.kit.calls import input_shape
from verif.ops.kit.movement.faults import LONG_COLUMN, misplacing
from verif.ops.kit.movement.lean import (
    TYPES_WITH_I64,
    LeanTables,
    lean_movement,
    moved_output,
    refusal,
)
from verif.ops.kit.nodes.forms import onnx
from verif.ops.kit.operands import Operand
from verif.ops.kit.shapes import with_length
from verif.ops.kit.types import I8


class GatherElements(Attributes):
    axis: int = 0


def _gathered(case: Case[GatherElements], data: Array, indices: Array) -> Array:
    return np.asarray(data.ravel()[elements.positions(case, indices)])


def _infer(call: Call[GatherElements]) -> list[TensorSpec]:
    elements.require_fitting_indices(call)
    return moved_output(call, call.operands[1].shape)


def _fill(case: Case[GatherElements], stream: Stream) -> Arrays:
    data = PATTERNS.get(case.data, distinct)(case.operands[0], stream)
    if case.rule and case.data == "distinct":  # There may be no axis to draw for.
        return [data, np.zeros(case.operands[1].shape, case.operands[1].dtype.storage)]
    return [data, index.drawn(case, elements.indexed_length(case), stream)]


def _random(stream: Stream) -> Call:
    data, indices, axis = elements.random_shapes(stream)
    return _call(data, indices, axis=axis)


_call = partial(index.indexing, GatherElements)
_TABLES = LeanTables(
    every_type=[
        _call((3, 4, 5, 4, 19), (3, 4, 4, 6, 17), axis=-2).tagged("rank_5"),
        _call((2, 300), (2, 90), "negative", axis=1, wide=True),
        _call((3, 4), (3, 0), axis=1).tagged("empty"),
    ],
    edges=_call((4, 16), (40, 16)),
    sweep=[
        *(_call((4, 5, 6), (4, 5, 6), axis=axis, wide=axis < 0) for axis in range(-3, 3)),
        *(_call((4, 5, 6), (2, 3, 4), axis=axis, constant=True) for axis in range(3)),
        _call((1,), (5,)),
        _call((7,), (12,), "repeated"),
        _call((2, 3, 4, 5), (2, 1, 4, 5), axis=1),
        _call((4, 5), (4, 3), axis=1, dynamic=(0,)),
        _call(LONG_COLUMN, (300, 1)).in_type(I8).tagged("long"),
    ],
    refusals=[
        *elements.element_refusals(_call((4, 5), (4, 5), axis=1)),
        refusal(elements.SAME_RANK, _call((4, 5), (4,))),
    ],
    random=_random,
)


def _with_strides_of_indices(case: Case[GatherElements], data: Array, indices: Array) -> Array:
    axis = case.attributes.axis % data.ndim
    shape = with_length(indices.shape, axis, input_shape(case)[axis])
    return _gathered(case.with_operand(0, shape=shape), np.resize(data, shape), indices)


GATHER_ELEMENTS = lean_movement(
    "gather_elements",
    _gathered,
    _infer,
    [
        onnx(
            "GatherElements",
            TYPES_WITH_I64,
            axis=lambda case: case.attributes.stated.get("axis"),
            result=(),
        )
    ],
    _TABLES,
    operands=[Operand("data"), index.INDICES],
    attributes=GatherElements,
    check_values=lambda case, each: index.require_in_range(each[1], elements.indexed_length(case)),
    fill=_fill,
    words=index.words,
    faults=[
        *elements.element_faults(_gathered),
        misplacing(
            "strides_of_the_indices",
            "the data is taken to be as long as the indices along the other axes",
            _with_strides_of_indices,
            lambda case: case.outputs[0].size,
        ),
    ],
)
