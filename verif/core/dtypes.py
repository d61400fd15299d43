"""Element types. Arrays are always held in their stored form.

That is the bits of bf16 and fp8, as unsigned integers; int64 for i48; and a byte for 4 bits.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Arrays = Sequence[Array]


class FloatLayout(NamedTuple):
    """The limits are stated, because only in IEEE's types do they follow from the widths."""

    fraction_bits: int
    smallest_normal: float
    highest: float
    has_infinity: bool = True


class Encoding(NamedTuple):
    """For a float that NumPy lacks, which is stored as its bits."""

    name: str
    """In the `ml_dtypes` package."""
    decode: Callable[[Array], Array]
    encode: Callable[[Array], Array]
    """From float64, rounding once."""


@dataclass(frozen=True, kw_only=True)
class Element:
    """All that is known of a type. A format that lacks the type has None."""

    storage: str
    """NumPy's type for stored arrays, which may be wider than `bits`."""
    bits: int
    layout: FloatLayout | None = None
    encoding: Encoding | None = None
    tf: int | None = None
    """The DataType's number, which graphs and the C interface share."""
    tflite: str | None = None
    onnx: str | None = None
    tosa: str | None = None


def _ieee(exponent_bits: int, fraction_bits: int) -> FloatLayout:
    bias = 2 ** (exponent_bits - 1) - 1
    return FloatLayout(fraction_bits, 2.0 ** (1 - bias), (2 - 2.0**-fraction_bits) * 2.0**bias)


def _decode_bf16(stored: Array) -> Array:
    return np.asarray(stored.astype(np.uint32) << 16).view(np.float32)


def _encode_bf16(exact: Array) -> Array:
    # Going through float32 first would round twice.
    _, exponent = np.frexp(exact)
    spacing = np.ldexp(1.0, np.maximum(exponent, -125) - 8)
    rounded = np.asarray(np.rint(exact / spacing) * spacing).astype(np.float32)
    return np.asarray(rounded.view(np.uint32) >> 16).astype(np.uint16)


def _fp8(name: str, layout: FloatLayout) -> Encoding:
    """What overflows becomes an infinity or, in a type without one, NaN."""
    exponents, fractions = np.divmod(np.arange(128), 2**layout.fraction_bits)
    significands = (exponents > 0) + fractions / 2**layout.fraction_bits
    sizes = np.ldexp(significands * layout.smallest_normal, np.maximum(exponents - 1, 0))
    overflow = int(np.searchsorted(sizes, layout.highest)) + 1
    midpoints = (sizes[:overflow] + sizes[1 : overflow + 1]) / 2
    sizes[overflow:] = np.nan
    if layout.has_infinity:
        sizes[overflow] = np.inf
    numbers = np.concatenate([sizes, -sizes]).astype(np.float32)
    quiet_nan = 0x7E if layout.has_infinity else 0x7F

    def encode(exact: Array) -> Array:
        below, above = (np.searchsorted(midpoints, np.abs(exact), side) for side in _SIDES)
        codes = np.where(below % 2, above, below) + 128 * np.signbit(exact)  # A tie goes to even.
        return np.where(np.isnan(exact), quiet_nan, codes).astype(np.uint8)

    return Encoding(name, lambda stored: np.asarray(numbers[stored]), encode)


_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")
_E4M3 = FloatLayout(fraction_bits=3, smallest_normal=2.0**-6, highest=448.0, has_infinity=False)
_E5M2 = _ieee(exponent_bits=5, fraction_bits=2)


class DType(StrEnum):
    # fmt: off
    F32 = "f32", Element(
        storage="<f4", bits=32, layout=_ieee(exponent_bits=8, fraction_bits=23),
        tf=1, tflite="FLOAT32", onnx="FLOAT", tosa="FP32",
    )
    F16 = "f16", Element(
        storage="<f2", bits=16, layout=_ieee(exponent_bits=5, fraction_bits=10),
        tf=19, tflite="FLOAT16", onnx="FLOAT16", tosa="FP16",
    )
    BF16 = "bf16", Element(
        storage="<u2", bits=16, layout=_ieee(exponent_bits=8, fraction_bits=7),
        encoding=Encoding("bfloat16", _decode_bf16, _encode_bf16),
        tf=14, tflite="BFLOAT16", onnx="BFLOAT16",
        tosa="BF16",
    )
    F8E4M3 = "f8e4m3", Element(
        storage="u1", bits=8, layout=_E4M3, encoding=_fp8("float8_e4m3fn", _E4M3),
        tf=25, onnx="FLOAT8E4M3FN", tosa="FP8E4M3",
    )
    F8E5M2 = "f8e5m2", Element(
        storage="u1", bits=8, layout=_E5M2, encoding=_fp8("float8_e5m2", _E5M2),
        tf=24, onnx="FLOAT8E5M2", tosa="FP8E5M2",
    )
    I4 = "i4", Element(
        storage="i1", bits=4,
        tflite="INT4", onnx="INT4", tosa="INT4",
    )
    I8 = "i8", Element(storage="i1", bits=8, tf=6, tflite="INT8", onnx="INT8", tosa="INT8")
    I16 = "i16", Element(storage="<i2", bits=16, tf=5, tflite="INT16", onnx="INT16", tosa="INT16")
    I32 = "i32", Element(storage="<i4", bits=32, tf=3, tflite="INT32", onnx="INT32", tosa="INT32")
    I48 = "i48", Element(
        storage="<i8", bits=48, tosa="INT48",
    )
    I64 = "i64", Element(storage="<i8", bits=64, tf=9, tflite="INT64", onnx="INT64")
    U4 = "u4", Element(storage="u1", bits=4, tflite="UINT4", onnx="UINT4")
    U8 = "u8", Element(storage="u1", bits=8, tf=4, tflite="UINT8", onnx="UINT8", tosa="INT8")
    BOOL = "bool", Element(storage="?", bits=1, tf=10, tflite="BOOL", onnx="BOOL", tosa="BOOL")
    # fmt: on
    # A quantized type shares the row of its integers.
    QI8 = "qi8"
    QU8 = "qu8"
    QI16 = "qi16"
    QI4 = "qi4"
    QU4 = "qu4"

    _value_: str
    element: Element

    def __new__(cls, name: str, element: Element | None = None) -> "DType":
        member = str.__new__(cls, name)
        member._value_ = name
        member.element = element or cls[name.removeprefix("q").upper()].element
        return member

    @cached_property
    def storage(self) -> np.dtype[Any]:
        return np.dtype(self.element.storage)

    @property
    def bits(self) -> int:
        return self.element.bits

    @cached_property
    def is_float(self) -> bool:
        return self.element.layout is not None

    @property
    def is_encoded(self) -> bool:
        """Whether stored arrays hold the bits of a float that NumPy lacks."""
        return self.element.encoding is not None

    @property
    def is_quantized(self) -> bool:
        return self.startswith("q")

    @property
    def plain(self) -> "DType":
        """The type of the stored numbers, without quantization."""
        return DType(self.removeprefix("q"))

    @property
    def fraction_bits(self) -> int:
        assert self.element.layout
        return self.element.layout.fraction_bits

    @property
    def smallest_normal(self) -> float:
        assert self.element.layout
        return self.element.layout.smallest_normal

    @property
    def has_infinity(self) -> bool:
        return self.element.layout is not None and self.element.layout.has_infinity

    @property
    def is_fp8(self) -> bool:
        """Its specification, and every format's, demands its subnormals."""
        return self.is_float and self.bits == 8

    @cached_property
    def highest(self) -> float:
        """The largest finite value."""
        if self.element.layout:
            return self.element.layout.highest
        magnitude_bits = self.bits - 1 if self.storage.kind == "i" else self.bits
        return (1 << magnitude_bits) - 1

    @cached_property
    def lowest(self) -> float:
        if self.is_float:
            return -self.highest
        return -self.highest - 1 if self.storage.kind == "i" else 0

    def in_format(self, format_name: str) -> Any:
        """The format's name or number for this type."""
        spelling = getattr(self.element, format_name)
        if spelling is None:
            raise ValueError(f"the format {format_name} has no type {self}")
        return spelling

    def to_native(self, stored: Array) -> Array:
        """A view as runtimes take it, in a type of `ml_dtypes` where NumPy has none."""
        if not self.element.encoding:
            return stored
        import ml_dtypes  # The checker does without.

        return np.asarray(stored.view(getattr(ml_dtypes, self.element.encoding.name)))

    def packed(self, stored: Array) -> bytes:
        """As a model holds the values. Two of 4 bits share a byte, the first in its low half."""
        if self.bits != 4:
            return stored.tobytes()
        nibbles = np.append(stored.ravel().view(np.uint8) & 15, np.uint8(0))
        return bytes((nibbles[:-1:2] | nibbles[1::2] << 4).tobytes())

    def unpacked(self, content: bytes, shape: Sequence[int]) -> Array:
        """The inverse of `packed`."""
        values = np.frombuffer(content, self.storage)
        if self.bits == 4:  # The right shifts extend any sign.
            values = (np.stack([values << 4, values], axis=1) >> 4).ravel()[: math.prod(shape)]
        return values.reshape(shape)

    def spacing(self, values: ArrayLike) -> Array:
        """The gap between the type's numbers at each real value: an ulp, or an integer's step."""
        if not self.is_float:
            return np.ones(np.shape(values))
        _, exponent = np.frexp(np.clip(np.abs(values), self.smallest_normal, 2 * self.highest))
        return np.asarray(np.ldexp(1.0, exponent - 1 - self.fraction_bits))

    def to_real(self, stored: Array) -> Array:
        """Stored values as float64. Quantized values stay on their integer scale."""
        if self.element.encoding:
            stored = self.element.encoding.decode(stored)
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
        encoding = self.element.encoding
        with np.errstate(over="ignore"):
            return encoding.encode(exact) if encoding else exact.astype(self.storage)


def signless(values: Array) -> Array:
    """A view as TOSA holds it, which has no unsigned types."""
    return values.view(f"<i{values.itemsize}") if values.dtype.kind == "u" else values
