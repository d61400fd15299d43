"""Whether a node's results would show an error in it, or in the nodes before it."""

import numpy as np

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.tensor import TensorSpec
from verif.ops.graphs.evaluation import nearest_values, rounds
from verif.ops.graphs.sharpness import is_sharp, median_width

_LARGEST = 4096
"""Of a float. Larger ones overflow f16 in the next node, and saturate any curve."""
_MOST_ALIKE = 0.8
_NEAR = 0.001
"""As a share of a result's range."""
_FEWEST_MOVED = 0.1
_WIDEST = 0.05
"""Of an interval, as a share of the result's range. It binds where `is_sharp` sets no limit."""


def is_moderate(spec: TensorSpec, values: Array) -> bool:
    return not spec.dtype.is_float or bool((abs(spec.dtype.to_real(values)) <= _LARGEST).all())


def is_varied(case: Case, spec: TensorSpec, values: Array) -> bool:
    """Neither nearly constant nor, if the node rounds, nearly all at the ends of its range."""
    real = spec.dtype.to_real(values).ravel()
    if real.size == 1:
        return True
    near = _NEAR * np.ptp(real)
    is_usual = abs(real - np.sort(real)[real.size // 2]) <= near
    is_at_end = (real <= real.min() + near) | (real >= real.max() - near)
    saturates = rounds(case) and real.size > 2 and is_at_end.mean() > _MOST_ALIKE
    return is_usual.mean() <= _MOST_ALIKE and not saturates


def responds(case: Case, operands: Arrays, results: Arrays, position: int) -> bool:
    """Whether the results move when that operand's values give way to one of them."""
    given = operands[position]
    one = np.sort(given, axis=None)[given.size // 2] if given.size > 1 else np.ones_like(given)
    others = [np.full_like(given, one) if at == position else x for at, x in enumerate(operands)]
    pairs = zip(results, nearest_values(case, others), strict=True)
    return any(a.shape != b.shape or (a != b).mean() >= _FEWEST_MOVED for a, b in pairs)


def is_narrow(spec: TensorSpec, expected: Expected) -> bool:
    width = median_width(spec, expected)
    if not spec.dtype.is_float and width > 1:
        width /= max(np.ptp(spec.dtype.to_real(expected.values)), 1)
    elif spec.dtype is not DType.BOOL and not spec.dtype.is_float:
        return True
    return is_sharp(spec, expected) and width <= _WIDEST
