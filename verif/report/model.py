"""What every form of report is made from."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from verif.check.datasheet import Row, datasheet
from verif.check.examination import Examination, Judged, Terms
from verif.check.judge import Status
from verif.diagnose.findings import Diagnosis, Finding, Pattern
from verif.suite.read import Suite
from verif.suite.release import Standing, standing


class OperatorDiagnosis(NamedTuple):
    """Of an operator's failures, or of its tolerated cases."""

    pattern: Pattern
    findings: list[Finding]


@dataclass(frozen=True)
class Report:
    digests: Mapping[str, str]
    terms: Terms
    verdicts: Sequence[Judged]
    has_computed: bool
    """Whether the device got something right that takes computing."""
    standing: Standing
    left_out: int
    """How many of the suite's cases for the format were not selected."""
    results: Path
    """The folder that holds the device's outputs."""
    device: str | None = None
    """What ran the models, if opverif ran it."""
    diagnosis: Diagnosis = field(default_factory=Diagnosis)

    @property
    def counts(self) -> dict[Status, int]:
        counted = Counter(verdict.status for _, verdict in self.verdicts)
        return {status: counted[status] for status in Status}

    @property
    def failures(self) -> list[Judged]:
        return [pair for pair in self.verdicts if pair[1].fails(self.terms.strict)]

    @property
    def passed(self) -> bool:
        shown = self.counts[Status.PASS] + self.counts[Status.TOLERATED]
        return self.has_computed and shown > 0 and not self.failures

    @cached_property
    def accuracy(self) -> list[Row]:
        return datasheet(self.verdicts)

    @property
    def diagnoses(self) -> list[OperatorDiagnosis]:
        """Failures first, starting with the operator of the best finding."""
        groups: dict[tuple[str, bool], list[Finding]] = {}
        for finding in self.diagnosis.findings:
            groups.setdefault((finding.op, finding.tolerated), []).append(finding)
        patterns = {(each.op, each.tolerated): each for each in self.diagnosis.patterns}
        keys = sorted(dict.fromkeys([*groups, *patterns]), key=lambda key: key[1])
        return [OperatorDiagnosis(patterns[key], groups.get(key, [])) for key in keys]


def report_on(
    suite: Suite, examination: Examination, terms: Terms, results: Path, device: str | None = None
) -> Report:
    cases = [stored for stored, _ in examination.verdicts]
    return Report(
        digests=suite.digests,
        terms=terms,
        verdicts=examination.verdicts,
        has_computed=examination.has_computed,
        standing=standing(suite, cases, terms.format),
        left_out=suite.count(terms.format) - len(cases),
        results=results,
        device=device,
    )
