"""Finding everything that is wrong with a stored suite."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from verif.core.errors import InputError, listing
from verif.suite.case_file import CASE_FILE
from verif.suite.manifest import release_of
from verif.suite.read import StoredCase, Suite
from verif.suite.schema import Document


def case_problems(stored: StoredCase) -> Iterator[str]:
    damaged = False
    for name in stored.files:
        try:
            stored.read(name)
        except InputError as error:
            damaged = True
            yield str(error)
    if damaged:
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
        for path in sorted(folder.glob(f"*/{CASE_FILE}")):
            if path.parent.name not in listed:
                yield f"{path.parent} is a case that the manifest does not list"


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
