"""What shape and rank share: they read no element."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from verif.core.answer import Expected
from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.fault import Fault
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.kit.calls import call_of, input_shape, usual_words
from verif.ops.kit.faults import EMPTY_TENSOR_REFUSED, RANK_5_REFUSED, UNKNOWN_LENGTH_REFUSED
from verif.ops.kit.movement.family import form_tags, in_types
from verif.ops.kit.movement.nodes import within_tflite_quantization
from verif.ops.kit.nodes.forms import Form
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import CLASSIC, random_shape, with_rank
from verif.ops.kit.types import F32, I32, I64, QI8

Measure = Callable[[Call, Shape], Array]
"""From the call and its input's shape to the result."""

_DIRECTED = ((), (1, 5, 1), (2, 3, 4, 5), (2, 3, 1, 4, 5, 2), (3, 0, 2))
_FED_TO_ONE_MODEL = ((2, 3, 5), (7, 3, 1))


def misreporting(
    measure: Measure, name: str, text: str, seen: Callable[[TensorSpec], Shape]
) -> Fault:
    """The device holds the input with another shape."""

    def wrong(case: Case) -> Array:
        return measure(case, seen(case.operands[0]))

    def differs(case: Case) -> bool:
        return not np.array_equal(wrong(case), measure(case, input_shape(case)))

    return Fault(name, text, lambda case, operands: [wrong(case)], differs)


def measuring(
    name: str,
    attributes: type[Attributes],
    measure: Measure,
    forms: Sequence[Form],
    faults: Sequence[Fault],
    directed: Sequence[Call] = (),
    sweep: Sequence[Call] = (),
) -> Operator:
    plain, fault = partial(call_of, attributes), partial(misreporting, measure)

    def infer(call: Call) -> list[TensorSpec]:
        result = measure(call, input_shape(call))
        return [TensorSpec(I64 if result.dtype == I64.storage else I32, result.shape)]

    def calls(operator: Operator) -> Iterator[Call]:
        yield from in_types(operator, map(plain, CLASSIC), (F32, I32), "classic")
        unknown = (plain(shape).with_dynamic(0, 2) for shape in _FED_TO_ONE_MODEL)
        every = (*map(plain, _DIRECTED), *unknown, *directed)
        yield from in_types(operator, every, operator.types, "directed")
        yield from in_types(operator, sweep, (F32, QI8), "sweep")

    def random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
        shape = random_shape(stream, 1, 5)
        call = plain(shape).with_dynamic(stream.integer(0, len(shape) - 1))
        return in_types(operator, [call], operator.types)

    def words(call: Call) -> Iterator[str]:
        yield from usual_words(call)
        yield "" if call.attributes.stated or call.operands[0].dynamic else "static"

    return Operator(
        name=name,
        operands=[Operand("data")],
        attributes=attributes,
        infer=infer,
        reference=lambda case, operands: [Expected(measure(case, input_shape(case)))],
        response=RISING,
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
