"""Running the script once, since it calls the device in its own way."""

import subprocess
import sys
from pathlib import Path

from verif.check.judge import Verdict
from verif.check.statistics import STATISTICS
from verif.core.errors import one_line

_LAST_LINES = {
    "values": "FAIL: wrong values",
    "unknown_bits": "FAIL: element",
    STATISTICS: "FAIL: the errors'",
    "shape": "FAIL: wrong shape or type",
    "dtype": "FAIL: wrong shape or type",
    "not_refused": "FAIL: it ran",
}
_STARTING_TIME = 600


def script_problem(path: Path, verdict: Verdict, timeout: float) -> str | None:
    """What the script did, if that was not to show the failure."""
    try:
        done = subprocess.run(
            [sys.executable, path.absolute()],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=timeout + _STARTING_TIME,
        )
    except subprocess.TimeoutExpired:
        return "it did not end"
    lines, wanted = done.stdout.splitlines(), _LAST_LINES.get(verdict.cause or "", "FAIL")
    if done.returncode == 1 and any(line.startswith(wanted) for line in lines):
        return None
    last = (lines or done.stderr.splitlines())[-1:]
    return one_line(f"it exited with status {done.returncode}: {''.join(last)}")
