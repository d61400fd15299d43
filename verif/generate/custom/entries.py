"""From one entry of a cases file to a case, and back."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import REFUSAL, USUAL_DATA, Call
from verif.core.case import Case
from verif.core.dag import Dag
from verif.core.dtypes import Array, DType
from verif.core.errors import InputError, spelt_as_known
from verif.core.formats import FORMATS
from verif.core.rule import IllegalCall, require
from verif.core.selection import CUSTOM_TAG, RANDOM_TAG, SMOKE_TAG
from verif.core.tensor import Shape, TensorSpec, shape_name
from verif.generate.custom import tensors
from verif.generate.custom.attributes import parse_attributes
from verif.generate.custom.calibration import fitted_to_results
from verif.ops import names_for, operator_named
from verif.ops.kit.operands import matched
from verif.ops.kit.operator import Operator
from verif.suite.case_file import operand_names
from verif.suite.dag_entry import tensor_names
from verif.suite.schema import Document
from verif.suite.tensor_entry import quantization_entry

_ID_LENGTH = 130
"""Before its hash."""


def case_of_entry(entry: Document, folder: Path, seed: int) -> Case:
    """The entry must fit the schema. Its files are looked for in `folder`."""
    first, *others = names = names_for(entry["op"])
    if not others:
        return _case_of(operator_named(first), entry, folder, seed)
    fitting = []
    for name in names:
        with suppress(InputError):
            fitting.append(_case_of(operator_named(name), entry, folder, seed))
    if len(fitting) != 1:
        raise InputError(f"{entry['op']} can be {' or '.join(names)}: name one of those")
    return fitting[0]


def _case_of(operator: Operator, entry: Document, folder: Path, seed: int) -> Case:
    try:
        call = _invoked_call(operator, entry, folder)
        require(
            call.inputs or _takes_constants_alone(operator),
            "at least one input must not be a constant",
        )
        case = operator.case_of(call.tagged(CUSTOM_TAG))
        case = case.but(
            id=_stated_id(case.op, entry["id"]) if "id" in entry else hashed_id(case, call)
        )
        reasons = [operator.obstacle(case, name) for name in FORMATS]
        if all(reasons):
            each = "; ".join(f"{name}: {why}" for name, why in zip(FORMATS, reasons, strict=True))
            raise InputError(f"no format has a model of this call ({each})")
        if case.values or case.data != USUAL_DATA:
            operator.check_values(case, operator.operand_values(case, seed))
        if case.values and not any(spec.quantization for spec in call.outputs):
            case = fitted_to_results(operator, case, seed)
    except IllegalCall as error:
        raise InputError(f"the call breaks a rule: {error}") from error
    return case


def entry_of(op: str, call: Call) -> Document:
    """All that the call states, but for its values."""
    whole, invocations, call = call, call.invocations, call.invocation()
    entry = {
        "op": op,
        "dtype": call.dtype,
        "inputs": [_tensor_entry(spec, is_input=True) for spec in call.operands],
        "attributes": dict(sorted(call.attributes.stated.items())),
        "outputs": [_tensor_entry(spec, is_input=False) for spec in call.outputs],
        "data": call.data,
        **({"invocations": invocations} if invocations > 1 else {}),
    }
    if whole.dag:
        entry = {k: v for k, v in entry.items() if k not in ("attributes", "data")}
        entry |= _graph_keys(whole, whole.dag)
    plain: Document = json.loads(json.dumps(entry))
    return plain


@cache
def data_patterns(op: str, dtype: DType) -> set[str]:
    cases = operator_named(op).cases()
    return {USUAL_DATA, *(c.data for c in cases if c.dtype is dtype and not c.expects_refusal)}


@cache
def _takes_constants_alone(operator: Operator) -> bool:
    """Converters fold such a call away, except where the tables have one: on weights."""
    return any(not case.inputs and not case.expects_refusal for case in operator.cases())


@contextmanager
def blaming(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def _invoked_call(operator: Operator, entry: Document, folder: Path) -> Call:
    count, given = int(entry.get("invocations", 1)), []
    for position, stated in enumerate(entry["inputs"]):
        with blaming(f"inputs[{position}]"):
            given.append(tensors.values_by_invocation(stated, folder, count))
    calls = [_call(operator, entry, values) for values in zip(*given, strict=True)]
    whole = _with_outputs(operator, calls[0], entry.get("outputs", ())).invoked(count)
    positions = whole.by_invocation(range(len(whole.operands)))
    pairs = zip(positions, calls, strict=True)
    return whole.but(values={at[k]: each for at, call in pairs for k, each in call.values.items()})


def _call(operator: Operator, entry: Document, given_values: Sequence[Array | None]) -> Call:
    dtype, inputs = DType(entry["dtype"]), list(entry["inputs"])
    require(dtype in operator.types, f"the type must be one of {', '.join(operator.types)}")
    attributes = parse_attributes(operator.attribute_classes, entry.get("attributes", {}))
    carried = _carried(operator, attributes)
    values, shapes = {}, []
    for position, (stated, given) in enumerate(zip(inputs, given_values, strict=True)):
        with blaming(f"inputs[{position}]"):
            if given is not None:
                values[position] = given
            elif "shape" not in stated:
                raise InputError("give a shape, values or a file")
            shapes.append(tuple(map(int, stated["shape"])) if given is None else given.shape)
    # The inputs that only carry attributes may be left out.
    carried_shapes = [each.shape for each in carried.values()]
    count = len(inputs) - len(carried)
    least = sum(operand.count != "optional" for operand in operator.operands)
    if count < least or shapes[count:] != carried_shapes:
        count, inputs, shapes = len(inputs), inputs + [{}] * len(carried), shapes + carried_shapes
    types = [operand.types_for(dtype)[0] for operand in matched(operator.operands, count)]
    types += [_usual_type(operator.parameters[name], dtype) for name in carried]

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
    data = entry.get("data", USUAL_DATA)
    if data != USUAL_DATA:
        data = spelt_as_known("data", data, data_patterns(operator.name, dtype))
    tags = tuple(entry.get("tags", ()))
    if reserved := [tag for tag in tags if tag in (SMOKE_TAG, RANDOM_TAG, REFUSAL)]:
        raise InputError(f"only built-in cases can have the tag {reserved[0]}")
    return Call(dtype, tuple(specs), attributes, data=data, values=values, tags=tags)


def _usual_type(allowed: Sequence[DType], dtype: DType) -> DType:
    """Of a parameter. One that can be real, as a limit can, is like the call's other numbers."""
    return dtype if allowed[0].is_float and dtype in allowed else allowed[0]


def _carried(operator: Operator, attributes: Attributes) -> dict[str, Array]:
    """The values of the attributes that the models take as inputs."""
    names = attributes.run_time_inputs
    known = ", ".join(operator.parameters)
    require(set(names) <= set(operator.parameters), f"only {known} can be given at run time")
    require(len(set(names)) == len(names), "an attribute can be given at run time only once")
    for name in names:
        require(getattr(attributes, name, None) is not None, f"{name} must be stated to be fed")
    return {name: np.array(getattr(attributes, name)) for name in names}


def _with_outputs(operator: Operator, call: Call, outputs: Sequence[Document]) -> Call:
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


def _stated_id(op: str, stated: str) -> str:
    """It names a folder beside the manifest, and results of all operators share one folder."""
    if not re.fullmatch(rf"{op}_[A-Za-z0-9_.-]*[A-Za-z0-9]", stated):
        raise InputError(f"id must be {op}_ and then letters, digits, dots, hyphens or underscores")
    return stated


def hashed_id(case: Case, call: Call) -> str:
    """The operator's words, and a hash of the call as it was stated."""
    digest = hashlib.sha256(json.dumps(entry_of(case.op, call)).encode())
    digest.update(" ".join(call.tags).encode())
    for position, values in sorted(call.values.items()):
        digest.update(f"{position}:".encode() + values.tobytes())
    words = re.sub(r"[^A-Za-z0-9_.-]", "", case.id)[:_ID_LENGTH]
    return f"{words}_{digest.hexdigest()[:10]}"


def _graph_keys(call: Call, dag: Dag) -> Document:
    names = tensor_names(dag, operand_names(call))
    inputs, nodes = [], []
    turns = zip(*call.by_invocation(call.operands), strict=True)
    for name, ends, (spec, *later) in zip(names, dag.ranges, turns, strict=False):
        stated = {"name": name, **_tensor_entry(spec, is_input=True)}
        if any(each.shape != spec.shape for each in later):
            stated["later_shapes"] = [each.shape for each in later]
        inputs.append(stated | ({"range": ends} if ends else {}))
    for node, results in dag.with_results():
        own = entry_of(node.case.op, node.case)
        own["inputs"] = [names[tensor] for tensor in node.inputs]
        outputs = zip(results, own["outputs"], strict=True)
        nodes.append(own | {"outputs": [{"name": names[at], **each} for at, each in outputs]})
    return {"inputs": inputs, "nodes": nodes, "outputs": [names[each] for each in dag.outputs]}


def _tensor_entry(spec: TensorSpec, is_input: bool) -> Document:
    entry: Document = {"shape": spec.shape, "dtype": spec.dtype}
    if spec.quantization:
        entry["quantization"] = quantization_entry(spec.quantization)
    if spec.constant:
        entry["constant"] = True
    if spec.dynamic and is_input:
        entry["dynamic"] = spec.dynamic
    return entry
