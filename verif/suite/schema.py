"""JSON documents, validated against `schemas/` whenever they are written or read."""

import io
import json
from collections.abc import Callable
from functools import cache, reduce
from importlib.resources import files
from itertools import islice
from operator import getitem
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
_ENCODER = json.JSONEncoder(indent=1, allow_nan=False, check_circular=False)


def newest_version(kind: str) -> int:
    return {"manifest": MANIFEST_VERSION, "report": REPORT_VERSION}.get(kind, FORMAT_VERSION)


def dump(kind: str, document: Document) -> bytes:
    validate(kind, document, f"the new {kind}")
    fragments, content = _ENCODER.iterencode(document), io.BytesIO()
    # json.dumps would hold every fragment of a large manifest at once, and json.dump is slow.
    while text := "".join(islice(fragments, 4096)):
        content.write(text.encode())
    content.write(b"\n")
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
    document = schema_document(kind)
    validator: Callable[[Document], object] = fastjsonschema.compile(_inlined(document, document))
    return validator


def _inlined(part: Any, whole: Document, enclosing: tuple[str, ...] = ()) -> Any:
    """Without the references that are not recursive. Following those costs more than the rules."""
    if isinstance(part, list):
        return [_inlined(each, whole, enclosing) for each in part]
    if not isinstance(part, dict):
        return part
    if (reference := part.get("$ref")) and reference not in enclosing:
        target = reduce(getitem, reference.split("/")[1:], whole)
        return _inlined(target, whole, (*enclosing, reference))
    return {key: _inlined(each, whole, enclosing) for key, each in part.items()}
