"""Rewrites the pages that are made from the registry. With --check, fails if one is out of date."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from verif.check.judge import judge
from verif.core.case import FORMATS, Case
from verif.core.dtypes import DType
from verif.core.errors import NoKernel, Refusal
from verif.core.operator import Defect, Operator
from verif.devices import RUNTIMES
from verif.generate.build import build_case
from verif.generate.witness import witness
from verif.ops import family_of, operator_named, operator_names
from verif.workers import LocalExecutor, Lost, available_cores

DOCS = Path(__file__).resolve().parent.parent / "docs"
OPERATORS_INTRODUCTION = """\
# Operators

The types that have result cases in each format. A type in *italics* has models that the format's
own runtime cannot confirm, because it lacks the kernel or has a [defect](runtime-defects.md). Each
name leads to the page with the operator's attributes and bounds.

Recurrent networks, control flow and complex numbers are not covered.

`make docs` writes this page from the registry.

| Operator | Cases | Faults | TensorFlow | TFLite | ONNX | TOSA |
|---|--:|--:|---|---|---|---|"""
DEFECTS_INTRODUCTION = """\
# Runtime defects

Where a runtime departs from its format's specification, or misses a [bound](accuracy.md) that its
format does not state. A witness may disagree with a case only for a reason listed here; the case
stays in the suite, and its manifest records the defect. The smallest case is the one with the
fewest elements that fails on seed 42. To see it fail, generate it with `--filter` and give it to
`run --device`. Types that a runtime lacks are in the [table of operators](operators.md).

`make docs` writes this page from each operator's `Defect` entries.
"""
KINDS = {"wrong": "", "no_kernel": " (a gap, not a wrong result)", "unsafe": " (never run)"}


def operators_page() -> Iterator[str]:
    yield OPERATORS_INTRODUCTION
    cells = in_workers(operator_cells, operator_names())
    for op in sorted(operator_names(), key=family_of):
        yield row(f"[`{op}`](operators/{family_of(op)}.md)", *cells[op])


def operator_cells(op: str) -> list[str]:
    operator = operator_named(op)
    cases = by_size(operator)
    cells = [str(len(cases)), str(len(operator.faults))]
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
        cells.append(" ".join(marked))
    return cells


def is_confirmed(case: Case, format_name: str) -> bool:
    return witness(build_case(case, 42, [format_name]), format_name).status == "agrees"


def defects_page() -> Iterator[str]:
    yield DEFECTS_INTRODUCTION
    examples = in_workers(smallest_cases, operator_names())
    found = defaultdict(dict)
    for op in operator_names():
        for defect, example in zip(operator_named(op).defects, examples[op], strict=True):
            reason = (defect.reason + KINDS[defect.kind]).replace("|", "\\|")
            shown = found[defect.device, defect.name, defect.versions, reason]
            if example or defect.kind == "unsafe":
                shown[op] = example
    for (device, name, *_), shown in found.items():
        if not shown:
            sys.exit(f"{name} is listed for {device}, but no case shows it")
    for device in RUNTIMES:
        if keys := [key for key in found if key[0] == device]:
            yield f"## {device}\n"
            yield row("Defect", "Seen in", "What happens", "Operators", "Smallest case")
            yield "|---|---|---|---|---|"
            for key in keys:
                smallest = min(filter(None, found[key].values()), default=None)
                example = f"`{smallest[1]}`" if smallest else "Only with `--random-shapes`"
                yield row(f"`{key[1]}`", *key[2:], ", ".join(found[key]), example)
            yield ""


def smallest_cases(op: str) -> list[tuple[int, str] | None]:
    """For each of the operator's defects, the elements and id of a case that shows it."""
    operator = operator_named(op)
    cases = by_size(operator)
    examples = []
    for defect in operator.defects:
        covered = [c for c in cases if is_covered(operator, defect, c)]
        # A case that two defects cover may fail for the other's reason.
        covered.sort(key=lambda case: bool(overlapping_kinds(operator, defect, case)))
        shown = (case for case in covered if shows(operator, defect, case))
        examples.append(next(((case.elements, case.id) for case in shown), None))
    return examples


def is_covered(operator: Operator, defect: Defect, case: Case) -> bool:
    return not operator.obstacle(case, RUNTIMES[defect.device].format) and defect.applies(case)


def overlapping_kinds(operator: Operator, defect: Defect, case: Case) -> set[str]:
    others = (d for d in operator.defects if d.device == defect.device and d is not defect)
    return {other.kind for other in others if other.applies(case)}


def shows(operator: Operator, defect: Defect, case: Case) -> bool:
    runtime = RUNTIMES[defect.device]
    if defect.kind == "unsafe":
        return True
    other_kinds = overlapping_kinds(operator, defect, case)
    if "unsafe" in other_kinds:
        return False
    built = build_case(case, 42, [runtime.format])
    try:
        outputs = runtime.run(built.models[runtime.format], case, case.feeds(built.operands))
    except NoKernel:
        return False
    except Refusal:
        return not case.expects_refusal and "no_kernel" not in other_kinds
    verdict = judge(case, outputs, built.answers_for(runtime.format))
    return verdict.is_failure and defect.kind == "wrong"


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


PAGES = {"operators.md": operators_page, "runtime-defects.md": defects_page}

if __name__ == "__main__":
    for name, lines in PAGES.items():
        path, text = DOCS / name, "\n".join(lines()).rstrip() + "\n"
        if sys.argv[1:] != ["--check"]:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"docs/{name} is out of date: run `make docs`")
