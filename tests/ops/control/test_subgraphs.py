"""Models with subgraphs: they compose, and what walks a model sees into them."""

import numpy as np
import onnx
import pytest

from tests.ops.support import cases_of, run_on
from verif.core.graph import Custom, Graph
from verif.devices import WITNESSES
from verif.formats import serialize
from verif.formats.tflite_model import with_only_output
from verif.generate.build import build_case
from verif.ops import operator_named
from verif.ops.kit.nodes.forms import write_call

NESTED = "while_scalar_f32_with2x3_2x3_limit3_add_depth2_invariant1"
SUMMING = "variable_2x3_f32_with2x3_accumulate_after_constant1_invoked3"


def named(case_id):
    return cases_of(case_id.partition("_")[0])[case_id]


def forms_of(case, format_name):
    return [form for form in operator_named(case.op).forms if form.format == format_name]


def filled(*numbers):
    return [np.full((2, 3), number, np.float32) for number in numbers]


@pytest.mark.parametrize("format_name", WITNESSES)
def test_one_loop_can_follow_another(format_name):
    case, operands = named(NESTED), [np.array(0, np.int32), *filled(1, 10)]
    graph, forms = Graph(case, operands), forms_of(case, format_name)
    counter, _, step = graph.operands
    _, total = write_call(forms, graph, case, graph.operands)
    graph.finish(write_call(forms, graph, case, [counter, total, step]))
    values = [v for each in graph.graphs() for v in (*each.inputs, *each.constants)]
    values += [value for node in graph.all_nodes() for value in node.outputs]
    assert len({value.name for value in values}) == len(values)
    _, total = WITNESSES[format_name].run(serialize(format_name, graph), case, operands)
    assert np.array_equal(total, *filled(1 + 60 + 60))


@pytest.mark.parametrize("format_name", ["tf", "tflite", "tosa"])
def test_two_calls_have_their_own_variables(format_name):
    case = named(SUMMING)
    one, forms = case.invocation(), forms_of(case, format_name)
    graph = Graph(one, filled(0, 10))
    (total,) = write_call(forms, graph, one, graph.operands)
    graph.finish(write_call(forms, graph, one, [total, graph.operands[1]]))
    totals = WITNESSES[format_name].run(serialize(format_name, graph), case, filled(1, 2, 3))
    assert np.array_equal(totals, filled(10 + 11, 21 + 13, 34 + 16))


def test_a_tflite_model_keeps_its_subgraphs_with_only_one_output():
    case, operands = named(NESTED), [np.array(0, np.int32), *filled(1, 10)]
    model = serialize("tflite", operator_named("while").graph(case, operands, "tflite"))
    outputs = WITNESSES["tflite"].run(with_only_output(model, 1), case, operands)
    assert np.array_equal(outputs, filled(61))


def test_onnx_imports_the_domain_of_a_custom_node_in_a_subgraph():
    graph = Graph()
    inner = graph.subgraph([])
    inner.outputs = inner.multi_node("Draw", [], named(NESTED).outputs[1:], Custom("com.acme", 2))
    graph.multi_node("If", [], [], then_branch=inner)
    imports = onnx.load_from_string(serialize("onnx", graph)).opset_import
    assert {each.domain: each.version for each in imports} == {"": 13, "com.acme": 2}


@pytest.mark.parametrize(
    ("case_id", "profiles"),
    [
        ("if_scalar_i8_with2x19_2x19_2x19_rotate_keep", ["EXT-CONTROLFLOW"]),
        ("if_scalar_i8_with2x19_2x19_add_fibonacci", ["PRO-INT", "EXT-CONTROLFLOW"]),
        (
            "if_scalar_bf16_with2x19_2x19_2x19_rotate_keep",
            ["PRO-FP", "EXT-BF16", "EXT-CONTROLFLOW"],
        ),
        (NESTED, ["PRO-FP", "PRO-INT", "EXT-CONTROLFLOW"]),
        (SUMMING, ["PRO-FP", "EXT-VARIABLE"]),
    ],
)
def test_tosa_profiles_count_the_bodies_and_the_values(case_id, profiles):
    assert build_case(named(case_id), 1, ["tosa"]).tosa_profiles == profiles


def test_values_that_swap_places_arrive_whole():
    """LiteRT has a defect here, so its witness is excused."""
    case = named("while_scalar_f32_with2x3_2x3_limit1_rotate")
    for format_name in ("tf", "onnx", "tosa"):
        _, *swapped = run_on(WITNESSES[format_name].name, case, 0, *filled(1, 2))
        assert np.array_equal(swapped, filled(2, 1))
