"""Inside a Dask worker. Each of its threads hands tasks to a worker process of ours.

Dask can neither stop a thread nor survive an abort in one.
"""

import multiprocessing
import threading
import time
from collections import defaultdict

from distributed import Reschedule, Status, get_worker

from verif.core.errors import InputError, VerifError
from verif.workers.executor import Lost
from verif.workers.process import Worker
from verif.workers.relay import Relay, installation, packed

_POLL = 0.1
_IDLE_LIMIT = 30.0
"""Ends the processes of a client that was killed, and so never dismissed them."""
_LAST_WORDS = 1.0
"""A batch system signals all processes of a job, and ours may be the first to die."""

_Process = Worker[bytes, bytes]
_idle: defaultdict[str, list[tuple[_Process, threading.Timer]]] = defaultdict(list)
"""By run."""
_dismissed: set[str] = set()


def attempt(
    expected: str, run: str, prepare: bytes, function: bytes, timeout: float, task: bytes
) -> tuple[str, bytes]:
    """Returns this Dask worker's address and the packed outcome."""
    address = get_worker().address
    while (process := _take(run)) and process.pipe.poll():
        process.stop()  # It died while idle, which is not this task's doing.
    if process:
        process.assign(task)
    elif (found := installation()) != expected:
        remedy = "install the same on both, and restart the workers"
        return address, packed(None, InputError(f"it has {found}, not {expected}: {remedy}"))
    else:
        multiprocessing.current_process().daemon = False  # Or it may have no children.
        process = Worker(Relay(prepare, function), task, timeout)
    outcome: bytes | Lost | None = None
    try:
        outcome = _outcome(process)
    except VerifError as error:
        return address, packed(None, error)
    finally:
        if isinstance(outcome, bytes):
            _park(run, process)
        else:
            process.stop()
    return address, outcome if isinstance(outcome, bytes) else packed(outcome)


def dismiss(run: str) -> None:
    _dismissed.add(run)
    _stop_idle(run)


def _outcome(process: _Process) -> bytes | Lost:
    while (finished := process.collect()) is None:
        _require_wanted()
        process.pipe.poll(_POLL)
    outcome = finished[1]
    if isinstance(outcome, Lost) and not outcome.timed_out:
        time.sleep(_LAST_WORDS)
        _require_wanted()
    return outcome


def _require_wanted() -> None:
    """Dask only marks a running task when its client has gone. It drops what we reschedule then."""
    host = get_worker()
    task = host.state.tasks.get(host.get_current_task())
    if task is None or task.state == "cancelled" or host.status in (Status.closing, Status.closed):
        raise Reschedule


def _park(run: str, process: _Process) -> None:
    timer = threading.Timer(_IDLE_LIMIT, _stop_idle, [run])
    timer.daemon = True
    timer.start()
    _idle[run].append((process, timer))
    if run in _dismissed:  # Its task ended just after the run did.
        _stop_idle(run)


def _take(run: str) -> _Process | None:
    try:
        process, timer = _idle[run].pop()
    except IndexError:
        return None
    timer.cancel()
    return process


def _stop_idle(run: str) -> None:
    while process := _take(run):
        process.stop()
