"""Wall time of a whole command, and peak memory of each of its processes. Needs Linux."""

import os
import re
import select
import shlex
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile

ROOT = Path(__file__).resolve().parent.parent
_POLL_SECONDS = 0.02
_MB_PER_KIB = 1024 / 1e6


class BenchError(Exception):
    """A run failed, or did other work than the benchmark claims."""


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float
    """User and system time of all its processes."""
    main_mb: float
    largest_mb: float
    total_mb: float
    """The sum of every process's peak, so shared libraries count once for each."""

    def __str__(self) -> str:
        return (
            f"{self.seconds:6.2f} s; peak MB: main process {self.main_mb:.0f}, "
            f"largest {self.largest_mb:.0f}, all together {self.total_mb:.0f}"
        )


def measure(command: Sequence[str | Path], expected_status: int = 0) -> Measurement:
    with TemporaryFile("w+", errors="replace") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
        try:
            peaks = _watch(process.pid)
        except KeyboardInterrupt:
            os.killpg(process.pid, signal.SIGKILL)
            raise
        seconds = time.perf_counter() - started
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != expected_status:
            log.seek(0)
            raise BenchError(f"{shlex.join(map(str, command))} failed:\n{log.read()[-2000:]}")
    # The kernel's own maximum covers growth after the last poll.
    largest = max(usage.ru_maxrss * _MB_PER_KIB, *peaks.values())
    return Measurement(
        seconds, usage.ru_utime + usage.ru_stime, peaks[process.pid], largest, sum(peaks.values())
    )


def summarize(runs: Sequence[Measurement]) -> Measurement:
    """The median time and the worst memory."""
    return Measurement(
        median(run.seconds for run in runs),
        median(run.cpu_seconds for run in runs),
        max(run.main_mb for run in runs),
        max(run.largest_mb for run in runs),
        max(run.total_mb for run in runs),
    )


def _watch(leader: int) -> dict[int, float]:
    """The high-water mark of each process in the leader's session, until the leader exits."""
    peaks = {leader: 0.0}
    with open(os.pidfd_open(leader), "rb") as exited:
        while not select.select([exited], [], [], _POLL_SECONDS)[0]:
            for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
                with suppress(ProcessLookupError, FileNotFoundError):
                    if os.getsid(pid) == leader:
                        status = Path(f"/proc/{pid}/status").read_text()
                        if mark := re.search(r"VmHWM:\s+(\d+)", status):
                            peaks[pid] = int(mark[1]) * _MB_PER_KIB
    return peaks
