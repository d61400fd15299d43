"""Ranking the faults that reproduce a device's failures and agree with its passes.

Replaying every fault on every case would take far longer than checking. So faults are screened on
a few failures, the promising ones race through the rest, and only the leaders meet the passes.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from verif.check.examination import Judged, OutcomeOf, Terms
from verif.check.judge import Status
from verif.core.dtypes import DType
from verif.core.fault import Fault
from verif.diagnose.evidence import Evidence
from verif.diagnose.findings import Diagnosis, Finding, Pattern
from verif.diagnose.resemblance import Resemblance
from verif.diagnose.traits import shared_traits
from verif.ops import is_known, operator_named
from verif.suite.read import StoredCase

_SCREENED = 12
_LAP = 16
_PASSES_PER_TYPE = 16
_PASSES_PER_TYPE_IN_A_TIE = 200
_ROUNDS = 12


@dataclass(frozen=True)
class _Claim:
    fault: Fault
    explained: frozenset[str]
    contradictions: int
    is_identical: bool

    @property
    def strength(self) -> tuple[int, bool]:
        return len(self.explained) - self.contradictions, self.is_identical


def diagnose(verdicts: Sequence[Judged], outcome_of: OutcomeOf, terms: Terms) -> Diagnosis:
    by_operator: dict[str, list[Judged]] = defaultdict(list)
    for stored, verdict in verdicts:
        by_operator[stored.op].append((stored, verdict))
    findings: list[Finding] = []
    patterns = []
    for op, judged in by_operator.items():
        failures = [pair for pair in judged if pair[1].fails(terms.strict)]
        # A case without a result says nothing about the device, unless there is nothing else.
        failures = [pair for pair in failures if pair[1].status is not Status.MISSING] or failures
        tolerated = [pair for pair in judged if pair[1].status is Status.TOLERATED]
        if not failures and not tolerated:
            continue
        # One fault can fail the sharper cases and be tolerated in the rest, so all are evidence.
        differences = list({pair[0].id: pair for pair in (*failures, *tolerated)}.values())
        evidence = Evidence(differences, judged, outcome_of, terms)
        faults = operator_named(op).catalogue if is_known(op) else ()
        ties = list(_explanations(evidence, faults))
        for is_tolerated, group in ((False, failures), (True, [] if terms.strict else tolerated)):
            if not group:
                continue
            group.sort(key=lambda pair: (pair[0].case.elements, pair[0].id))
            found = [_finding(op, tie, group, is_tolerated) for tie in ties]
            findings += [finding for finding in found if finding.cases]
            left = len(group) - sum(len(finding.cases) for finding in found)
            traits = shared_traits(group, [stored.case for stored in evidence.passes])
            first = group[0][0].id
            patterns.append(Pattern(op, len(group), left, traits, first, is_tolerated))
    findings.sort(key=lambda finding: (finding.tolerated, -len(finding.cases)))
    return Diagnosis(tuple(findings), tuple(patterns))


def _explanations(evidence: Evidence, faults: Sequence[Fault]) -> Iterator[list[_Claim]]:
    """The best claim and its equals, then the same for the failures that those leave."""
    failures, faults = list(evidence.failures), list(faults)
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
    def is_promising(fault: Fault) -> bool:
        reached = (stored for stored in failures if evidence.reaches(fault, stored))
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


def _claim(evidence: Evidence, fault: Fault, failures: list[StoredCase], limit: int) -> _Claim:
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
    identical = all(each is Resemblance.IDENTICAL for each in explained.values())
    return _Claim(fault, frozenset(explained), contradictions, identical)


def _finding(op: str, tie: list[_Claim], group: list[Judged], tolerated: bool) -> Finding:
    first, *others = tie
    explained = [stored for stored, _ in group if stored.id in first.explained]
    dtypes = {stored.dtype for stored in explained}
    return Finding(
        op=op,
        fault=first.fault.name,
        explanation=first.fault.explanation,
        report=first.fault.report,
        indistinguishable={claim.fault.name: claim.fault.explanation for claim in others},
        dtypes=tuple(dtype.value for dtype in DType if dtype in dtypes),
        cases=tuple(stored.id for stored in explained),
        failures=len(group),
        tolerated=tolerated,
    )
