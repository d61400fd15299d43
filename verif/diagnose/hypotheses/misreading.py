"""A device that computes rightly, but not the call that it was given."""

import re
from collections.abc import Callable

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Fault
from verif.core.tensor import TensorSpec
from verif.ops.kit.operator import Operator

DERIVED = "derived_"
"""Begins the name of each hypothesis."""
_MOST_GROWTH = 16

Misread = Callable[[Case], Case | None]
"""The call as the device takes it, or None if the device takes this one rightly."""
Inputs = dict[str, tuple[int, ...]]
"""How a sentence names some operands, and their positions."""
Feed = Callable[[Case, Arrays], Arrays]
"""From the true call and its operands to the operands as the device takes them."""


def misreading(
    explanation: str,
    operator: Operator,
    misread: Misread,
    feed: Feed = lambda case, operands: operands,
    *,
    keeps_shape: bool = False,
) -> Fault:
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

    words = explanation.replace("-", "minus ").replace("'", "") + " within the shape" * keeps_shape
    return Fault(DERIVED + re.sub(r"\W+", "_", words), explanation, run, as_taken)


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
