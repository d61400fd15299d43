"""rank: the number of a tensor's axes."""

from verif.core.attributes import NoAttributes
from verif.core.call import Call
from verif.core.graph import Value
from verif.core.tensor import Shape
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.nodes.forms import onnx, tf, tflite
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import I32, I64
from verif.ops.layout.measuring import measuring, misreporting
from verif.ops.layout.reshaping import TFLITE_ANY_TYPE


def rank(call: Call, shape: Shape) -> int:
    return len(shape)


def _onnx(write: Writer, data: Value) -> Value:
    return write("Cast", write("Size", write("Shape", data, result=I64)), to=I32)


_FORMS = (
    tf("Rank", TYPES),
    tflite("RANK", TFLITE_ANY_TYPE, options="RankOptions"),
    onnx(_onnx, TYPES),
)
_UNKNOWN_AXES_NOT_COUNTED = misreporting(
    rank,
    "unknown_axes_not_counted",
    "an axis of unknown length is not counted",
    lambda spec: tuple(length for length in spec.declared_shape if length >= 0),
)
RANK = measuring("rank", NoAttributes, rank, _FORMS).extended(faults=[_UNKNOWN_AXES_NOT_COUNTED])
