"""const: a model without inputs, whose output is a tensor that it embeds."""

from collections.abc import Iterable, Iterator

from verif.core.call import Call
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.kit.calls import input_shape
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import FP8, I4, U4
from verif.ops.layout import identity


def _infer(call: Call) -> list[TensorSpec]:
    require(call.operands[0].constant, "the input must be a constant")
    return [call.output(input_shape(call))]


def _onnx(write: Writer, data: Value) -> Value:
    return write("Constant", result=data.spec, value=data)


def _embedded(calls: Iterable[Call]) -> Iterator[Call]:
    return (call.with_operand(0, constant=True) for call in calls)


_FORMS = [
    *(form.named("Constant") for form in identity.onnx_forms(_onnx, (*FP8, I4, U4))),
    # The serializer declares each constant with a CONST.
    identity.tosa_form(lambda write, data: data).named("CONST"),
]
CONST = identity.passing_on("const", _FORMS, identity.TABLES).extended(
    infer=_infer,
    calls=lambda operator: _embedded(identity.TABLES.calls(operator)),
    random_calls=lambda operator, stream: _embedded(identity.TABLES.random_calls(operator, stream)),
)
