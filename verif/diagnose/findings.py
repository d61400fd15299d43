"""What a diagnosis tells the user."""

from collections.abc import Mapping
from dataclasses import dataclass

from verif.check.gravity import Gravity

TELLING_FOR_A_FINDING = 3


@dataclass(frozen=True)
class Finding:
    """A fault that reproduces some of an operator's failures and agrees with its passes."""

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
    telling: int = TELLING_FOR_A_FINDING
    """How many of its matches few other faults would give. Counting stops when they suffice."""

    @property
    def tentative(self) -> bool:
        """Whether the evidence is too thin for more than "consistent with"."""
        return self.telling < TELLING_FOR_A_FINDING

    @property
    def claim(self) -> str:
        return f"consistent with: {self.explanation}" if self.tentative else self.explanation


@dataclass(frozen=True)
class Group:
    """Cases that seem to share one cause, in any number of operators."""

    gravity: Gravity
    title: str
    """What is wrong, as far as the evidence goes."""
    operators: tuple[str, ...]
    cases: tuple[str, ...]
    """Smallest first, but for graphs that are here because of one operator, which come last."""
    rule: str | None = None
    """What sets them apart from the passes, if anything does."""
    faults: tuple[str, ...] = ()
    """The names of those that reproduce the cases."""
    details: tuple[str, ...] = ()
    """Further sentences: other explanations, where the wrong elements lie, the device's words."""
    printed: tuple[str, ...] = ()
    """The lines that the device printed as it crashed on the first case."""
    links: tuple[str, ...] = ()
    """Public reports of the faults."""


@dataclass(frozen=True)
class Pattern:
    """An operator's failures as a whole."""

    op: str
    failures: int
    unexplained: int
    shared: tuple[str, ...]
    """Traits that all failing cases have and some passing case lacks, such as "mode = nearest"."""
    smallest: str
    """The id of the failing case with the fewest elements."""
    tolerated: bool = False
    """Whether it is about the operator's tolerated cases instead."""


@dataclass(frozen=True)
class Diagnosis:
    findings: tuple[Finding, ...] = ()
    """Best first."""
    patterns: tuple[Pattern, ...] = ()
    groups: tuple[Group, ...] = ()
    """Gravest first. Each case that ran and fails the run is in exactly one."""
    tolerated_groups: tuple[Group, ...] = ()
