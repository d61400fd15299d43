"""The results folder of a run: whose results it holds, and which of its files are ours."""

import fcntl
import hashlib
import json
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from verif.check.results import BREAKDOWNS, result_files
from verif.core.errors import InputError, VerifError
from verif.run.device import Device, file_digest
from verif.run.job import Files
from verif.suite.folder import Folder
from verif.suite.report_file import replace_file

RECORD_FILE = ".opverif-run.json"
_RECEIPT_FILE = ".opverif-files.json"
"""In each case's folder, and written first: the hash of each file that we put there."""


@dataclass
class Record:
    device: str
    format: str | None
    digests: dict[str, str]
    revision: str
    unfinished: list[str] = field(default_factory=list)
    """The cases of runs that did not reach their end. Only their results are ever reused."""

    def conflict(self, other: "Record") -> str | None:
        if self.device != other.device:
            return f"another device ({self.device})"
        if self.format != other.format:
            return f"another format ({self.format or 'none'})"
        if any(self.digests.get(op, digest) != digest for op, digest in other.digests.items()):
            return "another suite"
        return None


class Store:
    """Use `open_store`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read_record(self) -> Record | None:
        path = self.path / RECORD_FILE
        try:
            return Record(**json.loads(path.read_bytes())) if path.exists() else None
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} is damaged: remove it, and use --restart") from error

    def write_record(self, record: Record) -> None:
        _write(self.path / RECORD_FILE, json.dumps(asdict(record)).encode())

    def case_ids(self) -> set[str]:
        """The cases for which a run has written something."""
        return {path.parent.name for path in self.path.glob(f"*/{_RECEIPT_FILE}")}

    def require_ours(self, case_id: str) -> None:
        folder = self.path / case_id
        if not os.path.lexists(folder):
            return
        if folder.is_symlink() or not folder.is_dir():
            raise _in_the_way(folder)
        receipt = self._receipt(case_id)
        for name in result_files(Folder(folder)).values():
            path = folder / name
            if name not in receipt or not path.is_file():
                raise _in_the_way(path)
            # A power cut can leave a file of ours empty.
            if path.stat().st_size and file_digest(str(path)) != receipt[name]:
                raise _in_the_way(path)

    def is_settled(self, case_id: str) -> bool:
        """Whether all of a result is there. A crash may have been the interruption itself."""
        receipt, folder = self._receipt(case_id), self.path / case_id
        return bool(receipt) and all(
            name not in BREAKDOWNS
            and (folder / name).is_file()
            and file_digest(str(folder / name)) == digest
            for name, digest in receipt.items()
        )

    def discard(self, case_ids: Collection[str]) -> None:
        for case_id in self.case_ids().intersection(case_ids):
            folder = self.path / case_id
            for name in self._receipt(case_id).keys() & set(os.listdir(folder)):
                (folder / name).unlink()
            (folder / _RECEIPT_FILE).unlink()
            with suppress(OSError):  # The user's own files keep it.
                folder.rmdir()

    def save(self, case_id: str, files: Files) -> None:
        self.require_ours(case_id)
        receipt = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        for name, content in {_RECEIPT_FILE: json.dumps(receipt).encode(), **files}.items():
            _write(self.path / case_id / name, content)

    def _receipt(self, case_id: str) -> dict[str, str]:
        try:
            return dict(json.loads((self.path / case_id / _RECEIPT_FILE).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return {}


@contextmanager
def open_store(path: Path) -> Iterator[Store]:
    """Lock the folder against other runs."""
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is not a folder")
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock = os.open(path, os.O_RDONLY)
    except OSError as error:
        raise InputError(f"cannot write to {path}: {error.strerror}") from error
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise VerifError(f"another run is writing {path}") from None
        yield Store(path)
    finally:
        os.close(lock)


def default_folder(device: Device, digests: Mapping[str, str]) -> Path:
    """Each device, format and suite has its own, so no run is in another's way."""
    identity = json.dumps([device.name, device.format, digests], sort_keys=True)
    label = re.sub(r"\W+", "-", Path(device.name.split()[0]).name).strip("-")[:60]
    return Path("results", f"{label}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}")


def _write(path: Path, content: bytes) -> None:
    try:
        replace_file(path, content)
    except OSError as error:
        raise VerifError(f"cannot write {path}: {error.strerror}") from error


def _in_the_way(path: Path) -> InputError:
    return InputError(
        f"{path} is in the way, and opverif did not write it: "
        "move it, or choose another folder with -o"
    )
