"""The digests that a release ships, by which it knows its own suite."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from verif import __version__
from verif.core.errors import InputError
from verif.core.formats import FORMATS
from verif.core.selection import CUSTOM_TAG, RANDOM_TAG
from verif.suite.manifest import DEFAULT_SEED, ids_digest, tags_digest
from verif.suite.schema import MANIFEST_VERSION, Document

DIGESTS_FILE = "digests.txt"
_HEADER = (
    "# operator, manifest digest, then the count and hash of its case ids: all, and by format.",
    "# Last come its tags, and the hash of each case's.",
    "# `make digests` writes this; see docs/releases.md.",
)
_COLUMNS = {"all": None} | {name: name for name in FORMATS}
_ROW = re.compile(
    r"(?P<op>\w+)\s+(?P<digest>[0-9a-f]{64})"
    + "".join(rf"\s+{column}:(?P<{column}>\d+:[0-9a-f]{{16}})" for column in _COLUMNS)
    + r"\s+tags:(?P<tags>[\w,]*):(?P<tags_checksum>[0-9a-f]{16})"
)


class CaseList(NamedTuple):
    """Stands for a set of case ids."""

    size: int
    checksum: str

    @staticmethod
    def of(ids: Collection[str]) -> "CaseList":
        return CaseList(len(ids), ids_digest(ids)[:16])


@dataclass(frozen=True)
class OperatorDigest:
    digest: str
    """The manifest's."""
    cases: Mapping[str | None, CaseList]
    """By format the cases that have a model in it, and under None all."""
    tags: tuple[str, ...]
    tags_checksum: str
    """Of which case has which. `digest` does not cover the smoke subset."""

    @staticmethod
    def of(manifest: Document) -> "OperatorDigest":
        def ids(format_name: str | None) -> list[str]:
            entries = manifest["cases"]
            return [each["id"] for each in entries if format_name in (None, *each["witnesses"])]

        lists = {name: CaseList.of(ids(name)) for name in _COLUMNS.values()}
        tags = {tag for entry in manifest["cases"] for tag in entry["tags"]}
        checksum = tags_digest(manifest["cases"])[:16]
        return OperatorDigest(manifest["digest"], lists, tuple(sorted(tags)), checksum)


Digests = dict[str, OperatorDigest]
"""By operator."""


@cache
def shipped_digests() -> Digests:
    path = files("verif.suite") / DIGESTS_FILE
    return parse_digests(path.read_bytes(), path)


def is_shipped(heading: Document) -> bool:
    """Whether a manifest, or its heading, says that the suite is this release's own."""
    shipped = shipped_digests().get(str(heading.get("op")))
    stated = [heading.get(key) for key in ("version", "format_version", "seed", "digest")]
    return (
        shipped is not None
        and stated == [__version__, MANIFEST_VERSION, DEFAULT_SEED, shipped.digest]
        and str(heading.get("tags_digest")).startswith(shipped.tags_checksum)
    )


def release_tags() -> set[str]:
    """A tag of any operator may be excluded, so that one command line serves for all suites."""
    return {RANDOM_TAG, CUSTOM_TAG}.union(*(held.tags for held in shipped_digests().values()))


def parse_digests(content: bytes, where: object) -> Digests:
    digests: Digests = {}
    lines = content.decode("utf-8-sig", "replace").splitlines()
    for number, line in enumerate(map(str.strip, lines), 1):
        if line in ("", *_HEADER):
            continue
        row = _ROW.fullmatch(line)
        if not row or row["op"] in digests:
            raise InputError(f"{where}, line {number}: not the one digest of an operator")
        cases = {}
        for column, format_name in _COLUMNS.items():
            size, checksum = row[column].split(":")
            cases[format_name] = CaseList(int(size), checksum)
        tags = tuple(row["tags"].replace(",", " ").split())
        digests[row["op"]] = OperatorDigest(row["digest"], cases, tags, row["tags_checksum"])
    return digests


def dump_digests(digests: Digests) -> bytes:
    lines = list(_HEADER)
    for op, held in sorted(digests.items()):
        lists = (
            f"{column}:{held.cases[name].size}:{held.cases[name].checksum}"
            for column, name in _COLUMNS.items()
        )
        tags = f"tags:{','.join(held.tags)}:{held.tags_checksum}"
        lines.append(" ".join([op, held.digest, *lists, tags]))
    return "".join(f"{line}\n" for line in lines).encode()
