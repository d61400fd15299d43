"""Constant operands, which a runtime folds with other code than its kernels'."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from verif.core.answer import Computation
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.rule import IllegalCall
from verif.ops import operator_named
from verif.ops.graphs.builder import Builder
from verif.ops.graphs.contexts.examples import Examples
from verif.ops.graphs.contexts.writing import (
    Inapplicable,
    alone,
    first_lossless,
    operands_for,
    require_bounds_on_sample,
)
from verif.ops.graphs.evaluation import computation_of, rounds

_LIVE_RANGE = (0, 1)


def constant(examples: Examples) -> list[Call]:
    calls = list(_calls(examples))
    if not calls:
        raise Inapplicable("no format has a model of it with constant operands")
    return calls


def _calls(examples: Examples) -> Iterator[Call]:
    best = examples.best
    for case in (best, *_further(examples)):
        for frozen in _frozen(case, range(len(case.operands))):
            call = _folded(frozen)
            yield call.variant("other") if case is not best and case.dtype is best.dtype else call
    if _live_count(best) > 1 and not best.operands[0].constant:
        for frozen in _frozen(best, [0]):
            yield alone(frozen).variant("first")


def _further(examples: Examples) -> Iterator[Case]:
    """Calls in i32, with other attributes, and quantized."""
    best, *others = examples.ranked(examples.usual_type)
    integers = [] if best.dtype is DType.I32 else examples.ranked(DType.I32)[-1:]
    yield from integers
    # Moving is the same in every type, so there the integer call serves for both.
    if not (_moves(best) and any(case.attributes != best.attributes for case in integers)):
        yield from [case for case in others if case.attributes != best.attributes][:1]
    if best.dtype is not DType.QI8 and not _moves(best):
        yield from filter(rounds, examples.ranked(DType.QI8)[:1])


def _moves(case: Case) -> bool:
    return computation_of(case) is Computation.MOVED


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
    """With a live input, since some runtimes take no model without one."""
    return first_lossless(case, [partial(_joined, case), partial(_apart, case)])


def _joined(case: Case) -> Call:
    graph = Builder(case.dtype)
    first, *others = graph.add(case.op, case, operands_for(graph, case))
    live = graph.input(replace(first.spec, dynamic=()), _LIVE_RANGE)
    call = graph.call(graph("concat" if first.shape else "stack", first, live, axis=0), *others)
    if _may_be_open(case):
        require_bounds_on_sample(call)
    return call


def _may_be_open(case: Case) -> bool:
    """Whether integers may leave a result so uncertain that no node can read it.

    A mean of them may be rounded either way, and what follows the end of a sequence is anything.
    """
    if _moves(case):
        return False
    plain = (s.dtype for s in (*case.tensors, case.outputs[0]) if not s.quantization)
    return any(not dtype.is_float and dtype is not DType.BOOL for dtype in plain)


def _apart(case: Case) -> Call:
    graph = Builder(case.dtype)
    results = graph.add(case.op, case, operands_for(graph, case))
    live = graph.input((2, 3), _LIVE_RANGE, DType.I32)
    return graph.call(*results, graph("transpose", live, perm=(1, 0)))
