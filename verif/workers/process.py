"""One worker process, and its supervision.

Each worker has a pipe of its own. In a pool with one shared queue, a worker that is killed while
it holds the queue's lock stalls all the others.
"""

import multiprocessing
import os
import pickle
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from typing import Generic

from verif.core.errors import VerifError
from verif.core.garbage import collect_garbage_rarely
from verif.workers.executor import Lost, Result, Task
from verif.workers.transcript import Transcript, begin_transcript, clear_transcript

_START_TIMEOUT = 600
_HAS_SIGNALS = {"killpg", "setpgid", "SIGKILL", "pthread_sigmask"} <= {*dir(os), *dir(signal)}
"""Windows has neither process groups nor signals that can be blocked or that kill."""
_activities: Connection | None = None
"""In a worker, a second pipe. Nobody waits on it, so its messages do not wake the supervisor."""


class Worker(Generic[Task, Result]):
    """A process with one task. It reports once when it has started, and then once per task."""

    def __init__(self, function: Callable[[Task], Result], task: Task, timeout: float) -> None:
        self._task, self._timeout, self._started = task, timeout, False
        self.deadline = time.monotonic() + _START_TIMEOUT
        # A forked child would inherit the locks of any runtime that the caller has loaded.
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        pickled_function = pickle.dumps(function)
        self._transcript = Transcript()
        self._activities, teller = context.Pipe(duplex=False)
        self._activity = b""
        arguments = (pickled_function, far_end, self._transcript.path, teller)
        self._process = context.Process(target=_serve, args=arguments, daemon=True)
        with far_end, teller, _ctrl_c_blocked():
            self._process.start()

    def assign(self, task: Task) -> None:
        self._task, self.deadline = task, time.monotonic() + self._timeout
        with suppress(ConnectionError):  # `collect` reports the death.
            self.pipe.send(task)

    def collect(self) -> tuple[Task, Result | Lost] | None:
        """The task and its result, or None if there is none yet."""
        try:
            # On Windows, polling a dead worker's pipe fails too.
            message = self.pipe.recv() if self.pipe.poll() else None
        except (EOFError, OSError):
            return self._task, self._lost(self._cause_of_death())
        if message is None:
            if time.monotonic() < self.deadline:
                return None
            if not self._started:
                raise VerifError(f"a worker did not start within {_START_TIMEOUT} s")
            return self._task, self._lost(f"no result after {self._timeout:g} s", timed_out=True)
        self._read_activities()  # Or that pipe would fill.
        result, error = message
        if error is not None:
            raise error
        if self._started:
            return self._task, result
        self._started = True
        self.assign(self._task)
        return None

    @property
    def activity(self) -> str | None:
        self._read_activities()
        return self._activity.decode() or None

    def _read_activities(self) -> None:
        with suppress(EOFError, OSError):
            while self._activities.poll():
                self._activity = self._activities.recv_bytes()

    def stop(self) -> None:
        if _HAS_SIGNALS:
            self._process.kill()
            assert self._process.pid is not None
            with suppress(ProcessLookupError, PermissionError):  # Its group may be empty by now.
                os.killpg(self._process.pid, signal.SIGKILL)
        else:
            self._process.terminate()
        self._process.join()
        self.pipe.close()
        self._activities.close()
        self._transcript.close()

    def _lost(self, reason: str, timed_out: bool = False) -> Lost:
        return Lost(reason, timed_out, self.activity, self._transcript.text())

    def _cause_of_death(self) -> str:
        self._process.join(5)  # Its pipe closes a moment before it has an exit status.
        status = self._process.exitcode
        if _HAS_SIGNALS and status is not None and status < 0:
            return f"the worker died: {signal.strsignal(-status)}"
        return f"the worker exited with status {status}"


@contextmanager
def activity(name: str) -> Iterator[None]:
    """In a task: name what it is doing, for the case that the worker does not survive that."""
    _tell(name)
    try:
        yield
    except Exception:
        _tell("")
        raise
    _tell("")  # But not after SystemExit, which ends the worker as a crash does.


def _tell(name: str) -> None:
    if _activities:
        _activities.send_bytes(name.encode())


@contextmanager
def _ctrl_c_blocked() -> Iterator[None]:
    """A child inherits the block, so Ctrl-C cannot hit it while it imports."""
    if not _HAS_SIGNALS:
        yield
        return
    resource_tracker.ensure_running()  # Starting this later would lift the block.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _serve(
    pickled_function: bytes,
    pipe: Connection,
    transcript: str,
    activities: Connection,
) -> None:
    global _activities
    _activities = activities
    collect_garbage_rarely()
    begin_transcript(transcript)
    _prepare_worker()
    function = pickle.loads(pickled_function)
    pipe.send((None, None))
    while True:
        task = pipe.recv()
        clear_transcript()
        try:
            pipe.send((function(task), None))
        except Exception as error:
            pipe.send((None, with_traceback(error)))


def with_traceback(error: Exception) -> Exception:
    """Pickling keeps an exception's notes, but not its traceback."""
    error.add_note(f"In a worker:\n{traceback.format_exc()}")
    return error


def _prepare_worker() -> None:
    if _HAS_SIGNALS:
        # A task may start processes of its own, which end with the worker's group.
        os.setpgid(0, 0)
    else:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    multiprocessing.current_process().daemon = False
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A worker that outlived a killed run would go on writing into the next run's folder."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    if _HAS_SIGNALS:
        os.killpg(0, signal.SIGKILL)
    os._exit(1)
