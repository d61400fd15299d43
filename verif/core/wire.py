"""Protocol buffer fields as bytes.

TensorFlow's message classes cannot be loaded without its whole Python package, which takes longer
than generating most suites.
"""

import struct


def integer(number: int, value: int) -> bytes:
    return _varint(number << 3) + _varint(value)


def single(number: int, value: float) -> bytes:
    return _varint(number << 3 | 5) + struct.pack("<f", value)


def nested(number: int, *parts: bytes) -> bytes:
    """A message, string or bytes field."""
    payload = b"".join(parts)
    return _varint(number << 3 | 2) + _varint(len(payload)) + payload


def _varint(value: int) -> bytes:
    value &= 2**64 - 1
    groups = bytearray()
    while value > 0x7F:
        groups.append(value & 0x7F | 0x80)
        value >>= 7
    groups.append(value)
    return bytes(groups)
