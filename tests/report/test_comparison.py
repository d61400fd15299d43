"""`diff` of two JSON reports."""

import itertools
import json
import shlex
import sys

import pytest

from tests.report.samples import spoil
from tests.support import CASE, COMMAND, ROOT, read_json, run_process
from verif.check.judge import Status

RELEASED = [ROOT / f"tests/suite/released/{number}/report.json" for number in (1, 2, 3)]
TEMPLATE = read_json(RELEASED[1])
ROW = TEMPLATE["accuracy"][0] | {"worst_error": 4, "mean_error": 0.1, "exact_share": 0.8}


def wrong(actual, *, count=1, status="fail", garbage=False, expected=1.0, dtype="f32"):
    unit = 2**-23 if dtype == "f32" else 1
    error = "inf" if actual == "nan" else abs(actual - expected) / unit
    mismatch = {"output": 0, "count": count, "total": 100, "index": [0], "accepted": []}
    mismatch |= {"actual": actual, "expected": expected, "error": error, "garbage": garbage}
    return {"status": status, "cause": "values", "dtype": dtype, "mismatches": [mismatch]}


def failed(cause):
    return {"status": "fail", "cause": cause}


def steps(count):
    return wrong(3 + count, expected=3, dtype="qi8")


STATES = {status.value: {"status": status.value} for status in Status} | {
    "tolerated": wrong(1.000001, status="tolerated"),
    "fail": wrong(1.001),
    "waived": wrong(1.001, status="waived"),
    "missing": {"status": "missing", "cause": "missing_output"},
    "absent": None,
}
PASS = STATES["pass"]


def report(*states, **fields):
    """Its cases are add_0, add_1 and so on, and one that passes in every report."""
    named = {f"add_{index}": state for index, state in enumerate(states) if state}
    cases = [{"id": name, "op": "add", "dtype": "f32"} | state for name, state in named.items()]
    cases.append({"id": "split_0", "op": "split", "dtype": "i8", "status": "pass"})
    counts = {status.value: sum(case["status"] == status for case in cases) for status in Status}
    return TEMPLATE | {"cases": cases, "counts": counts, "accuracy": []} | fields


@pytest.fixture
def diff(cli, tmp_path):
    def run(old, new, *options):
        (tmp_path / "old.json").write_text(json.dumps(old))
        (tmp_path / "new.json").write_text(json.dumps(new))
        return cli("diff", tmp_path / "old.json", tmp_path / "new.json", *options)

    return run


def effect(done):
    """Of a comparison in which one case at most has changed."""
    totals = done.out.splitlines()[-1]
    found = next((word for word in ("regression", "fix", "other") if word in totals), None)
    assert (done.status, done.err) == (int(found == "regression"), ""), done
    return found


@pytest.mark.parametrize(
    ("old", "regressions", "fixes"),
    [
        ("pass", "tolerated fail waived missing unproven unsupported absent", ""),
        ("tolerated", "fail waived missing unsupported absent", "pass"),
        ("fail", "missing", "pass tolerated advisory"),
        ("waived", "fail missing", "pass tolerated advisory"),
        ("missing", "", "pass tolerated"),
        ("unsupported", "fail missing", "pass tolerated"),
        ("unproven", "fail missing", "pass"),
        ("advisory", "fail waived missing", ""),
        ("absent", "fail missing", ""),
    ],
)
def test_every_pair_of_statuses(diff, old, regressions, fixes):
    expected = dict.fromkeys(STATES, "other") | {old: None}
    expected |= dict.fromkeys(regressions.split(), "regression")
    expected |= dict.fromkeys(fixes.split(), "fix")
    found = {new: effect(diff(report(STATES[old]), report(STATES[new]))) for new in STATES}
    assert found == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (failed("refused"), failed("crash"), "regression"),
        (failed("refused"), wrong(1.001), "regression"),
        (failed("not_refused"), failed("timeout"), "regression"),
        (wrong(1.1), failed("crash"), "regression"),
        (failed("refused"), wrong(9.0, status="waived"), "regression"),
        (failed("crash"), failed("refused"), "other"),
        (failed("crash"), wrong(1e30), "other"),
        (wrong(1e30), failed("crash"), "other"),
        (wrong(1.001), wrong(1.003), None),
        (wrong(1.001), wrong(1.005), "regression"),
        (wrong(1.005), wrong(1.001), "other"),
        (wrong(1.2), wrong(0.0, garbage=True), "regression"),
        (wrong(1.001), wrong("nan"), "regression"),
        (wrong(1e-6, expected=0.0), wrong(1e-2, expected=0.0), "regression"),
        (steps(2), steps(3), None),
        (steps(2), steps(40), "regression"),
        (wrong(0.0), wrong(1e30, garbage=True), None),
        (wrong(1e30), wrong("nan", count=3), None),
        (wrong(1.001), wrong(1.001, count=12), None),
        (wrong(7.0), wrong(7.0, count=90), "regression"),
        (wrong(1.001), wrong(1.001, status="tolerated"), "other"),
        (wrong(1.001), wrong(1.1, status="tolerated"), "regression"),
        (STATES["waived"], failed("stale_waiver"), "fix"),
        (PASS, failed("stale_waiver"), "other"),
        (failed("stale_waiver"), STATES["waived"], "regression"),
    ],
)
def test_failures_are_compared_beyond_noise(diff, old, new, expected):
    assert effect(diff(report(old), report(new))) == expected


def test_strictness_alone_is_no_regression(diff):
    tolerated, waived = STATES["tolerated"], STATES["tolerated"] | {"status": "waived"}
    done = diff(report(tolerated), report(tolerated, strict=True))
    assert effect(done) is None and "strictness differs: none -> --strict" in done.out
    assert effect(diff(report(tolerated), report(waived, strict=True))) == "other"
    assert effect(diff(report(waived, strict=True), report(tolerated))) == "other"
    assert effect(diff(report(None), report(tolerated, strict=True))) == "regression"


def test_a_tolerated_error_that_grows_is_worse_only_in_a_strict_run(diff):
    small, large = (wrong(1 + ulps * 2**-23, status="tolerated") for ulps in (8, 64))
    assert effect(diff(report(small), report(large))) is None
    assert effect(diff(report(small, strict=True), report(large, strict=True))) == "regression"


def test_garbage_in_a_tiny_output_may_come_near_by_chance(diff):
    near, far = steps(2), steps(100)
    assert effect(diff(report(near), report(far))) == "regression"
    near["mismatches"][0]["total"] = far["mismatches"][0]["total"] = 1
    assert effect(diff(report(near), report(far))) is None


def test_format_1_has_errors_only_in_its_worst_elements(diff):
    old = wrong(1.001)
    del old["mismatches"][0]["error"], old["mismatches"][0]["garbage"]
    first = report(old, format_version=1)
    assert effect(diff(first, report(wrong(1.002)))) is None
    assert effect(diff(first, report(wrong(1.1)))) == "regression"
    assert effect(diff(report(wrong(1.001, status="tolerated")), first)) == "other"


def test_released_reports_are_no_worse_than_each_other(cli):
    for old, new in itertools.product(RELEASED, repeat=2):
        status, out, _ = cli("diff", old, new)
        assert (status, "the suites differ" in out) == (0, old != new), out


@pytest.mark.parametrize(
    ("fields", "note", "is_comparable"),
    [
        ({"suite": TEMPLATE["suite"] | {"add": "0" * 64}}, "the suites differ in add:", False),
        ({"format": "onnx"}, "the format differs: tflite -> onnx", False),
        ({"answer": "exact"}, "the required answer differs: none -> exact", False),
        ({"device": "npu\x1b[2J\n2"}, "the device differs: litert -> npu?[2J 2", True),
        ({"tolerances": [{"reason": "x"}]}, "the device file's tolerances differ", True),
    ],
)
def test_unlike_runs_are_said_to_be(diff, fields, note, is_comparable):
    assert f"note: {note}" in diff(report(PASS), report(PASS, **fields), "-q").out
    new = report(wrong(1.1), accuracy=[ROW | {"worst_error": 99}], **fields)
    status, out, _ = diff(report(wrong(1.001), accuracy=[ROW]), new)
    assert (status == 1) == ("worst 4 -> 99" in out) == is_comparable and "\x1b" not in out


@pytest.mark.parametrize(
    ("figures", "line"),
    [
        ({"worst_error": 7, "mean_error": 0.3, "exact_share": 0.75}, None),
        ({"worst_error": 8}, "Less accurate\n  add f32: worst 4 -> 8 ulps\n"),
        ({"worst_error": 1}, "More accurate\n  add f32: worst 4 -> 1 ulps\n"),
        ({"mean_error": -0.5}, "Less accurate\n  add f32: mean +0.1 -> -0.5 ulps\n"),
        ({"exact_share": 0.5}, "Less accurate\n  add f32: exact 80% -> 50%\n"),
        ({"not_finite": 2}, "Less accurate\n  add f32: not finite 0 -> 2\n"),
    ],
)
def test_accuracy_is_listed_and_does_not_gate(diff, figures, line):
    status, out, _ = diff(report(PASS, accuracy=[ROW]), report(PASS, accuracy=[ROW | figures]))
    assert status == 0 and (line or "EQUAL") in out


def test_accuracy_of_other_cases_or_of_garbage_is_not_compared(diff):
    old, new = {"accuracy": [ROW]}, {"accuracy": [ROW | {"worst_error": 1e9}]}
    for done in (
        diff(report(PASS, failed("refused"), **old), report(PASS, PASS, **new)),
        diff(report(PASS, PASS, **old), report(PASS, PASS, **new), "--filter", "add_1"),
    ):
        assert "not compared in 1 row" in done.out and "worst" not in done.out
    assert "EQUAL" in diff(report(wrong(9.0), **old), report(wrong(1e9), **new)).out


def test_the_gravest_come_first_and_many_take_few_lines(diff):
    states = [STATES["tolerated"], None, failed("refused"), wrong(1.001), failed("crash")]
    old, new = report(*[PASS] * 505), report(*states, *[wrong(9.0)] * 500)
    lines = diff(old, new).out.splitlines()
    labels = [line[4 : line.index("]")] for line in lines if line[1:4] == ". ["]
    assert labels == [
        *("wrong values", "crash", "near miss", "missing feature"),
        *("not shown to work", "tolerated"),
    ]
    assert len(lines) < 30 and diff(old, new, "--all").out.count(": pass -> fail (values)\n") == 501


def test_selection_and_quiet(diff):
    old, new = report(PASS, PASS, failed("crash")), report(failed("crash"), None, PASS)
    totals = "2 regressions, 1 fix"
    assert diff(old, new, "-q") == (1, f"add: {totals}\nWORSE: 4 cases: {totals}\n", "")
    for options in (("--op", "split"), ("--dtype", "i8"), ("--filter", "^s", "--format", "tflite")):
        assert diff(old, new, "-q", *options) == (0, "", "")
    shards = [diff(old, new, "--all", "--shard", f"{part}/2").out for part in (1, 2)]
    assert sorted("add_0" in out for out in shards) == [False, True]
    assert diff(old, new, "--common").out.endswith("WORSE: 3 cases: 1 regression, 1 fix\n")
    diff(old, new, "--common", "--filter", "add_1").assert_error(2, "that both reports have")
    diff(old, new, "--format", "onnx").assert_error(2, "matches no case")
    diff(old, new, "--op", "splat").assert_error(2, "did you mean 'split'")
    for option in ("--tag", "--exclude-tag", "--budget"):
        diff(old, new, option, "1").assert_error(2, f"{option} needs facts")


def test_bad_reports_get_one_line(cli, diff, small_suite, tmp_path):
    good, bad = RELEASED[1], tmp_path / "bad.json"
    for content, text in [
        (good.read_bytes()[:900], "is cut short"),
        (b"", "is not an opverif report"),
        (b"[1]", "is not an opverif report"),
        (b"\xff\x00\x93", "is not an opverif report"),
        ((small_suite / "resize/manifest.json").read_bytes(), "is not an opverif report"),
        (b'<!doctype html><meta content="opverif report">', "is HTML or XML"),
    ]:
        bad.write_bytes(content)
        cli("diff", good, bad).assert_error(2, f"{bad} {text}")
    cli("diff", good, small_suite).assert_error(2, "give two JSON reports, or two suites")
    cli("diff", small_suite, good).assert_error(2, "give two JSON reports, or two suites")
    cli("diff", small_suite, small_suite, "--all").assert_error(2, "are for two reports")
    cli("diff", tmp_path / "none.json", good).assert_error(2, "cannot read")
    diff(report(), report(format_version=99)).assert_error(2, "upgrade opverif")
    diff(report(), report(PASS, cases=[])).assert_error(2, "is damaged")
    diff(report(), report({"status": "fine"})).assert_error(2, "breaks the report schema")
    diff(report(), TEMPLATE).assert_error(2, "have no case in common")
    state = wrong(2.0)
    state["mismatches"][0]["actual"] = "two"
    diff(report(), report(state)).assert_error(2, "is no number")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_report_saved_on_windows_reads_the_same(cli, tmp_path, encoding):
    (tmp_path / "saved").write_text(RELEASED[1].read_text(), encoding, newline="\r\n")
    assert cli("diff", RELEASED[1], tmp_path / "saved", "-q") == (0, "", "")


def test_a_real_regression_is_told_by_its_group(cli, diff, small_suite, results, tmp_path):
    def checked():
        cli("check", small_suite, results, "--format", "tflite", "--json", tmp_path / "r.json")
        return read_json(tmp_path / "r.json")

    old = checked()
    spoil(results)
    new = checked()
    group = {"gravity": "garbage", "title": "the grid is shifted", "operators": ["resize"]}
    group |= {"rule": "bilinear", "faults": [], "details": [], "printed": [], "links": []}
    group |= {"smallest": "other", "shrink": None, "cases": ["other", CASE]}
    rerun = shlex.join(["opverif", "check", str(small_suite), str(results), "--filter", "^other$"])
    new["groups"] = [group | {"rerun": rerun}]

    status, out, _ = diff(old, new)
    assert status == 1 and "1. [wrong values] resize: the grid is shifted (1 case)\n" in out
    assert "which: bilinear\n" in out and "2 of 256 elements are out" in out
    command = next(line for line in out.splitlines() if "rerun: " in line)
    rerun = cli(*shlex.split(command)[2:])
    assert rerun.status == 1 and "1 failed of 1 " in rerun.out
    status, out, _ = diff(new, old)
    assert status == 0 and "1 fix\n  resize: was: the grid is shifted" in out


def test_it_loads_no_framework():
    command = [sys.executable, "-X", "importtime", COMMAND[1]]
    status, _, err = run_process("diff", *RELEASED[:2], command=command)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in err.splitlines()}
    assert status == 0 and "numpy" in imported
    assert not imported & {"tensorflow", "onnx", "jsonschema", "flatbuffers", "ml_dtypes"}
