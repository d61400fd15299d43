"""How the cases of two suites differ."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from verif.suite import npy
from verif.suite.case_file import operand_entries
from verif.suite.read import StoredCase
from verif.suite.schema import Document

ASPECTS = ("input", "answer", "bound", "tolerance", "attributes", "model", "other")
_ITEMIZED = {
    "inputs",
    "constants",
    "outputs",
    "answers",
    "tolerated_answers",
    "attributes",
    "models",
}
_ASPECT_OF_KEY = {"expect": "answer", "advisory": "answer", "demanded_by": "tolerance"}


class Change(NamedTuple):
    aspect: str
    detail: str


class _File(NamedTuple):
    name: str


_Parts = Mapping[tuple[str, str], _File | str]
"""By aspect and label, a file or a value as JSON, in which 1, 1.0 and true differ."""


def changes(old: StoredCase, new: StoredCase) -> list[Change]:
    """Empty only if the two cases have the same bytes and tags. A damaged file is an error."""
    # Equal manifests say nothing of files that were edited since.
    for stored in (old, new):
        for name in stored.files:
            stored.read(name)
    if (old.files, old.tags) == (new.files, new.tags):
        return []
    before, after = _parts(old), _parts(new)
    found = [
        Change(aspect, f"{label}: {detail}")
        for aspect, label in dict.fromkeys([*before, *after])
        if (detail := _compare(old, before.get((aspect, label)), new, after.get((aspect, label))))
    ]
    differing = sorted({name for name, _ in old.files.items() ^ new.files.items()})
    fallback = [Change("other", f"the bytes of {', '.join(differing)}")]
    return sorted(found, key=lambda change: ASPECTS.index(change.aspect)) or fallback


def _parts(stored: StoredCase) -> _Parts:
    return {
        (aspect, label): value if isinstance(value, _File) else json.dumps(value)
        for aspect, label, value in _itemized(stored.document | {"tags": stored.tags})
    }


def _itemized(document: Document) -> Iterator[tuple[str, str, Any]]:
    for aspect, entries in (("input", operand_entries(document)), ("answer", document["outputs"])):
        for entry in entries:
            for key in sorted(entry.keys() - {"name", "file"}):
                yield aspect, f"{entry['name']} {key}", entry[key]
            if aspect == "input":
                yield aspect, entry["name"], _File(entry["file"])
    for answer in document["answers"]:
        yield from _answer_items(answer)
    for answer in document.get("tolerated_answers", ()):
        yield from (("tolerance", label, value) for _, label, value in _answer_items(answer))
    yield "answer", "names, primary first", [answer["name"] for answer in document["answers"]]
    for name, value in document["attributes"].items():
        yield "attributes", name, value
    for name, file in document["models"].items():
        yield "model", name, _File(file)
    for key, value in document.items():
        if key not in _ITEMIZED:
            yield _ASPECT_OF_KEY.get(key, "other"), key, value


def _answer_items(answer: Document) -> Iterator[tuple[str, str, Any]]:
    name = answer["name"]
    yield "other", f"source of {name}", answer["source"]
    yield "answer", f"formats of {name}", answer["formats"]
    if "computation" in answer:
        yield "tolerance", f"computation of {name}", answer["computation"]
    # Equal arrays share a file, so a file's name does not tell its role.
    for index, output in enumerate(answer["outputs"]):
        yield "answer", f"{name}, output {index}", _File(output["file"])
        for rank, interval in enumerate(output["intervals"]):
            for side, file in interval.items():
                yield "bound", f"{name}, output {index}, {side} {rank}", _File(file)
        for key, value in output.get("statistics", {}).items():
            part = _File(value) if isinstance(value, str) else value
            yield "bound", f"{name}, output {index}, statistics {key}", part


def _compare(
    old: StoredCase, before: _File | str | None, new: StoredCase, after: _File | str | None
) -> str | None:
    if not (isinstance(before, _File) and isinstance(after, _File)):
        return None if before == after else f"{_shown(before)} -> {_shown(after)}"
    contents = old.read(before.name), new.read(after.name)
    if contents[0] == contents[1]:
        return None
    if before.name.endswith(".npy"):
        one = npy.load(contents[0], old.root / old.id / before.name)
        other = npy.load(contents[1], new.root / new.id / after.name)
        if (one.shape, one.dtype) == (other.shape, other.dtype):
            # As bits, a NaN equals itself and the two zeros differ.
            bits = f"V{one.itemsize}"
            count = np.count_nonzero(one.view(bits) != other.view(bits))
            return f"{count} of {one.size} elements differ"
    return "the bytes differ"


def _shown(part: _File | str | None) -> str:
    return part.name if isinstance(part, _File) else part or "absent"
