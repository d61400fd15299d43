"""What a vendor declares about a device: its capabilities, tolerances and waivers."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from verif.check.attributes import allows
from verif.check.tolerance import OwnTolerance
from verif.check.waivers import Waiver
from verif.core.case import Case
from verif.core.errors import one_line
from verif.core.tensor import Shape
from verif.suite.schema import Document

_MEASURES: dict[str, Callable[[Shape], int]] = {
    "max_rank": len,
    "max_dimension": lambda shape: max(shape, default=0),
    "max_elements": math.prod,
}


@dataclass(frozen=True)
class DeviceFile:
    """Laid out as in schemas/device.schema.json. An empty one limits and waives nothing."""

    capabilities: Document = field(default_factory=dict)
    waivers: Sequence[Waiver] = ()
    tolerances: Sequence[OwnTolerance] = ()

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
            if name in case.attributes and not allows(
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
