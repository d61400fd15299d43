"""The `--junit` report: a test suite for each operator, and a test case for each case."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from verif.check.judge import Status, Verdict
from verif.core.dag import GRAPH
from verif.diagnose.findings import Group
from verif.report.model import Report
from verif.report.node_lines import node_lines
from verif.report.wording import (
    accuracy_text,
    caveats,
    group_heading,
    group_lines,
    reasons,
    remarks,
    verdict_line,
)
from verif.suite.read import StoredCase
from verif.suite.report_file import REPORT_MARK

# XML 1.0 cannot hold these characters, not even as references.
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Common parsers refuse a document with a text or attribute of ten megabytes.
_TEXT_LIMIT = 100_000
_OPERATORS = 4


def render(report: Report) -> bytes:
    root = Element("testsuites", name=REPORT_MARK)
    _add_overview(root, report)
    groups = (*report.diagnosis.groups, *report.diagnosis.tolerated_groups)
    group_of = {case_id: group for group in groups for case_id in group.cases}
    suites: dict[str, Element] = {}
    filed = {group: _suites_of(group, report) for group in groups}
    failing = (op for group in report.diagnosis.groups for op in filed[group])
    for op in dict.fromkeys((*failing, *(stored.op for stored, _ in report.verdicts))):
        suites[op] = _add_suite(root, op, report)
    for stored, verdict in report.verdicts:
        _add_case(suites[stored.op], stored, verdict, group_of.get(stored.id), report)
    for op, suite in suites.items():
        _add_groups(suite, [group for group in groups if op in filed[group]], report)
    for element in (root, *root):
        for total, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            element.set(total, str(len(element.findall(f".//{tag}"))))
    for suite in root:
        suite.set("skipped", str(len(suite.findall(".//skipped"))))
    indent(root)
    content: bytes = tostring(root, "utf-8", xml_declaration=True)
    return content + b"\n"


def _suites_of(group: Group, report: Report) -> list[str]:
    """Those that hold its cases. Graphs have one, whatever their operators."""
    own = {report.judged[case_id][0].op for case_id in group.cases}
    return [op for op in (*group.operators, GRAPH) if op in own]


def _add_overview(root: Element, report: Report) -> None:
    """Leads a failed run. The groups are no tests, so that each failure counts once."""
    if report.diagnosis.groups:
        suite = SubElement(root, "testsuite", name="opverif")
        _add_groups(suite, report.diagnosis.groups, report, verdict_line(report))
    elif not (report.passed or report.failures or report.missing):
        # Skipped tests alone would look like success.
        suite = SubElement(root, "testsuite", name="opverif")
        case = SubElement(suite, "testcase", classname="opverif", name="some case passes")
        SubElement(case, "error", type="nothing_passed", message=verdict_line(report))


def _add_groups(suite: Element, groups: Sequence[Group], report: Report, *opening: str) -> None:
    lines = list(opening)
    for group in groups:
        lines += [group_heading(group), *(f"    {line}" for line in group_lines(group, report))]
    if lines:
        SubElement(suite, "system-out").text = _legal("\n".join(lines))


def _add_suite(root: Element, op: str, report: Report) -> Element:
    suite = SubElement(root, "testsuite", name=op, timestamp=report.record.date)
    properties = SubElement(suite, "properties")
    facts = {
        "suite": report.digests[op],
        "device": report.device,
        "device_version": report.record.device.version,
        "suite_digest": report.record.suite_digest,
        "format": report.terms.format,
        "answer": report.terms.answer,
        "left_out": str(report.left_out),
        "strict": str(report.terms.strict).lower(),
        "partial": str(bool(report.standing.partial)).lower(),
        "official": str(report.standing.unofficial is None).lower(),
        "caveats": "\n".join(caveats(report)),
        **{
            f"accuracy.{row.dtype}.{row.unit}": accuracy_text(row)
            for row in report.accuracy
            if row.op == op
        },
    }
    for name, value in facts.items():
        if value:
            SubElement(properties, "property", name=name, value=_legal(value))
    return suite


def _add_case(
    suite: Element, stored: StoredCase, verdict: Verdict, group: Group | None, report: Report
) -> None:
    case = SubElement(suite, "testcase", classname=f"{stored.op}.{stored.dtype}", name=stored.id)
    if verdict.fails(report.terms.strict):
        tag = "error" if verdict.status is Status.MISSING else "failure"
        outcome = SubElement(case, tag, type=verdict.cause or verdict.status)
        outcome.set("message", _legal(verdict.message or verdict.status))
        lines = [group_heading(group, _OPERATORS)] if group else []
        lines += [*reasons(stored, verdict), *verdict.printed, *node_lines(stored)]
        lines.append(f"rerun: {report.commands.rerun(stored.id)}")
        outcome.text = _legal("\n".join(lines))
    elif verdict.status is not Status.PASS:
        message = ": ".join(filter(None, [verdict.status, verdict.message]))
        SubElement(case, "skipped", message=_legal("; ".join([message, *remarks(stored, verdict)])))


def _legal(text: str) -> str:
    return _FORBIDDEN.sub("\N{REPLACEMENT CHARACTER}", text[:_TEXT_LIMIT])
