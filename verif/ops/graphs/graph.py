"""graph: a call whose nodes are calls of other operators."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from verif.core.answer import Answer
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dag import GRAPH, CallNode
from verif.core.defect import Defect
from verif.core.dtypes import Arrays, DType
from verif.ops import operator_named, typed
from verif.ops.graphs import answers, carrying, data, inference, models
from verif.ops.graphs.composing.goals import Scope, random_call
from verif.ops.graphs.contexts import context_calls
from verif.ops.graphs.defects import DEFECTS, defects_of_nodes
from verif.ops.graphs.evaluation import dag_of
from verif.ops.graphs.faults import FAULTS
from verif.ops.graphs.patterns import pattern_calls
from verif.ops.graphs.random_set import fixed_calls
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BOOL, F16, F32, I8, I32, QI8, QI16, QU8

_TYPES = (F32, F16, I8, I32, BOOL, QI8, QU8, QI16)
_NAMED_NODES, _LONGEST_NAMES = 8, 110


class _GraphOperator(Operator):
    """What an operator lists for itself, this one takes from a case's nodes."""

    def typed(self, case: Case) -> Case:
        dag = dag_of(case)
        nodes = tuple(CallNode(_typed_node(node.case), node.inputs) for node in dag.nodes)
        return super().typed(case).but(dag=replace(dag, nodes=nodes))

    def answers(self, case: Case, operands: Arrays, formats: Sequence[str]) -> list[Answer]:
        return answers.answers(case, operands, formats)

    def emulations(self, case: Case) -> set[str]:
        nodes = (node.case for node in dag_of(case).nodes)
        return {name for node in nodes for name in operator_named(node.op).emulations(node)}

    def defects_in(self, case: Case, operands: Arrays = ()) -> list[Defect]:
        return [*super().defects_in(case), *defects_of_nodes(case, operands)]


def _typed_node(stored: Case) -> Case:
    """Only its operator knows in which formats its attributes have their meaning."""
    case = typed(stored)
    formats = operator_named(case.op).meant_for(case)
    return case.but(meant_for=tuple(name for name in case.meant_for if name in formats))


def _calls(operator: Operator) -> Iterator[Call]:
    yield from pattern_calls()
    yield from context_calls()
    yield from fixed_calls()


def _words(call: Call) -> Sequence[str]:
    """A built-in graph is named by its label alone."""
    return () if call.label else ["_".join(dag_of(call).ops[:_NAMED_NODES])[:_LONGEST_NAMES]]


GRAPH_OPERATOR = _GraphOperator(
    name=GRAPH,
    operands=[Operand("inputs", tuple(DType), count="one or more")],
    freely_quantized=("inputs", "output"),
    infer=inference.infer,
    calibrate=inference.with_inferred_nodes,
    check_values=answers.require_bounds,
    keeps_state=True,
    reference=answers.reference,
    computation=carrying.computation,
    forms=models.forms(_TYPES),
    calls=_calls,
    random_calls=lambda operator, stream: [random_call(stream, Scope())],
    fill=data.fill,
    words=_words,
    tags=lambda call: [GRAPH, *(tag for node in dag_of(call).nodes for tag in node.case.tags)],
    faults=FAULTS,
    defects=DEFECTS,
)
