"""TOSA's data sets for fft2d and rfft2d."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.answer import Expected
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.ops.fourier.planes import kernel_size, tosa_magnitudes, tosa_obstacle
from verif.ops.fourier.sums import complex_of, twiddles
from verif.ops.fourier.transform import Transform
from verif.ops.kit.arithmetic.rounding import Rounding
from verif.ops.kit.calls import input_shape
from verif.ops.kit.data_set_answer import checked
from verif.ops.kit.data_set_family import (
    Accumulate,
    SumsOfProducts,
    only_statistics,
    with_data_sets,
)
from verif.ops.kit.data_sets import INPUT, MIN_DOT_PRODUCTS, DataSet
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32

_SHAPE = (4, 16, 16)
_LEAST_PLANE = 64
"""In a smaller one, all the large inputs of a bin may have the weight 0."""


class _TwoOutputs(SumsOfProducts):
    """Its functions give the real and the imaginary parts, stacked."""

    def reference(self, case: Case, operands: Arrays) -> list[Expected] | None:
        if not self.is_one_node(case):
            return None
        pairs = zip(self.exact(case, *operands), self.bound(case, operands), strict=True)
        return [checked(case, exact, bound, self.terms(case), F32) for exact, bound in pairs]

    def rounding_by(self, rounding: Rounding, case: Case, operands: Arrays) -> list[Array]:
        (stacked,) = super().rounding_by(rounding, case, operands)
        return list(stacked)


def _fill(case: Case, data_set: DataSet) -> Arrays:
    """The imaginary parts continue the sequence of the real ones."""
    plane = input_shape(case)[-2:]
    spec = replace(case.operands[0], shape=(len(case.tensors), *input_shape(case)))
    return list(data_set.tensor(spec, INPUT, np.arange(math.prod(plane)).reshape(plane)))


def _is_checked(right: Transform, case: Case) -> bool:
    plane = input_shape(case)[-2:]
    is_tosas = not tosa_obstacle(case) and right.lengths(case) == plane and right.scale(case) == 1
    is_large = case.operands[0].size >= MIN_DOT_PRODUCTS and math.prod(plane) >= _LEAST_PLANE
    return is_tosas and is_large


def _terms(right: Transform, case: Case, *reals: Array) -> Iterator[Array]:
    """The products of TOSA's pseudocode, in its order."""
    height, width = right.lengths(case)
    table = twiddles(steps := max(height, width))
    table = table.conj() if right.is_inverse(case) else table
    rows, columns = np.indices((height, width))
    for y, x in np.ndindex(height, width):
        weights = table[(y * rows * (steps // height) + x * columns * (steps // width)) % steps]
        # The imaginary input's weights are a quarter turn ahead.
        for part, each in zip(
            reals, (weights, complex_of(-weights.imag, weights.real)), strict=False
        ):
            value = part[:, y, x, None, None]
            yield np.stack(right.outputs(case, complex_of(value * each.real, value * each.imag)))


def with_fourier_data_sets(
    operator: Operator, right: Transform, call: Callable[..., Call]
) -> Operator:
    """`call` takes a shape and attributes."""

    def accumulated(accumulate: Accumulate, case: Case, *reals: Array) -> Array:
        return accumulate(_terms(right, case, *reals))

    sums = _TwoOutputs(
        calls=lambda _: [call(_SHAPE), call(_SHAPE, local_bound=True)],
        terms=kernel_size,
        accumulator=lambda _: F32,
        fill=_fill,
        is_one_node=partial(_is_checked, right),
        exact=lambda case, *operands: np.stack(right.exact(case, operands)),
        bound=lambda case, operands: np.stack(tosa_magnitudes(right, case, operands)),
        accumulated=accumulated,
    )
    return with_data_sets(operator, sums).extended(exemptions=[only_statistics()])
