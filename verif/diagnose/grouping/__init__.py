"""Sorting failures into groups that each seem to have one cause."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from verif.check.examination import Judged
from verif.check.messages import masked
from verif.check.statistics import STATISTICS
from verif.check.waivers import STALE_WAIVER
from verif.core.errors import one_line
from verif.diagnose.findings import Finding, Group
from verif.diagnose.grouping.cluster import group_of, quotations, smallest_first, split
from verif.diagnose.grouping.crashes import crash_groups
from verif.diagnose.grouping.data_paths import broken_types
from verif.diagnose.grouping.refusals import refusal_groups
from verif.diagnose.grouping.wrong_results import SymptomGrouping, fault_groups
from verif.diagnose.separation import Passes
from verif.diagnose.symptoms import Symptoms

WRONG_RESULTS = ("values", "shape")
"""The causes of which there are outputs to study."""
_CRASHES = ("crash", "timeout")
_TITLES = {
    "unknown_bits": "outputs have x or z bits",
    STATISTICS: "every element is within its bound, but the errors' variance or bias is too large",
}


def failure_groups(
    failures: Sequence[Judged],
    findings: Sequence[Finding],
    verdicts: Sequence[Judged],
    symptoms_of: Callable[[Judged], Symptoms],
    passes: Passes,
) -> tuple[Group, ...]:
    def caused_by(*causes: str) -> list[Judged]:
        return [pair for pair in failures if pair[1].cause in causes]

    tentative = [finding for finding in findings if finding.tentative]
    wrong = caused_by(*WRONG_RESULTS)
    groups = [_type_group(*each, findings) for each in broken_types(wrong, findings, verdicts)]
    groups += fault_groups(_outside(groups, wrong), findings, passes)
    groups += SymptomGrouping(_outside(groups, wrong), tentative, symptoms_of, passes).groups()
    groups += fault_groups(caused_by(STATISTICS), findings, passes)
    groups += crash_groups(caused_by(*_CRASHES), passes)
    groups += refusal_groups(caused_by("refused"), verdicts, passes)
    groups += _illegal_models_run(caused_by("not_refused"), findings)
    groups += by_message(_outside(groups, failures), passes)
    return tuple(groups)


def tolerated_groups(
    tolerated: Sequence[Judged], findings: Sequence[Finding], passes: Passes
) -> tuple[Group, ...]:
    results = [pair for pair in tolerated if pair[1].cause in WRONG_RESULTS]
    groups = fault_groups(results, findings, passes)
    for remark, same in split(_outside(groups, results), lambda pair: pair[1].remark).items():
        groups.append(group_of(same, str(remark).removeprefix("tolerated: "), passes))
    groups += _illegal_models_run(_outside(groups, tolerated), findings)
    return tuple(groups)


def _outside(groups: Iterable[Group], cases: Sequence[Judged]) -> list[Judged]:
    taken = {case_id for group in groups for case_id in group.cases}
    return [pair for pair in cases if pair[0].id not in taken]


def _type_group(dtype: str, cases: Sequence[Judged], findings: Sequence[Finding]) -> Group:
    title = f"most results in {dtype} are wrong, which points to code that the operators share"
    ids = {stored.id for stored, _ in cases}
    matches = Counter(each.explanation for each in findings if ids.intersection(each.cases))
    hints = (
        f"in {count} operators, consistent with: {explanation}"
        for explanation, count in matches.most_common(3)
        if count > 1
    )
    group = group_of(cases, title, None, *hints)
    return replace(group, rule=f"most models with type = {dtype}, in these operators")


def _illegal_models_run(cases: Sequence[Judged], findings: Sequence[Finding]) -> Iterator[Group]:
    if not cases:
        return
    rules = {one_line(stored.case.rule) for stored, _ in cases}
    if len(rules) == 1:
        group = group_of(cases, f"models are run though they break a rule: {min(rules)}", None)
    else:
        broken = quotations(cases, lambda pair: one_line(pair[0].case.rule))
        group = group_of(cases, "models are run though they break a rule", None, *broken)
    names = (each.fault for each in findings if not set(each.cases).isdisjoint(group.cases))
    yield replace(group, faults=tuple(dict.fromkeys(names)))


def by_message(cases: Sequence[Judged], passes: Passes) -> Iterator[Group]:
    def key(judged: Judged) -> tuple[object, ...]:
        cause, message = judged[1].cause, judged[1].message or ""
        return cause, _TITLES.get(
            cause or "", masked(message) if cause == "unreadable" else message
        )

    for same in split(cases, key).values():
        first = smallest_first(same)[0][1]
        title = _TITLES.get(first.cause or "") or one_line(first.message, 160)
        yield group_of(same, title, None if first.cause == STALE_WAIVER else passes)


def gravest_first(groups: Iterable[Group], cases: Sequence[Judged]) -> tuple[Group, ...]:
    illegal = {stored.id for stored, _ in cases if stored.case.expects_refusal}

    def order(group: Group) -> tuple[object, ...]:
        return group.gravity.rank, group.cases[0] in illegal, -len(group.cases), group.cases[0]

    return tuple(sorted(groups, key=order))
