"""Replacing an operator's suite all at once, without touching files that others put there.

The new suite is built in a hidden work folder beside the old one and swapped in by two renames.
Whatever a killed run left in the work folder is settled by the next run.
"""

import errno
import fcntl
import os
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from verif.core.errors import InputError, VerifError
from verif.suite import schema
from verif.suite.manifest import MANIFEST_FILE, listed_files, read_manifest
from verif.suite.schema import Document


class Draft:
    """The next suite for `target`. Use `open_draft`."""

    def __init__(self, target: Path) -> None:
        self.target = target
        self.work = target.with_name(f".{target.name}.opverif")
        self.folder = self.work / "new"
        """Where case folders are written."""
        self._previous = self.work / "old"

    def seal(self, manifest: Document) -> None:
        """Write the manifest, once it is certain that publishing overwrites nobody's file."""
        ours = listed_files(manifest)
        folders = {entry["id"] for entry in manifest["cases"]}
        for path in _foreign_paths(self.target):
            parts = path.split("/")
            is_folder = _is_folder(self.target / path)
            if (
                "/".join(parts[:2]) in ours
                or parts[0] in ours
                or (path in folders and not is_folder)
            ):
                raise InputError(
                    f"{self.target / path} is in the way, and no manifest says that opverif "
                    "wrote it: move it, or choose another folder with -o"
                )
        (self.folder / MANIFEST_FILE).write_bytes(schema.dump("manifest", manifest))

    def publish(self) -> None:
        with _uninterrupted():
            if self.target.exists():
                shutil.copymode(self.target, self.folder)
                self.target.rename(self._previous)
            self.folder.rename(self.target)
            self.settle()

    def settle(self) -> None:
        """Finish or undo a swap, and drop any unpublished cases."""
        if self._previous.exists() and not self.target.exists():
            self._previous.rename(self.target)
        elif self._previous.exists():
            for path in _foreign_paths(self._previous):
                self._carry_over(path)
            # From here on nothing foreign is left, so the manifest need not outlive the files.
            self._previous.rename(self.work / "discarded")
        for name in ("new", "discarded"):
            with suppress(FileNotFoundError):
                shutil.rmtree(self.work / name)

    def _carry_over(self, path: str) -> None:
        source, destination = self._previous / path, self.target / path
        if _is_folder(source) and _is_folder(destination):
            return  # An empty folder: those with content are listed by their files.
        if os.path.lexists(destination):
            raise VerifError(f"{source} cannot be put back: {destination} exists")
        destination.parent.mkdir(parents=True, exist_ok=True)
        source.rename(destination)


@contextmanager
def open_draft(target: Path) -> Iterator[Draft]:
    """Lock `target` against other runs. Leaving without `publish` keeps the previous suite."""
    draft = Draft(target.resolve())
    if draft.target.exists() and not draft.target.is_dir():
        raise InputError(f"{target} is not a folder")
    try:
        draft.work.mkdir(parents=True, exist_ok=True)
        lock = os.open(draft.work, os.O_RDONLY)
    except OSError as error:
        raise InputError(f"cannot write to {target.parent}: {error.strerror}") from error
    try:
        _take(lock, draft)
        try:
            draft.settle()
            if draft.target.exists() and not os.access(draft.target, os.W_OK):
                raise InputError(f"cannot write to {target}: {os.strerror(errno.EACCES)}")
            _own_paths(draft.target)  # Fails now, not after the work, on a foreign manifest.
            draft.folder.mkdir()
            yield draft
        finally:
            with _uninterrupted():
                draft.settle()
                draft.work.rmdir()
    finally:
        os.close(lock)


def _take(lock: int, draft: Draft) -> None:
    with suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The last holder may have removed the folder between our open and our lock.
        if os.path.samestat(os.fstat(lock), draft.work.stat()):
            return
    raise VerifError(f"another run is writing {draft.target}")


def _own_paths(folder: Path) -> set[str]:
    if not os.path.lexists(folder / MANIFEST_FILE):
        return set()
    try:
        return listed_files(read_manifest(folder))
    except InputError as error:
        raise InputError(f"will not replace {folder}: {error}") from error


def _foreign_paths(folder: Path) -> list[str]:
    """Files, links and empty folders below `folder` that its manifest does not list."""
    ours = _own_paths(folder)
    ours |= {path.partition("/")[0] + "/" for path in ours}

    def walk(prefix: str) -> Iterator[str]:
        entries = list(os.scandir(folder / prefix))
        if prefix and not entries and prefix not in ours:
            yield prefix.removesuffix("/")
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from walk(f"{prefix}{entry.name}/")
            elif prefix + entry.name not in ours:
                yield prefix + entry.name

    return list(walk("")) if folder.exists() else []


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and termination until the block is done."""
    held: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(n, lambda number, _: held.append(number)) for n in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, handlers, strict=True):
            signal.signal(number, handler)
    if held:
        signal.raise_signal(held[0])
