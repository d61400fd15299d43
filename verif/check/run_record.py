"""What `run` records in a results folder, and telling from it whose results those are."""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from verif.core.errors import InputError
from verif.core.limits import JSON_SIZE_LIMIT, parse_json
from verif.suite.case_file import operand_entries
from verif.suite.folder import Folder
from verif.suite.read import StoredCase, Suite

RECORD_FILE = ".opverif-run.json"
RECEIPT_FILE = ".opverif-files.json"
"""In each case's folder, and written first: the hash of each file that `run` put there."""


@dataclass
class Record:
    device: str
    format: str | None
    digests: dict[str, str]
    revision: str
    unfinished: list[str] = field(default_factory=list)
    """The cases of runs that did not reach their end. Only their results are ever reused."""
    inputs: dict[str, str] = field(default_factory=dict)
    """By case id, a hash of the operands that the device was given. Format 1 has none."""
    models: dict[str, str] = field(default_factory=dict)
    """Likewise of the model."""

    def note_given(self, cases: Iterable[StoredCase]) -> None:
        for stored in cases:
            self.inputs[stored.id] = _inputs_hash(stored)
            if model := _model_hash(stored, self.format):
                self.models[stored.id] = model

    def conflict(self, other: "Record") -> str | None:
        if self.device != other.device:
            return f"another device ({self.device})"
        if self.format != other.format:
            return f"another format ({self.format or 'none'})"
        if any(self.digests.get(op, digest) != digest for op, digest in other.digests.items()):
            return "another suite"
        return None

    def as_json(self) -> bytes:
        return json.dumps(vars(self)).encode()


def read_record(results: Path, remedy: str) -> Record | None:
    """`remedy` is what to do about a damaged one."""
    path = results / RECORD_FILE
    if not path.exists():
        return None
    content = Folder(results).read(RECORD_FILE, JSON_SIZE_LIMIT)
    try:
        record = Record(**parse_json(content))
        texts = [record.device, record.format or "", record.revision, *record.unfinished]
        for table in (record.digests, record.inputs, record.models):
            texts += table.values()
        if not all(isinstance(text, str) for text in texts):
            raise TypeError
    except InputError as error:
        raise InputError(f"{path} is damaged ({error}): {remedy}") from error
    except (TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged: {remedy}") from error
    return record


def require_results_of(
    suite: Suite, cases: Sequence[StoredCase], results: Path, format_name: str | None
) -> list[str]:
    """Refuse results that `run` made from other inputs or models than these cases have.

    Returns warnings. A record of format 1 knows only the suite's digest, which another selection
    changes too. Under another format, right results would fail.
    """
    record = read_record(results, "remove it to judge the results anyway")
    if record is None:
        return []
    changed = {
        op for op, digest in suite.digests.items() if record.digests.get(op, digest) != digest
    }
    doubtful = [
        stored
        for stored in cases
        if stored.op in changed and os.path.exists(results / stored.id / RECEIPT_FILE)
    ]
    finding = f"{results} holds results that were made for another suite than {suite.path}"
    foreign = {each.id: cause for each in doubtful if (cause := _difference(record, each))}
    if foreign:
        case_id, cause = next(iter(foreign.items()))
        raise InputError(
            f"{finding}: {len(foreign)} of {len(cases)} cases, such as {case_id}, were run with "
            f"{cause}. Check them against their own suite, run the device again, or remove "
            f"{RECORD_FILE} there to judge them anyway"
        )
    doubts = []
    if any(stored.id not in record.inputs for stored in doubtful):
        doubts.append(f"{finding}: one of another seed, release or selection")
    if record.format not in (None, format_name):
        advice = f"give --format {record.format}"
        doubts.append(f"{results} holds results of the {record.format} models: {advice}")
    return doubts


def _difference(record: Record, stored: StoredCase) -> str | None:
    if stored.id not in record.inputs:
        return None
    if record.inputs[stored.id] != _inputs_hash(stored):
        return "other inputs (another seed or release)"
    model = _model_hash(stored, record.format)
    if model and record.models.get(stored.id, model) != model:
        return "other models (another release)"
    return None


def _inputs_hash(stored: StoredCase) -> str:
    return _joint_hash(stored, [entry["file"] for entry in operand_entries(stored.document)])


def _model_hash(stored: StoredCase, format_name: str | None) -> str | None:
    name = stored.document["models"].get(format_name)
    return _joint_hash(stored, [name]) if name else None


def _joint_hash(stored: StoredCase, names: Iterable[str]) -> str:
    checksums = "".join(stored.files.get(name, "") for name in names)
    return hashlib.sha256(checksums.encode()).hexdigest()[:16]
