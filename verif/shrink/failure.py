"""Whether a smaller case shows the same failure, and not another that it happened upon."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from verif.check.compare import difference, outside
from verif.check.examination import Terms
from verif.check.features import FEATURES, special_values
from verif.check.gravity import Gravity, gravity_of
from verif.check.judge import Verdict, has_declared_form, stored_form
from verif.check.messages import masked
from verif.check.tolerance import is_blank, is_copy
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.errors import Refusal
from verif.core.fault import Fault
from verif.shrink.bench import Trial
from verif.suite.read import StoredCase

_SOURCE_LINE = re.compile(r"\w+\.[a-z]{1,3}:\d+")
_CAUSES_WITH_WORDS = ("crash", "refused", "unreadable")
_LEAST_DISTANCE = 1e-3
"""Of the original error, or of 1. Beside an expected zero, any rounding error is garbage."""
_UNEXPLAINED = 0.01
"""The share of the error that may be left once a known fault is taken into account."""


class Failure:
    """Of the original case. `faults` are its operator's."""

    def __init__(self, original: Trial, terms: Terms, faults: Sequence[Fault] = ()) -> None:
        self._original, self._terms = original, terms
        self._features = _features(original.stored)
        calls = _calls(original.case)
        self._elementwise = {call.op for call in calls}
        self._elementwise -= {call.op for call in calls if not is_elementwise(call)}
        self._faults = [fault for fault in faults if self._explains(fault, original)]

    def allows(self, stored: StoredCase) -> bool:
        """Whether the case asks nothing new of the device, such as an empty tensor."""
        original, terms = self._original.stored, self._terms
        return (
            _features(stored) <= self._features
            and not any(c.op in self._elementwise and broadcasts(c) for c in _calls(stored.case))
            and _has_answer(stored, terms) == _has_answer(original, terms)
            and not terms.declared.gap(stored)
        )

    def recurs_in(self, trial: Trial) -> bool:
        original = self._original
        if not trial.verdict.fails(self._terms.strict) or kind_of(trial) != kind_of(original):
            return False
        if not original.has_wrong_values:
            return True
        faults = self._faults if trial.case.op == original.case.op else []
        return (
            _is_as_far(trial.verdict, original.verdict)
            and _special_errors(trial) <= _special_errors(original)
            and _fails_as_idle(trial) <= _fails_as_idle(original)
            and (not faults or any(self._explains(fault, trial) for fault in faults))
        )

    def _explains(self, fault: Fault, trial: Trial) -> bool:
        # Some faults are listed for the data pattern that shows them, whose values a cut keeps.
        case = trial.case.but(data=self._original.case.data)
        return trial.has_wrong_values and fault.reaches(case) and _gives(fault, trial)


def _calls(case: Case) -> list[Case]:
    return [node.case for node in case.dag.nodes] if case.dag else [case]


def is_elementwise(case: Case) -> bool:
    return len({spec.shape for spec in (*case.operands, *case.outputs)}) == 1


def broadcasts(case: Case) -> bool:
    try:
        shape = np.broadcast_shapes(*(spec.shape for spec in case.operands))
    except ValueError:
        return False
    return shape == case.outputs[0].shape and not is_elementwise(case)


def _has_answer(stored: StoredCase, terms: Terms) -> bool:
    entries = stored.document["answers"]
    return any(e["name"] == terms.answer and terms.format in (None, *e["formats"]) for e in entries)


def _features(stored: StoredCase) -> set[str]:
    case = stored.case
    # A noncanonical form breaks no rule, and most very small calls have one.
    calls = (case, *_calls(case))
    names = {name for name, feature in FEATURES.items() if any(map(feature.is_used_by, calls))}
    names.discard("noncanonical_forms")
    if not all(spec.shape for call in calls for spec in call.inputs):
        names.add("scalar input")
    return names | special_values(stored)


def kind_of(trial: Trial) -> tuple[object, ...]:
    """Of a failure, as far as that shows without its values."""
    verdict = trial.verdict
    kind: tuple[object, ...] = (verdict.status, verdict.cause, gravity_of(verdict))
    if verdict.cause in _CAUSES_WITH_WORDS:
        message = verdict.message or ""
        places = _SOURCE_LINE.findall("\n".join([message, *verdict.printed]))
        return (*kind, masked(message), places[:1])
    if verdict.cause in ("shape", "dtype"):
        pairs = zip(_outputs(trial), trial.case.outputs, strict=True)
        wrong = ((g, s) for g, s in pairs if (g.shape, g.dtype) != (s.shape, s.dtype.storage))
        return (*kind, {(got.dtype, got.ndim == len(spec.shape)) for got, spec in wrong})
    return kind


def _is_far(verdict: Verdict) -> bool:
    """By the size of the error alone: in a tiny output, one step can be no better than zeros."""
    measured = tuple(replace(mismatch, garbage=False) for mismatch in verdict.mismatches)
    return gravity_of(replace(verdict, mismatches=measured)) is Gravity.GARBAGE


def _is_as_far(verdict: Verdict, original: Verdict) -> bool:
    def largest(each: Verdict, measure: str) -> float:
        return float(max(getattr(mismatch, measure) for mismatch in each.mismatches))

    least = _LEAST_DISTANCE * min(largest(original, "distance"), 1)
    if _is_far(original):
        return _is_far(verdict) and largest(verdict, "distance") >= least
    return largest(verdict, "error") > 1 or largest(original, "error") <= 1


def _special_errors(trial: Trial) -> set[tuple[str, str]]:
    """What kind of number stands where what kind is expected."""
    answer, found = trial.stored.answer(str(trial.verdict.answer)), set[tuple[str, str]]()
    for got, expected, spec in zip(
        _outputs(trial), answer.outputs, trial.case.outputs, strict=True
    ):
        wrong = outside(got, expected, spec.dtype)
        kinds = (_kinds(spec.dtype.to_real(each)[wrong]) for each in (got, expected.values))
        found |= set(zip(*kinds, strict=True))
    return found


def _kinds(real: Array) -> list[str]:
    return list(np.where(np.isfinite(real), "finite", np.where(np.isnan(real), "nan", "infinite")))


def _fails_as_idle(trial: Trial) -> bool:
    """No tolerance covers zeros or a copy of an operand, which a tiny output can be by chance."""
    operands = trial.stored.operands()
    return not _is_far(trial.verdict) and any(
        is_blank(got, spec) or is_copy(got, operands)
        for got, spec in zip(_outputs(trial), trial.case.outputs, strict=True)
    )


def _gives(fault: Fault, trial: Trial) -> bool:
    """Whether the fault gives the device's wrong values."""
    case = trial.case
    try:
        faulty = fault.outcome(case, trial.stored.operands())
    except Exception:  # A fault is written for the tables' cases, and may not suit any call.
        return False
    if isinstance(faulty, Refusal) or not has_declared_form(case, faulty):
        return False
    right = trial.stored.answer(str(trial.verdict.answer)).values

    def distance(others: Sequence[Array]) -> float:
        gaps = map(difference, _outputs(trial), others, (spec.dtype for spec in case.outputs))
        return sum(float(np.minimum(np.abs(gap), 1e100).sum()) for gap in gaps)

    return distance(faulty) < _UNEXPLAINED * distance(right)


def _outputs(trial: Trial) -> list[Array]:
    assert isinstance(trial.outcome, Sequence)
    pairs = zip(trial.outcome, trial.case.outputs, strict=True)
    return [np.asarray(stored_form(*pair)) for pair in pairs]
