"""Working in slabs changes no answer."""

import numpy as np
import pytest

from tests.ops.support import accepts, cases_of
from verif.check.compare import outside
from verif.core.answer import Expected, Interval
from verif.core.dtypes import DType
from verif.core.formats import FORMATS
from verif.core.tensor import Quantization, TensorSpec
from verif.ops import operator_named
from verif.ops.kit import slabs
from verif.ops.kit.arithmetic.steps import accept


@pytest.fixture
def short_slabs(monkeypatch):
    monkeypatch.setattr(slabs, "SLAB", 4)


def test_operands_broadcast_across_slabs(short_slabs):
    tens, units = np.array([[10], [20], [30]]), np.array([1, 2, 3])
    total = slabs.in_slabs(lambda *terms: sum(terms), tens, units, 100)
    assert total.tolist() == [[111, 112, 113], [121, 122, 123], [131, 132, 133]]


def test_an_interval_of_one_slab_admits_nothing_in_another(short_slabs):
    values = np.arange(9, dtype=np.int32)
    expected = slabs.in_slabs(lambda x: Expected(x).also(x == 5, x + 1, x + 1), values)
    assert all(accepts(expected, values, DType.I32))
    assert accepts(expected, values + 1, DType.I32) == [at == 5 for at in range(9)]


def test_intervals_that_few_elements_need_are_packed_together(short_slabs):
    def with_extras(x):
        expected = Expected(x)
        for marked, step in ((x == 0, 10), (x == 1, 20), (x < 2, 20), (x == 2, 30)):
            expected = expected.also(marked, x + step, x + step)
        return expected

    values = np.arange(5, dtype=np.int32)
    expected = slabs.in_slabs(with_extras, values)
    assert len(expected.intervals) == 3
    passing = [accepts(expected, values + step, DType.I32) for step in (0, 10, 20, 30)]
    assert passing == [[1] * 5, [1, 0, 0, 0, 0], [1, 1, 0, 0, 0], [0, 0, 1, 0, 0]]


@pytest.mark.parametrize("dtype", [DType.F16, DType.BF16, DType.I8, DType.U8])
def test_packing_admits_just_what_the_intervals_did(short_slabs, dtype):
    palette = dtype.from_real([-2, -1, -0.0, 0, 1, 2, np.nan if dtype.is_float else 3])
    ends = np.sort(np.random.default_rng(0).integers(0, 6, (3, 2, 200)), axis=1)
    ends[2, :, ::5] = 6
    stored = palette[ends].reshape(6, -1)

    def with_intervals(*ends):
        return Expected(ends[0], tuple(map(Interval, ends[::2], ends[1::2])))

    whole, packed = with_intervals(*stored), slabs.in_slabs(with_intervals, *stored)
    for values in palette[:, None].repeat(200, 1):
        assert np.array_equal(outside(values, packed, dtype), outside(values, whole, dtype))


def test_an_interval_within_another_is_not_kept(short_slabs):
    def nested(x):
        return Expected(x, (Interval(x, x + 1), Interval(x - 2, x + 2), Interval(x - 1, x)))

    assert len(slabs.in_slabs(nested, np.arange(9.0)).intervals) == 1


def test_each_channel_keeps_its_scale(short_slabs):
    spec = TensorSpec(DType.QI8, (2, 3), Quantization((1.0, 0.5), (0, 10), axis=0))
    assert accept(spec, np.full((2, 3), 4.0), 0.0).values.tolist() == [[4] * 3, [18] * 3]


@pytest.mark.parametrize("case_id", ["add_23x25_qi8_with23x25_ties", "sub_7x1_f16_with1x7"])
def test_a_case_has_the_same_answers_in_slabs(case_id, monkeypatch):
    op = case_id.partition("_")[0]
    operator, case = operator_named(op), cases_of(op)[case_id]
    operands = operator.operand_values(case, 1)

    def stored():
        outputs = (answer.outputs[0] for answer in operator.answers(case, operands, FORMATS))
        return [(each.values.tobytes(), np.array(each.accepted).tobytes()) for each in outputs]

    whole = stored()
    monkeypatch.setattr(slabs, "SLAB", 20)
    assert stored() == whole
