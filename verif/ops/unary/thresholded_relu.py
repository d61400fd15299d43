"""thresholded_relu: x where it is above alpha, and otherwise zero."""

import numpy as np

from verif.core.answer import Expected
from verif.core.attributes import Attributes, Float32
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Exemption
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.unary.accuracy import (
    alpha_of,
    held_in,
    or_real,
    require_normal_attributes,
    single,
    with_truncated_attributes,
)
from verif.ops.unary.calls import Variants
from verif.ops.unary.family import onnx_floats, stated, unary
from verif.ops.unary.faults import EXACT_RESULT, computing, misreading


class ThresholdedRelu(Attributes):
    alpha: Float32 = 1.0
    """The largest input that gives zero."""


def _thresholded(x: Array, alpha: float) -> Array:
    return np.where(x > single(alpha), x, 0.0)


def _either_reading(case: Case[ThresholdedRelu], expected: Expected, x: Array) -> Expected:
    """ONNX's function body rounds alpha to the type, and its text does not. A NaN may be kept."""
    expected = or_real(case, expected, x == held_in(case.dtype, alpha_of(case)), 0.0)
    return or_real(case, expected, np.isnan(x), np.nan)


_THRESHOLDED_RELU = unary(
    "thresholded_relu",
    _thresholded,
    onnx_floats("ThresholdedRelu", alpha=stated("alpha")),
    hard_points=(2.3, 60000),
    attributes=ThresholdedRelu,
    check=require_normal_attributes,
    variants=Variants(
        ThresholdedRelu(), brief=[ThresholdedRelu(alpha=a) for a in (-2.3, 0.0, 60000.0)]
    ),
    refine=_either_reading,
    is_lean=True,
    response=RISING.only_if(lambda case: alpha_of(case) >= 0),
    faults=(
        misreading("alpha_ignored", "alpha is always 1", _thresholded, alpha=1),
        misreading("run_as_relu", "the threshold is always 0", _thresholded, alpha=0),
        computing(
            "threshold_included",
            "an input equal to alpha is kept",
            lambda x, alpha: np.where(x >= single(alpha), x, 0.0),
        ),
        computing(
            "clamped_at_threshold",
            "lower inputs give alpha, not zero",
            lambda x, alpha: np.maximum(x, alpha),
        ),
    ),
    exemptions=(EXACT_RESULT, Exemption("a NaN may give zero").of("nan_read_as_zero")),
)
THRESHOLDED_RELU = with_truncated_attributes(_THRESHOLDED_RELU)
