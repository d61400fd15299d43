"""Parsing what users give us. Input past a limit is refused before it costs time or memory.

A parser's errors do not name the file or option. They read well after "NAME is " or "NAME: ".
"""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from verif.core.backtracking import require_few_steps
from verif.core.errors import InputError, one_line

NESTING_LIMIT = 32
JSON_SIZE_LIMIT = 2**27
JSON_ITEM_LIMIT = 8_000_000
"""An item takes up to 100 bytes of memory, however few it has on disk."""
TOML_SIZE_LIMIT = 2**24
TOML_ITEM_LIMIT = 200_000
PATTERN_LENGTH_LIMIT = 200_000

# Closing quotes are optional, so that one pass does for a file with unclosed strings too.
_TOML_STRING_OR_COMMENT = re.compile(
    r'"""(?:[^"\\]|\\.|"(?!""))*+"{0,5}'
    r"|'''(?:[^']|'(?!''))*+'{0,5}"
    r'|"(?:[^"\\\n]|\\.)*+"?'
    r"|'[^'\n]*+'?"
    r"|#[^\n]*+",
    re.DOTALL,
)
_LONG_DOTTED_KEY = re.compile(rf"(?:\.[ \t]*+[\w-]++[ \t]*+){{{NESTING_LIMIT}}}")


def read_to_limit(path: Path, limit: int) -> bytes:
    """At most one byte more, so that the caller can tell that the file is too long."""
    try:
        with path.open("rb") as file:
            return file.read(limit + 1)
    except (OSError, ValueError) as error:  # A path with a NUL in it gives a ValueError.
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error


def parse_json(content: bytes) -> Any:
    require_json_size(content)
    try:
        document = json.loads(content)
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise InputError(f"not JSON: {one_line(error)}") from error
    _require_shallow(document)
    return document


def require_json_size(content: bytes) -> None:
    _require_at_most(len(content), JSON_SIZE_LIMIT, "bytes")
    _require_at_most(sum(map(content.count, b",:[{")), JSON_ITEM_LIMIT, "keys and values")


def parse_toml(content: bytes) -> dict[str, Any]:
    _require_at_most(len(content), TOML_SIZE_LIMIT, "bytes")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError("not UTF-8 text: save it as UTF-8") from error
    # tomllib's memory grows with the square of a key's parts, so they are counted first.
    structure = _TOML_STRING_OR_COMMENT.sub("_", text)
    if _LONG_DOTTED_KEY.search(structure):
        raise _too_deep()
    _require_at_most(sum(map(structure.count, ".,=[{")), TOML_ITEM_LIMIT, "keys and values")
    try:
        document = tomllib.loads(text)
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise InputError(f"not TOML: {one_line(error)}") from error
    _require_shallow(document)
    _require_64_bits(document)
    return document


def compile_pattern(text: str) -> re.Pattern[str]:
    """A regular expression that is quick to search for in case ids."""
    _require_at_most(len(text), PATTERN_LENGTH_LIMIT, "characters")
    try:
        require_few_steps(text, NESTING_LIMIT)
        return re.compile(text)
    except RecursionError:
        raise _too_deep() from None
    except (re.error, OverflowError, ValueError) as error:
        raise InputError(f"not a regular expression: {one_line(error)}") from error


def _require_at_most(count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise InputError(f"past the limit of {limit} {unit}")


def _require_shallow(document: object) -> None:
    level = [document]
    for _ in range(NESTING_LIMIT + 1):
        containers = [each for each in level if isinstance(each, dict | list)]
        if not containers:
            return
        level = []
        for container in containers:
            level.extend(container.values() if isinstance(container, dict) else container)
    raise _too_deep()


def _require_64_bits(value: object) -> None:
    """TOML's own limit, which tomllib does not keep. A longer integer may fit no float."""
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise InputError("not TOML: an integer has more than 64 bits")
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            _require_64_bits(member)


def _too_deep() -> InputError:
    return InputError(f"nested past the limit of {NESTING_LIMIT} levels")
