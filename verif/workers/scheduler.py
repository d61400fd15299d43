"""A connection to a Dask scheduler. No call on it waits for the cluster, so none can hang."""

import asyncio
import logging
import operator
import time
import uuid
import warnings
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pkgutil import resolve_name
from typing import Any

from dask.task_spec import Task
from distributed import Client

from verif.core.errors import InputError, VerifError, one_line
from verif.suite.signals import uninterrupted

_CENSUS_INTERVAL = 0.5
_SILENCE_LIMIT = 300.0
_PARTING_LIMIT = 3.0


class Scheduler:
    """Use `connect`."""

    def __init__(self, address: str, client: Any) -> None:
        self.address, self._client = address, client
        self.threads: int | None = None
        """Of all workers, once known."""
        self._census, self._asked = self._start(client.nthreads), time.monotonic()

    def submit(self, function: str, *arguments: object) -> Future[Any]:
        """The function goes by its `module:name`, so the scheduler needs no opverif."""

        async def result() -> Any:
            found, key = Task(None, resolve_name, function), f"opverif-{uuid.uuid4().hex}"
            remote = self._client.submit(operator.call, found, *arguments, key=key)
            try:
                return await remote
            finally:
                remote.release()

        return self._start(result)

    def on_every_worker(self, function: Callable[..., object], *arguments: str) -> dict[str, Any]:
        """Results and exceptions by address, or nothing unless all answer soon."""
        answers = self._start(lambda: self._client.run(function, *arguments, on_error="return"))
        with suppress(Exception):
            if self._client.status == "running":
                return dict(answers.result(_PARTING_LIMIT))
        return {}

    def refresh(self) -> None:
        """Update `threads`, or raise if the scheduler is gone."""
        waited, answered = time.monotonic() - self._asked, self._census.done()
        failed = self._census.exception() if answered else waited > _SILENCE_LIMIT
        if failed or self._client.status != "running":
            raise self.lost()
        if answered:
            self.threads = sum(self._census.result().values())
            if waited > _CENSUS_INTERVAL:
                self._census, self._asked = self._start(self._client.nthreads), time.monotonic()

    def lost(self) -> VerifError:
        return VerifError(f"lost the Dask scheduler at {self.address}: start it and run this again")

    def _start(self, call: Callable[[], Awaitable[Any]]) -> Future[Any]:
        async def awaited() -> Any:
            return await call()  # In its own loop, the client's methods give awaitables.

        return asyncio.run_coroutine_threadsafe(awaited(), self._client.loop.asyncio_loop)


@contextmanager
def connect(address: str) -> Iterator[Scheduler]:
    """Leaving cancels every task, and so does the death of this process."""
    # Made in two steps: one that failed to connect must be closed too, or it stalls the exit.
    client: Any = Client.__new__(Client)
    with _silence():
        try:
            try:
                client.__init__(address, set_as_default=False)
            except Exception as error:
                raise _unreachable(address, error) from None
            yield Scheduler(address, client)
        finally:
            with uninterrupted(), suppress(Exception):
                client.close(_PARTING_LIMIT)
            client.status = "closed"  # Even if a silent scheduler never agreed.


def _unreachable(address: str, error: BaseException) -> VerifError:
    kind = VerifError if isinstance(error, OSError) else InputError
    reason = one_line(error.__cause__ or error).rpartition(">: ")[2] or "no answer"
    return kind(f"cannot connect to a Dask scheduler at {address}: {reason}")


@contextmanager
def _silence() -> Iterator[None]:
    """Dask logs a traceback for each of the failures that we report in a line."""
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
