"""What travels to a cluster and back. Only the client and a worker process ever unpickle it."""

import hashlib
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import verif
from verif.workers.process import with_traceback

_PACKAGE = Path(verif.__file__).parent


def _digest(folder: Path) -> str:
    running = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        # Schemas only validate, and a checkout and a wheel keep them in different places.
        if path.suffix in (".py", ".txt") and not path.name.startswith("."):
            running.update(path.relative_to(folder).as_posix().encode() + path.read_bytes())
    return running.hexdigest()


_SUPERVISOR = _digest(Path(__file__).parent)
"""A Dask worker keeps running these modules as it loaded them. All others are read afresh."""


def installation() -> str:
    """Two machines that give the same text run the same opverif."""
    code = hashlib.sha256((_SUPERVISOR + _digest(_PACKAGE)).encode()).hexdigest()[:12]
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return f"opverif {verif.__version__} (code {code}, Python {python})"


def packed(result: object, error: Exception | None = None) -> bytes:
    return pickle.dumps((result, error))


class Relay:
    """A function from a pickled task to a packed outcome, which loads as it is unpickled."""

    def __init__(self, prepare: bytes, function: bytes) -> None:
        self._pickles = prepare, function

    def __setstate__(self, state: dict[str, tuple[bytes, bytes]]) -> None:
        prepare, function = state["_pickles"]
        self._failure = None
        try:
            if step := pickle.loads(prepare):
                step()
            self._function: Callable[[Any], object] = pickle.loads(function)
        except Exception as error:
            self._failure = _failed(error)

    def __call__(self, task: bytes) -> bytes:
        try:
            return self._failure or packed(self._function(pickle.loads(task)))
        except Exception as error:
            return _failed(error)


def _failed(error: Exception) -> bytes:
    return packed(None, with_traceback(error))
