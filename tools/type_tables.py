"""The parts of the schemas and of the C routine that repeat the tables of types and formats."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from verif.core.dtypes import DType
from verif.core.formats import FORMATS

ROOT = Path(__file__).resolve().parent.parent
# A schema's enumeration is known by how its description starts.
ENUMERATIONS = {"An element type.": DType, "A model format.": FORMATS}
PLAIN_TYPES = [dtype for dtype in DType if not dtype.is_quantized]


def refreshed_files() -> Iterator[tuple[Path, str]]:
    """Each file, with the text that it should have."""
    for path in sorted(ROOT.glob("schemas/*.json")):
        text = path.read_text()
        for description, names in ENUMERATIONS.items():
            opening = rf'"description": "{re.escape(description)}.*\n *"enum": \[\n'
            text = with_list(text, opening, [f'"{name}"' for name in names])
        yield path, text
    header, source = (ROOT / f"verif/export/c_runtime/opverif.{suffix}" for suffix in "hc")
    names = [f"OPVERIF_{dtype.upper()}" for dtype in PLAIN_TYPES]
    yield header, with_list(header.read_text(), r"its integers\. \*/\ntypedef enum \{\n", names)
    yield source, with_list(source.read_text(), r"TYPES\[\] = \{\n", map(c_row, PLAIN_TYPES))


def with_list(text: str, opening: str, items: Iterable[str]) -> str:
    """Replaces the lines that follow `opening`, as far as they keep their indentation."""
    lines = ",\n".join(items) + "\n"
    return re.sub(
        rf"(?P<opening>{opening})(?P<indent> +).*\n((?P=indent).*\n)*",
        lambda found: found["opening"] + textwrap.indent(lines, found["indent"]),
        text,
    )


def c_row(dtype: DType) -> str:
    size = dtype.storage.itemsize
    top = np.inf if dtype.has_infinity else dtype.highest
    last = dtype.from_real(top).view(f"<u{size}") if dtype.is_float else 0
    is_unsigned = dtype.lowest == 0
    return f"/* {dtype:6} */ {{{size}, {is_unsigned:d}, {int(last):#x}}}"
