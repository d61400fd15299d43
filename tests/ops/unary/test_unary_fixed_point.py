"""The emulated integer kernels, against the real ones on every input."""

import numpy as np
import pytest

from tests.ops.support import accepts, cases_of, format_answer, run_on
from tests.ops.unary.stating import case_of
from verif.ops.kit.palettes import every_value
from verif.ops.kit.types import QI8, QI16, QU8


def with_every_value(op, dtype, source, output, **attributes):
    x = every_value(dtype)
    if op in ("log", "rsqrt"):
        x = x[x >= source[1]]
    return case_of(op, dtype, x.shape, source, output, **attributes), x


def assert_fits(answer, device, case, x):
    """Returns the share of elements for which the answer accepts more than one value."""
    (expected,), (actual,) = format_answer(answer, case, x), run_on(device, case, x)
    assert all(accepts(expected, actual, case.dtype))
    limits = [limit for interval in expected.accepted for limit in interval]
    assert np.ptp(np.array(limits, int), axis=0).max() <= 3
    return np.mean(np.any(np.array(limits) != expected.values, axis=0))


@pytest.mark.parametrize(
    ("op", "dtype", "source", "output"),
    [
        ("exp", QI8, (0.031, 17), (0.11, -128)),
        ("gelu", QU8, (0.043, 99), (0.027, 7)),
        ("exp", QI16, (1.1e-4, 0), (1.3e-3, 0)),
        ("log", QI16, (7e-4, 0), (1.2e-4, 0)),
        ("rsqrt", QI16, (7e-4, 0), (1.2e-4, 0)),
        ("gelu", QI16, (1.3e-4, 0), (1.4e-4, 0)),
        ("rsqrt", QI8, (0.013, -128), (0.0071, -100)),
        ("sigmoid", QI16, (3.7e-4, 0), (2**-15, 0)),
        ("tanh", QI16, (1.9e-4, 0), (2**-15, 0)),
        ("relu6", QI16, (3e-4, 0), (2.3e-4, 0)),
    ],
)
def test_litert_fits_an_answer_that_seldom_leaves_a_choice(op, dtype, source, output):
    assert assert_fits("litert", "litert", *with_every_value(op, dtype, source, output)) < 0.05


@pytest.mark.parametrize(("op", "scale"), [("sigmoid", 2**-12), ("tanh", 2**-12), ("tanh", 2**-11)])
def test_gemmlowps_kernels(op, scale):
    case, x = with_every_value(op, QI16, (scale, 0), (2**-15, 0))
    assert assert_fits("litert_optimized", "litert-xnnpack", case, x) == 0
    assert assert_fits("litert", "litert", case, x) == 0
    scales = {c.operands[0].quantization for c in cases_of(op).values() if c.dtype is QI16}
    assert case.operands[0].quantization in scales


@pytest.mark.parametrize("alpha", [0.3, -1.9])
def test_xnnpacks_leaky_relu(alpha):
    case, x = with_every_value("leaky_relu", QI8, (0.05, 9), (0.07, -30), alpha=alpha)
    assert assert_fits("xnnpack", "litert-xnnpack", case, x) == 0


def test_an_entry_on_a_rounding_boundary_may_be_either_and_no_other():
    # e^1 is 100.5 steps, as nearly as float32 can say.
    case, x = with_every_value("exp", QI8, (1 / 16, 0), (np.e / 100.5, 0))
    (lower, upper), *_ = format_answer("litert", case, x)[0].accepted
    assert x[lower != upper].tolist() == [16]
    assert (lower[x == 16], upper[x == 16]) == (100, 101)


def test_tosas_16_bit_table_is_a_line_between_exact_entries():
    case = case_of("exp", QI16, (3,), (2**-7, 0), (2**-10, 0))
    # 1024 e is 2783.5..., and the middle of 1024 and 2784 is far above 1024 e^0.5.
    assert format_answer("tosa", case, [0, 64, 128])[0].values.tolist() == [1024, 1904, 2784]
