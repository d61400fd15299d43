"""The index of one operator's suite."""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from verif import __version__
from verif.core.dag import GRAPH
from verif.core.errors import InputError, one_line
from verif.core.limits import JSON_SIZE_LIMIT, parse_json
from verif.core.selection import Selection
from verif.suite import schema
from verif.suite.folder import Folder
from verif.suite.schema import MANIFEST_VERSION, Document

MANIFEST_FILE = "manifest.json"
DEFAULT_SEED = 42
CONFIRMING = ("agrees", "refuses")
"""The statuses of a witness that bear a case out."""
CONTRADICTING = "disagrees"
"""The status of a witness that gives another result, for no reason that we have listed."""
CRASHED = "crashed"
"""The status of a witness that died, hung, raised an unexpected error or could not be loaded."""
CASE_LIMIT = 100_000
"""Of one operator. A manifest of more could be past the limits on JSON."""

_LONGEST_HEADING = 4096


class RandomGraphs(NamedTuple):
    """What `--random-graphs` adds to a run."""

    number: int = 0
    around: tuple[str, ...] = ()
    """The operators of which each graph has one. If there are any, the tables add no graph."""

    @staticmethod
    def recorded_in(manifest: Document) -> "RandomGraphs":
        options = manifest["selection"]
        return RandomGraphs(
            options.get("random_graphs", 0), tuple(options.get("graphs_around", ()))
        )

    def record(self) -> Document:
        options = {"random_graphs": self.number, "graphs_around": self.around}
        return {key: value for key, value in options.items() if value}


def make_manifest(
    op: str,
    seed: int,
    selection: Selection,
    random_shapes: int,
    provenance: Mapping[str, str],
    cases: Iterable[Document],
    cases_file: str | None = None,
    random_graphs: RandomGraphs | None = None,
) -> Document:
    entries = sorted(cases, key=lambda entry: entry["id"])
    return {
        "kind": "opverif manifest",
        "format_version": MANIFEST_VERSION,
        "version": __version__,
        "op": op,
        "seed": seed,
        "selection": {
            "formats": selection.formats,
            "dtypes": selection.dtypes,
            "tags": selection.tags,
            "exclude_tags": selection.excluded_tags,
            "filter": selection.pattern,
            "shard": selection.shard,
            **({"budget": selection.budget} if selection.budget else {}),
            "random_shapes": random_shapes,
            **(random_graphs.record() if random_graphs else {}),
            **({"cases_file": cases_file} if cases_file else {}),
        },
        "provenance": dict(provenance),
        "digest": digest(entries),
        "tags_digest": tags_digest(entries),
        "cases": entries,
    }


def narrowing_options(manifest: Document) -> list[str]:
    """The options that kept some of the operator's cases out, in brief. `--format` apart."""
    selection = recorded_selection(manifest)
    around = RandomGraphs.recorded_in(manifest).around if manifest["op"] == GRAPH else ()
    values = {
        "--op": ",".join(around),
        "--cases": manifest["selection"].get("cases_file"),
        "--from-model": "model" in manifest and manifest["model"].get("name", "a model"),
        "--dtype": ",".join(selection.dtypes),
        "--tag": ",".join(selection.tags),
        "--exclude-tag": ",".join(selection.excluded_tags),
        "--shard": "/".join(map(str, selection.shard or ())),
        "--budget": selection.budget,
    }
    options = [f"{option} {one_line(value, 30)}" for option, value in values.items() if value]
    return options + ["a filter"] * bool(selection.pattern)


def recorded_selection(manifest: Document) -> Selection:
    selection = manifest["selection"]
    return Selection(
        formats=tuple(selection["formats"]),
        dtypes=tuple(selection["dtypes"]),
        tags=tuple(selection["tags"]),
        pattern=selection["filter"],
        shard=selection["shard"] and tuple(selection["shard"]),
        budget=selection.get("budget"),
        excluded_tags=tuple(selection.get("exclude_tags", ())),
    )


def is_of_this_release(manifest: Document) -> bool:
    return (manifest["version"], manifest["format_version"]) == (__version__, MANIFEST_VERSION)


def release_of(manifest: Document) -> str:
    return f"{one_line(manifest['version'], 40)} (format {manifest['format_version']})"


def joint_provenance(parts: Iterable[Mapping[str, str]]) -> dict[str, str]:
    """For cases made on several machines: every version of each library that took part."""
    versions: dict[str, set[str]] = {}
    for part in parts:
        for library, listed in part.items():
            versions.setdefault(library, set()).update(listed.split(", "))
    return {library: ", ".join(sorted(found)) for library, found in versions.items()}


def read_manifest(folder: Path) -> Document:
    path = folder / MANIFEST_FILE
    manifest = schema.load("manifest", Folder(folder).read(MANIFEST_FILE, JSON_SIZE_LIMIT), path)
    entries = manifest["cases"]
    if manifest["digest"] != digest(entries) or len({e["id"] for e in entries}) != len(entries):
        raise InputError(f"{path} was altered: its list of cases does not match its digest")
    if has_own_tags(manifest) and manifest.get("tags_digest") != tags_digest(entries):
        raise InputError(f"{path} was altered: its cases' tags do not match its tags_digest")
    return manifest


def manifest_heading(folder: Path) -> Document:
    """What stands before the cases, without reading those. Empty unless we wrote the file."""
    with suppress(InputError):
        start = Folder(folder).read_start(MANIFEST_FILE, _LONGEST_HEADING)
        heading, cases_key, _ = start.partition(b',\n "cases": [')
        if cases_key:
            return dict(parse_json(heading + b"}"))
    return {}


def has_own_tags(manifest: Document) -> bool:
    """Before format 3, each case's hashed file repeats all of its tags, `smoke` too."""
    return bool(manifest["format_version"] >= 3)


def listed_files(manifest: Document) -> set[str]:
    """The paths, relative to the operator's folder, of all that the generator wrote there."""
    paths = {f"{entry['id']}/{name}" for entry in manifest["cases"] for name in entry["files"]}
    return paths | {MANIFEST_FILE}


def digest(entries: Iterable[Document]) -> str:
    running = hashlib.sha256()
    for entry in entries:
        for name, checksum in sorted(entry["files"].items()):
            running.update(f"{checksum}  {entry['id']}/{name}\n".encode())
    return running.hexdigest()


def tags_digest(entries: Iterable[Document]) -> str:
    lines = (f"{entry['id']} {','.join(entry['tags'])}\n" for entry in entries)
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def ids_digest(ids: Iterable[str]) -> str:
    return hashlib.sha256("".join(f"{case_id}\n" for case_id in sorted(ids)).encode()).hexdigest()
