"""Ways to state the faults of an operator that only moves data."""

from collections.abc import Callable

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault, only_types
from verif.core.tensor import Shape
from verif.ops.kit.common_faults import Condition, not_in_tosa, refusing
from verif.ops.kit.movement.row import Move, running

WIDER_THAN_A_BYTE = only_types(
    (t for t in DType if t.storage.itemsize > 1), "an element is one byte"
)
FED_PARAMETER_REFUSED = Fault(
    "fed_parameter_refused",
    "a parameter that is an input, not a constant, is refused",
    refusing,
    lambda case: "fed" in case.attributes,
    not_in_tosa("parameters that are fed at run time"),
)


def misplacing(
    name: str, explanation: str, move: Move, applies: Condition, *exemptions: Exemption
) -> Fault:
    """What `move` gives is written, in order, to buffers of the right shapes."""

    def run(case: Case, operands: Arrays) -> Arrays:
        pairs = zip(running(move)(case, operands), case.outputs, strict=True)
        return [np.resize(values, spec.shape) for values, spec in pairs]

    return Fault(name, explanation, run, applies, exemptions)


def misshaping(
    name: str,
    explanation: str,
    move: Move,
    shape: Callable[[Case], Shape],
    applies: Condition = lambda case: True,
    *exemptions: Exemption,
) -> Fault:
    """What the right `move` gives is written, in order, to buffers of the wrong `shape`."""

    def run(case: Case, operands: Arrays) -> Arrays:
        return [np.resize(values, shape(case)) for values in running(move)(case, operands)]

    def is_wrong(case: Case) -> object:
        return applies(case) and shape(case) != case.outputs[0].shape

    return Fault(name, explanation, run, is_wrong, exemptions)


def lowest_byte_repeated(value: Array) -> Array:
    """A scalar as memset writes it."""
    return np.frombuffer(value.tobytes()[:1] * value.itemsize, value.dtype)
