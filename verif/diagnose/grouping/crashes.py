"""Crashes and hangs, by how the device died and what it said last."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from verif.check.examination import Judged
from verif.check.messages import masked
from verif.diagnose.findings import Group
from verif.diagnose.grouping.cluster import (
    group_of,
    joined,
    own_words,
    quotations,
    share_a_rule,
    smallest_first,
    split,
)
from verif.diagnose.separation import Passes

_MEMORY_FAULT = re.compile(r"Segmentation fault|Bus error|malloc|free\(\)|corrupt")


def crash_groups(crashed: Sequence[Judged], passes: Passes) -> Iterator[Group]:
    # Whatever the device then says, the cause is the same: it does not check its models.
    if illegal := [pair for pair in crashed if pair[0].case.expects_refusal]:
        title = "illegal models crash or hang the device, instead of being refused"
        yield group_of(illegal, title, None, *quotations(illegal, death))
    valid = (pair for pair in crashed if not pair[0].case.expects_refusal)
    for same in split(valid, lambda pair: (pair[1].cause, manner_of(death(pair)))).values():
        # One signal or one failed index check can have a cause of its own in each operator.
        by_operator = split(same, lambda pair: pair[0].op).values()
        for cases in joined(by_operator, partial(share_a_rule, passes)):
            deaths = quotations(cases, death)
            title = death(smallest_first(cases)[0])
            yield group_of(cases, title, passes, *(deaths if len(deaths) > 1 else ()))


def manner_of(words: str) -> str:
    """What a stray write leads to depends on what lay there, and so differs from case to case."""
    return "" if _MEMORY_FAULT.search(words) else masked(words)


def death(judged: Judged) -> str:
    return own_words(judged) or str(judged[1].cause)
