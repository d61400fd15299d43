"""Matching a case's attribute against the values or range that a device file gives."""

import math
from collections.abc import Iterator
from typing import Any

from verif.core.dtypes import DType
from verif.suite.schema import Document


def allows(allowed: Document | list[Any], value: Any, *, if_empty: bool) -> bool:
    """`if_empty` decides on an empty list that is not listed whole: it has no element to test."""
    value = _comparable(value)
    if isinstance(allowed, list) and value in _comparable(allowed):
        return True
    if isinstance(value, tuple):
        elements = (allows(allowed, element, if_empty=if_empty) for element in value)
        return all(elements) if value else if_empty
    if isinstance(allowed, list) or isinstance(value, str):
        return False
    lowest, highest = _comparable([allowed.get("min", -math.inf), allowed.get("max", math.inf)])
    return bool(lowest <= value <= highest)


def is_same(value: Any, other: Any) -> bool:
    return bool(_comparable(value) == _comparable(other))


def leaves(value: Any) -> Iterator[Any]:
    """The value itself or, of nested lists, every element."""
    if isinstance(value, list | tuple):
        for element in value:
            yield from leaves(element)
    else:
        yield value


def _comparable(value: Any) -> Any:
    """Models hold reals as float32, so a typed 1.3 is a case's 1.2999999523162842."""
    if isinstance(value, list | tuple):
        return tuple(map(_comparable, value))
    return float(DType.F32.from_real(value)) if isinstance(value, float) else value
