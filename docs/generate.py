"""Rewrites the pages that are made from the registry. With --check, fails if one is out of date."""

import sys
from collections.abc import Iterator
from pathlib import Path

from verif.check.judge import judge
from verif.core.case import Case
from verif.core.errors import NoKernel, Refusal
from verif.core.operator import Defect, Operator
from verif.devices import RUNTIMES
from verif.generate.build import build_case
from verif.ops import operator_named, operator_names
from verif.workers import LocalExecutor, Lost, available_cores

DEFECTS_INTRODUCTION = """\
# Runtime defects

Where a runtime departs from its format's specification. A witness may disagree with a case only for
a reason listed here; the case stays in the suite, and its manifest records the defect. The smallest
case is the one with the fewest elements that fails on seed 42. To see it fail, generate it with
`--filter` and give it to `run --device`.

`make docs` writes this page from each operator's `Defect` entries.
"""
KINDS = {"wrong": "", "no_kernel": " (a gap, not a wrong result)", "unsafe": " (never run)"}


def defects_page() -> Iterator[str]:
    yield DEFECTS_INTRODUCTION
    listed = [
        (op, index, defect)
        for op in operator_names()
        for index, defect in enumerate(operator_named(op).defects)
    ]
    tasks = [(op, index) for op, index, _ in listed]
    examples = dict(LocalExecutor(available_cores()).map(smallest_case, tasks, 300))
    for device in RUNTIMES:
        found: dict[Defect, list[str]] = {}
        for op, index, defect in listed:
            example = examples[op, index]
            if isinstance(example, Lost):
                sys.exit(f"{defect.name}: {example.reason}")
            if defect.device == device:
                found.setdefault(defect, []).extend([example] if example else [])
        if found:
            yield f"## {device}\n"
            yield "| Defect | Seen in | What happens | Smallest case |\n|---|---|---|---|"
            yield from (defect_row(defect, cases) for defect, cases in found.items())
            yield ""


def defect_row(defect: Defect, cases: list[str]) -> str:
    if not cases and defect.kind != "unsafe":
        sys.exit(f"{defect.name} is listed, but no case shows it")
    example = f"`{cases[0]}`" if cases else "Only with `--random-shapes`"
    reason = (defect.reason + KINDS[defect.kind]).replace("|", "\\|")
    return f"| `{defect.name}` | {defect.versions} | {reason} | {example} |"


def smallest_case(task: tuple[str, int]) -> str | None:
    operator = operator_named(task[0])
    defect = operator.defects[task[1]]
    format_name = RUNTIMES[defect.device].format
    covered = (
        case
        for case in sorted(operator.cases(), key=lambda case: (case.elements, case.id))
        if operator.obstacle(case, format_name) is None and defect.applies(case)
    )
    return next((case.id for case in covered if shows(operator, defect, case)), None)


def shows(operator: Operator, defect: Defect, case: Case) -> bool:
    if defect.kind == "unsafe":
        return True
    others = (d for d in operator.defects if d.device == defect.device and d is not defect)
    if any(other.applies(case) for other in others if other.kind != "wrong"):
        return False
    runtime = RUNTIMES[defect.device]
    built = build_case(case, 42, [runtime.format])
    try:
        outputs = runtime.run(built.models[runtime.format], case, case.feeds(built.operands))
    except NoKernel:
        return False
    except Refusal:
        return not case.expects_refusal
    return judge(case, outputs, built.answers_for(runtime.format)).is_failure


PAGES = {"runtime-defects.md": defects_page}

if __name__ == "__main__":
    for name, lines in PAGES.items():
        path, text = Path(__file__).with_name(name), "\n".join(lines()).rstrip() + "\n"
        if sys.argv[1:] != ["--check"]:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"docs/{name} is out of date: run `make docs`")
