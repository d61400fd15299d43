"""Sentences that the forms of report share."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping

from verif.check.compare import Mismatch
from verif.check.datasheet import Row
from verif.check.gravity import Gravity
from verif.check.judge import Status, Verdict
from verif.check.tolerance import AMOUNTS, OwnTolerance
from verif.check.waivers import STALE_WAIVER
from verif.core.errors import listing, one_line
from verif.diagnose.findings import Group
from verif.report.model import NOT_RUN, Report
from verif.report.node_lines import node_lines
from verif.suite.read import StoredCase

_SHOWN_NODES = 12
GRAVITY_WORDS = {
    Gravity.GARBAGE: "wrong values",
    Gravity.WRONG_SHAPE: "wrong shape",
    Gravity.CRASH: "crash",
    Gravity.NEAR_MISS: "near miss",
    Gravity.MISSING_FEATURE: "missing feature",
    Gravity.ILLEGAL_MODEL_RUN: "illegal model run",
    Gravity.STALE_WAIVER: "stale waiver",
}


def verdict_line(report: Report) -> str:
    ran = {status.value: n for status, n in report.counts.items() if status not in NOT_RUN}
    idle = {status.value: report.counts[status] for status in NOT_RUN}
    idle["not selected"] = report.left_out
    word = "PASS" if report.passed else "FAIL"
    line = f"{word}: {len(report.failures)} failed of {sum(ran.values())} that ran{_tally(ran)}"
    if any(idle.values()):
        causes = [word for word, count in idle.items() if count]
        why = _tally(idle) if len(causes) > 1 else f": {causes[0]}"
        line += f"; {sum(idle.values())} did not run{why}"
    qualifiers = {
        "strict": report.terms.strict,
        "partial": report.standing.partial,
        "not the release's own suite": report.standing.unofficial,
    }
    qualified = ", ".join(word for word, holds in qualifiers.items() if holds)
    return f"{line} ({qualified})" if qualified else line


def caveats(report: Report) -> list[str]:
    """What a reader of the verdict must know with it."""
    lines = [f"own tolerance: {_own(each)}" for each in report.terms.declared.tolerances]
    source, standing = report.source_model, report.standing
    if standing.partial and not source:
        lines.append(f"partial: {'; '.join(standing.partial)}")
    if standing.unofficial and not source:
        lines.append(f"not the release's own suite: {standing.unofficial}")
    if source:  # That is why it is partial, and not the release's own.
        weights = "" if source.has_real_weights else ", with synthetic weights"
        lines.append(
            f"model: {one_line(source.name or 'unnamed')}{weights}, {source.coverage} covered"
        )
    if layer := report.first_wrong_layer:
        lines.append(f"first wrong layer: {one_line(layer.origin, 500)}, case {layer.case}")
    if not (report.passed or report.failures or report.missing):
        lines.append("no pass: the device gave no right result for a case that takes computing")
    return lines


def reasons(stored: StoredCase, verdict: Verdict) -> list[str]:
    """A line for each output with wrong values, or else the verdict's message; then any remarks."""
    lines = [str(each) for each in (*verdict.mismatches, *verdict.excesses)]
    if not lines or verdict.status is Status.WAIVED:
        lines = [verdict.message or ""]
    return list(filter(None, [*lines, *remarks(stored, verdict)]))


def remarks(stored: StoredCase, verdict: Verdict) -> list[str]:
    return list(filter(None, [verdict.remark, stored.dispute if verdict.cause else None]))


def accuracy_text(row: Row) -> str:
    accuracy = row.accuracy
    text = (
        f"worst {accuracy.worst:.3g} {row.unit}, mean {accuracy.mean:+.2g}, {exact_text(row)} exact"
    )
    return text + (f", {accuracy.not_finite} not finite" if accuracy.not_finite else "")


def exact_text(row: Row) -> str:
    """Rounded down, so that 100% means all."""
    return f"{1000 * row.accuracy.exact // row.accuracy.elements / 10:g}%"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def group_heading(group: Group, limit: int | None = None) -> str:
    """`limit` bounds the operators that it names."""
    operators = listing(group.operators, limit)
    size = counted(len(group.cases), "case")
    return f"[{GRAVITY_WORDS[group.gravity]}] {operators}: {group.title} ({size})"


def group_facts(group: Group, report: Report) -> Iterator[tuple[str, str]]:
    """What is said below the heading, each with its label."""
    if group.rule:
        yield "which", group.rule
    if size := error_text(group, report):
        yield "error", size
    yield from (("note", detail) for detail in group.details)
    if group.faults:
        yield "fault", ", ".join(group.faults)
    yield from (("public report", link) for link in group.links)


def group_lines(group: Group, report: Report) -> Iterator[str]:
    """All that stands below a group's heading in a text."""
    yield from (f"{label}: {text}" for label, text in group_facts(group, report))
    smallest = group.cases[0]
    yield f"smallest: {smallest}"
    nodes = node_lines(report.judged[smallest][0])
    yield from (f"    {line}" for line in nodes[:_SHOWN_NODES])
    if unshown := len(nodes[_SHOWN_NODES:]):
        yield f"    ... and {unshown} more"
    yield from (f"    {line}" for line in reasons(*report.judged[smallest])[:3])
    yield from (f"    | {line}" for line in group.printed)
    yield f"rerun: {report.commands.rerun(smallest)}"
    if command := shrink_command(smallest, report):
        yield f"shrink: {command}"


def shrink_command(case_id: str, report: Report) -> str | None:
    """Only a case that the device fails can be shrunk."""
    verdict = report.judged[case_id][1]
    can_shrink = verdict.ran_and_fails(report.terms.strict) and verdict.cause != STALE_WAIVER
    return report.commands.shrink(case_id) if can_shrink else None


def group_mismatches(group: Group, report: Report) -> list[Mismatch]:
    """Without those of graphs in an operator's group: their other nodes change its errors."""
    judged = [report.judged[case_id] for case_id in group.cases]
    alike = (verdict for stored, verdict in judged if stored.is_graph == judged[0][0].is_graph)
    return [each for verdict in alike for each in verdict.mismatches]


def error_text(group: Group, report: Report) -> str | None:
    if not (mismatches := group_mismatches(group, report)):
        return None
    finite = [each.distance for each in mismatches if math.isfinite(each.distance)]
    sizes = [f"up to {max(finite):.6g}"] if finite else []
    if len(finite) < len(mismatches):
        sizes.append("no finite number")
    shares = (min(each.share for each in mismatches), max(each.share for each in mismatches))
    spread = " to ".join(dict.fromkeys(map(_percent, shares)))
    return f"{', or '.join(sizes)}, in {spread} of an output's elements"


def waived_counts(report: Report) -> list[int]:
    """For each of the device file's waivers, the cases that it waives."""
    used = Counter(verdict.waiver for _, verdict in report.verdicts)
    return [used[index] for index, _ in enumerate(report.terms.declared.waivers)]


def _percent(share: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{math.floor(100 * share)}%" if share >= 0.01 else "under 1%"


def _tally(counts: Mapping[str, int]) -> str:
    parts = ", ".join(f"{count} {word}" for word, count in counts.items() if count)
    return f": {parts}" if parts else ""


def _own(tolerance: OwnTolerance) -> str:
    amounts = ", ".join(
        f"{k} = {getattr(tolerance, k):g}" for k in AMOUNTS if getattr(tolerance, k)
    )
    scope = f"{tolerance.op or 'inexact operators'} in {', '.join(tolerance.types) or 'any type'}"
    return f"{scope}, {amounts or 'none'}: {one_line(tolerance.reason)}"
