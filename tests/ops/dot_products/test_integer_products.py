"""ConvInteger and MatMulInteger."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from tests.ops.dot_products.stating import stated
from tests.ops.dot_products.test_exported_models import window_of_node
from tests.ops.onnx_nodes import node_tests
from tests.ops.support import cases_of, primary, run_on
from verif.core.case import by_input_name
from verif.core.errors import InputError
from verif.generate.build import build_case


def test_onnx_node_tests():
    for test in node_tests("ConvInteger", "convinteger"):
        window = window_of_node(test, *test.inputs[:2])
        case = stated("conv_integer", "u8", *(x.shape for x in test.inputs), **window)
        assert np.array_equal(primary(case, *test.inputs)[0].values, test.outputs[0]), test.name
    for test in node_tests("MatMulInteger", "matmulinteger"):
        case = stated("matmul_integer", "u8", *(x.shape for x in test.inputs))
        assert np.array_equal(primary(case, *test.inputs)[0].values, test.outputs[0]), test.name


def test_zero_points_go_by_row_and_by_column():
    case = stated("matmul_integer", "u8", [2, 2], [2, 2], [2], [2])
    (expected,) = primary(case, [1, 2, 3, 4], [5, 6, 7, 8], [1, 2], [5, 10])
    # [[0, 1], [1, 2]] by [[0, -4], [2, -2]]
    assert expected.values.tolist() == [[2, -2], [4, -8]]


def test_a_signed_input_by_unsigned_weights_is_exact_or_saturates_in_pairs():
    weights = {"shape": [1, 2, 1, 1], "dtype": "u8"}
    case = stated("conv_integer", "i8", [1, 2, 1, 1], weights, kernel=[1, 1])
    assert primary(case, [120, 120], [250, 240])[0].values.item() == 58800
    assert run_on("onnxruntime", case, [120, 120], [250, 240])[0].item() in (32767, 58800)


@pytest.mark.parametrize("op", ["conv_integer", "matmul_integer"])
def test_onnxs_reference_confirms_what_the_runtime_cannot(op):
    for case in cases_of(op).values():
        by_row = op == "matmul_integer" and [s.shape for s in case.operands[2:3]] == [(4,)]
        # The evaluator broadcasts a list of the rows' zero points along the columns.
        if ({"extremes", "zero_point"} & set(case.tags) or "2x0" in case.id) and not by_row:
            built = build_case(case, 3, ("onnx",))
            model = ReferenceEvaluator(onnx.load_from_string(built.models["onnx"]))
            (theirs,) = model.run(None, by_input_name(case.feeds(built.operands)))
            assert np.array_equal(built.answers[0].values[0], theirs), case.id


def test_a_sum_that_could_leave_32_bits_is_rejected():
    with pytest.raises(InputError, match="at most 33,025 terms"):
        stated("matmul_integer", "u8", [1, 33026], [33026, 1])
