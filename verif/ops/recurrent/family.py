"""From a cell's equations to an operator."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from verif.core.answer import Computation
from verif.core.attributes import stated_type
from verif.core.call import Call
from verif.core.graph import Value
from verif.ops.kit.movement.family import form_tags
from verif.ops.kit.nodes.forms import onnx
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, F16, F32, I32
from verif.ops.recurrent import accuracy
from verif.ops.recurrent.attributes import REQUIRED_INPUTS, RULES, Recurrent, Signature
from verif.ops.recurrent.calls import Tables
from verif.ops.recurrent.defects import SHARED_DEFECTS
from verif.ops.recurrent.faults import Faults
from verif.ops.recurrent.reference import Layer
from verif.ops.recurrent.values import fill

_OPSET_OF_LAYOUT, _OPSET_OF_BF16 = 14, 22
_ROLES = ("optional_inputs", "outputs")
"""Our attributes for the places that a node leaves empty."""


def recurrent(
    layer: Layer, own_calls: Callable[[Tables, Operator], Iterable[Call]], **more: Any
) -> Operator:
    signature, tables = layer.signature, Tables(layer.signature)

    def calls(operator: Operator) -> Iterator[Call]:
        yield from tables.calls(operator)
        yield from (call.tagged("directed") for call in own_calls(tables, operator))

    # With `optional_inputs`, any of these can hold a later role, so `infer` checks their types.
    optional = [
        Operand(role, lambda dtype: (dtype, I32), "optional") for role in signature.optional_inputs
    ]
    return Operator(
        name=signature.op_type.lower(),
        operands=[*map(Operand, REQUIRED_INPUTS), *optional],
        attributes=signature.attributes,
        infer=signature.infer,
        check_values=partial(accuracy.check_values, layer),
        reference=partial(accuracy.reference, layer),
        computation=Computation.APPROXIMATED,
        tolerated_answers=accuracy.tolerated_answers(layer),
        forms=[onnx(partial(_onnx, signature), (F32, F16, BF16)).named(signature.op_type)],
        readers=[Reader("onnx", signature.op_type, partial(_read, signature))],
        calls=calls,
        random_calls=tables.random_calls,
        fill=partial(fill, layer),
        words=tables.words,
        tags=form_tags,
        rules=RULES,
        faults=Faults(layer).shared(),
        defects=SHARED_DEFECTS,
    ).extended(**more)


def _onnx(signature: Signature, write: Writer[Recurrent], *tensors: Value) -> list[Value]:
    case, stated = write.case, write.attributes.stated
    if "layout" in stated:
        write.require_opset(_OPSET_OF_LAYOUT)
    if case.dtype is BF16:
        write.require_opset(_OPSET_OF_BF16)
    given = signature.inputs_of(case, tensors)
    asked = dict(zip(signature.outputs_of(case), case.outputs, strict=True))
    inputs = _up_to_last((*REQUIRED_INPUTS, *signature.optional_inputs), given)
    outputs = _up_to_last(signature.outputs, asked)
    settings = {
        name: int(value) if isinstance(value, bool) else value
        for name, value in stated.items()
        if name not in _ROLES and value != ()
    }
    made = write.several(
        signature.op_type,
        *map(given.get, inputs),
        results=[asked.get(role, case.outputs[0]) for role in outputs],
        **settings,
    )
    for role, value in zip(outputs, made, strict=True):
        if role not in asked:  # ONNX leaves out an output by giving it no name.
            value.name = ""
    return [value for value in made if value.name]


def _read(signature: Signature, node: Reading) -> Call:
    optional = enumerate(signature.optional_inputs, len(REQUIRED_INPUTS))
    given = {role: position for position, role in optional if node.has(position)}
    asked = tuple(role for at, role in enumerate(signature.outputs) if node.has_output(at))
    stated: dict[str, Any] = {
        name: node.flag(name) if stated_type(field.type) is bool else node.attribute(name)
        for name, field in node.kind.fields().items()
        if name in node.node.attributes and name not in _ROLES
    }
    positions = *range(len(REQUIRED_INPUTS)), *given.values()
    call = node.call(node.kind, *positions, optional_inputs=tuple(given), **stated)
    return call.with_attributes(outputs=asked)


def _up_to_last(roles: tuple[str, ...], present: Iterable[str]) -> tuple[str, ...]:
    return roles[: max(map(roles.index, present)) + 1]
