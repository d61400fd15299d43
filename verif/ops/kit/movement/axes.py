"""The one axis that an operator works along, and the ways to misread it."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from verif.core.call import Call
from verif.core.case import Case
from verif.core.fault import Condition, Fault
from verif.core.formats import FORMATS, OUTSIDE_TOSA
from verif.core.rule import Rule
from verif.ops.kit.calls import rank_of
from verif.ops.kit.movement.family import Refused
from verif.ops.kit.movement.faults import Move, misplacing

AXIS_IN_RANGE = Rule("the axis is out of range", OUTSIDE_TOSA, fault="axis_unchecked")
AXIS_IN_EVERY_FORMAT = replace(AXIS_IN_RANGE, formats=FORMATS)
AXIS_AS_TF_DEMANDS = replace(AXIS_IN_RANGE, demanded_by=("tf",))

# From the stated axis and the rank that it counts in to the axis taken.
_MISREADINGS: tuple[tuple[str, str, Callable[[int, int], int]], ...] = (
    ("axis_ignored", "the first axis is always taken", lambda axis, rank: 0),
    ("axis_always_last", "the last axis is always taken", lambda axis, rank: -1),
    (
        "negative_axis_is_last",
        "every negative axis is taken as -1",
        lambda axis, rank: max(axis, -1),
    ),
    (
        "negative_axis_one_too_low",
        "a negative axis is counted from a rank that is one too low",
        lambda axis, rank: max(axis - 1, -rank) if axis < 0 else axis,
    ),
    (
        "axis_sign_dropped",
        "a negative axis is taken as positive",
        lambda axis, rank: min(abs(axis), rank - 1),
    ),
    (
        "axis_not_moved_to_rank_4",
        "the tensor gets leading axes up to rank 4, and the axis keeps its number",
        lambda axis, rank: max(axis % rank - max(4 - rank, 0), 0),
    ),
    (
        "axis_of_channels_first",
        "at rank 4 the tensor is held channels first, and the axis keeps its number",
        lambda axis, rank: (0, 3, 1, 2)[axis] if rank == 4 else axis,
    ),
)


def checked_axis(axis: int, rank: int) -> int:
    """Counted from the front."""
    AXIS_IN_RANGE.require(-rank <= axis < rank)
    return axis % rank


def axis_refused(rule: Rule, call: Call) -> Refused:
    """The call's axis is just past the last. It comes again with the one just before the first."""
    return Refused(rule, call, also=[call.with_attributes(axis=-call.attributes.axis - 1)])


def misread_axes(added: int = 0) -> Iterator[tuple[str, str, Callable[[Case], int], Condition]]:
    """Each fault's name, explanation, wrong axis, and whether that differs from the right one.

    The axis counts in the input's rank plus `added`.
    """

    def reader(misread: Callable[[int, int], int]) -> tuple[Callable[[Case], int], Condition]:
        def taken(case: Case) -> int:
            rank = rank_of(case) + added
            return misread(case.attributes.axis, rank) % rank

        return taken, lambda case: taken(case) != case.attributes.axis % (rank_of(case) + added)

    return ((name, text, *reader(misread)) for name, text, misread in _MISREADINGS)


def axis_faults(move: Move, added: int = 0, fits: Condition = lambda case: True) -> list[Fault]:
    """`fits` says whether `move` can run along any axis."""

    def fault(name: str, text: str, taken: Callable[[Case], int], differs: Condition) -> Fault:
        return misplacing(
            name,
            text,
            lambda case, *data: move(case.with_attributes(axis=taken(case)), *data),
            lambda case: fits(case) and differs(case),
        )

    return [fault(*each) for each in misread_axes(added)]
