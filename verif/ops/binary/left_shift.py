"""left_shift: each element is shifted left, and bits that leave its type are lost."""

import numpy as np

from verif.ops.binary.calls import Pairs
from verif.ops.binary.family import tosa_form
from verif.ops.binary.faults import MODULO_256, formula_fault
from verif.ops.binary.shifting import shift_operator
from verif.ops.binary.values import of_values
from verif.ops.kit.types import INTEGERS, SIGNED

LEFT_SHIFT = shift_operator(
    "left_shift",
    of_values(np.left_shift),
    [tosa_form("LOGICAL_LEFT_SHIFT", INTEGERS)],
    Pairs(classic=SIGNED),
    formula_fault(
        "shift_saturates",
        "a value that loses bits is clamped to the type",
        lambda case, x, amounts: np.clip(x << amounts, case.dtype.lowest, case.dtype.highest),
    ),
).extended(exemptions=[MODULO_256])
