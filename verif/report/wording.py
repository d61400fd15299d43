"""Sentences that the forms of report share."""

from collections.abc import Iterator, Sequence

from verif.check.judge import Verdict
from verif.diagnose.findings import Finding, Pattern
from verif.report.model import OperatorDiagnosis, Report


def verdict_line(report: Report) -> str:
    counts = ", ".join(f"{count} {status}" for status, count in report.counts.items() if count)
    whole = f" of {len(report.verdicts) + report.left_out}" if report.left_out else ""
    return f"{'PASS' if report.passed else 'FAIL'}: {len(report.verdicts)}{whole} cases: {counts}"


def reasons(verdict: Verdict) -> list[str]:
    """A line for each output with wrong values, or else the verdict's message."""
    return [str(reason) for reason in verdict.mismatches or [verdict.message] if reason]


def unexplained(pattern: Pattern) -> str | None:
    if not pattern.unexplained:
        return None
    if pattern.unexplained < pattern.failures:
        return f"no known fault explains {pattern.unexplained} of {pattern.failures} failures"
    if pattern.failures == 1:
        return "no known fault explains the failure"
    return f"no known fault explains the {pattern.failures} failures"


def diagnosis_lines(diagnosis: OperatorDiagnosis, limit: int | None = None) -> Iterator[str]:
    """`limit` bounds the findings, and the faults that are named beside each."""
    shown = diagnosis.findings[:limit]
    for finding in shown:
        yield from _finding_lines(finding, limit)
    if hidden := diagnosis.findings[len(shown) :]:
        yield f"further faults: {_listing([finding.fault for finding in hidden], limit)}"
    if pattern := diagnosis.pattern:
        if remainder := unexplained(pattern):
            yield remainder
        yield f"failing cases share: {'; '.join(pattern.shared) or 'nothing that sets them apart'}"
        yield f"smallest: {pattern.smallest}"
        yield f"rerun: {pattern.rerun}"


def _finding_lines(finding: Finding, limit: int | None) -> Iterator[str]:
    yield str(finding)
    yield f"    fault {finding.fault}, in {', '.join(finding.dtypes)}"
    if finding.indistinguishable:
        yield f"    cannot be told apart from: {_listing(list(finding.indistinguishable), limit)}"
    if finding.report:
        yield f"    public report: {finding.report}"


def _listing(names: Sequence[str], limit: int | None) -> str:
    shown = names[:limit]
    rest = len(names) - len(shown)
    return ", ".join(shown) + (f" and {rest} more" if rest else "")
