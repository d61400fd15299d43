"""The `--json` report (schemas/report.schema.json)."""

import math
from dataclasses import asdict

from verif import __version__
from verif.check.compare import Mismatch
from verif.check.datasheet import Row
from verif.check.judge import Verdict
from verif.check.tolerance import OwnTolerance
from verif.check.waivers import Waiver
from verif.diagnose.findings import Finding, Group, Pattern
from verif.report.layers import LayerResult
from verif.report.model import Report
from verif.report.node_lines import node_lines
from verif.report.wording import caveats, group_mismatches, shrink_command, waived_counts
from verif.suite import schema
from verif.suite.read import StoredCase
from verif.suite.report_file import REPORT_MARK
from verif.suite.schema import REPORT_VERSION, Document
from verif.suite.source_model import origin_entry

_MISMATCH_KEYS = ("output", "count", "total", "index", "garbage", "unknown")


def render(report: Report) -> bytes:
    return schema.dump("report", document(report))


def document(report: Report) -> Document:
    return {
        "kind": REPORT_MARK,
        "format_version": REPORT_VERSION,
        "version": __version__,
        "verdict": "pass" if report.passed else "fail",
        "suite": dict(report.digests),
        "device": report.device,
        "record": _record_entry(report),
        "format": report.terms.format,
        "answer": report.terms.answer,
        "strict": report.terms.strict,
        "counts": report.counts,
        "left_out": report.left_out,
        "partial": bool(report.standing.partial),
        "official": report.standing.unofficial is None,
        "caveats": caveats(report),
        "tolerances": [_tolerance_entry(each) for each in report.terms.declared.tolerances],
        "waivers": list(map(_waiver_entry, report.terms.declared.waivers, waived_counts(report))),
        "groups": [_group_entry(group, report) for group in report.diagnosis.groups],
        "tolerated_groups": [
            _group_entry(group, report) for group in report.diagnosis.tolerated_groups
        ],
        **({"layers": list(map(_layer_entry, report.layers))} if report.source_model else {}),
        "accuracy": [_accuracy_entry(row) for row in report.accuracy],
        "cases": [_case_entry(stored, verdict) for stored, verdict in report.verdicts],
        "diagnosis": [_finding_entry(finding) for finding in report.diagnosis.findings],
        "patterns": [_pattern_entry(pattern, report) for pattern in report.diagnosis.patterns],
    }


def _record_entry(report: Report) -> Document:
    record, source = report.record, report.terms.declared.source
    return {
        "date": record.date,
        "runner": record.device.runner,
        "device_version": record.device.version,
        "suite_releases": record.suite_releases,
        "seeds": record.seeds,
        "suite_digest": record.suite_digest,
        "selection": record.selection,
        "device_file": source and source._asdict(),
    }


def _waiver_entry(waiver: Waiver, waived: int) -> Document:
    stated = {key: value for key, value in asdict(waiver).items() if value or value == 0}
    if waiver.max_error is not None:
        stated["max_error"] = _number(waiver.max_error)
    return stated | {"waived": waived}


def _group_entry(group: Group, report: Report) -> Document:
    smallest, mismatches = group.cases[0], group_mismatches(group, report)
    entry: Document = {
        "gravity": group.gravity,
        "title": group.title,
        "operators": list(group.operators),
        "rule": group.rule,
        "faults": list(group.faults),
        "details": list(group.details),
        "printed": list(group.printed),
        "links": list(group.links),
        "smallest": smallest,
        "rerun": report.commands.rerun(smallest),
        "shrink": shrink_command(smallest, report),
        "cases": list(group.cases),
    }
    if mismatches:
        entry["largest_error"] = _number(max(each.distance for each in mismatches))
        entry["largest_share"] = max(each.share for each in mismatches)
    return entry


def _pattern_entry(pattern: Pattern, report: Report) -> Document:
    rerun = report.commands.rerun(pattern.smallest)
    return vars(pattern) | {"shared": list(pattern.shared), "rerun": rerun}


def _tolerance_entry(tolerance: OwnTolerance) -> Document:
    return {key: value for key, value in vars(tolerance).items() if value}


def _layer_entry(layer: LayerResult) -> Document:
    entry = origin_entry(layer.origin) | {"status": layer.status, "wrong": layer.is_wrong}
    if error := layer.error:
        entry |= {"unit": error.unit, "worst_error": error.accuracy.worst}
        entry |= {"mean_error": error.accuracy.mean, "exact_share": error.exact_share}
    optional = {"case": layer.case, "message": layer.message}
    return entry | {key: value for key, value in optional.items() if value}


def _accuracy_entry(row: Row) -> Document:
    return {
        "op": row.op,
        "dtype": row.dtype,
        "unit": row.unit,
        "cases": row.cases,
        "elements": row.accuracy.elements,
        "worst_error": row.accuracy.worst,
        "worst_case": row.worst_case,
        "mean_error": row.accuracy.mean,
        "exact_share": row.exact_share,
        "not_finite": row.accuracy.not_finite,
    }


def _finding_entry(finding: Finding) -> Document:
    return {
        "fault": finding.fault,
        "op": finding.op,
        "explanation": finding.claim,
        "report": finding.report,
        "indistinguishable": [
            {"fault": name, "explanation": explanation}
            for name, explanation in finding.indistinguishable.items()
        ],
        "dtypes": list(finding.dtypes),
        "explains": len(finding.cases),
        "failures": finding.failures,
        "cases": list(finding.cases),
        **({"tolerated": True} if finding.tolerated else {}),
        **({"tentative": True} if finding.tentative else {}),
    }


def _case_entry(stored: StoredCase, verdict: Verdict) -> Document:
    entry = {
        "id": stored.id,
        "op": stored.op,
        "dtype": stored.dtype,
        "status": verdict.status,
        "answer": verdict.answer,
        "cause": verdict.cause,
        "message": verdict.message,
        "remark": verdict.remark,
        "disputed": stored.dispute,
        "nodes": verdict.cause and node_lines(stored),
        "mismatches": [_mismatch_entry(mismatch) for mismatch in verdict.mismatches],
        "excesses": [
            vars(each) | {"measured": _number(each.measured)} for each in verdict.excesses
        ],
    }
    return {key: value for key, value in entry.items() if value}


def _mismatch_entry(mismatch: Mismatch) -> Document:
    return {
        **{key: getattr(mismatch, key) for key in _MISMATCH_KEYS},
        "error": _number(mismatch.error),
        "actual": _number(mismatch.actual),
        "expected": _number(mismatch.expected),
        "accepted": [[_number(low), _number(high)] for low, high in mismatch.accepted],
    }


def _number(value: float) -> float | str:
    return value if math.isfinite(value) else str(value)
