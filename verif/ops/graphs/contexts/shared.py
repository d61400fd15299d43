"""One tensor as several operands of a node, as in x * x."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dag import Range
from verif.core.dtypes import DType
from verif.core.rule import IllegalCall
from verif.ops import operator_named
from verif.ops.graphs.builder import Builder
from verif.ops.graphs.contexts.examples import Examples
from verif.ops.graphs.contexts.writing import Inapplicable, operands_for, require_bounds_on_sample
from verif.ops.graphs.evaluation import rounds

_MOST_TRIED = 6
_SIDE = 5
_RANGES = (None, (1, 4))
"""The first operand's own values, or else such as suit a divisor, a shift or a variance too."""


def shared(examples: Examples) -> list[Call]:
    if len(examples.operator.operands) == 1 and examples.operator.operands[0].count == "one":
        raise Inapplicable("it has one operand")
    calls = list(islice(_calls(examples, examples.usual_type), 1))
    if not calls:
        raise Inapplicable("no two of its operands can have one type, shape and values")
    if examples.usual_type is not DType.QI8 and rounds(examples.best):
        calls += islice(_calls(examples, DType.QI8), 1)
    return calls


def _calls(examples: Examples, dtype: DType) -> Iterator[Call]:
    for case in islice(examples.every(dtype), _MOST_TRIED):
        for group in _groups(case):
            for alike, ends in product(_made_alike(case, group), _RANGES):
                with suppress(IllegalCall):
                    yield _sharing(alike, group, ends)


def _groups(case: Case) -> list[list[int]]:
    """Positions of tensors that might be one: all those of a type, then those of a shape."""
    specs = dict(enumerate(case.tensors))
    by_type = [[at for at in specs if specs[at].dtype is spec.dtype] for spec in case.tensors]
    by_shape = [[at for at in by_type[own] if specs[at].shape == specs[own].shape] for own in specs]
    pairs = [group[:2] for group in by_type]
    groups = dict.fromkeys(tuple(group) for group in (*by_type, *by_shape, *pairs))
    return [list(group) for group in groups if len(group) > 1]


def _made_alike(case: Case, group: Sequence[int]) -> Iterator[Case]:
    """With the largest of the group in every place; then with equal sides, as x @ x needs."""
    operator = operator_named(case.op)
    largest = max((case.operands[at] for at in group), key=lambda spec: spec.size)
    square = largest.reshaped((_SIDE,) * len(largest.shape))
    for spec in (largest, square) if 0 < len(largest.shape) < 4 else (largest,):
        spec = replace(spec, constant=all(case.operands[at].constant for at in group))
        operands = tuple(spec if at in group else own for at, own in enumerate(case.operands))
        with suppress(IllegalCall):
            alike = operator.case_of(case.but(operands=operands))
            if operator.formats_of(alike):
                yield alike


def _sharing(case: Case, group: Sequence[int], ends: Range | None) -> Call:
    graph = Builder(case.dtype)
    one = graph.input(case.operands[group[0]], ends)
    operands = [one if at in group else own for at, own in enumerate(operands_for(graph, case))]
    call = graph.call(*graph.add(case.op, case, operands))
    require_bounds_on_sample(call)
    return call
