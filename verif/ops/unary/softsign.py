"""softsign: x / (1 + |x|)."""

import numpy as np

from verif.core.dtypes import Array
from verif.ops.kit.arithmetic.bounds import relative
from verif.ops.kit.arithmetic.elementary import tanh
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.kit.nodes.forms import tf
from verif.ops.unary.accuracy import ALL_FLOATS, bounded_by, or_real
from verif.ops.unary.family import onnx_floats, unary
from verif.ops.unary.faults import LEVELS_OFF, WIDE_BOUND, clamped_input, computing, short_result


def _softsign(x: Array) -> Array:
    return np.where(np.isinf(x), np.sign(x), x / (1 + np.abs(x)))


SOFTSIGN = unary(
    "softsign",
    _softsign,
    (tf("Softsign", ALL_FLOATS), *onnx_floats("Softsign")),
    bounded_by(lambda dtype, exact, x: relative(dtype, exact, 2)),
    hard_points=(2**-24, 2**11, 2**24),
    # The formula is ∞ / ∞ there.
    refine=lambda case, expected, x: or_real(case, expected, np.isinf(x), np.nan),
    is_lean=True,
    response=RISING,
    faults=(
        computing("magnitude_dropped", "the divisor is 1 + x", lambda x: x / (1 + x)),
        computing("run_as_tanh", "tanh stands in", tanh),
        clamped_input(_softsign, 8),
        short_result(_softsign, 20),
    ),
    exemptions=(WIDE_BOUND, LEVELS_OFF),
)
