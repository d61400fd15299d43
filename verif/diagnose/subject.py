"""A case to replay faults on, whether it is on disk or not generated yet."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from verif.check.tolerance import Grounds
from verif.core.case import Case
from verif.ops import operator_named, typed
from verif.suite.read import StoredCase


class Subject(Protocol):
    @property
    def case(self) -> Case: ...
    @property
    def formats(self) -> Sequence[str]: ...
    def load(self) -> dict[str | None, Grounds]:
        """The case's arrays for each of its formats, and under None those of the primary answer."""
        ...


@dataclass(frozen=True)
class Stored:
    stored: StoredCase

    @cached_property
    def case(self) -> Case:
        return typed(self.stored.case)

    @property
    def formats(self) -> Sequence[str]:
        return self.stored.formats

    def load(self) -> dict[str | None, Grounds]:
        stored, operands = self.stored, self.stored.operands()
        return {
            view: Grounds(view, operands, stored.answers(view), stored.tolerated_answers(view))
            for view in (None, *self.formats)
        }


@dataclass(frozen=True)
class Planned:
    case: Case
    seed: int
    requested_formats: Sequence[str]

    @cached_property
    def formats(self) -> Sequence[str]:
        return operator_named(self.case.op).formats_of(self.case, self.requested_formats)

    def load(self) -> dict[str | None, Grounds]:
        operator = operator_named(self.case.op)
        operands = operator.operand_values(self.case, self.seed)
        answers = operator.answers(self.case, operands, self.formats)
        return {view: Grounds.among(answers, view, operands) for view in (None, *self.formats)}
