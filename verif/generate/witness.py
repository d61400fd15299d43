"""Executing a written model in a real runtime, which should agree with the answers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from verif.check.judge import Outcome, has_declared_form, judge
from verif.check.tolerance import Grounds, excuse, untolerated
from verif.core.defect import Defect
from verif.core.errors import NoKernel, Refusal, one_line
from verif.devices import WITNESSES, Runtime
from verif.generate.build import BuiltCase
from verif.ops import operator_named


@dataclass(frozen=True)
class Testimony:
    device: str
    status: str
    detail: str


def witness(built: BuiltCase, format_name: str) -> Testimony:
    return testimony_of(WITNESSES[format_name], built)


def testimony_of(runtime: Runtime, built: BuiltCase) -> Testimony:
    if runtime.format in built.custom:  # Its refusal would confirm nothing.
        return Testimony(runtime.name, "no_kernel", "the model has a custom node")
    case, operator = built.case, operator_named(built.case.op)
    for defect in filter(runtime.has, operator.defects_in(case)):
        if defect.kind == "unsafe":
            return _excused(runtime, defect)
    outcome: Outcome
    try:
        outcome = runtime.run(built.models[runtime.format], case, case.feeds(built.operands))
    except NoKernel as gap:
        return Testimony(runtime.name, "no_kernel", one_line(gap))
    except Refusal as refusal:
        outcome = refusal

    grounds = Grounds.among(built.answers, runtime.format, built.operands)
    names = operator.emulations(case)
    emulations = [answer for answer in grounds.answers if answer.name in names]
    if emulations and runtime in WITNESSES.values():
        # An emulation that is only nearly right is a wrong expected value.
        grounds = replace(grounds, answers=emulations, tolerated=(), is_exacting=True)
    verdict = judge(case, outcome, grounds.answers)
    if not verdict.is_failure:
        status = "refuses" if isinstance(outcome, Refusal) else "agrees"
        status = "accepts" if case.advisory and status == "agrees" else status
        return Testimony(runtime.name, status, verdict.answer or verdict.message or "")
    defects = list(filter(runtime.has, operator.defects_in(case, built.operands)))
    if reason := excuse(case, outcome, grounds):
        listed = (f"{d.name}: {d.reason}" for d in defects if d.kind == "tolerated")
        return Testimony(runtime.name, "tolerated", next(listed, reason))
    if known := _explaining(defects, built, outcome, grounds):
        return _excused(runtime, known)
    return Testimony(runtime.name, "disagrees", verdict.message or "")


def _explaining(
    defects: Sequence[Defect], built: BuiltCase, outcome: Outcome, grounds: Grounds
) -> Defect | None:
    """One of the defects that apply to a failed case, if they account for all that is wrong."""
    case, refused = built.case, isinstance(outcome, Refusal)
    bugs = [defect for defect in defects if defect.kind == "bug"]
    for defect in defects:
        if defect.elements is None and (defect in bugs or (refused and defect.kind == "gap")):
            return defect
    if isinstance(outcome, Refusal) or case.expects_refusal or not has_declared_form(case, outcome):
        return None
    operand = case.operands[0].dtype.to_real(built.operands[0])
    for answer in (*grounds.answers, *grounds.tolerated):
        counts, is_explained = Counter[Defect](), True
        for index, (actual, spec) in enumerate(zip(outcome, case.outputs, strict=True)):
            wrong, _ = untolerated(actual, answer, index, case, grounds)
            if not wrong.any():
                continue
            with np.errstate(all="ignore"):
                reals = operand, *map(spec.dtype.to_real, (actual, answer.values[index]))
                marks = {each: wrong & each.elements(*reals) for each in bugs if each.elements}
            is_explained &= np.array_equal(np.any(list(marks.values()), axis=0), wrong)
            counts.update({defect: int(marked.sum()) for defect, marked in marks.items()})
        if counts and is_explained:
            return counts.most_common(1)[0][0]
    return None


def _excused(runtime: Runtime, defect: Defect) -> Testimony:
    status = "no_kernel" if defect.kind == "gap" else "defect"
    return Testimony(runtime.name, status, f"{defect.name}: {defect.reason}")
