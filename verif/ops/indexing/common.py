"""What several operators of the family share."""

from collections.abc import Iterator, Sequence

from verif.core.call import Call
from verif.core.case import RUNTIME_PARAMETERS
from verif.core.dtypes import Array, DType
from verif.core.fault import Exemption, Fault, only_formats
from verif.core.graph import Value
from verif.core.rule import require
from verif.ops.kit.calls import rank_of
from verif.ops.kit.movement.faults import FED_PARAMETER_REFUSED, Move, length_faults
from verif.ops.kit.movement.nodes import index_type
from verif.ops.kit.movement.scalars import scalar_edges
from verif.ops.kit.nodes.forms import Obstacle, when
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.nodes.slicing import slice_at
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import with_length
from verif.ops.kit.types import F32, I32

TO_THE_END, TO_THE_START = 2**63 - 1, -(2**63)
"""The limits that ONNX's Slice recommends for an open end."""
CLASSIC_TYPES = (F32, I32)


def onnx_alone(what: str) -> Exemption:
    return only_formats(("onnx",), f"only ONNX has {what}")


def has_axes(call: Call) -> str | None:
    return None if call.attributes.axes is None else "only ONNX names the axes"


def past_rank(most: int) -> Obstacle:
    return when(lambda case: rank_of(case) > most, f"the format's operator stops at rank {most}")


def require_distinct_axes(axes: Sequence[int], rank: int) -> None:
    require(all(-rank <= axis < rank for axis in axes), "each of axes must be in range")
    require(len({axis % rank for axis in axes}) == len(axes), "axes must name no axis twice")


def require_one_parameter_type(call: Call) -> None:
    types = {spec.dtype for spec in call.parameters.values()}
    require(len(types) <= 1, "the attributes that are fed must have one type")


def read_at(data: Array, positions: Sequence[Array]) -> Array:
    """The given positions of each axis. Those of a faulty device wrap round."""
    for axis, along in enumerate(positions):
        data = data.take(along, axis, mode="wrap")
    return data


def limit(write: Writer, name: str) -> Value:
    """One of a slice's parameters. TensorFlow's constant ones have the type of any that is fed."""
    if write.format == "tf" and name not in write.run_time:
        return write.graph.constant(getattr(write.attributes, name), index_type(write.case))
    return parameter(write, name)


def onnx_slice(write: Writer, data: Value, *lists: Sequence[int]) -> Value:
    """By starts, ends, and any axes and steps."""
    return write("Slice", data, *map(write.integers, lists), result=data.spec)


def tosa_part(write: Writer, data: Value, axis: int, start: int, length: int) -> Value:
    """A slice of one axis."""
    shape = data.spec.shape
    starts = with_length((0,) * len(shape), axis, start)
    size = with_length(shape, axis, length)
    return slice_at(write, data, starts, size, data.spec.reshaped(size))


def scalar_edge_calls(call: Call, types: Sequence[DType]) -> Iterator[Call]:
    """In every type, with each of its edges but the highest as the value of a scalar operand."""
    for dtype in types:
        for name in scalar_edges(dtype):
            if name != "highest":
                yield call.in_type(dtype).but(data=name).tagged("directed", "extremes")


def with_scalar_constants(operator: Operator, *positions: int) -> Operator:
    """Those operands are usually constants, so a call that takes one as an input is tagged."""

    def tags(call: Call) -> list[str]:
        is_input = any(not spec.constant for at, spec in enumerate(call.tensors) if at in positions)
        return [*operator.tags(call), *[RUNTIME_PARAMETERS] * is_input]

    return operator.extended(tags=tags)


def parameter_faults(move: Move) -> list[Fault]:
    """Of an operator whose output's lengths follow from parameters."""
    return [*length_faults(move), FED_PARAMETER_REFUSED]
