"""Some of a graph's nodes, as a graph of their own."""

from collections.abc import Iterable, Sequence

from verif.core.dag import CallNode, Dag


def needed_for(dag: Dag, tensors: set[int], without: int | None = None) -> set[int]:
    """The places of the nodes that the tensors depend on, other than by way of that one."""
    places, wanted = set(), set(tensors)
    for place, (node, results) in reversed(list(enumerate(dag.with_results()))):
        if place != without and wanted.intersection(results):
            places.add(place)
            wanted.update(node.inputs)
    return places


def subgraph(dag: Dag, places: Sequence[int], outputs: Iterable[int]) -> tuple[Dag, list[int]]:
    """With those of the outputs that the nodes make. Also, the tensors that are its operands."""
    everything = list(dag.with_results())
    kept = [everything[place] for place in places]
    made = [tensor for _, results in kept for tensor in results]
    read = sorted({tensor for node, _ in kept for tensor in node.inputs}.difference(made))
    number = {tensor: index for index, tensor in enumerate([*read, *made])}
    nodes = (CallNode(node.case, tuple(number[each] for each in node.inputs)) for node, _ in kept)
    left = tuple(number[tensor] for tensor in dict.fromkeys(outputs) if tensor in made)
    return Dag(tuple(nodes), left, (None,) * len(read)), read
