"""The verdict on one case."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from verif.check.accuracy import Accuracy
from verif.check.compare import Mismatch, describe, outside
from verif.check.memory_files import length_gap
from verif.core.answer import Answer
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.errors import Refusal, one_line
from verif.core.tensor import TensorSpec, shape_name

Outcome = Arrays | Refusal
"""What a device did with a model."""


class Status(StrEnum):
    PASS = "pass"
    TOLERATED = "tolerated"
    FAIL = "fail"
    MISSING = "missing"
    UNPROVEN = "unproven"
    ADVISORY = "advisory"
    UNSUPPORTED = "unsupported"
    WAIVED = "waived"


@dataclass(frozen=True)
class Verdict:
    status: Status
    answer: str | None = None
    cause: str | None = None
    message: str | None = None
    mismatches: tuple[Mismatch, ...] = ()
    accuracy: Accuracy | None = None
    remark: str | None = None
    """Why the case is tolerated, or why its waiver does not hold."""
    printed: tuple[str, ...] = ()
    """The lines that matter of what the device printed before it crashed or hung."""
    waiver: int | None = None
    """Of a waived case: its waiver's position in the device file."""

    @property
    def is_failure(self) -> bool:
        return self.status in (Status.FAIL, Status.MISSING)

    def fails(self, strict: bool) -> bool:
        return self.is_failure or (strict and self.status is Status.TOLERATED)

    def ran_and_fails(self, strict: bool) -> bool:
        return self.fails(strict) and self.status is not Status.MISSING


def failure(cause: str, message: str) -> Verdict:
    return Verdict(Status.FAIL, cause=cause, message=message)


def judge(case: Case, outcome: Outcome, answers: Iterable[Answer]) -> Verdict:
    """By the bounds alone: a result passes when all of its outputs fit one answer."""
    if case.expects_refusal:
        return _judge_refusal(case, outcome)
    if isinstance(outcome, Refusal):
        return failure("refused", f"refused a valid model: {one_line(outcome)}")
    if len(outcome) != len(case.outputs):
        cause = "missing_output" if len(outcome) < len(case.outputs) else "extra_output"
        return failure(cause, f"{len(outcome)} outputs instead of {len(case.outputs)}")
    outputs = [
        stored_form(values, spec) for values, spec in zip(outcome, case.outputs, strict=True)
    ]
    for index, (values, spec) in enumerate(zip(outputs, case.outputs, strict=True)):
        if values.ndim == 1 and values.size != spec.size:
            length = length_gap(values.size, spec.size, "elements")
            return failure("shape", f"output {index} has {length}")
        if values.shape != spec.shape:
            shapes = f"{shape_name(values.shape)} instead of {shape_name(spec.shape)}"
            return failure("shape", f"output {index} has shape {shapes}")
        if values.dtype != spec.dtype.storage:
            types = f"{one_line(values.dtype)} instead of {spec.dtype.storage}"
            return failure("dtype", f"output {index} has type {types}")

    misses = []
    for answer in answers:
        compared = enumerate(zip(outputs, case.outputs, strict=True))
        found = [describe(index, got, answer, spec) for index, (got, spec) in compared]
        if not (mismatches := tuple(filter(None, found))):
            return Verdict(Status.PASS, answer.name)
        shown = max(mismatches, key=lambda mismatch: mismatch.unknown)
        cause = "unknown_bits" if shown.unknown else "values"
        misses.append(Verdict(Status.FAIL, answer.name, cause, str(shown), mismatches))
    return min(
        misses,
        key=lambda miss: sum(mismatch.count for mismatch in miss.mismatches),
        default=failure("values", "no answer applies to this model"),
    )


def fits(case: Case, outcome: Outcome, answers: Iterable[Answer]) -> bool:
    """Whether `judge` would let the outcome through, without the cost of describing a miss."""
    if case.expects_refusal or isinstance(outcome, Refusal) or not has_declared_form(case, outcome):
        return not judge(case, outcome, answers).is_failure
    return any(
        not any(
            outside(values, expected, spec.dtype).any()
            for values, expected, spec in zip(outcome, answer.outputs, case.outputs, strict=True)
        )
        for answer in answers
    )


def has_declared_form(case: Case, outputs: Arrays) -> bool:
    declared = [(spec.shape, spec.dtype.storage) for spec in case.outputs]
    return [(values.shape, values.dtype) for values in outputs] == declared


def _judge_refusal(case: Case, outcome: Outcome) -> Verdict:
    if isinstance(outcome, Refusal):
        verdict = Verdict(Status.PASS, message=f"refused: {one_line(outcome)}")
    else:
        verdict = failure("not_refused", f"ran a model that breaks a rule: {one_line(case.rule)}")
    return replace(verdict, status=Status.ADVISORY, cause=None) if case.advisory else verdict


def stored_form(values: Array, spec: TensorSpec) -> Array:
    """Undo differences that do not change a value: byte order, and the types of ml_dtypes."""
    storage = spec.dtype.storage
    is_native = values.dtype.kind == "V" or values.dtype.str == "<f1"
    if is_native and values.itemsize == storage.itemsize:
        if spec.dtype.is_encoded:
            return values.view(storage)
        if spec.dtype.bits == 4:  # Only the low half of each byte counts.
            return np.asarray(values.view(storage) << 4 >> 4)
    if values.dtype.byteorder == ">":
        return np.asarray(values, values.dtype.newbyteorder("<"))
    return values
