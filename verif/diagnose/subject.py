"""A case to replay faults on, whether it is on disk or not generated yet."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from verif.check.results import answers_for
from verif.core.answer import Answer
from verif.core.case import Case
from verif.core.dtypes import Arrays
from verif.ops import operator_named
from verif.suite.read import StoredCase


@dataclass(frozen=True)
class Material:
    """A case's arrays. `answers[None]` is the primary answer; the other keys are formats."""

    operands: Arrays
    answers: dict[str | None, list[Answer]]


class Subject(Protocol):
    @property
    def case(self) -> Case: ...
    @property
    def formats(self) -> Sequence[str]: ...
    def load(self) -> Material: ...


@dataclass(frozen=True)
class Stored:
    stored: StoredCase

    @property
    def case(self) -> Case:
        return self.stored.case

    @property
    def formats(self) -> Sequence[str]:
        return self.stored.formats

    def load(self) -> Material:
        answers = {view: list(answers_for(self.stored, view)) for view in (None, *self.formats)}
        return Material(self.stored.operands(), answers)


@dataclass(frozen=True)
class Planned:
    case: Case
    seed: int
    requested_formats: Sequence[str]

    @cached_property
    def formats(self) -> Sequence[str]:
        operator = operator_named(self.case.op)
        return [f for f in self.requested_formats if operator.obstacle(self.case, f) is None]

    def load(self) -> Material:
        operator = operator_named(self.case.op)
        operands = operator.operand_values(self.case, self.seed)
        answers = operator.answers(self.case, operands, self.formats)
        views: dict[str | None, list[Answer]] = {None: answers[:1]}
        views.update((name, [a for a in answers if name in a.formats]) for name in self.formats)
        return Material(operands, views)
