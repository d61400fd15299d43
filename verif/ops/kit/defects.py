"""Runtime defects that show in several families."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import Array
from verif.ops.kit.types import BF16, FLOATS


def made_finite(operand: Array, got: Array, right: Array) -> Array:
    """Marks the infinities that became the largest finite value of their sign."""
    is_largest = np.isin(got * np.sign(right), [dtype.highest for dtype in (*FLOATS, BF16)])
    return np.asarray(np.isinf(right) & is_largest)


def litert_clamps_infinity(applies: Callable[[Case], bool], device: str = "litert") -> Defect:
    return Defect(
        "clamps_infinity",
        device,
        "2.4.1",
        "with no fused activation, an infinite result is still clamped to the largest finite value",
        applies,
        "tolerated",
    )


def in_both_literts(
    name: str,
    reason: str,
    applies: Callable[[Case], bool],
    kind: Literal["bug", "unsafe", "gap", "tolerated"] = "bug",
    example: str | None = None,
) -> tuple[Defect, ...]:
    """Of a kernel that runs with and without XNNPACK."""
    devices = ("litert", "litert-xnnpack")
    return tuple(
        Defect(name, device, "2.4.1", reason, applies, kind, example=example) for device in devices
    )
