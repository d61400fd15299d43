"""Wrong values and shapes: by the fault that reproduces them, and else by what they look like."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from verif.check.examination import Judged
from verif.check.gravity import Gravity, gravity_of
from verif.core.errors import listing
from verif.diagnose.findings import Finding, Group
from verif.diagnose.grouping.cluster import (
    Cluster,
    group_of,
    joined,
    share_a_rule,
    share_types,
    smallest_first,
    split,
)
from verif.diagnose.grouping.gaps import needs_of, widest_gaps
from verif.diagnose.separation import Passes
from verif.diagnose.symptoms import DISTINCTIVE, Symptoms
from verif.diagnose.symptoms.miss import LEAST_ELEMENTS, Symptom
from verif.diagnose.traits import DATA, Traits

_LEAST_SHARE = 1 / 3
"""Of an operator's remaining failures. Among many cases, a few show some symptom by chance."""
_NEARLY_AS_MANY = 0.7
UNPATTERNED = {
    Gravity.GARBAGE: "wrong values, with no pattern that is known",
    Gravity.NEAR_MISS: "small errors, with no pattern that is known",
    Gravity.WRONG_SHAPE: "the output has the wrong shape",
}
_LEAST_FOR_A_GAP = 4
_NAMED_FAULTS = 3


def fault_groups(
    cases: Sequence[Judged], findings: Sequence[Finding], passes: Passes
) -> list[Group]:
    """One fault is one group, in all operators. A lone or untelling match makes no group."""
    leading = (f for f in findings if not f.tentative or (f.telling and len(f.cases) > 1))
    finding_of = {case_id: finding for finding in leading for case_id in finding.cases}
    explained = (pair for pair in cases if pair[0].id in finding_of)
    groups = []
    for same in split(explained, lambda pair: finding_of[pair[0].id].explanation).values():
        own = [finding_of[stored.id] for stored, _ in same]
        title = max(own, key=lambda finding: finding.telling).claim
        groups.append(with_findings(group_of(same, title, passes), own))
    return groups


def with_findings(group: Group, findings: Sequence[Finding]) -> Group:
    distinct = list({(finding.op, finding.fault): finding for finding in findings}.values())
    twins = {text: None for each in distinct for text in each.indistinguishable.values()}
    details = list(_tentative_claims(group, distinct))
    if twins:
        details.append(f"cannot be told apart from: {listing(list(twins), _NAMED_FAULTS, '; ')}")
    names = (name for each in distinct for name in (each.fault, *each.indistinguishable))
    return replace(
        group,
        details=(*group.details, *details),
        faults=tuple(dict.fromkeys(names)),
        links=tuple(dict.fromkeys(each.report for each in distinct if each.report)),
    )


def _tentative_claims(group: Group, findings: Sequence[Finding]) -> Iterator[str]:
    matched: dict[str, set[str]] = defaultdict(set)
    for finding in findings:
        if finding.tentative:
            matched[finding.claim].update(set(finding.cases).intersection(group.cases))
    for claim, cases in sorted(matched.items(), key=lambda item: -len(item[1]))[:_NAMED_FAULTS]:
        if len(cases) < len(group.cases):
            yield f"in {len(cases)} of the {len(group.cases)} cases, {claim}"
        elif claim != group.title:
            yield claim


class SymptomGrouping:
    """For the cases that no firm finding explains."""

    def __init__(
        self,
        cases: Sequence[Judged],
        tentative: Sequence[Finding],
        symptoms_of: Callable[[Judged], Symptoms],
        passes: Passes,
    ) -> None:
        self._cases, self._tentative, self._passes = cases, tentative, passes
        self._symptoms = {pair[0].id: symptoms_of(pair) for pair in cases}

    def groups(self) -> Iterator[Group]:
        alike: dict[tuple[Gravity, str | None], list[Cluster]] = defaultdict(list)
        by_size = split(self._cases, lambda pair: (pair[0].op, gravity_of(pair[1])))
        for (_, gravity), cases in by_size.items():
            for general, cluster in self._by_symptom(cases).items():
                alike[gravity, general].append(cluster)
        for (gravity, general), clusters in alike.items():
            if general is None:
                gaps, clusters = self._by_gap(clusters)
                yield from (self._group(cases, gravity, None) for cases in gaps)
            for cases in joined(clusters, partial(self._are_one, general)):
                yield self._group(cases, gravity, general)

    def _by_gap(self, clusters: list[Cluster]) -> tuple[list[Cluster], list[Cluster]]:
        """Without a symptom, an operator's several bugs can still be told apart by where it fails.

        Returns the cases of each condition under which nothing passes, and each cluster's rest.
        """
        unmet: dict[str, set[str]] = {}
        for cases in clusters:
            passed = self._passes.traits_in(cases[0][0].op)
            met = set[str]().union(*map(_conditions, passed))
            for stored, _ in cases:
                unmet[stored.id] = _conditions(self._passes.traits(stored)) - met if met else set()
        everything = [pair for cases in clusters for pair in cases]
        gaps = dict(widest_gaps(everything, unmet, lambda _, cases: len(cases) >= _LEAST_FOR_A_GAP))
        left = ([p for p in cases if unmet[p[0].id].isdisjoint(gaps)] for cases in clusters)
        return list(gaps.values()), [cases for cases in left if cases]

    def _are_one(self, general: str | None, one: Cluster, other: Cluster) -> bool:
        """Zeros, or a wrong last row, have too many causes to be joined for their types alone."""
        ranks = (n for s, n in self._symptoms[one[0][0].id].found.items() if s.general == general)
        is_distinctive = any(rank in DISTINCTIVE for rank in ranks)
        return (is_distinctive and share_types(one, other)) or share_a_rule(
            self._passes, one, other
        )

    def _by_symptom(self, cases: Cluster) -> dict[str | None, Cluster]:
        """Under None are those that share no symptom with enough others."""
        clusters: dict[str | None, Cluster] = {}
        while general := self._leading(cases):
            parts = split(cases, lambda pair: self._shows(pair, general))
            clusters[general], cases = parts[True], parts.get(False, [])
        # An output of a few elements cannot show most symptoms, so it says nothing against one.
        for pair in cases:
            alike = (key for key, each in clusters.items() if key and share_types([pair], each))
            clusters.setdefault(next(alike, None) if _is_tiny(pair) else None, []).append(pair)
        return clusters

    def _leading(self, cases: Cluster, only_places: bool | None = None) -> str | None:
        """The symptom that says most, among those that nearly the most cases show."""
        counts, ranks = Counter[str](), dict[str, int]()
        for stored, _ in cases:
            found = self._symptoms[stored.id].found
            own = {
                s.general: rank for s, rank in found.items() if only_places in (None, s.is_place)
            }
            counts.update(own.keys())
            ranks |= own
        least = max(_NEARLY_AS_MANY * max(counts.values(), default=0), _LEAST_SHARE * len(cases))
        common = (general for general, count in counts.items() if count >= least)
        return min(common, key=ranks.__getitem__, default=None)

    def _shows(self, judged: Judged, general: str) -> bool:
        return any(each.general == general for each in self._symptoms[judged[0].id].found)

    def _shared(self, cases: Cluster) -> list[Symptom]:
        first, *others = (self._symptoms[stored.id].found for stored, _ in cases)
        return [symptom for symptom in first if all(symptom in found for found in others)]

    def _wording(self, cases: Cluster, general: str) -> str:
        """With its numbers, if all the cases agree on them."""
        shared = (each.particular for each in self._shared(cases) if each.general == general)
        return next(filter(None, shared), general)

    def _group(self, cases: Cluster, gravity: Gravity, general: str | None) -> Group:
        findings = [each for each in self._tentative if _bears_on(each, cases)]
        details = []
        if general:
            showing = [pair for pair in cases if self._shows(pair, general)]
            title = self._wording(showing, general)
            place = self._leading(showing, only_places=True)
            if place and place != general and all(self._shows(pair, place) for pair in showing):
                details.append(self._wording(showing, place))
            if tiny := len(cases) - len(showing):
                details.append(f"in {tiny} of the cases, the output is too small to show this")
        else:
            ids = {stored.id for stored, _ in cases}
            whole = (each.claim for each in findings if ids.issubset(each.cases))
            title = next(whole, UNPATTERNED[gravity])
            smallest = smallest_first(cases)[0][0].id
            if spread := self._symptoms[smallest].otherwise:
                details.append(f"in the smallest case, {spread}")
        if any(self._symptoms[stored.id].has_right_outputs for stored, _ in cases):
            details.append("this is said of the worst of several outputs; some others are right")
        return with_findings(group_of(cases, title, self._passes, *details), findings)


def _conditions(traits: Traits) -> set[str]:
    chosen = traits.settings.keys() - traits.at_default - {DATA}
    settings = (f"{name} = {traits.settings[name]}" for name in chosen)
    return {*needs_of(traits), *traits.type_classes, *settings}


def _is_tiny(judged: Judged) -> bool:
    return any(each.total < 2 * LEAST_ELEMENTS for each in judged[1].mismatches)


def _bears_on(finding: Finding, cases: Cluster) -> bool:
    """A fault that gives zeros in a few of many such cases does so by chance."""
    own = {stored.id for stored, _ in cases if stored.op == finding.op}
    matched = len(own.intersection(finding.cases))
    return matched > 0 and (finding.telling > 0 or 2 * matched >= len(own))
