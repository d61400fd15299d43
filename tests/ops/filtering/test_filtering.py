"""Operators whose output's length depends on the values."""

import json

import numpy as np
import pytest

from tests.ops.onnx_nodes import node_tests
from tests.ops.stated_calls import answers_of, results, stated_case
from tests.ops.support import accepts, cases_of
from verif.core.dtypes import DType
from verif.core.errors import InputError
from verif.ops import operator_named
from verif.shrink.draft import Change, Draft, Length
from verif.shrink.legality import Legality

f32, i32, i64 = np.float32, np.int32, np.int64


@pytest.mark.parametrize(
    ("op", "node", "prefix"),
    [
        ("unique", "Unique", "unique"),
        ("nonzero", "NonZero", "nonzero"),
        ("compress", "Compress", "compress"),
        ("range", "Range", "range"),
    ],
)
def test_onnx_node_tests(op, node, prefix):
    for test in node_tests(node, prefix):
        own = {k: bool(v) if k == "sorted" else v for k, v in test.attributes.items()}
        expected = [each.tolist() for each in test.outputs]
        assert results(op, *test.inputs, **own) == expected, test.name


def test_unsorted_results_come_in_the_order_of_first_occurrence():
    """The values of openvinotoolkit/openvino#31004."""
    data = f32([7, 2, 7, 5])
    assert results("unique", data, sorted=False) == [[7, 2, 5], [0, 1, 3], [0, 1, 0, 2], [2, 1, 1]]
    assert results("unique", data) == [[2, 5, 7], [1, 3, 0], [2, 0, 2, 1], [1, 1, 2]]
    (fault,) = (each for each in operator_named("unique").catalogue if each.report)
    case = stated_case("unique", data, sorted=False)
    assert fault.reaches(case) and fault.run(case, [data])[0].tolist() == [2, 5, 7]


def test_unique_in_the_types_that_no_runtime_sorts():
    for dtype in ("i16", "i32", "u8", "bool"):
        case = cases_of("unique")[f"unique_2x37x3_{dtype}_axis1"]
        (data,) = operator_named("unique").operand_values(case, 0)
        slices = [tuple(data[:, at].ravel().tolist()) for at in range(37)]
        kinds = sorted(set(slices))
        values, first, inverse, counts = (each.values for each in answers_of(case)["exact"])
        assert [tuple(values[:, at].ravel().tolist()) for at in range(len(kinds))] == kinds
        assert first.tolist() == [slices.index(each) for each in kinds]
        assert inverse.tolist() == [kinds.index(each) for each in slices]
        assert counts.tolist() == [slices.count(each) for each in kinds]


def test_the_two_zeros_are_one_value_and_only_in_onnx():
    case = stated_case("unique", f32([-0.0, 1, 0.0]), sorted=False, outputs="inverse")
    values, inverse = answers_of(case)["exact"]
    assert inverse.values.tolist() == [0, 1, 0]
    assert accepts(values, [0.0, 1], DType.F32) == [True, True]
    assert operator_named("unique").formats_of(case) == ["onnx"]


@pytest.mark.parametrize("kind", [f32, np.int8, np.int16])
def test_nonzero_in_both_layouts(kind):
    data = kind([[0, -3, 0], [4, 0, 5]])
    assert results("nonzero", data) == [[[0, 1, 1], [1, 0, 2]]]
    assert results("nonzero", data, by_element=True) == [[[0, 1], [1, 0], [1, 2]]]


def test_nonzero_finds_nan_but_not_negative_zero_and_gives_a_scalar_no_row():
    assert results("nonzero", f32([-0.0, np.nan, 0.0, np.inf])) == [[[1, 3]]]
    assert stated_case("nonzero", f32(2)).outputs[0].shape == (0, 1)


def test_compress_drops_what_a_short_condition_does_not_reach():
    data = i32([[1, 2, 3], [4, 5, 6]])
    assert results("compress", data, [False, True], axis=-1) == [[[2], [5]]]
    assert results("compress", data, [True, False, False, True]) == [[1, 4]]


def test_range_keeps_every_bit_of_an_i64():
    top = 2**62
    assert results("range", i64(top), i64(top + 5), i64(2)) == [[top, top + 2, top + 4]]
    assert results("range", i32(5), i32(2), i32(1)) == [[]]


def test_a_float_range_may_add_up_its_steps_but_is_exact_on_a_grid():
    (rounding,) = answers_of(stated_case("range", f32(0), f32(99.95), f32(0.1)))["exact"]
    added = np.cumsum(f32([0] + [0.1] * 999), dtype=f32)
    assert all(accepts(rounding, added, DType.F32))
    assert not any(accepts(rounding, added + f32(0.01), DType.F32))
    (exact,) = answers_of(stated_case("range", f32(1), f32(2), f32(0.5)))["exact"]
    assert accepts(exact, [1, np.nextafter(f32(1.5), 2, dtype=f32)], DType.F32) == [True, False]


@pytest.mark.parametrize(
    ("op", "operands", "rule"),
    [
        ("unique", [f32([1, np.nan])], "NaN"),
        ("nonzero", [f32([1e-40])], "subnormal"),
        ("compress", [f32([1]), [False, True]], "past the end"),
        ("range", [f32(0), f32(1), f32(0)], "zero"),
        ("range", [f32(0), f32(np.inf), f32(1)], "finite"),
        ("range", [f32(0), f32(7), f32(0.7)], "how the quotient is rounded"),
        ("range", [i32(-(2**31)), i32(2**31 - 1), i32(2**30)], "fit the type"),
    ],
)
def test_values_without_one_result_are_rejected(op, operands, rule):
    with pytest.raises(InputError, match=rule):
        stated_case(op, *operands)


@pytest.mark.parametrize(
    "name", ["unique_19_f32_sorted0", "nonzero_19_f32", "compress_4x5x3_f32_with60"]
)
def test_the_seed_changes_the_data_and_not_the_length(name):
    operator = operator_named(name.split("_")[0])
    case = cases_of(operator.name)[name]
    drawn = [operator.operand_values(case, seed) for seed in (1, 2)]
    assert drawn[0][-1].tolist() != drawn[1][-1].tolist()
    assert {operator.reference(case, each)[0].values.shape for each in drawn} == {
        case.outputs[0].shape
    }
    assert case.outputs[0].dynamic


def test_a_cases_file_gets_the_length_of_its_values(cli, tmp_path):
    path = tmp_path / "cases.toml"
    path.write_text('[[cases]]\nop = "unique"\ndtype = "f32"\ninputs = [{ values = [7, 2, 7, 5] }]')
    cli("--cases", path, "--format", "onnx", "--no-witness", "-j", 1, "-o", tmp_path / "out")
    (written,) = (tmp_path / "out").rglob("case.json")
    outputs = json.loads(written.read_text())["outputs"]
    assert [each["shape"] for each in outputs] == [[3], [3], [4], [3]]


def test_a_shrunk_case_gets_the_length_of_the_values_that_are_left():
    case = stated_case("unique", f32([7, 7, 7, 7, 7, 2, 5]))
    shorter = Draft.of(case).changed(Change(Length(0, 0), 5))
    shrunk = Legality(operator_named("unique"), case, ["onnx"], 0).case_of(shorter)
    assert [spec.shape for spec in shrunk.outputs] == [(1,), (1,), (5,), (1,)]
