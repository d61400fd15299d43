import pytest

from tests.devices.support import named, needs, run
from tests.ops.support import cases_of
from tests.support import run_process
from verif.core.errors import NoKernel, Refusal

DEVICE = "tract"
pytestmark = needs(DEVICE)


@pytest.mark.parametrize("dtype", ["f32", "f16", "i8", "i16", "i32", "u8", "bool", "qi8"])
def test_every_type_goes_in_and_comes_out_unchanged(dtype):
    case = next(case for case in cases_of("reshape").values() if case.dtype == dtype)
    assert run(DEVICE, case)[1].status == "pass"


@pytest.mark.parametrize(
    "case_id",
    [
        "negate_scalar_f16",
        "negate_0x3_f32",
        "shape_3x260_qi8_i64",  # Comes back in tract's own type for lengths.
        "concat_2x4x3_i8_with2x1x3_axis1_dynamic0.1",  # Compiles only once the lengths are stated.
    ],
)
def test_what_the_binding_makes_awkward_passes(case_id):
    assert run(DEVICE, named(case_id))[1].status == "pass"


@pytest.mark.parametrize(
    ("case_id", "kind", "reason"),
    [
        ("gather_5x7_bf16_with9_axis1_negative", NoKernel, "^Unknown DatumType Bfloat16"),
        ("center_crop_pad_1x1_f32_to4x5_constant_i64", NoKernel, r"Unimplemented\(CenterCropPad"),
        ("add_2x6_f32_with2x3_refusal", Refusal, "^Can not broadcast 6 against 3; .* Add$"),
    ],
)
def test_gaps_and_refusals_are_told_apart_and_give_the_cause_first(case_id, kind, reason):
    with pytest.raises(kind, match=reason) as caught:
        run(DEVICE, named(case_id))
    assert caught.type is kind


def test_a_panic_is_a_crash_and_no_refusal(tmp_path):
    case_id, suite = "expand_dims_3x4_f32_axis3_refused", tmp_path / "suite"
    selection = "--op", "expand_dims", "--format", "onnx", "--filter", case_id, "-j", 1
    assert run_process(*selection, "--no-witness", "-o", suite).status == 0
    done = run_process("run", suite, "--device", DEVICE, "-o", tmp_path / "results", "-j", 1)
    assert done.status == 1, done
    assert [path.name for path in (tmp_path / "results" / case_id).glob("*.txt")] == ["crashed.txt"]
