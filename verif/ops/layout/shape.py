"""shape: the lengths of a tensor's axes."""

from functools import partial
from typing import Literal

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.fault import Fault, only_formats
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import Shape
from verif.ops.kit.calls import call_of, input_shape
from verif.ops.kit.movement.lean import TYPES_WITH_I64
from verif.ops.kit.nodes.forms import onnx, tf, tflite
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import I32, I64
from verif.ops.layout.measuring import measuring, misreporting
from verif.ops.layout.reshaping import TFLITE_ANY_TYPE

_SLICED_IN_ONNX = "only ONNX gives a part of the shape"


class ShapeAttributes(Attributes):
    output: Literal["i32", "i64"] = "i32"
    start: int = 0
    """With `end`, it selects axes as a Python slice does. Only ONNX takes either."""
    end: int | None = None


def _output_type(call: Call[ShapeAttributes]) -> DType:
    return DType(call.attributes.output)


def lengths(call: Call[ShapeAttributes], shape: Shape) -> Array:
    return np.array(shape[call.attributes.start : call.attributes.end], _output_type(call).storage)


def _sliced(case: Case[ShapeAttributes]) -> str | None:
    return _SLICED_IN_ONNX if case.attributes.stated.keys() & {"start", "end"} else None


def _onnx_shape(write: Writer[ShapeAttributes], data: Value) -> Value:
    write.require_opset(15 if _sliced(write.case) else 13)
    start, end = write.attributes.stated.get("start"), write.attributes.end
    wide = write("Shape", data, result=I64, start=start, end=end)
    return wide if _output_type(write.case) is I64 else write("Cast", wide, to=I32)


def _ignoring(attribute: str, name: str, text: str) -> Fault:
    def wrong(case: Case) -> Array:
        return lengths(case.with_attributes(**{attribute: None}), input_shape(case))

    def differs(case: Case) -> bool:
        right = lengths(case, input_shape(case))
        return wrong(case).dtype != right.dtype or not np.array_equal(wrong(case), right)

    return Fault(name, text, lambda case, operands: [wrong(case)], differs)


_call, _fault = partial(call_of, ShapeAttributes), partial(misreporting, lengths)
_TFLITE = tflite("SHAPE", TFLITE_ANY_TYPE, options="ShapeOptions", outType=_output_type)


def _read_tflite(node: Reading) -> Call:
    output = node.type_attribute("outType", I32)
    require(output in (I32, I64), "its output must be i32 or i64")
    return node.call(ShapeAttributes, 0, output="i64" if output is I64 else "i32")


def _read_onnx(node: Reading) -> Call:
    start, end = node.attribute("start"), node.attribute("end")
    return node.call(ShapeAttributes, 0, output="i64", start=start, end=end)


SHAPE = measuring(
    "shape",
    ShapeAttributes,
    lengths,
    [
        tf("Shape", TYPES_WITH_I64, out_type=_output_type).unless(_sliced),
        _TFLITE.unless(_sliced),
        onnx(_onnx_shape, TYPES_WITH_I64).named("Shape"),
    ],
    directed=[
        _call((65540,)).with_dynamic(0),
        _call((3, 260), output="i64"),
        _call((2, 3, 4, 5), start=1, end=-1),
    ],
    sweep=[
        _call((2, 3, 4, 5), start=start, end=end).with_dynamic(1)
        for start, end in ((1, None), (None, 2), (-2, None), (-9, 9), (2, 1), (4, None), (0, 0))
    ],
    faults=[
        _fault(
            "declared_shape_reported",
            "an unknown length is reported as 1",
            lambda spec: tuple(map(abs, spec.declared_shape)),
        ),
        _fault("lengths_reversed", "the innermost length comes first", lambda s: s.shape[::-1]),
        _fault(
            "channels_first_reported",
            "a tensor of rank 4 is held channels first, and reported so",
            lambda s: tuple(s.shape[a] for a in (0, 3, 1, 2)) if len(s.shape) == 4 else s.shape,
        ),
        _fault(
            "length_of_16_bits",
            "a length wraps at 65,536",
            lambda spec: tuple(length % 2**16 for length in spec.shape),
        ),
        _fault(
            "row_padding_reported",
            "the last length is rounded up to a multiple of 4",
            lambda spec: (*spec.shape[:-1], *(n + -n % 4 for n in spec.shape[-1:])),
        ),
        _ignoring("start", "start_ignored", "the start of the part to report is ignored"),
        _ignoring("end", "end_ignored", "the end of the part to report is ignored"),
        _ignoring("output", "output_type_ignored", "the lengths are always i32"),
    ],
).extended(
    readers=[
        Reader("tflite", "SHAPE", _read_tflite, needs_only_shapes=True),
        Reader("onnx", "Shape", _read_onnx, needs_only_shapes=True),
    ],
    exemptions=[only_formats(["onnx"], _SLICED_IN_ONNX).of("start_ignored end_ignored")],
)
