"""What can be seen in one wrong result, without knowing the operator."""

import math
import warnings
from typing import NamedTuple

import numpy as np

from verif.check.compare import outside
from verif.check.examination import Judged, OutcomeOf, Terms
from verif.check.judge import Verdict, stored_form
from verif.check.tolerance import untolerated
from verif.core.answer import Answer
from verif.core.case import Case
from verif.core.dtypes import Arrays
from verif.core.errors import Refusal
from verif.diagnose.symptoms.miss import Miss, Symptom
from verif.diagnose.symptoms.order import rearranged
from verif.diagnose.symptoms.places import at_some_values, partly_right, partly_written, spread
from verif.diagnose.symptoms.values import mapped_values, single_value, special_values, whole_output

_TESTS = (
    whole_output,
    special_values,
    rearranged,
    mapped_values,
    partly_written,
    at_some_values,
    partly_right,
    single_value,
)
"""Those that say most come first."""
DISTINCTIVE = tuple(map(_TESTS.index, (special_values, rearranged, mapped_values)))
"""The ranks of the symptoms that few different bugs have in common."""


class Symptoms(NamedTuple):
    found: dict[Symptom, int]
    """Each with its rank: the lower, the more it says."""
    otherwise: str | None = None
    """Where the wrong elements lie."""
    has_right_outputs: bool = False
    """Whether the case has further outputs, and some of those are right."""


def symptoms_of(outcome_of: OutcomeOf, terms: Terms, judged: Judged) -> Symptoms:
    """Of the output with the most wrong elements, or else of the first with a wrong shape."""
    stored, verdict = judged
    outputs = outcome_of(stored)
    if isinstance(outputs, Verdict | Refusal):
        return Symptoms({})
    if len(outputs) > 1 and _are_permuted(outputs, stored.answers(None)[0]):
        return Symptoms({Symptom("the outputs are right, but in the wrong order"): 0})
    if verdict.cause == "shape":
        return Symptoms(dict.fromkeys(_of_shape(stored.case, outputs), 0))
    if verdict.cause != "values" or not (verdict.answer and verdict.mismatches):
        return Symptoms({})
    index = max(verdict.mismatches, key=lambda mismatch: mismatch.count).output
    case, answer, grounds = stored.case, stored.answer(verdict.answer), terms.grounds(stored)
    spec, expected = case.outputs[index], answer.outputs[index]
    actual = stored_form(outputs[index], spec)
    # A few harmless roundings would hide what the other wrong elements have in common.
    wrong, _ = untolerated(actual, answer, index, case, grounds)
    if not wrong.any():
        wrong = outside(actual, expected, spec.dtype)
    symptoms = observed(Miss(case, grounds.operands, spec, actual, expected, np.asarray(wrong)))
    return symptoms._replace(has_right_outputs=len(verdict.mismatches) < len(outputs))


def observed(miss: Miss) -> Symptoms:
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        found = {symptom: rank for rank, test in enumerate(_TESTS) for symptom in test(miss)}
    return Symptoms(found, spread(miss))


def _are_permuted(outputs: Arrays, answer: Answer) -> bool:
    got, right = (sorted((x.shape, x.tobytes()) for x in each) for each in (outputs, answer.values))
    return got == right


def _of_shape(case: Case, outputs: Arrays) -> list[Symptom]:
    pairs = zip(outputs, case.outputs, strict=True)
    got, right = next((v.shape, spec.shape) for v, spec in pairs if v.shape != spec.shape)
    holds = {
        "the output is flattened to one axis": len(right) > 1 and got == (math.prod(right),),
        "the output is empty": 0 in got and 0 not in right,
        "the output's shape differs in axes of length 1": _squeezed(got) == _squeezed(right),
        "the output has a length of 1 along every axis": bool(got) and not _squeezed(got),
        "the output has the input's shape": got == case.operands[0].shape,
        "the output's lengths are in another order": sorted(got) == sorted(right),
        "a length of the output is off by one": len(got) == len(right)
        and all(abs(one - other) <= 1 for one, other in zip(got, right, strict=True)),
    }
    return [Symptom(text) for text, is_so in holds.items() if is_so]


def _squeezed(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]
