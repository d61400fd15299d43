"""Fitting an output's quantization to the results of given values, as a converter would."""

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.rule import IllegalCall
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.quantization import real_range, scale_of, spanning, zero_point_of
from verif.ops.kit.operator import Operator

_ROUNDS = 8
_WIDENING = 16
_MOST_SATURATED = 0.1
_LEAST_RANGE = 0.4


def fitted_to_results(operator: Operator, case: Case, seed: int) -> Case:
    """An operator calibrates for evenly spread values. Given ones may all saturate, or barely move.

    The output stays as it is where the operator, or one of the case's formats, prescribes it.
    """
    (spec, *others), formats = case.outputs, operator.formats_of(case)
    if others or not (spec.dtype.is_quantized and spec.size) or scale_of(spec).size > 1:
        return case
    best, most = case, 0
    for _ in range(_ROUNDS):
        operands = operator.operand_values(case, seed)
        try:
            operator.check_values(case, operands)
        except IllegalCall:
            break
        results = operator.reference(case, operands)[0].values
        if (distinct := len(np.unique(results))) > most:
            best, most = case, distinct
        if (better := _refitted(case.outputs[0], results)) is None:
            break
        try:
            case = operator.case_of(case.but(outputs=(better,))).but(id=case.id)
        except IllegalCall:
            break
        if operator.formats_of(case) != formats:
            break
    return best


def _refitted(spec: TensorSpec, results: Array) -> TensorSpec | None:
    """None if the results suit it. A rectifier's zeros do not count as saturated."""
    dtype, step, zero = spec.dtype, float(scale_of(spec)), int(zero_point_of(spec))
    is_saturated = np.isin(results, (dtype.lowest, dtype.highest)) & (results != zero)
    if is_saturated.mean() > _MOST_SATURATED:
        reach = _WIDENING * max(map(abs, real_range(spec)))
        return spanning(dtype, spec.shape, -reach, reach)
    low, high = min(int(results.min()) - zero, 0), max(int(results.max()) - zero, 0)
    if high - low >= _LEAST_RANGE * (dtype.highest - dtype.lowest):
        return None
    return spanning(dtype, spec.shape, (low - 0.5) * step, (high + 0.5) * step)
