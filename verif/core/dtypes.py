"""Element types. Arrays are always held in their stored form: bf16 as uint16 bits, i48 as int64."""

from collections.abc import Sequence
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Arrays = Sequence[Array]

_STORAGE = {
    "f32": "<f4",
    "f16": "<f2",
    "bf16": "<u2",
    "i8": "i1",
    "i16": "<i2",
    "i32": "<i4",
    "i48": "<i8",
    "i64": "<i8",
    "u8": "u1",
    "bool": "?",
    "qi8": "i1",
    "qu8": "u1",
    "qi16": "<i2",
}
# Fraction bits and largest exponent.
_FLOAT_LAYOUT = {"f32": (23, 127), "f16": (10, 15), "bf16": (7, 127)}


class DType(StrEnum):
    F32 = "f32"
    F16 = "f16"
    BF16 = "bf16"
    I8 = "i8"
    I16 = "i16"
    I32 = "i32"
    I48 = "i48"
    I64 = "i64"
    U8 = "u8"
    BOOL = "bool"
    QI8 = "qi8"
    QU8 = "qu8"
    QI16 = "qi16"

    @cached_property
    def storage(self) -> np.dtype[Any]:
        return np.dtype(_STORAGE[self])

    @cached_property
    def is_float(self) -> bool:
        return self in _FLOAT_LAYOUT

    @property
    def is_quantized(self) -> bool:
        return self.startswith("q")

    @property
    def plain(self) -> "DType":
        """The type of the stored numbers, without quantization."""
        return DType(self.removeprefix("q"))

    @property
    def fraction_bits(self) -> int:
        return _FLOAT_LAYOUT[self][0]

    @property
    def smallest_normal(self) -> float:
        return 2.0 ** (1 - _FLOAT_LAYOUT[self][1])

    @cached_property
    def highest(self) -> float:
        """The largest finite value."""
        if self.is_float:
            return (2 - 2.0**-self.fraction_bits) * 2.0 ** _FLOAT_LAYOUT[self][1]
        if self is DType.BOOL:
            return 1
        return 2**47 - 1 if self is DType.I48 else int(np.iinfo(self.storage).max)

    @cached_property
    def lowest(self) -> float:
        if self.is_float:
            return -self.highest
        return -self.highest - 1 if self.storage.kind == "i" else 0

    def spacing(self, values: ArrayLike) -> Array:
        """The gap between the type's numbers at each real value: an ulp, or an integer's step."""
        if not self.is_float:
            return np.ones(np.shape(values))
        _, exponent = np.frexp(np.clip(np.abs(values), self.smallest_normal, 2 * self.highest))
        return np.asarray(np.ldexp(1.0, exponent - 1 - self.fraction_bits))

    def to_real(self, stored: Array) -> Array:
        """Stored values as float64. Quantized values stay on their integer scale."""
        if self is DType.BF16:
            stored = np.asarray(stored.astype(np.uint32) << 16).view(np.float32)
        with np.errstate(invalid="ignore"):
            return np.asarray(stored, np.float64)

    def from_real(self, values: ArrayLike) -> Array:
        """Round once: floats to nearest even; integers half away from zero, saturating."""
        exact = np.asarray(values, np.float64)
        if not self.is_float:
            # Snapping removes float64 noise from values that are ties in exact arithmetic.
            snapped = np.rint(np.clip(exact, -(2.0**64), 2.0**64) * 2.0**30) / 2.0**30
            rounded = np.trunc(snapped) + np.trunc(2 * np.modf(snapped)[0])
            # As a float64, the highest i64 is 2^63, which the type does not hold.
            is_top = rounded >= self.highest
            below = np.maximum(np.where(is_top, 0.0, rounded), self.lowest).astype(self.storage)
            return np.where(is_top, self.storage.type(self.highest), below)
        # The sign and payload of a computed NaN depend on the processor.
        exact = np.where(np.isnan(exact), np.nan, exact)
        with np.errstate(over="ignore"):
            return _round_to_bf16(exact) if self is DType.BF16 else exact.astype(self.storage)


def _round_to_bf16(exact: Array) -> Array:
    # Going through float32 first would round twice.
    _, exponent = np.frexp(exact)
    spacing = np.ldexp(1.0, np.maximum(exponent, -125) - 8)
    rounded = np.asarray(np.rint(exact / spacing) * spacing).astype(np.float32)
    return np.asarray(rounded.view(np.uint32) >> 16).astype(np.uint16)
