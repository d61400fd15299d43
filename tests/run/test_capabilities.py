"""Which cases a device file's limits leave out, and the limits that `run` proposes."""

import tomllib
from dataclasses import replace
from pathlib import Path

import jsonschema
import pytest

from tests.support import CASE, INTEGER_CASE, ROOT, InProcess, read_json, write_ideal_results
from verif.check.device_toml import parse_device_file
from verif.check.judge import Status, Verdict, failure
from verif.core.selection import Selection
from verif.generate.pipeline import generate
from verif.generate.plan import Request, plan
from verif.run.capabilities import append_limits
from verif.suite.read import open_suite

IDS = {
    "plain": "add_15x17_f32_with15x17",
    "relu": "add_15x17_f32_with15x17_relu",
    "relu6": "add_15x17_f32_with15x17_relu6",
    "qi16": "add_15x17_qi16_with15x17",
    "qi16_relu": "add_15x17_qi16_with15x17_relu",
    "empty": "add_0x3_f32_with3",
    "dynamic": "add_5x3_f32_with5x3_dynamic0",
    "rank5": "add_2x3x2x3x2_f32_with2x3x2x3x2",
    "broadcast5": "add_2x1x3x1x2_f32_with3x1x2x2",
    "f16": "add_15x17_f16_with15x17",
    "refusal": "add_2x6_f32_with2x3_refusal",
    "extremes": "add_24x24_f32_with24x24_extremes",
    "fed": "reshape_2x3x4_f32_shape8.3_fedi64",
    "special": "reshape_6x10_f32_shape4.15_special",
    "subnormal": "reshape_6x10_f32_shape4.15_extremes",
    "per_axis": "dequantize_4x4x4_qi8_to_f16_axis1",
    "overflow": "dequantize_4x8_qi8_to_f16_scale1000_extremes",
    "both_flags": "resize_1x4x4x4_f32_nearest_align1_half1_scale2",
    "bilinear16": "resize_1x4x4x4_qi16_bilinear_align0_half0_scale2",
    "nearest16": "resize_1x4x4x4_qi16_nearest_align0_half0_scale2",
    "bilinear8": "resize_1x4x4x4_qi8_bilinear_align0_half0_scale2",
}
ADDS = " ".join(name for name, case_id in IDS.items() if case_id.startswith("add"))
RESIZE = "[[capabilities.operators.resize]]\n"
FILE = ("--device-file", "npu.toml")
RELEASED = ROOT / "tests/suite/released/1/suite"


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("features")
    ops, pattern = ("add", "reshape", "dequantize", "resize"), f"^({'|'.join(IDS.values())})$"
    request = Request(
        Selection(ops, ("tflite", "onnx", "tosa"), pattern=pattern), 42, witnessed=False
    )
    generate(request, plan(request), folder, InProcess())
    by_id = {stored.id: stored for stored in open_suite(folder).select()}
    return {name: by_id[case_id] for name, case_id in IDS.items()}


def left_out(cases, text, format_name=None):
    declared = replace(parse_device_file(text.encode()), format=format_name)
    return {name for name, stored in cases.items() if declared.gap(stored)}


@pytest.mark.parametrize(
    ("limit", "names"),
    [
        ("dynamic_shapes = false", "dynamic fed"),
        ("dynamic_shapes = true", ""),
        ("empty_tensors = false", "empty"),
        ("runtime_parameters = false", "fed"),
        ("noncanonical_forms = false", "both_flags"),
        ("refusals = false", "refusal"),
        ("requantization = false", "qi16 qi16_relu"),
        ("per_axis_quantization = false", "per_axis"),
        ("special_values = false", "extremes special subnormal overflow"),
        ('special_values = ["nan", "infinity"]', "extremes subnormal"),
        # A result counts, though no operand is infinite.
        ('special_values = ["nan", "subnormal"]', "overflow special"),
        ('special_values = ["infinity", "subnormal"]', "special"),
        ('operand_types = ["f32", "f16", "qi8", "qi16"]', "fed"),
        ('output_types = ["f32", "qi8", "qi16"]', "f16 per_axis overflow"),
        ("max_operands = 1", f"{ADDS} fed"),
        ("min_rank = 2", ""),
        ('attributes.activation = "default"', "relu relu6 qi16_relu"),
        ('attributes.activation = ["none", "relu"]', "relu6"),
        ('attributes.align_corners = "default"', "both_flags"),
    ],
)
def test_a_limit_means_the_same_in_either_table(cases, limit, names):
    assert left_out(cases, f"[capabilities]\n{limit}") == set(names.split())
    assert left_out(cases, f"[[limits]]\n{limit}") == set(names.split())


def test_a_case_that_omits_an_attribute_is_held_to_its_default(cases):
    text = 'capabilities.attributes.activation = ["relu", "relu6"]'
    assert left_out(cases, text) == set(ADDS.split()) - {"relu", "relu6", "qi16_relu"}


def test_an_operator_replaces_general_keys_and_attributes_one_by_one(cases):
    text = """
        capabilities = { dynamic_shapes = false, empty_tensors = false, operators.add = OWN, \
        attributes.activation = "default" }
    """.replace("OWN", "{ dynamic_shapes = true, attributes.pot_scale_int16 = [false] }")
    assert left_out(cases, text) & set(ADDS.split()) == {"empty", "relu", "relu6", "qi16_relu"}


def test_types_and_modes_are_limited_together(cases):
    text = f'{RESIZE}types = ["qi8"]\n{RESIZE}types = ["qi16"]\nattributes.mode = ["nearest"]'
    assert cases.keys() - left_out(cases, text) == {"bilinear8", "nearest16"}
    gap = parse_device_file(text.encode()).gap(cases["bilinear16"])
    assert gap == "mode = bilinear is not supported"


def test_limits_reach_only_their_operators_and_types(cases):
    scope = '[[limits]]\nreason = "no room"\noperators = ["add", "reshape"]\nfor_types = ["qi16"]\n'
    assert left_out(cases, f"{scope}supported = false") == {"qi16", "qi16_relu"}
    assert left_out(cases, f'{scope}filter = "relu"\nsupported = false') == {"qi16_relu"}
    declared = parse_device_file(f"{scope}min_rank = 3".encode())
    assert declared.gap(cases["qi16"]) == "2 is below min_rank = 3 (no room)"


def test_tosa_profiles_limit_only_tosa_models(cases):
    some = {name: cases[name] for name in ("plain", "nearest16", "bilinear8")}
    integer = 'capabilities.tosa_profiles = ["PRO-INT"]'
    assert left_out(some, integer, "tosa") == {"plain", "nearest16"}
    assert left_out(some, integer.replace("]", ', "EXT-INT16"]'), "tosa") == {"plain"}
    assert left_out(some, integer, "tflite") == set()


def test_a_format_1_suite_says_what_it_does_not_record(cli, tmp_path):
    results = write_ideal_results(RELEASED, tmp_path / "results")
    (path := tmp_path / "npu.toml").write_text(
        '[capabilities]\nruntime_parameters = false\ntosa_profiles = ["PRO-INT"]\n'
        'attributes.dilations = "default"\nrefusals = false'
    )
    done = cli("check", RELEASED, results, FILE[0], path)
    assert done.status == 0 and "2 pass; 1 did not run: unsupported" in done.out
    [line] = done.err.splitlines()
    assert "not record runtime_parameters, the default of dilations, tosa_profiles" in line


def test_a_format_1_suite_says_that_it_needs_a_tolerance_s_operator(cli, tmp_path):
    (tmp_path / "npu.toml").write_text('[[tolerances]]\nreason = "coarse"\nsteps = 2\n')
    suite = ROOT / "tests/suite/released/1/suite"
    done = cli("check", suite, tmp_path, "--device-file", tmp_path / "npu.toml")
    assert "holds there only if it has an op" in done.err


def proposal_for(cases, path, refused, wrong="", types=(), format_name="tflite"):
    """The tables, without their reasons, and the cases that they leave out."""
    verdicts = dict.fromkeys(cases, Verdict(Status.PASS))
    verdicts |= dict.fromkeys(refused.split(), failure("refused", 'refused: "no"\\ é\x7f'))
    verdicts |= dict(wrong)
    append_limits(path, [(cases[name], v) for name, v in verdicts.items()], format_name, types)
    text = path.read_text("utf-8")
    jsonschema.validate(tomllib.loads(text), read_json(ROOT / "schemas/device.schema.json"))
    tables = parse_device_file(text.encode()).limits
    assert all(table.pop("reason").startswith("Refused: ") for table in tables)
    return tables, left_out(cases, text, format_name)


@pytest.mark.parametrize(
    ("refused", "limit"),
    [
        ("dynamic", {"dynamic_shapes": False}),
        ("rank5 broadcast5", {"max_rank": 2}),
        ("relu relu6 qi16_relu", {"attributes": {"activation": "default"}}),
        ("qi16 qi16_relu", {"requantization": False}),
        ("f16", {"for_types": ["f16"], "supported": False}),
    ],
)
def test_a_proposal_leaves_out_exactly_what_was_refused(cases, tmp_path, refused, limit):
    tables, names = proposal_for(cases, tmp_path / "npu.toml", refused)
    assert names == set(refused.split())
    assert {"operators": ["add"]} | limit in tables


@pytest.mark.parametrize(
    "verdict",
    [
        failure("values", "off"),
        failure("crash", "gone"),
        Verdict(Status.TOLERATED, cause="values"),
        Verdict(Status.WAIVED, cause="values"),
        Verdict(Status.MISSING, cause="missing_output"),
    ],
)
def test_no_proposal_leaves_out_a_wrong_result(cases, tmp_path, verdict):
    for victim in ADDS.split():
        path = tmp_path / f"{victim}.toml"
        _, names = proposal_for(cases, path, ADDS, {victim: verdict})
        assert names and victim not in names


def test_a_refusal_that_no_limit_singles_out_stays_a_failure(cases, tmp_path):
    assert proposal_for(cases, tmp_path / "npu.toml", "plain") == ([], set())


def test_a_proposal_says_nothing_of_types_that_were_not_run(cases, tmp_path):
    tried = {name: stored for name, stored in cases.items() if stored.dtype == "qi16"}
    tables, _ = proposal_for(tried, tmp_path / "npu.toml", "qi16 qi16_relu", types=["qi16"])
    assert tables == [{"operators": ["add"], "for_types": ["qi16"], "supported": False}]


def test_unusual_refusals_do_not_show_that_an_operator_is_lacking(cases, tmp_path):
    tables, _ = proposal_for({"dynamic": cases["dynamic"]}, tmp_path / "npu.toml", "dynamic")
    assert tables == [{"operators": ["add"], "dynamic_shapes": False}]


def test_a_narrow_run_proposes_nothing_that_hides_an_earlier_wrong_result(bench):
    bench.plant(CASE, "result = job.inputs")
    bench.plant(INTEGER_CASE, "from verif.run import Refusal; raise Refusal('floats only')")
    bench.run()
    bench.run(*FILE, "--write-capabilities", "--filter", f"{INTEGER_CASE}$")
    bench.run(*FILE)
    assert bench.exceptions[CASE] == ("fail", "shape")
    assert bench.exceptions[INTEGER_CASE] == ("unsupported", None)


def test_a_proposal_can_name_tosa_profiles(cases, tmp_path):
    some = {name: cases[name] for name in ("plain", "nearest16", "bilinear8")}
    tables, names = proposal_for(some, tmp_path / "npu.toml", "nearest16", format_name="tosa")
    assert names == {"nearest16"} and tables[0]["tosa_profiles"] == ["PRO-INT", "PRO-FP"]


@pytest.mark.parametrize("own", ["", "\ufeff# Ours\r\ncapabilities = { max_rank = 4 } # no end"])
def test_run_appends_its_proposal_once(bench, own):
    if own:
        Path("npu.toml").write_bytes(own.encode())
    for stored in open_suite(bench.suite).select(Selection(dtypes=("qi8",))):
        bench.plant(stored.id, "from verif.run import Refusal; raise Refusal('floats only')")
    bench.plant(CASE, "result = job.inputs")
    done = bench.run(*FILE, "--write-capabilities", "--write-waivers")
    assert done.status == 1 and "leave out 3 refused cases and 0 that passed" in done.err
    written = Path("npu.toml").read_bytes()
    assert written.startswith(own.encode()) and written.count(b"[[waivers]]") == 1
    assert bench.run(*FILE, "--write-capabilities").status == 1
    assert Path("npu.toml").read_bytes() == written
    assert bench.exceptions[CASE] == ("fail", "shape")
    assert bench.exceptions[INTEGER_CASE] == ("unsupported", None)


def test_a_proposal_needs_a_file(bench):
    bench.run("--write-capabilities").assert_error(2, "--write-capabilities needs --device-file")
