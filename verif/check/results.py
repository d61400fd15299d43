"""Reading a results folder: each case's outputs, or a text file that says why there are none."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from verif.check.examination import Examination, Judged, Terms, examine
from verif.check.judge import Outcome, Status, Verdict, failure
from verif.check.memory_files import hex_size_limit, load_bin, load_hex
from verif.check.messages import last_words
from verif.core.case import output_name
from verif.core.dtypes import Array
from verif.core.errors import InputError, Refusal, one_line
from verif.core.selection import Selection
from verif.core.tensor import TensorSpec
from verif.suite import npy
from verif.suite.folder import Folder
from verif.suite.read import FILE_SIZE_LIMIT, StoredCase, Suite

REFUSAL_FILE = "refused.txt"
CRASH_FILE = "crashed.txt"
TIMEOUT_FILE = "timeout.txt"
BREAKDOWNS = {CRASH_FILE: "crash", TIMEOUT_FILE: "timeout"}
"""The cause that each of these files stands for, whatever lies beside it."""
ANY_RESULT = f"{output_name(0)}.npy, .bin, .hex or {REFUSAL_FILE}"
_OUTPUT_FILE = re.compile(r"(output_\d+)\.(npy|bin|hex)")


def check_results(
    suite: Suite, cases: Sequence[StoredCase], results: Path, terms: Terms
) -> Examination:
    if not results.is_dir():
        raise InputError(f"{results} is not a folder")
    terms.require_answer(suite, cases)
    others = _unselected(suite, cases, results, terms.format)
    return examine(cases, partial(read_outcome, results=results), terms, others)


def check_unselected(
    suite: Suite, cases: Sequence[StoredCase], results: Path, terms: Terms
) -> list[Judged]:
    """The verdicts on the folder's other results, such as those of an earlier, wider run."""
    others = list(_unselected(suite, cases, results, terms.format))
    return examine(others, partial(read_outcome, results=results), terms).verdicts


def _unselected(
    suite: Suite, cases: Sequence[StoredCase], results: Path, format_name: str | None
) -> Iterator[StoredCase]:
    ids = set(os.listdir(results)) - {stored.id for stored in cases}
    return (stored for stored in cases_for(suite, format_name) if stored.id in ids)


def cases_for(suite: Suite, format_name: str | None) -> list[StoredCase]:
    return suite.select(Selection(formats=(format_name,) if format_name else ()))


def read_outcome(stored: StoredCase, results: Path) -> Outcome | Verdict:
    """What the device did or, where the files do not say, the verdict on that."""
    # Read outside the `try`: damage to the suite is not the device's failure.
    case = stored.case
    try:
        folder = Folder(results, case.id)
        names = result_files(folder)
        for name, cause in BREAKDOWNS.items():
            if name in names:
                summary, _, printed = _text(folder, names[name]).strip().partition("\n")
                verdict = failure(cause, f"{cause}: {one_line(summary)}")
                return replace(verdict, printed=tuple(last_words(printed)))
        found = _output_files(names)
        if REFUSAL_FILE in names and found:
            return failure("unreadable", f"there are both outputs and a {REFUSAL_FILE}")
        if REFUSAL_FILE in names:
            return Refusal(_text(folder, names[REFUSAL_FILE]))
        if not found:
            raise FileNotFoundError
        if case.expects_refusal:
            return []
        wanted = {output_name(index): spec for index, spec in enumerate(case.outputs)}
        if absent := [name for name in wanted if name not in found]:
            return failure("missing_output", f"{absent[0]} is missing")
        if extra := found.keys() - wanted.keys():
            return failure("extra_output", f"{found[min(extra)]} is not an output of this case")
        return [_load(folder, found[name], spec) for name, spec in wanted.items()]
    except FileNotFoundError:
        message = f"missing: no {ANY_RESULT}"
        return Verdict(Status.MISSING, cause="missing_output", message=message)
    except (InputError, OSError) as error:
        return failure("unreadable", f"unreadable: {one_line(error)}")


def result_files(folder: Folder) -> dict[str, str]:
    """The files' real names, by their names in lower case."""
    names: dict[str, str] = {}
    for name in sorted(os.listdir(folder.path)):
        key = name.lower()
        is_result = key == REFUSAL_FILE or key in BREAKDOWNS or _OUTPUT_FILE.fullmatch(key)
        if is_result and names.setdefault(key, name) != name:
            raise InputError(f"there are both {names[key]} and {name}")
    return names


def _output_files(names: dict[str, str]) -> dict[str, str]:
    """The real file names, by output."""
    found: dict[str, str] = {}
    for key, name in names.items():
        if (match := _OUTPUT_FILE.fullmatch(key)) and found.setdefault(match[1], name) != name:
            raise InputError(f"there are both {found[match[1]]} and {name}: remove one")
    return found


def _load(folder: Folder, name: str, spec: TensorSpec) -> Array:
    form = name.lower().rpartition(".")[2]
    if form == "hex":
        return load_hex(folder.read(name, min(hex_size_limit(spec), FILE_SIZE_LIMIT)), spec, name)
    content = folder.read(name, FILE_SIZE_LIMIT)
    return load_bin(content, spec, name) if form == "bin" else npy.load(content, name)


def _text(folder: Folder, name: str) -> str:
    return folder.read(name, FILE_SIZE_LIMIT).decode("utf-8-sig", errors="replace")
