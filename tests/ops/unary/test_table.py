"""TOSA's TABLE, against values worked out from its pseudocode."""

import numpy as np
import pytest

from tests.ops.stated_calls import results, stated_case
from verif.core.errors import InputError


def test_i8_counts_entries_from_the_lowest_input():
    table = np.arange(127, -129, -1, dtype="i1")
    assert results("table", np.int8([-128, -1, 0, 127]), table) == [[127, 0, -1, -128]]


def test_i16_interpolates_and_keeps_seven_more_bits():
    table = np.zeros(513, "i2")
    table[[0, 256, 257, 511, 512]] = -32768, 10, -20, 1, 32767
    table[1] = -1
    inputs = np.int16([-32768, 0, 32, 32767])
    assert results("table", inputs, table) == [[-(2**22), 1280, 1280 - 30 * 32, 128 + 32766 * 127]]


def test_a_slope_must_fit_only_where_an_input_meets_it():
    table = np.zeros(513, "i2")
    table[0] = -32768
    assert results("table", np.int16([-32640]), table) == [[0]]
    with pytest.raises(InputError, match="must differ by an i16"):
        stated_case("table", np.int16([-32641]), table)


def test_the_table_has_its_length():
    with pytest.raises(InputError, match=r"shape \[513\]"):
        stated_case("table", np.int16([0]), np.zeros(512, "i2"))
