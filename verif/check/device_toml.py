"""Reading a device file. A slip in it would drop cases unnoticed, so every name is checked."""

import math
import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from fastjsonschema import JsonSchemaValueException

from verif.check.device_file import DeviceFile
from verif.check.tolerance import AMOUNTS, OwnTolerance
from verif.check.waivers import Waiver
from verif.core.case import Case
from verif.core.errors import InputError, one_line, require_known
from verif.suite import schema
from verif.suite.schema import Document

_SIZE_LIMIT = 2**24
Catalogue = Mapping[str, Callable[[], Iterable[Case]]]
"""What lists each operator's cases. Listing them all takes seconds."""


def read_device_file(
    path: Path, cases: Sequence[Case], catalogue: Callable[[], Catalogue]
) -> DeviceFile:
    """`catalogue` is asked only about names that `cases` lack: one file serves many suites."""
    try:
        with path.open("rb") as file:
            content = file.read(_SIZE_LIMIT + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    try:
        declared = parse_device_file(content)
        _require_names(declared, cases, catalogue)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return declared


def parse_device_file(content: bytes) -> DeviceFile:
    if len(content) > _SIZE_LIMIT:
        raise InputError(f"past the limit of {_SIZE_LIMIT} bytes")
    try:
        document = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError("not UTF-8 text: save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"not TOML: {one_line(error)}") from error
    _require_schema(document)
    waivers = document.get("waivers", [])
    for index, entry in enumerate(waivers):
        if entry.keys() <= {"reason", "cause", "max_error", "max_share"}:
            raise InputError(f"waivers[{index}] needs cases, filter, op, types or attributes")
        if any(math.isnan(entry.get(key, 0)) for key in ("max_error", "max_share")):
            raise InputError(f"waivers[{index}] has a ceiling that is not a number")
        try:
            re.compile(entry.get("filter", ""))
        except (re.error, OverflowError) as error:
            raise InputError(f"waivers[{index}].filter is not a regex: {error}") from error
    return DeviceFile(
        document.get("capabilities", {}),
        [Waiver(**entry) for entry in waivers],
        [_tolerance(*numbered) for numbered in enumerate(document.get("tolerances", []))],
    )


def _tolerance(index: int, entry: Document) -> OwnTolerance:
    amounts = [entry[key] for key in AMOUNTS if key in entry]
    if not amounts:
        raise InputError(f"tolerances[{index}] needs absolute, relative, ulps or steps")
    if not all(map(math.isfinite, amounts)):
        raise InputError(f"tolerances[{index}] must be finite")
    return OwnTolerance(**entry)


def _require_schema(document: Document) -> None:
    try:
        schema.validate("device", document, "it")
    except InputError as error:
        breach = error.__cause__
        if not isinstance(breach, JsonSchemaValueException):
            raise
        place = str(breach.name).removeprefix("data").lstrip(".") or "top-level"
        if breach.rule == "enum":
            require_known(f"{place} value", str(breach.value).lower(), breach.rule_definition)
            raise InputError(f"{place}: write {breach.value!r} in lower case") from error
        if breach.rule == "pattern":
            raise InputError(f"{place} is blank") from error
        # A misspelt key is also the likeliest reason for a missing one.
        if breach.rule in ("additionalProperties", "required"):
            for key in breach.value:
                require_known(f"{place} key", key, breach.definition["properties"])
        raise InputError(breach.message.removeprefix("data.")) from error


def _require_names(
    declared: DeviceFile, cases: Sequence[Case], catalogue: Callable[[], Catalogue]
) -> None:
    selected = {case.op for case in cases}
    uses = [
        (op, limits.get("attributes", {}))
        for op, limits in declared.capabilities.get("operators", {}).items()
    ]
    uses += [(tolerance.op, {}) for tolerance in declared.tolerances]
    for op, attributes in uses + [(waiver.op, waiver.attributes) for waiver in declared.waivers]:
        if op is not None and op not in selected:
            require_known("operator", op, {*selected, *catalogue()})
        if not attributes:
            continue
        own = [case for case in cases if op in (None, case.op)]
        try:
            _require_attributes(op, attributes, own)
        except InputError:
            others = (listing() for name, listing in catalogue().items() if op in (None, name))
            _require_attributes(op, attributes, chain(own, *others))


def _require_attributes(op: str | None, attributes: Document, cases: Iterable[Case]) -> None:
    seen: dict[str, set[Any]] = defaultdict(set)
    for case in cases:
        for name, value in case.attributes.items():
            seen[name].update(_leaves(value))
    for name, allowed in attributes.items():
        if op and not seen:
            raise InputError(f"{op} has no attributes")
        require_known(f"{op} attribute" if op else "attribute", name, seen)
        _require_values(name, allowed, seen[name])


def _require_values(name: str, allowed: Document | list[Any], seen: set[Any]) -> None:
    words = {value for value in seen if isinstance(value, str)}
    if isinstance(allowed, dict):
        if words == seen:
            raise InputError(f"{name} takes a list of names, not a range")
        if "min" in allowed and not allowed["min"] <= allowed.get("max", allowed["min"]):
            raise InputError(f"the range of {name} is empty")
        return
    for value in _leaves(allowed):
        if isinstance(value, str) and not words:
            raise InputError(f"{name} takes numbers or booleans: {value!r} is text")
        if isinstance(value, str) or words == seen:
            require_known(f"{name} value", str(value), words)


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for element in value:
            yield from _leaves(element)
    else:
        yield value
