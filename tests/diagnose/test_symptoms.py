"""What is said of one wrong output must be true, and noise must have nothing said of it."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from verif.check.compare import outside
from verif.core.answer import Expected
from verif.core.dtypes import DType
from verif.core.tensor import TensorSpec
from verif.diagnose.symptoms import observed
from verif.diagnose.symptoms.miss import Miss

RIGHT = np.random.default_rng(3).uniform(-8, 8, (2, 6, 5, 19)).astype(np.float32)
INPUT = np.random.default_rng(4).uniform(-8, 8, RIGHT.shape).astype(np.float32)


def symptoms(actual, right=RIGHT, operand=INPUT):
    dtype = next(each for each in DType if each.storage == right.dtype and each.bits != 4)
    spec, expected = TensorSpec(dtype, right.shape), Expected(right)
    actual = np.asarray(actual, right.dtype).reshape(right.shape)
    case = SimpleNamespace(operands=[TensorSpec(DType.F32, operand.shape)])
    wrong = np.asarray(outside(actual, expected, dtype))
    return observed(Miss(case, [operand], spec, actual, expected, wrong))


def said(*arguments):
    """The sentences of the symptoms that say most."""
    found = symptoms(*arguments).found
    best = min(found.values())
    return [each.particular or each.general for each, rank in found.items() if rank == best]


def changed(where, value):
    values = RIGHT.copy()
    values[where] = value
    return values


@pytest.mark.parametrize(
    ("actual", "sentence"),
    [
        (RIGHT * 0, "the output is all zeros"),
        (RIGHT * 0 + 3, "every output element is 3"),
        (INPUT, "the output is a copy of the input"),
        (-RIGHT, "the result is negated"),
        (RIGHT * 0.5, "the result is scaled by 0.5"),
        (RIGHT + 2, "the result is offset by 2"),
        (RIGHT * 3 - 1, "the result is scaled and offset"),
        (np.minimum(RIGHT, 6), "results above 6 are clamped to that"),
        (RIGHT.astype(np.float16), "the result has only the precision of f16"),
        (RIGHT.T, "the output is written in column-major order"),
        (RIGHT.transpose(0, 3, 1, 2), "the output is written with its last axis second"),
        (RIGHT.swapaxes(1, 2), "the output's axes 1 and 2 are exchanged"),
        (RIGHT[:, ::-1], "the output is reversed along axis 1"),
        (np.roll(RIGHT, 1, 2), "the output is shifted along axis 2, by +1"),
        (changed(np.s_[:, :-1], RIGHT[:, 1:]), "the output is shifted along axis 1, by -1"),
        (
            changed(np.s_[..., 16:], 0),
            "the innermost axis is right only up to its last multiple of 16, and the rest is zeros",
        ),
        (
            changed(1, RIGHT[0]),
            "only the last index along the outermost axis is wrong, and the rest repeats it",
        ),
        (changed(np.s_[:, 4:], INPUT[:, 4:]), "only the first 4 along axis 1 are right"),
        (changed(np.s_[..., 1::4], 9), "one in every 4 along the innermost axis is wrong"),
        (changed(np.s_[:, :, [0, 4]], 9), "the wrong elements lie at the border"),
        (changed(INPUT > 7, np.nan), "a NaN stands in for a number"),
        (
            changed(INPUT > 6, INPUT[INPUT > 6] + 9),
            f"it is wrong just where the input is {INPUT[INPUT > 6].min():.4g} or more",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_it_is_described(actual, sentence):
    assert sentence in said(actual)


def test_integers_are_described():
    squares = (np.arange(5000, 5100) ** 2).astype(np.int32)
    assert (
        said(squares.astype(np.float32), squares)[0] == "the result has only the precision of f32"
    )
    wide = np.arange(-200, 200, 7)
    clamped = wide.clip(-128, 127).astype(np.int8)
    wrapped = said(wide.astype(np.int8), clamped)
    assert wrapped == ["results at an end of the type's range come out far from it"]
    steps = (wide // 2).astype(np.int8)
    lean = "the wrong results are one step too low"
    assert lean in said(steps - (wide % 3 == 0), steps)


def test_noise_shows_no_symptom():
    generator = np.random.default_rng(0)
    for _ in range(50):
        found = symptoms(generator.uniform(-8, 8, RIGHT.shape))
        assert (found.found, found.otherwise) == ({}, "all of the output is wrong")


def test_failing_that_the_wrong_elements_are_located():
    assert (
        symptoms(changed((1, 2, 3, 4), 9)).otherwise == "only the element at [1, 2, 3, 4] is wrong"
    )
    block = symptoms(changed(np.s_[:, 2:4, 1], INPUT[:, 2:4, 1])).otherwise
    assert block == "76 of 1140 elements are wrong, within [:, 2:4, 1, :]"


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.data(), st.sampled_from(["f4", "f2", "i1", "u1", "i8", "?"]), array_shapes(min_dims=0))
def test_any_wrong_output_can_be_examined(data, dtype, shape):
    right, actual = (data.draw(arrays(dtype, shape)) for _ in range(2))
    if not np.array_equal(right, actual, equal_nan=right.dtype.kind == "f"):
        assert "wrong" in symptoms(actual, right, np.zeros(shape, np.float32)).otherwise
