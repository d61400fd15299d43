"""A suite on disk. Every file is checked against its manifest as it is read."""

import hashlib
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from verif.core.answer import Answer
from verif.core.case import Case
from verif.core.dag import GRAPH
from verif.core.dtypes import Array
from verif.core.errors import InputError, one_line
from verif.core.limits import JSON_SIZE_LIMIT
from verif.core.selection import SMOKE_TAG, Selection
from verif.core.tensor import Shape
from verif.suite import npy, schema
from verif.suite.case_file import (
    CASE_FILE,
    operand_entries,
    parse_answer,
    parse_case,
    parse_defaults,
)
from verif.suite.digests import is_shipped, release_tags, shipped_digests
from verif.suite.folder import Folder
from verif.suite.manifest import (
    CONTRADICTING,
    MANIFEST_FILE,
    has_own_tags,
    manifest_heading,
    read_manifest,
)
from verif.suite.publish import displaced_suites
from verif.suite.schema import Document
from verif.suite.source_model import SourceModel
from verif.suite.stored_node import StoredNode, stored_nodes

FILE_SIZE_LIMIT = 2**30


@dataclass(frozen=True)
class StoredCase:
    """A manifest's entry for a case. Arrays and models are read on demand and not kept."""

    root: Path
    op: str
    id: str
    dtype: str
    tags: list[str]
    files: dict[str, str]
    witnesses: dict[str, Document]
    disputed: bool = False
    """Whether a runtime contradicted the case when it was generated, and none confirmed it."""
    manifest_only_tags: tuple[str, ...] = ()
    """The tags that the case's own file leaves out."""

    @property
    def dispute(self) -> str | None:
        """The sentence that a report shows beside a failure of this case."""
        if not self.disputed:
            return None
        against = [each for each in self.witnesses.values() if each["status"] == CONTRADICTING]
        runtimes = one_line(" and ".join(each["device"] for each in against))
        return (
            f"This case is disputed: when it was generated, {runtimes} contradicted it and no "
            "runtime confirmed it, so the suite may be wrong here."
        )

    @property
    def formats(self) -> tuple[str, ...]:
        return tuple(self.witnesses)

    @cached_property
    def document(self) -> Document:
        path = f"{self._folder.path}/{CASE_FILE}"
        document = schema.load("case", self.read(CASE_FILE), path)
        answers, invocations = document["answers"], document.get("invocations", 1)
        if (
            (document["id"], document["op"], document["dtype"]) != (self.id, self.op, self.dtype)
            or document["tags"] != [tag for tag in self.tags if tag not in self.manifest_only_tags]
            or document["models"].keys() != self.witnesses.keys()
            or (document["expect"] == "refusal") != ("rule" in document)
            or (document["op"] == GRAPH) != ("graph" in document)
            or (document["expect"] == "result") != bool(answers)
            or any(len(document[side]) % invocations for side in ("inputs", "outputs"))
            or any(
                len(answer["outputs"]) != len(document["outputs"])
                for answer in (*answers, *document.get("tolerated_answers", ()))
            )
            or any(_files(answer) != _files(document) for answer in answers[:1])
        ):
            raise InputError(f"{path} contradicts itself or the manifest")
        return document

    @property
    def is_format_1(self) -> bool:
        return bool(self.document["format_version"] == 1)

    @cached_property
    def case(self) -> Case:
        document = self.document
        try:
            return parse_case(document | {"tags": self.tags})
        except InputError as error:
            path = f"{self._folder.path}/{CASE_FILE}"
            raise InputError(f"{path} contradicts itself: {error}") from error

    @property
    def is_graph(self) -> bool:
        return self.op == GRAPH

    @cached_property
    def nodes(self) -> list[StoredNode]:
        """Empty unless it is a graph."""
        return list(stored_nodes(self)) if self.is_graph else []

    @property
    def calls(self) -> "Sequence[StoredCall]":
        """Its nodes, or else itself."""
        return self.nodes or [self]

    @property
    def whole(self) -> "StoredCase":
        """The case that a call belongs to."""
        return self

    @cached_property
    def defaults(self) -> dict[str, Any]:
        return parse_defaults(self.document)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The attributes, with those that the case leaves at their defaults."""
        return self.defaults | dict(self.case.attributes.stated)

    def read(self, name: str) -> bytes:
        if name not in self.files:
            raise InputError(f"{self._folder.path}/{name} is not in the manifest")
        content = self._folder.read(name, JSON_SIZE_LIMIT if name == CASE_FILE else FILE_SIZE_LIMIT)
        if hashlib.sha256(content).hexdigest() != self.files[name]:
            raise InputError(f"{self._folder.path}/{name} does not match its hash in the manifest")
        return content

    def model(self, format_name: str) -> bytes:
        return self.read(self.document["models"][format_name])

    def operands(self) -> list[Array]:
        pairs = zip(operand_entries(self.document), self.case.operands, strict=True)
        return [self._array(entry["file"], spec.shape, spec.dtype.storage) for entry, spec in pairs]

    def answer_names(self, format_name: str | None) -> list[str]:
        """The answers that judge the format's model; without a format, the primary answer."""
        entries = self.document["answers"]
        if format_name is None:
            return [entry["name"] for entry in entries[:1]]
        return [entry["name"] for entry in entries if format_name in entry["formats"]]

    def answer(self, name: str) -> Answer:
        return self._answer(next(e for e in self.document["answers"] if e["name"] == name))

    def answers(self, format_name: str | None) -> list[Answer]:
        return [self.answer(name) for name in self.answer_names(format_name)]

    def tolerated_answers(self, format_name: str | None) -> list[Answer]:
        """Those of the format or, without one, of any."""
        return [
            replace(self._answer(entry), is_tolerated=True)
            for entry in self.document.get("tolerated_answers", ())
            if format_name in (None, *entry["formats"])
        ]

    def other_readings(self, format_name: str | None) -> list[Answer]:
        """The format's answers, tolerated ones too, that compute something else than its first."""
        entries = (*self.document["answers"], *self.document.get("tolerated_answers", ()))
        return [
            self._answer(entry)
            for entry in entries
            if entry.get("other_reading") and format_name in entry["formats"]
        ]

    def _answer(self, entry: Document) -> Answer:
        return parse_answer(entry, self.case.outputs, cache(self._array))

    @cached_property
    def _folder(self) -> Folder:
        return Folder(self.root, self.id)

    def _array(self, name: str, shape: Shape, storage: np.dtype[Any]) -> Array:
        path = f"{self._folder.path}/{name}"
        values = npy.load(self.read(name), path)
        if values.shape != shape or values.dtype != storage:
            raise InputError(f"{path} does not have the shape and type that {CASE_FILE} states")
        return values


StoredCall = StoredCase | StoredNode


@dataclass(frozen=True)
class Suite:
    path: Path
    manifests: dict[Path, Document]
    """By operator folder."""
    unread: tuple[Document, ...] = ()
    """The headings of further manifests. These are the release's own, whose contents are known."""

    @property
    def headings(self) -> list[Document]:
        """Of every operator."""
        return sorted((*self.manifests.values(), *self.unread), key=lambda each: each["op"])

    @property
    def digests(self) -> dict[str, str]:
        return {heading["op"]: heading["digest"] for heading in self.headings}

    def whole(self) -> "Suite":
        return open_suite(self.path) if self.unread else self

    def unread_counts(self, format_name: str | None) -> dict[str, int]:
        ops = (heading["op"] for heading in self.unread)
        return {op: shipped_digests()[op].cases[format_name].size for op in ops}

    @property
    def excludable_tags(self) -> set[str]:
        selections = (manifest["selection"] for manifest in self.manifests.values())
        return release_tags().union(*(each.get("exclude_tags", ()) for each in selections))

    @property
    def source_model(self) -> SourceModel | None:
        """If all of it was read from one model."""
        first, *others = (manifest.get("model") for manifest in self.headings)
        return SourceModel.parse(first) if first and all(x == first for x in others) else None

    def count(self, format_name: str | None) -> int:
        """The cases with a model in the format, or all."""
        entries = (entry for manifest in self.manifests.values() for entry in manifest["cases"])
        listed = sum(format_name is None or format_name in entry["witnesses"] for entry in entries)
        return listed + sum(self.unread_counts(format_name).values())

    def select(self, selection: Selection | None = None) -> list[StoredCase]:
        cases = (
            stored
            for folder, manifest in self.manifests.items()
            for stored in listed_cases(folder, manifest)
        )
        return (selection or Selection()).apply(cases, self.excludable_tags)


def listed_cases(folder: Path, manifest: Document) -> Iterator[StoredCase]:
    manifest_only_tags = (SMOKE_TAG,) if has_own_tags(manifest) else ()
    for entry in manifest["cases"]:
        yield StoredCase(folder, manifest["op"], **entry, manifest_only_tags=manifest_only_tags)


def open_suite(path: Path, needed: Collection[str] = ()) -> Suite:
    """Open one operator's folder, or a folder of those.

    If `needed` names some of its operators, it may leave out the cases of the others.
    """
    for target, previous in (*displaced_suites(path), *displaced_suites(path.parent)):
        if path in (target, target.parent):
            raise InputError(
                f"{target} was being replaced when its run ended: generate it again, "
                f"or move the previous suite back from {previous}"
            )
    if not path.is_dir():
        raise InputError(f"{path} is not a folder")
    folders = [path]
    if not (path / MANIFEST_FILE).exists():
        children = sorted(child for child in path.iterdir() if not child.name.startswith("."))
        folders = [Path(Folder(path, child.name).path) for child in children if _holds_cases(child)]
        folders = folders or [path] * _holds_cases(path)
    if not folders:
        raise InputError(f"{path} holds no suite: there is no {MANIFEST_FILE} in or below it")
    unread = _spared(folders, needed)
    manifests: dict[Path, Document] = {}
    owners: dict[str, Path] = {}
    for folder in folders:
        if not (folder / MANIFEST_FILE).exists():
            raise InputError(f"{folder} is incomplete: it has cases but no {MANIFEST_FILE}")
        if folder not in unread:
            manifests[folder] = read_manifest(folder)
        op = (unread.get(folder) or manifests[folder])["op"]
        if owners.setdefault(op, folder) != folder:
            raise InputError(f"{owners[op]} and {folder} both hold a suite for {op}")
    return Suite(path, manifests, tuple(unread.values()))


def _spared(folders: Sequence[Path], needed: Collection[str]) -> dict[Path, Document]:
    headings = {folder: manifest_heading(folder) for folder in folders} if needed else {}
    ops = {folder: str(heading.get("op")).lower() for folder, heading in headings.items()}
    wanted = set(map(str.lower, needed))
    if not wanted.issubset(ops.values()):  # Another name for one, or a mistake.
        return {}
    others = (folder for folder, op in ops.items() if op not in wanted)
    return {folder: headings[folder] for folder in others if is_shipped(headings[folder])}


def _holds_cases(folder: Path) -> bool:
    return os.path.exists(folder / MANIFEST_FILE) or any(folder.glob(f"*/{CASE_FILE}"))


def _files(entry: Document) -> list[str]:
    return [output["file"] for output in entry["outputs"]]
