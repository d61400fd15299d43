"""selu: gamma times an elu."""

from dataclasses import replace

import numpy as np

from verif.core.answer import Computation
from verif.core.attributes import Attributes, Float32
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.fault import Exemption
from verif.core.rule import require
from verif.ops.kit.arithmetic.bounds import relative
from verif.ops.kit.arithmetic.elementary import exp, expm1
from verif.ops.kit.arithmetic.response import elementwise
from verif.ops.kit.nodes.forms import tf
from verif.ops.unary.accuracy import (
    ALL_FLOATS,
    bounded_by,
    exp_bound,
    nan_from_zero_times_infinity,
    require_normal_attributes,
    single,
)
from verif.ops.unary.calls import Variants
from verif.ops.unary.family import onnx_floats, stated, unary
from verif.ops.unary.faults import (
    LARGEST_OVERFLOWS,
    WIDE_BOUND,
    computing,
    misreading,
    short_result,
)


class Selu(Attributes):
    alpha: Float32 = single(1.6732632)
    """The results fall toward -alpha times gamma. TensorFlow has only the default."""
    gamma: Float32 = single(1.050701)
    """Scales every result. TensorFlow has only the default."""


def _selu(x: Array, alpha: float, gamma: float) -> Array:
    elu = np.where(x < 0, single(alpha) * expm1(x), x)
    return np.asarray(single(gamma) * (elu if gamma else np.sign(elu)))


def _bound(dtype: DType, exact: Array, x: Array, alpha: float, gamma: float) -> Array:
    """Of gamma (alpha e^x - alpha), with both attributes held in the type."""
    power = exp(np.minimum(x, 0))
    in_power = abs(alpha * gamma) * (exp_bound(dtype, power, x) + relative(dtype, power, 0.5))
    return np.where(
        x < 0, np.isfinite(x) * in_power + relative(dtype, exact, 2), relative(dtype, exact, x != 0)
    )


def _require_attributes(call: Call[Selu]) -> None:
    require_normal_attributes(call)
    floor = abs(call.attributes.alpha * call.attributes.gamma)
    require(floor <= call.dtype.highest, f"alpha times gamma must fit {call.dtype}")


def _has_other_constants(case: Case[Selu]) -> str | None:
    is_usual = (case.attributes.alpha, case.attributes.gamma) == (Selu.alpha, Selu.gamma)
    return None if is_usual else "the format's operator has no alpha or gamma"


SELU = unary(
    "selu",
    _selu,
    (
        tf("Selu", ALL_FLOATS).unless(_has_other_constants),
        *onnx_floats("Selu", alpha=stated("alpha"), gamma=stated("gamma")),
    ),
    bounded_by(_bound, rounds_everywhere=True),
    computation=Computation.APPROXIMATED,
    span=(-6, 3),
    hard_points=(2**-11, 0.3466, 17.33, 88.72),
    attributes=Selu,
    check=_require_attributes,
    variants=Variants(
        Selu(),
        thorough=[Selu(alpha=-2.0, gamma=0.75)],
        brief=[
            Selu(alpha=0.0, gamma=-1000.0),
            Selu(alpha=1000.0, gamma=0.0),
        ],
    ),
    refine=nan_from_zero_times_infinity,
    is_lean=True,
    response=elementwise(0),
    faults=(
        misreading("alpha_ignored", "alpha is always the default", _selu, alpha=Selu.alpha),
        misreading("gamma_ignored", "gamma is always the default", _selu, gamma=Selu.gamma),
        computing(
            "gamma_only_below_zero",
            "a positive input is returned as it is",
            lambda x, **constants: np.where(x > 0, x, _selu(x, **constants)),
        ),
        computing(
            "constants_swapped",
            "alpha is taken for gamma, and gamma for alpha",
            lambda x, alpha, gamma: _selu(x, gamma, alpha),
        ),
        short_result(_selu, 20),
    ),
    exemptions=(
        WIDE_BOUND,
        replace(LARGEST_OVERFLOWS, formats=["tf"]),
        Exemption("the format has no attributes", formats=["tf"]).of("alpha_ignored gamma_ignored"),
    ),
)
