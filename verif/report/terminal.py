"""The summary printed after a check."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from verif.check.judge import Status
from verif.core.dag import GRAPH
from verif.core.errors import listing, one_line
from verif.diagnose.findings import Group
from verif.report.layers import LayerResult
from verif.report.model import Report
from verif.report.wording import (
    accuracy_text,
    caveats,
    counted,
    group_heading,
    group_lines,
    verdict_line,
)

_DETAILED_GROUPS = 12
_BRIEF_GROUPS = 60
_TOLERATED_GROUPS = 10
_OPERATORS = 4
_ACCURACY_ROWS = 12
_LISTED_LAYERS = 120
_NAME_WIDTH = 30


def summary_lines(report: Report) -> Iterator[str]:
    yield from _layer_lines(report)
    yield from _failure_lines(report)
    yield from _missing_lines(report)
    yield from _tolerated_lines(report)
    yield from _accuracy_lines(report)
    answers = Counter(v.answer for _, v in report.verdicts if v.status is Status.PASS and v.answer)
    if answers:
        yield "answers matched: " + ", ".join(f"{name} {n}" for name, n in answers.most_common())
    yield from caveats(report)
    yield verdict_line(report)


def _layer_lines(report: Report) -> Iterator[str]:
    if not report.layers:
        return
    yield "Layers in the model's order, each run on its own"
    is_long = len(report.layers) > _LISTED_LAYERS
    for has_passed, run in groupby(report.layers, lambda layer: layer.status == Status.PASS):
        layers = list(run)
        if is_long and has_passed and len(layers) > 1:
            ends = f"{layers[0].origin.position} to {layers[-1].origin.position}"
            yield f"      ... {len(layers)} layers pass, from node {ends}"
        else:
            yield from (_layer_line(layer, layer is report.first_wrong_layer) for layer in layers)
    yield ""


def _layer_line(layer: LayerResult, is_first_wrong: bool) -> str:
    position, op, name, _ = layer.origin
    status = layer.status.upper() if layer.is_wrong else layer.status.replace("_", " ")
    error = accuracy_text(layer.error) if layer.error else one_line(layer.message or "", 100)
    # Exporters' names are paths, which differ at the end.
    short = one_line(name if len(name) <= _NAME_WIDTH else f"...{name[3 - _NAME_WIDTH :]}")
    line = f"{position:5} {one_line(op, 60):22} {short:{_NAME_WIDTH}} {status:11} {error}"
    return f"{'->' * is_first_wrong:3} {line}".rstrip()


def _failure_lines(report: Report) -> Iterator[str]:
    if not (groups := report.diagnosis.groups):
        return
    failures = counted(len(report.failures), "failure")
    yield from (f"{failures} in {counted(len(groups), 'group')}, gravest first", "")
    for number, group in enumerate(groups[:_DETAILED_GROUPS], 1):
        yield f"{number}. {group_heading(group, _OPERATORS)}"
        yield from (f"    {line}" for line in group_lines(group, report))
        yield ""
    if rest := groups[_DETAILED_GROUPS:]:
        yield "The others in brief; --op NAME or any report gives the details"
        for number, group in enumerate(rest[:_BRIEF_GROUPS], _DETAILED_GROUPS + 1):
            yield f"{number}. {_brief(group)}"
        if unshown := len(rest[_BRIEF_GROUPS:]):
            yield f"... and {unshown} more"
        yield ""


def _missing_lines(report: Report) -> Iterator[str]:
    if missing := report.missing:
        yield f"No result for {counted(len(missing), 'case')}, which fails the run"
        yield f"    {listing([stored.id for stored, _ in missing], 3)}"
        yield from (f"    {missing[0][1].message}", "")


def _tolerated_lines(report: Report) -> Iterator[str]:
    if not (groups := report.diagnosis.tolerated_groups):
        return
    yield "Tolerated differences; --strict fails them, and gives the details"
    yield from (f"  {_brief(group)}" for group in groups[:_TOLERATED_GROUPS])
    if unshown := len(groups[_TOLERATED_GROUPS:]):
        yield f"  ... and {unshown} more"
    yield ""


def _brief(group: Group) -> str:
    faults = f"fault {listing(group.faults, 2)}" if group.faults else None
    return "; ".join(filter(None, [group_heading(group, _OPERATORS), group.rule, faults]))


def _accuracy_lines(report: Report) -> Iterator[str]:
    rows = report.accuracy
    if len(rows) > _ACCURACY_ROWS:
        yield f"Accuracy, the worst {_ACCURACY_ROWS} of {len(rows)} rows; any report has them all"
        # A graph's errors add up, and would crowd out the operators.
        rows = sorted(rows, key=lambda row: (row.op == GRAPH, -row.accuracy.worst))[:_ACCURACY_ROWS]
    elif rows:
        yield "Accuracy"
    yield from (f"  {row.op} {row.dtype}: {accuracy_text(row)}" for row in rows)
