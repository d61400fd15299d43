"""How far inexact operands move a standardized result."""

from functools import partial

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.rule import require
from verif.ops.kit.arithmetic.response import Response, reaching
from verif.ops.kit.calls import input_shape
from verif.ops.normalization.lines import means
from verif.ops.normalization.reference import Standardization, epsilon_of


def standardized(right: Standardization) -> Response:
    return reaching(
        partial(_reach, right),
        terms=lambda case: 1 if right.takes_statistics(case) else right.lines(case).length,
    ).only_if(lambda case: len(case.outputs) == 1 and epsilon_of(case) >= 0)


def _reach(right: Standardization, case: Case, centres: Arrays, radii: Arrays) -> Array:
    # Of the radii, only the layout in lines and the mean are used.
    exact, off = right.stages(case, centres), right.stages(case, radii)
    squared = exact.variance + epsilon_of(case)
    least: Array
    if right.takes_statistics(case):
        least = np.sqrt(np.maximum(squared - off.variance, 0))
    else:  # A deviation moves by no more than the root mean square of its elements' moves.
        least = np.sqrt(squared) - np.sqrt(means(np.square(off.data)))
    require((least > 0).all(), "a deviation must not be near zero")
    centred = np.abs(exact.data - exact.mean)
    standard = centred * exact.inverse_deviation
    moved = (centred + off.data + off.mean) / least - standard
    scale_radius = off.scale if len(centres) > 1 else 0.0
    reach = moved * (np.abs(exact.scale) + scale_radius) + standard * scale_radius + off.bias
    return right.lines(case).restored(np.abs(reach), input_shape(case))
