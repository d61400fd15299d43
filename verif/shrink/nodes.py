"""Removing a graph's nodes and outputs."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cached_property

from verif.core.case import Case
from verif.core.dag import CallNode, Dag
from verif.core.dtypes import Array
from verif.core.tensor import TensorSpec
from verif.generate.custom.subgraphs import needed_for, subgraph
from verif.ops import operator_named
from verif.ops.graphs.evaluation import dag_of, evaluated, invocations_of
from verif.shrink.draft import Draft
from verif.shrink.graph_draft import GraphDraft
from verif.shrink.legality import Legality
from verif.shrink.search import Search


class _Graph:
    """A failing graph, of which parts are taken."""

    def __init__(self, case: Case) -> None:
        self.case, self.dag = case, dag_of(case)
        self.results = [results for _, results in self.dag.with_results()]

    @cached_property
    def turns(self) -> list[list[tuple[TensorSpec, Array]]]:
        """Every tensor of each invocation, with its nearest values."""
        turns = []
        operands = [self.case.values[at] for at in range(len(self.case.operands))]
        for call, values in invocations_of(self.case, operands):
            made = (spec for node in dag_of(call).nodes for spec in node.case.outputs)
            specs = (*call.operands, *(replace(spec, constant=False) for spec in made))
            turns.append(list(zip(specs, evaluated(call, values), strict=True)))
        return turns

    @cached_property
    def dead(self) -> set[int]:
        """The places of the nodes that no output needs. A failure may, so they go on their own."""
        return set(range(len(self.results))) - needed_for(self.dag, set(self.dag.outputs))

    def part(
        self,
        outputs: Collection[int],
        *,
        dag: Dag | None = None,
        without: int | None = None,
        keeps_dead: bool = True,
        loose_are_constant: bool = False,
    ) -> Iterator[Draft]:
        """What makes the outputs, if any is left. `dag` has the same nodes, wired otherwise.

        What those nodes read of the one that they go without becomes an operand.
        """
        dag = dag or self.dag
        idle = {each for place in self.dead if keeps_dead for each in self.results[place]}
        places = sorted(needed_for(dag, {*outputs, *idle}, without))
        kept, read = subgraph(dag, places, outputs)
        if not kept.outputs:
            return
        first, *later = self.turns
        operands = [first[tensor] for tensor in read]
        for at, (spec, values) in enumerate(operands):
            if loose_are_constant and read[at] >= dag.operand_count:
                operands[at] = replace(spec, constant=True, dynamic=()), values
        fed = [each for each, (spec, _) in zip(read, operands, strict=True) if not spec.constant]
        operands += [turn[tensor] for turn in later for tensor in fed]
        part = self.case.but(
            operands=tuple(spec for spec, _ in operands),
            values={at: values for at, (_, values) in enumerate(operands)},
            dag=kept,
        )
        yield GraphDraft.of(part)

    def with_node(self, place: int, node: CallNode) -> Dag:
        return replace(
            self.dag, nodes=(*self.dag.nodes[:place], node, *self.dag.nodes[place + 1 :])
        )


def remove_nodes(search: Search) -> None:
    edits = (_dead_nodes, _first_nodes, _outputs, _last_nodes, _cut_loose, _bypassed, _inputs)
    for edit in edits:
        _while_it_helps(search, edit)
    _leave_the_graph(search)


def _while_it_helps(search: Search, edit: Callable[[_Graph], Iterator[Draft]]) -> None:
    while search.best.case.dag:
        if not any(search.attempt([draft]) for draft in edit(_Graph(search.best.case))):
            return


def _dead_nodes(graph: _Graph) -> Iterator[Draft]:
    if graph.dead:
        yield from graph.part(graph.dag.outputs, keeps_dead=False)


def _first_nodes(graph: _Graph) -> Iterator[Draft]:
    """An intermediate becomes the output. The earliest that is wrong needs the fewest nodes."""
    for results in graph.results:
        yield from graph.part(results)


def _outputs(graph: _Graph) -> Iterator[Draft]:
    for dropped in graph.dag.outputs:
        yield from graph.part([each for each in graph.dag.outputs if each != dropped])


def _last_nodes(graph: _Graph) -> Iterator[Draft]:
    """A node that nothing reads goes, and the intermediates that it read become outputs."""
    for place, node in enumerate(graph.dag.nodes):
        if not any(map(graph.dag.readers, graph.results[place])):
            yield from graph.part([*graph.dag.outputs, *node.inputs], without=place)


def _cut_loose(graph: _Graph) -> Iterator[Draft]:
    """A node's results become run-time inputs, or else constants, with the values that they had."""
    for is_constant in (False, True):
        for place in reversed(range(len(graph.results))):
            yield from graph.part(graph.dag.outputs, without=place, loose_are_constant=is_constant)


def _bypassed(graph: _Graph) -> Iterator[Draft]:
    """Whatever read a node's result reads an input of that type and shape."""
    for node, results in graph.dag.with_results():
        made = node.case.outputs[0]
        for tensor, spec in zip(node.inputs, node.case.operands, strict=True):
            if len(results) == 1 and (spec.dtype, spec.shape) == (made.dtype, made.shape):
                dag = _redirected(graph.dag, results[0], tensor)
                yield from graph.part(dag.outputs, dag=dag)


def _redirected(dag: Dag, old: int, new: int) -> Dag:
    def redirected(tensors: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(new if tensor == old else tensor for tensor in tensors)

    nodes = tuple(CallNode(node.case, redirected(node.inputs)) for node in dag.nodes)
    return replace(dag, nodes=nodes, outputs=redirected(dag.outputs))


def _inputs(graph: _Graph) -> Iterator[Draft]:
    """A node loses its run-time parameters, or one input such as a bias."""
    for place, node in enumerate(graph.dag.nodes):
        for fewer in _with_fewer_inputs(node):
            yield from graph.part(graph.dag.outputs, dag=graph.with_node(place, fewer))


def _with_fewer_inputs(node: CallNode) -> Iterator[CallNode]:
    case, count = node.case, len(node.case.tensors)
    for name in case.attributes.stated if case.parameters else ():
        others = {key: value for key, value in case.attributes.stated.items() if key != name}
        if case.attributes.takes(others):
            plain = case.with_attributes(**{name: None}).but(operands=case.tensors)
            if not plain.parameters:
                yield CallNode(plain, node.inputs[:count])
    for at in reversed(range(count) if count > 1 else ()):
        fewer = case.but(operands=case.operands[:at] + case.operands[at + 1 :])
        yield CallNode(fewer, node.inputs[:at] + node.inputs[at + 1 :])


def _leave_the_graph(search: Search) -> None:
    """The last node becomes a case of its own operator, unless it fails only as a graph."""
    case = search.best.case
    if case.dag is None or len(case.dag.nodes) > 1:
        return
    (node,) = case.dag.nodes
    first, *later = ([turn[tensor] for tensor in node.inputs] for turn in _Graph(case).turns)
    if all(spec.constant for spec, _ in first):
        first[0] = replace(first[0][0], constant=False), first[0][1]
    operands = [*first, *(each for turn in later for each in turn if not each[0].constant)]
    alone = node.case.but(
        operands=tuple(spec for spec, _ in operands),
        values={at: values for at, (_, values) in enumerate(operands)},
        outputs=node.case.outputs * case.invocations,
        invocations=case.invocations,
    )
    former = search.legality
    search.legality = Legality(operator_named(alone.op), alone, former.formats, former.seed)
    if not search.attempt([Draft.of(alone)]):
        search.legality = former
