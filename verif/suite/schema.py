"""JSON documents, validated against `schemas/` whenever they are written or read."""

import io
import json
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import fastjsonschema

from verif.core.errors import InputError, one_line
from verif.core.limits import parse_json

FORMAT_VERSION = 2
MANIFEST_VERSION = 3
"""A suite's format is its manifest's."""
REPORT_VERSION = 3
Document = dict[str, Any]


def newest_version(kind: str) -> int:
    return {"manifest": MANIFEST_VERSION, "report": REPORT_VERSION}.get(kind, FORMAT_VERSION)


def dump(kind: str, document: Document) -> bytes:
    validate(kind, document, f"the new {kind}")
    # Unlike dumps, dump does not hold every fragment of a large manifest at once.
    content = io.BytesIO()
    text = io.TextIOWrapper(content, "ascii", newline="\n")
    json.dump(document, text, indent=1, allow_nan=False)
    print(file=text, flush=True)
    return content.getvalue()


def load(kind: str, content: bytes, where: object) -> Document:
    try:
        document: Document = parse_json(content)
    except InputError as error:
        raise InputError(f"{where} is {error}") from error
    version = document.get("format_version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > newest_version(kind):
        raise InputError(f"{where} has format version {version}: upgrade opverif to read it")
    validate(kind, document, where)
    return document


def validate(kind: str, document: Document, where: object) -> None:
    try:
        _validator(kind)(document)
    except fastjsonschema.JsonSchemaException as error:
        raise InputError(f"{where} breaks the {kind} schema: {one_line(error)}") from error


def schema_document(kind: str) -> Document:
    folder = files("verif") / "schemas"
    if not folder.is_dir():  # In a checkout it is a link, of which git on Windows makes a file.
        folder = Path(__file__).parents[2] / "schemas"
    document: Document = json.loads((folder / f"{kind}.schema.json").read_bytes())
    return document


@cache
def _validator(kind: str) -> Callable[[Document], object]:
    validator: Callable[[Document], object] = fastjsonschema.compile(schema_document(kind))
    return validator
