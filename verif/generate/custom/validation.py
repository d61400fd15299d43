"""Holding what a user typed against a JSON schema, with errors in the user's terms."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from jsonschema import Draft7Validator, ValidationError
from jsonschema.exceptions import best_match

from verif.core.errors import InputError, one_line, require_known
from verif.suite.schema import Document

_TOML_TYPES = {
    "array": "a list",
    "boolean": "true or false",
    "integer": "an integer",
    "number": "a number",
    "object": "a table",
    "string": "a string",
}


def require_schema(schema: Document, document: Any, *place: str) -> None:
    """`place` is the path to the document, for messages."""
    # Only the first few errors: a file can have very many.
    errors = islice(Draft7Validator(schema).iter_errors(document), 50)
    if error := best_match(errors):
        raise InputError(_message(error, _path([*place, *error.absolute_path])))


@contextmanager
def blaming(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def in_lower_case(value: Any) -> Any:
    """With every key, and every type's name, as we spell them."""
    if isinstance(value, list) and any(isinstance(each, dict) for each in value):
        return [in_lower_case(each) for each in value]
    if not isinstance(value, dict):
        return value
    table = {key.lower(): in_lower_case(each) for key, each in value.items()}
    if len(table) < len(value):
        raise InputError(f"two of the keys {one_line(', '.join(value))} differ only in letter case")
    if isinstance(table.get("dtype"), str):
        table["dtype"] = table["dtype"].lower()
    return table


def _path(parts: Iterable[str | int]) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts)[1:]


def _message(error: ValidationError, place: str) -> str:
    """A misspelt name raises an error of its own, which suggests the right one."""
    rule: Any = error.validator_value
    schema: Any = error.schema
    if error.validator in ("additionalProperties", "required"):
        # A misspelt key is also the likeliest reason for a missing one.
        for key in error.instance:
            if not schema["properties"]:
                return f"there are no {place}, so {one_line(key, 60)!r} is unknown"
            require_known(f"key in {place}" if place else "key", key, schema["properties"])
        missing = next(key for key in rule if key not in error.instance)
        return f"{_path([*filter(None, [place]), missing])} is missing"
    typed = one_line(repr(error.instance), 60)
    if error.validator == "enum":
        return f"{place} must be one of {', '.join(map(str, rule))}, not {typed}"
    if error.validator == "type":
        names = [rule] if isinstance(rule, str) else rule
        return f"{place} must be {' or '.join(map(_TOML_TYPES.__getitem__, names))}, not {typed}"
    if error.validator == "pattern":
        return f"{place} may only have letters, digits, dots, hyphens and underscores"
    if error.validator in ("maxItems", "maxLength"):
        return f"{place} is longer than the limit of {rule}"
    return f"{place}: {one_line(error.message, 200)}"
