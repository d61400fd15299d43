"""From one entry of a cases file to a case, and back."""

import hashlib
import json
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from verif.core.call import REFUSAL, USUAL_DATA, Call
from verif.core.case import Case
from verif.core.dag import GRAPH, Dag
from verif.core.errors import InputError
from verif.core.formats import FORMATS
from verif.core.rule import require
from verif.core.selection import CUSTOM_TAG, RANDOM_TAG, SMOKE_TAG
from verif.core.tensor import TensorSpec
from verif.generate.custom.calibration import fitted_to_results
from verif.generate.custom.calls import by_operator, invoked_call
from verif.generate.custom.graph_calls import graph_call
from verif.generate.custom.graph_values import require_bound
from verif.ops.kit.operator import Operator
from verif.suite.dag_entry import tensor_names
from verif.suite.schema import Document
from verif.suite.tensor_entry import quantization_entry

_ID_LENGTH = 130
"""Before its hash."""


def case_of_entry(entry: Document, folder: Path, seed: int) -> Case:
    """The entry must fit the schema. Its files are looked for in `folder`."""
    return by_operator(entry["op"], lambda operator: _case_of(operator, entry, folder, seed))


def _case_of(operator: Operator, entry: Document, folder: Path, seed: int) -> Case:
    call = (
        graph_call(entry, folder)
        if operator.name == GRAPH
        else invoked_call(operator, entry, folder)
    )
    call = call.tagged(*_stated_tags(entry))
    require(
        call.inputs or call.dag or _takes_constants_alone(operator),
        "at least one input must not be a constant",
    )
    case = operator.case_of(call.tagged(CUSTOM_TAG))
    case = case.but(id=_stated_id(case.op, entry["id"]) if "id" in entry else hashed_id(case, call))
    reasons = [operator.obstacle(case, name) for name in FORMATS]
    if all(reasons):
        each = "; ".join(f"{name}: {why}" for name, why in zip(FORMATS, reasons, strict=True))
        raise InputError(f"no format has a model of this call ({each})")
    if case.dag:
        require_bound(case, seed)
        return case
    if case.values or case.data != USUAL_DATA:
        operator.check_values(case, operator.operand_values(case, seed))
    if case.values and not any(spec.quantization for spec in call.outputs):
        case = fitted_to_results(operator, case, seed)
    return case


def _stated_tags(entry: Document) -> Sequence[str]:
    tags: Sequence[str] = entry.get("tags", ())
    if reserved := [tag for tag in tags if tag in (SMOKE_TAG, RANDOM_TAG, REFUSAL)]:
        raise InputError(f"only built-in cases can have the tag {reserved[0]}")
    return tags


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
def _takes_constants_alone(operator: Operator) -> bool:
    """Converters fold such a call away, except where the tables have one: on weights."""
    return any(not case.inputs and not case.expects_refusal for case in operator.cases())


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
    names = tensor_names(dag, [f"operand_{at}" for at in range(dag.operand_count)])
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
