"""Writing a report where the user asked, but never into a suite or over someone else's file."""

import os
from pathlib import Path

from verif.core.errors import InputError, VerifError
from verif.suite.disk import flush_names, writing

REPORT_MARK = "opverif report"
"""Every kind of report has this, in double quotes, near its start."""


def require_outside(path: Path, suite: Path) -> None:
    if Path(os.path.realpath(path)).is_relative_to(suite.resolve()):
        raise InputError(f"{path} is inside the suite, which is never written to")


def require_replaceable(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder")
    if path.is_file() and not _is_stream(path):
        with path.open("rb") as file:
            start = file.read(512)
        if start and f'"{REPORT_MARK}"'.encode() not in start:
            raise InputError(f"{path} exists and is not an {REPORT_MARK}: choose another name")


def write_report(path: Path, content: bytes) -> None:
    require_replaceable(path)
    try:
        if _is_stream(path):
            with writing(path), path.open("ab") as stream:
                stream.write(content)
        else:
            replace_file(Path(os.path.realpath(path)), content)
    except VerifError as error:
        raise InputError(error) from error  # Status 1 would read as the device's failure.


def replace_file(path: Path, content: bytes, *, flush: bool = True) -> None:
    """All at once. With `flush`, a power cut too leaves the old content or the new."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.opverif")
    with writing(path):
        created = [folder for folder in path.parents if not folder.exists()]
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content)
                if flush:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    for entry in (path, *created) if flush else ():
        flush_names(entry.parent)


def _is_stream(path: Path) -> bool:
    return path.parent in (Path("/dev"), Path("/dev/fd")) or (path.exists() and not path.is_file())
