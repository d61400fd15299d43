"""Writing TOML, which the standard library only reads."""

import json
import textwrap
from collections.abc import Mapping

_WIDTH = 100


def table_text(name: str, table: Mapping[str, object]) -> str:
    """One table of an array of tables. Its keys are bare words, and its text is printable."""
    return f"\n[[{name}]]\n" + "".join(f"{_entry(*item)}\n" for item in table.items())


def value_text(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{k} = {value_text(v)}" for k, v in value.items()) + " }"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(value_text, value))}]"
    return json.dumps(value, ensure_ascii=False)


def _entry(key: str, value: object) -> str:
    line = f"{key} = {value_text(value)}"
    if len(line) <= _WIDTH or not isinstance(value, list):
        return line
    rows = [f"{value_text(each)}," for each in value]
    if not isinstance(value[0], dict):  # An inline table must stay on one line.
        text = " ".join(rows)
        rows = textwrap.wrap(text, _WIDTH - 4, break_long_words=False, break_on_hyphens=False)
    return f"{key} = [\n" + "".join(f"    {row}\n" for row in rows) + "]"
