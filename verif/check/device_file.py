"""What a vendor declares about a device: its capabilities, tolerances and waivers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from verif.check.capabilities import breach, unrecorded
from verif.check.tolerance import OwnTolerance
from verif.check.waivers import Waiver
from verif.core.dag import GRAPH
from verif.core.errors import one_line
from verif.suite.read import StoredCall, StoredCase
from verif.suite.schema import Document
from verif.suite.stored_node import stored_nodes


class Source(NamedTuple):
    """The file as it was when it was read."""

    name: str
    sha256: str
    text: str


@dataclass(frozen=True)
class DeviceFile:
    """Laid out as in schemas/device.schema.json. An empty one limits and waives nothing."""

    capabilities: Document = field(default_factory=dict)
    waivers: Sequence[Waiver] = ()
    tolerances: Sequence[OwnTolerance] = ()
    limits: Sequence[Document] = ()
    format: str | None = None
    """The format whose models the device is given."""
    source: Source | None = None

    def gap(self, stored: StoredCase) -> str | None:
        """Why the case is unsupported, or None if it is supported."""
        return next(self._graph_gaps(stored), None) if stored.is_graph else self._call_gap(stored)

    def untested_claims(self, cases: Iterable[StoredCase]) -> dict[str, str]:
        """The named operators whose other limits leave none of their cases, each with one gap."""
        claimed: dict[str, list[StoredCase]] = defaultdict(list)
        for stored in cases:
            if stored.op in self.capabilities.get("operators", ()):
                claimed[stored.op].append(stored)
        return {op: str(self.gap(own[0])) for op, own in claimed.items() if all(map(self.gap, own))}

    def unrecorded(self, cases: Iterable[StoredCase]) -> list[str]:
        """What the limits ask about, and some of the cases do not record."""
        names = {
            name
            for stored in cases
            for table in (*self._alternatives(stored.op), *self._limits_on(stored))
            for name in unrecorded(table, stored)
        }
        return sorted(names)

    def _call_gap(self, call: StoredCall) -> str | None:
        if not (alternatives := self._alternatives(call.op)):
            return f"operator {call.op} is not supported"
        return self._breach(call, alternatives, self._limits_on(call))

    def _graph_gaps(self, stored: StoredCase) -> Iterator[str]:
        """Whoever claims all of a graph's nodes claims the graph, unless a table is about it."""
        own = tables_of(self.capabilities.get("operators", {}).get(GRAPH, {}))
        limits = (each for each in self._limits_on(stored) if each.keys() & {"operators", "filter"})
        if found := self._breach(stored, own, limits):
            yield found
        later = (stored_nodes(stored, turn) for turn in range(1, stored.case.invocations))
        for node in chain(stored.nodes, *later):
            if found := self._call_gap(node):
                yield f"{node}: {found}"

    def _breach(
        self, call: StoredCall, alternatives: Sequence[Document], limits: Iterable[Document]
    ) -> str | None:
        # The alternative for the case's own type has the most telling reason.
        typed = [each for each in alternatives if call.dtype in each.get("types", [call.dtype])]
        breaches = [breach(each, call, self.format) for each in typed or alternatives]
        if breaches and all(breaches):
            return breaches[0]
        for table in limits:
            found = breach(table, call, self.format)
            if table.get("supported") is False:
                form = "this form of" if "filter" in table else "operator"
                scope = f" in {call.dtype}" if "for_types" in table else ""
                found = f"{form} {call.op} is not supported{scope}"
            if found:
                return f"{found} ({one_line(table['reason'])})" if "reason" in table else found
        return None

    def _alternatives(self, op: str) -> list[Document]:
        general = self.capabilities
        if "operators" not in general:
            return [general]
        return [
            general
            | own
            | {"attributes": general.get("attributes", {}) | own.get("attributes", {})}
            for own in tables_of(general["operators"].get(op, []))
        ]

    def _limits_on(self, stored: StoredCall) -> list[Document]:
        return [
            table
            for table in self.limits
            if stored.op in table.get("operators", [stored.op])
            and stored.dtype in table.get("for_types", [stored.dtype])
            and re.search(table.get("filter", ""), stored.id)
        ]


def tables_of(entry: Document | list[Document]) -> list[Document]:
    """An operator's alternatives."""
    return entry if isinstance(entry, list) else [entry]
