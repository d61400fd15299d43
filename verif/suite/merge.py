"""Joining shards into the suite that one run would have written."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from pathlib import Path

from verif.core.errors import InputError
from verif.core.limits import compile_pattern
from verif.suite.disk import write_new
from verif.suite.manifest import (
    RandomGraphs,
    digest,
    has_own_tags,
    joint_provenance,
    recorded_selection,
    tags_digest,
)
from verif.suite.narrowing import Successor, require_nothing_dropped
from verif.suite.publish import open_draft, publish
from verif.suite.read import Suite
from verif.suite.report_file import require_outside
from verif.suite.schema import Document
from verif.suite.shards import SHARDING, require_one_whole_run
from verif.suite.verify import require_sound


def merge(shards: Sequence[Suite], out: Path, *, may_drop: bool = False) -> dict[str, Document]:
    """Returns each operator's new manifest. Nothing is published unless everything is."""
    parts = [part for shard in shards for part in shard.manifests.items()]
    require_one_whole_run(parts)
    by_operator: dict[str, list[Document]] = defaultdict(list)
    for _, manifest in parts:
        by_operator[manifest["op"]].append(manifest)
    merged = {op: _joined(by_operator[op]) for op in sorted(by_operator)}
    for shard in shards:
        for op in merged:
            require_outside(out / op, shard.path)

    with ExitStack() as stack:
        drafts = {op: stack.enter_context(open_draft(out / op)) for op in merged}
        if not may_drop:
            require_nothing_dropped([out / op for op in merged], _successor(merged.values()))
        for shard in shards:
            require_sound(shard)
        for shard in shards:
            for stored in shard.select():
                folder = drafts[stored.op].folder / stored.id
                folder.mkdir()
                for name in stored.files:
                    write_new(folder / name, stored.read(name))
        for op, draft in drafts.items():
            draft.seal(merged[op])
        publish(drafts.values())
    return merged


def _successor(manifests: Collection[Document]) -> Successor:
    first = next(iter(manifests))
    selection = recorded_selection(first)
    try:
        compile_pattern(selection.pattern or "")
    except InputError as error:
        raise InputError(f"the --filter that the shards record is {error}") from error
    ids = {entry["id"] for manifest in manifests for entry in manifest["cases"]}
    options = first["selection"]
    shapes, has_own_cases = options["random_shapes"], "cases_file" in options
    graphs = RandomGraphs.recorded_in(first)
    return Successor(selection, first["seed"], shapes, ids, has_own_cases, graphs)


def _joined(parts: Sequence[Document]) -> Document:
    entries = sorted((entry for part in parts for entry in part["cases"]), key=lambda e: e["id"])
    # Library versions change no case, so machines may differ in them. All are put on record.
    ordered = sorted(parts, key=lambda part: part["selection"]["shard"])
    return {key: value for key, value in parts[0].items() if key != SHARDING} | {
        "selection": parts[0]["selection"] | {"shard": None},
        "provenance": joint_provenance(part["provenance"] for part in ordered),
        "digest": digest(entries),
        **({"tags_digest": tags_digest(entries)} if has_own_tags(parts[0]) else {}),
        "cases": entries,
    }
