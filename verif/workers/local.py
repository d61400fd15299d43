"""Workers on this machine."""

import os
import sys
import time
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from itertools import islice
from multiprocessing.connection import wait

from verif.suite.signals import uninterrupted
from verif.workers.executor import Lost, Result, Task
from verif.workers.process import Worker

_MOST_WORKERS = 60 if sys.platform == "win32" else sys.maxsize
"""Windows waits for only so many pipes at once."""


@dataclass(frozen=True)
class LocalExecutor:
    jobs: int

    def map(
        self, function: Callable[[Task], Result], tasks: Iterable[Task], timeout: float
    ) -> Generator[tuple[Task, Result | Lost], None, None]:
        waiting = iter(tasks)
        workers: list[Worker[Task, Result]] = []

        def hire(task: Task) -> None:
            with uninterrupted():
                workers.append(Worker(function, task, timeout))

        try:
            for task in islice(waiting, min(self.jobs, _MOST_WORKERS)):
                hire(task)
            while workers:
                patience = min(worker.deadline for worker in workers) - time.monotonic()
                wait([worker.pipe for worker in workers], max(patience, 0))
                for worker in list(workers):
                    if (finished := worker.collect()) is None:
                        continue
                    following = list(islice(waiting, 1))
                    if following and not isinstance(finished[1], Lost):
                        worker.assign(following[0])
                    else:
                        worker.stop()
                        workers.remove(worker)
                        for task in following:
                            hire(task)
                    yield finished
        finally:
            with uninterrupted():
                for worker in workers:
                    worker.stop()


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
