"""Constant operands, which a runtime folds with other code than its kernels'."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.rule import IllegalCall
from verif.ops import operator_named
from verif.ops.graphs.builder import Builder, Tensor
from verif.ops.graphs.contexts.examples import Examples
from verif.ops.graphs.contexts.writing import Inapplicable, first_lossless, operands_for
from verif.ops.graphs.evaluation import rounds

_INTEGERS = (DType.I32, DType.I8)
_LIVE_RANGE = (0, 1)


def constant(examples: Examples) -> list[Call]:
    calls = list(_calls(examples))
    if not calls:
        raise Inapplicable("no format has a model of it with constant operands")
    return calls


def _calls(examples: Examples) -> Iterator[Call]:
    usual = examples.usual_type
    folded = [examples.best, *_with_other_attributes(examples)]
    for dtype in _INTEGERS:
        if dtype is not usual and examples.ranked(dtype):
            folded.append(examples.ranked(dtype)[-1])  # With luck, in yet another shape.
            break
    if usual is not DType.QI8:  # Where nothing is rounded, the scales play no part.
        folded += filter(rounds, examples.ranked(DType.QI8)[:1])
    for number, case in enumerate(folded):
        for frozen in _frozen(case, range(len(case.operands))):
            call = _folded(frozen)
            yield call.variant("other") if number and case.dtype is usual else call
    if _live_count(best := examples.best) > 1 and not best.operands[0].constant:
        for frozen in _frozen(best, [0]):
            graph = Builder(best.dtype)
            outputs = graph.add(best.op, frozen, operands_for(graph, frozen))
            yield graph.call(*outputs).variant("first")


def _with_other_attributes(examples: Examples) -> list[Case]:
    best, *others = examples.ranked(examples.usual_type)
    return [case for case in others if case.attributes != best.attributes][:1]


def _live_count(case: Case) -> int:
    return sum(not spec.constant for spec in case.tensors)


def _frozen(case: Case, positions: Collection[int]) -> Iterator[Case]:
    """The case with those operands constant, if it is legal so and has a model."""
    operator, specs = operator_named(case.op), enumerate(case.operands)
    operands = tuple(replace(s, constant=s.constant or at in positions) for at, s in specs)
    with suppress(IllegalCall):
        frozen = operator.case_of(case.but(operands=operands))
        if operator.formats_of(frozen):
            yield frozen


def _folded(case: Case) -> Call:
    """Some runtimes take no model without an input."""
    return first_lossless(case, [partial(_with_live, case, meet) for meet in (_joined, _apart)])


def _with_live(case: Case, meet: Callable[[Builder, Tensor], list[Tensor]]) -> Call:
    graph = Builder(case.dtype)
    first, *others = graph.add(case.op, case, operands_for(graph, case))
    return graph.call(*meet(graph, first), *others)


def _joined(graph: Builder, result: Tensor) -> list[Tensor]:
    live = graph.input(replace(result.spec, dynamic=()), _LIVE_RANGE)
    return [graph("concat" if result.shape else "stack", result, live, axis=0)]


def _apart(graph: Builder, result: Tensor) -> list[Tensor]:
    live = graph.input((2, 3), _LIVE_RANGE, DType.I32)
    return [result, graph("transpose", live, perm=(1, 0))]
