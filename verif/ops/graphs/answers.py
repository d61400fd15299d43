"""A graph's answers: the primary one, each further one that a node has, and accepted practice."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from verif.check.compare import outside
from verif.core.answer import PRIMARY, Answer, Expected
from verif.core.case import Case
from verif.core.dtypes import Arrays
from verif.core.formats import FORMATS, OUTSIDE_TOSA
from verif.core.rule import IllegalCall
from verif.ops import operator_named
from verif.ops.graphs.carrying import Standard, carry, computation, outputs_of
from verif.ops.graphs.evaluation import dag_of, evaluated, invocations_of
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.arithmetic.steps import either

PRACTICE = "node_practice"
_PRACTICE_REASON = "each node is within what is tolerated of it alone"
_PRIMARY_SOURCE = "each node's mathematics in turn, however they are fused"
Further = FormatAnswer | ToleratedAnswer
ByNode = Sequence[Sequence[Further]]


def reference(case: Case, operands: Arrays) -> list[Expected]:
    return _carried(case, operands, Standard.primary(dag_of(case)))


def answers(case: Case, operands: Arrays, formats: Sequence[str]) -> list[Answer]:
    primary = Answer(PRIMARY, _PRIMARY_SOURCE, (), tuple(reference(case, operands)))
    by_node = _further_by_node(case, operands, formats)
    kept, replaced = [], set[str]()
    for answer, owns in _named(case, operands, by_node, formats):
        replaces = any(isinstance(own, FormatAnswer) and own.replaces_primary for own in owns)
        if replaces and not _is_same(case, answer, primary):
            replaced.update(answer.formats)
        elif not any(map(_is_as_written, owns)) and _admits(case, primary, answer):
            continue
        kept.append(answer)
    practice = _practice(case, operands, by_node, formats)
    kept += [each for each in practice if not _admits(case, primary, each)]
    primary = replace(primary, formats=tuple(name for name in formats if name not in replaced))
    kept.sort(key=lambda answer: answer.is_tolerated)
    return [replace(answer, computation=computation(case)) for answer in (primary, *kept)]


def require_bounds(case: Case, operands: Arrays) -> None:
    """Each node must have a result, and even the loosest answer a bound."""
    for call, values in invocations_of(case, operands):
        tensors = evaluated(call, values)
        for node in dag_of(call).nodes:
            operator_named(node.case.op).check_values(node.case, [tensors[t] for t in node.inputs])
    by_node = _further_by_node(case, operands, FORMATS)
    _carried(case, operands, _loosest(by_node))
    reference(case, operands)


def _carried(case: Case, operands: Arrays, standard: Standard) -> list[Expected]:
    return [
        expected
        for call, values in invocations_of(case, operands)
        for expected in outputs_of(call, carry(call, values, standard))
    ]


def _formats_of(own: Further) -> tuple[str, ...]:
    return (own.format,) if isinstance(own, FormatAnswer) else own.formats


def _is_as_written(own: Further) -> bool:
    """TOSA defines its integer arithmetic bit for bit, and a witness runs node by node."""
    return isinstance(own, FormatAnswer) and (own.emulates_witness or own.format == "tosa")


def _further_by_node(case: Case, operands: Arrays, formats: Sequence[str]) -> ByNode:
    """The answers that each node would have alone, given the nearest values."""
    by_node: list[list[Further]] = [[] for _ in dag_of(case).nodes]
    for call, values in invocations_of(case, operands):
        tensors = evaluated(call, values)
        for node, found in zip(dag_of(call).nodes, by_node, strict=True):
            operator, given = operator_named(node.case.op), [tensors[t] for t in node.inputs]
            owns: tuple[Further, ...] = (*operator.format_answers, *operator.tolerated_answers)
            for own in owns:
                is_wanted = own not in found and set(_formats_of(own)).intersection(formats)
                if is_wanted and own.compute(node.case, given) is not None:
                    found.append(own)
    return by_node


def _named(
    case: Case, operands: Arrays, by_node: ByNode, formats: Sequence[str]
) -> Iterator[tuple[Answer, list[Further]]]:
    """For each name, the answer of a device that gives it in every node that has it."""
    for name, first in {own.name: own for owns in by_node for own in owns}.items():
        chosen = [_chosen(owns, first) for owns in by_node]
        named = [own for own in chosen if own and own.name == name]
        shared = tuple(each for each in formats if any(each in _formats_of(own) for own in named))
        references = [partial(_or_primary, own) for own in chosen]
        try:
            outputs = _carried(case, operands, Standard(references, _is_as_written(first)))
        except IllegalCall:
            if not any(own.is_other_reading for own in named):
                raise
            continue  # The data were chosen for the first reading, and may not suit this one.
        answer = Answer(
            name,
            first.source if isinstance(first, FormatAnswer) else first.reason,
            shared,
            tuple(outputs),
            is_tolerated=any(isinstance(own, ToleratedAnswer) for own in named),
            is_other_reading=any(own.is_other_reading for own in named),
        )
        yield answer, named


def _chosen(owns: Sequence[Further], wanted: Further) -> Further | None:
    """The node's answer of that name, or else the one that its format has for a device like it."""

    def stands_in(own: Further) -> bool:
        if not isinstance(own, FormatAnswer) or _formats_of(own) != _formats_of(wanted):
            return False
        return own.emulates_witness if _is_as_written(wanted) else own.replaces_primary

    same = (own for own in owns if own.name == wanted.name)
    return next(same, None) or next(filter(stands_in, owns), None)


def _or_primary(own: Further | None, case: Case, operands: Arrays) -> Sequence[Expected]:
    outputs = own.compute(case, operands) if own else None
    return operator_named(case.op).reference(case, operands) if outputs is None else outputs


def _any_of(owns: Sequence[Further], case: Case, operands: Arrays) -> Sequence[Expected]:
    outputs = operator_named(case.op).reference(case, operands)
    for own in owns:
        if (others := own.compute(case, operands)) is not None:
            outputs = list(map(either, outputs, others))
    return outputs


def _loosest(by_node: ByNode) -> Standard:
    alike = ([own for own in owns if not own.is_other_reading] for owns in by_node)
    return Standard([partial(_any_of, owns) for owns in alike], admits_practice=True)


def _practice(
    case: Case, operands: Arrays, by_node: ByNode, formats: Sequence[str]
) -> Iterator[Answer]:
    """Formats whose nodes have the same further answers share one."""
    groups: dict[tuple[tuple[Further, ...], ...], list[str]] = {}
    for name in (each for each in formats if each in OUTSIDE_TOSA):
        own = tuple(tuple(each for each in owns if name in _formats_of(each)) for owns in by_node)
        groups.setdefault(own, []).append(name)
    for own, names in groups.items():
        outputs = tuple(_carried(case, operands, _loosest(own)))
        name = PRACTICE if len(groups) == 1 else f"{PRACTICE}_{names[0]}"
        yield Answer(name, _PRACTICE_REASON, tuple(names), outputs, is_tolerated=True)


def _admits(case: Case, wide: Answer, narrow: Answer) -> bool:
    return not any(
        np.any(outside(end, outer, spec.dtype))
        for spec, outer, inner in zip(case.outputs, wide.outputs, narrow.outputs, strict=True)
        for interval in inner.accepted
        for end in interval
    )


def _is_same(case: Case, one: Answer, other: Answer) -> bool:
    return _admits(case, one, other) and _admits(case, other, one)
