"""Adding tables to the end of a device file."""

from pathlib import Path

from verif.check.device_toml import parse_device_file
from verif.core.errors import InputError
from verif.suite.disk import writing
from verif.suite.signals import uninterrupted


def append_tables(path: Path, text: str, what: str) -> None:
    """Appending never rewrites the user's own text."""
    before = path.read_bytes() if path.exists() else b""
    if text and before and not before.endswith(b"\n"):
        text = f"\n{text}"
    addition = text.replace("\n", "\r\n" if b"\r\n" in before else "\n").encode()
    try:
        parse_device_file(before + addition)
    except InputError as error:
        raise InputError(f"cannot add {what} tables to {path}: {error}") from error
    path.parent.mkdir(parents=True, exist_ok=True)
    with writing(path), uninterrupted(), path.open("ab") as file:
        file.write(addition)
