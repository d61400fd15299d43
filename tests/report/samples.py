"""Reports to render."""

from dataclasses import replace

import numpy as np

from tests.support import CASE
from verif.check.examination import Terms
from verif.check.gravity import Gravity
from verif.check.judge import Status, Verdict, failure
from verif.check.results import check_results
from verif.diagnose.findings import Diagnosis, Finding, Group, Pattern
from verif.report.model import report_on
from verif.report.record import DeviceIdentity
from verif.suite.read import open_suite

MARKUP = (
    """</script><script>window.ran=1</script><img src=x onerror="window.ran=1"><!-- ]]>&lt;'$x"""
)
HOSTILE = MARKUP + "\x00\x1b[31m\ud800\uffff\u2028 é😀"
WORST = (0, 5, 2, 1)
FINDING = Finding(
    op="resize",
    fault="ignores_half_pixel",
    explanation="half_pixel is ignored",
    report="https://example.org/1",
    indistinguishable={"shifted": "the grid is shifted"},
    dtypes=("f32", "qi8"),
    cases=(CASE,),
    failures=2,
)
PATTERN = Pattern("resize", 2, 1, ("mode = bilinear", "rank 4"), CASE)
GROUP = Group(
    gravity=Gravity.GARBAGE,
    title=FINDING.explanation,
    operators=("resize",),
    cases=(CASE,),
    rule="every model with mode = bilinear",
    faults=(FINDING.fault,),
    details=("cannot be told apart from: the grid is shifted",),
    links=(FINDING.report,),
)


def spoil(results, change=None):
    """Change CASE's output; by default, two elements become wrong and WORST the most."""
    path = results / CASE / "output_0.npy"
    values = np.load(path)
    if change:
        values = change(values)
    else:
        values[WORST] = 4096
        values[0, 1, 1, 1] += 1
    np.save(path, values)


def checked(suite, results, **fields):
    opened = open_suite(suite)
    examination = check_results(opened, opened.select(), results, Terms())
    return replace(report_on(opened, examination, Terms(), results), **fields)


def with_verdicts(report, *verdicts):
    cases = [stored for stored, _ in report.verdicts]
    return replace(report, verdicts=list(zip(cases[: len(verdicts)], verdicts, strict=True)))


def every_status(report):
    """Pass, crash, missing, advisory, unsupported, waived and a stale waiver."""
    return with_verdicts(
        report,
        Verdict(Status.PASS, "exact"),
        failure("crash", "signal 11"),
        Verdict(Status.MISSING, cause="missing_output", message="nothing there"),
        Verdict(Status.ADVISORY, message="ran it"),
        Verdict(Status.UNSUPPORTED, message="no qi8"),
        Verdict(Status.WAIVED, message="erratum 7"),
        failure("stale_waiver", "passes now"),
    )


def hostile(report):
    """A report with HOSTILE wherever text comes from outside."""
    report = with_verdicts(
        report, failure("crash", HOSTILE), Verdict(Status.WAIVED, message=HOSTILE)
    )
    group = replace(GROUP, title=HOSTILE, details=(HOSTILE,), cases=(report.verdicts[0][0].id,))
    record = replace(report.record, device=DeviceIdentity(HOSTILE))
    return replace(report, record=record, diagnosis=Diagnosis(groups=(group,)))
