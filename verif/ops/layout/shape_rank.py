"""shape and rank: the lengths of a tensor's axes, and their number. They read no element."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Literal

import numpy as np

from verif.core.answer import Expected
from verif.core.attributes import Attributes, NoAttributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, DType
from verif.core.fault import Fault, only_formats
from verif.core.graph import Value
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.calls import call_of, input_shape, usual_words
from verif.ops.kit.faults import EMPTY_TENSOR_REFUSED, RANK_5_REFUSED, UNKNOWN_LENGTH_REFUSED
from verif.ops.kit.movement.family import TYPES, form_tags, in_types
from verif.ops.kit.movement.nodes import within_tflite_quantization
from verif.ops.kit.nodes.forms import Form, onnx, tf, tflite
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import CLASSIC, random_shape, with_rank
from verif.ops.kit.types import F32, I32, I64, QI8
from verif.ops.layout.reshape_expand_dims import TFLITE_ANY_TYPE

Measure = Callable[[Call, Shape], Array]
"""From the call and its input's shape to the result."""

_DIRECTED = ((), (1, 5, 1), (2, 3, 4, 5), (2, 3, 1, 4, 5, 2), (3, 0, 2))
_FED_TO_ONE_MODEL = ((2, 3, 5), (7, 3, 1))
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


def rank(call: Call, shape: Shape) -> Array:
    return np.array(len(shape), I32.storage)


def _sliced(case: Case[ShapeAttributes]) -> str | None:
    return _SLICED_IN_ONNX if case.attributes.stated.keys() & {"start", "end"} else None


def _onnx_shape(write: Writer[ShapeAttributes], data: Value) -> Value:
    write.require_opset(15 if _sliced(write.case) else 13)
    start, end = write.attributes.stated.get("start"), write.attributes.end
    wide = write("Shape", data, result=I64, start=start, end=end)
    return wide if _output_type(write.case) is I64 else write("Cast", wide, to=I32)


def _onnx_rank(write: Writer, data: Value) -> Value:
    return write("Cast", write("Size", write("Shape", data, result=I64)), to=I32)


def _misreporting(
    measure: Measure, name: str, text: str, seen: Callable[[TensorSpec], Shape]
) -> Fault:
    """The device holds the input with another shape."""

    def wrong(case: Case) -> Array:
        return measure(case, seen(case.operands[0]))

    def differs(case: Case) -> bool:
        return not np.array_equal(wrong(case), measure(case, input_shape(case)))

    return Fault(name, text, lambda case, operands: [wrong(case)], differs)


def _ignoring(attribute: str, name: str, text: str) -> Fault:
    def wrong(case: Case) -> Array:
        return lengths(case.with_attributes(**{attribute: None}), input_shape(case))

    def differs(case: Case) -> bool:
        right = lengths(case, input_shape(case))
        return wrong(case).dtype != right.dtype or not np.array_equal(wrong(case), right)

    return Fault(name, text, lambda case, operands: [wrong(case)], differs)


def _measuring(
    name: str,
    attributes: type[Attributes],
    measure: Measure,
    forms: Sequence[Form],
    faults: Sequence[Fault],
    directed: Sequence[Call] = (),
    sweep: Sequence[Call] = (),
) -> Operator:
    plain, fault = partial(call_of, attributes), partial(_misreporting, measure)

    def infer(call: Call) -> list[TensorSpec]:
        result = measure(call, input_shape(call))
        return [TensorSpec(I64 if result.dtype == I64.storage else I32, result.shape)]

    def calls(operator: Operator) -> Iterator[Call]:
        yield from in_types(operator, map(plain, CLASSIC), (F32, I32), "classic")
        unknown = (plain(shape).with_dynamic(0, 2) for shape in _FED_TO_ONE_MODEL)
        every = (*map(plain, _DIRECTED), *unknown, *directed)
        yield from in_types(operator, every, TYPES, "directed")
        yield from in_types(operator, sweep, (F32, QI8), "sweep")

    def random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
        shape = random_shape(stream, 1, 5)
        call = plain(shape).with_dynamic(stream.integer(0, len(shape) - 1))
        return in_types(operator, [call], TYPES)

    def words(call: Call) -> Iterator[str]:
        yield from usual_words(call)
        yield "" if call.attributes.stated or call.operands[0].dynamic else "static"

    return Operator(
        name=name,
        operands=[Operand("data")],
        attributes=attributes,
        infer=infer,
        reference=lambda case, operands: [Expected(measure(case, input_shape(case)))],
        forms=within_tflite_quantization(forms),
        calls=calls,
        random_calls=random_calls,
        words=words,
        tags=form_tags,
        faults=[
            fault(
                "padded_to_rank_4",
                "the leading axes that bring a tensor to rank 4 are reported",
                lambda spec: with_rank(spec.shape, 4),
            ),
            fault(
                "unit_axes_dropped",
                "axes of length 1 are not reported",
                lambda spec: tuple(length for length in spec.shape if length != 1),
            ),
            fault("scalar_as_vector", "a scalar has one axis", lambda spec: spec.shape or (1,)),
            fault(
                "only_four_axes_reported",
                "only the last four axes are reported",
                lambda spec: spec.shape[-4:],
            ),
            fault(
                "empty_tensor_as_vector",
                "a tensor without elements has the shape [0]",
                lambda spec: spec.shape if spec.size else (0,),
            ),
            RANK_5_REFUSED,
            EMPTY_TENSOR_REFUSED,
            UNKNOWN_LENGTH_REFUSED,
            *faults,
        ],
    )


_call, _fault = partial(call_of, ShapeAttributes), partial(_misreporting, lengths)
_TFLITE = tflite("SHAPE", TFLITE_ANY_TYPE, options="ShapeOptions", outType=_output_type)
SHAPE = _measuring(
    "shape",
    ShapeAttributes,
    lengths,
    [
        tf("Shape", TYPES, out_type=_output_type).unless(_sliced),
        _TFLITE.unless(_sliced),
        onnx(_onnx_shape, TYPES).named("Shape"),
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
).extended(exemptions=[only_formats(["onnx"], _SLICED_IN_ONNX).of("start_ignored end_ignored")])
RANK = _measuring(
    "rank",
    NoAttributes,
    rank,
    [
        tf("Rank", TYPES),
        tflite("RANK", TFLITE_ANY_TYPE, options="RankOptions"),
        onnx(_onnx_rank, TYPES),
    ],
    faults=[
        _misreporting(
            rank,
            "unknown_axes_not_counted",
            "an axis of unknown length is not counted",
            lambda spec: tuple(length for length in spec.declared_shape if length >= 0),
        )
    ],
)
