"""Exporting: workers write cases into a draft, which is published only when all are done."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from verif import __version__
from verif.core.errors import InputError, VerifError
from verif.core.limits import JSON_SIZE_LIMIT
from verif.export import layout_named
from verif.export.layout import Files, LeftOut
from verif.suite import schema
from verif.suite.disk import write_new
from verif.suite.folder import Folder
from verif.suite.publish import Index, open_draft, publish
from verif.suite.read import StoredCase, Suite
from verif.suite.schema import FORMAT_VERSION, Document
from verif.workers import Executor, Lost

INDEX_FILE = "export.json"
_CASE_TIMEOUT = 300.0
_DISPUTED = "disputed: a runtime contradicted the case, and none confirmed it"


@dataclass(frozen=True)
class _Written:
    checksums: dict[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    left_out: str | None = None


def export(
    suite: Suite,
    cases: Sequence[StoredCase],
    layout_name: str,
    formats: tuple[str, ...],
    out: Path,
    executor: Executor,
    advance: Callable[[], None] = lambda: None,
) -> Document:
    """Returns the export's index."""
    require_replaceable(out, suite.path)
    exported: list[StoredCase] = []
    checksums: dict[str, str] = {}
    notes, left_out = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    with open_draft(out, Index(INDEX_FILE, "export", _listed_files)) as draft:
        task = partial(_write_case, layout_name, formats, draft.folder)
        with closing(executor.map(task, cases, _CASE_TIMEOUT)) as results:
            for stored, result in results:
                if isinstance(result, Lost):
                    culprit = f", while running {result.activity}" if result.activity else ""
                    raise VerifError(f"{stored.id}: {result.reason}{culprit}")
                if result.left_out is None:
                    exported.append(stored)
                else:
                    left_out[result.left_out].append(stored.id)
                checksums |= result.checksums
                for note in result.notes:
                    notes[note].append(stored.id)
                advance()
        if not exported:
            reasons = "; ".join(_counted(left_out))
            raise InputError(f"no selected case can be exported as {layout_name}: {reasons}")
        exported.sort(key=lambda stored: stored.id)
        checksums |= _write(draft.folder, layout_named(layout_name).shared_files(exported))
        index = {
            "kind": "opverif export",
            "format_version": FORMAT_VERSION,
            "version": __version__,
            "layout": layout_name,
            "suite": {op: suite.digests[op] for op in sorted({each.op for each in exported})},
            "cases": [stored.id for stored in exported],
            "notes": {text: sorted(notes[text]) for text in sorted(notes)},
            "left_out": {text: sorted(left_out[text]) for text in sorted(left_out)},
            "files": dict(sorted(checksums.items())),
        }
        draft.seal(index)
        publish([draft])
    return index


def summary(index: Document, out: Path) -> Iterator[str]:
    yield f"{out}: exported {len(index['cases'])} cases as {index['layout']}"
    yield from (f"  {line}" for line in _counted(index["notes"]))
    if total := sum(map(len, index["left_out"].values())):
        yield f"left out {total} cases, which {out / INDEX_FILE} lists"
        yield from (f"  {line}" for line in _counted(index["left_out"]))


def _counted(ids_by_text: dict[str, list[str]]) -> list[str]:
    ranked = sorted(ids_by_text.items(), key=lambda item: (-len(item[1]), item[0]))
    return [f"{len(ids)}: {text}" for text, ids in ranked]


def _write_case(
    layout_name: str, formats: tuple[str, ...], folder: Path, stored: StoredCase
) -> _Written:
    layout = layout_named(layout_name)
    if layout.formats and not set(layout.formats) & set(stored.formats):
        return _Written(left_out=f"no {' or '.join(layout.formats)} model")
    try:
        exported = layout.export_case(stored, formats)
    except LeftOut as reason:
        return _Written(left_out=str(reason))
    notes = [*exported.notes, _DISPUTED] if stored.disputed else exported.notes
    return _Written(_write(folder, exported.files), notes)


def _write(folder: Path, files: Files) -> dict[str, str]:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_new(folder / name, content)
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}


def _listed_files(folder: Path) -> set[str]:
    content = Folder(folder).read(INDEX_FILE, JSON_SIZE_LIMIT)
    return {INDEX_FILE, *schema.load("export", content, folder / INDEX_FILE)["files"]}


def require_replaceable(out: Path, suite: Path | None) -> None:
    """The folder is swapped as a whole, so it must be one that serves only the export."""
    target, source = Path(os.path.realpath(out)), suite and Path(os.path.realpath(suite))
    if source and target.is_relative_to(source):
        problem = "is inside the suite"
    elif source and source.is_relative_to(target):
        problem = "holds the suite"
    elif Path.cwd().is_relative_to(target):
        problem = "holds the current folder"
    elif os.path.ismount(target):
        problem = "is a mount point"
    elif any(target.glob("[!.]*")) and not (target / INDEX_FILE).exists():
        problem = "holds files, and no earlier export"
    else:
        return
    raise InputError(f"{out} {problem}: give the export a folder of its own with -o")
