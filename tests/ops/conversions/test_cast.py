from itertools import permutations

import numpy as np
import pytest

from tests.ops.support import accepts, cases_of, format_answer, primary, run_on
from verif.core.data import Stream
from verif.ops import operator_named
from verif.ops.conversions import cast
from verif.ops.conversions.cast.reference import USUAL_TYPES
from verif.ops.conversions.cast.values import _float_edges, _integer_edges
from verif.ops.kit.types import BF16, BOOL, F16, F32, I8, I16, I32, I64, U8


def case_for(source, target, count=1, **attributes):
    return operator_named("cast").case_of(cast.cast_call(source, target, (count,), **attributes))


@pytest.mark.parametrize(
    ("source", "target", "values", "wanted"),
    [
        (I16, I8, [200, -129, 256], [-56, 127, 0]),
        (I8, U8, [-1], [255]),
        (I64, I32, [2**62 + 2**31 + 1], [-(2**31) + 1]),
        (F32, I8, [2.7, -2.7, -0.5], [2, -2, 0]),
        (I32, F16, [2049, 2051, 65519, 65520], [2048, 2052, 65504, np.inf]),
        (F32, BF16, [1 + 2**-8, 1 + 3 * 2**-8], [0x3F80, 0x3F82]),
        (F32, BOOL, [-0.0, 0.25, np.nan], [False, True, True]),
        (I16, BOOL, [256, 0], [True, False]),
        (BOOL, F16, [True, False], [1, 0]),
    ],
)
def test_known_values(source, target, values, wanted):
    assert primary(case_for(source, target, len(values)), values)[0].values.tolist() == wanted


def test_tosa_rounds_to_even_and_saturates():
    values, wanted = [2.5, 3.5, -2.7, 300, -np.inf], [2, 4, -3, 127, -128]
    assert primary(case_for(F32, I8, 5, rounding="even"), values)[0].values.tolist() == wanted
    assert format_answer("tosa", case_for(F32, I8, 5), values)[0].values.tolist() == wanted


def test_only_tosa_may_narrow_a_float_toward_zero():
    case, value, tried = case_for(F32, F16), [4099], (4092, 4096, 4100, 4104)
    (nearest,), (tosa,) = primary(case, value), format_answer("tosa", case, value)
    assert [n for n in tried if accepts(nearest, n, F16)[0]] == [4100]
    assert [n for n in tried if accepts(tosa, n, F16)[0]] == [4096, 4100]


def test_a_subnormal_may_become_only_the_zero_of_its_sign():
    (expected,) = primary(case_for(F32, F16, 3), [-(2.0**-20)] * 3)
    assert accepts(expected, [-(2.0**-20), -0.0, 0.0], F16) == [True, True, False]


def test_litert_is_fed_bf16():
    assert run_on("litert", case_for(BF16, F32), [0x3FC0])[0].tolist() == [1.5]


def test_every_pair_occurs_with_every_narrow_value():
    found = [(c.dtype, c.outputs[0].dtype, c.data) for c in cases_of("cast").values()]
    for source, target in permutations(USUAL_TYPES, 2):
        assert (source, target, "every" if source.storage.itemsize <= 2 else "edges") in found


def test_no_edge_value_is_cut_off_by_the_shape():
    for case in cases_of("cast").values():
        if case.data == "edges":
            edges = _float_edges if case.dtype.is_float else _integer_edges
            assert edges(case.dtype, Stream(1, "")).size <= case.operands[0].size


def test_floats_stay_where_their_integers_are_defined():
    for case in cases_of("cast").values():
        target = case.outputs[0].dtype
        if case.dtype is F32 and target.storage.kind in "iu" and not target.is_float:
            values = operator_named("cast").operand_values(case, 1)[0].ravel().tolist()
            is_inside = all(target.lowest <= value <= target.highest for value in values)
            assert is_inside != bool(case.attributes.rounding), case.id
