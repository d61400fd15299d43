"""Outputs as a device's memory holds them: `.bin` and `.hex` files, which state no type or shape.

A file of the wrong length gives a flat array. Elements with an x or z bit are masked.
"""

import codecs
import re

import numpy as np

from verif.core.dtypes import Array, DType
from verif.core.errors import InputError, one_line
from verif.core.tensor import TensorSpec

_COMMENT = re.compile(rb"//[^\r\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_MOST_DIGITS = 16
# A letter's code is its digit, or one of these.
_UNKNOWN, _ADDRESS, _INVALID, _SPACE = 16, 17, 18, 19
_CODES = {
    **{letter: int(letter, 16) for letter in "0123456789abcdef"},
    **dict.fromkeys("xz?", _UNKNOWN),
    **dict.fromkeys(" \t\n\r\f", _SPACE),
    "@": _ADDRESS,
}
_CODE_TABLE = bytes(_CODES.get(chr(byte).lower(), _INVALID) for byte in range(256))


def hex_size_limit(spec: TensorSpec) -> int:
    """Room for an address and a comment beside every element, and for a header."""
    return 2**22 + 128 * spec.size


def load_bin(content: bytes, spec: TensorSpec, name: str) -> Array:
    storage = spec.dtype.storage
    if len(content) % storage.itemsize:
        needed = spec.size * storage.itemsize
        raise InputError(f"{name} has {length_gap(len(content), needed, 'bytes')}")
    if spec.dtype is DType.BOOL and (others := content.translate(None, b"\0\1")):
        raise InputError(f"{name} holds the byte {others[0]:#04x}, and a bool is 0 or 1")
    return _shaped(np.frombuffer(content, storage), spec)


def load_hex(content: bytes, spec: TensorSpec, name: str) -> Array:
    words = _Words(content, name)
    data = np.flatnonzero(~words.is_address)
    values = _narrowed(words, data, spec.dtype)
    if (unknown := words.is_unknown[data]).any():
        values = np.ma.MaskedArray(values, unknown)  # type: ignore[no-untyped-call]
    if words.is_address.any():
        values = values[_address_order(words, data, spec.size)]
    return _shaped(values, spec)


def length_gap(found: int, needed: int, unit: str) -> str:
    gap = f"{needed - found} short" if found < needed else f"{found - needed} too many"
    return f"{found} {unit} instead of {needed}: {gap}"


class _Words:
    """The numbers of a `$readmemh` file, addresses included, in the file's order."""

    def __init__(self, content: bytes, name: str) -> None:
        bare = _COMMENT.sub(_blank, content.removeprefix(codecs.BOM_UTF8))
        self._name, self._text = name, b" %b " % bare.replace(b"_", b"")
        codes = np.frombuffer(self._text.translate(_CODE_TABLE), np.uint8)
        edges = np.flatnonzero(np.diff(codes == _SPACE)) + 1
        self._starts, self._ends = edges[::2], edges[1::2]
        self.is_address = codes[self._starts] == _ADDRESS
        self.digits = self._ends - self._starts - self.is_address

        stray = (codes == _INVALID) | (codes == _ADDRESS)
        stray[self._starts[self.is_address & (self.digits > 0)]] = False
        if stray.any():
            word = np.searchsorted(self._starts, stray.argmax(), "right") - 1
            raise self.error(int(word), "is not a hexadecimal word in ASCII")
        self.refuse(self.digits > _MOST_DIGITS, "is too wide: write one element per word")

        self.values = np.zeros(self.digits.size, np.uint64)
        self.is_unknown = np.zeros(self.digits.size, bool)
        for place in range(self.digits.max(initial=0)):
            code = codes.take(self._ends - (place + 1), mode="clip") * (self.digits > place)
            self.values |= (code & 15).astype(np.uint64) << np.uint64(4 * place)
            self.is_unknown |= code == _UNKNOWN
        self.refuse(self.is_address & self.is_unknown, "is not an address")
        self.starts_like_c = (codes[self._starts] == 0) & (codes[self._starts + 1] == _UNKNOWN)

    def refuse(self, wrong: Array, reason: str, among: Array | None = None) -> None:
        """`wrong` marks all the words, or those whose numbers are in `among`."""
        if wrong.any():
            first = wrong.argmax()
            raise self.error(int(first if among is None else among[first]), reason)

    def error(self, word: int, reason: str) -> InputError:
        start, end = self._starts[word], self._ends[word]
        line = self._text.count(b"\n", 0, start) + 1
        text = one_line(self._text[start:end].decode(errors="replace"), 40)
        return InputError(f"{self._name}, line {line}: '{text}' {reason}")


def _blank(comment: re.Match[bytes]) -> bytes:
    return b" " + b"\n" * comment[0].count(b"\n")


def _narrowed(words: _Words, data: Array, dtype: DType) -> Array:
    """A word may be wider than its element, if it is only extended by zeros or by its sign."""
    bits, storage = dtype.bits, dtype.storage
    values, widths = words.values[data], 4 * words.digits[data]
    if (wide := widths > bits).any():
        words.refuse(wide & words.starts_like_c[data], "has a prefix: leave out 0x", data)
        fits = words.is_unknown[data] | (values >> np.uint64(bits) == 0)
        if storage.kind == "i":
            fits |= _signed(values, widths) >> (bits - 1) == -1
        words.refuse(wide & ~fits, f"does not fit {dtype}: write one element per word", data)
    if storage.kind == "i":
        return _signed(values, bits).astype(storage)
    return np.asarray(values.astype(f"<u{storage.itemsize}").view(storage))


def _signed(values: Array, bits: Array | int) -> Array:
    return np.asarray(values.view(np.int64) << (64 - bits) >> (64 - bits))


def _address_order(words: _Words, data: Array, size: int) -> Array:
    """Sorts the words by element. An address is only ever compared: it sizes nothing."""
    marks = np.flatnonzero(words.is_address)
    starts = np.minimum(words.values[marks], size).astype(np.int64)
    places = data + np.append(0, starts - marks - 1)[np.searchsorted(marks, data)]
    if np.array_equal(places, np.arange(data.size)):
        return np.asarray(places)
    reason = f"lies past the {size} elements: an address counts elements from 0"
    words.refuse(places >= size, reason, data)
    order = np.argsort(places, kind="stable")
    steps = np.diff(places[order], prepend=-1)
    words.refuse(steps == 0, "is a second value for its address", data[order])
    if (steps > 1).any():
        gap = f"follows a gap at @{np.argmax(steps > 1):x}"
        length = length_gap(data.size, size, "elements")
        words.refuse(steps > 1, f"{gap}, which leaves {length}", data[order])
    return order


def _shaped(values: Array, spec: TensorSpec) -> Array:
    return values.reshape(spec.shape) if values.size == spec.size else values
