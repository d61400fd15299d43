"""What tells one operator that only moves data from another."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from verif.core.answer import Computation
from verif.core.case import Case
from verif.core.data import Stream, fill_operands
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Fault, Implementation
from verif.core.formats import FORMATS
from verif.core.operator import Defect, FormatAnswer, ToleratedAnswer
from verif.core.tensor import Shape
from verif.ops.kit.common_faults import Condition
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.movement.call import Call
from verif.ops.kit.nodes.forms import Form

Move = Callable[..., Array | Arrays]
"""From the case and its operands, less the fed attributes, to the output or outputs.

The outputs' shapes are found by running it on zeros, with a case that has no outputs yet.
"""


@dataclass(frozen=True)
class Rule:
    """Calls that must be refused. The first comes in every type, and the rest in two."""

    fault: str
    """The name of the fault that accepts them."""
    text: str
    calls: Sequence[Call]
    formats: tuple[str, ...] = FORMATS
    """Those that state the rule."""
    advisory: bool = False
    demanded_by: tuple[str, ...] = ("tosa",)
    """Those whose specification says that it is an error."""


@dataclass(frozen=True)
class Movement:
    name: str
    move: Move
    forms: Sequence[Form]
    directed: Mapping[str, Sequence[Call]]
    """By tag; each comes in every type. One should pass 2^16 elements and 2^8 rows."""
    edges: Call
    """Comes in every type with extremes, special values and outermost zero points."""
    classic: Callable[[Shape], Iterable[Call]]
    """The calls for one of Arm's shapes, in `classic_types`."""
    random: Callable[[Stream], Iterable[Call]]
    sweep: Callable[[], Iterable[Call]] = tuple
    """Attribute values in combination, in `sweep_types`."""
    sweep_types: Collection[DType] = (DType.F32, DType.QI8)
    classic_types: Collection[DType] = (DType.F32,)
    further_cases: Callable[[], Iterable[Case]] = tuple
    is_noncanonical: Condition = lambda case: False
    """Whether TensorFlow's converter drops this valid call, or spells its attributes otherwise."""
    rules: Sequence[Rule] = ()
    operands: Callable[[Case, Stream], Arrays] = fill_operands
    """Gets the case without the operands of its fed attributes."""
    faults: Sequence[Fault] = ()
    harmless: Sequence[Harmless] = ()
    """Generic faults that cannot be wrong here."""
    computation: Computation = Computation.MOVED
    answers: Sequence[FormatAnswer] = ()
    tolerated: Sequence[ToleratedAnswer] = ()
    defects: Sequence[Defect] = ()


def running(move: Move) -> Implementation:
    """A right or wrong `Move`, as a fault runs it."""

    def run(case: Case, operands: Arrays) -> Arrays:
        made = move(case, *operands[: unfed_count(case)])
        return list(made) if isinstance(made, Sequence) else [made]

    return run


def unfed_count(case: Case) -> int:
    """How many operands come before those of the fed attributes."""
    return len(case.operands) - len(case.attributes.get("fed", ()))
