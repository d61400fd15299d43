"""Everything an operator supplies to the pipeline."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.data import Stream, fill_operands
from verif.core.dtypes import Arrays
from verif.core.graph import Graph, Value


@dataclass(frozen=True)
class Builder:
    """Writes one format's graph for a case and returns its outputs."""

    build: Callable[[Graph, Case], Sequence[Value]]
    obstacle: Callable[[Case], str | None] = lambda case: None
    """Why the format cannot express the case, or None if it can."""


@dataclass(frozen=True)
class FormatAnswer:
    """An answer that follows from one format's own arithmetic."""

    name: str
    format: str
    source: str
    compute: Callable[[Case, Arrays], Sequence[Expected] | None]
    """None where the format has nothing of its own to say about the case."""
    replaces_primary: bool = False


@dataclass(frozen=True)
class Defect:
    """A reviewed way in which a runtime departs from the specification."""

    name: str
    device: str
    versions: str
    reason: str
    applies: Callable[[Case], bool]
    """As narrow as the cause allows: any disagreement of a case that it covers is excused."""
    kind: Literal["wrong", "no_kernel", "unsafe"] = "wrong"
    """`no_kernel` is a gap the runtime reports like any refusal; `unsafe` must never be run."""


@dataclass(frozen=True)
class Operator:
    name: str
    cases: Callable[[], Iterable[Case]]
    random_cases: Callable[[Stream], Iterable[Case]]
    """The cases for one shape drawn from the stream."""
    reference: Callable[[Case, Arrays], Sequence[Expected]]
    """The primary answer."""
    builders: Mapping[str, Builder]
    operands: Callable[[Case, Stream], Arrays] = fill_operands
    format_answers: Sequence[FormatAnswer] = ()
    defects: Sequence[Defect] = ()

    def obstacle(self, case: Case, format_name: str) -> str | None:
        """Why the case has no model in the format, or None if it has one."""
        if format_name not in self.builders:
            return "the format has no such operator"
        return self.builders[format_name].obstacle(case)

    def graph(self, case: Case, operands: Arrays, format_name: str) -> Graph:
        graph = Graph(case, operands)
        graph.finish(self.builders[format_name].build(graph, case))
        return graph
