"""`.npy` files as bytes. Nothing is unpickled, and a header never decides an allocation."""

import io
import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib import format as npy_format

from verif.core.dtypes import Array
from verif.core.errors import InputError, one_line
from verif.core.tensor import Shape

_MAGIC = b"\x93NUMPY"
_ALIGNMENT = 64
_HEADER_LIMIT = 4096


def dump(values: Array) -> bytes:
    """Version 1.0 in C order, laid out here so that the bytes do not depend on NumPy's release."""
    fields = f"{{'descr': '{values.dtype.str}', 'fortran_order': False, 'shape': {values.shape}, }}"
    header = (fields + " " * (-(len(fields) + 11) % _ALIGNMENT) + "\n").encode()
    return _MAGIC + b"\1\0" + len(header).to_bytes(2, "little") + header + values.tobytes()


def load(content: bytes, where: object) -> Array:
    """A read-only view of `content`."""
    if not content.startswith(_MAGIC) or len(content) < 12:
        raise InputError(f"{where} is not a .npy file")
    length_end = 10 if content[6] == 1 else 12
    start = length_end + int.from_bytes(content[8:length_end], "little")
    try:
        if start > _HEADER_LIMIT:
            raise ValueError(f"its header is past the limit of {_HEADER_LIMIT} bytes")
        shape, fortran_order, dtype = _parse_header(content[:start])
        if dtype.hasobject:
            raise ValueError("it holds pickled objects")
        needed = math.prod(shape) * dtype.itemsize
        if needed != len(content) - start:
            raise ValueError(
                f"its header promises {needed} bytes, and {len(content) - start} follow"
            )
        values = np.frombuffer(content, dtype, offset=start)
        return values.reshape(shape, order="F" if fortran_order else "C")
    except Exception as error:  # NumPy's header parser raises many unrelated kinds.
        raise InputError(f"{where} is not a readable .npy file: {one_line(error)}") from error


@lru_cache(maxsize=4096)
def _parse_header(header: bytes) -> tuple[Shape, bool, np.dtype[Any]]:
    # NumPy saves the E5M2 of ml_dtypes under a name that it cannot read.
    stream = io.BytesIO(header.replace(b"'<f1'", b"'|V1'"))
    major, _ = npy_format.read_magic(stream)  # type: ignore[no-untyped-call]
    parse = npy_format.read_array_header_1_0 if major == 1 else npy_format.read_array_header_2_0
    return parse(stream)  # type: ignore[no-any-return, no-untyped-call]
