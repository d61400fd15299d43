"""A builder for the classes that flatc generates, in place of `flatbuffers.Builder`.

That one takes longer than running most models, and its releases differ in which tables share a
vtable. A flatbuffer is built from its end, so this appends its bytes backward and turns them once.
An offset counts from the flatbuffer's end.
"""

from collections.abc import Callable
from struct import Struct, pack
from typing import Any

from verif.core.dtypes import Array

_SCALARS = {
    "Bool": "?",
    "Int8": "b",
    "Uint8": "B",
    "Int16": "h",
    "Uint16": "H",
    "Int32": "i",
    "Uint32": "I",
    "Int64": "q",
    "Uint64": "Q",
    "Float32": "f",
    "Float64": "d",
}
_OFFSET = 4
"""Bytes of an offset, and of a vector's length."""


class Builder:
    def __init__(self) -> None:
        self._backward = bytearray()
        self._widest = 1
        self._vtables: dict[tuple[int, ...], int] = {}
        self._fields: dict[int, int] = {}
        """Of the open table: each one's offset, by its slot."""
        self._table_end = self._vector_length = 0

    def Prep(self, alignment: int, following: int) -> None:
        """Pads, so that what is written after that many more bytes is aligned."""
        if alignment > self._widest:
            self._widest = alignment
        if padding := -(len(self._backward) + following) % alignment:
            self._backward += bytes(padding)

    def PrependUOffsetTRelative(self, target: int) -> None:
        self.Prep(_OFFSET, 0)
        self._backward += (len(self._backward) + _OFFSET - target).to_bytes(_OFFSET)

    def PrependUOffsetTRelativeSlot(self, slot: int, target: int, default: int) -> None:
        if target != default:
            self.PrependUOffsetTRelative(target)
            self._fields[slot] = len(self._backward)

    def StartObject(self, slots: int) -> None:
        self._fields, self._table_end = {}, len(self._backward)

    def EndObject(self) -> int:
        self.Prep(_OFFSET, 0)
        table = len(self._backward) + _OFFSET
        places = [0] * (max(self._fields, default=-1) + 1)
        for slot, offset in self._fields.items():
            places[slot] = table - offset
        vtable = (2 * (len(places) + 2), table - self._table_end, *places)
        is_new = vtable not in self._vtables
        offset = self._vtables.setdefault(vtable, table + 2 * len(vtable))
        self._backward += (offset - table).to_bytes(_OFFSET, signed=True)
        if is_new:
            self._backward += pack(f"<{len(vtable)}H", *vtable)[::-1]
        return table

    def StartVector(self, element_size: int, length: int, alignment: int) -> None:
        self.Prep(max(_OFFSET, alignment), element_size * length)
        self._vector_length = length

    def EndVector(self) -> int:
        self._backward += self._vector_length.to_bytes(_OFFSET)
        return len(self._backward)

    def CreateString(self, text: str | bytes) -> int:
        content = text.encode() if isinstance(text, str) else text
        self.Prep(_OFFSET, len(content) + 1)
        self._backward += b"\0" + content[::-1]
        self._vector_length = len(content)
        return self.EndVector()

    def CreateNumpyVector(self, values: Array) -> int:
        self.StartVector(values.itemsize, values.size, values.itemsize)
        self._backward += values.tobytes()[::-1]
        return self.EndVector()

    def finished(self, root: int, identifier: bytes) -> bytes:
        self.Prep(self._widest, _OFFSET + len(identifier))
        self._backward += identifier[::-1]
        self.PrependUOffsetTRelative(root)
        self._backward.reverse()
        return bytes(self._backward)


def _writers(code: str) -> tuple[Callable[..., None], Callable[..., None]]:
    """For one type of scalar: as an element of a vector, and as a field of a table."""
    layout = Struct(f">{code}")

    def element(builder: Builder, value: Any) -> None:
        builder.Prep(layout.size, 0)
        builder._backward += layout.pack(value)

    def field(builder: Builder, slot: int, value: Any, default: Any) -> None:
        if value != default:
            element(builder, value)
            builder._fields[slot] = len(builder._backward)

    return element, field


for _name, _code in _SCALARS.items():
    for _suffix, _writer in zip(("", "Slot"), _writers(_code), strict=True):
        setattr(Builder, f"Prepend{_name}{_suffix}", _writer)
