"""The `--junit` report: a test suite for each operator, and a test case for each case."""

import re
from collections import defaultdict
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from verif.check.judge import Status, Verdict
from verif.diagnose.findings import Finding
from verif.report.model import Report
from verif.report.wording import (
    accuracy_text,
    caveats,
    diagnosis_lines,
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


def render(report: Report) -> bytes:
    root = Element("testsuites", name=REPORT_MARK)
    findings: dict[str, list[Finding]] = defaultdict(list)
    for finding in report.diagnosis.findings:
        for case_id in finding.cases:
            findings[case_id].append(finding)
    suites: dict[str, Element] = {}
    for stored, verdict in report.verdicts:
        if stored.op not in suites:
            suites[stored.op] = _add_suite(root, stored.op, report)
        _add_case(suites[stored.op], stored, verdict, findings[stored.id], report.terms.strict)
    diagnosed: dict[str, list[str]] = defaultdict(list)
    for diagnosis in report.diagnoses:
        diagnosed[diagnosis.pattern.op] += diagnosis_lines(diagnosis)
    for op, lines in diagnosed.items():
        SubElement(suites[op], "system-out").text = _legal("\n".join(lines))
    if not report.passed and not report.failures:
        # Skipped tests alone would look like success.
        suite = SubElement(root, "testsuite", name="opverif")
        case = SubElement(suite, "testcase", classname="opverif", name="some case passes")
        SubElement(case, "error", type="nothing_passed", message=verdict_line(report))
    for element in (root, *root):
        for total, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            element.set(total, str(len(element.findall(f".//{tag}"))))
    for suite in root:
        suite.set("skipped", str(len(suite.findall(".//skipped"))))
    indent(root)
    content: bytes = tostring(root, "utf-8", xml_declaration=True)
    return content + b"\n"


def _add_suite(root: Element, op: str, report: Report) -> Element:
    suite = SubElement(root, "testsuite", name=op)
    properties = SubElement(suite, "properties")
    facts = {
        "suite": report.digests[op],
        "device": report.device,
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
    suite: Element, stored: StoredCase, verdict: Verdict, findings: list[Finding], strict: bool
) -> None:
    case = SubElement(suite, "testcase", classname=f"{stored.op}.{stored.dtype}", name=stored.id)
    if verdict.fails(strict):
        tag = "error" if verdict.status is Status.MISSING else "failure"
        outcome = SubElement(case, tag, type=verdict.cause or verdict.status)
        outcome.set("message", _legal(verdict.message or verdict.status))
        faults = [f"fault {finding.fault}: {finding}" for finding in findings]
        outcome.text = _legal("\n".join([*reasons(stored, verdict), *faults]))
    elif verdict.status is not Status.PASS:
        message = ": ".join(filter(None, [verdict.status, verdict.message]))
        SubElement(case, "skipped", message=_legal("; ".join([message, *remarks(stored, verdict)])))


def _legal(text: str) -> str:
    return _FORBIDDEN.sub("\N{REPLACEMENT CHARACTER}", text[:_TEXT_LIMIT])
