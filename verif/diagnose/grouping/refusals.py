"""Valid models that a device refused: by what it lacks, and then by what it said."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from verif.check.examination import Judged
from verif.check.messages import masked
from verif.check.proof import has_run
from verif.core.errors import listing, one_line
from verif.diagnose.findings import Group
from verif.diagnose.grouping.cluster import (
    Cluster,
    group_of,
    operators_of,
    own_words,
    quotations,
    smallest_first,
    split,
)
from verif.diagnose.grouping.gaps import FEATURE_NEEDS, needs_of, widest_gaps
from verif.diagnose.separation import Passes

_OPERATORS_FOR_A_FEATURE = 3
_OPERATORS_FOR_A_TYPE = 10
"""Types that fewer lack share one group."""


def refusal_groups(
    refused: Sequence[Judged], verdicts: Sequence[Judged], passes: Passes
) -> Iterator[Group]:
    if not refused:
        return
    met = _needs_met(verdicts, passes)
    if lacking := [pair for pair in refused if pair[0].op not in met]:
        title = "no valid model of the operator is run"
        yield group_of(lacking, title, None, *quotations(lacking, own_words))

    def is_credible(need: str, cases: Cluster) -> bool:
        least = _OPERATORS_FOR_A_FEATURE if need in FEATURE_NEEDS else 1
        return len(operators_of(cases)) >= least

    left = [pair for pair in refused if pair[0].op in met]
    unmet = {stored.id: needs_of(passes.traits(stored)) - met[stored.op] for stored, _ in left}
    gaps = dict(widest_gaps(left, unmet, is_credible))
    rare_types: dict[str, Cluster] = {}
    widespread = min(_OPERATORS_FOR_A_TYPE, len(operators_of(left)))
    for need, cases in gaps.items():
        if need in FEATURE_NEEDS or len(operators_of(cases)) >= widespread:
            title = f"{need} is not supported"
            group = group_of(cases, title, None, *quotations(cases, own_words))
            scope = ", in these operators" * any(need in each for each in met.values())
            yield replace(group, rule=f"every model with {need}{scope}")
        else:
            rare_types[need] = cases
    if rare_types:
        yield _rare_types_group(rare_types)

    left = [pair for pair in left if unmet[pair[0].id].isdisjoint(gaps)]
    for same in split(left, lambda pair: masked(own_words(pair))).values():
        words = one_line(own_words(smallest_first(same)[0]), 120)
        yield group_of(same, f"refused: {words}" if words else "refused without a reason", passes)


def _needs_met(verdicts: Sequence[Judged], passes: Passes) -> dict[str, set[str]]:
    """By operator. A wrong result shows that there is a kernel for the type, but no more."""
    met: dict[str, set[str]] = {}
    for stored, verdict in verdicts:
        if has_run(stored, verdict):
            doubtful = FEATURE_NEEDS if verdict.is_failure else set()
            met.setdefault(stored.op, set()).update(needs_of(passes.traits(stored)) - doubtful)
    return met


def _rare_types_group(by_type: dict[str, Cluster]) -> Group:
    details = (
        f"{need} in {listing(operators_of(cases), None)}: "
        + one_line(own_words(smallest_first(cases)[0]), 100)
        for need, cases in by_type.items()
    )
    cases = [pair for each in by_type.values() for pair in each]
    return group_of(cases, "some operators refuse every model of some type", None, *details)
