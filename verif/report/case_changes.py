"""Whether one case got worse between two reports. docs/nightly-gate.md has the table.

It is the device that is compared: a waiver or a narrower claim hides no regression, and is no fix.
"""

from dataclasses import dataclass
from enum import Enum, auto

from verif.check.gravity import Gravity
from verif.check.judge import Status
from verif.report.saved import SavedCase, SavedReport

_ERROR_GROWTH = 4
_COUNT_GROWTH = 10
_SPREAD_SHARE = 0.25
"""Of the elements: how many more must be wrong, so that a few on the edge of a bound are noise."""
_BROKEN = (Gravity.GARBAGE, Gravity.WRONG_SHAPE, Gravity.CRASH)
"""One stray pointer gives any of these, and another the next night."""


class Effect(Enum):
    REGRESSION = auto()
    FIX = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Change:
    effect: Effect
    old: SavedCase | None
    new: SavedCase | None
    how: str | None = None
    """What the two statuses do not say."""

    @property
    def case(self) -> SavedCase:
        case = self.new or self.old
        assert case
        return case


_WORSE, _FIXED, _OTHER = Effect.REGRESSION, Effect.FIX, Effect.OTHER
_ABSENT = None
_NEW_STATUSES = (
    Status.PASS,
    Status.TOLERATED,
    Status.FAIL,
    Status.WAIVED,
    Status.MISSING,
    Status.UNPROVEN,
    Status.ADVISORY,
    Status.UNSUPPORTED,
    _ABSENT,
)
# fmt: off
_EFFECTS = {
    # To:                pass    toler.  fail    waived  missing unprov. advis.  unsupp. absent
    Status.PASS:        (None,   _WORSE, _WORSE, _WORSE, _WORSE, _WORSE, _OTHER, _WORSE, _WORSE),
    Status.TOLERATED:   (_FIXED, None,   _WORSE, _WORSE, _WORSE, _OTHER, _OTHER, _WORSE, _WORSE),
    Status.FAIL:        (_FIXED, _FIXED, None,   _OTHER, _WORSE, _OTHER, _FIXED, _OTHER, _OTHER),
    Status.WAIVED:      (_FIXED, _FIXED, _WORSE, None,   _WORSE, _OTHER, _FIXED, _OTHER, _OTHER),
    Status.MISSING:     (_FIXED, _FIXED, _OTHER, _OTHER, None,   _OTHER, _OTHER, _OTHER, _OTHER),
    Status.UNPROVEN:    (_FIXED, _OTHER, _WORSE, _OTHER, _WORSE, None,   _OTHER, _OTHER, _OTHER),
    Status.ADVISORY:    (_OTHER, _OTHER, _WORSE, _WORSE, _WORSE, _OTHER, None,   _OTHER, _OTHER),
    Status.UNSUPPORTED: (_FIXED, _FIXED, _WORSE, _OTHER, _WORSE, _OTHER, _OTHER, None,   _OTHER),
    _ABSENT:            (_OTHER, _OTHER, _WORSE, _OTHER, _WORSE, _OTHER, _OTHER, _OTHER, None),
}
# fmt: on


def change_of(
    case_id: str, before: SavedReport, after: SavedReport, *, has_same_data: bool
) -> Change | None:
    """Sizes of errors are compared only if the case `has_same_data` and answers in both."""
    old, new = before.cases.get(case_id), after.cases.get(case_id)
    was, now = (case.status if case else _ABSENT for case in (old, new))
    effect, how = _EFFECTS[was][_NEW_STATUSES.index(now)], None

    if old and new and old.gravity and new.gravity:
        effect, how = _between_wrong_results(old, new, effect, has_same_data, after.strict)
        if how is None and _is_only_judged_otherwise(old, new, after):
            effect, how = Effect.OTHER, "only the judging differs"
    elif now is Status.TOLERATED and after.strict and was not in (Status.PASS, Status.MISSING):
        effect, how = Effect.REGRESSION, "which --strict fails"
    elif {was, now} == {Status.PASS, Status.UNPROVEN}:
        if not (before.has_every_status and after.has_every_status):
            effect, how = Effect.OTHER, "only the judging differs"
    elif effect is None and old and new and old.has_stale_waiver != new.has_stale_waiver:
        effect = Effect.OTHER
    return effect and Change(effect, old, new, how)


def _between_wrong_results(
    old: SavedCase, new: SavedCase, by_status: Effect | None, has_same_data: bool, strict: bool
) -> tuple[Effect | None, str | None]:
    if old.status is new.status is Status.TOLERATED and not strict:
        return None, None  # The accuracy datasheet follows these.
    if old.cause != new.cause:
        is_graver = new.status is not Status.TOLERATED and _rank(new) < _rank(old)
        return Effect.REGRESSION if is_graver else by_status or Effect.OTHER, None
    if has_same_data and (growth := _growth(old, new)):
        return Effect.REGRESSION, f"with {growth}"
    if has_same_data and by_status is None and _growth(new, old):
        return Effect.OTHER, "less wrong than before"
    return by_status, None


def _rank(case: SavedCase) -> int:
    assert case.gravity
    if case.mismatches and not case.may_be_noise:
        return Gravity.NEAR_MISS.rank
    return 0 if case.gravity in _BROKEN else case.gravity.rank


def _growth(old: SavedCase, new: SavedCase) -> str | None:
    """How the wrong values got worse, beyond what differs from run to run."""
    if not (old.mismatches and new.mismatches):
        return None
    errors = [[each.error for each in case.mismatches] for case in (old, new)]
    if None in (*errors[0], *errors[1]):
        before, after = (max(each.distance for each in case.mismatches) for case in (old, new))
    else:
        before, after = (max([1.0, *filter(None, each)]) for each in errors)
    if not old.may_be_noise and after > _ERROR_GROWTH * before:
        return "a much larger error"
    before, after = (sum(each.count for each in case.mismatches) for case in (old, new))
    elements = sum(each.total for each in new.mismatches)
    if after >= _COUNT_GROWTH * before and after - before >= _SPREAD_SHARE * elements:
        return "many more wrong elements"
    return None


def _is_only_judged_otherwise(old: SavedCase, new: SavedCase, after: SavedReport) -> bool:
    """Whether a result moved into or out of `tolerated` through no change in the device."""
    if old.cause != new.cause:
        return False
    is_same = _extent(old) == _extent(new)
    match old.status, new.status:
        case Status.TOLERATED, Status.WAIVED:  # Only --strict waives a tolerated case.
            return is_same and after.strict
        case Status.TOLERATED, Status.FAIL:
            return is_same and not after.has_every_status
        case Status.FAIL | Status.WAIVED, Status.TOLERATED:
            return is_same
    return False


def _extent(case: SavedCase) -> list[tuple[int, float]]:
    return [(each.count, each.distance) for each in case.mismatches]
