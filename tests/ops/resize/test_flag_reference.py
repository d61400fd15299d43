"""The reference and its bounds for TensorFlow's flags, against values worked out on paper."""

from fractions import Fraction
from math import floor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ops.resize.support import flag_case
from tests.ops.support import accepts, cases_of, format_answer, primary, quick, run_on
from verif.core.dtypes import DType
from verif.core.formats import FORMATS
from verif.ops import operator_named
from verif.ops.resize.flags import METHODS, Method

F32, QI8, QU8, QI16 = DType.F32, DType.QI8, DType.QU8, DType.QI16
NAN, INF = np.nan, np.inf


def row(length, count, mode, align, half, dtype=F32):
    return flag_case((1, 1, length, 1), (1, count), Method(mode, bool(align), bool(half)), dtype)


@pytest.mark.parametrize(
    ("method", "values", "expected"),
    [
        (("bilinear", 0, 0), [0, 8], [0, 4, 8, 8]),
        (("bilinear", 0, 1), [0, 8], [0, 2, 6, 8]),
        (("bilinear", 1, 0), [0, 9], [0, 3, 6, 9]),
        (("bilinear", 1, 0), [5, 9, 2], [5]),
        (("bilinear", 0, 1), [5, 9, 2, 1], [5.5]),
        (("nearest", 0, 0), [1, 2, 3], [1, 1, 2, 2, 3]),
        (("nearest", 0, 1), [1, 2, 3, 4], [2, 4]),
        (("nearest", 1, 0), [1, 2, 3], [1, 2, 2, 3, 3]),
        (("nearest", 1, 1), [0, 1, 2], [1, 2]),
        (("nearest", 1, 1), [1, 2, 3], [2, 3, 3]),
    ],
)
def test_values(method, values, expected):
    (answer,) = primary(row(len(values), len(expected), *method), values)
    assert answer.values.ravel().tolist() == expected


def by_definition(image, size, method):
    """One element at a time in rational numbers, as TensorFlow's documentation words it."""

    def coordinate(position, length, count):
        corners = method.align_corners and count > 1
        scale = Fraction(length - 1, count - 1) if corners else Fraction(length, count)
        return (position + Fraction(method.half_pixel, 2)) * scale

    def weights(position, length, count):
        x = coordinate(position, length, count)
        if method.mode == "nearest":
            return [(min(floor(x + Fraction(method.align_corners, 2)), length - 1), 1)]
        x = min(max(x - Fraction(method.half_pixel, 2), 0), length - 1)
        return [(floor(x), 1 - x % 1), (min(floor(x) + 1, length - 1), x % 1)]

    return [
        sum(
            wy * wx * int(image[y, x])
            for y, wy in weights(oy, image.shape[0], size[0])
            for x, wx in weights(ox, image.shape[1], size[1])
        )
        for oy in range(size[0])
        for ox in range(size[1])
    ]


lengths = st.tuples(st.integers(1, 9), st.integers(1, 9))


@quick
@given(lengths, lengths, st.sampled_from(METHODS), st.integers(0, 99))
def test_integers_are_the_exact_value_rounded_half_away_from_zero(shape, size, method, seed):
    image = np.random.default_rng(seed).integers(-32768, 32768, shape)
    (answer,) = primary(flag_case((1, *shape, 1), size, method, QI16), image)
    rounded = [
        floor(abs(v) + Fraction(1, 2)) * (-1 if v < 0 else 1)
        for v in by_definition(image, size, method)
    ]
    assert answer.values.ravel().tolist() == rounded


@quick
@given(st.integers(1, 3000), st.integers(1, 3000), st.sampled_from(METHODS))
def test_float32_runtimes_stay_inside_the_bound_at_any_ratio(length, count, method):
    case = flag_case((1, 2, length, 1), (3, count), method, F32)
    rng = np.random.default_rng(length)
    image = rng.uniform(-1, 1, 2 * length) * 10.0 ** rng.integers(-6, 6, 2 * length)
    (answer,) = primary(case, image)
    for device in (
        ["litert"] if method.both_flags else ["litert", "tensorflow", "onnxruntime-unoptimized"]
    ):
        assert all(accepts(answer, run_on(device, case, image)[0], F32)), device


def test_the_bound_is_local_and_tight():
    (answer,) = primary(row(6, 15, "bilinear", 0, 0), [1e6, 1e6, 1, 1, 1, 1])
    ((lower, upper),) = answer.intervals
    assert 0 < (upper - lower).ravel()[-1] < 2e-6
    assert (upper - lower).ravel()[0] > 0.1


def test_a_tie_that_float32_can_miss_accepts_both_neighbours_and_nothing_between():
    (answer,) = primary(row(14, 2, "nearest", 0, 0), np.arange(14))
    assert answer.values.ravel().tolist() == [0, 7]
    passing = [x for x in (5, 6, 6.5, 7, 8) if all(accepts(answer, [0, x], F32))]
    assert passing == [6, 7]


@pytest.mark.parametrize(
    ("length", "count", "align", "half", "position", "right"),
    [(14, 46, 0, 0, 23, 7), (14, 23, 1, 0, 11, 7), (2, 41, 0, 1, 20, 1)],
)
def test_litert_misses_a_tie_and_still_passes(length, count, align, half, position, right):
    case, ramp = row(length, count, "nearest", align, half), np.arange(length)
    (answer,), (actual,) = primary(case, ramp), run_on("litert", case, ramp)
    assert (answer.values.ravel()[position], actual.ravel()[position]) == (right, right - 1)
    assert all(accepts(answer, actual, F32))


def test_a_power_of_two_is_not_exact_once_position_times_length_outgrows_float32():
    case, ramp = row(8192, 16383, "nearest", 1, 0), np.arange(8192)
    (answer,), (actual,) = primary(case, ramp), run_on("onnxruntime-unoptimized", case, ramp)
    assert (actual != answer.values).any() and all(accepts(answer, actual, F32))


def test_litert_drifts_from_the_exact_value():
    case, ends = row(2, 3, "bilinear", 0, 0, QI16), [-32767, 32767]
    assert primary(case, ends)[0].values.ravel().tolist() == [-32767, 10922, 32767]
    assert format_answer("litert", case, ends)[0].values.ravel().tolist() == [-32767, 10944, 32767]


def test_a_tie_at_a_power_of_two_accepts_only_the_specified_side():
    (answer,) = primary(row(4, 2, "nearest", 0, 1), [1, 2, 3, 4])
    assert accepts(answer, [1, 4], F32) == [False, True]


def test_an_integer_tie_may_round_either_way_but_nothing_else_may():
    (answer,) = primary(row(2, 4, "bilinear", 0, 1, QU8), [0, 2])
    assert all(accepts(answer, [0, 0, 1, 2], QU8)) and all(accepts(answer, [0, 1, 2, 2], QU8))
    (answer,) = primary(row(2, 4, "bilinear", 0, 1, QU8), [0, 3])
    assert accepts(answer, [0, 0, 2, 3], QU8) == [True, False, True, True]


def test_nan_must_reach_its_taps_may_reach_a_zero_weight_and_goes_no_further():
    (answer,) = primary(row(4, 8, "bilinear", 0, 0), [1, NAN, 3, 5])
    assert accepts(answer, [NAN] * 8, F32) == [True] * 4 + [False] * 4
    assert accepts(answer, [1, 1, 1, 3, 3, 4, 5, 5], F32) == [True] + [False] * 3 + [True] * 4


def test_an_infinity_keeps_its_sign():
    (answer,) = primary(row(2, 4, "bilinear", 0, 0), [1, INF])
    assert all(accepts(answer, [1, INF, INF, NAN], F32))
    assert not any(accepts(answer, [INF, -INF, 3e38, 0], F32))


def test_nearest_keeps_the_sign_of_zero_and_subnormals():
    (answer,) = primary(row(2, 2, "nearest", 0, 0), [-0.0, 1e-45])
    assert accepts(answer, [0.0, 0.0], F32) == [False, False]


def test_litert_answer_uses_a_ten_bit_step():
    # The step 2/3 becomes 683/1024.
    (answer,) = format_answer("litert", row(2, 3, "bilinear", 0, 0, QI16), [0, 30720])
    assert answer.values.ravel().tolist() == [0, 683 * 30, 30720]


def test_litert_has_no_answer_where_it_reads_past_the_input():
    case = row(1, 55, "bilinear", 0, 0, QI8)
    assert format_answer("litert", case, [100]) is None
    assert set(primary(case, [100])[0].values.ravel()) == {100}
    assert [
        d.name for d in operator_named("resize").defects if d.kind == "unsafe" and d.applies(case)
    ]


def test_tosa_answer_rounds_half_up_where_the_primary_rounds_away_from_zero():
    case = row(2, 4, "bilinear", 0, 0, QI8)
    assert format_answer("tosa", case, [0, -1])[0].values.ravel().tolist() == [0, 0, -1, -1]
    assert primary(case, [0, -1])[0].values.ravel().tolist() == [0, -1, -1, -1]


@pytest.mark.parametrize(("length", "legal"), [(31, True), (32, False)])
def test_tosa_has_no_model_at_a_downscale_of_one_sixteenth(length, legal):
    obstacle = operator_named("resize").obstacle(row(length, 2, "bilinear", 0, 1), "tosa")
    assert (obstacle is None) == legal


def test_the_listed_ort_defect_is_ten_bit_weights_and_truncation():
    case = flag_case((1, 2, 2, 1), (1, 4), Method("bilinear", True, False), QU8)
    # 255 / 3 is exactly 85, and 255 * 341 / 1024 is 84.9.
    assert run_on("onnxruntime-unoptimized", case, [0, 255] * 2)[0].ravel().tolist() == [
        0,
        84,
        169,
        255,
    ]
    assert primary(case, [0, 255] * 2)[0].values.ravel().tolist() == [0, 85, 170, 255]


def test_the_classic_grid_is_complete():
    classic = [case for case in cases_of("resize").values() if "classic" in case.tags]
    assert sum(not case.expects_refusal for case in classic) == 7 * 4 * 3 * 7
    operator = operator_named("resize")

    def formats(suffix):
        case = cases_of("resize")[f"resize_1x4x4x4_f32_{suffix}"]
        return [name for name in FORMATS if operator.obstacle(case, name) is None]

    assert formats("bilinear_align0_half1_scale3") == ["tf", "tflite", "onnx", "tosa"]
    assert formats("nearest_align1_half1_scale2") == ["tflite", "tosa"]
    assert formats("nearest_align1_half1_scale2_refused") == ["tf"]
    assert formats("bilinear_align1_half1_scale2_refused") == ["tf", "tflite"]
