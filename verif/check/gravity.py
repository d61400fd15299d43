"""How grave a failure is."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Protocol

from verif.check.judge import Status, Verdict
from verif.check.statistics import STATISTICS
from verif.check.waivers import STALE_WAIVER

_NEAR = 0.02
"""Of `Mismatch.relative`: two steps of an 8-bit result."""


class Miss(Protocol):
    """A `Mismatch`, or what a report keeps of one."""

    @property
    def relative(self) -> float: ...
    @property
    def garbage(self) -> bool: ...


class Gravity(StrEnum):
    """The gravest comes first."""

    GARBAGE = "garbage"
    WRONG_SHAPE = "wrong_shape"
    """Or a wrong type, a wrong number of outputs, or an unreadable one."""
    CRASH = "crash"
    """Or a hang."""
    NEAR_MISS = "near_miss"
    MISSING_FEATURE = "missing_feature"
    ILLEGAL_MODEL_RUN = "illegal_model_run"
    STALE_WAIVER = "stale_waiver"

    @property
    def rank(self) -> int:
        return list(Gravity).index(self)


_BY_CAUSE = {
    "values": Gravity.GARBAGE,
    "unknown_bits": Gravity.GARBAGE,
    STATISTICS: Gravity.NEAR_MISS,
    "shape": Gravity.WRONG_SHAPE,
    "dtype": Gravity.WRONG_SHAPE,
    "missing_output": Gravity.WRONG_SHAPE,
    "extra_output": Gravity.WRONG_SHAPE,
    "unreadable": Gravity.WRONG_SHAPE,
    "crash": Gravity.CRASH,
    "timeout": Gravity.CRASH,
    "refused": Gravity.MISSING_FEATURE,
    "not_refused": Gravity.ILLEGAL_MODEL_RUN,
    STALE_WAIVER: Gravity.STALE_WAIVER,
}


def gravity_of(verdict: Verdict) -> Gravity:
    """Of a case that failed or was tolerated."""
    assert verdict.cause is not None
    return gravity_from(verdict.status, verdict.cause, verdict.mismatches)


def gravity_from(status: Status, cause: str, mismatches: Sequence[Miss]) -> Gravity:
    if cause == "values" and mismatches:
        is_near = status is Status.TOLERATED or all(map(_is_near, mismatches))
        return Gravity.NEAR_MISS if is_near else Gravity.GARBAGE
    return _BY_CAUSE[cause]


def _is_near(mismatch: Miss) -> bool:
    return mismatch.relative <= _NEAR and not mismatch.garbage
