"""The nodes of a graph case as its `case.json` has them, and back."""

from collections.abc import Sequence

from verif.core.attributes import Untyped
from verif.core.case import Case
from verif.core.dag import CallNode, Dag
from verif.core.dtypes import DType
from verif.core.errors import InputError, one_line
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


def parse_dag(entry: Document, operands: Sequence[Document]) -> Dag:
    """`operands` are the entries of one invocation's."""
    numbers = {each["name"]: number for number, each in enumerate(operands)}
    specs = [parse_spec(each) for each in operands]

    def numbered(names: Sequence[str]) -> tuple[int, ...]:
        if unknown := [name for name in names if name not in numbers]:
            raise InputError(f"a graph uses the tensor {one_line(unknown[0])} before it is made")
        return tuple(numbers[name] for name in names)

    nodes = []
    for node in entry["nodes"]:
        inputs = numbered(node["inputs"])
        case = Case(
            id=node["op"],
            op=node["op"],
            dtype=DType(node["dtype"]),
            operands=tuple(specs[tensor] for tensor in inputs),
            outputs=tuple(map(parse_spec, node["outputs"])),
            attributes=Untyped({key: frozen(each) for key, each in node["attributes"].items()}),
            tags=tuple(node.get("tags", ())),
            data=node["data"],
        )
        nodes.append(CallNode(case, inputs))
        for output, spec in zip(node["outputs"], case.outputs, strict=True):
            numbers[output["name"]] = len(specs)
            specs.append(spec)
    ranges = (frozen(entry.get("ranges", {}).get(each["name"])) for each in operands)
    return Dag(tuple(nodes), numbered(entry["outputs"]), tuple(ranges))
