"""Checking a device file's operators, attributes and values against the cases that have them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from verif.check.attributes import leaves
from verif.check.device_file import DeviceFile, tables_of
from verif.core.errors import InputError, require_known
from verif.suite.read import StoredCase
from verif.suite.schema import Document

Settings = Mapping[str, Any]
"""A case's attributes, with the defaults of those that it leaves out."""
Catalogue = Mapping[str, Callable[[], Iterable[Settings]]]
"""What lists each operator's cases. Listing them all takes seconds."""


def require_names(
    declared: DeviceFile, cases: Sequence[StoredCase], catalogue: Callable[[], Catalogue]
) -> None:
    calls = [call for stored in cases for call in stored.calls]
    selected = {each.op for each in (*cases, *calls)}
    for ops, attributes in _uses(declared):
        for op in ops:
            if op not in selected:
                require_known("operator", op, {*selected, *catalogue()})
        if not attributes:
            continue
        own = [call.settings for call in calls if not ops or call.op in ops]
        try:
            _require_attributes(ops, attributes, own)
        except InputError:
            others = (listing() for op, listing in catalogue().items() if not ops or op in ops)
            _require_attributes(ops, attributes, chain(own, *others))


def _uses(declared: DeviceFile) -> Iterator[tuple[list[str], Document]]:
    """The operators that each table names, and its attributes."""
    yield [], declared.capabilities.get("attributes", {})
    for op, entry in declared.capabilities.get("operators", {}).items():
        yield from (([op], table.get("attributes", {})) for table in tables_of(entry))
    for table in declared.limits:
        yield table.get("operators", []), table.get("attributes", {})
    for tolerance in declared.tolerances:
        yield [] if tolerance.op is None else [tolerance.op], {}
    for waiver in declared.waivers:
        yield [] if waiver.op is None else [waiver.op], waiver.attributes


def _require_attributes(ops: list[str], attributes: Document, cases: Iterable[Settings]) -> None:
    seen: dict[str, set[Any]] = defaultdict(set)
    for settings in cases:
        for name, value in settings.items():
            seen[name].update(leaves(value))
    owner = " or ".join(ops)
    for name, allowed in attributes.items():
        if ops and not seen:
            raise InputError(f"{owner} has no attributes")
        require_known(f"{owner} attribute".lstrip(), name, seen)
        if not isinstance(allowed, str):
            _require_values(name, allowed, seen[name])


def _require_values(name: str, allowed: Document | list[Any], seen: set[Any]) -> None:
    words = {value for value in seen if isinstance(value, str)}
    if isinstance(allowed, dict):
        if words == seen:
            raise InputError(f"{name} takes a list of names, not a range")
        if "min" in allowed and not allowed["min"] <= allowed.get("max", allowed["min"]):
            raise InputError(f"the range of {name} is empty")
        return
    for value in leaves(allowed):
        if isinstance(value, str) and not words:
            raise InputError(f"{name} takes numbers or booleans: {value!r} is text")
        if isinstance(value, str) or words == seen:
            require_known(f"{name} value", str(value), words)
