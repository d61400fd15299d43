"""Reading a device file. A slip in it would drop cases unnoticed, so every name is checked."""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from fastjsonschema import JsonSchemaValueException

from verif.check.device_file import DeviceFile, Source
from verif.check.device_names import Catalogue, require_names
from verif.check.tolerance import AMOUNTS, OwnTolerance
from verif.check.waivers import Waiver
from verif.core.errors import InputError, require_known, spelt_as_known
from verif.core.limits import TOML_SIZE_LIMIT, compile_pattern, parse_toml, read_to_limit
from verif.suite import schema
from verif.suite.read import StoredCase
from verif.suite.schema import Document

_SCOPE = ("operators", "for_types", "filter")


def read_device_file(
    path: Path, cases: Sequence[StoredCase], catalogue: Callable[[], Catalogue]
) -> DeviceFile:
    """`catalogue` is asked only about names that `cases` lack: one file serves many suites."""
    content = read_to_limit(path, TOML_SIZE_LIMIT)
    try:
        declared = parse_device_file(content)
        require_names(declared, cases, catalogue)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    source = Source(path.name, hashlib.sha256(content).hexdigest(), content.decode("utf-8-sig"))
    return replace(declared, source=source)


def parse_device_file(content: bytes) -> DeviceFile:
    document = parse_toml(content)
    _require_schema(document)
    waivers = document.get("waivers", [])
    for index, entry in enumerate(waivers):
        if entry.keys() <= {"reason", "cause", "max_error", "max_share"}:
            raise InputError(f"waivers[{index}] needs cases, filter, op, types or attributes")
        if any(math.isnan(entry.get(key, 0)) for key in ("max_error", "max_share")):
            raise InputError(f"waivers[{index}] has a ceiling that is not a number")
        _require_filter(f"waivers[{index}]", entry)
    for index, entry in enumerate(document.get("limits", [])):
        if entry.keys() <= {"reason", *_SCOPE}:
            raise InputError(f"limits[{index}] limits nothing: add a limit, or supported = false")
        if "supported" in entry and entry.keys().isdisjoint(_SCOPE):
            raise InputError(f"limits[{index}] needs operators, for_types or filter")
        _require_filter(f"limits[{index}]", entry)
    return DeviceFile(
        document.get("capabilities", {}),
        [Waiver(**entry) for entry in waivers],
        [_tolerance(*numbered) for numbered in enumerate(document.get("tolerances", []))],
        document.get("limits", []),
    )


def _require_filter(place: str, entry: Document) -> None:
    try:
        compile_pattern(entry.get("filter", ""))
    except InputError as error:
        raise InputError(f"{place}.filter is {error}") from error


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
            known = [str(each) for each in breach.rule_definition]
            spelling = spelt_as_known(f"{place} value", str(breach.value), known)
            case = "upper" if spelling.isupper() else "lower"
            advice = f"in {case} case" if spelling != breach.value else "without quotes"
            raise InputError(f"{place}: write {breach.value!r} {advice}") from error
        if breach.rule == "contains":
            raise InputError(f"{place} needs a profile: PRO-INT or PRO-FP") from error
        if breach.rule == "const":
            wanted = 'a list, a range or "default"' if breach.rule_definition else "false"
            raise InputError(f"{place} can only be {wanted}") from error
        if breach.rule == "pattern":
            raise InputError(f"{place} is blank") from error
        # A misspelt key is also the likeliest reason for a missing one.
        if breach.rule in ("additionalProperties", "required"):
            for key in breach.value:
                require_known(f"{place} key", key, breach.definition["properties"])
        raise InputError(breach.message.removeprefix("data.")) from error
