"""A user's own graph in a cases file."""

import re

import numpy as np
import pytest

from tests.support import ROOT
from verif.core.errors import InputError
from verif.core.formats import FORMATS
from verif.generate.build import build_case
from verif.generate.custom.cases_file import read_cases_file
from verif.generate.witness import witness
from verif.ops.graphs.inference import NODE_LIMIT

X = '{ name = "x", shape = [2, 3], range = [-4, 4] }'
RELU = '{ op = "relu", inputs = ["x"], outputs = ["y"] }'
EXP = '{ op = "exp", inputs = ["x"], outputs = ["y"] }'


def graph(inputs, *nodes, dtype="f32", more=""):
    head = f'[[cases]]\nop = "graph"\ndtype = "{dtype}"\n'
    return f"{head}inputs = [{inputs}]\nnodes = [{', '.join(nodes)}]\n{more}\n"


def node(op, *inputs, more=""):
    return f'{{ op = "{op}", inputs = {list(inputs)}{more and ", " + more} }}'


@pytest.fixture
def read(tmp_path):
    def cases(text):
        (tmp_path / "mine.toml").write_text(text)
        return read_cases_file(tmp_path / "mine.toml", 42)

    return cases


def test_the_manuals_graph_is_witnessed_and_its_open_quantization_is_fitted(read):
    blocks = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/your-own-cases.md").read_text(), re.S)
    (case,) = read(next(block for block in blocks if "nodes" in block))
    built = build_case(case, 42, FORMATS)
    assert [witness(built, name).status for name in built.models] == ["agrees"] * 3
    (results,) = built.answers[0].values
    assert len(np.unique(results)) > 50 and np.mean(results == 127) < 0.05


def test_given_values_get_the_results_worked_out_by_hand(read):
    inputs = """
        { name = "at", values = [1, 0], constant = true },
        { name = "x", shape = [2], dynamic = [0], later_shapes = [[3]], values = [1, -2, 3, 4, -5] }
    """
    nodes = (
        node("RELU", "x", more='outputs = ["y"]'),
        node("gather", "y", "at", more="attributes.axis = 0"),
        node("Add", "x", "y"),
    )
    (case,) = read(graph(inputs, *nodes, more="invocations = 2"))
    results = [each.tolist() for each in build_case(case, 42, ["onnx"]).answers[0].values]
    assert results == [[0, 1], [2, -2], [4, 3], [6, 8, -5]]


def test_the_id_follows_from_the_nodes_and_not_from_the_names(read):
    def difference(*inputs):
        return graph(X, RELU, node("sub", *inputs))

    renamed = difference("x", "y").replace("'y'", "'z'").replace('"y"', '"z"')
    ids = [read(text)[0].id for text in (difference("x", "y"), renamed, difference("y", "x"))]
    assert ids[0] == ids[1] != ids[2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (graph(X, RELU, node("abs", "yy")), "nodes[1] (abs): unknown tensor 'yy': did you mean"),
        (graph(X, node("abs", "y"), RELU), "nodes[0] (abs): 'y' is used before nodes[1] makes it"),
        (graph(X, RELU, RELU), "nodes[1] (relu): an earlier tensor has the name 'y' too"),
        (graph(f"{X}, {X}", RELU), "inputs[1] (x): an earlier tensor has the name 'x' too"),
        (graph(f"{X}, {X.replace('x', 'w')}", RELU), "inputs[1] (w): no node reads it"),
        (graph(X, node("rellu", "x")), "nodes[0] (rellu): unknown operator 'rellu'"),
        (graph(X, node("add", "x")), "nodes[0] (add): the call breaks a rule: the number of inp"),
        (graph(X, node("graph", "x")), "a node must not be a graph"),
        (graph(X, node("relu", "x", more="outputs = ['a', 'b']")), "outputs must be 1"),
        (graph(X, RELU, more='outputs = ["x"]'), "outputs: 'x' is an input"),
        (graph(X, RELU, more='outputs = ["y", "y"]'), "outputs: 'y' is listed twice"),
        (graph(X, RELU).replace('"graph"', '"relu"'), 'only an entry with op = "graph" has nodes'),
        (graph(X, RELU).replace("nodes", "# nodes"), "nodes is missing"),
        (graph(X, *[node("abs", "x")] * (NODE_LIMIT + 1)), f"the limit of {NODE_LIMIT}"),
        (graph(X.replace("-4", "5"), RELU), "inputs[0] (x): its range must be [low, high]"),
        (graph(X.replace("-4", "nan"), RELU), "its range must be"),
        (graph(X.replace("-4", "0.5"), RELU, dtype="i32"), "must be of integers"),
        (graph(X.replace("shape", "values"), RELU), "a range or values, not both"),
        (graph(X[:-1] + ", later_shapes = [[1, 3]] }", RELU, more="invocations = 2"), "dynamic"),
        (
            graph(X.replace("2, 3", "3000, 4000"), *[node("abs", "x")] * 9),
            "nodes[3] (abs): the call breaks a rule: a case may have at most 48,000,000",
        ),
        (
            graph(X + ', { name = "at", values = [2] }', RELU, node("gather", "y", "at")),
            "in nodes[1] (gather)",
        ),
        (
            graph(X.replace("4]", "400]"), EXP, node("abs", "y"), node("abs", "x")),
            "nodes[1] (abs): no bound is known from here on, since the results of exp must be",
        ),
    ],
)
def test_a_mistake_is_named(read, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(text)


def test_a_power_of_a_negative_intermediate_leaves_out_only_tosa(read):
    inputs = f'{X}, {{ name = "two", values = 2, constant = true }}'
    negated = node("negate", "x", more='outputs = ["y"]')
    (case,) = read(graph(inputs, negated, node("pow", "y", "two")))
    built = build_case(case, 42, FORMATS)
    assert list(built.models) == ["tf", "tflite", "onnx"]
    np.testing.assert_array_equal(built.answers[0].values[0], built.operands[0] ** 2)


def test_an_index_that_is_computed_to_be_negative_has_only_an_onnx_model(read):
    inputs = f'{X}, {{ name = "at", dtype = "i32", values = [1, 2] }}'
    negated = node("negate", "at", more='outputs = ["back"]')
    (case,) = read(graph(inputs, negated, node("gather", "x", "back", more="attributes.axis = 1")))
    built = build_case(case, 42, FORMATS)
    assert list(built.models) == ["onnx"] and witness(built, "onnx").status == "agrees"
    np.testing.assert_array_equal(built.answers[0].values[0], built.operands[0][:, [2, 1]])
