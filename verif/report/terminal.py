"""The summary printed after a check."""

from collections import Counter
from collections.abc import Iterator

from verif.check.examination import Judged
from verif.check.judge import Status
from verif.core.errors import listing
from verif.report.model import OperatorDiagnosis, Report
from verif.report.wording import (
    accuracy_text,
    caveats,
    diagnosis_lines,
    reasons,
    title,
    unexplained,
    verdict_line,
)

_FAILURES = 20
_OUTPUTS = 3
_OPERATORS = 10
_FAULTS = 4
_ACCURACY_ROWS = 12


def summary_lines(report: Report) -> Iterator[str]:
    yield from _failure_lines(report.failures)
    yield from _diagnosis_lines(report)
    yield from _accuracy_lines(report)
    answers = Counter(v.answer for _, v in report.verdicts if v.status is Status.PASS and v.answer)
    if answers:
        yield "answers matched: " + ", ".join(f"{name} {n}" for name, n in answers.most_common())
    yield from caveats(report)
    yield verdict_line(report)


def _failure_lines(failures: list[Judged]) -> Iterator[str]:
    # Operators take turns, and wrong results come before absent ones, which all look alike.
    seen: Counter[tuple[str, Status]] = Counter()
    turns = []
    for index, (stored, verdict) in enumerate(failures):
        seen[stored.op, verdict.status] += 1
        turns.append((verdict.status is Status.MISSING, seen[stored.op, verdict.status], index))
    for _, index in sorted((absent, index) for absent, _, index in sorted(turns)[:_FAILURES]):
        stored, verdict = failures[index]
        yield f"{verdict.status.upper()} {stored.id}"
        lines, outputs = reasons(stored, verdict), len(verdict.mismatches)
        if outputs > _OUTPUTS:
            lines[_OUTPUTS:outputs] = [f"... {outputs} outputs in all have wrong values"]
        yield from (f"    {line}" for line in lines)
    if len(failures) > _FAILURES:
        yield f"... and {len(failures) - _FAILURES} more; --json lists them all"


def _diagnosis_lines(report: Report) -> Iterator[str]:
    failing = [each for each in report.diagnoses if not each.pattern.tolerated]
    tolerated = [each for each in report.diagnoses if each.pattern.tolerated]
    for diagnosis in failing[:_OPERATORS]:
        yield ""
        yield f"Diagnosis of {title(diagnosis.pattern)}"
        yield from (f"  {line}" for line in diagnosis_lines(diagnosis, _FAULTS))
    if rest := failing[_OPERATORS:]:
        yield from ("", "Other operators in brief; --op NAME or any report gives the details")
        yield from map(_brief, rest)
    if tolerated:
        yield from ("", "Tolerated differences; --strict fails them, and gives the details")
        yield from map(_brief, tolerated[:_OPERATORS])
    if unshown := tolerated[_OPERATORS:]:
        yield f"  ... and in {listing([each.pattern.op for each in unshown])}"
    if failing or tolerated:
        yield ""


def _brief(diagnosis: OperatorDiagnosis) -> str:
    pattern, findings = diagnosis
    text = f"{findings[0]} ({findings[0].fault})" if findings else unexplained(pattern)
    return f"  {pattern.op}: {text}"


def _accuracy_lines(report: Report) -> Iterator[str]:
    rows = report.accuracy
    if len(rows) > _ACCURACY_ROWS:
        yield f"Accuracy, the worst {_ACCURACY_ROWS} of {len(rows)} rows; any report has them all"
        rows = sorted(rows, key=lambda row: -row.accuracy.worst)[:_ACCURACY_ROWS]
    elif rows:
        yield "Accuracy"
    yield from (f"  {row.op} {row.dtype}: {accuracy_text(row)}" for row in rows)
