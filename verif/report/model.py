"""What every form of report is made from."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from verif.check.judge import Status, Verdict
from verif.diagnose.findings import Diagnosis, Finding, Pattern
from verif.suite.read import StoredCase


class OperatorDiagnosis(NamedTuple):
    op: str
    findings: list[Finding]
    pattern: Pattern | None


@dataclass(frozen=True)
class Report:
    digests: Mapping[str, str]
    format: str | None
    answer: str | None
    verdicts: Sequence[tuple[StoredCase, Verdict]]
    results: Path
    """The folder that holds the device's outputs."""
    device: str | None = None
    """What ran the models, if opverif ran it."""
    diagnosis: Diagnosis = field(default_factory=Diagnosis)
    left_out: int = 0
    """How many of the suite's cases for the format were not selected."""

    @property
    def counts(self) -> dict[Status, int]:
        counted = Counter(verdict.status for _, verdict in self.verdicts)
        return {status: counted[status] for status in Status}

    @property
    def failures(self) -> list[tuple[StoredCase, Verdict]]:
        return [(stored, verdict) for stored, verdict in self.verdicts if verdict.is_failure]

    @property
    def passed(self) -> bool:
        return not self.failures and self.counts[Status.PASS] > 0

    @property
    def diagnoses(self) -> list[OperatorDiagnosis]:
        """The diagnosis by operator, starting with the operator of the best finding."""
        findings = self.diagnosis.findings
        patterns = {pattern.op: pattern for pattern in self.diagnosis.patterns}
        return [
            OperatorDiagnosis(op, [found for found in findings if found.op == op], patterns.get(op))
            for op in dict.fromkeys([*(found.op for found in findings), *patterns])
        ]
