"""What every form of report is made from."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from verif.check.datasheet import Row, datasheet
from verif.check.examination import Examination, Judged, Terms
from verif.check.judge import Status
from verif.diagnose.findings import Diagnosis
from verif.report.commands import Commands
from verif.report.layers import LayerResult, layer_results
from verif.report.record import DeviceIdentity, Record, record_of
from verif.suite.read import Suite
from verif.suite.release import Standing, standing
from verif.suite.source_model import SourceModel

NOT_RUN = (Status.MISSING, Status.UNSUPPORTED)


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
    record: Record
    source_model: SourceModel | None = None
    commands: Commands = field(default_factory=Commands)
    diagnosis: Diagnosis = field(default_factory=Diagnosis)

    @property
    def device(self) -> str | None:
        return self.record.device.name or self.record.device.runner

    @cached_property
    def counts(self) -> dict[Status, int]:
        counted = Counter(verdict.status for _, verdict in self.verdicts)
        return {status: counted[status] for status in Status}

    @cached_property
    def failures(self) -> list[Judged]:
        """The cases that ran, and fail the run."""
        return [pair for pair in self.verdicts if pair[1].ran_and_fails(self.terms.strict)]

    @property
    def missing(self) -> list[Judged]:
        return [pair for pair in self.verdicts if pair[1].status is Status.MISSING]

    @property
    def passed(self) -> bool:
        shown = self.counts[Status.PASS] + self.counts[Status.TOLERATED]
        return self.has_computed and shown > 0 and not self.failures and not self.missing

    @cached_property
    def accuracy(self) -> list[Row]:
        return datasheet(self.verdicts)

    @cached_property
    def layers(self) -> list[LayerResult]:
        return layer_results(self.verdicts, self.source_model, self.terms.strict)

    @cached_property
    def first_wrong_layer(self) -> LayerResult | None:
        return next((layer for layer in self.layers if layer.is_wrong), None)

    @cached_property
    def judged(self) -> dict[str, Judged]:
        """By case id."""
        return {pair[0].id: pair for pair in self.verdicts}


def report_on(
    suite: Suite,
    examination: Examination,
    terms: Terms,
    results: Path,
    tested: DeviceIdentity | None = None,
    selection: str = "",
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
        record=record_of(suite, tested or DeviceIdentity(), selection),
        source_model=suite.source_model,
    )
