"""What a diagnosis tells the user."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """A known fault that reproduces some of an operator's failures and agrees with its passes."""

    op: str
    fault: str
    explanation: str
    report: str | None
    indistinguishable: Mapping[str, str]
    """Other faults that fit the evidence just as well, with their explanations."""
    dtypes: tuple[str, ...]
    """The types in which the device has it."""
    cases: tuple[str, ...]
    """The failures that it reproduces, smallest first."""
    failures: int
    """How many of the operator's cases failed."""
    tolerated: bool = False
    """Whether it is about the operator's tolerated cases instead."""

    def __str__(self) -> str:
        noun = "differences" if self.tolerated else "failures"
        return f"{self.explanation}: explains {len(self.cases)} of {self.failures} {noun}"


@dataclass(frozen=True)
class Pattern:
    """What an operator's failing cases have in common, whether or not a fault explains them."""

    op: str
    failures: int
    unexplained: int
    shared: tuple[str, ...]
    """Traits that all failing cases have and some passing case lacks, such as "mode = nearest"."""
    smallest: str
    """The id of the failing case with the fewest elements."""
    rerun: str
    """A shell command that judges only that case again."""
    tolerated: bool = False
    """Whether it is about the operator's tolerated cases instead."""


@dataclass(frozen=True)
class Diagnosis:
    findings: tuple[Finding, ...] = ()
    """Best first."""
    patterns: tuple[Pattern, ...] = ()
