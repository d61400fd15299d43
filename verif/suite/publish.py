"""Replacing a suite or an export all at once, without touching files that others put there.

The new folder is built in a hidden work folder beside the old one and swapped in by two renames.
Whatever a killed run left in the work folder is settled by the next run.
"""

import errno
import os
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from verif.core.errors import InputError, VerifError
from verif.core.limits import require_json_size
from verif.suite import schema
from verif.suite.case_file import CASE_FILE
from verif.suite.disk import flush_names, flush_trees, locked, write_new
from verif.suite.manifest import MANIFEST_FILE, listed_files, read_manifest
from verif.suite.schema import Document
from verif.suite.signals import uninterrupted

_WORK_SUFFIX = ".opverif"
_PREVIOUS = "old"


@dataclass(frozen=True)
class Index:
    """The file that says which of a folder's files are ours."""

    file: str
    schema: str
    listed: Callable[[Path], set[str]]
    """Reads a folder's index, and gives the relative paths of those files and its own."""


_MANIFEST = Index(MANIFEST_FILE, "manifest", lambda folder: listed_files(read_manifest(folder)))


class Draft:
    """The next content of `target`. Use `open_draft`."""

    def __init__(self, target: Path, index: Index = _MANIFEST) -> None:
        self.target = target
        self._index = index
        self.work = target.with_name(f".{target.name}{_WORK_SUFFIX}")
        self.folder = self.work / "new"
        """Where case folders are written."""
        self._previous = self.work / _PREVIOUS

    def seal(self, document: Document) -> None:
        """Write the index."""
        content = schema.dump(self._index.schema, document)
        try:
            require_json_size(content)
        except InputError as error:
            index = self.target / self._index.file
            raise InputError(f"{index} would be {error}: select fewer cases") from error
        write_new(self.folder / self._index.file, content)

    def require_nothing_in_the_way(self) -> None:
        """Publishing must overwrite nobody's file."""
        for path in _foreign_paths(self.target, self.folder, self._index):
            if os.path.lexists(self.folder / path):
                raise _in_the_way(self.target / path)

    def swap(self) -> None:
        if self.target.exists():
            shutil.copymode(self.target, self.folder)
            self.target.rename(self._previous)
        self.folder.rename(self.target)
        # Before the previous content is deleted.
        flush_names(self.target.parent)
        self.settle()

    def settle(self) -> None:
        """Finish or undo a swap, and drop any unpublished cases."""
        if self._previous.exists() and (self.folder.exists() or not self.target.exists()):
            with suppress(FileNotFoundError):
                self.target.rmdir()  # Windows would not rename onto an empty folder.
            self._previous.rename(self.target)
        elif self._previous.exists():
            for path in _foreign_paths(self._previous, self.target, self._index):
                self._carry_over(path)
            # From here on nothing foreign is left, so the index need not outlive the files.
            self._previous.rename(self.work / "discarded")
        for name in ("new", "discarded"):
            with suppress(FileNotFoundError):
                shutil.rmtree(self.work / name)

    def _carry_over(self, path: str) -> None:
        source, destination = self._previous / path, self.target / path
        if os.path.lexists(destination):
            raise VerifError(f"{source} cannot be put back: {destination} exists")
        destination.parent.mkdir(parents=True, exist_ok=True)
        source.rename(destination)
        flush_names(destination.parent)


def publish(drafts: Collection[Draft]) -> None:
    """Swap in sealed drafts. A power cut leaves each target whole, either old or new."""
    for draft in drafts:
        draft.require_nothing_in_the_way()
    flush_trees(draft.folder for draft in drafts)
    with uninterrupted():
        for draft in drafts:
            draft.swap()


def displaced_suites(parent: Path) -> Iterator[tuple[Path, Path]]:
    """Each suite of `parent` that a run moved away and has not replaced, and where it is now."""
    for previous in parent.glob(f".*{_WORK_SUFFIX}/{_PREVIOUS}"):
        target = parent / previous.parent.name[1:].removesuffix(_WORK_SUFFIX)
        if not (target / MANIFEST_FILE).exists():
            yield target, previous


@contextmanager
def open_draft(target: Path, index: Index = _MANIFEST) -> Iterator[Draft]:
    """Lock `target` against other runs. Leaving without `publish` keeps its content."""
    draft = Draft(Path(os.path.realpath(target)), index)
    if draft.target.exists() and not draft.target.is_dir():
        raise InputError(f"{target} is not a folder")
    with locked(draft.work, target, temporary=True):
        try:
            draft.settle()
            if draft.target.exists() and not os.access(draft.target, os.W_OK):
                raise InputError(f"cannot write to {target}: {os.strerror(errno.EACCES)}")
            _own_paths(draft.target, index)  # Fails now, not after the work.
            draft.folder.mkdir()
            yield draft
        finally:
            with uninterrupted():
                draft.settle()


def _own_paths(folder: Path, index: Index) -> set[str]:
    if not os.path.lexists(folder / index.file):
        # These may come from another seed, and would end up among the new cases.
        for path in folder.glob(f"*/{CASE_FILE}"):
            raise _in_the_way(path.parent)
        return set()
    try:
        return index.listed(folder)
    except InputError as error:
        raise InputError(f"will not replace {folder}: {error}") from error


def _foreign_paths(folder: Path, successor: Path, index: Index) -> list[str]:
    """What `folder` holds beyond its index. Folders stay whole unless a case has their name."""
    ours = _own_paths(folder, index)
    parents = {path.rpartition("/")[0] for path in ours}
    case_folders = parents | {str(up) for path in parents for up in PurePosixPath(path).parents}

    def walk(prefix: str) -> Iterator[str]:
        for entry in list(os.scandir(folder / prefix)):
            path = prefix + entry.name
            if not entry.is_dir(follow_symlinks=False):
                if path not in ours:
                    yield path
            elif path in case_folders or (successor / path).is_dir():
                yield from walk(f"{path}/")
            else:
                yield path

    return list(walk("")) if folder.exists() else []


def _in_the_way(path: Path) -> InputError:
    return InputError(
        f"{path} is in the way, and no manifest says that opverif wrote it: "
        "move it, or choose another folder with -o"
    )
