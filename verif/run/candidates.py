"""Limits that might tell the cases which a device refused from those which it ran."""

from collections.abc import Iterator, Sequence
from typing import Any

from verif.check.attributes import leaves
from verif.check.capabilities import MEASURES, ONLY_THE_DEFAULT, TYPED_TENSORS
from verif.check.features import FEATURES
from verif.suite.read import StoredCall, StoredCase
from verif.suite.schema import Document

GRAPH_LIMITS: Sequence[Document] = [
    {key: False} for key in ("graphs", "invocations", "dynamic_shapes")
]
"""What a harness may lack. Any other refusal of a graph whose nodes all run is a bug."""


def plain_limits(ran: Sequence[StoredCase], format_name: str | None) -> Iterator[Document]:
    """Those that are the same for every operator."""
    profiles = {name for stored in ran for name in stored.document.get("tosa_profiles", ())}
    if format_name == "tosa" and profiles:
        yield {"tosa_profiles": sorted(profiles, reverse=True)}
    yield {"supported": False}
    yield from ({key: False} for key in FEATURES if key not in ("refusals", "graphs"))


def measured_limits(ran: Sequence[StoredCall], refused: Sequence[StoredCase]) -> Iterator[Document]:
    """The tightest limits around what one operator ran, the likelier ones first."""
    if not (ran and refused):
        return
    for key, tensors in TYPED_TENSORS.items():
        yield {key: sorted({str(spec.dtype) for stored in ran for spec in tensors(stored.case)})}
    yield {"min_rank": min(len(stored.case.operands[0].shape) for stored in ran)}
    sizes = [{key: max(measure(s.case) for s in ran)} for key, measure in MEASURES.items()]
    yield from sizes[:1]
    for name in sorted({name for stored in refused for name in stored.settings}):
        values = {leaf for stored in ran for leaf in leaves(stored.settings.get(name, ()))}
        yield from ({"attributes": {name: allowed}} for allowed in _allowing(values))
    yield from sizes[1:]


def _allowing(values: set[Any]) -> Iterator[object]:
    yield ONLY_THE_DEFAULT
    if any(isinstance(value, str | bool) for value in values):
        yield sorted(values, key=str)
    elif values:
        yield {"min": min(values)}
        yield {"max": max(values)}
