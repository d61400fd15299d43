"""How far inexact queries, keys and values move attention's result."""

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.ops.attention.attention.attributes import Attention, lengths_of, scale_of
from verif.ops.attention.attention.reference import Stages, Steps
from verif.ops.attention.products import matrix_product
from verif.ops.kit.arithmetic.elementary import expm1
from verif.ops.kit.arithmetic.response import reaching
from verif.ops.kit.arithmetic.steps import store


def _stages(case: Case, reals: Arrays) -> Stages:
    return Steps().stages(case, list(map(store, case.operands, reals)))


def _reach(case: Case[Attention], centres: Arrays, radii: Arrays) -> Array:
    """If no score of a row moves by more than d, no weight moves by more than e^2d - 1 of itself.

    A softcap moves a score no further.
    """
    exact, off = _stages(case, centres), _stages(case, radii)  # Of `off`, only the layout is used.
    queries, keys = np.abs(exact.queries), np.abs(exact.keys).swapaxes(2, 3)
    scores = matrix_product(off.queries, keys)
    scores += matrix_product(queries + off.queries, off.keys.swapaxes(2, 3))
    share = expm1(2 * abs(scale_of(case)) * scores.max(-1, keepdims=True))
    of_weights = share * matrix_product(exact.weights, np.abs(exact.values) + off.values)
    return Steps().laid_out(case, of_weights + matrix_product(exact.weights, off.values))


def _terms(case: Case[Attention]) -> int:
    return max(lengths_of(case).keys, lengths_of(case).head_size)


RESPONSE = reaching(_reach, 0, 1, 2, terms=_terms).only_if(lambda case: len(case.outputs) == 1)
