"""A user's own cases, from the file to the verdict."""

import re
import tomllib

import numpy as np
import pytest

from tests.support import ROOT, read_json, snapshot
from verif.core.dtypes import DType
from verif.core.errors import InputError
from verif.core.formats import FORMATS
from verif.generate.build import build_case
from verif.generate.custom.cases_file import read_cases_file
from verif.generate.custom.describe import description
from verif.generate.witness import witness
from verif.ops import operator_named, operator_names
from verif.suite.read import open_suite

ADD = '[[cases]]\nop = "add"\ndtype = "f32"\n'
PAIR = ADD + "inputs = [{ shape = [2, 3] }, { shape = [3] }]\n"
TILE = '[[cases]]\nop = "tile"\ndtype = "i8"\ninputs = [{ shape = [2] }]\n'
CONV = """[[cases]]
op = "conv2d"
dtype = "qi8"
inputs = [{ shape = [1, 5, 5, 2] }, { shape = [4, 3, 3, 2], constant = true }]
attributes = { kernel = [3, 3], padding = "same" }
"""


@pytest.fixture
def file(tmp_path):
    def write(text, name="mine.toml"):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


def ids_of(path):
    return [case.id for case in read_cases_file(path, 42)]


def one_input(dtype, table):
    return f'[[cases]]\nop = "split"\ndtype = "{dtype}"\ninputs = [{table}]\nattributes.count = 1\n'


def test_the_manuals_example_is_a_witnessed_suite_that_a_device_passes(cli, file, tmp_path):
    manual = (ROOT / "docs/your-own-cases.md").read_text()
    path, out = file(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1]), tmp_path / "out"
    assert cli("--cases", path, "-o", out, "-j", 1).status == 0
    cases = open_suite(out).select()
    assert [stored.op for stored in cases] == ["add", "conv2d"]
    for stored in cases:
        assert {name: each["status"] for name, each in stored.witnesses.items()} == dict.fromkeys(
            ("tflite", "onnx", "tosa"), "agrees"
        )
    assert cases[0].operands()[0].tolist() == [[-128, 0], [5, 127]]
    (result,) = cases[1].answer("exact").values
    assert result.shape == (1, 112, 112, 32) and len(np.unique(result)) > 100
    assert cli("verify", out).status == 0
    report = tmp_path / "report.json"
    run = cli("run", out, "--device", "litert", "-o", tmp_path / "results", "--json", report)
    assert run.status == 0 and "--cases mine.toml" in run.out
    assert read_json(report)["partial"]


def test_given_values_get_the_result_worked_out_by_hand(file, tmp_path):
    np.save(tmp_path / "right.npy", np.array([0.5, 0.25], ">f8"))
    (case,) = read_cases_file(file(ADD + 'inputs = [{values = [[1, 2]]}, {file = "right.npy"}]'), 1)
    operator = operator_named("add")
    (expected,) = operator.reference(case, operator.operand_values(case, 1))
    assert expected.values.dtype == np.float32 and expected.values.tolist() == [[1.5, 2.25]]


@pytest.mark.parametrize(
    ("dtype", "table", "stored"),
    [
        ("f32", "{shape = [2, 1], values = [1, 2.5]}", [[1.0], [2.5]]),
        ("f16", "{values = [0.1, -inf]}", [0.0999755859375, -np.inf]),
        ("bf16", "{values = [1.0, -2]}", [0x3F80, 0xC000]),
        ("bool", "{values = [true, false]}", [True, False]),
        ("qu8", "{values = [0, 255]}", [0, 255]),
        ("i8", "{values = [[], []]}", [[], []]),
    ],
)
def test_values_are_stored_in_the_inputs_type(file, dtype, table, stored):
    (case,) = read_cases_file(file(one_input(dtype, table)), 1)
    assert case.values[0].dtype == DType(dtype).storage and case.values[0].tolist() == stored


FINE = "quantization = { scale = 0.0039, zero_point = -128 }"
BLUR = f"""op = "depthwise_conv2d"
attributes.kernel = [3, 3]
inputs = [
    {{ shape = [1, 16, 16, 1], {FINE} }},
    {{ shape = [1, 3, 3, 1], values = {[127] * 9}, constant = true }},
]"""
SMALL = f"{{ values = {list(range(-128, -108)) * 3}, {FINE} }}"
OTHER = f"{{ values = {[*range(-128, -113)] * 4}, {FINE} }}"


@pytest.mark.parametrize("entry", [BLUR, f'op = "mul"\ninputs = [{SMALL}, {OTHER}]'])
def test_an_open_output_is_fitted_to_the_results_of_given_values(file, entry):
    (case,) = read_cases_file(file(f'[[cases]]\ndtype = "qi8"\n{entry}'), 1)
    built = build_case(case, 1, FORMATS)
    (results,) = built.answers[0].values
    assert len(np.unique(results)) > 25 and np.mean(results == 127) < 0.1
    assert [witness(built, name).status for name in built.models] == ["agrees"] * 3


@pytest.mark.parametrize("op", ["softmax", "sigmoid", "transpose"])
def test_a_prescribed_output_is_not_fitted(file, op):
    entry = f'[[cases]]\nop = "{op}"\ndtype = "qi8"\ninputs = [{{}}]\n'
    given, drawn = entry.format(SMALL), entry.format(f"{{ shape = [60], {FINE} }}")
    first, second = read_cases_file(file(given + drawn), 1)
    assert first.outputs == second.outputs


def test_an_id_depends_on_its_own_entry_alone(file):
    (alone,) = ids_of(file(CONV))
    assert re.fullmatch(r"conv2d_1x5x5x2_qi8_to4_k3x3_s1x1_same_perchannel_[0-9a-f]{10}", alone)
    assert ids_of(file(PAIR + CONV + CONV))[1:] == [alone]
    reordered = CONV.replace(
        'kernel = [3, 3], padding = "same"', 'padding = "same", kernel = [3, 3]'
    )
    assert ids_of(file(reordered)) == [alone]
    scaled = CONV.replace("5, 2] }", "5, 2], quantization = { scale = 0.5 } }")
    values = [one_input("i8", f"{{values = [{n}]}}") for n in (1, 2)]
    assert len(set(ids_of(file(CONV + scaled + "".join(values))))) == 4


@pytest.mark.parametrize(
    "change",
    [
        lambda text: b"\xef\xbb\xbf" + text.encode(),
        lambda text: text.replace("\n", "\r\n\r\n"),
        lambda text: text.upper().replace("TRUE", "true"),
        lambda text: text.replace("[3, 3]", "[3.0, 3.0]").replace("[1, 5,", "[1.0, 5,"),
        lambda text: text.replace("conv2d", "CONV_2D"),
    ],
)
def test_a_file_as_it_is_typed_gives_the_same_case(file, change):
    assert ids_of(file(change(CONV))) == ids_of(file(CONV))


def test_an_input_that_carries_an_attribute_may_be_left_out(file):
    fed = TILE + 'attributes = { multiples = [3], fed = ["multiples"] }\n'
    listed = fed.replace("[2] }", '[2] }, { shape = [1], dtype = "i64" }')
    short, long = read_cases_file(file(fed + listed), 1)
    assert [case.operands[1].dtype for case in (short, long)] == [DType.I32, DType.I64]
    assert operator_named("tile").operand_values(long, 1)[1].tolist() == [3]
    assert "runtime_parameters" in short.tags


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "cases is missing"),
        ("cases = []", "cases"),
        ("[[case]]", "did you mean 'cases'?"),
        ("[cases]", "cases must be a list"),
        ("op = ", "not TOML"),
        (ADD, "entry 1 (add): inputs is missing"),
        (PAIR + PAIR.replace("[3]", "[4]"), "entry 2 (add): the call breaks a rule: lengths that"),
        (PAIR.replace("add", "resise"), "did you mean 'resize'?"),
        (PAIR + 'tags = ["smoke"]', "only built-in cases can have the tag smoke"),
        (PAIR.replace("add", "Conv"), "Conv can be conv1d or conv2d or conv3d or depthwise_conv2d"),
        (PAIR.replace("f32", "float"), "dtype must be one of f32,"),
        (PAIR.replace("f32", "bool"), "the type must be one of f32, f16,"),
        (PAIR.replace("shape = [3]", "shap = [3]"), "did you mean 'shape'?"),
        (PAIR.replace("shape = [3]", ""), "inputs[1]: give a shape, values or a file"),
        (PAIR.replace("[3]", "[-1]"), "inputs[1].shape[0]"),
        (PAIR.replace("[3]", '"3"'), "inputs[1].shape must be a list"),
        (PAIR.replace("[3]", "[3], Shape = [3]"), "differ only in letter case"),
        (PAIR.replace("[3]", '[3], dtype = "f16"'), "the type of right must be f32, not f16"),
        (PAIR.replace("[3]", "[3], dynamic = [1]"), "dynamic names axis 1"),
        (PAIR.replace("[3]", "[3], quantization.scale = 1"), "f32 has no quantization"),
        (PAIR.replace("3] }", "3], constant = true }"), "at least one input must not be"),
        (PAIR.replace(", { shape = [3] }", ""), "the number of inputs must be 2 (left, right)"),
        (PAIR + "attributes.activaton = 1", "did you mean 'activation'?"),
        (PAIR + 'attributes.activation = "tanh"', "attributes.activation must be one of none,"),
        (PAIR + "attributes.pot_scale_int16 = 1", "must be true or false"),
        (PAIR.replace("f32", "i8") + 'attributes.activation = "relu"', "no format has a model"),
        (PAIR + "outputs = [{ shape = [3] }]", "outputs[0]: its shape is 2x3, not 3"),
        (PAIR + "outputs = [{}, {}]", "the number of outputs must be 1"),
        (PAIR + 'outputs = [{ dtype = "i8" }]', "the output's type must be f32"),
        (PAIR + 'data = "extreme"', "did you mean 'extremes'?"),
        (PAIR + 'id = "../up"', "entry 1 (add): id"),
        (PAIR + 'id = "one\\n"', "entry 1 (add): id"),
        (PAIR + 'id = "manifest.json"', "entry 1 (add): id"),
        (f'{PAIR}id = "add_one"\n{PAIR}id = "add_oNe"', "entry 2 (add): entry 1 has the id"),
        (TILE, "attributes.multiples is missing"),
        (
            '[[cases]]\nop = "resize"\ndtype = "f32"\ninputs = [{ shape = [1, 3, 4, 4] }]\n'
            'attributes = { mode = "linear", sizes = [1, 3, 8, 8], align_corners = true }',
            "'align_corners'",
        ),
        (TILE + "attributes.multiples = [-1]", "breaks a rule: a multiple is negative"),
        (TILE + "attributes.multiples = [2000000000]", "at most 12,000,000 elements"),
        (TILE + 'attributes = { multiples = [1], fed = ["axis"] }', "only multiples can be"),
        (one_input("f32", "{shape = [4000, 4000]}"), "at most 12,000,000 elements"),
        (one_input("f32", "{shape = [0, 4611686018427387904]}"), "at most 12,000,000 elements"),
        (one_input("f32", "{shape = [0, 4611686018427387904], values = []}"), "12,000,000"),
        (one_input("f32", "{shape = [3], values = [1, 2]}"), "its values are 2, not 3"),
        (one_input("f32", "{values = [[1], [1, 2]]}"), "lists of equal lengths"),
        (one_input("f32", "{values = [1, {}]}"), "all numbers or all booleans"),
        (one_input("f32", "{values = [{}, 1]}"), "all numbers or all booleans"),
        (one_input("f32", '{values = ["1"]}'), "all numbers or all booleans"),
        (one_input("f32", '{values = [1], file = "a.npy"}'), "not both"),
        (one_input("f32", '{file = "absent.npy"}'), "absent.npy: No such file"),
        (one_input("f32", '{file = "mine.toml"}'), "is not a .npy file"),
        (one_input("f16", "{values = [70000]}"), "too large for f16"),
        (one_input("i8", "{values = [128]}"), "must lie from -128 to 127"),
        (one_input("qi8", "{values = [1.0]}"), "must be integers, as they are stored"),
        (one_input("qi8", "{shape = [2], quantization.scale = 0}"), "a scale must be positive"),
        (one_input("qi8", "{shape = [2], quantization.scale = nan}"), "a scale must be positive"),
        (one_input("qi8", "{shape = [2], quantization.scale = [1, 2]}"), "or an axis"),
        (one_input("qi8", "{shape = [2], quantization = {scale = [1, 2], axis = 0}}"), "one scale"),
        (one_input("qu8", "{shape = [2], quantization = {scale = 1, zero_point = -1}}"), "from 0"),
        (
            ADD.replace("f32", "i32") + "inputs = [{values = [2147483647]}, {values = [1]}]",
            "an integer result must fit its type",
        ),
    ],
)
def test_a_bad_file_gets_one_line_and_writes_nothing(cli, file, tmp_path, text, message):
    cli("--cases", file(text), "-o", tmp_path / "out").assert_error(2, message)
    assert not (tmp_path / "out").exists()


def test_a_pickle_is_not_loaded(file, tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}], object))
    with pytest.raises(InputError, match="pickled"):
        read_cases_file(file(one_input("f32", '{file = "objects.npy"}')), 1)


def test_no_case_is_dropped_unasked(cli, file, tmp_path):
    out = tmp_path / "out"
    common = ("-o", out, "--format", "onnx", "--no-witness", "-j", 1)
    assert cli("--cases", file(PAIR), *common).status == 0
    assert cli("--cases", file(PAIR + TILE + "attributes.multiples = [2]"), *common).status == 0
    before = snapshot(out)
    cli("--cases", file(PAIR.replace("[3]", "[1]")), *common).assert_error(
        2, "would drop 1 of the 1"
    )
    tables = ("--op", "add", "--filter", "^add_64_f32", *common)
    cli(*tables).assert_error(2, "would drop 1 of the 1")
    assert snapshot(out) == before
    assert cli(*tables, "--replace").status == 0
    cli("--cases", file(PAIR), *common).assert_error(2, "would drop")


def test_an_entry_has_its_own_tags_but_for_the_reserved_ones(file):
    plain, tagged = read_cases_file(file(PAIR + PAIR + 'tags = ["customer_a"]'), 1)
    assert (plain.tags, tagged.tags) == (("custom",), ("customer_a", "custom"))
    with pytest.raises(InputError, match="only built-in cases can have the tag smoke"):
        read_cases_file(file(PAIR + 'tags = ["smoke"]'), 1)


def test_the_shards_of_a_file_merge(cli, file, tmp_path):
    path = file("".join(PAIR.replace("[2, 3]", f"[{rows}, 3]") for rows in range(1, 7)))
    common = ("--cases", path, "--format", "onnx", "--no-witness", "-j", 1)
    for index in (1, 2):
        assert cli(*common, "--shard", f"{index}/2", "-o", tmp_path / str(index)).status == 0
    for _ in range(2):
        assert cli("merge", tmp_path / "1", tmp_path / "2", "-o", tmp_path / "all").status == 0
    assert len(open_suite(tmp_path / "all").select()) == 6


@pytest.mark.parametrize("op", operator_names())
def test_a_description_is_a_cases_file_that_names_every_input_and_attribute(file, op):
    operator = operator_named(op)
    text = description(operator)
    (case,) = read_cases_file(file(text), 1)
    assert case.op == op
    attributes = [name for kind in operator.attribute_classes for name in kind.fields()]
    for name in (*attributes, *(operand.name for operand in operator.operands)):
        assert f"\n#   {name} " in text


@pytest.mark.parametrize(
    ("word", "ops"),
    [
        ("fully_connected", ["blockwise_matmul", "dynamic_linear"]),
        ("Gemm", ["gemm"]),  # One of dynamic_linear's models is a Gemm too.
        ("Conv", ["conv1d", "conv2d", "conv3d", "depthwise_conv2d"]),
        ("Max", ["max"]),  # TensorFlow's Max is a reduction, but our own name comes first.
    ],
)
def test_an_operator_is_found_by_a_formats_name(cli, word, ops):
    described = tomllib.loads(cli("--op", word, "--describe").out)
    assert [entry["op"] for entry in described["cases"]] == ops


def test_a_formats_name_selects_from_a_stored_suite(cli, small_suite):
    assert cli("verify", small_suite, "--op", "RESIZE_BILINEAR").status == 0
    cli("verify", small_suite, "--op", "Gemm").assert_error(2, "unknown operator 'gemm'")


def test_a_name_of_several_operators_means_the_one_that_takes_the_call(file):
    pool = '[[cases]]\nop = "MaxPool"\ndtype = "f32"\ninputs = [{ shape = [1, 4, 4, 2] }]\n'
    (case,) = read_cases_file(file(pool + "attributes = { kernel = [2, 2] }"), 42)
    assert case.op == "max_pool2d"
