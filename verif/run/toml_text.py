"""Adding tables to the end of a device file."""

import json
import textwrap
from pathlib import Path

from verif.check.device_toml import parse_device_file
from verif.core.errors import InputError
from verif.suite.disk import writing
from verif.suite.schema import Document
from verif.suite.signals import uninterrupted

_WIDTH = 100


def table_text(name: str, table: Document) -> str:
    """One table of an array of tables. Its keys are bare words, and its text is printable."""
    return f"\n[[{name}]]\n" + "".join(f"{_entry(*item)}\n" for item in table.items())


def value_text(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{k} = {value_text(v)}" for k, v in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)


def _entry(key: str, value: object) -> str:
    line = f"{key} = {value_text(value)}"
    if len(line) <= _WIDTH or not isinstance(value, list):
        return line
    names = " ".join(f"{value_text(name)}," for name in value)
    rows = textwrap.wrap(names, _WIDTH - 4, break_long_words=False, break_on_hyphens=False)
    return f"{key} = [\n" + "".join(f"    {row}\n" for row in rows) + "]"


def append_tables(path: Path, text: str, what: str) -> None:
    """Appending never rewrites the user's own text."""
    before = path.read_bytes() if path.exists() else b""
    if text and before and not before.endswith(b"\n"):
        text = f"\n{text}"
    addition = text.replace("\n", "\r\n" if b"\r\n" in before else "\n").encode()
    try:
        parse_device_file(before + addition)
    except InputError as error:
        raise InputError(f"cannot add {what} tables to {path}: {error}") from error
    path.parent.mkdir(parents=True, exist_ok=True)
    with writing(path), uninterrupted(), path.open("ab") as file:
        file.write(addition)
