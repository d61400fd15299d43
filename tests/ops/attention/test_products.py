"""rotary_embedding, gemm and einsum, against values worked out by hand and ONNX's node tests."""

import numpy as np
import pytest

from tests.ops.attention.stating import expected, f32, result, stated
from tests.ops.onnx_nodes import node_tests
from tests.ops.support import accepts, cases_of, run_on
from verif.core.dtypes import DType
from verif.core.rule import IllegalCall
from verif.ops import operator_named

MATRIX = f32([[1, 2], [3, 4]])


@pytest.mark.parametrize(
    ("attributes", "right"),
    [({}, [-3, 2, 1, 4, 5, 6]), ({"interleaved": True}, [-2, 1, 3, 4, 5, 6])],
)
def test_rotary_turns_the_first_pair_by_a_right_angle(attributes, right):
    data, cos, sin = f32([[[[1, 2, 3, 4, 5, 6]]]]), f32([[9, 9], [0, 1]]), f32([[9, 9], [1, 0]])
    arrays = data, cos, sin, np.array([[1]])
    assert result("rotary_embedding", *arrays, rotary_embedding_dim=4, **attributes) == [[[right]]]


def test_rotary_rejects_a_position_outside_the_caches():
    with pytest.raises(IllegalCall, match="row of the caches"):
        stated("rotary_embedding", f32([[[[1, 2]]]]), f32([[1]]), f32([[0]]), np.array([[1]]))


def test_gemm_scales_the_product_and_c_apart():
    # The transpose of the matrix, times the matrix, is [[10, 14], [14, 20]].
    got = result("gemm", MATRIX, MATRIX, f32([[1], [2]]), trans_a=True, alpha=0.5, beta=-2.0)
    assert got == [[3, 5], [3, 6]]


def test_gemm_of_no_terms_is_beta_c():
    empty = np.zeros((1, 0), np.float32)
    assert result("gemm", empty, empty.T, f32(3), beta=2.0) == [[6]]


def test_gemm_allows_two_roundings_for_each_term_factor_and_c():
    (y,) = expected("gemm", f32([[1]]), f32([[1]]))
    assert [accepts(y, [1 + n * 2**-23], DType.F32) for n in (4, 5)] == [[True], [False]]


def test_gemm_rejects_a_nan_that_a_blas_would_not_read():
    with pytest.raises(IllegalCall, match="scaled by 0"):
        stated("gemm", MATRIX, MATRIX, f32(np.nan), beta=0.0)


@pytest.mark.parametrize(
    ("equation", "count", "right"),
    [
        ("ii", 1, 5),
        ("ii->i", 1, [1, 4]),
        ("ba", 1, [[1, 3], [2, 4]]),
        ("...i->...", 1, [3, 7]),
        ("kj,ji", 2, [[7, 15], [10, 22]]),
        ("ij,kl->", 2, 100),
        ("ij,jk,kl->il", 3, [[37, 54], [81, 118]]),
    ],
)
def test_einsum(equation, count, right):
    assert result("einsum", *[MATRIX] * count, equation=equation) == right


def test_einsum_of_integers_is_exact_past_float64():
    factor = np.array([2**30 + 1])
    assert result("einsum", factor, factor, equation="i,i") == 2**60 + 2**31 + 1


def test_einsum_rejects_a_product_that_overflows_on_the_way():
    large, small = np.array([300], np.float16), np.array([0.001], np.float16)
    with pytest.raises(IllegalCall, match="overflow"):
        stated("einsum", large, large, small, equation="i,i,i")


@pytest.mark.parametrize(
    ("op", "op_type"),
    [("rotary_embedding", "RotaryEmbedding"), ("gemm", "Gemm"), ("einsum", "Einsum")],
)
def test_onnx_node_tests(op, op_type):
    for test in node_tests(op_type, op):
        attributes = {
            name.replace("transA", "trans_a").replace("transB", "trans_b"): value
            for name, value in test.attributes.items()
        }
        arrays = [f32(each) if each.dtype == np.float64 else each for each in test.inputs]
        (y,) = expected(op, *arrays, **attributes)
        assert y.values.shape == test.outputs[0].shape
        assert all(accepts(y, test.outputs[0], DType.F32)), test.name


@pytest.mark.parametrize("op", ["rotary_embedding", "gemm"])
def test_bf16_agrees_with_onnx_runtime_in_f32(op):
    operator = operator_named(op)
    cases = [case for case in cases_of(op).values() if case.dtype is DType.BF16]
    assert cases
    for case in cases:
        operands = operator.operand_values(case, 1)
        wide = [DType.BF16.to_real(x) if x.dtype == np.uint16 else x for x in operands]
        (y,) = run_on("onnxruntime", case.in_type(DType.F32), *wide)
        (right,) = operator.reference(case, operands)
        assert all(accepts(right, DType.BF16.from_real(y), DType.BF16)), case.id
