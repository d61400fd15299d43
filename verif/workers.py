"""Running tasks in other processes, because native runtimes print, hang and abort."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from itertools import islice
from typing import Protocol, TypeVar

from pebble import ProcessExpired, ProcessPool

Task = TypeVar("Task")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Lost:
    """Stands for the result of a task whose process died or ran out of time."""

    reason: str
    timed_out: bool = False


class Executor(Protocol):
    def map(
        self, function: Callable[[Task], Result], tasks: Iterable[Task], timeout: float
    ) -> Generator[tuple[Task, Result | Lost], None, None]:
        """Yield each task with its result as it finishes. A task's exception is raised here.

        Closing the generator stops all work.
        """
        ...


@dataclass(frozen=True)
class LocalExecutor:
    jobs: int

    def map(
        self, function: Callable[[Task], Result], tasks: Iterable[Task], timeout: float
    ) -> Generator[tuple[Task, Result | Lost], None, None]:
        # A forked child would inherit the locks of any runtime that the caller has loaded.
        context = multiprocessing.get_context("spawn")
        pool = ProcessPool(self.jobs, initializer=_prepare_worker, context=context)
        waiting = iter(tasks)
        running: dict[Future[Result], Task] = {}
        try:
            while True:
                for task in islice(waiting, 8 * self.jobs - len(running)):
                    running[pool.schedule(function, [task], timeout=timeout)] = task
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), _result(future, timeout)
        finally:
            pool.stop()  # type: ignore[no-untyped-call]
            pool.join()


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _result(future: "Future[Result]", timeout: float) -> Result | Lost:
    try:
        return future.result()
    except TimeoutError:
        return Lost(f"no result after {timeout:g} s", timed_out=True)
    except ProcessExpired as error:
        if error.exitcode < 0:
            return Lost(f"the worker died: {signal.strsignal(-error.exitcode)}")
        return Lost(f"the worker exited with status {error.exitcode}")


def _prepare_worker() -> None:
    silence = os.open(os.devnull, os.O_WRONLY)
    os.dup2(silence, 1)
    os.dup2(silence, 2)
    os.environ["TOSA_MODEL_NO_BACKTRACE"] = "1"
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A worker that outlived a killed run would go on writing into the next run's folder."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
