"""What a shard records about its run, and deciding whether shards make up exactly that run.

A shard writes no folder for an operator of which it has no case. So each of its manifests names
the operators that it does hold, and identifies the cases of all shards together.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from verif.core.case import Case
from verif.core.errors import InputError, VerifError, listing
from verif.suite.manifest import ids_digest, release_of
from verif.suite.schema import Document

SHARDING = "sharding"
"""The manifest's key for `sharding_record`."""
_NAMED = 8


def sharding_record(held: Iterable[str], whole: Sequence[Case]) -> Document:
    """`held` are this shard's operators, and `whole` the cases selected without `--shard`."""
    return {
        "held": sorted(held),
        "operators": sorted({case.op for case in whole}),
        "cases": len(whole),
        "ids": ids_digest(case.id for case in whole),
    }


def require_one_whole_run(manifests: Sequence[tuple[Path, Document]]) -> None:
    """Raise an error that names the first foreign, repeated or missing part."""
    first_folder, first = manifests[0]
    common = _settings(first_folder, first)
    shards: dict[int, dict[str, Path]] = defaultdict(dict)
    for folder, manifest in manifests:
        for name, value in _settings(folder, manifest).items():
            if value != common[name]:
                raise InputError(
                    f"{folder} and {first_folder} are not of one run: they differ in "
                    f"{name} ({_contrast(value, common[name])})"
                )
        (index, count), op = manifest["selection"]["shard"], manifest["op"]
        if op in shards[index]:
            raise InputError(
                f"shard {index}/{count} is given twice: as {shards[index][op]} and as {folder}"
            )
        shards[index][op] = folder
    for folder, manifest in manifests:
        index, count = manifest["selection"]["shard"]
        if absent := set(manifest[SHARDING]["held"]).difference(shards[index]):
            raise VerifError(
                f"shard {index}/{count} in {folder.parent} is missing "
                f"its folder for {listing(sorted(absent))}"
            )
    ids = [entry["id"] for _, manifest in manifests for entry in manifest["cases"]]
    _require_every_case(ids, first, shards)


def _require_every_case(ids: Sequence[str], sample: Document, given: Collection[int]) -> None:
    # Counting shards would not do: one that has no case at all leaves nothing to give.
    record, count = sample[SHARDING], sample["selection"]["shard"][1]
    if ids_digest(ids) == record["ids"]:
        return
    if len(ids) < record["cases"] and len(given) < count:
        candidates = range(1, min(count, len(given) + _NAMED + 1) + 1)
        absent = [f"{index}/{count}" for index in candidates if index not in given]
        raise VerifError(
            f"{record['cases'] - len(ids)} of {record['cases']} cases are missing: "
            f"there is no shard {listing(absent, _NAMED)}"
        )
    raise InputError(
        f"the shards list {len(ids)} cases, which are not the {record['cases']} of their run: "
        "a manifest was altered"
    )


def _settings(folder: Path, manifest: Document) -> Mapping[str, object]:
    """All that the shards of one run have in common."""
    selection, record = manifest["selection"], manifest.get(SHARDING)
    if not selection["shard"] or not record:
        raise InputError(f"{folder} is not a shard: it was generated without --shard")
    if "budget" in selection:
        raise InputError(f"{folder} was cut to a --budget, so its shards add up to no one run")
    return {
        "version": release_of(manifest),
        "seed": manifest["seed"],
        "the number of shards": selection["shard"][1],
        "exclude tags": [],  # Format 1 does not record them.
        "cases file": None,
        "random graphs": 0,
        "graphs around": [],
        **{key.replace("_", " "): value for key, value in selection.items() if key != "shard"},
        "operators": record["operators"],
        "the list of cases": f"{record['cases']} with the hash {record['ids']}",
    }


def _contrast(one: object, other: object) -> str:
    if isinstance(one, list) and isinstance(other, list):
        return f"only one has {listing(sorted({*one} ^ {*other}))}"
    return f"{json.dumps(one)} and {json.dumps(other)}"
