"""What the cases and their data must hold for the expected values to be the only right ones."""

import numpy as np
import pytest

from tests.ops.movement import results_of
from verif.core.dtypes import DType
from verif.ops import operator_named
from verif.ops.indexing.strided_slice.reference import MASKS


def small_cases(op):
    for case in results_of(op):
        if case.elements < 5000:
            yield case, operator_named(op).operand_values(case, 3)


@pytest.mark.parametrize(
    ("op", "name", "values"),
    [
        ("pad", "mode", {None, "constant", "edge", "wrap"}),
        ("mirrorpad", "mode", {"reflect", "symmetric"}),
        ("gather", "axis", {None, *range(-4, 4)}),
        ("gather", "batch_dims", {None, -1, 1, 2}),
        ("gather_nd", "batch_dims", {None, 0, 1, 2}),
        ("one_hot", "axis", {None, *range(-4, 4)}),
        ("one_hot", "negative", {None, "off", "wrap"}),
    ],
)
def test_each_attribute_value_occurs(op, name, values):
    assert {case.attributes.stated.get(name) for case in results_of(op)} == values


def test_each_mask_occurs_in_every_type():
    cases = results_of("strided_slice")
    for mask in MASKS:
        assert {c.dtype for c in cases if getattr(c.attributes, mask)} == {c.dtype for c in cases}


def test_scatter_sums_are_exact_in_the_type_in_any_order():
    summed = set()
    for case, (updates, indices, *_) in small_cases("scatter_nd"):
        dtype, shape = case.dtype, case.attributes.shape
        where = tuple(np.moveaxis(indices, -1, 0))
        counts = np.zeros(shape)
        np.add.at(counts, where, 1)
        if counts.max(initial=0) < 2:
            continue
        assert operator_named("scatter_nd").obstacle(case, "tosa"), case.id
        if dtype is DType.BOOL:
            continue
        summed.add(dtype)
        quantization = case.operands[0].quantization
        zero = quantization.zero_point[0] if quantization else 0
        for side in (np.maximum, np.minimum):  # No partial sum lies beyond these two.
            end = np.full(shape, float(zero))
            np.add.at(end, where, side(dtype.to_real(updates) - zero, 0))
            assert (dtype.to_real(dtype.from_real(end)) == end).all(), case.id
    assert len(summed) == 10


def test_gather_indices_reach_both_ends_and_are_negative_only_in_onnx():
    for case, (data, indices) in small_cases("gather"):
        length = data.shape[case.attributes.axis]
        assert ((-length <= indices) & (indices < length)).all(), case.id
        if indices.size > 1 and case.data != "ascending":
            assert {0, length - 1} <= set((indices % length).flat), case.id
        if (indices < 0).any():
            obstacles = (
                operator_named("gather").obstacle(case, f) for f in ("tf", "tflite", "tosa")
            )
            assert all(obstacles), case.id


def test_one_hot_values_differ_and_ambiguous_indices_are_declared():
    for case, (on, off, indices, *_) in small_cases("one_hot"):
        assert on.tobytes() != off.tobytes(), case.id
        is_ambiguous = ((indices < 0) & (indices >= -case.attributes.depth)).any()
        assert is_ambiguous == (case.attributes.negative is not None), case.id
