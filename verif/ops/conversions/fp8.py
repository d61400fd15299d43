"""What cast and quantize share in going to fp8."""

from collections.abc import Callable

import numpy as np

from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import Array, DType
from verif.ops.kit.palettes import every_value

OPSET = 19
"""ONNX's first with fp8."""


def saturated(dtype: DType, real: Array) -> Array:
    """An infinity is clamped too, and a NaN stays."""
    return np.asarray(np.clip(real, dtype.lowest, dtype.highest))


def hard_points(dtype: DType) -> Array:
    """Every tie of either sign, up to that with an overflow, and the first step past the end."""
    numbers = dtype.to_real(every_value(dtype))
    sizes = np.unique(np.abs(numbers[np.isfinite(numbers)]))
    past_the_end = dtype.highest + dtype.spacing(dtype.highest)
    return np.outer(np.append(sizes + dtype.spacing(sizes) / 2, past_the_end), (1, -1)).ravel()


def overflow_defects(is_unsaturated: Callable[[Case], bool]) -> list[Defect]:
    def defect(name: str, reason: str, dtype: DType, wrong_code: int, right_code: int) -> Defect:
        return Defect(
            name,
            "onnxruntime-unoptimized",
            "1.32.0",
            f"without saturation, {reason}",
            lambda case: case.outputs[0].dtype is dtype and is_unsaturated(case),
            elements=lambda x, got, right: (got % 128 == wrong_code) & (right % 128 == right_code),
        )

    to_nan = "a size from 61440 to below 65536 becomes NaN in E5M2, not infinite"
    to_448 = "a size from 480 to below 496 becomes 448 in E4M3, not NaN"
    return [
        defect("e5m2_overflow_is_nan", to_nan, DType.F8E5M2, wrong_code=0x7F, right_code=0x7C),
        defect("e4m3_overflow_is_finite", to_448, DType.F8E4M3, wrong_code=0x7E, right_code=0x7F),
    ]
