"""Valid models that a device refused: by what it lacks, and then by what it said."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from verif.check.examination import Judged
from verif.check.features import FEATURES
from verif.check.messages import masked
from verif.check.proof import has_run
from verif.core.errors import listing, one_line
from verif.diagnose.findings import Group
from verif.diagnose.grouping.cluster import (
    Cluster,
    group_of,
    own_words,
    quotations,
    smallest_first,
    split,
)
from verif.diagnose.separation import Passes
from verif.diagnose.traits import MANY_AXES, TYPE
from verif.suite.read import StoredCase

_OPERATORS_FOR_A_FEATURE = 3
_OPERATORS_FOR_A_TYPE = 10
"""Types that fewer lack share one group."""
_FEATURES = {MANY_AXES, *(feature.description for feature in FEATURES.values())}


def refusal_groups(
    refused: Sequence[Judged], verdicts: Sequence[Judged], passes: Passes
) -> Iterator[Group]:
    met = _needs_met({stored.op for stored, _ in refused}, verdicts, passes)
    if lacking := [pair for pair in refused if pair[0].op not in met]:
        title = "no valid model of the operator is run"
        yield group_of(lacking, title, None, *quotations(lacking, own_words))

    left = {pair[0].id: pair for pair in refused if pair[0].op in met}
    rare_types: dict[str, Cluster] = {}
    for need, cases in _gaps(left, met, passes):
        operators = {stored.op for stored, _ in cases}
        if need in _FEATURES or len(operators) >= min(_OPERATORS_FOR_A_TYPE, len(met)):
            title = f"{need} is not supported"
            group = group_of(cases, title, None, *quotations(cases, own_words))
            scope = ", in these operators" * any(need in each for each in met.values())
            yield replace(group, rule=f"every model with {need}{scope}")
        else:
            rare_types[need] = cases
    if rare_types:
        yield _rare_types_group(rare_types)

    for same in split(left.values(), lambda pair: masked(own_words(pair))).values():
        words = one_line(own_words(smallest_first(same)[0]), 120)
        yield group_of(same, f"refused: {words}" if words else "refused without a reason", passes)


def _needs(stored: StoredCase, passes: Passes) -> set[str]:
    """What a data sheet would list as supported or not."""
    traits = passes.traits(stored)
    types = (f"{name} = {each}" for name, each in traits.settings.items() if name.startswith(TYPE))
    return {*types, *(traits.features & _FEATURES)}


def _needs_met(
    operators: set[str], verdicts: Sequence[Judged], passes: Passes
) -> dict[str, set[str]]:
    """By operator. A wrong result shows that there is a kernel for the type, but no more."""
    met: dict[str, set[str]] = {}
    for stored, verdict in verdicts:
        if stored.op in operators and has_run(stored, verdict):
            doubtful = _FEATURES if verdict.is_failure else set()
            met.setdefault(stored.op, set()).update(_needs(stored, passes) - doubtful)
    return met


def _gaps(
    left: dict[str, Judged], met: dict[str, set[str]], passes: Passes
) -> Iterator[tuple[str, Cluster]]:
    """What operators never ran, with the most refusals first. It takes those out of `left`."""
    unmet = {name: _needs(pair[0], passes) - met[pair[0].op] for name, pair in left.items()}
    while True:
        gaps: dict[str, Cluster] = defaultdict(list)
        for name, pair in left.items():
            for need in sorted(unmet[name]):
                gaps[need].append(pair)
        least = min(_OPERATORS_FOR_A_FEATURE, len(met))
        credible = (
            need
            for need, cases in gaps.items()
            if need not in _FEATURES or len({stored.op for stored, _ in cases}) >= least
        )
        if (widest := max(credible, key=lambda need: len(gaps[need]), default=None)) is None:
            return
        for stored, _ in gaps[widest]:
            del left[stored.id]
        yield widest, gaps[widest]


def _rare_types_group(by_type: dict[str, Cluster]) -> Group:
    details = (
        f"{need} in {listing(sorted({stored.op for stored, _ in cases}), None)}: "
        + one_line(own_words(smallest_first(cases)[0]), 100)
        for need, cases in by_type.items()
    )
    cases = [pair for each in by_type.values() for pair in each]
    return group_of(cases, "some operators refuse every model of some type", None, *details)
