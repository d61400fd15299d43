"""One test, and the names of its parts."""

from collections.abc import Sequence
from dataclasses import dataclass

from verif.core.call import A, Call, T
from verif.core.dtypes import Array, Arrays

RUNTIME_PARAMETERS = "runtime_parameters"
"""Tags a case whose models take as an input what is usually fixed: axes, sizes, weights."""
INVOCATIONS = "invocations"
"""Tags a case that runs one loaded model several times."""
WHOLE_DOMAIN = "whole_domain"
"""Tags a case with values for which one format defines no result. It has no model there."""
NONCANONICAL = "noncanonical"
"""Tags a valid case in a form that converters normalize away, and so never emit."""


@dataclass(frozen=True, kw_only=True)
class Case(Call[A]):
    """A call that its operator has completed and named."""

    id: str
    op: str

    @property
    def advisory(self) -> bool:
        return self.rule is not None and self.rule.advisory

    @property
    def elements(self) -> int:
        """The cost of simulating the case: every element read or written."""
        return sum(spec.size for spec in (*self.operands, *self.outputs))

    @property
    def output_elements(self) -> int:
        return sum(spec.size for spec in self.outputs)

    def must_be_refused(self, format_name: str | None) -> bool:
        """Whether the format's specification, or without a format any, demands a refusal."""
        demanding = self.rule.demanded_by if self.rule else ()
        return format_name in demanding if format_name else bool(demanding)

    def feeds(self, operands: Arrays) -> list[Array]:
        """Those of the operands' values that are fed at run time."""
        pairs = zip(self.operands, operands, strict=True)
        return [values for spec, values in pairs if not spec.constant]


def input_name(index: int) -> str:
    return f"input_{index}"


def by_input_name(feeds: Sequence[T]) -> dict[str, T]:
    return {input_name(index): each for index, each in enumerate(feeds)}


def output_name(index: int) -> str:
    return f"output_{index}"
