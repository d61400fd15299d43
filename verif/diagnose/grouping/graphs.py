"""Failing graphs: with the operator that fails alone, and else by what passing graphs lack."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from verif.check.examination import Judged
from verif.check.gravity import Gravity, gravity_of
from verif.check.judge import Status
from verif.check.messages import masked
from verif.core.errors import listing, one_line
from verif.diagnose.alone import Alone, Standing
from verif.diagnose.findings import Finding, Group
from verif.diagnose.grouping.cluster import (
    Cluster,
    group_of,
    own_words,
    quotations,
    smallest_first,
    split,
)
from verif.diagnose.grouping.crashes import death, manner_of
from verif.diagnose.grouping.wrong_results import fault_groups
from verif.diagnose.separation import Separation
from verif.diagnose.structure import GraphPasses
from verif.diagnose.symptoms import Symptoms

Blamed = Sequence[tuple[Judged, Judged]]
"""Graphs, each with its culprit."""
_REFUSED, _DIED, _WRONG = "refused", "died", "wrong"
_KINDS = {
    "refused": _REFUSED,
    **dict.fromkeys(("crash", "timeout"), _DIED),
    **dict.fromkeys(("values", "statistics", "unknown_bits", "shape", "dtype"), _WRONG),
}
_LIKELY = 0.5
_NAMED = 4
_OBSERVED = 8
_STANDINGS = {
    Standing.PASSES: "every operator passes alone in its type and modes, and no like case fails",
    Standing.TOLERATED: "no operator fails alone, but {} is only tolerated there",
    Standing.UNTESTED: "{} did not run alone in this type and form, and may fail alone too",
    Standing.FAILS: "some like cases of {} fail alone, but too few or in another way",
}


def is_about_its_model(judged: Judged) -> bool:
    """Unlike an unreadable file or a stale waiver."""
    return judged[1].cause in _KINDS


def culprit_of(judged: Judged, alone: Alone) -> Judged | None:
    """A case of one operator that is like a node of the graph, and fails as the graph does."""
    kind, words = _manner(judged)
    suspects = []
    for node in judged[0].nodes:
        for suspect, share in alone.suspects(node):
            own_kind, own = _manner(suspect)
            has_same_words = bool(words) and own == words
            if own_kind == kind and (has_same_words or share >= _LIKELY):
                suspects.append(((has_same_words, share, -node.place), suspect))
    return max(suspects, key=lambda each: each[0])[1] if suspects else None


def with_graphs(groups: Sequence[Group], blamed: Blamed) -> Iterator[Group]:
    """Each graph joins its culprit's group."""
    for group in groups:
        members = set(group.cases)
        if own := [(graph, culprit) for graph, culprit in blamed if culprit[0].id in members]:
            graphs = [stored.id for stored, _ in smallest_first(graph for graph, _ in own)]
            culprits = _commonest([culprit[0].op for _, culprit in own])
            count = f"{len(graphs)} of the cases {'are graphs' if graphs[1:] else 'is a graph'}"
            note = f"{count} with {culprits}, in a form that already fails alone"
            group = replace(group, cases=(*group.cases, *graphs), details=(*group.details, note))
        yield group


def waived_culprit_groups(blamed: Blamed) -> Iterator[Group]:
    """A waiver that lists its cases, or has a low ceiling, does not hold for graphs."""
    culprits = {graph[0].id: culprit for graph, culprit in blamed}
    graphs = (graph for graph, culprit in blamed if culprit[1].status is Status.WAIVED)
    for same in split(graphs, lambda pair: culprits[pair[0].id][1].waiver).values():
        ops = [culprits[stored.id][0].op for stored, _ in same]
        example, verdict = culprits[smallest_first(same)[0][0].id]
        title = f"{_commonest(ops)} already fails alone, and its waiver does not cover these graphs"
        group = group_of(same, title, None, f"{example.id} is {one_line(verdict.message, 160)}")
        yield replace(group, operators=tuple(dict.fromkeys(ops)))


class GraphGrouping:
    """For the graphs that have no culprit."""

    def __init__(
        self, alone: Alone, passes: GraphPasses, symptoms_of: Callable[[Judged], Symptoms]
    ) -> None:
        self._alone, self._passes, self._symptoms_of = alone, passes, symptoms_of

    def groups(self, failures: Sequence[Judged], findings: Sequence[Finding]) -> Iterator[Group]:
        by_id = {pair[0].id: pair for pair in failures}
        wrong = [pair for pair in failures if _manner(pair)[0] == _WRONG]
        for group in fault_groups(wrong, findings, self._passes):
            yield self._with_standings(group, [by_id.pop(case_id) for case_id in group.cases])
        for (kind, _), same in split(by_id.values(), _manner).items():
            if kind == _REFUSED:
                yield self._with_standings(self._refusals(same), same)
                continue
            for rule, cases in self._passes.parts(same):
                yield self._with_standings(self._group(cases, rule), cases)

    def _refusals(self, cases: Cluster) -> Group:
        """The message is the cause, so the rules only say where it shows."""
        words = one_line(own_words(smallest_first(cases)[0]), 120)
        group = group_of(cases, f"refused: {words}" if words else "refused without a reason", None)
        rules = [(rule, len(part)) for rule, part in self._passes.parts(cases) if rule]
        if rules and rules[0][1] == len(cases):
            return replace(group, rule=rules[0][0].text)
        details = (f"{count} of them: {rule.text}" for rule, count in rules[:_NAMED])
        return replace(group, details=tuple(details))

    def _group(self, cases: Cluster, rule: Separation | None) -> Group:
        if _manner(cases[0])[0] == _DIED:
            deaths = quotations(cases, death)
            what, details = death(smallest_first(cases)[0]), deaths if len(deaths) > 1 else []
        else:
            what, details = _wrongness(cases), list(self._shared_symptom(cases))
        if rule:
            title = f"{what}, in graphs with {' and '.join(rule.terms)}"
        else:
            title = f"{what}, with no common cause found" if len(cases) > 1 else what
        return replace(group_of(cases, title, None, *details), rule=rule.text if rule else None)

    def _shared_symptom(self, cases: Cluster) -> Iterator[str]:
        observed = [self._symptoms_of(pair).found for pair in smallest_first(cases)[:_OBSERVED]]
        others = [{symptom.general for symptom in found} for found in observed[1:]]
        shared = [s for s in observed[0] if all(s.general in each for each in others)]
        if shared:
            scope = f"in the {_OBSERVED} smallest, " * (len(cases) > _OBSERVED)
            yield scope + min(shared, key=observed[0].__getitem__).general

    def _with_standings(self, group: Group, cases: Cluster) -> Group:
        """Says how far the evidence goes that it takes a graph."""
        counts, ops = Counter[Standing](), {standing: list[str]() for standing in Standing}
        for stored, _ in cases:
            standings = [(self._alone.standing(node), node.op) for node in stored.nodes]
            worst = max(standings)[0]
            counts[worst] += 1
            ops[worst] += [op for standing, op in standings if standing is worst]
        notes = (
            f"in {count} of them, " * (count < len(cases))
            + _STANDINGS[standing].format(_commonest(ops[standing]))
            for standing, count in sorted(counts.items())
        )
        ending = ", though every operator passes alone" * (counts[Standing.PASSES] == len(cases))
        return replace(group, title=group.title + ending, details=(*notes, *group.details))


def _manner(judged: Judged) -> tuple[str | None, str]:
    """The kind of failure, and what the device said of it."""
    verdict = judged[1]
    kind = _KINDS.get(verdict.cause or "")
    if verdict.status is Status.WAIVED:  # Its message is the waiver's.
        return kind, ""
    if kind == _DIED:
        return kind, manner_of(death(judged))
    return kind, masked(own_words(judged)) if kind == _REFUSED else ""


def _wrongness(cases: Cluster) -> str:
    gravities = {gravity_of(verdict) for _, verdict in cases}
    if gravities == {Gravity.NEAR_MISS}:
        return "small errors"
    return "a wrong shape or type" if gravities == {Gravity.WRONG_SHAPE} else "wrong results"


def _commonest(ops: Sequence[str]) -> str:
    return listing([op for op, _ in Counter(ops).most_common()], _NAMED)
