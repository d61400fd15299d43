"""Which of two cases is the simpler. Every step must lower the cost, so a reduction ends."""

import math
from typing import Any, NamedTuple

import numpy as np

from verif.core.attributes import Attributes
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.tensor import TensorSpec
from verif.shrink.draft import choices, numbers_in


class Cost(NamedTuple):
    nodes: int
    """0 for a call of one operator."""
    elements: int
    lengths: int
    """It still falls where a tensor is empty, and with each axis or tensor that goes."""
    attributes: float
    declarations: int
    values: int


def cost_of(case: Case) -> Cost:
    nodes = [node.case for node in case.dag.nodes] if case.dag else []
    specs = [spec for call in (case, *nodes) for spec in (*call.operands, *call.outputs)]
    return Cost(
        len(nodes),
        case.elements,
        sum(1 + len(spec.shape) + sum(spec.shape) for spec in specs),
        sum(_of_attributes(call.attributes) for call in (case, *nodes)),
        sum(map(_of_declaration, specs)),
        sum(int(_of_values(v, case.operands[at]).sum()) for at, v in case.values.items()),
    )


def _of_attributes(attributes: Attributes) -> float:
    fields = attributes.fields()
    return sum(_of_attribute(value, fields[name].type) for name, value in attributes.stated.items())


def _of_attribute(value: Any, hint: Any) -> float:
    if isinstance(value, tuple):
        return 1 + len(value) + sum(_of_number(number) for _, number in numbers_in(value))
    if value in choices(hint):
        return 1 + choices(hint).index(value)
    return 1 if isinstance(value, str) else 1 + _of_number(value)


def _of_number(number: float) -> float:
    if isinstance(number, float) and number not in (0, 1):
        _, denominator = number.as_integer_ratio()
        return 2 + denominator.bit_length()
    return math.log2(1 + abs(number)) + (number < 0)


def _of_declaration(spec: TensorSpec) -> int:
    return len(spec.dynamic) + bool(spec.quantization and spec.quantization.axis is not None)


def _of_values(values: Array, spec: TensorSpec) -> Array:
    real = spec.dtype.to_real(values) - spec.stored_zero
    with np.errstate(all="ignore"):
        is_whole, size = real == np.rint(real), np.abs(real)
        plainest_first = [
            (real == 0) & ~np.signbit(real),
            real == 1,
            is_whole & (size < 10),
            is_whole & (size <= 100),
            (8 * real == np.rint(8 * real)) & (size <= 100),
        ]
    return np.select(plainest_first, range(len(plainest_first)), len(plainest_first))
