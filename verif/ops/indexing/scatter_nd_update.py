"""scatter_nd_update: the data, with the slices that tuples of indices name replaced or folded."""

import math
from typing import Any, Literal, TypeVar

import numpy as np

from verif.core.answer import Expected
from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.indexing import indices as index
from verif.ops.indexing import scatter_elements
from verif.ops.kit.calls import call_of, input_shape
from verif.ops.kit.movement.faults import LONG_COLUMN, misplacing
from verif.ops.kit.movement.lean import (
    TYPES_WITH_I64,
    LeanTables,
    lean_movement,
    moved_output,
    refusal,
)
from verif.ops.kit.nodes.forms import onnx
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BF16, F16, I8, I64

_ELEMENTWISE = scatter_elements.SCATTER_ELEMENTS
_AnyCall = TypeVar("_AnyCall", bound=Call)
_REDUCTIONS = ("add", "mul", "max", "min")
_ONE_UPDATE_PER_TUPLE = Rule(
    "there must be one slice of updates for each tuple", ("onnx",), fault="updates_unchecked"
)


class ScatterNdUpdate(Attributes):
    reduction: Literal["none", "add", "mul", "max", "min"] = "none"
    """How an update is combined with what is there. `none` replaces it."""


def _indexed(call: Call) -> Shape:
    return input_shape(call)[: call.operands[2].shape[-1]]


def _positions(case: Case, indices: Array) -> Array:
    """Of each element of the updates, in the flattened data."""
    if not indices.size:
        return np.zeros(0, np.int64)
    inner = math.prod(input_shape(case)[len(_indexed(case)) :])
    starts = index.flat_positions(indices, _indexed(case)) * inner
    return np.asarray(starts[:, None] + np.arange(inner)).ravel()


def _flattened(case: _AnyCall) -> _AnyCall:
    """The scatter_elements that does the same with those positions."""
    data, updates = (spec.reshaped((spec.size,)) for spec in case.operands[:2])
    return case.but(
        operands=(data, updates, TensorSpec(I64, updates.shape)),
        attributes=scatter_elements.ScatterElements(**case.attributes.stated),
    )


def _elementwise(case: Case, operands: Arrays) -> tuple[Case, Arrays]:
    """The data keeps its shape, so that the result has it too."""
    data, updates, indices = operands
    return _flattened(case), [data, updates.ravel(), _positions(case, indices)]


def _reference(case: Case, operands: Arrays) -> list[Expected]:
    return list(_ELEMENTWISE.reference(*_elementwise(case, operands)))


def _scattered(case: Case, *operands: Array) -> Array:
    return _reference(case, operands)[0].values


def _infer(call: Call[ScatterNdUpdate]) -> list[TensorSpec]:
    data, updates, indices = (spec.shape for spec in call.operands)
    fits = indices and 1 <= indices[-1] <= len(data)
    require(fits, "the indices' last axis must hold from 1 index to one for each axis of the data")
    _ONE_UPDATE_PER_TUPLE.require(updates == (*indices[:-1], *data[indices[-1] :]))
    index.IN_RANGE.require(all(_indexed(call)) or 0 in indices)
    _ELEMENTWISE.infer(_flattened(call))
    return moved_output(call, data)


def _check_values(case: Case, operands: Arrays) -> None:
    index.require_in_range(operands[2], _indexed(case))
    _ELEMENTWISE.check_values(*_elementwise(case, operands))


def _fill(case: Case, stream: Stream) -> Arrays:
    indices = case.values.get(2, index.drawn(case, _indexed(case), stream))
    placed = _flattened(case).but(values={2: _positions(case, indices)})
    data, updates, _ = _ELEMENTWISE.fill(placed, stream)
    return [data.reshape(input_shape(case)), updates.reshape(case.operands[1].shape), indices]


def _onnx(write: Writer[ScatterNdUpdate], data: Value, updates: Value, indices: Value) -> Value:
    stated = write.attributes.stated
    if "reduction" in stated:
        write.require_opset(18 if stated["reduction"] in ("max", "min") else 16)
    return write("ScatterND", data, indices, updates, result=data.spec, **stated)


def _read_onnx(node: Reading) -> Call:
    return node.call(ScatterNdUpdate, 0, 2, 1, reduction=node.attribute("reduction"))


def _call(data: Shape, indices: Shape, pattern: str = "distinct", **attributes: Any) -> Call:
    specs = data, (*indices[:-1], *data[indices[-1] :]), TensorSpec(I64, indices)
    return call_of(ScatterNdUpdate, *specs, **attributes).but(data=pattern)


def _random(stream: Stream) -> Call:
    shape = random_shape(stream)
    depth = stream.integer(1, len(shape))
    return _call(shape, (stream.integer(1, math.prod(shape[:depth])), depth))


_SMALL = _call((4, 5), (2, 1))
_TABLES = LeanTables(
    every_type=[
        _call((3, 4, 5, 5, 19), (2, 9, 3)).tagged("rank_5"),
        _call((7, 50), (290, 2), "negative"),
        _call((3, 0), (2, 1)).tagged("empty"),
    ],
    edges=_call((40, 16), (3, 1)),
    sweep=[
        *(
            _call((5, 3, 19), (18, 2), "repeated", reduction=name).in_type(dtype)
            for name in _REDUCTIONS
            for dtype in scatter_elements.NUMBERS
        ),
        *(_call((5, 19), (9, 1), "fractions", reduction=name) for name in ("add", "mul")),
        _call((1,), (1,), reduction="none"),
        _call((3, 4), (0, 2)),
        _SMALL.with_operand(2, constant=True),
        _SMALL.with_dynamic(0),
        _call(LONG_COLUMN, (300, 1)).in_type(I8).tagged("long"),
    ],
    refusals=[refusal(_ONE_UPDATE_PER_TUPLE, _SMALL.with_operand(1, shape=(3, 5)))],
    random=_random,
)

SCATTER_ND_UPDATE = lean_movement(
    "scatter_nd_update",
    _scattered,
    _infer,
    [onnx(_onnx, TYPES_WITH_I64).named("ScatterND")],
    _TABLES,
    operands=[
        Operand("data"),
        Operand("updates"),
        Operand("indices", [I64], holds_coordinates=True),
    ],
    attributes=ScatterNdUpdate,
    check_values=_check_values,
    reference=_reference,
    response=_ELEMENTWISE.response,
    computation=_ELEMENTWISE.computation,
    fill=_fill,
    readers=[Reader("onnx", "ScatterND", _read_onnx)],
    faults=[
        misplacing(
            "data_not_copied",
            "the output starts as zeros",
            lambda case, data, *others: _scattered(case, np.zeros_like(data), *others),
            lambda case: case.outputs[0].size,
        ),
        scatter_elements.reducing(
            "reduction_ignored",
            "an update always replaces what is there",
            lambda case, *operands: _scattered(case.with_attributes(reduction=None), *operands),
        ),
        misplacing(
            "tuple_reversed",
            "a tuple's first index is taken for its innermost axis",
            lambda case, data, updates, at: _scattered(case, data, updates, at[..., ::-1]),
            lambda case: case.operands[1].size,
        ),
    ],
    defects=[
        Defect(
            "no_scatter_nd_reduction_of_16_bit_floats",
            "onnxruntime-unoptimized",
            "1.32",
            "ScatterND has no reduction in f16 or bf16",
            lambda case: case.dtype in (F16, BF16) and case.attributes.reduction != "none",
            kind="gap",
        )
    ],
)
