"""sparse_to_dense: a default everywhere, but for the values at some tuples of indices."""

import math
from typing import Any

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import PATTERNS, Stream, distinct
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.indexing import indices as index
from verif.ops.kit.calls import call_of
from verif.ops.kit.faults import named
from verif.ops.kit.movement.family import INDEX_TYPES, Feedable
from verif.ops.kit.movement.faults import misplacing
from verif.ops.kit.movement.lean import (
    TYPES_WITH_I64,
    LeanTables,
    lean_movement,
    moved_output,
    refusal,
)
from verif.ops.kit.movement.reading import scalar
from verif.ops.kit.movement.scalars import scalar_value
from verif.ops.kit.nodes.forms import by_type, tf, tflite, when
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import F32, I8, I32, I64, QI8, QU8, U8

_ONE_VALUE_PER_TUPLE = Rule(
    "there must be one value, or one for each tuple", ("tf", "tflite"), fault="values_unchecked"
)
_NO_REPEATS = "no tuple may come twice"


class SparseToDense(Feedable):
    shape: tuple[int, ...]
    """Of the output."""
    validate_indices: bool = True
    """Whether the tuples must ascend."""


def _shape(call: Call[SparseToDense]) -> Shape:
    return call.attributes.shape


def _dense(case: Case[SparseToDense], values: Array, default: Array, indices: Array) -> Array:
    result = np.full(_shape(case), default)
    if indices.size:
        result.put(index.flat_positions(indices, _shape(case)), values)
    return result


def _infer(call: Call[SparseToDense]) -> list[TensorSpec]:
    shape, (values, default, indices) = _shape(call), (spec.shape for spec in call.tensors)
    require(shape and min(shape) > 0, "shape must have lengths, all of them positive")
    require(not default, "the default must be a scalar")
    count, *depth = indices or (1,)
    require((depth or [1]) == [len(shape)], "each tuple must have one index for each axis of shape")
    _ONE_VALUE_PER_TUPLE.require(values in ((), (count,)))
    require(count <= math.prod(shape), _NO_REPEATS)
    has_one_type = all(spec.dtype is call.tensors[2].dtype for spec in call.parameters.values())
    require(has_one_type, "a shape that is fed must have the type of the indices")
    return moved_output(call, shape)


def _check_values(case: Case[SparseToDense], operands: Arrays) -> None:
    tuples = operands[2].reshape(-1, len(_shape(case)))
    index.IN_RANGE.require(((tuples >= 0) & (tuples < _shape(case))).all())
    positions = index.flat_positions(tuples, _shape(case))
    require(np.diff(np.sort(positions)).all(), _NO_REPEATS)
    if case.attributes.validate_indices:
        require((np.diff(positions) > 0).all(), "with validate_indices, the tuples must ascend")


def _fill(case: Case[SparseToDense], stream: Stream) -> Arrays:
    values, default, _ = case.tensors
    indices = index.drawn(case, _shape(case), stream)
    if case.attributes.validate_indices:
        tuples = indices.reshape(-1, len(_shape(case)))
        indices = tuples[np.lexsort(tuples.T[::-1])].reshape(indices.shape)
    drawn = PATTERNS.get(case.data, distinct)(values, stream)
    return [drawn, scalar_value(default, case.data, stream), indices]


def _node(write: Writer[SparseToDense], values: Value, default: Value, indices: Value) -> Value:
    own, kind = write.attributes, indices.spec.dtype
    shape = write.run_time.get("shape") or write.graph.constant(own.shape, kind)
    inputs = indices, shape, values, default
    if write.format == "tf":
        checks = own.stated.get("validate_indices")
        types = {"T": values.spec.dtype, "Tindices": kind}
        return write("SparseToDense", *inputs, result=values.spec, validate_indices=checks, **types)
    return write(
        "SPARSE_TO_DENSE",
        *inputs,
        result=values.spec,
        version=_VERSIONS[write.case.dtype],
        options="SparseToDenseOptions",
        validateIndices=own.validate_indices,
    )


def _call(shape: Shape, indices: Shape, kind: DType = I32, **attributes: Any) -> Call:
    specs = indices[:1], (), TensorSpec(kind, indices)
    return call_of(SparseToDense, *specs, shape=shape, **attributes)


def _random(stream: Stream) -> Call:
    shape = random_shape(stream)
    return _call(shape, (stream.integer(1, min(math.prod(shape), 30)), len(shape)))


_VERSIONS = by_type({1: (F32, I32), 2: (I64,), 3: (I8, U8, QI8, QU8)})
_SMALL = _call((4, 5), (6, 2))
_TABLES = LeanTables(
    every_type=[
        _call((2, 270, 17), (90, 3)),
        _call((7, 9), (20, 2), I64, validate_indices=False),
        _call((4, 5), (0, 2)).tagged("empty"),
    ],
    edges=_call((8, 10), (60, 2)),
    sweep=[
        _call((7,), ()),
        _call((7,), (3,)),
        _call((7,), (7, 1)),
        _call((2, 3, 4, 5), (9, 4)),
        _call((2, 3, 2, 4, 3), (9, 5)).tagged("rank_5"),
        _SMALL.with_operand(0, shape=()),
        _SMALL.with_operand(1, constant=True),
        _SMALL.at_run_time(fed=("shape",)),
        _call((65571,), (300,)).in_type(I8).tagged("long"),
    ],
    refusals=[
        refusal(_ONE_VALUE_PER_TUPLE, _SMALL.with_operand(0, shape=(5,)), TensorSpec(F32, (4, 5)))
    ],
    random=_random,
)


def _read_tflite(node: Reading) -> Call:
    default, validates = scalar(node.take(3)), node.flag("validateIndices", False)
    return node.call(
        SparseToDense, 2, default, 0, shape=node.integers(1), validate_indices=validates
    )


SPARSE_TO_DENSE = lean_movement(
    "sparse_to_dense",
    _dense,
    _infer,
    [
        tf(_node, TYPES_WITH_I64).named("SparseToDense"),
        tflite(_node, _VERSIONS)
        .named("SPARSE_TO_DENSE")
        .unless(when(lambda case: len(_shape(case)) > 4, "TFLite's operator stops at rank 4")),
    ],
    _TABLES,
    operands=[Operand("values"), Operand("default"), index.INDICES],
    attributes=SparseToDense,
    parameters={"shape": INDEX_TYPES},
    check_values=_check_values,
    fill=_fill,
    words=index.words,
    exemptions=[Exemption("the values are a list").of("rank_5_refused")],
    readers=[Reader("tflite", "SPARSE_TO_DENSE", _read_tflite)],
    faults=[
        *named(
            index.index_faults(_dense, _shape),
            "index_of_8_bits indices_from_1 indices_sorted i64_indices_read_as_i32",
        ),
        *index.tuple_faults(_dense, _shape),
        misplacing(
            "default_ignored",
            "positions without a value hold a stored 0",
            lambda case, values, default, at: _dense(case, values, np.zeros_like(default), at),
            lambda case: True,
        ),
    ],
)
