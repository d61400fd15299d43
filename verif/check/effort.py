"""A PASS must show more than refusing, writing zeros or handing the input back."""

from collections.abc import Sequence
from enum import IntEnum

from verif.check.tolerance import is_blank, is_copy
from verif.suite.read import StoredCase


class Effort(IntEnum):
    """The least that a device must do to get a case right."""

    REFUSING = 0
    ZEROS = 1
    COPYING = 2
    COMPUTING = 3


def effort_of(stored: StoredCase) -> Effort:
    if stored.case.expects_refusal:
        return Effort.REFUSING
    pairs = zip(stored.answers(None)[0].values, stored.case.outputs, strict=True)
    filled = [values for values, spec in pairs if not is_blank(values, spec)]
    if not filled:
        return Effort.ZEROS
    operands = stored.operands()
    return Effort.COPYING if all(is_copy(each, operands) for each in filled) else Effort.COMPUTING


def shows_work(right: Sequence[StoredCase], selected: Sequence[StoredCase]) -> bool:
    """Whether the cases that a device got right show that it does more than that."""
    efforts = {}
    for stored in right:
        efforts[stored.id] = effort_of(stored)
        if efforts[stored.id] is Effort.COMPUTING:
            return True
    # Some operators only ever copy, and an empty case can be rerun on its own.
    copied = {stored.op for stored in right if efforts[stored.id] is Effort.COPYING}
    asked = [(stored.op, effort_of(stored)) for stored in selected]
    if copied - {op for op, effort in asked if effort is Effort.COMPUTING}:
        return True
    return bool(right) and all(effort is Effort.ZEROS for _, effort in asked)
