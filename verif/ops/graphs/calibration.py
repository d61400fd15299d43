"""Fitting a node's quantized output to its results on a sample, as a converter would."""

from contextlib import suppress

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.rule import IllegalCall
from verif.ops import operator_named
from verif.ops.graphs.evaluation import nearest_values
from verif.ops.graphs.limits import in_float32
from verif.ops.kit.arithmetic.quantization import spanning
from verif.ops.kit.arithmetic.response import CONVERTING
from verif.ops.kit.arithmetic.steps import load

_MARGIN = 1.15
"""Other data reach further than the sample."""


def fitted(case: Case, operands: Arrays) -> Case:
    """The case stays as it is where its operator, or one of its formats, prescribes the output."""
    operator, (spec, *others) = operator_named(case.op), case.outputs
    if others or operator.response is None or not operator.response.applies(case):
        return case
    reals = [load(*pair) for pair in zip(case.operands, operands, strict=True)]
    if operator.response is CONVERTING:
        results = reals[0]
    else:
        floats = in_float32(case)
        pairs = zip(floats.operands, reals, strict=True)
        stored = [real.astype(each.dtype.storage) for each, real in pairs]
        results = DType.F32.to_real(nearest_values(floats, stored)[0])
    if not results.any() or not np.isfinite(results).all():
        return case
    ends = _reach(results, results.min()), _reach(results, results.max())
    with suppress(IllegalCall):
        better = operator.case_of(case.but(outputs=(spanning(spec.dtype, spec.shape, *ends),)))
        if _formats(better) >= _formats(case):
            return better
    return case


def _reach(results: Array, end: float) -> float:
    """A whole number that several results share is a clamp's limit, which no other data pass."""
    is_limit = end == round(end) and np.count_nonzero(results == end) > 2
    return float(end if is_limit else end * _MARGIN)


def _formats(case: Case) -> set[str]:
    return set(operator_named(case.op).formats_of(case))
