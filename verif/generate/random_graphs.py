"""The graphs that `--random-graphs` adds."""

from collections.abc import Sequence
from contextlib import closing
from functools import lru_cache, partial

from verif.core.case import Case
from verif.core.dag import GRAPH
from verif.core.data import Stream
from verif.core.errors import VerifError
from verif.core.selection import RANDOM_TAG
from verif.ops import operator_named
from verif.ops.graphs.composing.goals import Scope, random_call
from verif.workers import Executor, Lost

_BATCH = 25
"""One task. Fewer graphs are not worth starting a worker."""
_BATCH_TIMEOUT = 600.0


@lru_cache(maxsize=1)  # A shard is planned twice: as itself, and as the whole run.
def random_graphs(count: int, seed: int, scope: Scope, executor: Executor | None) -> list[Case]:
    compose = partial(_graphs, seed, scope)
    if executor is None or count <= _BATCH:
        return compose(range(count))
    tasks = (range(start, min(start + _BATCH, count)) for start in range(0, count, _BATCH))
    batches = {}
    with closing(executor.map(compose, tasks, _BATCH_TIMEOUT)) as results:
        for indices, cases in results:
            if isinstance(cases, Lost):
                raise VerifError(f"random graphs from {indices.start} on: {cases.reason}")
            batches[indices.start] = cases
    return [case for start in sorted(batches) for case in batches[start]]


def _graphs(seed: int, scope: Scope, indices: Sequence[int]) -> list[Case]:
    cases = []
    for index in indices:
        call = random_call(Stream(seed, f"{GRAPH}/random/{index}"), scope)
        case = operator_named(GRAPH).case_of(call)
        cases.append(case.but(id=f"{case.id}_random{index}", tags=(GRAPH, RANDOM_TAG)))
    return cases
