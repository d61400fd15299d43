"""mean: the mean of any number of tensors that broadcast."""

from collections.abc import Iterator, Mapping
from functools import reduce

import numpy as np

from verif.core.answer import Computation
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.graph import Value
from verif.ops.binary.calls import Pairs
from verif.ops.binary.family import binary
from verif.ops.binary.faults import COMMUTES, WITHIN_BOUND, computing
from verif.ops.binary.values import Domain, of_values
from verif.ops.kit.arithmetic.bounds import epsilon
from verif.ops.kit.arithmetic.response import rising
from verif.ops.kit.nodes.forms import onnx, tf
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.types import BF16, FLOATS

_TYPES = (*FLOATS, BF16)
_COUNTS = (1, 2, 3, 8, 17)


def _mean(*terms: Array) -> Array:
    return np.asarray(reduce(np.add, terms) / len(terms))


def _growth(case: Case) -> float:
    """The most by which rounding can enlarge a sum of sizes."""
    return 1 + len(case.operands) * epsilon(case.dtype)


def _any_order(case: Case, exact: Array, *terms: Array) -> Array:
    """n - 1 additions and a product at half an epsilon each, and a reciprocal at one."""
    dtype, count = case.dtype, len(terms)
    size = _mean(*map(np.abs, terms)) * _growth(case)
    error = (count + 2) * epsilon(dtype) / 2 * size + count * dtype.smallest_normal
    return np.where((size == 0) | (count == 1), 0.0, error)


def _never_overflows(case: Case, *terms: Array) -> Array:
    """Otherwise it matters whether a device divides before it adds, or after."""
    sizes = reduce(np.add, (np.where(np.isfinite(term), np.abs(term), 0) for term in terms))
    return np.asarray((sizes * _growth(case) <= case.dtype.highest) | (len(terms) == 1))


def _as_keras_averages(write: Writer, *terms: Value) -> Value:
    total = reduce(lambda total, term: write("AddV2", total, term), terms)
    return write("RealDiv", total, write.number(len(terms), total))


def _other_counts(usual: Mapping[str, Call]) -> Iterator[Call]:
    call = usual[USUAL_DATA]
    return (call.but(operands=call.operands[:1] * count) for count in _COUNTS)


MEAN = binary(
    "mean",
    of_values(_mean),
    (tf(_as_keras_averages, _TYPES), onnx("Mean", _TYPES)),
    _any_order,
    operands=[Operand("terms", count="one or more")],
    domain=Domain(defined=_never_overflows, rule="the sum must not overflow in any order"),
    pairs=Pairs(
        arrange=lambda left, right: (left, right, right), variants=_other_counts, is_lean=True
    ),
    computation=Computation.APPROXIMATED,
    response=rising(terms=lambda case: len(case.operands)),
    faults=(
        computing("division_omitted", "the sum is not divided", lambda *x: reduce(np.add, x)),
        computing(
            "divided_by_two",
            "the sum is halved, however many operands there are",
            lambda *terms: reduce(np.add, terms) / 2,
        ),
        computing(
            "averaged_in_pairs",
            "each operand is averaged with the mean so far, so later ones weigh more",
            lambda *terms: reduce(_mean, terms),
        ),
        computing(
            "only_eight_averaged",
            "operands after the eighth are left out",
            lambda *terms: _mean(*terms[:8]),
        ),
    ),
    exemptions=(COMMUTES, WITHIN_BOUND),
)
