"""Many small tasks, in workers if there are enough to pay for starting those."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial

from verif.core.errors import VerifError
from verif.workers.executor import Lost, Result, Task
from verif.workers.local import LocalExecutor

BATCH = 500
_TIMEOUT = 3600.0


def in_batches(
    function: Callable[[Task], Result], tasks: Sequence[Task], jobs: int
) -> list[Result]:
    """The results, in the order of the tasks."""
    if jobs == 1 or len(tasks) <= 2 * BATCH:
        return list(map(function, tasks))
    batches = ((start, tasks[start : start + BATCH]) for start in range(0, len(tasks), BATCH))
    results = {}
    with closing(LocalExecutor(jobs).map(partial(_each, function), batches, _TIMEOUT)) as finished:
        for (start, _), batch in finished:
            if isinstance(batch, Lost):
                raise VerifError(batch.reason)
            results[start] = batch
    return [result for start in sorted(results) for result in results[start]]


def _each(function: Callable[[Task], Result], batch: tuple[int, Sequence[Task]]) -> list[Result]:
    return list(map(function, batch[1]))
