"""Attributes as users state them. Their schema follows from the fields' annotations."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal, get_args, get_origin

from verif.core.attributes import REQUIRED, Attributes, Float32, Float32s, stated_type
from verif.core.dtypes import DType
from verif.core.errors import InputError
from verif.generate.custom.validation import require_schema
from verif.suite.schema import Document

_INTEGER = {"type": "integer", "minimum": -(2**31), "maximum": 2**31 - 1}
_SIMPLE: dict[object, Document] = {
    bool: {"type": "boolean"},
    int: _INTEGER,
    float: {"type": "number"},
    Float32: {"type": "number"},
    str: {"type": "string"},
}
_LONGEST_LIST = 2**16


def parse_attributes(kinds: Sequence[type[Attributes]], stated: Document) -> Attributes:
    """In the first of an operator's classes that takes them, or else in the nearest."""

    def nearness(kind: type[Attributes]) -> tuple[int, bool]:
        own = {name: value for name, value in stated.items() if name in kind.fields()}
        return len(own), kind.takes(own)

    kind = max(kinds, key=nearness)
    fields = kind.fields()
    hints = {name: stated_type(field.type) for name, field in fields.items()}
    spelt = {name: _spelt(hints.get(name), value) for name, value in stated.items()}
    schema = {
        "additionalProperties": False,
        "required": [name for name, field in fields.items() if field.default is REQUIRED],
        "properties": {name: schema_of(hint) for name, hint in hints.items()},
    }
    require_schema(schema, spelt, "attributes")
    return kind(**{name: _typed(hints[name], spelt[name], name) for name in hints if name in spelt})


def schema_of(hint: Any) -> Document:
    if get_origin(hint) is Literal:
        return {"enum": list(get_args(hint))}
    if get_origin(hint) is tuple:
        items, *more = get_args(hint)
        least, most = (0, _LONGEST_LIST) if more == [...] else (1 + len(more),) * 2
        return {"type": "array", "items": schema_of(items), "minItems": least, "maxItems": most}
    if hint == Float32s:
        return schema_of(tuple[Float32, ...]) | {"type": ["number", "array"]}
    return _SIMPLE[hint]


def type_words(hint: Any) -> str:
    if get_origin(hint) is Literal:
        return " | ".join(map(str, get_args(hint)))
    if get_origin(hint) is tuple:
        items, *more = get_args(hint)
        rest = ["..."] if more == [...] else map(type_words, more)
        return f"[{', '.join([type_words(items), *rest])}]"
    return "number | [number, ...]" if hint == Float32s else str(schema_of(hint)["type"])


def _spelt(hint: Any, value: Any) -> Any:
    """A choice that differs from one of ours only in letter case is that one."""
    if get_origin(hint) is Literal and isinstance(value, str):
        return next((each for each in get_args(hint) if str(each).lower() == value.lower()), value)
    return value


def _typed(hint: Any, value: Any, name: str) -> Any:
    """JSON Schema does not tell 1 from 1.0, and has no word for infinities."""
    if hint == Float32s and isinstance(value, list):
        hint = tuple[Float32, ...]
    if get_origin(hint) is tuple:
        return tuple(_typed(get_args(hint)[0], each, name) for each in value)
    if get_origin(hint) is Literal:
        return next(each for each in get_args(hint) if each == value)
    if hint is not float and get_origin(hint) is not Annotated:
        return hint(value)
    if not math.isfinite(rounded := float(DType.F32.from_real(value))):
        raise InputError(f"attributes.{name} must be finite in float32")
    return float(value) if hint is float else rounded
