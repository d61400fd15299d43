"""Spreading work on faults over workers, one operator at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from typing import TypeVar

from verif.core.errors import VerifError
from verif.diagnose.subject import Subject
from verif.workers import Executor, Lost

Result = TypeVar("Result")
_TIMEOUT = 3600.0


def per_operator(
    function: Callable[[Sequence[Subject]], Result], subjects: Iterable[Subject], executor: Executor
) -> dict[str, Result]:
    groups: dict[str, list[Subject]] = defaultdict(list)
    for subject in subjects:
        groups[subject.case.op].append(subject)
    results = {}
    largest_first = sorted(groups.values(), key=len, reverse=True)
    with closing(executor.map(function, largest_first, _TIMEOUT)) as finished:
        for group, result in finished:
            if isinstance(result, Lost):
                raise VerifError(f"{group[0].case.op}: {result.reason}")
            results[group[0].case.op] = result
    return dict(sorted(results.items()))
