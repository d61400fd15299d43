"""A TOSA device may flush a subnormal that it only moves, to the zero of the same sign."""

import numpy as np
import pytest

from tests.ops.support import cases_of
from verif.check.judge import fits
from verif.check.tolerance import Grounds, excuse
from verif.core.dtypes import DType
from verif.generate.build import build_case

FLOATS = (DType.F32, DType.F16, DType.BF16)
MOVERS = [
    ("one_hot", "subnormal"),
    ("pad", "subnormal"),
    *(
        (op, "extremes")
        for op in ("transpose", "pad", "gather", "unstack", "split", "center_crop_pad")
    ),
]


def built_case(op, dtype, data):
    case = next(c for c in cases_of(op).values() if (c.dtype, c.data) == (dtype, data))
    return build_case(case, 42, ["tosa", "tf"])


def verdict(built, format_name, change):
    """Of a device that changes the bits of the right result. `change` gets them as integers."""
    dtype = built.case.dtype
    width = 8 * dtype.storage.itemsize
    outputs = [
        change(values.view(f"u{width // 8}"), 1 << width - 1, 1 << dtype.fraction_bits)
        .astype(f"u{width // 8}")
        .view(dtype.storage)
        for values in built.answers[0].values
    ]
    grounds = Grounds.among(built.answers, format_name, built.operands)
    if fits(built.case, outputs, grounds.answers):
        return "pass"
    return "tolerated" if excuse(built.case, outputs, grounds) else "fail"


def flushing(bits, sign, smallest_normal):
    return np.where(bits & sign - 1 < smallest_normal, bits & sign, bits)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("op", "data"), MOVERS)
def test_a_device_that_flushes_passes_in_tosa_alone(op, data, dtype):
    built = built_case(op, dtype, data)
    assert verdict(built, "tosa", lambda bits, *_: bits) == "pass"
    assert verdict(built, "tosa", flushing) == "pass"
    assert verdict(built, "tf", flushing) == "tolerated"


@pytest.mark.parametrize("dtype", FLOATS)
def test_any_other_change_near_zero_fails(dtype):
    def to_the_other_zero(bits, sign, smallest_normal):
        flushed = flushing(bits, sign, smallest_normal)
        return np.where(flushed != bits, flushed ^ sign, bits)

    def normals_too(bits, sign, smallest_normal):
        return flushing(bits, sign, smallest_normal + 1)

    def to_another_subnormal(bits, sign, smallest_normal):
        return np.where(flushing(bits, sign, smallest_normal) != bits, bits & sign | 2, bits)

    built = built_case("transpose", dtype, "extremes")
    for change in (to_the_other_zero, normals_too, to_another_subnormal):
        assert verdict(built, "tosa", change) == "fail", change.__name__


def test_a_case_without_subnormals_has_no_further_answer():
    assert len(built_case("transpose", DType.F32, "distinct").answers) == 1


def test_select_may_flush_what_it_chooses():
    assert verdict(built_case("select", DType.F32, "extremes"), "tosa", flushing) == "pass"
