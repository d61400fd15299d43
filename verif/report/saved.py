"""A JSON report of any format version, read back."""

import math
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from verif.check.gravity import Gravity, gravity_from
from verif.check.judge import Status
from verif.check.waivers import STALE_WAIVER
from verif.core.dtypes import DType
from verif.core.errors import InputError, one_line
from verif.core.limits import JSON_SIZE_LIMIT, read_to_limit
from verif.diagnose.symptoms.miss import LEAST_ELEMENTS
from verif.report.commands import only
from verif.suite import schema
from verif.suite.report_file import REPORT_MARK
from verif.suite.schema import Document

_UNRELATED = 0.25
"""Of `SavedMismatch.relative`. A value further off may be whatever lay in memory."""


@dataclass(frozen=True)
class SavedMismatch:
    count: int
    total: int
    distance: float
    """Of the worst element from its expected value."""
    error: float | None
    """In ulps or steps. Format 1 has none."""
    relative: float
    """An estimate of `Mismatch.relative`, which a report does not keep."""
    garbage: bool


@dataclass(frozen=True)
class SavedCase:
    id: str
    op: str
    dtype: str
    formats: tuple[str, ...]
    status: Status
    """A case with a stale waiver passes: the device got it right."""
    has_stale_waiver: bool
    cause: str | None
    message: str | None
    remark: str | None
    mismatches: tuple[SavedMismatch, ...]
    tags: tuple[str, ...] = ()
    """No report has them, but a `Selection` asks."""

    @property
    def gravity(self) -> Gravity | None:
        """None unless the device did something wrong."""
        if self.cause is None or self.status not in (Status.FAIL, Status.TOLERATED, Status.WAIVED):
            return None
        return gravity_from(self.status, self.cause, self.mismatches)

    @property
    def may_be_noise(self) -> bool:
        """Whether its values are so wrong that the size of their error may differ in each run.

        In a tiny output, such values can lie near the right ones by chance.
        """
        return self.status is not Status.TOLERATED and any(
            each.garbage or each.relative >= _UNRELATED or each.total < LEAST_ELEMENTS
            for each in self.mismatches
        )


@dataclass(frozen=True)
class SavedGroup:
    gravity: Gravity
    title: str
    rule: str | None
    cases: tuple[str, ...]
    """Smallest first."""


@dataclass(frozen=True)
class SavedReport:
    path: Path
    document: Document
    cases: Mapping[str, SavedCase]

    @property
    def strict(self) -> bool:
        return bool(self.document.get("strict"))

    @property
    def has_every_status(self) -> bool:
        """Format 1 says fail for tolerated, and pass for unproven."""
        return bool(self.document["format_version"] > 1)

    @property
    def record(self) -> Document:
        """Empty before format 3."""
        record: Document = self.document.get("record", {})
        return record

    @cached_property
    def groups(self) -> Sequence[SavedGroup]:
        entries = self.document.get("groups", []) + self.document.get("tolerated_groups", [])
        return [
            SavedGroup(Gravity(entry["gravity"]), entry["title"], entry["rule"], (*entry["cases"],))
            for entry in entries
        ]

    def rerun(self, case_id: str) -> str | None:
        """The report's commands differ only in their filter. Without a failure it has none."""
        for entry in (*self.document.get("groups", ()), *self.document["patterns"]):
            command, option, _ = entry["rerun"].rpartition(" --filter ")
            if option:
                return f"{command}{option}{shlex.quote(only(case_id))}"
        return None


def read_report(path: Path) -> SavedReport:
    document = _load(path)
    formats = (document["format"],) if document["format"] else ()
    try:
        cases = {entry["id"]: _case(entry, formats) for entry in document["cases"]}
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path} has a value that is no number: {one_line(error)}") from error
    counted = sum(document["counts"].values())
    if not len(cases) == len(document["cases"]) == counted:
        raise InputError(f"{path} is damaged: it does not list each of its {counted} cases once")
    return SavedReport(path, document, cases)


def _load(path: Path) -> Document:
    content = read_to_limit(path, JSON_SIZE_LIMIT)
    try:
        return schema.load("report", content, path)
    except InputError as error:
        text = content.decode("utf-8-sig", errors="replace").lstrip()
        if text.startswith("<"):
            raise InputError(f"{path} is HTML or XML: give the report of --json") from error
        if f'"{REPORT_MARK}"' not in text:
            raise InputError(f"{path} is not an {REPORT_MARK}, as --json writes one") from error
        if text.count("{") > text.count("}") and not text.rstrip().endswith("}"):
            raise InputError(f"{path} is cut short: write the report again") from error
        raise


def _case(entry: Document, formats: tuple[str, ...]) -> SavedCase:
    is_stale = entry.get("cause") == STALE_WAIVER
    dtype = DType(entry["dtype"])
    return SavedCase(
        id=entry["id"],
        op=entry["op"],
        dtype=entry["dtype"],
        formats=formats,
        status=Status.PASS if is_stale else Status(entry["status"]),
        has_stale_waiver=is_stale,
        cause=None if is_stale else entry.get("cause"),
        message=entry.get("message"),
        remark=entry.get("remark"),
        mismatches=tuple(_mismatch(each, dtype) for each in entry.get("mismatches", ())),
    )


def _mismatch(entry: Document, dtype: DType) -> SavedMismatch:
    expected = float(entry["expected"])
    error = float(entry["error"]) if "error" in entry else None
    distance = abs(float(entry["actual"]) - expected)
    if not math.isfinite(distance):
        distance = relative = math.inf
    elif isinstance(entry["expected"], int):
        full_size = 2 ** (8 * dtype.storage.itemsize - 1) if dtype.is_quantized else abs(expected)
        relative = distance / max(full_size, 1)
    else:
        relative = distance / max(abs(expected), math.ulp(0))
        if error is not None and dtype.is_float:  # Its ulps allow for a value near zero.
            relative = min(relative, error / 2**dtype.fraction_bits)
    garbage = bool(entry.get("garbage") or entry.get("unknown"))
    return SavedMismatch(entry["count"], entry["total"], distance, error, relative, garbage)
