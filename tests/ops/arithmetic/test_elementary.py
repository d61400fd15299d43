"""Against Python's math module."""

import math

import numpy as np
import pytest

from verif.core.data import Stream
from verif.ops.kit.arithmetic import elementary

NAN, INF = math.nan, math.inf
AT_INFINITIES = {
    "exp": (0, INF),
    "expm1": (-1, INF),
    "log": (NAN, INF),
    "tanh": (-1, 1),
    "sin": (NAN, NAN),
    "cos": (NAN, NAN),
    "erf": (-1, 1),
    "erfc": (2, 0),
}


@pytest.mark.parametrize("name", AT_INFINITIES)
def test_twelve_digits_are_right_over_float32s_range(name):
    stream = Stream(1, name)
    wide = np.ldexp(stream.uniform(3000, -1, 1), stream.integers(3000, -140, 127))
    # The last is the float32 number nearest to a multiple of a quarter turn.
    near_roots = [*(np.arange(1, 500) * math.pi / 2), 16367173 * 2.0**72]
    x = np.concatenate([wide, stream.uniform(3000, -12, 12), near_roots]).astype("f4").astype("f8")
    x = x[x > 0] if name == "log" else x[x < 700] if name.startswith("exp") else x
    wanted = [getattr(math, name)(each) for each in x]
    np.testing.assert_allclose(getattr(elementary, name)(x), wanted, rtol=1e-12, atol=1e-300)


@pytest.mark.parametrize("name", AT_INFINITIES)
def test_special_values_and_scalars(name):
    function = getattr(elementary, name)
    with np.errstate(all="ignore"):
        results = [function(np.array(x)) for x in (-INF, INF, NAN, 0.0)]
    at_zero = -INF if name == "log" else getattr(math, name)(0)
    np.testing.assert_array_equal(results, [*AT_INFINITIES[name], NAN, at_zero])


@pytest.mark.parametrize(
    "name", ["log1p", "tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh"]
)
def test_derived_functions_agree_with_the_c_library_on_floats_of_every_size(name):
    sizes = np.concatenate([[0, 1, 1 - 2**-24, 1 + 2**-23, INF, NAN], 1.37 ** np.arange(-320, 280)])
    x = np.concatenate([sizes, -sizes]).astype(np.float32).astype(np.float64)
    library = getattr(np, name.replace("a", "arc", name.startswith("a")))
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(getattr(elementary, name)(x), library(x), rtol=1e-12)


@pytest.mark.parametrize(("name", "library"), [("power", np.power), ("atan2", np.arctan2)])
def test_functions_of_two_arguments_agree_with_the_c_library(name, library):
    edges = np.array([0, 1e-40, 0.5, 1, 2, 2.5, 3, 2**60, INF, NAN])
    values = np.concatenate([edges, -edges, Stream(1, name).uniform(100, -20, 20)])
    with np.errstate(all="ignore"):
        got, wanted = (f(values[:, None], values) for f in (getattr(elementary, name), library))
    np.testing.assert_allclose(got, wanted, rtol=1e-12, atol=1e-300)
    assert (np.signbit(got) == np.signbit(wanted))[~np.isnan(wanted)].all()


def test_a_power_with_few_digits_is_exact():
    # 4097 squared lies halfway between two float32 numbers.
    bases, exponents = np.array([[4097, 2], [-2, 31], [9, 0.5], [2, -149]], float).T
    assert elementary.power(bases, exponents).tolist() == [4097**2, -(2**31), 3, 2.0**-149]
