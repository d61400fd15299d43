import numpy as np
import pytest

from tests.ops.support import accepts, cases_of, format_answer, primary
from verif.ops import operator_named
from verif.ops.conversions.rescale import tosa_call
from verif.ops.conversions.rescale.reference import End
from verif.ops.kit.arithmetic.fixed_point import Factor
from verif.ops.kit.types import I32

RESCALE = operator_named("rescale")


def between_i32(mode, count, multiplier, shift):
    end, factor = End(I32, False, 0), Factor(np.array([multiplier]), np.array([shift]))
    return RESCALE.case_of(tosa_call(end, end, mode, (count,), factor=factor))


def by_scalars(case, stored):
    """In Python's unbounded integers, checking each range that TOSA requires."""
    stated, results = case.attributes.stated, []
    bits = 8 * case.outputs[0].dtype.storage.itemsize
    lowest = 0 if stated["output_unsigned"] else -(2 ** (bits - 1))
    for index, value in enumerate(stored.ravel().tolist()):
        channel = index % len(stated["shift"])
        multiplier, shift = stated["multiplier"][channel], stated["shift"][channel]
        if stated["input_unsigned"]:
            value %= 256**stored.itemsize
        value -= stated["input_zero_point"]
        assert multiplier >= 0 and 2 <= shift <= 62
        assert not stated["scale32"] or -(2 ** (shift - 1)) <= value < 2 ** (shift - 1)
        total = value * multiplier + 2 ** (shift - 1)
        if stated["rounding"] == "double" and shift > 31:
            total += 2**30 if value >= 0 else -(2**30)
        result = total // 2**shift + stated["output_zero_point"]
        assert -(2**31) <= result < 2**31
        results.append(min(max(result, lowest), lowest + 2**bits - 1) % 2**bits)
    return results


def test_every_small_tosa_case_against_a_scalar_loop():
    cases = [
        c for c in cases_of("rescale").values() if "shift" in c.attributes.stated and not c.rule
    ]
    small = [case for case in cases if case.elements < 2000]
    assert len(small) > 100
    for case in small:
        stored, *others = RESCALE.operand_values(case, 5)
        values = primary(case, stored, *others)[0].values
        assert values.view(f"u{values.itemsize}").ravel().tolist() == by_scalars(case, stored), (
            case.id
        )


@pytest.mark.parametrize(("mode", "wanted"), [("single", 11), ("double", 12)])
def test_the_reported_value_in_tosa(mode, wanted):
    case = between_i32(mode, 2, 1583594044, 40)
    assert primary(case, [7984, -7984])[0].values.tolist() == [wanted, -wanted]


def test_the_reported_value_in_tflite():
    (case,) = (
        c for c in cases_of("rescale").values() if c.data == "reported" and not c.attributes.stated
    )
    assert RESCALE.integer_parameters(case) == {"tosa.multiplier": 1583594044, "tosa.shift": 40}
    (stored,), zero = RESCALE.operand_values(case, 1), case.outputs[0].quantization.zero_point[0]
    for name, wanted in (("litert", 12), ("litert_single", 11)):
        assert format_answer(name, case, stored)[0].values[stored == 7984] == wanted + zero


def test_inexact_rounding_allows_four_float32_roundings():
    # 0.5 + 4 * 2^26 * 2^-24 = 16.5
    case = between_i32("inexact", 1, 2**30, 30)
    (expected,) = primary(case, [2**26])
    assert [accepts(expected, 2**26 + n, I32)[0] for n in (-17, -16, 16, 17)] == [
        False,
        True,
        True,
        False,
    ]
