"""A device that computes rightly, but not the call that it was given."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Condition, Fault, Implementation
from verif.core.tensor import TensorSpec
from verif.ops.kit.operator import Operator

_MOST_GROWTH = 16

Misread = Callable[[Case], Case | None]
"""The call as the device takes it, or None if the device takes this one rightly."""
Inputs = dict[str, tuple[int, ...]]
"""How a sentence names some operands, and their positions."""
Feed = Callable[[Case, Arrays], Arrays]
"""From the true call and its operands to the operands as the device takes them."""


@dataclass(frozen=True)
class Hypothesis(Fault):
    subject: str = ""
    """What the device gets wrong. Two with one subject that fit alike say much the same."""


def hypothesis(
    subject: str, predicate: str, run: Implementation, applies: Condition, variant: str = ""
) -> Hypothesis:
    explanation = f"{subject} {predicate}"
    words = f"derived {explanation} {variant}".replace("-", "minus ").replace("'", "")
    name = "_".join(re.findall(r"\w+", words))
    return Hypothesis(name, explanation, run, applies, subject=subject)


def misreading(
    subject: str,
    predicate: str,
    operator: Operator,
    misread: Misread,
    feed: Feed = lambda case, operands: operands,
    *,
    keeps_shape: bool = False,
) -> Hypothesis:
    """With `keeps_shape`, it is a kernel that fills the declared output whatever it would infer."""
    taken: dict[str, Case | None] = {}

    def as_taken(case: Case) -> Case | None:
        if case.id not in taken:
            taken[case.id] = taken_call(operator, case, misread, keeps_shape)
        return taken[case.id]

    def run(case: Case, operands: Arrays) -> Arrays:
        call, fed = as_taken(case), feed(case, operands)
        assert call is not None
        try:
            operator.check_values(call, fed)
            results = [expected.values for expected in operator.reference(call, fed)]
            return list(map(_fitted, results, case.outputs)) if keeps_shape else results
        except Exception:  # No reference was written for such a call, so it may raise anything.
            return []

    return hypothesis(subject, predicate, run, as_taken, "within the shape" * keeps_shape)


def _fitted(values: Array, spec: TensorSpec) -> Array:
    """A loop over the declared shape stops early, or leaves zeros."""
    if values.size == spec.size:
        return values.reshape(spec.shape)
    common = tuple(slice(min(pair)) for pair in zip(values.shape, spec.shape, strict=True))
    fitted = np.zeros(spec.shape, values.dtype)
    fitted[common] = values[common]
    return fitted


def taken_call(
    operator: Operator, case: Case, misread: Misread, keeps_shape: bool = False
) -> Case | None:
    """None unless the device takes the call for another, and that one is legal."""
    try:
        if (call := misread(case)) is None:
            return None
        inferred = operator.inferred(call)
    except Exception:  # As above.
        return None
    if [spec.dtype for spec in inferred] != [spec.dtype for spec in call.outputs]:
        return None
    if sum(spec.size for spec in inferred) > _MOST_GROWTH * case.elements:
        return None
    if keeps_shape:
        return call
    pairs = zip(call.outputs, inferred, strict=True)
    return call.but(outputs=tuple(own.reshaped(spec.shape) for own, spec in pairs))
