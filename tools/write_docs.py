"""Rewrites what is made from the registry and the tables. With --check, fails if any is stale."""

import re
import sys
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import tosa_coverage
from type_tables import refreshed_files

from verif.core.case import Case
from verif.core.dag import GRAPH
from verif.core.defect import Defect
from verif.core.dtypes import DType
from verif.core.formats import BY_NAME, FORMATS
from verif.devices import RUNTIMES
from verif.diagnose.coverage import cells_of
from verif.diagnose.subject import Planned
from verif.generate.build import build_case
from verif.generate.custom.entries import case_of_entry
from verif.generate.witness import testimony_of, witness
from verif.ops import family_of, operator_named, operator_names
from verif.ops.kit.operator import Operator
from verif.workers import LocalExecutor, Lost, available_cores

DOCS = Path(__file__).resolve().parent.parent / "docs"
OPERATORS_INTRODUCTION = """\
# Operators

The types that have result cases in each format. A type in *italics* has models that the format's
own runtime cannot confirm, because it lacks the kernel or has a [defect](runtime-defects.md). Each
name leads to the page with the operator's attributes and bounds. A format's own name for the
operator leads to its specification; without one, the model is composed of other operators.

`make docs` writes this page from the registry.
"""
DEFECTS_INTRODUCTION = """\
# Runtime defects

Where the runtimes that the suite is checked against depart from an expected result. The case stays
in the suite, and its manifest records the entry. To see one, generate the example with `--filter`
and give it to `run --device`. An example that begins `cases =` is a file for `--cases`: no case of
the suite shows that entry. `onnxruntime` also has all that is listed for
`onnxruntime-unoptimized`. [Device results](device-results.md) covers other runtimes.

`make docs` writes this page from each operator's `Defect` entries, which are model-labelled. It
runs each example to confirm its kind."""
SECTIONS = {
    "Bugs": "The runtime breaks its format's specification, or crashes. These cases fail.",
    "Gaps": "The runtime refuses a valid model that it does not implement. These cases fail "
    "unless a device file declines them. Missing types are in the "
    "[table of operators](operators.md).",
    "Tolerated differences": "The runtime misses our bound or runs an illegal model, and "
    "breaks no rule of its format. These cases are [tolerated](verdicts.md), and fail "
    "only with `--strict`.",
}
SECTION_OF = {"bug": "Bugs", "unsafe": "Bugs", "gap": "Gaps", "tolerated": "Tolerated differences"}
STATUS_OF = {"bug": "defect", "gap": "no_kernel", "tolerated": "tolerated"}


def operators_page() -> Iterator[str]:
    yield OPERATORS_INTRODUCTION
    yield row("Operator", "Cases", "Faults", *(each.title.split()[0] for each in BY_NAME.values()))
    yield "|---|--:|--:|" + "---|" * len(FORMATS)
    cells = in_workers(operator_cells, operator_names())
    for op in sorted(operator_names(), key=family_of):
        page = "graphs.md" if op == GRAPH else f"operators/{family_of(op)}.md"
        yield row(f"[`{op}`]({page})", *cells[op])


def operator_cells(op: str) -> list[str]:
    operator = operator_named(op)
    cases = by_size(operator)
    cells = [str(len(cases)), str(len(possible_faults(cases)))]
    for name in FORMATS:
        modelled = defaultdict(list)
        for case in cases:
            if not case.expects_refusal and operator.obstacle(case, name) is None:
                modelled[case.dtype].append(case)
        marked = [
            dtype if any(is_confirmed(case, name) for case in modelled[dtype]) else f"*{dtype}*"
            for dtype in DType
            if dtype in modelled
        ]
        links = [f"[{node}]({BY_NAME[name].link_to(node)})" for node in operator.names_in(name)]
        cells.append("<br>".join(filter(None, (", ".join(links), " ".join(marked)))))
    return cells


def possible_faults(cases: list[Case]) -> set[str]:
    cells = cells_of([Planned(case, 42, FORMATS) for case in cases], FORMATS)
    return {cell.fault for cell, exemption in cells.items() if exemption is None}


def is_confirmed(case: Case, format_name: str) -> bool:
    return witness(build_case(case, 42, [format_name]), format_name).status in (
        "agrees",
        "tolerated",
    )


def defects_page() -> Iterator[str]:
    yield DEFECTS_INTRODUCTION
    # Which case is the smallest can depend on the processor, so a listed one that holds is kept.
    page = (DOCS / "runtime-defects.md").read_text()
    listed = set(re.findall(r"^\|.*?\| `(\w+)` \|.*`(\S+)` \|$", page, re.MULTILINE))
    examples = in_workers(partial(examples_of, listed), operator_names())
    entries = defaultdict(dict)
    for op in operator_names():
        for defect, example in zip(operator_named(op).defects, examples[op], strict=True):
            key = (
                SECTION_OF[defect.kind],
                defect.device,
                defect.name,
                defect.versions,
                described(defect),
            )
            shown = entries[key]
            if example or defect.depends_on_processor:
                shown[op] = min(filter(None, (example, shown.get(op))), default=None)
    for (_, device, name, *_), shown in entries.items():
        if not shown:
            print(f"{name} is listed for {device}, but no case shows it to be of that kind")
    if not all(entries.values()):
        sys.exit(1)
    for section, introduction in SECTIONS.items():
        keys = [key for device in RUNTIMES for key in entries if key[:2] == (section, device)]
        count = len({(device.partition("-")[0], name) for _, device, name, *_ in keys})
        yield f"\n## {section}\n\n{introduction}\n"
        yield f"There are {count}, counting once what variants of a runtime share.\n"
        yield row("Runtime", "Entry", "What happens", "Operators", "Example")
        yield "|---|---|---|---|---|"
        for key in keys:
            _, device, name, versions, reason = key
            best = min(filter(None, entries[key].values()), default=None)
            example = f"`{best[-1]}`" if best else "None in the default suite"
            yield row(f"{device} {versions}", f"`{name}`", reason, ", ".join(entries[key]), example)


def described(defect: Defect) -> str:
    text = defect.reason.replace("|", "\\|") + " (never run)" * (defect.kind == "unsafe")
    return text + " (on some processors)" * defect.depends_on_processor


def examples_of(listed: set[tuple[str, str]], op: str) -> list[tuple[bool, int, str] | None]:
    """For each of the operator's defects, a case that shows it, with its place in the order."""
    operator = operator_named(op)
    smallest_first, examples = by_size(operator), []
    for defect in operator.defects:
        kept = {case_id for name, case_id in listed if name == defect.name}
        cases = sorted(smallest_first, key=lambda case: case.id not in kept)
        format_name = RUNTIMES[defect.device].format
        covered = (c for c in cases if not operator.obstacle(c, format_name) and defect.applies(c))
        is_trusted = defect.depends_on_processor
        shown = (c for c in covered if (is_trusted and c.id in kept) or shows(defect, c))
        example = next(((c.id not in kept, c.elements, c.id) for c in shown), None)
        examples.append(example or (defect.example and own_example(op, defect)))
    return examples


def own_example(op: str, defect: Defect) -> tuple[bool, int, str] | None:
    """It comes after any case of the tables."""
    text = f"cases = [{{ {defect.example} }}]"
    (entry,) = tomllib.loads(text)["cases"]
    if operator_named(entry["op"]).name != op:
        return None
    case = case_of_entry(entry, DOCS, 42)
    is_shown = defect.applies(case) and (defect.depends_on_processor or shows(defect, case))
    return (True, sys.maxsize, text) if is_shown else None


def shows(defect: Defect, case: Case) -> bool:
    if defect.kind == "unsafe":
        return True
    runtime = RUNTIMES[defect.device]
    testimony = testimony_of(runtime, build_case(case, 42, [runtime.format]))
    is_named = testimony.detail.startswith(f"{defect.name}:")
    return is_named and testimony.status == STATUS_OF[defect.kind]


def by_size(operator: Operator) -> list[Case]:
    return sorted(operator.cases(), key=lambda case: (case.elements, case.id))


def in_workers(function, names: list[str]) -> dict:
    results = dict(LocalExecutor(available_cores()).map(function, names, 600))
    for name, result in results.items():
        if isinstance(result, Lost):
            sys.exit(f"{name}: {result.reason}")
    return results


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def tosa_page() -> Iterator[str]:
    found = in_workers(tosa_coverage.examples_of, operator_names())
    return tosa_coverage.page(tosa_coverage.best_of(found.values()))


PAGES = {
    "operators.md": operators_page,
    "runtime-defects.md": defects_page,
    "tosa-coverage.md": tosa_page,
}


def update(path: Path, text: str) -> None:
    if sys.argv[1:] != ["--check"]:
        path.write_text(text)
    elif path.read_text() != text:
        sys.exit(f"{path.relative_to(DOCS.parent)} is out of date: run `make docs`")


if __name__ == "__main__":
    for path, text in refreshed_files():
        update(path, text)
    for name, lines in PAGES.items():
        update(DOCS / name, "\n".join(lines()).rstrip() + "\n")
