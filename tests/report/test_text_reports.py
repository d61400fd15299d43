import re
from dataclasses import replace

import jsonschema
import junitparser
import pytest
from lxml import etree

from tests.report.samples import (
    FINDING,
    GROUP,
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
from verif.report.commands import Commands
from verif.report.record import DeviceIdentity
from verif.report.terminal import summary_lines
from verif.report.wording import verdict_line


@pytest.fixture
def report(small_suite, results):
    spoil(results)
    report = checked(small_suite, results, diagnosis=Diagnosis((FINDING,), (PATTERN,), (GROUP,)))
    commands = Commands(judging=("run", "out", "--device", "npu"), shrinking=("out", "--device=x"))
    record = replace(report.record, device=DeviceIdentity("npu"))
    return replace(report, record=record, commands=commands)


def test_the_terminal_leads_with_the_groups(report):
    lines = list(summary_lines(report))
    assert lines[:2] == ["1 failure in 1 group, gravest first", ""]
    assert lines[2:4] == [
        "1. [wrong values] resize: half_pixel is ignored (1 case)",
        "    which: every model with mode = bilinear",
    ]
    assert re.fullmatch(
        r"    error: up to 409\d.\d+, in under 1% of an output's elements", lines[4]
    )
    assert lines[5:9] == [
        "    note: cannot be told apart from: the grid is shifted",
        "    fault: ignores_half_pixel",
        "    public report: https://example.org/1",
        f"    smallest: {CASE}",
    ]
    assert "worst at [0, 5, 2, 1] is 4096" in lines[9]
    assert lines[10:12] == [
        f"    rerun: opverif run out --device npu --filter '^{CASE}$'",
        f"    shrink: opverif shrink out {CASE} --device=x -o shrunk/{CASE}",
    ]
    assert lines[-1].startswith("FAIL: 1 failed of 8 that ran: 7 pass, 1 fail (")


def test_the_verdict_counts_what_did_not_run_apart(report):
    line = verdict_line(replace(every_status(report), left_out=22000))
    assert line.startswith(
        "FAIL: 2 failed of 5 that ran: 1 pass, 2 fail, 1 advisory, 1 waived; "
        "22002 did not run: 1 missing, 1 unsupported, 22000 not selected ("
    )


def test_many_groups_share_a_short_summary(report):
    groups = tuple(replace(GROUP, operators=(f"op{n}",)) for n in range(100))
    lines = list(summary_lines(replace(report, diagnosis=Diagnosis(groups=groups))))
    assert sum("rerun: " in line for line in lines) == 12
    assert (
        "40. [wrong values] op39: half_pixel is ignored (1 case); "
        "every model with mode = bilinear; fault ignores_half_pixel"
    ) in lines
    assert "... and 28 more" in lines


def test_json_holds_the_evidence(report, tmp_path):
    (tmp_path / "report.json").write_bytes(json_report.render(report))
    document = read_json(tmp_path / "report.json")
    jsonschema.validate(document, read_json(ROOT / "schemas/report.schema.json"))
    (finding,) = document["diagnosis"]
    assert (finding["fault"], finding["cases"]) == ("ignores_half_pixel", [CASE])
    assert (finding["explains"], finding["failures"]) == (1, 2)
    assert finding["indistinguishable"][0]["fault"] == "shifted"
    assert document["patterns"][0]["shared"] == ["mode = bilinear", "rank 4"]
    assert document["device"] == "npu"
    (group,) = document["groups"]
    assert (group["gravity"], group["cases"], group["smallest"]) == ("garbage", [CASE], CASE)
    assert group["largest_share"] == 2 / 256 and 4080 < group["largest_error"] < 4110


def test_junit_maps_every_status(report):
    parsed = junitparser.JUnitXml.fromstring(
        junit_report.render(replace(every_status(report), diagnosis=Diagnosis()))
    )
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
        "suite_digest": report.record.suite_digest,
        "left_out": "0",
        "strict": "false",
        "partial": "true",
        "official": "false",
    }


def test_junit_leads_with_the_groups_and_counts_each_failure_once(report):
    root = etree.fromstring(junit_report.render(report))
    text = root.findtext(f".//testcase[@name='{CASE}']/failure")
    assert "worst at [0, 5, 2, 1] is 4096" in text and f"--filter '^{CASE}$'" in text
    assert text.startswith("[wrong values] resize: half_pixel is ignored")
    assert [suite.get("name") for suite in root] == ["opverif", "resize"]
    assert all("fault: ignores_half_pixel" in suite.findtext("system-out") for suite in root)
    assert (root.get("tests"), root.get("failures")) == ("8", "1")


def test_junit_is_red_when_nothing_passed(report):
    report = replace(with_verdicts(report, Verdict(Status.UNSUPPORTED)), diagnosis=Diagnosis())
    content = junit_report.render(report)
    assert junitparser.JUnitXml.fromstring(content).errors == 1


def test_junit_survives_any_text(report):
    root = etree.fromstring(junit_report.render(hostile(report)))
    assert root.find(".//failure").get("message") == MARKUP + "��[31m��\u2028 é😀"
    flood = "".join(map(chr, range(0x10000))) * 200
    flooded = replace(with_verdicts(report, failure("crash", flood)), diagnosis=Diagnosis())
    root = etree.fromstring(junit_report.render(flooded))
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
