"""What the ways of grouping share."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import TypeVar

from verif.check.examination import Judged
from verif.check.gravity import gravity_of
from verif.check.messages import masked
from verif.core.errors import one_line
from verif.diagnose.findings import Group
from verif.diagnose.separation import Passes

Key = TypeVar("Key", bound=Hashable)
Cluster = list[Judged]
_QUOTED = 4


def split(cases: Iterable[Judged], key: Callable[[Judged], Key]) -> dict[Key, Cluster]:
    clusters: dict[Key, Cluster] = defaultdict(list)
    for pair in cases:
        clusters[key(pair)].append(pair)
    return dict(clusters)


def smallest_first(cases: Iterable[Judged]) -> Cluster:
    return sorted(cases, key=lambda pair: (pair[0].case.elements, pair[0].id))


def operators_of(cases: Iterable[Judged]) -> tuple[str, ...]:
    """The one with the most cases first. Of graphs, only those that all have, if there are any."""
    by_case = [dict.fromkeys(call.op for call in stored.calls) for stored, _ in cases]
    if shared := [op for ops in by_case[:1] for op in ops if all(op in each for each in by_case)]:
        return tuple(shared)
    return tuple(op for op, _ in Counter(sorted(chain(*by_case))).most_common())


def group_of(cases: Sequence[Judged], title: str, passes: Passes | None, *details: str) -> Group:
    """With `passes`, it has the rule that separates it from them."""
    ordered = smallest_first(cases)
    group = Group(
        gravity=min((gravity_of(verdict) for _, verdict in cases), key=lambda each: each.rank),
        title=title,
        operators=operators_of(cases),
        cases=tuple(stored.id for stored, _ in ordered),
        details=details,
        printed=ordered[0][1].printed,
    )
    if passes is None:
        return group
    return replace(group, rule=passes.separation([stored for stored, _ in cases]).text)


def joined(
    clusters: Iterable[Cluster], are_one: Callable[[Cluster, Cluster], bool]
) -> list[Cluster]:
    """Alike failures of several operators, put together where they seem to have one cause."""
    unions: list[Cluster] = []
    for cluster in sorted(clusters, key=len, reverse=True):
        if home := next((each for each in unions if are_one(each, cluster)), None):
            home += cluster
        else:
            unions.append(list(cluster))
    return unions


def share_types(one: Cluster, other: Cluster) -> bool:
    first, second = ({stored.dtype for stored, _ in cases} for cases in (one, other))
    return first <= second or second <= first


def share_a_rule(passes: Passes, one: Cluster, other: Cluster) -> bool:
    """Whether one rule fits them all as well as each has its own."""
    first, second, both = (
        passes.separation([stored for stored, _ in cases]) for cases in (one, other, one + other)
    )
    allowed = min(first.exceptions + second.exceptions, both.failures // 2) if both.terms else 0
    return both.exceptions <= allowed and len(both.terms) <= max(
        len(first.terms), len(second.terms)
    )


def own_words(judged: Judged) -> str:
    """The device's message, without the cause that a verdict puts before it."""
    return (judged[1].message or "").partition(": ")[2]


def quotations(cases: Sequence[Judged], words: Callable[[Judged], str]) -> list[str]:
    """The commonest messages, each with its number of cases."""
    spoken = split(filter(words, cases), lambda pair: masked(words(pair)))
    ranked = sorted(spoken.values(), key=len, reverse=True)
    if len(ranked) == 1 and len(ranked[0]) == len(cases):
        return [f"all alike: {one_line(words(smallest_first(cases)[0]), 160)}"]
    lines = [
        f"{len(same)} of them, such as {same[0][0].id}: {one_line(words(same[0]), 160)}"
        for same in map(smallest_first, ranked[:_QUOTED])
    ]
    if rest := ranked[_QUOTED:]:
        lines.append(f"{sum(map(len, rest))} of them have other messages")
    return lines
