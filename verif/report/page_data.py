"""What the HTML report's scripts are given. `page/data.js` unpacks it."""

import json
from collections import defaultdict

from verif.check.datasheet import Row
from verif.check.judge import Status, Verdict
from verif.core.dtypes import DType
from verif.diagnose.findings import Finding, Group
from verif.report.commands import only
from verif.report.layers import LayerResult
from verif.report.model import Report
from verif.report.node_lines import node_lines
from verif.report.page_record import record_data
from verif.report.pictures import can_picture, picture
from verif.report.wording import GRAVITY_WORDS, caveats, exact_text, group_facts, reasons
from verif.suite.schema import Document
from verif.suite.source_model import origin_entry

MOST_PICTURES = 2000


def page_data(report: Report) -> Document:
    diagnosis = report.diagnosis
    groups = {str(number): group for number, group in enumerate(diagnosis.groups, 1)}
    groups |= {f"T{number}": group for number, group in enumerate(diagnosis.tolerated_groups, 1)}
    return {
        "caveats": caveats(report),
        "record": record_data(report),
        "strict": report.terms.strict,
        "statuses": list(Status),
        "dtypes": list(DType),
        "commands": _command_templates(report),
        "groups": [_group(key, group, report) for key, group in groups.items()],
        "findings": list(map(_finding, diagnosis.findings)),
        "layers": [_layer(layer, layer is report.first_wrong_layer) for layer in report.layers],
        "accuracy": list(map(_accuracy, report.accuracy)),
        **_cases(report, groups),
        "pictures": _pictures(report, {group.cases[0] for group in groups.values()}),
        "most_pictures": MOST_PICTURES,
    }


def _command_templates(report: Report) -> Document:
    """The commands of a made-up case. No real id needs quoting, so any can take its place."""
    made_up = f"case.{report.record.suite_digest}"
    return {
        "id": made_up,
        "filter": only(made_up),
        "rerun": report.commands.rerun(made_up),
        "shrink": report.commands.shrink(made_up),
    }


def _group(key: str, group: Group, report: Report) -> Document:
    return {
        "key": key,
        "gravity": GRAVITY_WORDS[group.gravity],
        "rank": group.gravity.rank,
        "title": group.title,
        "operators": group.operators,
        "size": len(group.cases),
        "rule": group.rule,
        "facts": list(group_facts(group, report)),
        "faults": group.faults,
        "links": group.links,
        "printed": group.printed,
        "smallest": group.cases[0],
    }


def _finding(finding: Finding) -> Document:
    return {
        "fault": finding.fault,
        "claim": finding.claim,
        "twins": dict(finding.indistinguishable),
    }


def _layer(layer: LayerResult, is_first_wrong: bool) -> Document:
    entry = origin_entry(layer.origin) | {"status": layer.status, "message": layer.message}
    if error := layer.error:
        entry |= {"worst": error.accuracy.worst, "unit": error.unit, "exact": exact_text(error)}
    return entry | {"id": layer.case, "wrong": layer.is_wrong, "first": is_first_wrong}


def _accuracy(row: Row) -> Document:
    return {
        "op": row.op,
        "dtype": row.dtype,
        "unit": row.unit,
        "cases": row.cases,
        "worst": row.accuracy.worst,
        "worst_case": row.worst_case,
        "mean": row.accuracy.mean,
        "exact": exact_text(row),
        "not_finite": row.accuracy.not_finite,
    }


def _cases(report: Report, groups: dict[str, Group]) -> Document:
    """Most cases differ only in their ids, so each is an id and a position in `outcomes`."""
    group_of = {case_id: key for key, group in groups.items() for case_id in group.cases}
    findings_of = defaultdict(list)
    for position, finding in enumerate(report.diagnosis.findings):
        for case_id in finding.cases:
            findings_of[case_id].append(position)
    positions: dict[str, int] = {}
    cases = []
    for stored, verdict in report.verdicts:
        outcome = {
            "op": stored.op,
            "dtype": stored.dtype,
            "status": verdict.status,
            "failed": verdict.ran_and_fails(report.terms.strict),
            "cause": verdict.cause,
            "answer": verdict.answer,
            "reasons": reasons(stored, verdict),
            "printed": verdict.printed,
            "nodes": verdict.cause and node_lines(stored),
            "group": group_of.get(stored.id),
            "findings": findings_of.get(stored.id),
            "waiver": None if verdict.waiver is None else str(verdict.waiver + 1),
            "error": _error(verdict),
            "can_picture": can_picture(verdict),
        }
        text = json.dumps({key: value for key, value in outcome.items() if value})
        cases.append((stored.id, positions.setdefault(text, len(positions))))
    return {"cases": cases, "outcomes": list(map(json.loads, positions))}


def _error(verdict: Verdict) -> list[str] | None:
    """The distance and relative size of the worst output's error, and the largest wrong share.

    They are text because JSON has no infinity.
    """
    if not verdict.mismatches:
        return None
    worst = max(verdict.mismatches, key=lambda mismatch: mismatch.relative)
    share = max(mismatch.share for mismatch in verdict.mismatches)
    return [json.dumps(worst.distance), json.dumps(worst.relative), json.dumps(share)]


def _pictures(report: Report, examples: set[str]) -> dict[str, Document | None]:
    """Each group's smallest case comes first, then the smallest failures."""
    wrong = [pair for pair in report.verdicts if can_picture(pair[1])]
    wrong.sort(
        key=lambda pair: (pair[0].id not in examples, not pair[1].is_failure, pair[0].case.elements)
    )
    return {
        stored.id: picture(stored, verdict, report.results)
        for stored, verdict in wrong[:MOST_PICTURES]
    }
