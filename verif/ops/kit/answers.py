"""What an operator accepts beside the mathematics of its reference."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Arrays

Reference = Callable[[Case, Arrays], Sequence[Expected]]
"""From the operands in stored form to what is accepted for each output."""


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
