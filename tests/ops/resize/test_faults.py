"""Faults give the values that their explanations promise, and the unfaulted steps are right."""

import numpy as np
import pytest

from tests.ops.resize.support import flag_case, onnx_case, tosa_case
from tests.ops.support import cases_of, primary
from verif.core.dtypes import DType
from verif.ops import operator_named
from verif.ops.resize.calls import KEPT
from verif.ops.resize.flags import Method
from verif.ops.resize.reference import EXACT
from verif.ops.resize.tosa import Ratio


def with_fault(name, case, image):
    (fault,) = (each for each in operator_named(case.op).faults if each.name == name)
    assert fault.reaches(case)
    image = np.asarray(image, case.dtype.storage).reshape(case.operands[0].shape)
    return fault.outcome(case, [image])[0].ravel().tolist()


def row(length, count, dtype=DType.F32, mode="bilinear", half_pixel=True):
    return flag_case((1, 1, length, 1), (1, count), Method(mode, False, half_pixel), dtype)


def onnx_row(length, dtype=DType.F32, **attributes):
    return onnx_case(dtype, (length,), **attributes)


@pytest.mark.parametrize(
    ("name", "case", "image", "wrong"),
    [
        ("half_pixel_ignored", row(2, 4), [0, 8], [0, 4, 8, 8]),
        ("half_pixel_ignored", onnx_row(2, mode="linear", sizes=(4,)), [0, 8], [0, 4, 8, 8]),
        ("negative_coordinate_truncated", row(2, 4), [0, 8], [-2, 2, 6, 8]),
        ("edge_reads_zero", row(2, 4), [4, 8], [3, 5, 7, 6]),
        # The step of 1/3 becomes 85/256, so position 3 falls just short of element 1.
        (
            "step_cut_to_8_bits",
            row(2, 6, mode="nearest", half_pixel=False),
            [1, 2],
            [1, 1, 1, 1, 2, 2],
        ),
        ("weights_cut_to_4_bits", row(2, 3, half_pixel=False), [0, 16], [0, 10, 16]),
        ("blend_truncated", row(2, 4, DType.QI8), [0, 3], [0, 0, 2, 3]),
        ("unsigned_read_as_signed", row(2, 1, DType.QU8), [2, 254], [0]),
        ("difference_wraps", row(2, 1, DType.QI8), [-100, 100], [-128]),
        ("zero_point_not_restored", row(1, 1, DType.QU8), [120], [7]),
        (
            "channels_first_assumed",
            onnx_case(DType.F32, (1, 2, 1, 1), sizes=(1, 4, 1, 2)),
            [1, 2],
            [1, 1, 2, 2],
        ),
        (
            "aspect_policy_skips_negative_axes",
            onnx_row(2, sizes=(4,), axes=(-1,), keep_aspect_ratio_policy="not_larger"),
            [1, 2],
            [1, 2],
        ),
        # In bf16's steps above 1, the blends at 0.75 and 2.25 both round down.
        (
            "even_bfloat16_truncated",
            row(2, 4, DType.BF16),
            [0x3F80, 0x3F83],
            [0x3F80, 0x3F80, 0x3F82, 0x3F83],
        ),
        # A step of 3/4 instead of 2/3.
        (
            "scale_replaced_by_ratio",
            onnx_row(3, mode="linear", scales=(1.5,)),
            [0, 8, 16],
            [0, 5, 11, 16],
        ),
        (
            "offset_ignored",
            tosa_case((1, 1, 2, 1), KEPT, Ratio(4, 2, -1, 1), "bilinear", DType.I8),
            [0, 8],
            [0, 16, 32, 32],
        ),
        (
            "depth_takes_nearest",
            onnx_case(
                DType.F32, (1, 1, 2, 1, 1), mode="linear", sizes=(1, 1, 4, 1, 1), layout="NCDHW"
            ),
            [0, 8],
            [0, 0, 8, 8],
        ),
    ],
)
def test_wrong_values(name, case, image, wrong):
    assert with_fault(name, case, image) == wrong
    assert primary(case, image)[0].values.ravel().tolist() != wrong


def test_a_tile_seam_spoils_only_the_blends_across_it():
    case, ramp = row(32, 64), np.arange(32)
    right = primary(case, ramp)[0].values.ravel()
    wrong = with_fault("tiles_of_16_lack_overlap", case, ramp)
    assert np.flatnonzero(wrong != right).tolist() == [31, 32]


@pytest.mark.parametrize("op", ["resize", "resize3d"])
def test_steps_without_a_fault_give_the_primary_values(op):
    small = [c for c in cases_of(op).values() if not c.expects_refusal and c.elements < 2000]
    for case in small[::19]:
        operands = operator_named(op).operand_values(case, 0)
        (values,) = EXACT.run(case, operands)
        assert values.tobytes() == primary(case, *operands)[0].values.tobytes(), case.id
