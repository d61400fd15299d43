"""The fault by type matrix that `faults` prints."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from verif.core.dtypes import DType
from verif.diagnose.coverage import Cell, Coverage
from verif.ops import operator_named


def matrix_lines(op: str, coverage: Coverage, strict: bool) -> Iterator[str]:
    """A cell shows its weakest view, or points to the reason why it is inapplicable."""
    notes: dict[str, int] = {}
    marks = {(cell.fault, cell.dtype): "ok" for cell in coverage.caught}
    if not strict:
        marks |= {(cell.fault, cell.dtype): "tol" for cell in coverage.tolerated}
        marks |= {(cell.fault, cell.dtype): "hid" for cell in coverage.hidden}
    marks |= {(cell.fault, cell.dtype): "MISS" for cell in coverage.survivors}
    for cell, reason in coverage.exempt.items():
        if (cell.fault, cell.dtype) not in marks:
            marks[cell.fault, cell.dtype] = f"n/a{notes.setdefault(reason, len(notes) + 1)}"
    types = [dtype for dtype in DType if any(dtype is found for _, found in marks)]
    names = [fault.name for fault in operator_named(op).catalogue]
    width = max(map(len, [op, *names])) + 2

    def row(label: str, entries: Sequence[str]) -> str:
        return (label.ljust(width) + "".join(f" {entry:5}" for entry in entries)).rstrip()

    yield row(op, types)
    for name in names:
        yield row(f"  {name}", [marks[name, dtype] for dtype in types])
    for reason, number in notes.items():
        yield f"  n/a{number}: {reason}"
    yield ""


def cell_lines(label: str, cells: Iterable[Cell]) -> Iterator[str]:
    places: dict[tuple[str, str, str | None], list[str]] = defaultdict(list)
    for cell in cells:
        places[cell.op, cell.fault, cell.format].append(cell.dtype)
    for (op, fault, format_name), types in places.items():
        share = f" among the {format_name} models" if format_name else ""
        yield f"{label} {op} {fault} in {', '.join(types)}{share}"


def tolerance_lines(coverages: Sequence[Coverage], has_own: bool) -> Iterator[str]:
    """Counts each fault once for each type."""
    noticed = {cell[:3] for coverage in coverages for cell in coverage.caught}
    failing = {cell[:3] for coverage in coverages for cell in coverage.caught if not cell.strict}
    in_part = failing & {cell[:3] for coverage in coverages for cell in coverage.tolerated}
    yield (
        f"of {len(noticed)} fault and type pairs, {len(failing - in_part)} fail by default, "
        f"{len(in_part)} are tolerated in some formats and {len(noticed - failing)} in all"
    )
    if has_own:
        hidden = {cell[:3] for coverage in coverages for cell in coverage.hidden}
        yield f"the device file's tolerances would hide {len(hidden)} of those that fail"


def total_line(coverages: Sequence[Coverage]) -> str:
    surviving = {cell[:2] for coverage in coverages for cell in coverage.survivors}
    caught = {cell[:2] for coverage in coverages for cell in coverage.caught} - surviving
    verdict = "OK" if caught and not surviving else "FAIL"
    return f"{verdict}: {len(caught)} faults caught in every type, {len(surviving)} survive"
