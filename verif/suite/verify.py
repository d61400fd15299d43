"""Finding everything that is wrong with a stored suite."""

from collections.abc import Iterator

from verif.core.errors import InputError
from verif.suite.case_file import CASE_FILE
from verif.suite.read import StoredCase, Suite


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


def require_no_strays(suite: Suite) -> None:
    for problem in stray_cases(suite):
        raise InputError(problem)


def require_sound(suite: Suite) -> None:
    """Raise the first problem that `verify` would list."""
    require_no_strays(suite)
    for stored in suite.select():
        for problem in case_problems(stored):
            raise InputError(problem)
