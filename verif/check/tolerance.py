"""What lies outside a bound, and yet is no failure (see docs/verdicts.md)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from verif.check.compare import difference, finite_sizes, outside
from verif.check.judge import Outcome, Status, Verdict, has_declared_form, stored_form
from verif.check.statistics import excesses
from verif.core.answer import Answer, Computation
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.errors import Refusal, one_line
from verif.core.formats import OUTSIDE_TOSA
from verif.core.tensor import TensorSpec

AMOUNTS = ("absolute", "relative", "ulps", "steps")


@dataclass(frozen=True)
class Tolerance:
    """A float may be off by the sum of the first three terms, and an integer by `steps`."""

    reason: str
    absolute: float = 0
    relative: float = 0
    ulps: float = 0
    steps: float = 0

    def allowance(self, right: Array, dtype: DType) -> Array:
        if not dtype.is_float:
            return np.asarray(0 if dtype is DType.BOOL else self.steps)
        sizes = finite_sizes(right, dtype)
        return np.asarray(self.absolute + self.relative * sizes + self.ulps * dtype.spacing(sizes))


@dataclass(frozen=True)
class OwnTolerance(Tolerance):
    """One that a device file states."""

    op: str | None = None
    types: Sequence[str] = ()

    def covers(self, case: Case) -> bool:
        return any(self.covers_output(case, index) for index in range(len(case.outputs)))

    def covers_output(self, case: Case, index: int) -> bool:
        """A node's tolerance passes to the outputs that depend on it and have its result's type."""
        if self._names(case):
            return True
        if not case.dag:
            return False
        places = [
            place
            for place, node in enumerate(case.dag.nodes)
            if self._names(node.case) and node.case.outputs[0].dtype is case.outputs[index].dtype
        ]
        return index % len(case.dag.outputs) in case.dag.outputs_after(places)

    def _names(self, case: Case) -> bool:
        return self.op in (None, case.op) and (not self.types or case.dtype in self.types)


_ONE_STEP = Tolerance("within one step, as Android's NNAPI tests allow", steps=1)
ACCEPTED_PRACTICE = {
    DType.F32: Tolerance("within what Android's NNAPI tests allow f32", 1e-5, 5 * 2.0**-23),
    DType.F16: Tolerance("within what Android's NNAPI tests allow f16", 5 * 2.0**-10, 5 * 2.0**-10),
    DType.BF16: Tolerance("within what PyTorch's tests allow bf16", 1e-5, 1.6e-2),
    DType.QI8: _ONE_STEP,
    DType.QU8: _ONE_STEP,
    DType.QI16: _ONE_STEP,
}
"""By the output's type, for the formats that state no accuracy.

No published test states one for fp8 or for 4 bits, where a single step is a large error.
"""
_INEXACT = (Computation.ROUNDED, Computation.APPROXIMATED)
_LEANING_MEAN = 0.1
_LEANING_DEVIATIONS = 3


@dataclass(frozen=True)
class Grounds:
    """All that can excuse a case's outcome."""

    format: str | None
    operands: Arrays
    answers: Sequence[Answer]
    """Those that pass."""
    tolerated: Sequence[Answer] = ()
    own: Sequence[OwnTolerance] = ()
    is_exacting: bool = False
    """Whether nothing but `own` excuses a miss of the answers."""

    @classmethod
    def among(
        cls, answers: Sequence[Answer], format_name: str | None, operands: Arrays
    ) -> "Grounds":
        """From all of a case's answers. Without a format, only the primary one passes."""
        applying = [answer for answer in answers if format_name in (None, *answer.formats)]
        passing = [answer for answer in applying if not answer.is_tolerated]
        tolerated = [answer for answer in applying if answer.is_tolerated]
        return cls(format_name, operands, passing if format_name else passing[:1], tolerated)


def can_be_tolerated(verdict: Verdict) -> bool:
    return verdict.cause in ("values", "not_refused")


def tolerate(verdict: Verdict, case: Case, outcome: Outcome, grounds: Grounds) -> Verdict:
    """For a failure that `can_be_tolerated`."""
    if reason := excuse(case, outcome, grounds):
        return replace(verdict, status=Status.TOLERATED, remark=f"tolerated: {reason}")
    return verdict


def excuse(case: Case, outcome: Outcome, grounds: Grounds) -> str | None:
    """Why an outcome that does not pass is tolerated, or None if it fails."""
    if isinstance(outcome, Refusal):
        return None
    if case.expects_refusal:
        is_demanded = case.must_be_refused(grounds.format)
        return None if is_demanded else "the specification does not demand a refusal"
    outputs = [stored_form(*pair) for pair in zip(outcome, case.outputs, strict=False)]
    if len(outcome) != len(case.outputs) or not has_declared_form(case, outputs):
        return None
    if _computes_nothing(case, outputs, grounds):
        return None
    for own in (None, *(each for each in grounds.own if each.covers(case))):
        for answer in (*grounds.answers, *grounds.tolerated):
            if any(excesses(case, outputs, answer)):  # A tolerance is for single elements.
                continue
            reasons = [answer.source] if answer.is_tolerated else []
            for index, actual in enumerate(outputs):
                wrong, used = untolerated(actual, answer, index, case, grounds, own)
                if wrong.any():
                    break
                reasons += used
            else:
                return "; ".join(dict.fromkeys(reasons))
    return None


def untolerated(
    actual: Array,
    answer: Answer,
    index: int,
    case: Case,
    grounds: Grounds,
    own: OwnTolerance | None = None,
) -> tuple[Array, list[str]]:
    """Marks one output's wrong elements that nothing excuses, and lists what excused the rest."""
    spec, right = case.outputs[index], answer.outputs[index].values
    wrong = outside(actual, answer.outputs[index], spec.dtype)
    distance = np.abs(difference(actual, right, spec.dtype))
    excuses: dict[str, Array] = {}
    if answer.computation and grounds.format in (None, *OUTSIDE_TOSA) and not grounds.is_exacting:
        excuses |= where_unspecified(actual, right, spec.dtype, answer.computation, grounds.format)
        practice = accepted_practice(right, spec.dtype, answer.computation)
        if practice and not (spec.dtype.is_quantized and _leans(actual, right, wrong, spec)):
            excuses[practice.reason] = distance <= practice.allowance(right, spec.dtype)
    # Only by its name can an operator that should be exact be given a tolerance.
    is_inexact = answer.computation in _INEXACT and spec.dtype in ACCEPTED_PRACTICE
    if own and own.covers_output(case, index) and (own.op or is_inexact):
        reason = f"within the device file's tolerance: {one_line(own.reason)}"
        if case.dag:  # The other nodes have their own errors, which the bound holds.
            ends = (end for interval in answer.outputs[index].accepted for end in interval)
            distance = np.min([np.abs(difference(actual, end, spec.dtype)) for end in ends], axis=0)
        excuses[reason] = distance <= own.allowance(right, spec.dtype)
    used = []
    for reason, excused in excuses.items():
        if (wrong & excused).any():
            wrong = wrong & ~excused
            used.append(reason)
    return wrong, used


def accepted_practice(right: Array, dtype: DType, computation: Computation) -> Tolerance | None:
    if computation not in _INEXACT or dtype not in ACCEPTED_PRACTICE:
        return None
    # The published absolute terms are meant for results near 1, and would let zeros pass for less.
    largest = finite_sizes(right, dtype).max(initial=0)
    scale = min(largest, 1) if computation is Computation.APPROXIMATED else 0
    return replace(ACCEPTED_PRACTICE[dtype], absolute=ACCEPTED_PRACTICE[dtype].absolute * scale)


def where_unspecified(
    actual: Array, right: Array, dtype: DType, computation: Computation, format_name: str | None
) -> dict[str, Array]:
    """Marks, by reason, the elements that differ only in what the format leaves open."""
    if not dtype.is_float or dtype.is_fp8:
        return {}
    got, wanted = dtype.to_real(actual), dtype.to_real(right)
    is_tiny = np.abs(wanted) < dtype.smallest_normal
    marks = {
        "the format is silent on the sign of a zero": (got == 0) & (wanted == 0),
        "the format is silent on subnormals": (got == 0) & is_tiny,
    }
    if computation is not Computation.MOVED:
        marks["the format is silent on computing with NaN"] = np.isnan(wanted)
    if computation is not Computation.MOVED and format_name == "tflite":
        is_clamped = np.isinf(wanted) & (got == np.copysign(dtype.highest, wanted))
        marks["TFLite's reference kernels clamp an infinity to the largest float"] = is_clamped
    return marks


def _leans(actual: Array, right: Array, wrong: Array, spec: TensorSpec) -> bool:
    """Whether the errors go up, down, toward zero or away from it too often to be chance."""
    errors = np.sign(difference(actual, right, spec.dtype))[wrong]
    outward = errors * np.sign(spec.dtype.to_real(right) - spec.stored_zero)[wrong]
    # A clamped element hides its error, so it must not water down the mean.
    unclamped = np.count_nonzero(wrong | ((right > right.min()) & (right < right.max())))
    limit = max(_LEANING_MEAN * unclamped, _LEANING_DEVIATIONS * math.sqrt(errors.size))
    return bool(errors.size and max(abs(errors.sum()), abs(outward.sum())) >= limit)


def _computes_nothing(case: Case, outputs: Arrays, grounds: Grounds) -> bool:
    """Whether an output that is wrong in every reading holds only zeros, or an operand's copy."""
    readings = (*grounds.answers, *(each for each in grounds.tolerated if each.is_other_reading))
    for index, (actual, spec) in enumerate(zip(outputs, case.outputs, strict=True)):
        rights = [answer.outputs[index] for answer in readings]
        if is_blank(actual, spec) and any(_flushes_to_zeros(each.values, spec) for each in rights):
            continue
        is_idle = is_blank(actual, spec) or (
            is_copy(actual, grounds.operands)
            and not any(_is_last_place_off(actual, each.values, spec.dtype) for each in rights)
        )
        if is_idle and all(outside(actual, each, spec.dtype).any() for each in rights):
            return True
    return False


def _flushes_to_zeros(right: Array, spec: TensorSpec) -> bool:
    if not spec.dtype.is_float or spec.dtype.is_fp8:
        return False
    return bool((np.abs(spec.dtype.to_real(right)) < spec.dtype.smallest_normal).all())


def _is_last_place_off(actual: Array, right: Array, dtype: DType) -> bool:
    """A running mean can move so little that one rounding takes it back to where it was."""
    if not dtype.is_float:
        return False
    distance = np.abs(difference(actual, right, dtype))
    return bool((distance <= dtype.spacing(finite_sizes(right, dtype))).all())


def is_copy(values: Array, operands: Arrays) -> bool:
    """Whether the values are an operand's, in their order, cut or repeated to fit."""
    alike = (operand for operand in operands if operand.dtype == values.dtype)
    return any(np.resize(each, values.shape).tobytes() == values.tobytes() for each in alike)


def is_blank(values: Array, spec: TensorSpec) -> bool:
    """Whether there is nothing but zeros, as stored or as real numbers."""
    real = spec.dtype.to_real(values)
    return bool((real == 0).all() or (real == spec.stored_zero).all())
