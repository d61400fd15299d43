"""hard_sigmoid: the line alpha x + beta, clamped to [0, 1]."""

import numpy as np

from verif.core.answer import Computation, Expected, Interval
from verif.core.attributes import Attributes, Float32
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.ops.kit.answers import ToleratedAnswer
from verif.ops.kit.arithmetic.activation import clipped
from verif.ops.kit.arithmetic.response import turning
from verif.ops.unary.accuracy import (
    alpha_error,
    bounded_by,
    or_real,
    require_normal_attributes,
    single,
    with_truncated_attributes,
)
from verif.ops.unary.calls import Variants
from verif.ops.unary.family import onnx_floats, stated, unary
from verif.ops.unary.faults import LEVELS_OFF, computing, misreading


class HardSigmoid(Attributes):
    alpha: Float32 = 0.2
    """The slope. PyTorch exports 1/6."""
    beta: Float32 = 0.5
    """The line's value at zero."""


def _line(x: Array, alpha: float, beta: float) -> Array:
    return np.asarray(single(alpha) * (x if alpha else np.sign(x)) + single(beta))


def _hard_sigmoid(x: Array, alpha: float, beta: float) -> Array:
    return clipped(_line(x, alpha, beta), (0, 1))


def _knees(case: Case[HardSigmoid], ends: Interval) -> list[float]:
    alpha, beta = case.attributes.alpha, case.attributes.beta
    return [(level - beta) / alpha for level in (0, 1) if alpha]


def _bound(dtype: DType, exact: Array, x: Array, alpha: float, beta: float) -> Array:
    """The line's error, as far as the clamp lets it through."""
    product, line = np.abs(alpha * x), _line(x, alpha, beta)
    held = product * alpha_error(dtype, single(alpha)) + abs(beta) * alpha_error(
        dtype, single(beta)
    )
    in_terms = held + dtype.spacing(product + held) / 2
    error = in_terms + dtype.spacing(np.abs(line) + in_terms) / 2
    lowest, highest = (clipped(line + each, (0, 1)) for each in (-error, error))
    return np.asarray(np.maximum(exact - lowest, highest - exact))


def _nan_without_slope(case: Case[HardSigmoid], expected: Expected, x: Array) -> Expected:
    return or_real(case, expected, np.isinf(x) & (case.attributes.alpha == 0), np.nan)


def _nan_clamped(case: Case[HardSigmoid], operands: Arrays) -> list[Expected] | None:
    forms_nan = np.isinf(case.dtype.to_real(operands[0])) & (case.attributes.alpha == 0)
    if not forms_nan.any():
        return None
    (expected,) = _HARD_SIGMOID.reference(case, operands)
    return [or_real(case, or_real(case, expected, forms_nan, 0.0), forms_nan, 1.0)]


_CLAMPED = "the NaN of 0 times infinity is clamped to 0 or 1, and ONNX is silent on clamping a NaN"
_HARD_SIGMOID = unary(
    "hard_sigmoid",
    _hard_sigmoid,
    onnx_floats("HardSigmoid", alpha=stated("alpha"), beta=stated("beta")),
    bounded_by(_bound),
    computation=Computation.APPROXIMATED,
    span=(-4, 4),
    hard_points=(2.5, 3),
    attributes=HardSigmoid,
    check=require_normal_attributes,
    variants=Variants(
        HardSigmoid(),
        brief=[
            HardSigmoid(alpha=single(1 / 6)),
            HardSigmoid(alpha=-0.75, beta=0.0),
            HardSigmoid(alpha=0.0, beta=0.25),
            HardSigmoid(alpha=1000.0, beta=-2.0),
        ],
    ),
    refine=_nan_without_slope,
    is_lean=True,
    tolerated_answers=[ToleratedAnswer("nan_clamped", ("onnx",), _CLAMPED, _nan_clamped)],
    response=turning(_knees),
    faults=(
        misreading("alpha_ignored", "alpha is always 0.2", _hard_sigmoid, alpha=0.2),
        misreading("alpha_of_a_sixth", "alpha is always PyTorch's", _hard_sigmoid, alpha=1 / 6),
        misreading("beta_ignored", "beta is always 0.5", _hard_sigmoid, beta=0.5),
        computing(
            "zero_is_default",
            "an attribute of 0 is taken for an omitted one",
            lambda x, alpha, beta: _hard_sigmoid(x, alpha or 0.2, beta or 0.5),
        ),
        computing(
            "no_upper_limit",
            "only negative results are clamped",
            lambda x, **line: np.maximum(_line(x, **line), 0),
        ),
    ),
    exemptions=[LEVELS_OFF],
)
HARD_SIGMOID = with_truncated_attributes(_HARD_SIGMOID)
