"""From a row of a family's table to an operator."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Protocol, TypeVar

from verif.core.answer import Computation, Expected
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Arrays
from verif.core.fault import Fault
from verif.core.operator import Defect, FormatAnswer, Operator, ToleratedAnswer
from verif.ops.kit.harmless import Harmless, fitted
from verif.ops.kit.nodes.forms import Form, builders, types_of


class Row(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def forms(self) -> Sequence[Form]: ...
    @property
    def answers(self) -> Sequence[FormatAnswer]: ...
    @property
    def tolerated(self) -> Sequence[ToleratedAnswer]: ...
    @property
    def computation(self) -> Computation: ...
    @property
    def harmless(self) -> Sequence[Harmless]: ...


AnyRow = TypeVar("AnyRow", bound=Row)


def assembled(
    row: AnyRow,
    cases: Callable[[AnyRow], Iterable[Case]],
    random_cases: Callable[[AnyRow, Stream], Iterable[Case]],
    operands: Callable[[AnyRow, Case, Stream], Arrays],
    reference: Callable[[Case, Arrays], Sequence[Expected]],
    faults: Iterable[Fault],
    defects: Sequence[Defect],
    further_answers: Sequence[FormatAnswer] = (),
) -> Operator:
    """Faults that none of the row's types and formats can have are left out."""
    formats = {form.format for form in row.forms}
    return Operator(
        name=row.name,
        cases=partial(cases, row),
        random_cases=partial(random_cases, row),
        operands=partial(operands, row),
        reference=reference,
        builders=builders(row.forms),
        computation=partial(_computation, row),
        format_answers=(*further_answers, *row.answers),
        tolerated_answers=row.tolerated,
        defects=defects,
        faults=fitted(faults, types_of(row.forms), row.harmless, formats),
    )


def _computation(row: Row, case: Case) -> Computation:
    """What rounds floats and quantized values is exact in plain integers."""
    is_plain = not any(s.dtype.is_float or s.quantization for s in (*case.operands, *case.outputs))
    is_computed = row.computation is not Computation.MOVED
    return Computation.EXACT if is_plain and is_computed else row.computation
