"""Locking folders, writing files and flushing them, on every system."""

import ctypes
import errno
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from verif.core.errors import InputError, VerifError

try:
    import fcntl
except ImportError:
    _IS_POSIX = False
else:
    _IS_POSIX = True

_LOCK_FILE = ".opverif-lock"


@contextmanager
def locked(folder: Path, guarded: Path, *, temporary: bool = False) -> Iterator[None]:
    """Create `folder` and keep other runs out of it. Errors name `guarded`, which users know.

    A temporary folder is removed at the end, if it is empty.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = _lock_folder(folder) if _IS_POSIX else _lock_by_open_file(folder)
    except OSError as error:
        raise InputError(f"cannot write to {guarded}: {error.strerror}") from error
    if lock is None:
        raise VerifError(f"another run is writing {guarded}")
    try:
        yield
    finally:
        if not _IS_POSIX:  # There the lock is in the folder, and cannot go while it is open.
            os.close(lock)
            with suppress(PermissionError):  # The next run has it already.
                (folder / _LOCK_FILE).unlink(missing_ok=True)
        if temporary:
            with suppress(OSError):
                folder.rmdir()
        if _IS_POSIX:
            os.close(lock)


def _lock_folder(folder: Path) -> int | None:
    lock = os.open(folder, os.O_RDONLY)
    with suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The last holder may have removed the folder between our open and our lock.
        if os.path.samestat(os.fstat(lock), folder.stat()):
            return lock
    os.close(lock)
    return None


def _lock_by_open_file(folder: Path) -> int | None:
    """Windows deletes no open file, so only the lock of a run that has ended gives way."""
    with suppress(PermissionError):
        (folder / _LOCK_FILE).unlink(missing_ok=True)
    with suppress(FileExistsError):
        return os.open(folder / _LOCK_FILE, os.O_WRONLY | os.O_CREAT | os.O_EXCL)
    return None


@contextmanager
def writing(path: Path | str) -> Iterator[None]:
    """The system's error for a full disk would not name the file."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise VerifError(f"cannot write {path}: {error.strerror}") from error


def write_new(path: Path | str, content: bytes) -> None:
    """Write a file of a draft, or of a scratch folder."""
    with writing(path), open(path, "wb") as file:
        file.write(content)


def flush_trees(folders: Iterable[Path]) -> None:
    """Put all that is below the folders on the disk."""
    if _IS_POSIX and sys.platform == "linux":
        # One call for a whole file system, where a suite's files would take 190,000.
        for folder in {folder.stat().st_dev: folder for folder in folders}.values():
            with writing(folder), _opened(folder, os.O_RDONLY) as descriptor:
                if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
                    raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        return
    for folder in folders:
        for parent, _, names in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                # Windows flushes only what is open for writing. A read-only file is not ours.
                with writing(path), suppress(PermissionError), _opened(path, os.O_RDWR) as file:
                    os.fsync(file)
            flush_names(Path(parent))


def flush_names(folder: Path) -> None:
    """Put a folder's renames on the disk. Windows has no call for that."""
    if not _IS_POSIX:
        return
    with writing(folder):
        try:
            with _opened(folder, os.O_RDONLY) as descriptor:
                os.fsync(descriptor)
        except OSError as error:
            # Nor have some network file systems, or a folder that may not be listed.
            if error.errno not in (errno.EINVAL, errno.EACCES):
                raise


@contextmanager
def _opened(path: Path, flags: int) -> Iterator[int]:
    descriptor = os.open(path, flags)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
