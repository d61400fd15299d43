"""What a worker prints. It goes to a file, which the supervisor can read after a crash."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import IO

_TAIL = 2**16
_STANDARD_OUTPUT, _STANDARD_ERROR = 1, 2
_own: IO[bytes] | None = None
"""In a worker, its transcript."""


class Transcript:
    """The supervisor's side."""

    def __init__(self) -> None:
        self._file = NamedTemporaryFile(prefix="opverif-", delete=False)  # noqa: SIM115
        self.path = self._file.name

    def text(self) -> str:
        return tail(self._file)

    def close(self) -> None:
        self._file.close()
        with suppress(OSError):
            os.unlink(self.path)


def tail(file: IO[bytes]) -> str:
    file.seek(max(file.seek(0, os.SEEK_END) - _TAIL, 0))
    return file.read(_TAIL).decode(errors="replace")


def begin_transcript(path: str) -> None:
    global _own
    _own = open(path, "a+b", buffering=0)  # noqa: SIM115
    with suppress(OSError):  # Without a name, not even a killed run leaves it behind.
        os.unlink(path)
    os.dup2(_own.fileno(), _STANDARD_OUTPUT)
    os.dup2(_own.fileno(), _STANDARD_ERROR)
    if isinstance(sys.stdout, io.TextIOWrapper):  # An abort flushes nothing.
        sys.stdout.reconfigure(line_buffering=True)


def clear_transcript() -> None:
    if _own and _own.seek(0, os.SEEK_END):
        _own.truncate(0)


@contextmanager
def standard_error() -> Iterator[Callable[[], str]]:
    """Gives a function that returns what native code has printed there within the block."""
    if transcript := _own:
        clear_transcript()
        yield lambda: tail(transcript)
        return
    with TemporaryFile() as log:
        original = os.dup(_STANDARD_ERROR)
        os.dup2(log.fileno(), _STANDARD_ERROR)
        try:
            yield lambda: tail(log)
        finally:
            os.dup2(original, _STANDARD_ERROR)
            os.close(original)
