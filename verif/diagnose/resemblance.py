"""Whether a replayed fault reproduces what a device did with a case."""

from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property

import numpy as np

from verif.check.compare import outside
from verif.check.judge import Outcome, fits, has_declared_form
from verif.check.tolerance import is_copy
from verif.core.answer import Answer
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.errors import Refusal
from verif.core.tensor import TensorSpec

_AGREEMENT = 0.9
"""The share of wrong elements that must agree: a faulty device has float32 ties of its own."""
_TELLING_BOOLEANS = 8


class Resemblance(IntEnum):
    SILENT = 0
    """The fault would pass this case, or the device refused it and so never reached the fault."""
    DIFFERENT = 1
    """It would fail, but not the way the device did."""
    CLOSE = 2
    IDENTICAL = 3


class Failure:
    """A device's wrong outcome, ready to be compared with replays."""

    def __init__(
        self, case: Case, operands: Arrays, outcome: Outcome, answers: Sequence[Answer]
    ) -> None:
        self._case, self._operands, self._outcome, self._answers = case, operands, outcome, answers

    @cached_property
    def is_commonplace(self) -> bool:
        """Whether many faults would give these outputs: zeros, one value, or a copy of an input."""
        return self._is_commonplace(self._outcome)

    def _is_commonplace(self, outputs: Outcome) -> bool:
        if isinstance(outputs, Refusal) or not has_declared_form(self._case, outputs):
            return False
        return not self._case.expects_refusal and all(
            _is_featureless(values, spec) or is_copy(values, self._operands)
            for values, spec in zip(outputs, self._case.outputs, strict=True)
        )

    def resemblance(self, replay: Outcome) -> Resemblance:
        case, actual = self._case, self._outcome
        if isinstance(actual, Refusal) or isinstance(replay, Refusal) or case.expects_refusal:
            if isinstance(actual, Refusal) == isinstance(replay, Refusal):
                return Resemblance.IDENTICAL
            if isinstance(actual, Refusal):
                return Resemblance.SILENT
        elif (alike := _shaped_like(actual, replay)) and (match := self._match(actual, alike)):
            # An output that is only flat matches every fault that changes nothing.
            is_vacuous = not has_declared_form(case, actual) and fits(case, replay, self._answers)
            return Resemblance.SILENT if is_vacuous else match
        return Resemblance.SILENT if fits(case, replay, self._answers) else Resemblance.DIFFERENT

    def _match(self, actual: Arrays, replay: Arrays) -> Resemblance | None:
        if all(a.tobytes() == r.tobytes() for a, r in zip(actual, replay, strict=True)):
            return Resemblance.IDENTICAL
        # Any faint output is close to zeros.
        is_close = not self.is_commonplace and self._is_close(actual, replay)
        return Resemblance.CLOSE if is_close and not self._is_commonplace(replay) else None

    def _is_close(self, actual: Arrays, replay: Arrays) -> bool:
        """The two are wrong at mostly the same elements, and nearly equal there."""
        outputs = self._case.outputs
        if len(actual) != len(outputs):
            return False
        declared = has_declared_form(self._case, actual)
        either = both = near = 0
        for index, (ours, theirs, spec) in enumerate(zip(replay, actual, outputs, strict=True)):
            tolerance = self._tolerances[index]
            if declared:
                predicted, seen = self._wrong(index, ours), self._wrong(index, theirs)
            else:
                predicted = seen = np.ones(ours.shape, bool)
                tolerance = tolerance.max(initial=0)
            either += np.count_nonzero(predicted | seen)
            both += np.count_nonzero(predicted & seen)
            near += np.count_nonzero(
                _near(ours, theirs, tolerance, spec.dtype) & (predicted | seen)
            )
        return both > 0 and 2 * both >= either and near >= _AGREEMENT * either

    def _wrong(self, index: int, values: Array) -> Array:
        dtype = self._case.outputs[index].dtype
        masks = [outside(values, answer.outputs[index], dtype) for answer in self._answers]
        return np.asarray(np.logical_and.reduce(masks))

    @cached_property
    def _tolerances(self) -> list[Array]:
        """How far two devices with one fault may differ: about as far as two correct ones."""
        tolerances = []
        for index, spec in enumerate(self._case.outputs):
            outputs = [answer.outputs[index] for answer in self._answers]
            limits = [spec.dtype.to_real(limit) for out in outputs for limit in out.accepted[0]]
            with np.errstate(invalid="ignore"):
                spread = np.nan_to_num(np.ptp(limits, axis=0), nan=0, posinf=0)
            blends = any(low is not high for out in outputs for low, high in out.intervals)
            if not spec.size or not (blends or len(outputs) > 1):
                tolerances.append(np.zeros(()))
            elif spec.dtype.is_float:
                tolerances.append(2 * np.maximum(spread, np.median(spread)))
            else:
                tolerances.append(np.asarray(max(spread.max(), 1)))
        return tolerances


def _is_featureless(values: Array, spec: TensorSpec) -> bool:
    dtype = spec.dtype
    distinct = np.unique(dtype.to_real(np.asarray(values)))
    if dtype is DType.BOOL and values.size < _TELLING_BOOLEANS:
        return True
    if values.size > 1:
        return distinct.size == 1
    usual = (0, 1, -1, spec.stored_zero, dtype.lowest, dtype.highest)
    return bool((np.isin(distinct, usual) | ~np.isfinite(distinct)).all())


def _shaped_like(actual: Arrays, replay: Arrays) -> Arrays | None:
    """The replay, if it has the same form. A `.bin` or `.hex` of the wrong length reads as flat."""
    pairs = zip(replay, actual, strict=False)
    shaped = [ours.reshape(-1) if theirs.ndim == 1 else ours for ours, theirs in pairs]
    same = [(a.shape, a.dtype) for a in actual] == [(s.shape, s.dtype) for s in shaped]
    return shaped if same and len(replay) == len(actual) else None


def _near(ours: Array, theirs: Array, tolerance: Array, dtype: DType) -> Array:
    a, b = dtype.to_real(ours), dtype.to_real(theirs)
    if dtype.is_float:
        # One unit in the last place, for a device that rounds differently.
        tolerance = tolerance + np.nan_to_num(np.abs(a), posinf=0) * 2.0**-dtype.fraction_bits
    with np.errstate(invalid="ignore"):
        return np.asarray((a == b) | (np.abs(a - b) <= tolerance) | (np.isnan(a) & np.isnan(b)))
