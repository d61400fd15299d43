"""The call of one operator that an entry states."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.errors import InputError, spelt_as_known
from verif.core.rule import IllegalCall, require
from verif.core.tensor import Shape, TensorSpec, shape_name
from verif.generate.custom import tensors
from verif.generate.custom.attributes import parse_attributes
from verif.generate.custom.validation import blaming
from verif.ops import names_for, operator_named
from verif.ops.kit.operands import matched
from verif.ops.kit.operator import Operator
from verif.suite.schema import Document


@contextmanager
def naming_the_rule() -> Iterator[None]:
    try:
        yield
    except IllegalCall as error:
        raise InputError(f"the call breaks a rule: {error}") from error


def by_operator(word: str, case_of: Callable[[Operator], Case]) -> Case:
    """A name of several operators means the only one that takes the call."""

    def legal(name: str) -> Case:
        with naming_the_rule():
            return case_of(operator_named(name))

    first, *others = names = names_for(word)
    if not others:
        return legal(first)
    fitting = []
    for name in names:
        with suppress(InputError):
            fitting.append(legal(name))
    if len(fitting) != 1:
        raise InputError(f"{word} can be {' or '.join(names)}: name one of those")
    return fitting[0]


@cache
def data_patterns(op: str, dtype: DType) -> set[str]:
    cases = operator_named(op).cases()
    return {USUAL_DATA, *(c.data for c in cases if c.dtype is dtype and not c.expects_refusal)}


def invoked_call(operator: Operator, entry: Document, folder: Path) -> Call:
    count, given = int(entry.get("invocations", 1)), []
    for position, stated in enumerate(entry["inputs"]):
        with blaming(f"inputs[{position}]"):
            given.append(tensors.values_by_invocation(stated, folder, count))
    calls = [_call(operator, entry, values) for values in zip(*given, strict=True)]
    whole = with_outputs(operator, calls[0], entry.get("outputs", ())).invoked(count)
    return with_values(whole, [call.values for call in calls])


def with_values(call: Call, by_invocation: Sequence[Mapping[int, Array]]) -> Call:
    pairs = zip(call.by_invocation(range(len(call.operands))), by_invocation, strict=True)
    return call.but(values={at[k]: each for at, values in pairs for k, each in values.items()})


def _call(operator: Operator, entry: Document, given_values: Sequence[Array | None]) -> Call:
    dtype, inputs = DType(entry["dtype"]), list(entry["inputs"])
    require(dtype in operator.types, f"the type must be one of {', '.join(operator.types)}")
    attributes = parse_attributes(operator.attribute_classes, entry.get("attributes", {}))
    carried = carried_by(operator, attributes)
    values, shapes = {}, []
    for position, (stated, given) in enumerate(zip(inputs, given_values, strict=True)):
        with blaming(f"inputs[{position}]"):
            if given is not None:
                values[position] = given
            shapes.append(tensors.shape_of(stated, given))
    # The inputs that only carry attributes may be left out.
    carried_shapes = [each.shape for each in carried.values()]
    count = len(inputs) - len(carried)
    least = sum(operand.count != "optional" for operand in operator.operands)
    if count < least or shapes[count:] != carried_shapes:
        count, inputs, shapes = len(inputs), inputs + [{}] * len(carried), shapes + carried_shapes
    types = [allowed[0] for allowed in allowed_types(operator, dtype, count, carried)]

    specs = []
    for position, (stated, usual, shape) in enumerate(zip(inputs, types, shapes, strict=True)):
        with blaming(f"inputs[{position}]"):
            specs.append(tensors.spec_of(stated, usual, shape))
            if position in values:
                values[position] = tensors.stored(values[position], specs[-1].dtype)
    for position, (name, value) in enumerate(carried.items(), count):
        spec = specs[position]
        require(spec == TensorSpec(spec.dtype, spec.shape), f"the input for {name} must be plain")
        stored = spec.dtype.from_real(value) if spec.dtype.is_float else value
        is_same = np.array_equal(values.pop(position, stored), stored)
        require(is_same, f"the input for {name} must have that attribute's value")
    data = stated_data(operator, dtype, entry)
    return Call(dtype, tuple(specs), attributes, data=data, values=values)


def stated_data(operator: Operator, dtype: DType, entry: Document) -> str:
    if (data := entry.get("data", USUAL_DATA)) == USUAL_DATA:
        return USUAL_DATA
    return spelt_as_known("data", data, data_patterns(operator.name, dtype))


def allowed_types(
    operator: Operator, dtype: DType, count: int, parameters: Iterable[str]
) -> list[Sequence[DType]]:
    """For each of that many tensors and then each parameter, with the usual one first."""
    types = [operand.types_for(dtype) for operand in matched(operator.operands, count)]
    allowed = (operator.parameters[name] for name in parameters)
    return [*types, *((_usual_type(each, dtype), *each) for each in allowed)]


def _usual_type(allowed: Sequence[DType], dtype: DType) -> DType:
    """Of a parameter. One that can be real, as a limit can, is like the call's other numbers."""
    return dtype if allowed[0].is_float and dtype in allowed else allowed[0]


def carried_by(operator: Operator, attributes: Attributes) -> dict[str, Array]:
    """The values of the attributes that the models take as inputs."""
    names = attributes.run_time_inputs
    known = ", ".join(operator.parameters)
    require(set(names) <= set(operator.parameters), f"only {known} can be given at run time")
    require(len(set(names)) == len(names), "an attribute can be given at run time only once")
    for name in names:
        require(getattr(attributes, name, None) is not None, f"{name} must be stated to be fed")
    return {name: np.array(getattr(attributes, name)) for name in names}


def with_outputs(operator: Operator, call: Call, outputs: Sequence[Document]) -> Call:
    """A stated type can decide the rest, as in a conversion, so the operator sees it first."""
    if not outputs:
        return call
    if all("dtype" in stated for stated in outputs):
        call = call.but(outputs=tuple(TensorSpec(DType(each["dtype"]), ()) for each in outputs))
    inferred = operator.inferred(call)
    require(len(outputs) == len(inferred), f"the number of outputs must be {len(inferred)}")
    specs = []
    for index, (stated, spec) in enumerate(zip(outputs, inferred, strict=True)):
        with blaming(f"outputs[{index}]"):
            _require_shape(stated, spec.shape)
            specs.append(tensors.spec_of(stated, spec.dtype, spec.shape))
    return call.but(outputs=tuple(specs))


def _require_shape(stated: Document, shape: Shape) -> None:
    if tuple(stated.get("shape", shape)) != shape:
        raise InputError(f"its shape is {shape_name(shape)}, not {shape_name(stated['shape'])}")
