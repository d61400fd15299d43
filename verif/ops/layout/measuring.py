"""shape and rank, which read no element."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.fault import Exemption, Fault, only_formats
from verif.core.graph import Value
from verif.ops.kit.operator import Operator
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.faults import EMPTY_TENSOR_REFUSED, RANK_5_REFUSED, UNKNOWN_LENGTH_REFUSED
from verif.ops.kit.movement.call import Call, call, case_of
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.movement.nodes import native
from verif.ops.kit.nodes.forms import Form, builders, onnx, tf, tflite
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import CLASSIC, random_shape, with_rank
from verif.ops.kit.types import F32, I32, I64, QI8
from verif.ops.layout.reshaping import TFLITE_ANY_TYPE

Measure = Callable[[Case, Shape], ArrayLike]
"""From the case and its input's shape to the result."""

_SLICED_IN_ONNX = "only ONNX gives a part of the shape"
_DIRECTED = (
    call(()),
    call((1, 5, 1)),
    call((2, 3, 4, 5)),
    call((2, 3, 1, 4, 5, 2)),
    call((3, 0, 2)),
    # One model, fed two shapes.
    *(call(shape).but(dynamic=(0, 2)) for shape in ((2, 3, 5), (7, 3, 1))),
)
_PART = (2, 3, 4, 5)


def _shape(case: Case, shape: Shape) -> Shape:
    return shape[case.attributes.get("start") : case.attributes.get("end")]


def _rank(case: Case, shape: Shape) -> int:
    return len(shape)


def _output_type(case: Case) -> DType:
    return case.outputs[0].dtype


def _sliced(case: Case) -> str | None:
    return _SLICED_IN_ONNX if case.attributes.keys() & {"start", "end"} else None


def _in_output_type(write: Writer, value: Value) -> Value:
    return value if _output_type(write.case) is I64 else write("Cast", value, to=I32)


def _onnx_shape(write: Writer, data: Value) -> Value:
    limits = {name: write.case.attributes.get(name) for name in ("start", "end")}
    write.require_opset(15 if _sliced(write.case) else 13)
    return _in_output_type(write, write("Shape", data, result=I64, **limits))


def _onnx_rank(write: Writer, data: Value) -> Value:
    return _in_output_type(write, write("Size", write("Shape", data, result=I64)))


def _fault(name: str, text: str, wrong: Measure, right: Measure, *exemptions: Exemption) -> Fault:
    def result(case: Case) -> ArrayLike:
        return wrong(case, case.operands[0].shape)

    return Fault(
        name,
        text,
        lambda case, operands: [np.array(result(case), _output_type(case).storage)],
        lambda case: result(case) != right(case, case.operands[0].shape),
        exemptions,
    )


def _seeing(right: Measure, name: str, text: str, seen: Callable[[TensorSpec], Shape]) -> Fault:
    """The device holds the input with another shape."""
    return _fault(name, text, lambda case, _: right(case, seen(case.operands[0])), right)


def _operator(
    name: str,
    measure: Measure,
    forms: Sequence[Form],
    directed: Sequence[Call] = (),
    sweep: Sequence[Call] = (),
    faults: Sequence[Fault] = (),
) -> Operator:
    def cases_of(calls: Iterable[Call], types: Sequence[DType], *tags: str) -> Iterator[Case]:
        for use in calls:
            for dtype in types:
                case = case_of(name, use, dtype, (), *tags)
                shape = np.shape(measure(case, case.operands[0].shape))
                output = TensorSpec(DType(use.attributes.get("output", I32)), shape)
                plain = f"{case.id}_static" if not (use.attributes or use.dynamic) else case.id
                yield replace(case, id=plain, outputs=(output,))

    def cases() -> Iterator[Case]:
        yield from cases_of(map(call, CLASSIC), (F32, I32), "classic")
        yield from cases_of((*_DIRECTED, *directed), TYPES, "directed")
        yield from cases_of(sweep, (F32, QI8), "sweep")

    def random_cases(stream: Stream) -> Iterator[Case]:
        shape = random_shape(stream, 1, 5)
        return cases_of([call(shape).but(dynamic=(stream.integer(0, len(shape) - 1),))], TYPES)

    shared = [
        _seeing(
            measure,
            "padded_to_rank_4",
            "the leading axes that bring a tensor to rank 4 are reported",
            lambda spec: with_rank(spec.shape, 4),
        ),
        _seeing(
            measure,
            "unit_axes_dropped",
            "axes of length 1 are not reported",
            lambda spec: tuple(length for length in spec.shape if length != 1),
        ),
        _seeing(
            measure, "scalar_as_vector", "a scalar has one axis", lambda spec: spec.shape or (1,)
        ),
        _seeing(
            measure,
            "only_four_axes_reported",
            "only the last four axes are reported",
            lambda spec: spec.shape[-4:],
        ),
        _seeing(
            measure,
            "empty_tensor_as_vector",
            "a tensor without elements has the shape [0]",
            lambda spec: spec.shape if spec.size else (0,),
        ),
    ]
    return Operator(
        name,
        cases,
        random_cases,
        lambda case, operands: [
            Expected(np.array(measure(case, operands[0].shape), _output_type(case).storage))
        ],
        builders(forms),
        faults=[*shared, *faults, RANK_5_REFUSED, EMPTY_TENSOR_REFUSED, UNKNOWN_LENGTH_REFUSED],
    )


SHAPE = _operator(
    "shape",
    _shape,
    [
        tf(native("Shape", out_type=_output_type), TYPES).unless(_sliced),
        tflite(
            native("SHAPE", options="ShapeOptions", outType=_output_type), TFLITE_ANY_TYPE
        ).unless(_sliced),
        onnx(_onnx_shape, TYPES),
    ],
    directed=[
        call((65540,)).but(dynamic=(0,)),
        call((3, 260), output="i64"),
        call(_PART, start=1, end=-1),
    ],
    sweep=[
        call(_PART, start=start, end=end).but(dynamic=(1,))
        for start, end in ((1, None), (None, 2), (-2, None), (-9, 9), (2, 1), (4, None), (0, 0))
    ],
    faults=[
        *(
            _seeing(_shape, *each)
            for each in (
                (
                    "declared_shape_reported",
                    "an unknown length is reported as 1",
                    lambda spec: tuple(map(abs, spec.declared_shape)),
                ),
                ("lengths_reversed", "the innermost length comes first", lambda s: s.shape[::-1]),
                (
                    "channels_first_reported",
                    "a tensor of rank 4 is held channels first, and reported so",
                    lambda s: (
                        tuple(s.shape[a] for a in (0, 3, 1, 2)) if len(s.shape) == 4 else s.shape
                    ),
                ),
                (
                    "length_of_16_bits",
                    "a length wraps at 65,536",
                    lambda spec: tuple(length % 2**16 for length in spec.shape),
                ),
                (
                    "row_padding_reported",
                    "the last length is rounded up to a multiple of 4",
                    lambda spec: (*spec.shape[:-1], *(n + -n % 4 for n in spec.shape[-1:])),
                ),
            )
        ),
        *(
            _fault(
                f"{name}_ignored",
                f"the {name} of the part to report is ignored",
                wrong,
                _shape,
                only_formats(("onnx",), _SLICED_IN_ONNX),
            )
            for name, wrong in (
                ("start", lambda case, shape: shape[: case.attributes.get("end")]),
                ("end", lambda case, shape: shape[case.attributes.get("start") :]),
            )
        ),
        Fault(
            "output_type_ignored",
            "the lengths are always i32",
            lambda case, operands: [np.array(_shape(case, operands[0].shape), I32.storage)],
            lambda case: _output_type(case) is I64,
        ),
    ],
)

RANK = _operator(
    "rank",
    _rank,
    [
        tf(native("Rank"), TYPES),
        tflite(native("RANK", options="RankOptions"), TFLITE_ANY_TYPE),
        onnx(_onnx_rank, TYPES),
    ],
    faults=[
        _seeing(
            _rank,
            "unknown_axes_not_counted",
            "an axis of unknown length is not counted",
            lambda spec: tuple(length for length in spec.declared_shape if length >= 0),
        )
    ],
)
