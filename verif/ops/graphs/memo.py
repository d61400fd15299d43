"""A case's answers ask the same references about the same operands many times."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from verif.core.case import Case
from verif.core.dtypes import Arrays

T = TypeVar("T")


def content(operands: Arrays) -> tuple[bytes, ...]:
    return tuple(values.tobytes() for values in operands)


class Memo:
    """Calls each function once for equal arguments. What it returns must not be changed."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}

    def __call__(self, function: Callable[[Case, Arrays], T], case: Case, operands: Arrays) -> T:
        key = (function, case, content(operands))
        if (found := self._results.get(key)) is None:
            found = self._results[key] = [function(case, operands)]
        result: T = found[0]
        return result
