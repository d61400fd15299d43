"""How a graph's nodes fare on their own, as far as the run's cases of one operator show."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from verif.check.examination import Judged
from verif.check.judge import Status
from verif.check.waivers import STALE_WAIVER
from verif.diagnose.traits import conditions_of
from verif.suite.stored_node import StoredNode

_RAN = (Status.PASS, Status.TOLERATED, Status.FAIL, Status.WAIVED)


class Standing(IntEnum):
    """A graph has the highest of its nodes'."""

    PASSES = 0
    TOLERATED = 1
    UNTESTED = 2
    FAILS = 3
    """In some like case, at least."""


class Peer(NamedTuple):
    """A case that asks nothing of the device that the node does not."""

    judged: Judged
    conditions: frozenset[str]
    is_wrong: bool


class Alone:
    def __init__(self, verdicts: Iterable[Judged], strict: bool) -> None:
        """`verdicts` are those of the cases that are no graphs."""
        self._strict = strict
        self._by_kind: dict[tuple[str, str], list[Judged]] = defaultdict(list)
        for stored, verdict in verdicts:
            if verdict.status in _RAN and not stored.case.expects_refusal:
                self._by_kind[stored.op, stored.dtype].append((stored, verdict))
        self._of_kind = cache(self._candidates)
        self.peers = cache(self._peers)

    def standing(self, node: StoredNode) -> Standing:
        if not (peers := self.peers(node)):
            return Standing.UNTESTED
        if any(peer.is_wrong for peer in peers):
            return Standing.FAILS
        has_passed = any(peer.judged[1].status is not Status.TOLERATED for peer in peers)
        return Standing.PASSES if has_passed else Standing.TOLERATED

    def wrong_cases(self, op: str, dtype: str) -> Iterator[Judged]:
        """With whatever attributes."""
        return (peer.judged for peer in self._of_kind(op, dtype) if peer.is_wrong)

    def wrong_share(self, node: StoredNode, failed: Peer) -> float:
        """Among the node's peers that ask all that the failed one does."""
        alike = [peer for peer in self.peers(node) if peer.conditions >= failed.conditions]
        return sum(peer.is_wrong for peer in alike) / len(alike)

    def _peers(self, node: StoredNode) -> list[Peer]:
        own = conditions_of(node)
        return [peer for peer in self._of_kind(node.op, node.dtype) if peer.conditions <= own]

    def _candidates(self, op: str, dtype: str) -> list[Peer]:
        found = []
        for stored, verdict in self._by_kind[op, dtype]:
            fails = verdict.fails(self._strict) and verdict.cause != STALE_WAIVER
            is_wrong = fails or verdict.status is Status.WAIVED
            found.append(Peer((stored, verdict), conditions_of(stored), is_wrong))
        return found
