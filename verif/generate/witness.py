"""Executing a written model in its format's own runtime, which must agree with the answers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verif.check.compare import outside
from verif.check.judge import Outcome, has_declared_form, judge
from verif.core.answer import Answer
from verif.core.errors import NoKernel, Refusal, one_line
from verif.core.operator import Defect
from verif.devices import WITNESSES
from verif.generate.build import BuiltCase
from verif.ops import operator_named


@dataclass(frozen=True)
class Testimony:
    device: str
    status: str
    detail: str


def witness(built: BuiltCase, format_name: str) -> Testimony:
    case, runtime = built.case, WITNESSES[format_name]
    operator = operator_named(case.op)
    defects = [
        d
        for d in operator.defects
        if d.device in (runtime.name, runtime.project) and d.applies(case)
    ]
    for defect in defects:
        if defect.kind == "unsafe":
            return _excused(defect)
    outcome: Outcome
    try:
        outcome = runtime.run(built.models[format_name], case, case.feeds(built.operands))
    except NoKernel as gap:
        return Testimony(runtime.name, "no_kernel", one_line(gap))
    except Refusal as refusal:
        outcome = refusal

    answers = built.answers_for(format_name)
    emulations = {own.name for own in operator.format_answers if own.emulates_witness}
    verdict = judge(case, outcome, [a for a in answers if a.name in emulations] or answers)
    refused = isinstance(outcome, Refusal)
    if not verdict.is_failure:
        status = "refuses" if refused else "accepts" if case.advisory else "agrees"
        return Testimony(runtime.name, status, verdict.answer or verdict.message or "")
    if excuse := explaining(defects, built, outcome, answers):
        return _excused(excuse)
    return Testimony(runtime.name, "disagrees", verdict.message or "")


def explaining(
    defects: Sequence[Defect], built: BuiltCase, outcome: Outcome, answers: Sequence[Answer]
) -> Defect | None:
    """One of the defects that apply to a failed case, if they account for all that is wrong."""
    case, refused = built.case, isinstance(outcome, Refusal)
    for defect in defects:
        if defect.elements is None and (refused or defect.kind == "wrong"):
            return defect
    if isinstance(outcome, Refusal) or case.expects_refusal or not has_declared_form(case, outcome):
        return None
    for expected in (answer.outputs[0] for answer in answers):
        wrong = outside(outcome[0], expected, case.outputs[0].dtype)
        with np.errstate(all="ignore"):
            values = built.operands[0], outcome[0], expected.values
            marks = {
                defect: wrong & defect.elements(*(each.astype(np.float64) for each in values))
                for defect in defects
                if defect.elements
            }
        if marks and np.array_equal(np.any(list(marks.values()), axis=0), wrong):
            return max(marks, key=lambda defect: marks[defect].sum())
    return None


def _excused(defect: Defect) -> Testimony:
    status = "no_kernel" if defect.kind == "no_kernel" else "defect"
    return Testimony(defect.device, status, f"{defect.name}: {defect.reason}")
