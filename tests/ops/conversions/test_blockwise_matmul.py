from pathlib import Path

import numpy as np
import pytest

from tests.ops.support import accepts, cases_of, format_answer, primary, run_on
from verif.core.errors import InputError
from verif.devices import RUNTIMES
from verif.generate import witness
from verif.generate.build import build_case
from verif.generate.custom.entries import case_of_entry
from verif.ops import operator_named
from verif.ops.conversions.blockwise_matmul import blockwise_call
from verif.ops.kit.types import BF16, F32

OPERATOR = operator_named("blockwise_matmul")
BLOCKS = {"scale": [0.5, 2, 1, 4], "zero_point": [0, 1, -2, 0], "axis": 1, "block_size": 2}
WEIGHTS = {"shape": [2, 3], "constant": True, "quantization": BLOCKS}


def stated(*inputs, dtype="f32", **attributes):
    entry = {"op": OPERATOR.name, "dtype": dtype, "inputs": inputs, "attributes": attributes}
    return case_of_entry(entry, Path(), 1)


@pytest.mark.parametrize("is_constant", [True, False])
def test_a_product_by_hand_with_a_partial_block(is_constant):
    # The weights stand for [-4, 3.5, 4] and [3, 4, -4].
    case = stated({"shape": [1, 3]}, WEIGHTS | {"constant": is_constant}, {"shape": [2]})
    operands = [1, 2, 10], [[-8, 7, 3], [1, 2, -1]], [100, 200]
    assert primary(case, *operands)[0].values.tolist() == [[143, 171]]
    assert run_on("onnxruntime-unoptimized", case, *operands)[0].tolist() == [[143, 171]]


def test_only_further_answers_have_room_for_inputs_in_8_bits():
    case = OPERATOR.case_of(blockwise_call(F32, (1, 32), 1, 32))
    data, weights = np.eye(32)[0] * 254, np.ones(32)
    (scale,) = case.operands[1].quantization.scale
    # Each of the 32 inputs may move by 254 / 254.
    (exact,), (hybrid,) = (
        primary(case, data, weights),
        format_answer("litert_hybrid", case, data, weights),
    )
    assert [accepts(exact, scale * n, F32)[0] for n in (254, 254.01)] == [True, False]
    assert [accepts(hybrid, scale * n, F32)[0] for n in (286, 286.1)] == [True, False]


def test_xnnpack_rounds_the_scales_to_bf16():
    case = OPERATOR.case_of(blockwise_call(F32, (1, 32), 16, 32))
    (got,) = run_on("litert-xnnpack", case, np.eye(32)[0] * 255, np.ones((16, 32)))
    rounded = BF16.to_real(BF16.from_real(case.operands[1].quantization.scale))
    np.testing.assert_allclose(got[0], 255 * rounded, rtol=1e-6)


def test_xnnpack_confirms_every_tflite_model():
    cases = [c for c in cases_of(OPERATOR.name).values() if not OPERATOR.obstacle(c, "tflite")]
    for case in cases:
        said = witness.testimony_of(RUNTIMES["litert-xnnpack"], build_case(case, 1, ["tflite"]))
        assert said.status == "agrees", case.id
    assert len(cases) > 10


@pytest.mark.parametrize(
    ("inputs", "attributes", "text"),
    [
        (({"shape": [1, 3]}, {"shape": [2, 3]}), {}, "need a block_size"),
        (({"shape": [1, 4]}, WEIGHTS), {}, "last length"),
        (({"shape": [1, 3]}, WEIGHTS), {"block_size": 3}, "one scale for each block"),
        (({"shape": [1, 3]}, WEIGHTS, {"shape": [3]}), {}, "one value for each row"),
        (({"values": [[1, np.nan, 3]]}, WEIGHTS), {}, "must be finite"),
        (({"values": [[1e38, 1e38, 1e38]]}, WEIGHTS | {"values": [7] * 6}), {}, "overflow"),
    ],
)
def test_an_illegal_call_names_its_rule(inputs, attributes, text):
    with pytest.raises(InputError, match=text):
        stated(*inputs, **attributes)
