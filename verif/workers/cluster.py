"""Workers on a Dask cluster. Tasks and results travel as bytes, so no disk need be shared."""

import pickle
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from dataclasses import dataclass
from itertools import islice
from pkgutil import resolve_name
from typing import Any

from distributed import KilledWorker

from verif.core.errors import InputError, VerifError, one_line
from verif.workers import remote
from verif.workers.executor import Lost, Result, Task
from verif.workers.relay import installation
from verif.workers.scheduler import Scheduler, connect

_ATTEMPT = f"{remote.__name__}:{remote.attempt.__name__}"
_TASKS_PER_THREAD = 4
_POLL = 0.1


@dataclass(frozen=True)
class ClusterExecutor:
    address: str
    jobs: int | None = None
    """A limit on the tasks under way, below what the cluster could take."""
    tell: Callable[[str], None] = lambda line: None
    prepare: Callable[[], None] | None = None
    """Called in each worker process before the function is unpickled."""

    def map(
        self, function: Callable[[Task], Result], tasks: Iterable[Task], timeout: float
    ) -> Generator[tuple[Task, Result | Lost], None, None]:
        run = uuid.uuid4().hex
        common = (installation(), run, pickle.dumps(self.prepare), pickle.dumps(function))
        with connect(self.address) as scheduler:

            def submit(task: Task) -> Future[Any]:
                return scheduler.submit(_ATTEMPT, *common, pickle.dumps(task), timeout)

            try:
                # Dask gives up on all the tasks that dying workers held. Alone, each shows
                # whether it is the cause.
                suspects = []
                for task, future in self._finished(scheduler, submit, iter(tasks), self.jobs):
                    if _killed_workers(future):
                        suspects.append(task)
                    else:
                        yield task, _result(scheduler, future)
                for task, future in self._finished(scheduler, submit, iter(suspects), 1):
                    yield task, _result(scheduler, future)
            finally:
                scheduler.on_every_worker(remote.dismiss, run)

    def _finished(
        self,
        scheduler: Scheduler,
        submit: Callable[[Task], Future[Any]],
        waiting: Iterator[Task],
        limit: int | None,
    ) -> Iterator[tuple[Task, Future[Any]]]:
        pending: dict[Future[Any], Task] = {}
        deserted = False
        while True:
            # Even with no workers something is submitted: an adaptive cluster waits for that.
            window = _TASKS_PER_THREAD * (scheduler.threads or 1)
            for task in islice(waiting, max(min(window, limit or window) - len(pending), 0)):
                pending[submit(task)] = task
            if not pending:
                return
            done, _ = wait(pending, _POLL, FIRST_COMPLETED)
            for future in done:
                yield pending.pop(future), future
            scheduler.refresh()
            if deserted != (scheduler.threads == 0):
                deserted = not deserted
                news = "has no workers: waiting for one" if deserted else "has workers now"
                self.tell(f"the cluster at {self.address} {news}")


def _killed_workers(future: Future[Any]) -> bool:
    return not future.cancelled() and isinstance(future.exception(), KilledWorker)


def _result(scheduler: Scheduler, future: Future[Any]) -> Any:
    try:
        worker, outcome = future.result()
    except KilledWorker:
        return Lost("every Dask worker that took it died")
    except CancelledError:
        raise scheduler.lost() from None
    except Exception as failure:
        raise _explained(scheduler, failure) from None
    result, error = pickle.loads(outcome)
    if isinstance(error, ModuleNotFoundError):
        error = InputError(f"the Python package {error.name} is missing")
    if isinstance(error, VerifError):
        raise type(error)(f"on the Dask worker {worker}: {error}")
    if error:
        raise error
    return result


def _explained(scheduler: Scheduler, failure: Exception) -> VerifError:
    """For a task that failed before any code of ours could say where and why."""
    scheduler.refresh()
    for worker, answer in scheduler.on_every_worker(resolve_name, _ATTEMPT).items():
        if isinstance(answer, Exception):
            return InputError(
                f"on the Dask worker {worker}: cannot load opverif ({one_line(answer)}): "
                f"install {installation()} there"
            )
    return VerifError(
        f"the cluster at {scheduler.address} cannot run our tasks, perhaps for another version of "
        f"Dask or opverif: {type(failure).__name__}: {one_line(failure)}"
    )
