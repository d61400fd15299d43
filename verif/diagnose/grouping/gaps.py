"""Dividing failures that say nothing themselves by what the device never manages."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from verif.check.examination import Judged
from verif.check.features import FEATURES
from verif.diagnose.grouping.cluster import Cluster
from verif.diagnose.traits import MANY_AXES, TYPE, Traits

FEATURE_NEEDS = frozenset({MANY_AXES, *(feature.description for feature in FEATURES.values())})


def needs_of(traits: Traits) -> set[str]:
    """What a data sheet would list as supported or not. Each completes "a model with ..."."""
    types = (f"{name} = {each}" for name, each in traits.settings.items() if name.startswith(TYPE))
    return {*types, *(traits.features & FEATURE_NEEDS)}


def widest_gaps(
    cases: Sequence[Judged],
    unmet: Mapping[str, set[str]],
    is_credible: Callable[[str, Cluster], bool],
) -> Iterator[tuple[str, Cluster]]:
    """A greedy cover. `unmet` has, by case id, the needs that the case's operator never meets."""
    left = list(cases)
    while True:
        gaps: dict[str, Cluster] = defaultdict(list)
        for pair in left:
            for need in sorted(unmet[pair[0].id]):
                gaps[need].append(pair)
        credible = (need for need, cluster in gaps.items() if is_credible(need, cluster))
        if (widest := max(credible, key=lambda need: len(gaps[need]), default=None)) is None:
            return
        yield widest, gaps[widest]
        left = [pair for pair in left if widest not in unmet[pair[0].id]]
