"""Sentences that the forms of report share."""

from collections.abc import Iterator

from verif.check.datasheet import Row
from verif.check.judge import Status, Verdict
from verif.check.tolerance import AMOUNTS, OwnTolerance
from verif.core.errors import listing, one_line
from verif.diagnose.findings import Finding, Pattern
from verif.report.model import OperatorDiagnosis, Report
from verif.suite.read import StoredCase


def verdict_line(report: Report) -> str:
    counts = ", ".join(f"{count} {status}" for status, count in report.counts.items() if count)
    whole = f" of {len(report.verdicts) + report.left_out}" if report.left_out else ""
    qualifiers = {
        "strict": report.terms.strict,
        "partial": report.standing.partial,
        "not the release's own suite": report.standing.unofficial,
    }
    qualified = ", ".join(word for word, holds in qualifiers.items() if holds)
    line = f"{'PASS' if report.passed else 'FAIL'}: {len(report.verdicts)}{whole} cases: {counts}"
    return f"{line} ({qualified})" if qualified else line


def caveats(report: Report) -> list[str]:
    """What a reader of the verdict must know with it."""
    lines = [f"own tolerance: {_own(each)}" for each in report.terms.declared.tolerances]
    if report.standing.partial:
        lines.append(f"partial: {'; '.join(report.standing.partial)}")
    if report.standing.unofficial:
        lines.append(f"not the release's own suite: {report.standing.unofficial}")
    if not report.passed and not report.failures:
        lines.append("no pass: the device gave no right result for a case that takes computing")
    return lines


def reasons(stored: StoredCase, verdict: Verdict) -> list[str]:
    """A line for each output with wrong values, or else the verdict's message; then any remarks."""
    lines = [str(mismatch) for mismatch in verdict.mismatches]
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


def title(pattern: Pattern) -> str:
    return f"{pattern.op}, tolerated" if pattern.tolerated else pattern.op


def unexplained(pattern: Pattern) -> str | None:
    noun = "difference" if pattern.tolerated else "failure"
    if not pattern.unexplained:
        return None
    if pattern.unexplained < pattern.failures:
        return f"no known fault explains {pattern.unexplained} of {pattern.failures} {noun}s"
    if pattern.failures == 1:
        return f"no known fault explains the {noun}"
    return f"no known fault explains the {pattern.failures} {noun}s"


def diagnosis_lines(diagnosis: OperatorDiagnosis, limit: int | None = None) -> Iterator[str]:
    """`limit` bounds the findings, and the faults that are named beside each."""
    pattern, shown = diagnosis.pattern, diagnosis.findings[:limit]
    for finding in shown:
        yield from _finding_lines(finding, limit)
    if hidden := diagnosis.findings[len(shown) :]:
        yield f"further faults: {listing([finding.fault for finding in hidden], limit)}"
    if remainder := unexplained(pattern):
        yield remainder
    shared = "; ".join(pattern.shared) or "nothing that sets them apart"
    yield f"{'tolerated' if pattern.tolerated else 'failing'} cases share: {shared}"
    yield f"smallest: {pattern.smallest}"
    yield f"rerun: {pattern.rerun}"


def _finding_lines(finding: Finding, limit: int | None) -> Iterator[str]:
    yield str(finding)
    yield f"    fault {finding.fault}, in {', '.join(finding.dtypes)}"
    if finding.indistinguishable:
        yield f"    cannot be told apart from: {listing(list(finding.indistinguishable), limit)}"
    if finding.report:
        yield f"    public report: {finding.report}"


def _own(tolerance: OwnTolerance) -> str:
    amounts = ", ".join(
        f"{k} = {getattr(tolerance, k):g}" for k in AMOUNTS if getattr(tolerance, k)
    )
    scope = f"{tolerance.op or 'inexact operators'} in {', '.join(tolerance.types) or 'any type'}"
    return f"{scope}, {amounts or 'none'}: {one_line(tolerance.reason)}"
