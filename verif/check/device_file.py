"""What a vendor declares about a device: its capabilities, and waivers for known failures."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from verif.check.judge import Status, Verdict
from verif.core.case import Case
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
                name in case.attributes and _allows(allowed, case.attributes[name])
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
            if name in case.attributes and not _allows(allowed, case.attributes[name]):
                return f"{name} = {one_line(case.attributes[name])} is not supported"
        for key in filter(limits.__contains__, _MEASURES):
            size = max(_MEASURES[key](spec.shape) for spec in (*case.operands, *case.outputs))
            if size > limits[key]:
                return f"{size} is past {key} = {limits[key]}"
        return None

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


def _allows(allowed: Document | list[Any], value: Any) -> bool:
    if isinstance(value, tuple):
        listed = isinstance(allowed, list) and list(value) in allowed
        return listed or all(_allows(allowed, element) for element in value)
    if isinstance(allowed, list):
        return value in allowed
    lowest, highest = allowed.get("min", -math.inf), allowed.get("max", math.inf)
    return not isinstance(value, str) and bool(lowest <= value <= highest)
