"""Wrong values and shapes: by the fault that reproduces them, and else by what they look like."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from verif.check.examination import Judged
from verif.check.gravity import Gravity, gravity_of
from verif.core.errors import listing
from verif.diagnose.findings import Finding, Group
from verif.diagnose.grouping.cluster import Cluster, group_of, joined_by_rule, smallest_first, split
from verif.diagnose.separation import Passes
from verif.diagnose.symptoms import Symptoms
from verif.diagnose.symptoms.miss import Symptom

_LEAST_SHARE = 1 / 3
"""Of an operator's remaining failures. Among many cases, a few show some symptom by chance."""
_NEARLY_AS_MANY = 0.7
UNPATTERNED = {
    Gravity.GARBAGE: "wrong values, with no pattern that is known",
    Gravity.NEAR_MISS: "small errors, with no pattern that is known",
    Gravity.WRONG_SHAPE: "the output has the wrong shape",
}
_TWINS = 3


def fault_groups(
    cases: Sequence[Judged], findings: Sequence[Finding], passes: Passes
) -> list[Group]:
    """Of the cases that a firm finding explains. One fault is one group, in all operators."""
    firm = (finding for finding in findings if not finding.tentative)
    finding_of = {case_id: finding for finding in firm for case_id in finding.cases}
    explained = (pair for pair in cases if pair[0].id in finding_of)
    return [
        with_findings(group_of(same, title, passes), [finding_of[each.id] for each, _ in same])
        for title, same in split(explained, lambda p: finding_of[p[0].id].explanation).items()
    ]


def with_findings(group: Group, findings: Sequence[Finding]) -> Group:
    distinct = list({(finding.op, finding.fault): finding for finding in findings}.values())
    tentative = [each for each in distinct if each.tentative and each.claim != group.title]
    twins = {text: None for each in distinct for text in each.indistinguishable.values()}
    details = [*dict.fromkeys(each.claim for each in tentative)]
    if twins:
        details.append(f"cannot be told apart from: {listing(list(twins), _TWINS, '; ')}")
    names = (name for each in distinct for name in (each.fault, *each.indistinguishable))
    return replace(
        group,
        details=(*group.details, *details),
        faults=tuple(dict.fromkeys(names)),
        links=tuple(dict.fromkeys(each.report for each in distinct if each.report)),
    )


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
            for cases in joined_by_rule(clusters, self._passes):
                yield self._group(cases, gravity, general)

    def _by_symptom(self, cases: Cluster) -> dict[str | None, Cluster]:
        """Under None are those that share no symptom with enough others."""
        clusters: dict[str | None, Cluster] = {}
        while general := self._leading(cases):
            parts = split(cases, lambda pair: self._shows(pair, general))
            clusters[general], cases = parts[True], parts.get(False, [])
        return clusters | ({None: cases} if cases else {})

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
        findings = [each for each in self._tentative if _accounts_for(each, cases)]
        details = []
        if general:
            title = self._wording(cases, general)
            place = self._leading(cases, only_places=True)
            if place and place != general and all(self._shows(pair, place) for pair in cases):
                details.append(self._wording(cases, place))
        else:
            title = findings[0].claim if findings else UNPATTERNED[gravity]
            smallest = smallest_first(cases)[0][0].id
            if spread := self._symptoms[smallest].otherwise:
                details.append(f"in the smallest case, {spread}")
        return with_findings(group_of(cases, title, self._passes, *details), findings)


def _accounts_for(finding: Finding, cases: Cluster) -> bool:
    """For half of its operator's cases there. If it fits just one of many, that is chance."""
    own = [stored.id for stored, _ in cases if stored.op == finding.op]
    return bool(own) and 2 * len(set(own).intersection(finding.cases)) >= len(own)
