"""What a vendor declares about a device: its capabilities, and waivers for known failures."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from verif.check.judge import Status, Verdict
from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.errors import one_line
from verif.core.tensor import Shape
from verif.suite.schema import Document

STALE_WAIVER = "stale_waiver"
_MEASURES: dict[str, Callable[[Shape], int]] = {
    "max_rank": len,
    "max_dimension": lambda shape: max(shape, default=0),
    "max_elements": math.prod,
}


@dataclass(frozen=True)
class Waiver:
    reason: str
    cases: Sequence[str] = ()
    filter: str | None = None
    op: str | None = None
    types: Sequence[str] = ()
    attributes: Document = field(default_factory=dict)
    cause: str | None = None

    def covers(self, case: Case) -> bool:
        return (
            (not self.cases or case.id in self._ids)
            and self.op in (None, case.op)
            and (not self.types or case.dtype in self.types)
            and (self.filter is None or re.search(self.filter, case.id) is not None)
            and all(
                name in case.attributes and _allows(allowed, case.attributes[name], if_empty=False)
                for name, allowed in self.attributes.items()
            )
        )

    @cached_property
    def _ids(self) -> frozenset[str]:
        return frozenset(self.cases)


@dataclass(frozen=True)
class DeviceFile:
    """Laid out as in schemas/device.schema.json. An empty one limits and waives nothing."""

    capabilities: Document = field(default_factory=dict)
    waivers: Sequence[Waiver] = ()

    def gap(self, case: Case) -> str | None:
        """Why the case is unsupported, or None if it is supported."""
        limits = self.capabilities
        if "operators" in limits:
            if case.op not in limits["operators"]:
                return f"operator {case.op} is not supported"
            limits = limits | limits["operators"][case.op]
        if "types" in limits and case.dtype not in limits["types"]:
            return f"type {case.dtype} is not supported"
        for name, allowed in limits.get("attributes", {}).items():
            if name in case.attributes and not _allows(
                allowed, case.attributes[name], if_empty=True
            ):
                return f"{name} = {one_line(case.attributes[name])} is not supported"
        for key in filter(limits.__contains__, _MEASURES):
            size = max(_MEASURES[key](spec.shape) for spec in (*case.operands, *case.outputs))
            if size > limits[key]:
                return f"{size} is past {key} = {limits[key]}"
        return None

    def untested_claims(self, cases: Iterable[Case]) -> dict[str, str]:
        """The named operators whose other limits leave none of their cases, each with one gap."""
        gaps: dict[str, list[str | None]] = defaultdict(list)
        for case in cases:
            if case.op in self.capabilities.get("operators", ()):
                gaps[case.op].append(self.gap(case))
        return {op: str(found[0]) for op, found in gaps.items() if all(found)}

    def waive(self, case: Case, verdict: Verdict) -> Verdict:
        """A missing result is never waived: it does not show that the case still fails."""
        for waiver in self.waivers:
            if not waiver.covers(case):
                continue
            reason = one_line(waiver.reason)
            if verdict.status is Status.PASS:
                message = f"passes, so its waiver must go: {reason}"
                return Verdict(Status.FAIL, verdict.answer, STALE_WAIVER, message)
            if verdict.status is Status.FAIL and waiver.cause in (None, verdict.cause):
                message = f"waived: {reason} ({verdict.message})"
                return replace(verdict, status=Status.WAIVED, message=message)
        return verdict


def _allows(allowed: Document | list[Any], value: Any, *, if_empty: bool) -> bool:
    """`if_empty` decides on an empty list that is not listed whole: it has no element to test."""
    value = _comparable(value)
    if isinstance(allowed, list) and value in _comparable(allowed):
        return True
    if isinstance(value, tuple):
        elements = (_allows(allowed, element, if_empty=if_empty) for element in value)
        return all(elements) if value else if_empty
    if isinstance(allowed, list) or isinstance(value, str):
        return False
    lowest, highest = _comparable([allowed.get("min", -math.inf), allowed.get("max", math.inf)])
    return bool(lowest <= value <= highest)


def _comparable(value: Any) -> Any:
    """Models hold reals as float32, so a typed 1.3 is a case's 1.2999999523162842."""
    if isinstance(value, list | tuple):
        return tuple(map(_comparable, value))
    return float(DType.F32.from_real(value)) if isinstance(value, float) else value
