"""Workers on a Dask cluster. Tasks and results travel as bytes, so no disk need be shared."""

import logging
import operator
import pickle
import time
import uuid
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pkgutil import resolve_name
from typing import Any

from dask import task_spec
from distributed import Client, KilledWorker

from verif.core.errors import InputError, VerifError, one_line
from verif.suite.signals import uninterrupted
from verif.workers import remote
from verif.workers.executor import Lost, Result, Task
from verif.workers.relay import installation

_ATTEMPT = f"{remote.__name__}:{remote.attempt.__name__}"
_TASKS_PER_THREAD = 4
_CENSUS_INTERVAL = 0.5
_SILENCE_LIMIT = 300.0
_PARTING_LIMIT = 3.0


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
        common = (installation(), run, pickle.dumps(self.prepare), pickle.dumps(function), timeout)
        # The function goes by its name, so that the scheduler needs no opverif.
        attempt = task_spec.Task(None, resolve_name, _ATTEMPT)
        with _silence(), _connected(self.address, run) as client:
            pool = client.get_executor(pure=False)
            submit = partial(pool.submit, operator.call, attempt, *common)
            # Dask gives up on all the tasks that dying workers held. Alone, each shows whether it
            # is the cause.
            suspects = []
            for task, future in self._finished(client, submit, iter(tasks), self.jobs):
                if isinstance(future.exception(), KilledWorker):
                    suspects.append(task)
                else:
                    yield task, _result(client, future)
            for task, future in self._finished(client, submit, iter(suspects), 1):
                yield task, _result(client, future)

    def _finished(
        self,
        client: Any,
        submit: Callable[[bytes], Future[Any]],
        waiting: Iterator[Task],
        limit: int | None,
    ) -> Iterator[tuple[Task, Future[Any]]]:
        pending: dict[Future[Any], Task] = {}
        threads, next_census = 1, 0.0
        while True:
            if time.monotonic() >= next_census:
                before, threads = threads, self._threads(client)
                next_census = time.monotonic() + _CENSUS_INTERVAL
                if bool(threads) != bool(before):
                    news = "has workers now" if threads else "has no workers: waiting for one"
                    self.tell(f"the cluster at {self.address} {news}")
            # Even with no workers something is submitted: an adaptive cluster waits for that.
            window = _TASKS_PER_THREAD * (threads or 1)
            for task in islice(waiting, max(min(window, limit or window) - len(pending), 0)):
                if client.status != "running":
                    raise self._lost()
                pending[submit(pickle.dumps(task))] = task
            if not pending:
                return
            for future in wait(pending, _CENSUS_INTERVAL, FIRST_COMPLETED).done:
                if future.cancelled():
                    raise self._lost()
                yield pending.pop(future), future

    def _threads(self, client: Any) -> int:
        if client.status == "running":
            with suppress(OSError):
                return sum(client.nthreads(callback_timeout=_SILENCE_LIMIT).values())
        raise self._lost()

    def _lost(self) -> VerifError:
        return VerifError(f"lost the Dask scheduler at {self.address}: start it and run this again")


@contextmanager
def _connected(address: str, run: str) -> Iterator[Any]:
    """Leaving cancels every task, and so does the death of this process."""
    try:
        # As the default client, it is closed at exit even if it never connects.
        client: Any = Client(address)  # type: ignore[no-untyped-call]
    except Exception as error:
        kind = VerifError if isinstance(error, OSError) else InputError
        reason = one_line(error.__cause__ or error).rpartition(">: ")[2] or "no answer"
        raise kind(f"cannot connect to a Dask scheduler at {address}: {reason}") from None
    try:
        yield client
    finally:
        with uninterrupted(), suppress(Exception):
            _on_every_worker(client, remote.dismiss, run)
            client.close(_PARTING_LIMIT)


def _on_every_worker(client: Any, function: Callable[[str], object], text: str) -> Any:
    """Results and exceptions by address, or nothing unless all answer soon."""
    if client.status == "running":
        with suppress(Exception):
            return client.run(function, text, on_error="return", callback_timeout=_PARTING_LIMIT)
    return {}


def _result(client: Any, future: Future[Any]) -> Any:
    if isinstance(failure := future.exception(), KilledWorker):
        return Lost("every Dask worker that took it died")
    if failure:
        raise _explained(client, failure)
    worker, outcome = future.result()
    result, error = pickle.loads(outcome)
    if isinstance(error, ModuleNotFoundError):
        error = InputError(f"the Python package {error.name} is missing")
    if isinstance(error, VerifError):
        raise type(error)(f"on the Dask worker {worker}: {error}")
    if error:
        raise error
    return result


def _explained(client: Any, failure: BaseException) -> VerifError:
    """For a task that failed before any code of ours could say where and why."""
    for worker, answer in _on_every_worker(client, resolve_name, _ATTEMPT).items():
        if isinstance(answer, Exception):
            return InputError(
                f"on the Dask worker {worker}: cannot load opverif ({one_line(answer)}): "
                f"install {installation()} there"
            )
    return VerifError(
        "the cluster cannot run our tasks, perhaps for another version of Dask or opverif: "
        f"{type(failure).__name__}: {one_line(failure)}"
    )


@contextmanager
def _silence() -> Iterator[None]:
    """Dask logs a traceback for each of the failures that we report in a line."""
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
