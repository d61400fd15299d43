"""The nodes of a graph case as its `case.json` has them, and back."""

from collections.abc import Iterable, Sequence

from verif.core.attributes import Untyped
from verif.core.case import Case
from verif.core.dag import GRAPH, CallNode, Dag
from verif.core.dtypes import DType
from verif.core.errors import InputError, one_line
from verif.core.tensor import TensorSpec
from verif.suite.schema import Document
from verif.suite.tensor_entry import frozen, parse_spec, spec_entry


def tensor_names(dag: Dag, operand_names: Sequence[str]) -> list[str]:
    """By their numbers. `operand_names` may go on with those of later invocations."""
    count = sum(len(node.case.outputs) for node in dag.nodes)
    return [*operand_names[: dag.operand_count], *(f"value_{index}" for index in range(count))]


def dag_entry(dag: Dag, operand_names: Sequence[str]) -> Document:
    names = tensor_names(dag, operand_names)
    nodes = []
    for node, results in dag.with_results():
        case = node.case
        defaults = case.attributes.defaults(case)
        outputs = zip(results, case.outputs, strict=True)
        nodes.append(
            {
                "id": case.id,
                "op": case.op,
                "dtype": case.dtype,
                "attributes": case.attributes.stated,
                **({"defaults": defaults} if defaults else {}),
                **({"tags": case.tags} if case.tags else {}),
                "data": case.data,
                "inputs": [names[tensor] for tensor in node.inputs],
                "outputs": [{"name": names[at], **spec_entry(spec)} for at, spec in outputs],
            }
        )
    ranges = {name: ends for name, ends in zip(names, dag.ranges, strict=False) if ends}
    return {
        "nodes": nodes,
        "outputs": [names[tensor] for tensor in dag.outputs],
        **({"ranges": ranges} if ranges else {}),
    }


def with_parsed_dag(whole: Case, entry: Document, operand_names: Sequence[str]) -> Case:
    """`whole` is the case without its nodes. An `InputError` says how the two disagree."""
    later = len(whole.inputs) - len(whole.inputs) // whole.invocations
    if any(spec.constant for spec in whole.operands[len(whole.operands) - later :]):
        raise InputError("a constant stands among the inputs of a later invocation")
    first = whole.invocation()
    dag = parse_dag(entry, first.operands, operand_names)
    made = dict(enumerate((s for node in dag.nodes for s in node.case.outputs), dag.operand_count))
    if tuple(map(made.get, dag.outputs)) != first.outputs:
        raise InputError("the case's outputs are not those that the graph's nodes make")
    return whole.but(dag=dag)


def parse_dag(entry: Document, operands: Sequence[TensorSpec], operand_names: Sequence[str]) -> Dag:
    numbers: dict[str, int] = {}
    specs: list[TensorSpec] = []

    def define(names: Iterable[str], made: Iterable[TensorSpec]) -> None:
        for name, spec in zip(names, made, strict=False):
            if numbers.setdefault(name, len(specs)) != len(specs):
                raise InputError(f"the graph has two tensors named {one_line(name)}")
            specs.append(spec)

    def numbered(names: Sequence[str]) -> tuple[int, ...]:
        if unknown := [name for name in names if name not in numbers]:
            raise InputError(f"the graph uses the tensor {one_line(unknown[0])} before it is made")
        return tuple(numbers[name] for name in names)

    define(operand_names, operands)
    ranges = tuple(frozen(entry.get("ranges", {}).get(name)) for name in numbers)
    nodes = []
    for node in entry["nodes"]:
        inputs = numbered(node["inputs"])
        case = _parse_node(node, tuple(specs[tensor] for tensor in inputs))
        nodes.append(CallNode(case, inputs))
        define((output["name"] for output in node["outputs"]), case.outputs)
    return Dag(tuple(nodes), numbered(entry["outputs"]), ranges)


def _parse_node(node: Document, operands: tuple[TensorSpec, ...]) -> Case:
    if node["op"] == GRAPH:
        raise InputError("a node of the graph is itself a graph")
    return Case(
        id=node["id"],
        op=node["op"],
        dtype=DType(node["dtype"]),
        operands=operands,
        outputs=tuple(map(parse_spec, node["outputs"])),
        attributes=Untyped({key: frozen(each) for key, each in node["attributes"].items()}),
        tags=tuple(node.get("tags", ())),
        data=node["data"],
    )
