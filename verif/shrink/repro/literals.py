"""Arrays and bytes as Python source. The helpers that they call are in parts/script.txt."""

import base64
import re
import textwrap
import zlib

import numpy as np

from verif.core.dtypes import Array, DType
from verif.suite import npy

_MOST_LISTED = 128
_WIDTH = 88


def bytes_source(content: bytes) -> str:
    text = base64.b64encode(zlib.compress(content, 9)).decode()
    lines = "".join(f'    "{text[at : at + _WIDTH]}"\n' for at in range(0, len(text), _WIDTH))
    return f"unpack(\n{lines})"


def array_source(values: Array) -> str:
    """Bit for bit: a large array, or one with an unusual NaN, is packed."""
    plain = np.where(np.isnan(values), np.nan, values) if values.dtype.kind == "f" else values
    if values.size > _MOST_LISTED or plain.astype(values.dtype).tobytes() != values.tobytes():
        return f"np.load(io.BytesIO({bytes_source(npy.dump(values))}))"
    if not values.size:
        return f'np.empty({values.shape}, "{values.dtype}")'
    numbers = re.sub(r"\b(nan|inf)\b", r"np.\1", _nested(values))
    if len(numbers) > _WIDTH - 30:
        wrapped = textwrap.indent(
            textwrap.fill(numbers, _WIDTH - 8, break_on_hyphens=False), "    "
        )
        return f'np.array(\n{wrapped},\n    "{values.dtype}",\n)'
    return f'np.array({numbers}, "{values.dtype}")'


def operand_source(values: Array, dtype: DType) -> str:
    if dtype is DType.BF16:
        return f"bfloat16_bits({array_source(comparable(values, dtype))})"
    return array_source(values)


def comparable(values: Array, dtype: DType) -> Array:
    """In a type of NumPy's own."""
    return dtype.element.encoding.decode(values) if dtype.element.encoding else np.asarray(values)


def collection_source(opening: str, items: list[str], closing: str) -> str:
    if len(items) < 2 and "\n" not in (line := "".join(items)) and len(line) < _WIDTH - 20:
        return f"{opening}{line}{closing}"
    lines = "".join(textwrap.indent(f"{item},\n", "    ") for item in items)
    return f"{opening}\n{lines}{closing}"


def _nested(values: Array) -> str:
    return f"[{', '.join(map(_nested, values))}]" if values.ndim else str(values[()])
