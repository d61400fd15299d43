from dataclasses import replace

import jsonschema
import junitparser
import pytest
from lxml import etree

from tests.report.samples import (
    FINDING,
    MARKUP,
    PATTERN,
    checked,
    every_status,
    hostile,
    spoil,
    with_verdicts,
)
from tests.support import CASE, ROOT, read_json, system_tool
from verif.check.judge import Status, Verdict, failure
from verif.diagnose.findings import Diagnosis
from verif.report import json_report, junit_report
from verif.report.terminal import summary_lines


@pytest.fixture
def report(small_suite, results):
    spoil(results)
    return checked(small_suite, results, diagnosis=Diagnosis((FINDING,), (PATTERN,)), device="npu")


def test_the_terminal_gives_the_diagnosis_between_failures_and_verdict(report):
    lines = list(summary_lines(report))
    assert lines[0] == f"FAIL {CASE}"
    assert lines[3:12] == [
        "Diagnosis of resize",
        "  half_pixel is ignored: explains 1 of 2 failures",
        "      fault ignores_half_pixel, in f32, qi8",
        "      cannot be told apart from: shifted",
        "      public report: https://example.org/1",
        "  no known fault explains 1 of 2 failures",
        "  failing cases share: mode = bilinear; rank 4",
        f"  smallest: {CASE}",
        "  rerun: opverif check a b",
    ]
    assert lines[-1].startswith("FAIL: ")


@pytest.mark.parametrize(("unexplained", "said"), [(2, True), (0, False)])
def test_the_terminal_says_when_no_fault_fits(report, unexplained, said):
    diagnosis = Diagnosis((), (replace(PATTERN, unexplained=unexplained),))
    lines = list(summary_lines(replace(report, diagnosis=diagnosis)))
    assert ("  no known fault explains the 2 failures" in lines) == said


def test_many_operators_share_a_short_summary(report):
    ops = [f"op{n}" for n in range(40)]
    stored, verdict = report.failures[0]
    verdict = replace(verdict, accuracy=None)
    verdicts = [(replace(stored, op=op, id=f"{op}_{n}"), verdict) for op in ops for n in range(30)]
    findings = tuple(replace(FINDING, op=op) for op in ops[:39])
    patterns = tuple(replace(PATTERN, op=op, unexplained=2) for op in ops)
    report = replace(report, verdicts=verdicts, diagnosis=Diagnosis(findings, patterns))
    lines = list(summary_lines(report))
    assert [line for line in lines if line[:5] == "FAIL "] == [f"FAIL {op}_0" for op in ops[:20]]
    assert f"  op38: half_pixel is ignored: explains 1 of 2 failures ({FINDING.fault})" in lines
    assert "  op39: no known fault explains the 2 failures" in lines
    assert len(lines) < 200


def test_json_holds_the_evidence(report, tmp_path):
    (tmp_path / "report.json").write_bytes(json_report.render(every_status(report)))
    document = read_json(tmp_path / "report.json")
    jsonschema.validate(document, read_json(ROOT / "schemas/report.schema.json"))
    (finding,) = document["diagnosis"]
    assert (finding["fault"], finding["cases"]) == ("ignores_half_pixel", [CASE])
    assert (finding["explains"], finding["failures"]) == (1, 2)
    assert finding["indistinguishable"][0]["fault"] == "shifted"
    assert document["patterns"][0]["shared"] == ["mode = bilinear", "rank 4"]
    assert document["device"] == "npu"


def test_junit_maps_every_status(report):
    parsed = junitparser.JUnitXml.fromstring(junit_report.render(every_status(report)))
    (suite,) = parsed
    assert [[(type(r).__name__, r.message) for r in case.result] for case in suite] == [
        [],
        [("Failure", "signal 11")],
        [("Error", "nothing there")],
        [("Skipped", "advisory: ran it")],
        [("Skipped", "unsupported: no qi8")],
        [("Skipped", "waived: erratum 7")],
        [("Failure", "passes now")],
    ]
    assert (suite.tests, suite.failures, suite.errors, suite.skipped) == (7, 2, 1, 3)
    assert (parsed.tests, parsed.failures, parsed.errors) == (7, 2, 1)
    facts = {entry.name: entry.value for entry in suite.properties()}
    assert "partial: the suite was generated with" in facts.pop("caveats")
    assert facts == {
        "suite": report.digests["resize"],
        "device": "npu",
        "left_out": "0",
        "strict": "false",
        "partial": "true",
        "official": "false",
    }


def test_junit_carries_the_diagnosis(report):
    root = etree.fromstring(junit_report.render(report))
    text = root.findtext(f".//testcase[@name='{CASE}']/failure")
    assert "worst at [0, 5, 2, 1] is 4096" in text and "fault ignores_half_pixel" in text
    assert "rerun: opverif check a b" in root.findtext("testsuite/system-out")


def test_junit_is_red_when_nothing_passed(report):
    content = junit_report.render(with_verdicts(report, Verdict(Status.UNSUPPORTED)))
    assert junitparser.JUnitXml.fromstring(content).errors == 1


def test_junit_survives_any_text(report):
    root = etree.fromstring(junit_report.render(hostile(report)))
    assert root.find(".//failure").get("message") == MARKUP + "��[31m��\u2028 é😀"
    flood = "".join(map(chr, range(0x10000))) * 200
    root = etree.fromstring(junit_report.render(with_verdicts(report, failure("crash", flood))))
    assert "ABC" in root.findtext(".//failure")


@pytest.mark.parametrize("option", ["--json", "--junit", "--html"])
def test_a_report_replaces_only_a_report(cli, small_suite, results, tmp_path, option):
    path = tmp_path / "report"
    assert cli("check", small_suite, results, option, path).status == 0
    passing = path.read_bytes()
    spoil(results)
    assert cli("check", small_suite, results, option, path).status == 1
    assert path.read_bytes() != passing
    path.write_text("<html>mine</html>")
    cli("check", small_suite, results, option, path).assert_error(2, "not an opverif report")


@pytest.mark.parametrize(("ci", "outcome"), [("true", pytest.fail), ("", pytest.skip)])
def test_only_ci_insists_on_system_tools(monkeypatch, tmp_path, ci, outcome):
    monkeypatch.setenv("CI", ci)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises((pytest.fail.Exception, pytest.skip.Exception)) as raised:
        system_tool("chromium")
    assert raised.type is outcome.Exception
