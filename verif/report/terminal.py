"""The summary printed after a check."""

from collections import Counter
from collections.abc import Iterator

from verif.check.judge import Status, Verdict
from verif.report.model import Report
from verif.report.wording import diagnosis_lines, reasons, unexplained, verdict_line
from verif.suite.read import StoredCase

_FAILURES = 20
_OUTPUTS = 3
_OPERATORS = 10
_FAULTS = 4


def summary_lines(report: Report) -> Iterator[str]:
    yield from _failure_lines(report.failures)
    yield from _diagnosis_lines(report)
    answers = Counter(v.answer for _, v in report.verdicts if v.status is Status.PASS and v.answer)
    if answers:
        yield "answers matched: " + ", ".join(f"{name} {n}" for name, n in answers.most_common())
    yield verdict_line(report)


def _failure_lines(failures: list[tuple[StoredCase, Verdict]]) -> Iterator[str]:
    # Operators take turns, and wrong results come before absent ones, which all look alike.
    seen: Counter[tuple[str, Status]] = Counter()
    turns = []
    for index, (stored, verdict) in enumerate(failures):
        seen[stored.op, verdict.status] += 1
        turns.append((verdict.status is Status.MISSING, seen[stored.op, verdict.status], index))
    for _, index in sorted((absent, index) for absent, _, index in sorted(turns)[:_FAILURES]):
        stored, verdict = failures[index]
        yield f"{verdict.status.upper()} {stored.id}"
        lines = reasons(verdict)
        yield from (f"    {line}" for line in lines[:_OUTPUTS])
        if len(lines) > _OUTPUTS:
            yield f"    ... {len(lines)} outputs in all have wrong values"
    if len(failures) > _FAILURES:
        yield f"... and {len(failures) - _FAILURES} more; --json lists them all"


def _diagnosis_lines(report: Report) -> Iterator[str]:
    diagnoses = report.diagnoses
    for diagnosis in diagnoses[:_OPERATORS]:
        yield ""
        yield f"Diagnosis of {diagnosis.op}"
        yield from (f"  {line}" for line in diagnosis_lines(diagnosis, _FAULTS))
    if rest := diagnoses[_OPERATORS:]:
        yield ""
        yield "Other operators in brief; --op NAME or any report gives the details"
        for op, findings, pattern in rest:
            yield f"  {op}: {findings[0] if findings else pattern and unexplained(pattern)}"
    if diagnoses:
        yield ""
