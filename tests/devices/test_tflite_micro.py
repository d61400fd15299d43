import os

import pytest

from tests.devices.support import named, needs, run
from tests.ops.support import cases_of
from verif.core.errors import NoKernel, Refusal

DEVICE = "tflite-micro"
pytestmark = needs(DEVICE)


@pytest.mark.parametrize("dtype", ["f32", "i8", "i16", "i32", "bool", "qi8", "qi16"])
def test_every_type_goes_in_and_comes_out_unchanged(dtype):
    case = next(case for case in cases_of("reshape").values() if case.dtype == dtype)
    assert run(DEVICE, case)[1].status == "pass"


def test_a_scalar_comes_out_as_an_array():
    (output,), verdict = run(DEVICE, named("exp_scalar_f32"))
    assert (type(output).__name__, output.shape, verdict.status) == ("ndarray", (), "pass")


def test_the_arena_holds_tensors_far_larger_than_the_model():
    assert run(DEVICE, named("negate_259x257_f32"))[1].status == "pass"


@pytest.mark.parametrize(
    ("case_id", "kind", "reason"),
    [
        ("sign_259x257_f32", NoKernel, "^Didn't find op for builtin opcode 'SIGN'"),
        ("exp_scalar_qi8", NoKernel, r"^exp.cc.*INT8 != FLOAT32"),
        ("cast_259x257_bf16_to_f32", NoKernel, "^Input type BFLOAT16"),
        ("negate_0x3_f32", NoKernel, "Dynamic tensors are not supported"),
        ("greater_1x3_i32_with4x3_dynamic0", NoKernel, "cannot resize"),
        ("select_2x6_f32_with2x6_2x3_refusal", Refusal, "^Given shapes are not broadcastable"),
    ],
)
def test_the_reason_moves_from_standard_error_into_the_refusal(capfd, case_id, kind, reason):
    with pytest.raises(kind, match=reason) as caught:
        run(DEVICE, named(case_id))
    assert caught.type is kind
    os.write(2, b"restored")
    assert capfd.readouterr().err == "restored"
