"""How a graph's nodes fare on their own, as far as the run's cases of one operator show."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from verif.check.examination import Judged
from verif.check.judge import Status
from verif.check.waivers import STALE_WAIVER
from verif.diagnose.traits import Conditions, conditions_of
from verif.suite.stored_node import StoredNode

_RAN = (Status.PASS, Status.TOLERATED, Status.FAIL, Status.WAIVED)


class Standing(IntEnum):
    """A graph has the highest of its nodes'."""

    PASSES = 0
    TOLERATED = 1
    UNTESTED = 2
    FAILS = 3
    """In some like case, at least."""


class Suspect(NamedTuple):
    """A case that went wrong, and is like a node."""

    judged: Judged
    share: float
    """Of the cases that are as much like the node, those that went wrong."""


class _Trial(NamedTuple):
    judged: Judged
    conditions: Conditions
    is_wrong: bool


class Alone:
    def __init__(self, verdicts: Iterable[Judged], strict: bool) -> None:
        """`verdicts` are those of the cases that are no graphs."""
        self._strict = strict
        self._by_kind: dict[tuple[str, str], list[Judged]] = defaultdict(list)
        for stored, verdict in verdicts:
            if verdict.status in _RAN and not stored.case.expects_refusal:
                self._by_kind[stored.op, stored.dtype].append((stored, verdict))
        self._trials = cache(self._trials_of)

    def standing(self, node: StoredNode) -> Standing:
        if any(self.suspects(node)):
            return Standing.FAILS
        right = [each for each in self._trials(node.op, node.dtype) if not each.is_wrong]
        passed = [each for each in right if each.judged[1].status is not Status.TOLERATED]
        for standing, trials in ((Standing.PASSES, passed), (Standing.TOLERATED, right)):
            if trials and conditions_of(node).essential <= _met_in(trials):
                return standing
        return Standing.UNTESTED

    def suspects(self, node: StoredNode) -> Iterator[Suspect]:
        trials = self._trials(node.op, node.dtype)
        if not (wrong := [each for each in trials if each.is_wrong]):
            return
        own, met = conditions_of(node), _met_in(each for each in trials if not each.is_wrong)
        plainer = [each for each in trials if each.conditions.essential <= own.essential]
        # The plainest first.
        for failed in sorted(wrong, key=lambda each: len(each.conditions.every - own.every)):
            if len(wrong) == len(trials):
                yield Suspect(failed.judged, 1)
            elif unmet := failed.conditions.every - met:
                # What nothing passes with is the likely cause, so the node must ask that too.
                if unmet & own.every and unmet & failed.conditions.essential <= own.every:
                    yield Suspect(failed.judged, 1)
            elif failed.conditions.essential <= own.essential:
                shared = failed.conditions.every & own.every
                alike = [each.is_wrong for each in plainer if each.conditions.every >= shared]
                yield Suspect(failed.judged, sum(alike) / len(alike))

    def _trials_of(self, op: str, dtype: str) -> list[_Trial]:
        found = []
        for stored, verdict in self._by_kind[op, dtype]:
            fails = verdict.fails(self._strict) and verdict.cause != STALE_WAIVER
            is_wrong = fails or verdict.status is Status.WAIVED
            found.append(_Trial((stored, verdict), conditions_of(stored), is_wrong))
        return found


def _met_in(trials: Iterable[_Trial]) -> set[str]:
    return set[str]().union(*(each.conditions.every for each in trials))
