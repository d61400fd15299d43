"""rank: the number of a tensor's axes."""

from dataclasses import replace

import numpy as np

from verif.core.attributes import NoAttributes
from verif.core.call import Call
from verif.core.dtypes import Array
from verif.core.graph import Value
from verif.core.tensor import Shape
from verif.ops.kit.movement.lean import TYPES_WITH_I64
from verif.ops.kit.nodes.forms import onnx, tf, tflite
from verif.ops.kit.nodes.plain_reader import plain_reader
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import I32, I64
from verif.ops.layout.measuring import measuring, misreporting
from verif.ops.layout.reshaping import TFLITE_ANY_TYPE


def rank(call: Call, shape: Shape) -> Array:
    return np.array(len(shape), I32.storage)


def _onnx_rank(write: Writer, data: Value) -> Value:
    return write("Cast", write("Size", write("Shape", data, result=I64)), to=I32)


RANK = measuring(
    "rank",
    NoAttributes,
    rank,
    [
        tf("Rank", TYPES_WITH_I64),
        tflite("RANK", TFLITE_ANY_TYPE, options="RankOptions"),
        onnx(_onnx_rank, TYPES_WITH_I64),
    ],
    faults=[
        misreporting(
            rank,
            "unknown_axes_not_counted",
            "an axis of unknown length is not counted",
            lambda spec: tuple(length for length in spec.declared_shape if length >= 0),
        )
    ],
).extended(readers=[replace(plain_reader("tflite", "RANK"), needs_only_shapes=True)])
