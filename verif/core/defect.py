"""What we know to be wrong in real runtimes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from verif.core.case import Case
from verif.core.dtypes import Array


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

    All three hold their numbers in float64, quantized ones as they are stored.
    """
    depends_on_processor: bool = False
    """Whether some processors take a path without it."""
    example: str | None = None
    """If no case of the tables shows it: the inside of an inline TOML table for `--cases`."""
