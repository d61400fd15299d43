"""Reading files from a folder that someone else made."""

import os
import stat
from pathlib import Path

from verif.core.errors import InputError


class Folder:
    """Reads only regular files that lie inside `root`, and only up to a stated size."""

    def __init__(self, root: Path, name: str = "") -> None:
        self.root = root
        self.path = os.path.join(root, name) if name else str(root)
        if name and os.path.islink(self.path):
            self._require_inside(self.path)

    def read(self, name: str, limit: int) -> bytes:
        path = os.path.join(self.path, name)
        try:
            if (size := self._size_of(path)) > limit:
                raise InputError(f"{path} has {size} bytes, past the limit of {limit}")
            with open(path, "rb", buffering=0) as file:
                return file.readall()
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error

    def read_start(self, name: str, length: int) -> bytes:
        path = os.path.join(self.path, name)
        try:
            size = self._size_of(path)
            with open(path, "rb") as file:
                return file.read(min(size, length))
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error

    def _size_of(self, path: str) -> int:
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            self._require_inside(path)
            status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path} is not a regular file")
        return status.st_size

    def _require_inside(self, path: str) -> None:
        if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(self.root)):
            raise InputError(f"{path} is a link that leaves {self.root}")
