"""Finding everything that is wrong with a stored suite."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator

from verif.core.errors import InputError, listing
from verif.suite.case_file import CASE_FILE
from verif.suite.digests import OperatorDigest, is_shipped, shipped_digests
from verif.suite.manifest import release_of
from verif.suite.read import StoredCase, Suite
from verif.suite.schema import Document


def sound_operators(suite: Suite) -> set[str]:
    """Those whose manifests list the very files that passed `case_problems` for the release."""
    return {
        manifest["op"]
        for manifest in suite.manifests.values()
        if is_shipped(manifest)
        and OperatorDigest.of(manifest) == shipped_digests()[manifest["op"]]
        and _has_types_of_its_ids(manifest)
    }


def _has_types_of_its_ids(manifest: Document) -> bool:
    """No digest covers the types. In an id, one follows the operator and a shape."""
    place = manifest["op"].count("_") + 2
    return all(entry["id"].split("_")[place] == entry["dtype"] for entry in manifest["cases"])


def damage(stored: StoredCase) -> Iterator[str]:
    for name in stored.files:
        try:
            stored.read(name)
        except InputError as error:
            yield str(error)


def case_problems(stored: StoredCase) -> Iterator[str]:
    if damaged := list(damage(stored)):
        yield from damaged
        return
    try:
        stored.operands()
        for entry in stored.document["answers"]:
            stored.answer(entry["name"])
        stored.tolerated_answers(None)
        for format_name in stored.formats:
            stored.model(format_name)
            if not stored.case.expects_refusal and not stored.answer_names(format_name):
                yield f"{stored.id} has no answer for its {format_name} model"
    except InputError as error:
        yield str(error)


def stray_cases(suite: Suite) -> Iterator[str]:
    """A harness that walks the folders would run these, though no manifest vouches for them."""
    for folder, manifest in suite.manifests.items():
        listed = {entry["id"] for entry in manifest["cases"]}
        for name in sorted(set(os.listdir(folder)) - listed):
            if os.path.exists(folder / name / CASE_FILE):
                yield f"{folder / name} is a case that the manifest does not list"


def mixtures(manifests: Collection[Document]) -> Iterator[str]:
    """Operators of several seeds or releases are no one suite, though each may be sound."""
    seeds, releases = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for manifest in manifests:
        seeds[str(manifest["seed"])].append(manifest["op"])
        releases[release_of(manifest)].append(manifest["op"])
    for kind, groups in (("seeds", seeds), ("releases", releases)):
        if len(groups) > 1:
            parts = "; ".join(f"{value} in {listing(ops, 3)}" for value, ops in groups.items())
            yield f"the suite mixes {kind}: {parts}. Generate its operators again, all alike"


def require_no_strays(suite: Suite) -> None:
    for problem in stray_cases(suite):
        raise InputError(problem)


def require_sound(suite: Suite) -> None:
    """Raise the first problem that `verify` would list."""
    require_no_strays(suite)
    for problem in mixtures(suite.manifests.values()):
        raise InputError(problem)
    for stored in suite.select():
        for problem in case_problems(stored):
            raise InputError(problem)
