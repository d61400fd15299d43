"""TOSA's data sets for avg_pool2d."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.ops.kit.arithmetic.activation import activation_of
from verif.ops.kit.data_set_answer import sizes_of
from verif.ops.kit.data_set_family import Accumulate, SumsOfProducts
from verif.ops.kit.data_sets import DATA_SET, INPUT, DataSet
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F16
from verif.ops.pooling.calls import PoolCalls
from verif.ops.pooling.reference import (
    AVERAGE,
    TAPS,
    Pool,
    accumulator_of,
    mean,
    reads_padding,
    window_size,
)

_IMAGE, _KERNEL = (10, 14, 15, 1), (5, 6)
"""Sets 2 to 4 have their one unlike term only in the first channel, so there is no other."""


def _calls(operator: Operator) -> Iterator[Call]:
    for dtype in operator.types:
        if dtype.is_float:
            yield PoolCalls(True, dtype)(DATA_SET, _IMAGE, _KERNEL)
    yield PoolCalls(True, F16)(DATA_SET, _IMAGE, _KERNEL, accumulator="f16")


def _fill(case: Case[Pool], data_set: DataSet) -> Arrays:
    """The kernel's places are laid over the image, side by side."""
    (image,), (rows, columns) = case.operands, case.attributes.kernel
    _, y, x, channel = np.indices(image.shape, sparse=True)
    places = (y % rows * columns + x % columns) * image.shape[-1] + channel
    return [data_set.tensor(image, INPUT, places)]


def _accumulated(accumulate: Accumulate, case: Case, image: Array) -> Array:
    steps = replace(AVERAGE, fold=lambda case, windows: accumulate(np.moveaxis(windows, TAPS, 0)))
    return steps.divided(case, steps.folded(case, image))


SUMS = SumsOfProducts(
    calls=_calls,
    terms=window_size,
    accumulator=accumulator_of,
    fill=_fill,
    is_one_node=lambda case: activation_of(case) == "none" and not reads_padding(case),
    exact=mean,
    bound=lambda case, operands: mean(case, *sizes_of(case, operands)),
    accumulated=_accumulated,
)
