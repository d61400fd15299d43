"""What a graph's bound admits and rejects, on values that are worked out by hand."""

import numpy as np
import pytest

from verif.check.compare import outside
from verif.core.dtypes import DType
from verif.core.rule import IllegalCall
from verif.core.tensor import Quantization, TensorSpec
from verif.ops import operator_named
from verif.ops.graphs.builder import Builder

GRAPH = operator_named("graph")
F32, QI8 = DType.F32, DType.QI8


def scaled(scale, zero_point=0):
    return TensorSpec(QI8, (), Quantization((scale,), (zero_point,)))


def status(call, *results):
    case = GRAPH.case_of(call)
    dtype = case.outputs[0].dtype
    actual = dtype.from_real(np.reshape(results, case.outputs[0].shape))
    answers = GRAPH.answers(case, GRAPH.operand_values(case, 0), ["onnx"])
    met = [each for each in answers if not outside(actual, each.outputs[0], dtype).any()]
    if not met:
        return "fail"
    return "tolerated" if all(each.is_tolerated for each in met) else "pass"


def test_a_sum_may_be_regrouped_across_nodes_and_no_more():
    graph = Builder(F32)
    x = graph.given([1.0], constant=False)
    call = graph.call(graph("sub", graph("add", x, graph.given([2.0**24])), graph.given([2.0**24])))
    assert [status(call, each) for each in (0, 1, 4096)] == ["pass", "pass", "fail"]


def test_moves_and_rectifiers_of_exact_values_have_one_result():
    graph = Builder(F32)
    turned = graph("transpose", graph.given([[-1.0, 3.0]], constant=False), perm=(1, 0))
    call = graph.call(graph("relu", turned))
    assert status(call, 0, 3) == "pass"
    assert status(call, 0, np.nextafter(np.float32(3), np.float32(4))) != "pass"


def quantized_and_back(real):
    graph = Builder(F32)
    stored = graph("quantize", graph.given([real], constant=False), result=scaled(0.5))
    return graph.call(graph("dequantize", stored, result=F32))


@pytest.mark.parametrize(
    ("result", "verdict"), [(1, "pass"), (1.125, "pass"), (1.5, "pass"), (3, "fail"), (0, "fail")]
)
def test_a_quantized_intermediate_is_rounded_either_way_or_not_at_all(result, verdict):
    assert status(quantized_and_back(1.125), result) == verdict


@pytest.mark.parametrize(("result", "verdict"), [(63.5, "pass"), (64, "tolerated"), (70, "fail")])
def test_a_quantized_intermediate_saturates_even_if_it_is_fused_away(result, verdict):
    assert status(quantized_and_back(70), result) == verdict


def test_a_product_with_dequantized_weights_may_quantize_its_input_and_others_may_not():
    def product(is_dequantized):
        graph = Builder(F32)
        weights = graph.given([[127.0], [127.0]], QI8 if is_dequantized else F32)
        if is_dequantized:
            weights = graph("dequantize", weights, result=F32)
        return graph.call(graph("matmul", graph.given([[127.0, 0.5]], constant=False), weights))

    in_8_bits = 127 * 127 + 0 * 127
    assert status(product(True), in_8_bits) == "tolerated"
    assert status(product(True), in_8_bits - 1000) == status(product(False), in_8_bits) == "fail"


def test_a_condition_that_could_go_either_way_cannot_be_read():
    graph = Builder(F32)
    root = graph("sqrt", graph.given([2.0], constant=False))
    is_less = graph("less", graph("mul", root, root), graph.number(2))
    assert status(graph.call(is_less), 0) == status(graph.call(is_less), 1) == "pass"
    case = GRAPH.case_of(graph.call(graph("logical_not", is_less)))
    with pytest.raises(IllegalCall):
        GRAPH.check_values(case, GRAPH.operand_values(case, 0))


def test_no_model_gets_a_computed_index_that_its_format_forbids():
    graph = Builder(F32)
    back = graph("negate", graph.given([1], DType.I32, constant=False))
    case = GRAPH.case_of(graph.call(graph("gather", graph.given([5.0, 7.0]), back, axis=0)))
    assert "tflite" in GRAPH.formats_of(case)
    with pytest.raises(IllegalCall, match="negative index"):
        GRAPH.check_values(case, GRAPH.operand_values(case, 0))
