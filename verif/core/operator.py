"""Everything an operator supplies to the pipeline."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from verif.core.answer import PRIMARY, Answer, Computation, Expected
from verif.core.case import Case
from verif.core.data import Stream, fill_operands
from verif.core.dtypes import Array, Arrays
from verif.core.errors import VerifError
from verif.core.fault import Fault
from verif.core.graph import Graph, Value
from verif.core.tensor import TensorSpec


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
    emulates_witness: bool = False
    """Where a case has such answers, the witness must fit one of them; no other will do."""
    is_other_reading: bool = False


@dataclass(frozen=True)
class ToleratedAnswer:
    """A result outside the bound that breaks no rule of these formats."""

    name: str
    formats: tuple[str, ...]
    reason: str
    """What the device does, and why it may. Reports print it."""
    compute: Callable[[Case, Arrays], Sequence[Expected] | None]
    """None where it would add nothing."""
    is_other_reading: bool = False


@dataclass(frozen=True)
class Defect:
    """A reviewed way in which a runtime departs from the expected result."""

    name: str
    device: str
    versions: str
    reason: str
    applies: Callable[[Case], bool]
    """As narrow as the cause allows: in a case that it covers, only `elements` limits it."""
    kind: Literal["bug", "unsafe", "gap", "tolerated"] = "bug"
    """A bug breaks the specification, and an `unsafe` one must never be run. A gap is reported like
    any refusal. A tolerated difference is only put on record: it excuses no failure.
    """
    elements: Callable[[Array, Array, Array], Array] | None = None
    """If only some can be wrong, marks them, from the first operand, the result and the right one.

    All three hold their stored values in float64.
    """
    depends_on_processor: bool = False
    """Whether some processors take a path without it."""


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
    computation: Callable[[Case], Computation] = lambda case: Computation.MOVED
    """Apart from any change of quantization."""
    format_answers: Sequence[FormatAnswer] = ()
    tolerated_answers: Sequence[ToleratedAnswer] = ()
    defects: Sequence[Defect] = ()
    faults: Sequence[Fault] = ()
    integer_parameters: Callable[[Case], Mapping[str, int | tuple[int, ...]]] = lambda case: {}
    """What hardware would be programmed with, beyond the attributes. Each name has a dot."""

    def operand_values(self, case: Case, seed: int) -> Arrays:
        operands = [np.asarray(values) for values in self.operands(case, Stream(seed, case.id))]
        _require_declared(case, case.operands, operands)
        return operands

    def answers(self, case: Case, operands: Arrays, formats: Sequence[str]) -> list[Answer]:
        """The primary answer, those of the formats, then tolerated ones. A refusal has none."""
        if case.expects_refusal:
            return []
        further, replaced = [], set()
        for own in self.format_answers:
            if own.format in formats and (outputs := own.compute(case, operands)) is not None:
                answer = Answer(own.name, own.source, (own.format,), tuple(outputs))
                further.append(replace(answer, is_other_reading=own.is_other_reading))
                if own.replaces_primary:
                    replaced.add(own.format)
        for lesser in self.tolerated_answers:
            shared = tuple(name for name in formats if name in lesser.formats)
            if shared and (outputs := lesser.compute(case, operands)) is not None:
                answer = Answer(lesser.name, lesser.reason, shared, tuple(outputs))
                further.append(
                    replace(answer, is_tolerated=True, is_other_reading=lesser.is_other_reading)
                )
        primary = Answer(
            PRIMARY,
            "the specification's mathematics, rounded once",
            tuple(name for name in formats if name not in replaced),
            tuple(self.reference(case, operands)),
        )
        for answer in (primary, *further):
            _require_declared(case, case.outputs, [each.values for each in answer.outputs])
        computation = self.computation(case)
        if computation in (Computation.MOVED, Computation.EXACT) and _requantizes(case):
            computation = Computation.ROUNDED
        return [replace(answer, computation=computation) for answer in (primary, *further)]

    def obstacle(self, case: Case, format_name: str) -> str | None:
        """Why the case has no model in the format, or None if it has one."""
        if format_name not in self.builders:
            return "the format has no such operator"
        if format_name not in case.meant_for:
            return f"the {'rule' if case.expects_refusal else 'case'} is another format's"
        return self.builders[format_name].obstacle(case)

    def graph(self, case: Case, operands: Arrays, format_name: str) -> Graph:
        graph = Graph(case, operands)
        graph.finish(self.builders[format_name].build(graph, case))
        return graph


def _requantizes(case: Case) -> bool:
    target = case.outputs[0].quantization
    return target is not None and any(s.quantization not in (None, target) for s in case.operands)


def _require_declared(case: Case, specs: Sequence[TensorSpec], arrays: Arrays) -> None:
    declared = [(spec.shape, spec.dtype.storage) for spec in specs]
    computed = [(values.shape, values.dtype) for values in arrays]
    if declared != computed:
        raise VerifError(f"{case.id}: the case declares {declared}, but its arrays are {computed}")
