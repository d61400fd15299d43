"""concat of inputs whose scales differ."""

import numpy as np
import pytest

from tests.ops.support import accepts, cases_of, format_answer, primary, run_on
from verif.core.call import Call
from verif.core.dtypes import DType
from verif.core.rule import IllegalCall
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.quantization import quantized, scale_of, zero_point_of
from verif.ops.layout.concat import CONCAT, Concat

QU8 = DType.QU8
# The second input is -2.5, 2.5, 3 and 77.5 steps of the output, whose zero point is 200.
PARTS = quantized(QU8, (1,), 0.5, 200), quantized(QU8, (4,), 0.25, 100)
CASE = CONCAT.case_of(Call(QU8, PARTS, Concat(axis=0), (quantized(QU8, (5,), 0.5, 200),)))
INPUTS = [9], [95, 105, 106, 255]


def test_only_a_tie_may_go_either_way():
    (expected,) = primary(CASE, *INPUTS)
    assert all(accepts(expected, [9, 197, 203, 203, 255], QU8))
    assert all(accepts(expected, [9, 198, 202, 203, 255], QU8))
    assert not any(accepts(expected, [8, 196, 201, 202, 254], QU8))
    assert not any(accepts(expected, [10, 199, 204, 204, 21], QU8))


@pytest.mark.parametrize(
    ("name", "device", "expected"),
    [
        ("litert", "litert", [9, 197, 203, 203, 255]),
        ("tosa", "tosa", [9, 198, 203, 203, 255]),
        ("onnx", "onnxruntime-unoptimized", [9, 198, 202, 203, 255]),
    ],
)
def test_each_format_rounds_ties_its_own_way(name, device, expected):
    assert format_answer(name, CASE, *INPUTS)[0].values.tolist() == expected
    assert run_on(device, CASE, *INPUTS)[0].tolist() == expected


def test_onnx_accepts_no_other_rounding_of_an_exact_tie():
    (expected,) = format_answer("onnx", CASE, *INPUTS)
    assert list(accepts(expected, [9, 197, 203, 203, 255], QU8)) == [True, False, False, True, True]


def test_litert_s_answer_holds_where_the_compiler_fuses_its_multiply_and_add():
    cases = [c for c in cases_of("concat").values() if "rescaled" in c.tags and c.dtype is QU8]
    assert cases
    for case in cases:
        parts, (output,) = CONCAT.operand_values(case, 1), case.outputs
        assert len(np.unique(parts[1])) == len(np.unique(parts[2])) == 256
        steps = []
        for spec, part in zip(case.operands, parts, strict=True):
            ratio = np.float32(scale_of(spec)) * (1 / np.float32(scale_of(output)))
            bias = -np.float32(zero_point_of(spec)) * ratio
            fused = (part * np.float64(ratio) + bias).astype(np.float32)
            steps.append(DType.I32.from_real(fused))
        stored = np.clip(np.hstack(steps) + zero_point_of(output), 0, 255)
        assert format_answer("litert", case, *parts)[0].values.tolist() == stored.tolist()


def test_an_open_output_spans_the_inputs_and_an_open_input_copies_it():
    # The stated inputs run from -100 to 27.5, and from -100 to 155.
    stated = quantized(QU8, (1,), 0.5, 200), quantized(QU8, (1,), 1, 100)
    case = CONCAT.case_of(Call(QU8, (*stated, TensorSpec(QU8, (2,))), Concat(axis=0)))
    assert case.outputs == (quantized(QU8, (4,), 1, 100),)
    assert case.operands == (*stated, quantized(QU8, (2,), 1, 100))


@pytest.mark.parametrize(("scales", "rule"), [((1, 2**-16), "far apart"), ((1e37, 2e37), "range")])
def test_scales_that_no_kernel_holds_are_rejected(scales, rule):
    part, output = (quantized(QU8, (3,), scale) for scale in scales)
    with pytest.raises(IllegalCall, match=rule):
        CONCAT.case_of(Call(QU8, (part, part), Concat(axis=0), (output,)))


def test_small_inputs_are_drawn_from_the_whole_range():
    assert CONCAT.operand_values(CASE, 1)[1].max() > 3


def test_a_lone_input_that_is_rescaled_is_canonical():
    lone = Call(QU8, PARTS[:1], Concat(axis=0))
    assert "noncanonical" in CONCAT.case_of(lone).tags
    assert "noncanonical" not in CONCAT.case_of(lone.but(outputs=PARTS[1:])).tags
