"""The results folder of a run: whose results it holds, and which of its files are ours."""

import hashlib
import json
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from verif.check.results import BREAKDOWNS, result_files
from verif.check.run_record import RECEIPT_FILE, RECORD_FILE, Record, read_record
from verif.core.errors import InputError
from verif.core.limits import JSON_SIZE_LIMIT, parse_json
from verif.run.device import Device, file_digest
from verif.run.job import Files
from verif.suite.disk import flush_trees, locked
from verif.suite.folder import Folder
from verif.suite.report_file import replace_file


class Store:
    """Use `open_store`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read_record(self) -> Record | None:
        return read_record(self.path, "remove it, and use --restart")

    def write_record(self, record: Record) -> None:
        flush_trees([self.path])  # The record vouches for what was saved and discarded before it.
        replace_file(self.path / RECORD_FILE, record.as_json())

    def case_ids(self) -> set[str]:
        """The cases for which a run has written something."""
        return {path.parent.name for path in self.path.glob(f"*/{RECEIPT_FILE}")}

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
            (folder / RECEIPT_FILE).unlink()
            with suppress(OSError):  # The user's own files keep it.
                folder.rmdir()

    def save(self, case_id: str, files: Files) -> None:
        self.require_ours(case_id)
        receipt = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        for name, content in {RECEIPT_FILE: json.dumps(receipt).encode(), **files}.items():
            replace_file(self.path / case_id / name, content, flush=False)

    def _receipt(self, case_id: str) -> dict[str, str]:
        folder = Folder(self.path / case_id)
        try:
            content = folder.read(RECEIPT_FILE, JSON_SIZE_LIMIT)
            if not content:  # After a power cut. It vouches only for files that are empty too.
                return dict.fromkeys(result_files(folder).values(), "")
            return dict(parse_json(content))
        except (InputError, ValueError, TypeError):
            return {}


@contextmanager
def open_store(path: Path) -> Iterator[Store]:
    """Lock the folder against other runs."""
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is not a folder")
    with locked(path, path):
        yield Store(path)


def default_folder(device: Device, digests: Mapping[str, str]) -> Path:
    """Each device, format and suite has its own, so no run is in another's way."""
    identity = json.dumps([device.name, device.format, digests], sort_keys=True)
    label = re.sub(r"\W+", "-", Path(device.name.split()[0]).name).strip("-")[:60]
    return Path("results", f"{label}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}")


def _in_the_way(path: Path) -> InputError:
    return InputError(
        f"{path} is in the way, and opverif did not write it: "
        "move it, or choose another folder with -o"
    )
