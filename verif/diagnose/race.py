"""Ranking the faults that reproduce a device's failures and agree with its passes.

Replaying every fault on every case would take far longer than checking. So faults are screened on
a few failures, the promising ones race through the rest, and only the leaders meet the passes.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from verif.core.fault import Fault
from verif.diagnose.evidence import Evidence, is_large
from verif.diagnose.findings import TELLING_FOR_A_FINDING
from verif.diagnose.hypotheses import is_derived
from verif.diagnose.resemblance import Resemblance
from verif.diagnose.symptoms.miss import LEAST_ELEMENTS
from verif.suite.read import StoredCase

_SCREENED = 12
_SAMPLED = 64
_LARGE_SCREENED = 2
_LAP = 16
_PASSES_PER_TYPE = 16
_PASSES_PER_TYPE_IN_A_TIE = 200
_ROUNDS = 12


@dataclass(frozen=True)
class Claim:
    fault: Fault
    explained: frozenset[str]
    contradictions: int
    is_identical: bool
    telling: int

    @property
    def is_tentative(self) -> bool:
        return self.telling < TELLING_FOR_A_FINDING

    @property
    def strength(self) -> tuple[int, bool]:
        return len(self.explained) - self.contradictions, self.is_identical


def explanations(
    evidence: Evidence, faults: Sequence[Fault], failures: Sequence[StoredCase]
) -> Iterator[list[Claim]]:
    """The best claim and its equals, then the same for the failures that those leave."""
    failures, faults = list(failures), list(faults)
    for _ in range(_ROUNDS):
        leaders = _race(evidence, _screen(evidence, faults, failures), failures)
        if not leaders:
            return
        limit = _PASSES_PER_TYPE if len(leaders) == 1 else _PASSES_PER_TYPE_IN_A_TIE
        claims = {fault.name: _claim(evidence, fault, failures, limit) for fault in leaders}
        done = {name for name, claim in claims.items() if not claim.explained}
        best = max(claims.values(), key=lambda claim: claim.strength)
        if best.explained:
            key = best.strength, best.explained
            tie = [claim for claim in claims.values() if (claim.strength, claim.explained) == key]
            yield tie
            done.update(claim.fault.name for claim in tie)
            failures = [stored for stored in failures if stored.id not in best.explained]
        faults = [fault for fault in faults if fault.name not in done]


def _screen(evidence: Evidence, faults: list[Fault], failures: list[StoredCase]) -> list[Fault]:
    # Hypotheses are many, and slower than faults. What only large cases show has its turn later.
    sample = ([s for s in failures if not is_large(s)] or failures[:_LARGE_SCREENED])[:_SAMPLED]

    def is_promising(fault: Fault) -> bool:
        tried = sample if is_derived(fault) else failures
        reached = (stored for stored in tried if evidence.reaches(fault, stored))
        found = (evidence.resemblance(fault, stored) for stored in islice(reached, _SCREENED))
        return any(each >= Resemblance.CLOSE for each in found)

    return list(filter(is_promising, faults))


def _race(evidence: Evidence, faults: list[Fault], failures: list[StoredCase]) -> list[Fault]:
    scores = Counter[str]()
    for start in range(0, len(failures) if faults else 0, _LAP):
        for stored in failures[start : start + _LAP]:
            for fault in faults:
                scores[fault.name] += evidence.resemblance(fault, stored) >= Resemblance.CLOSE
        lead = max(scores[fault.name] for fault in faults)
        faults = [fault for fault in faults if scores[fault.name] > lead - _LAP // 2]
    return faults


def _claim(evidence: Evidence, fault: Fault, failures: list[StoredCase], limit: int) -> Claim:
    """Each type is weighed alone, since a device may have the fault in only one data path."""
    explained: dict[str, Resemblance] = {}
    contradictions = 0
    # Any output at all runs an illegal model, so that says little of a device that is mostly wrong.
    says_little = fault.on_refusals and evidence.is_mostly_wrong(failures)
    for dtype in () if says_little else {stored.dtype for stored in failures}:
        found = {s.id: evidence.resemblance(fault, s) for s in failures if s.dtype == dtype}
        hits = {name: each for name, each in found.items() if each >= Resemblance.CLOSE}
        passes = [stored for stored in evidence.passes if stored.dtype == dtype]
        mispredicted = sum(each is Resemblance.DIFFERENT for each in found.values())
        # Where nearly everything fails, something is bound to match by chance.
        working = sum(not stored.case.expects_refusal for stored in passes)
        refuses = hits.keys() <= evidence.refused
        rivals = len(found if refuses else found.keys() - evidence.refused)
        is_wreck = rivals > 4 * working and 2 * len(hits) < rivals
        if not hits or len(hits) < mispredicted or is_wreck:
            continue
        # All refusals look alike, so they tell nothing if the device runs no case of the type,
        # and one counterexample in any type outweighs them.
        if refuses and (not working or evidence.ran_despite(fault, limit)):
            continue
        sample = list(
            islice((stored for stored in passes if evidence.reaches(fault, stored)), limit)
        )
        allowed = min(len(hits), len(sample)) // 10
        against = (stored for stored in sample if evidence.contradicts(fault, stored))
        if (count := len(list(islice(against, allowed + 1)))) <= allowed:
            explained |= hits
            contradictions += count
    count = _telling_matches(evidence, explained)
    if is_derived(fault):
        # One of a hundred guesses will match an output of zeros, or a lone number.
        sizes = (stored.case.output_elements for stored in failures if stored.id in explained)
        is_lone = count < TELLING_FOR_A_FINDING and max(sizes, default=0) < LEAST_ELEMENTS
        is_chance = is_lone or not count
    else:
        # Such a match cannot bear the assumption that the types which pass take another path.
        is_chance = bool(explained) and not count and _is_refuted(evidence, fault, explained)
    if is_chance:
        explained = {}
    identical = all(each is Resemblance.IDENTICAL for each in explained.values())
    return Claim(fault, frozenset(explained), contradictions, identical, count)


def _telling_matches(evidence: Evidence, explained: Mapping[str, Resemblance]) -> int:
    """One call counts once, in however many types it fails."""
    calls = set()
    for stored in evidence.failures:
        if stored.id in explained and evidence.tells(stored, explained[stored.id]):
            case = stored.case
            shapes = tuple(spec.shape for spec in case.operands)
            calls.add((shapes, case.data, frozenset(case.attributes.stated.items())))
        if len(calls) == TELLING_FOR_A_FINDING:
            break
    return len(calls)


def _is_refuted(evidence: Evidence, fault: Fault, explained: Collection[str]) -> bool:
    """By a pass in another type than those of the explained cases."""
    own = {stored.dtype for stored in evidence.failures if stored.id in explained}
    others = (s for s in evidence.passes if s.dtype not in own and evidence.reaches(fault, s))
    sample = islice(others, _PASSES_PER_TYPE_IN_A_TIE)
    return any(evidence.contradicts(fault, stored) for stored in sample)
