"""Operators that an installed package adds. `.ci/run` also installs and runs the example."""

import json
import re
import sys

import numpy as np
import onnx
import pytest
from ai_edge_litert import schema_py_generated as tflite
from flatbuffers import flexbuffers

from tests.generate.model.building import node, onnx_model, saved
from tests.support import ROOT, InProcess, read_json, write_outcome
from tools.read_back import READ, outcome_of
from verif import ops, plugin
from verif.core.errors import InputError, Refusal
from verif.core.formats import FORMATS
from verif.core.selection import Selection
from verif.diagnose.coverage import false_exemptions, measure
from verif.diagnose.subject import Planned
from verif.generate.build import build_case
from verif.generate.model.layer import readers_of
from verif.generate.model.model_cases import ModelRequest, model_cases
from verif.generate.pipeline import generate
from verif.generate.plan import Request, plan
from verif.generate.witness import witness
from verif.suite.read import open_suite

MANUAL = (ROOT / "docs/plug-ins.md").read_text()
THRESHOLD = re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1]
EXAMPLE = (ROOT / "examples/operator_plugin/example_npu_operators.py").read_text()


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes a package with that source visible, as pip would."""
    site, modules = tmp_path / "site", []

    def forget():
        ops._plugins.cache_clear()
        ops.aliases.cache_clear()
        readers_of.cache_clear()

    def installed(source, name="vendor", target=""):
        info = site / f"{name}-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[opverif.operators]\n{name} = {name}{target}\n")
        (site / f"{name}.py").write_text(source)
        monkeypatch.syspath_prepend(site)
        modules.append(name)
        forget()

    yield installed
    forget()
    for name in modules:
        sys.modules.pop(name, None)


def case_named(op, case_id):
    return next(case for case in ops.table_cases(op) if case.id == case_id)


def test_each_format_gets_its_kind_of_custom_node(install):
    install(THRESHOLD)
    built = build_case(case_named("npu_threshold", "npu_threshold_7x7_f32_level0.75"), 1, FORMATS)
    (values,) = built.operands
    assert np.array_equal(built.answers[0].values[0], values * (values >= 0.75))

    model = onnx.load_from_string(built.models["onnx"])
    onnx.checker.check_model(model)
    (node,) = model.graph.node
    assert (node.domain, node.op_type, node.attribute[0].f) == (
        "com.example.npu",
        "Threshold",
        0.75,
    )
    assert {each.domain: each.version for each in model.opset_import} == {"": 13, node.domain: 1}

    model = tflite.ModelT.InitFromPackedBuf(built.models["tflite"])
    (code,), (node,) = model.operatorCodes, model.subgraphs[0].operators
    assert (code.builtinCode, code.customCode) == (tflite.BuiltinOperator.CUSTOM, b"Threshold")
    assert flexbuffers.Loads(node.customOptions.tobytes()) == {"level": 0.75}

    for text in ("Threshold", "com.example.npu", json.dumps({"level": 0.75})):
        assert text.encode() in built.models["tosa"]
    assert {witness(built, name).status for name in built.models} == {"no_kernel"}


def test_a_quantized_custom_node_has_its_scales_and_any_list(install):
    lists = 'npu", none=(), pairs=((1, 2), (3, 4)))'
    install(THRESHOLD.replace("DType.F16", "DType.QI8").replace('npu")', lists))
    case = case_named("npu_threshold", "npu_threshold_7x7_qi8_level0.75")
    models = build_case(case, 1, FORMATS).models
    (node,) = onnx.load_from_string(models["onnx"]).graph.node
    settings = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    assert (settings["none"], settings["pairs"]) == ([], [1, 2, 3, 4])
    for name, spec in (("input_0", case.operands[0]), ("output_0", case.outputs[0])):
        assert (settings[f"{name}_scale"],) == spec.quantization.scale
        assert (settings[f"{name}_zero_point"],) == spec.quantization.zero_point
        assert f'"{name}_scale": {spec.quantization.scale[0]}'.encode() in models["tosa"]


def test_a_dialect_may_have_fewer_types_than_its_base(install):
    install(EXAMPLE.replace(", DType.F16", ""))
    assert {case.dtype for case in ops.table_cases("grid_sample_v2")} == {"f32"}


@pytest.mark.parametrize("format_name", ["tflite", "onnx"])
def test_a_custom_node_is_read_back(install, format_name):
    install(THRESHOLD)
    case = case_named("npu_threshold", "npu_threshold_7x7_f32_level0.75")
    assert outcome_of(build_case(case, 1, [format_name]), format_name) == READ


@pytest.mark.parametrize(("domain", "shapes"), [("com.example.npu", [(1, 2, 4, 3)]), ("acme", [])])
def test_a_custom_node_is_read_only_in_its_own_domain(install, tmp_path, domain, shapes):
    install(EXAMPLE)
    sampling = node("GridSampleV2", "image grid", "y", domain=domain, channel_last=1)
    model = onnx_model([sampling], {"image": [1, 5, 6, 3], "grid": [1, 2, 4, 2]}, "y", {})
    cases, source = model_cases(ModelRequest(saved(model, tmp_path), 1))
    assert [case.outputs[0].shape for case in cases] == shapes
    assert len(source.left_out) == 1 - len(shapes)


def test_a_plugin_can_have_a_reader_of_its_own(install, tmp_path):
    own = """
from verif.plugin import Reader

THRESHOLD = THRESHOLD.extended(
    readers=[Reader("onnx", "Gate", lambda n: n.call(Threshold, 0, level=n.number(1)), True)]
)
"""
    install(THRESHOLD + own)
    gate = node("Gate", "x level", "y", domain="acme")
    model = onnx_model([gate], {"x": [3]}, "y", {"level": np.float32(0.25)})
    (case,), _ = model_cases(ModelRequest(saved(model, tmp_path), 1))
    assert (case.op, case.attributes.level) == ("npu_threshold", 0.25)


def test_a_misspelt_exemption_gets_one_line(install):
    install(EXAMPLE.replace("grid_ignored", "grid_ignord"))
    with pytest.raises(InputError, match="did you mean 'grid_ignored'"):
        _ = ops.operator_named("grid_sample_v2").catalogue


def test_a_plugin_gets_generic_faults_that_its_cases_catch(install):
    install(THRESHOLD)
    cases = [case for case in ops.table_cases("npu_threshold") if case.dtype == "f32"]
    subjects = [Planned(case, 1, ["onnx"]) for case in cases]
    coverage = measure(subjects, ["onnx"])
    assert {"level_ignored", "tail_past_16_dropped"} <= {cell.fault for cell in coverage.caught}
    assert not false_exemptions(subjects, ["onnx"])


def test_a_dialects_device_is_judged_and_its_fault_named(install, cli, tmp_path):
    install(EXAMPLE)
    pattern = r"_(3x3x3x3|17x2x3x4)_f32_linear_"
    request = Request(Selection(("grid_sample_v2",), ("onnx",), pattern=pattern))
    generate(request, plan(request), tmp_path / "out", InProcess())
    for stored in open_suite(tmp_path / "out").select():
        outcome = Refusal("no")
        if not stored.case.expects_refusal:
            outcome = [values.copy() for values in stored.answer("exact").values]
            if stored.case.attributes["scheduler_mode"]:
                outcome[0][-1] = 0
        write_outcome(tmp_path / "results" / stored.id, outcome)
    report = tmp_path / "report.json"
    words = (tmp_path / "out", tmp_path / "results", "--format", "onnx", "--json", report)
    assert cli("check", *words).status == 1
    assert read_json(report)["diagnosis"][0]["fault"] == "scheduler_drops_last_batch"


def test_a_dialect_takes_a_users_call_by_its_own_rules(install, cli, tmp_path):
    install(EXAMPLE)
    entry = """[[cases]]
        op = "GridSampleV2"
        dtype = "f32"
        inputs = [{ shape = [1, 5, 6, 3] }, { shape = [1, 2, 4, 2] }]
        attributes.channel_last = """
    path = tmp_path / "cases.toml"
    path.write_text(entry + "1")
    (case,) = plan(Request(Selection(), cases_file=path))
    assert case.outputs[0].shape == (1, 2, 4, 3)
    path.write_text(entry + "2")
    cli("--cases", path, "--list").assert_error(2, "breaks a rule: channel_last must be 0 or 1")


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        (
            THRESHOLD.replace("npu_threshold", "rELU"),
            "",
            "operator rELU, and so has opverif itself",
        ),
        (THRESHOLD.replace("npu_threshold", "../up"), "", "a name is like"),
        (THRESHOLD.replace("npu_threshold", "all"), "", "a name is like"),
        (THRESHOLD, ":Threshold", "must name an Operator"),
        ("", "", "must name an Operator"),
        (THRESHOLD.replace("level", "Level"), "", "an attribute's name is like"),
        (THRESHOLD.replace("level: Float32", "level: list[int]"), "", "cannot be list[int]"),
        ("import absent_sdk", "", "vendor (vendor) cannot be loaded: ModuleNotFoundError"),
    ],
)
def test_a_bad_plugin_gets_one_line(install, cli, source, target, message):
    install(source, target=target)
    cli("--op", "relu", "--list").assert_error(2, message)


def test_two_plugins_cannot_share_a_name(install, cli):
    install(THRESHOLD, "first", ":THRESHOLD")
    install(THRESHOLD, "second")
    cli("--op", "all", "--list").assert_error(2, "and so has the plug-in first")


def test_the_examples_import_only_the_public_module_and_the_manual_names_all_of_it():
    for source in (THRESHOLD, EXAMPLE):
        assert set(re.findall(r"(?:from|import) (verif\S*)", source)) == {"verif.plugin"}
    assert [name for name in plugin.__all__ if f"`{name}`" not in MANUAL] == []


def test_random_graphs_are_composed_around_it(install):
    install(THRESHOLD)
    (case,) = plan(Request(Selection(("npu_threshold",), tags=("graph",)), graph_count=1))
    assert "npu_threshold" in case.dag.ops and len(case.dag.ops) > 1
    assert build_case(case, 1, FORMATS).custom
