"""What several operators of the family share."""

from collections.abc import Sequence

from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.fault import Exemption, Fault, only_formats
from verif.core.graph import Value
from verif.core.fault import Condition
from verif.ops.kit.movement.faults import Move, running
from verif.ops.kit.nodes.slicing import slice_at
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import with_length

TO_THE_END, TO_THE_START = 2**63 - 1, -(2**63)
"""The limits that ONNX's Slice recommends for an open end."""
CLASSIC_TYPES = (DType.F32, DType.I32)


def onnx_alone(what: str) -> Exemption:
    return only_formats(("onnx",), f"only ONNX has {what}")


def has_axes(case: Case) -> str | None:
    return "only ONNX names the axes" if "axes" in case.attributes else None


def reshaping(name: str, text: str, move: Move, applies: Condition, *exempt: Exemption) -> Fault:
    """The output has whatever shape `move` gives it."""
    return Fault(name, text, running(move), applies, exempt)


def read_at(data: Array, positions: Sequence[Sequence[int] | Array]) -> Array:
    """The given positions of each axis. Those of a faulty device wrap round."""
    for axis, along in enumerate(positions):
        data = data.take(along, axis, mode="wrap")
    return data


def onnx_slice(write: Writer, data: Value, *lists: Sequence[int] | None) -> Value:
    """By starts, ends, axes and steps. None is an omitted input."""
    inputs = [None if each is None else write.integers(each) for each in lists]
    while inputs[-1] is None:
        inputs.pop()
    return write("Slice", data, *inputs, result=data.spec)


def tosa_part(write: Writer, data: Value, axis: int, start: int, length: int) -> Value:
    """A slice of one axis."""
    shape = data.spec.shape
    starts = [start * (at == axis) for at in range(len(shape))]
    size = with_length(shape, axis, length)
    return slice_at(write, data, starts, size, data.spec.reshaped(size))
