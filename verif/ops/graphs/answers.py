"""A graph's answers: the primary one, each further one that a node has, and accepted practice."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from verif.check.compare import outside
from verif.core.answer import PRIMARY, Answer, Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.formats import FORMATS, OUTSIDE_TOSA
from verif.core.rule import IllegalCall, require
from verif.ops import operator_named
from verif.ops.graphs.carrying import Standard, carry, computation, outputs_of
from verif.ops.graphs.evaluation import dag_of, evaluated, invocations_of, obstacles_in_values
from verif.ops.graphs.memo import Memo, content
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.arithmetic.steps import either

PRACTICE = "node_practice"
_PRACTICE_REASON = "each node is within what is tolerated of it alone"
_PRIMARY_SOURCE = "each node's mathematics in turn, however they are fused"
Further = FormatAnswer | ToleratedAnswer
ByNode = tuple[tuple[Further, ...], ...]


def reference(case: Case, operands: Arrays) -> list[Expected]:
    return list(_Answers.of(case, operands).primary.outputs)


def answers(case: Case, operands: Arrays, formats: Sequence[str]) -> list[Answer]:
    """They are worked out for every format that has a model, so the others change nothing."""
    primary, *further = (
        replace(each, formats=tuple(name for name in formats if name in each.formats))
        for each in _Answers.of(case, operands).in_all_formats
    )
    return [primary, *(each for each in further if each.formats)]


def require_bounds(case: Case, operands: Arrays) -> None:
    """Each node must have a result, and each answer a bound."""
    _ = _Answers.of(case, operands).in_all_formats


@dataclass(frozen=True)
class _Device:
    """One way to run a graph."""

    choices: ByNode
    """The further answers that each node may give, the preferred one first."""
    is_as_written: bool = False
    admits_practice: bool = False


class _Answers:
    """Of one case with its operands."""

    _latest: "_Answers | None" = None
    """Operands are drawn, checked and answered in turn."""

    def __init__(self, case: Case, operands: Arrays) -> None:
        self.case, self.content, self.memo = case, content(operands), Memo()
        self.invocations = list(invocations_of(case, [each.copy() for each in operands]))
        self._outputs: dict[_Device, tuple[Expected, ...]] = {}

    @classmethod
    def of(cls, case: Case, operands: Arrays) -> "_Answers":
        latest = cls._latest
        if latest is None or latest.case is not case or latest.content != content(operands):
            latest = cls._latest = cls(case, operands)
        return latest

    @cached_property
    def primary(self) -> Answer:
        outputs = self._carried(_Device(((),) * len(dag_of(self.case).nodes)))
        return Answer(PRIMARY, _PRIMARY_SOURCE, FORMATS, outputs)

    @cached_property
    def in_all_formats(self) -> list[Answer]:
        formats = operator_named(self.case.op).formats_of(self.case)
        nodes, primary = self._nodes_with_operands(formats), self.primary
        found = {name: self._further_by_node(nodes, name) for name in formats}
        further, replaced = [], set[str]()
        for format_name, by_node in found.items():
            for answer, owns in self._named(format_name, by_node):
                is_within = self._admits(primary, answer)
                is_same = is_within and self._admits(answer, primary)
                if any(map(_replaces_primary, owns)) and not is_same:
                    replaced.add(format_name)
                elif is_within and not any(map(_is_as_written, owns)):
                    continue
                further.append(answer)
        for format_name in (name for name in formats if name in OUTSIDE_TOSA):
            practice = self._practice(format_name, found[format_name])
            if format_name in replaced or not self._admits(primary, practice):
                further.append(practice)
        primary = replace(primary, formats=tuple(name for name in FORMATS if name not in replaced))
        further = sorted(_shared(further), key=lambda answer: answer.is_tolerated)
        return [replace(each, computation=computation(self.case)) for each in (primary, *further)]

    def _nodes_with_operands(self, formats: Sequence[str]) -> list[tuple[int, Case, Arrays]]:
        """Each by its place, in every invocation, with the nearest values. They are checked."""

        def checked_values(node: Case, operands: Arrays) -> list[Array]:
            operator = operator_named(node.op)
            operator.check_values(node, operands)
            for name, reason in obstacles_in_values(node, operands, formats).items():
                require(False, f"{name} has no {node.op} of these values: {reason}")
            return [each.values for each in self.memo(operator.reference, node, operands)]

        nodes: list[tuple[int, Case, Arrays]] = []
        for call, values in self.invocations:
            tensors = evaluated(call, values, checked_values)
            for place, node in enumerate(dag_of(call).nodes):
                nodes.append((place, node.case, [tensors[tensor] for tensor in node.inputs]))
        return nodes

    def _further_by_node(self, nodes: Iterable[tuple[int, Case, Arrays]], name: str) -> ByNode:
        """The answers that each node would have alone in that format."""
        by_node: list[list[Further]] = [[] for _ in dag_of(self.case).nodes]
        for place, node, operands in nodes:
            for own in _declared(node.op, name):
                if own not in by_node[place] and self.memo(own.compute, node, operands) is not None:
                    by_node[place].append(own)
        return tuple(map(tuple, by_node))

    def _named(self, format_name: str, found: ByNode) -> Iterator[tuple[Answer, list[Further]]]:
        """For each name, the answer of a device that gives it in every node that has it."""
        for name in dict.fromkeys(own.name for owns in found for own in owns):
            named = [own for owns in found for own in owns if own.name == name]
            is_tolerated = any(isinstance(own, ToleratedAnswer) for own in named)
            is_other_reading = any(own.is_other_reading for own in named)
            # A format's own values can call for an answer that the nearest values do not.
            declared = (_declared(op, format_name) for op in dag_of(self.case).ops)
            choices = tuple(
                _preferred(owns, name) for owns in (found if is_tolerated else declared)
            )
            try:
                outputs = self._carried(_Device(choices, any(map(_is_as_written, named))))
            except IllegalCall:
                if not is_other_reading:
                    raise
                continue  # The data were chosen for the first reading, and may not suit this one.
            source = named[0].source if isinstance(named[0], FormatAnswer) else named[0].reason
            answer = Answer(name, source, (format_name,), outputs, is_tolerated=is_tolerated)
            yield replace(answer, is_other_reading=is_other_reading), named

    def _practice(self, format_name: str, found: ByNode) -> Answer:
        alike = tuple(tuple(own for own in owns if not own.is_other_reading) for owns in found)
        outputs = self._carried(_Device(alike, admits_practice=True))
        return Answer(PRACTICE, _PRACTICE_REASON, (format_name,), outputs, is_tolerated=True)

    def _carried(self, device: _Device) -> tuple[Expected, ...]:
        if device not in self._outputs:
            references = [partial(self._accepted, device, owns) for owns in device.choices]
            standard = Standard(references, device.is_as_written, device.admits_practice, self.memo)
            self._outputs[device] = tuple(
                expected
                for call, values in self.invocations
                for expected in outputs_of(call, carry(call, values, standard))
            )
        return self._outputs[device]

    def _accepted(
        self, device: _Device, owns: Sequence[Further], node: Case, operands: Arrays
    ) -> Sequence[Expected]:
        """Of one node: the first of `owns` that it has, or with accepted practice any of them."""
        primary = partial(self.memo, operator_named(node.op).reference, node, operands)
        computed = ((own, self.memo(own.compute, node, operands)) for own in owns)
        given = ((own, outputs) for own, outputs in computed if outputs is not None)
        if device.admits_practice:
            return _any_of(primary(), *(outputs for _, outputs in given))
        for own, outputs in given:
            stands_alone = device.is_as_written or own.is_other_reading or _replaces_primary(own)
            return outputs if stands_alone else _any_of(outputs, primary())
        return primary()

    def _admits(self, wide: Answer, narrow: Answer) -> bool:
        outputs = zip(self.case.outputs, wide.outputs, narrow.outputs, strict=True)
        return not any(
            np.any(outside(end, outer, spec.dtype))
            for spec, outer, inner in outputs
            for interval in inner.accepted
            for end in interval
        )


def _declared(op: str, format_name: str) -> list[Further]:
    operator = operator_named(op)
    passing = (own for own in operator.format_answers if own.format == format_name)
    return [*passing, *(own for own in operator.tolerated_answers if format_name in own.formats)]


def _replaces_primary(own: Further) -> bool:
    return isinstance(own, FormatAnswer) and own.replaces_primary


def _is_as_written(own: Further) -> bool:
    """TOSA defines its integer arithmetic bit for bit, and a witness runs node by node."""
    return isinstance(own, FormatAnswer) and (own.emulates_witness or own.format == "tosa")


def _preferred(owns: Iterable[Further], name: str) -> tuple[Further, ...]:
    """What a node gives on a device that gives the answer `name` wherever there is one.

    Each further word of a name is a variant: `litert_single` stands in for `litert_single_f32`,
    and `litert` for that. The last resort is what the format demands in place of the primary one.
    """

    def shared_words(own: Further) -> int:
        words = set(own.name.split("_"))
        stands_in = isinstance(own, FormatAnswer) and not own.is_other_reading
        return len(words) * (own.name == name or (stands_in and words <= set(name.split("_"))))

    usable = (own for own in owns if shared_words(own) or _replaces_primary(own))
    return tuple(sorted(usable, key=shared_words, reverse=True))


def _any_of(first: Sequence[Expected], *others: Sequence[Expected]) -> Sequence[Expected]:
    for outputs in others:
        first = list(map(either, first, outputs))
    return first


def _shared(answers: Iterable[Answer]) -> Iterator[Answer]:
    """Formats share an answer that is the same in them. If not all do, its name gains the first."""
    by_name: dict[str, dict[tuple[bytes, ...], Answer]] = {}
    for answer in answers:
        ends = [end for each in answer.outputs for ends in each.accepted for end in ends]
        variants = by_name.setdefault(answer.name, {})
        key = content([*answer.values, *ends])
        if same := variants.get(key):
            answer = replace(same, formats=(*same.formats, *answer.formats))
        variants[key] = answer
    for name, variants in by_name.items():
        for each in variants.values():
            yield each if len(variants) == 1 else replace(each, name=f"{name}_{each.formats[0]}")
