"""What the forms of this family share."""

from collections.abc import Callable
from typing import Any

from verif.core.case import Case


def as_stated(name: str) -> Callable[[Case], Any]:
    """An ONNX node's attribute, which is left out unless the call states it. A flag is 0 or 1."""

    def setting(case: Case) -> Any:
        value = case.attributes.stated.get(name)
        return int(value) if isinstance(value, bool) else value

    return setting
