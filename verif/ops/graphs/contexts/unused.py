"""Outputs that nothing reads, which a runtime may drop without harm to the others."""

from verif.core.call import Call
from verif.core.case import Case
from verif.ops.graphs.builder import Builder
from verif.ops.graphs.contexts.examples import Examples
from verif.ops.graphs.contexts.writing import operands_for


def unused(examples: Examples) -> list[Call]:
    case = max(examples.ranked(examples.usual_type), key=lambda each: len(each.outputs) > 1)
    if len(case.outputs) == 1:
        return [_with_dead_copy(case)]
    return [_without(case, 0).variant("first"), _without(case, -1).variant("last")]


def _without(case: Case, position: int) -> Call:
    graph = Builder(case.dtype)
    outputs = graph.add(case.op, case, operands_for(graph, case))
    return graph.call(*(each for each in outputs if each is not outputs[position]))


def _with_dead_copy(case: Case) -> Call:
    """The dead one comes first, so that the one that is merged into the other is the live one."""
    graph = Builder(case.dtype)
    operands = operands_for(graph, case)
    graph.add(case.op, case, operands)
    return graph.call(*graph.add(case.op, case, operands))
