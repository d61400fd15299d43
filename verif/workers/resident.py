"""One worker that stays, for tasks that each depend on the result of the last."""

import time
from collections.abc import Callable
from multiprocessing.connection import wait
from typing import Generic

from verif.suite.signals import uninterrupted
from verif.workers.executor import Lost, Result, Task
from verif.workers.process import Worker


class Resident(Generic[Task, Result]):
    """Its process starts with the first task, and again after a loss or `close`."""

    def __init__(self, function: Callable[[Task], Result], timeout: float) -> None:
        self._function, self._timeout = function, timeout
        self._worker: Worker[Task, Result] | None = None

    def __call__(self, task: Task) -> Result | Lost:
        if self._worker:
            self._worker.assign(task)
        else:
            with uninterrupted():
                self._worker = Worker(self._function, task, self._timeout)
        while (finished := self._worker.collect()) is None:
            wait([self._worker.pipe], max(self._worker.deadline - time.monotonic(), 0))
        if isinstance(finished[1], Lost):
            self.close()
        return finished[1]

    def close(self) -> None:
        with uninterrupted():
            if self._worker:
                self._worker.stop()
            self._worker = None
