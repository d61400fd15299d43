"""The summary printed after a check."""

from collections import Counter
from collections.abc import Iterator

from verif.check.judge import Status
from verif.report.model import Report

_SHOWN = 20


def summary_lines(report: Report) -> Iterator[str]:
    # Wrong results come before absent ones, which all look alike.
    failures = sorted(report.failures, key=lambda pair: pair[1].status is Status.MISSING)
    for stored, verdict in failures[:_SHOWN]:
        yield f"{verdict.status.upper()} {stored.id}"
        for line in verdict.mismatches or [verdict.message]:
            yield f"    {line}"
    if len(failures) > _SHOWN:
        yield f"... and {len(failures) - _SHOWN} more; --json lists them all"
    answers = Counter(v.answer for _, v in report.verdicts if v.status is Status.PASS and v.answer)
    if answers:
        yield "answers matched: " + ", ".join(f"{name} {n}" for name, n in answers.most_common())
    yield verdict_line(report)


def verdict_line(report: Report) -> str:
    counts = ", ".join(f"{count} {status}" for status, count in report.counts.items() if count)
    return f"{'PASS' if report.passed else 'FAIL'}: {len(report.verdicts)} cases: {counts}"
