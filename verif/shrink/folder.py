"""The output folder: a suite of one case, and the script. Only an earlier result is replaced."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from verif.core.errors import InputError
from verif.core.selection import Selection
from verif.generate.pipeline import generate, manifest_entry
from verif.generate.plan import Request
from verif.shrink.legality import SHRUNK_TAG
from verif.shrink.repro.seal import is_untouched
from verif.shrink.session import Shrunk
from verif.suite.case_file import case_files
from verif.suite.disk import write_new
from verif.suite.folder import Folder
from verif.suite.manifest import MANIFEST_FILE, listed_files, make_manifest, read_manifest
from verif.suite.publish import open_draft, publish
from verif.suite.read import FILE_SIZE_LIMIT, StoredCase
from verif.suite.report_file import replace_file
from verif.suite.schema import Document
from verif.workers import LocalExecutor

SCRIPT_FILE = "repro.py"


def require_free(out: Path, op: str) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is not a folder")
    for folder in (out, *_suites(out)):
        if (folder / MANIFEST_FILE).exists() and (folder == out or not _is_shrunk(folder)):
            raise InputError(
                f"{folder} holds a suite that is not ours to replace: choose another folder with -o"
            )
    script = out / SCRIPT_FILE
    if os.path.lexists(script) and (
        script.is_symlink() or not is_untouched(Folder(out).read(SCRIPT_FILE, FILE_SIZE_LIMIT))
    ):
        raise InputError(
            f"{script} is in the way, and is not as opverif wrote it: "
            "move it, or choose another folder with -o"
        )
    if out.exists():
        with open_draft(out / op):  # Fails now, not after the work.
            pass


def write_result(
    out: Path,
    shrunk: Shrunk,
    script: str,
    manifest: Document,
    formats: Sequence[str],
    witnessed: bool,
) -> None:
    """`manifest` is that of the original case."""
    case = shrunk.best.case
    require_free(out, case.op)
    if shrunk.is_reduced:
        selection = Selection((case.op,), tuple(formats), tags=(SHRUNK_TAG,))
        request = Request(selection, manifest["seed"], witnessed=witnessed)
        generate(request, [case], out, LocalExecutor(1), may_drop=True)
    else:
        _copy(shrunk.original.stored, manifest, out / case.op)
    replace_file(out / SCRIPT_FILE, script.encode())
    for folder in _suites(out):
        if folder.name != case.op:
            _remove(folder)


def _suites(out: Path) -> list[Path]:
    found = (path.parent for path in out.glob(f"*/{MANIFEST_FILE}"))
    return sorted(folder for folder in found if not folder.name.startswith("."))


def _is_shrunk(folder: Path) -> bool:
    cases = read_manifest(folder)["cases"]
    return not folder.is_symlink() and len(cases) == 1 and SHRUNK_TAG in cases[0]["tags"]


def _copy(stored: StoredCase, manifest: Document, target: Path) -> None:
    """With its own models, answers and witnesses, in this release's format."""
    document = stored.document
    tags = tuple(dict.fromkeys((*stored.tags, SHRUNK_TAG)))
    case = stored.case.but(tags=tags)
    files = case_files(
        case,
        stored.operands(),
        [*(stored.answer(e["name"]) for e in document["answers"]), *stored.tolerated_answers(None)],
        {name: stored.model(name) for name in stored.formats},
        document["no_model"],
        stored.defaults,
        document.get("tosa_profiles"),
    )
    entries = [manifest_entry(case, files, stored.witnesses)]
    selection = Selection((case.op,), stored.formats, tags=(SHRUNK_TAG,))
    with open_draft(target) as draft:
        (draft.folder / case.id).mkdir()
        for name, content in files.items():
            write_new(draft.folder / case.id / name, content)
        seed, provenance = manifest["seed"], manifest["provenance"]
        draft.seal(make_manifest(case.op, seed, selection, 0, provenance, entries))
        publish([draft])


def _remove(folder: Path) -> None:
    """An earlier result for another operator. Files that the user has added stay."""
    manifest = read_manifest(folder)
    case_folder = Path(Folder(folder, manifest["cases"][0]["id"]).path)
    for name in sorted(listed_files(manifest), key=lambda each: each == MANIFEST_FILE):
        (folder / name).unlink(missing_ok=True)
    for emptied in (case_folder, folder):
        with suppress(OSError):
            emptied.rmdir()
