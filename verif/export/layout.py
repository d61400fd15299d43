"""What a layout supplies. Selection, workers and safe writing are `pipeline`'s."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from verif.suite.read import StoredCase
from verif.suite.schema import Document

Files = Mapping[str, bytes]
"""Contents by path below the export's folder, with `/` between the parts."""


class LeftOut(Exception):
    """The layout cannot hold a case. Cases are counted by this text, so it names none."""


RUNS_ONCE = "the harness runs a model once, and the case has several invocations"


@dataclass(frozen=True)
class Exported:
    files: Files
    notes: Sequence[str] = ()
    """What a consumer should know about the case. Cases are counted by each text."""


@dataclass(frozen=True)
class Layout:
    export_case: Callable[[StoredCase, tuple[str, ...]], Exported]
    """Runs in a worker. It is given the formats of `--format`, if any, and may raise `LeftOut`."""
    shared_files: Callable[[Sequence[StoredCase]], Files] = lambda exported: {}
    """Files of the whole export, given the exported cases in order of id."""
    formats: tuple[str, ...] = ()
    """The formats whose models it holds. With none, `--format` may name any one format."""


def json_file(document: Document) -> bytes:
    return json.dumps(document, indent=1, allow_nan=False).encode() + b"\n"


def in_folder(folder: str, files: Files) -> Files:
    return {f"{folder}/{name}": content for name, content in files.items()}
