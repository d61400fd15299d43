"""Capabilities and waivers."""

import os
import tomllib
from dataclasses import replace
from pathlib import Path

import jsonschema
import numpy as np
import pytest

from tests.support import CASE, INTEGER_CASE, ROOT, read_json, run_process
from verif.check.device_toml import parse_device_file, read_device_file
from verif.core.attributes import Untyped
from verif.suite.read import open_suite

FILE = ("--device-file", "npu.toml")
RESIZE = "[capabilities.operators.resize]\n"
WAIVER = '[[waivers]]\nreason = "erratum 12"\n'
TOLERANCE = '[[tolerances]]\nreason = "a table"\n'


def declare(text):
    Path("npu.toml").write_bytes(text.encode())


@pytest.mark.parametrize(
    ("text", "supported"),
    [
        ("", 8),
        ('capabilities.types = ["f32"]', 4),
        (f'capabilities.types = ["i8"]\n{RESIZE}types = ["qi8"]', 4),
        ("[capabilities.operators.split]\nattributes.count = [2]", 0),
        (RESIZE + "attributes.align_corners = [false]", 4),
        (RESIZE + 'attributes.mode = ["nearest"]', 0),
        (RESIZE + "attributes.antialias = [1]", 8),
        (RESIZE + "attributes.size = { min = 8, max = 8 }", 8),
        (RESIZE + "attributes.size = { max = 7 }", 0),
        (RESIZE + "attributes.size = [[8, 8]]", 8),
        (RESIZE + "attributes.size = [[8, 4]]", 0),
        ("capabilities = { max_rank = 4, max_dimension = 8, max_elements = 256 }", 8),
        ("capabilities.max_rank = 3", 0),
        ("capabilities.max_dimension = 7", 0),
        ("capabilities.max_elements = 255", 0),
    ],
)
def test_unsupported_cases_are_not_run_and_do_not_pass(bench, text, supported):
    declare(text)
    assert bench.run(*FILE).status == (0 if supported else 1)
    assert len(bench.calls) == supported
    assert list(bench.exceptions.values()) == [("unsupported", None)] * (8 - supported)
    verdicts = bench.cases
    assert bench.check(*FILE).status == (0 if supported else 1) and bench.cases == verdicts


@pytest.mark.parametrize(
    ("allowed", "value", "supported", "waived"),
    [
        ("[1.3]", 1.2999999523162842, True, True),
        ("[1.2999999523162842]", 1.3, True, True),
        ("{ min = 1.3 }", 1.2999999523162842, True, True),
        ("[1.3]", 1.3000001, False, False),
        ("[[[0, 1], [2, 0]]]", ((0, 1), (2, 0)), True, True),
        ("[[[0, 1], [2, 0]]]", ((2, 0), (0, 1)), False, False),
        ("[1]", (), True, False),
        ("[[1]]", (), True, False),
        ("[[]]", (), True, True),
    ],
)
def test_reals_nested_lists_and_empty_lists(small_suite, allowed, value, supported, waived):
    limit = f"attributes.a = {allowed}\n"
    declared = parse_device_file(f"{RESIZE}{limit}{WAIVER}{limit}".encode())
    stored = open_suite(small_suite).select()[0]
    vars(stored)["case"] = case = replace(stored.case, attributes=Untyped(a=value))
    assert (declared.gap(stored) is None, declared.waivers[0].covers(case)) == (supported, waived)


def test_only_operators_whose_attributes_are_limited_have_their_cases_listed(tmp_path):
    path = tmp_path / "npu.toml"
    path.write_text(f"[capabilities.operators.split]\n{RESIZE}attributes.a = [1]")
    catalogue = {"resize": lambda: [{"a": 1}], "split": pytest.fail, "add": pytest.fail}
    assert read_device_file(path, [], lambda: catalogue).capabilities
    path.write_text(f"{WAIVER}attributes.a = [1]")
    assert read_device_file(path, [], lambda: {"resize": catalogue["resize"]}).waivers


@pytest.mark.parametrize(("dtype", "is_warned"), [("bool", True), ("qi8", False)])
def test_a_claim_that_nothing_tests_is_pointed_out(cli, small_suite, results, dtype, is_warned):
    path = results / "npu.toml"
    path.write_text(f'capabilities.types = ["{dtype}"]\n{RESIZE}')
    done = cli("check", small_suite, results, FILE[0], path)
    assert ("claims resize, but no selected case fits it: type" in done.err) == is_warned


def test_a_waiver_holds_only_while_its_case_fails_in_its_way(bench):
    declare(f'{WAIVER}cases = ["{CASE}"]\ncause = "crash"')
    bench.plant(CASE, "1 / 0")
    assert bench.run(*FILE).status == 0 and bench.exceptions == {CASE: ("waived", "crash")}
    assert "erratum 12" in bench.cases[CASE]["message"]
    assert bench.run(*FILE, "--filter", f"{CASE}$").status == 1, "nothing passed"
    Path("res", CASE, "crashed.txt").unlink()
    assert bench.check(*FILE).status == 1 and bench.cases[CASE]["status"] == "missing"
    bench.plant(CASE, "result = job.inputs")
    assert bench.run(*FILE).status == 1 and bench.exceptions == {CASE: ("fail", "shape")}
    bench.mend(CASE)
    assert bench.run(*FILE).status == 1 and bench.exceptions == {CASE: ("fail", "stale_waiver")}


def test_a_waiver_covers_the_cases_that_satisfy_all_its_keys(bench):
    keys = 'op = "resize"\ntypes = ["qi8"]\nfilter = "half1"\nattributes.align_corners = [false]\n'
    declare(f'{WAIVER}{keys}{WAIVER}op = "resize"\nattributes.antialias = [0]')
    bench.run(*FILE)
    assert list(bench.exceptions) == [INTEGER_CASE]


@pytest.mark.parametrize("own", [None, "\ufeff# Ours é\r\n[capabilities]\r\nmax_rank = 4 # no end"])
def test_written_waivers_hold_once_their_reasons_are_replaced(bench, own):
    if own:
        declare(own)
    bench.plant(CASE, r"""raise ValueError('"\\ \x7f \U0001f600\n[x]')""")
    bench.plant(INTEGER_CASE, "result = job.inputs")
    assert bench.run(*FILE, "--write-waivers").status == 1
    written = Path("npu.toml").read_bytes()
    assert written.startswith((own or "").encode())
    assert bench.run(*FILE, "--write-waivers").status == 1, "the reasons are placeholders"
    assert Path("npu.toml").read_bytes() == written
    Path("npu.toml").write_bytes(written := written.replace(b"Not reviewed yet", b"Erratum"))
    assert bench.run(*FILE, "--write-waivers").status == 0
    assert bench.exceptions == {CASE: ("waived", "crash"), INTEGER_CASE: ("waived", "shape")}
    assert Path("npu.toml").read_bytes() == written
    schema = read_json(ROOT / "schemas/device.schema.json")
    jsonschema.validate(tomllib.loads(written.decode("utf-8-sig")), schema)


@pytest.mark.parametrize(
    ("ceiling", "status"),
    [
        ("max_error = 3\nmax_share = 0.008", "waived"),
        ("max_error = 2.9", "fail"),
        ("max_share = 0.007", "fail"),
    ],
)
def test_a_ceiling_is_inclusive(cli, small_suite, results, ceiling, status):
    values = np.load(output := results / INTEGER_CASE / "output_0.npy")
    values.flat[np.flatnonzero(values < 100)[:2]] += 3
    np.save(output, values)
    (path := results / "npu.toml").write_text(f'{WAIVER}cases = ["{INTEGER_CASE}"]\n{ceiling}')
    cli("check", small_suite, results, FILE[0], path, "--json", results / "report.json")
    cases = read_json(results / "report.json")["cases"]
    assert [case["status"] for case in cases if case["status"] != "pass"] == [status]


def test_a_reason_prints_on_any_terminal(small_suite, results, tmp_path):
    path = tmp_path / "npu.toml"
    path.write_text('[[waivers]]\nreason = "Zoë"\nop = "resize"', encoding="utf-8")
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    _, out, err = run_process("check", small_suite, results, FILE[0], path, env=ascii_only)
    assert "or remove it: Zo\\xeb" in out and not err


def test_a_file_that_cannot_take_waivers_is_left_alone(bench):
    declare("waivers = []\n")
    bench.plant(CASE, "1 / 0")
    bench.run(*FILE, "--write-waivers", "-q").assert_error(2, "cannot add [[waivers]]")
    assert Path("npu.toml").read_text() == "waivers = []\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[capabilites]", "did you mean 'capabilities'?"),
        ("capabilities.max_element = 1", "did you mean 'max_elements'?"),
        ("capabilities.max_rank = true", "capabilities.max_rank must be integer"),
        ('capabilities.types = ["F32"]', "in lower case"),
        ('capabilities.types = ["fp32"]', "did you mean 'f32'?"),
        ("[capabilities.operators.resise]", "did you mean 'resize'?"),
        ("[capabilities.operators.splt]", "did you mean 'split'?"),
        ("[capabilities.operators.relu0to1]", "did you mean 'relu0To1'?"),
        ("capabilities.operators.relu0To1.attributes.a = [1]", "relu0To1 has no attributes"),
        (RESIZE + 'type = ["f32"]', "did you mean 'types'?"),
        (RESIZE + "attributes.halfpixel = [true]", "did you mean 'half_pixel'?"),
        (RESIZE + 'attributes.half_pixel = ["true"]', "'true' is text"),
        (RESIZE + 'attributes.mode = ["linaer"]', "did you mean 'linear'?"),
        (RESIZE + "attributes.mode = { max = 1 }", "not a range"),
        (RESIZE + "attributes.size = { maxi = 1 }", "did you mean 'max'?"),
        (RESIZE + "attributes.size = { min = 2, max = 1 }", "is empty"),
        ('[[waivers]]\nreasn = "x"\nop = "resize"', "did you mean 'reason'?"),
        ('[[waivers]]\nop = "resize"', "must contain ['reason']"),
        ('[[waivers]]\nreason = " "\nop = "resize"', "waivers[0].reason is blank"),
        (WAIVER, "needs cases"),
        (WAIVER + 'filter = "("', "not a regular expression"),
        (WAIVER + 'filter = "(.*)*x"', "waivers[0].filter is"),
        (WAIVER + 'op = "resize"\nmax_error = nan', "ceiling that is not a number"),
        (WAIVER + 'op = "resize"\nmax_share = 50', "max_share must be smaller"),
        (WAIVER + "max_error = 1", "needs cases"),
        (TOLERANCE, "needs absolute, relative, ulps or steps"),
        (TOLERANCE + "ulps = inf", "must be finite"),
        (TOLERANCE + "absolute = nan", "must be finite"),
        (TOLERANCE + "steps = -1", "steps must be bigger"),
        (TOLERANCE + "relative = 1", "relative must be smaller"),
        (TOLERANCE + "ulp = 1", "did you mean 'ulps'?"),
        (TOLERANCE + 'ulps = 1\nop = "resise"', "did you mean 'resize'?"),
        ("[[tolerances]]\nulps = 1", "must contain ['reason']"),
        ("capabilities.dynamic_shape = false", "did you mean 'dynamic_shapes'?"),
        ('capabilities.refusals = "no"', "refusals must be boolean"),
        ('capabilities.special_values = ["infinities"]', "did you mean 'infinity'?"),
        ('capabilities.special_values = ["NaN"]', "in lower case"),
        ('capabilities.tosa_profiles = ["PRO-INT", "ext-int16"]', "in upper case"),
        ('capabilities.tosa_profiles = ["EXT-INT16"]', "needs a profile"),
        (RESIZE + 'attributes.mode = "nearest"', 'a list, a range or "default"'),
        ('[[capabilities.operators.resize]]\ntype = ["f32"]', "did you mean 'types'?"),
        ("[[capabilities.operators.resize]]\nattributes.mod = [1]", "did you mean 'mode'?"),
        ('[[limits]]\noperators = ["resize"]', "limits nothing"),
        ("[[limits]]\nsupported = false", "needs operators, for_types or filter"),
        ('[[limits]]\nfilter = "("\nsupported = false', "limits[0].filter is not"),
        ('[[limits]]\noperators = ["resize"]\nsupported = true', "can only be false"),
        ('[[limits]]\noperators = ["splt"]\nmax_rank = 1', "did you mean 'split'?"),
        ("a = " + "[" * 40 + "]" * 40, "nested past the limit"),
        (WAIVER + 'op = "Resize"', "did you mean 'resize'?"),
        ("types = [", "not TOML"),
    ],
)
def test_a_slip_is_an_error(bench, text, message):
    declare(text)
    bench.run(*FILE).assert_error(2, message)


def test_check_writes_the_waivers_that_run_does(bench):
    bench.plant(INTEGER_CASE, "result = job.inputs")
    assert bench.run("--device-file", "ran.toml", "--write-waivers").status == 1
    assert bench.check(*FILE, "--write-waivers").status == 1
    assert INTEGER_CASE in Path("npu.toml").read_text() == Path("ran.toml").read_text()


def test_a_device_that_needs_a_model_is_not_failed_for_the_missing_format(real_bench):
    done = real_bench.cli("run", real_bench.suite, "--device", "npu:run", "-o", "res", "-q")
    done.assert_error(2, "name its format with --format")
