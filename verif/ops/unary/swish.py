"""swish: x sigmoid(alpha x), which is also called SiLU."""

from collections.abc import Sequence

import numpy as np

from verif.core.answer import Computation, Expected, Interval
from verif.core.attributes import Attributes, Float32
from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.graph import Value
from verif.ops.kit.arithmetic.bounds import epsilon, relative
from verif.ops.kit.arithmetic.response import Accepted, turning
from verif.ops.kit.nodes.forms import onnx, tf, tflite
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import F32
from verif.ops.unary.accuracy import (
    ALL_FLOATS,
    alpha_of,
    bounded_by,
    capped,
    or_real,
    require_normal_attributes,
    single,
)
from verif.ops.unary.calls import Variants
from verif.ops.unary.defects import HUGE_LOGISTIC_IS_NAN
from verif.ops.unary.family import stated, unary
from verif.ops.unary.faults import WIDE_BOUND, clamped_input, computing, misreading, short_result
from verif.ops.unary.s_curves import sigmoid

_LEAST_AT = -1.27846454


class Swish(Attributes):
    alpha: Float32 = 1.0
    """Scales the sigmoid's argument. TensorFlow calls it beta."""


def _gate(x: Array, alpha: float) -> Array:
    return sigmoid(single(alpha) * x) if alpha else np.full_like(x, 0.5)


def _swish(x: Array, alpha: float) -> Array:
    gate = _gate(x, alpha)
    return np.where(gate == 0, np.copysign(0.0, x), x * gate)


def _bound(dtype: DType, exact: Array, x: Array, alpha: float) -> Array:
    """A gate that may be subnormal may be flushed, though the product is normal."""
    gate = _gate(x, alpha)
    steepness = capped(dtype, alpha * x) * (1 - gate)
    in_gate = 2 + (2 if alpha == 1 else 3) * steepness
    is_flushed = gate * (1 - in_gate * epsilon(dtype)) < dtype.smallest_normal
    return np.asarray(np.maximum(relative(dtype, exact, in_gate + 0.5), is_flushed * np.abs(exact)))


def _flushed(case: Case[Swish], given: Sequence[Interval], accepted: Accepted) -> Array:
    """The most that the bound allows where the gate is about to be flushed."""
    ((low, high),), alpha, tiny = given, alpha_of(case), case.dtype.smallest_normal
    may_flush = np.minimum(_gate(low, alpha), _gate(high, alpha)) < 2 * tiny
    return np.asarray(may_flush * 2 * tiny * np.maximum(-low, high))


def _nan_from_infinity(case: Case[Swish], expected: Expected, x: Array) -> Expected:
    """Where alpha or the gate is the zero of 0 times infinity."""
    return or_real(case, expected, np.isinf(x) & (alpha_of(case) * np.sign(x) <= 0), np.nan)


def _nodes(write: Writer[Swish], x: Value) -> Value:
    """As tf.nn.silu writes it, and the converter leaves it."""
    product, logistic = ("Mul", "Sigmoid") if write.format == "tf" else ("MUL", "LOGISTIC")
    alpha = alpha_of(write.case)
    argument = x if alpha == 1 else write(product, x, write.number(alpha, x))
    return write(product, x, write(logistic, argument))


SWISH = unary(
    "swish",
    _swish,
    (
        tf(_nodes, ALL_FLOATS),
        tflite(_nodes, {F32: 1}),
        onnx("Swish", ALL_FLOATS, opset=24, alpha=stated("alpha")),
    ),
    bounded_by(_bound),
    computation=Computation.APPROXIMATED,
    hard_points=(1.2784645, 9.7, 16.64, 87.34, 88.72),
    attributes=Swish,
    check=require_normal_attributes,
    variants=Variants(Swish(), brief=[Swish(alpha=a) for a in (1.702, -0.5, 0.0, 1000.0)]),
    refine=_nan_from_infinity,
    is_lean=True,
    response=turning(lambda case, ends: [_LEAST_AT / (alpha_of(case) or 1)]).widened_by(_flushed),
    faults=(
        misreading("alpha_ignored", "alpha is always 1", _swish, alpha=1),
        computing(
            "alpha_on_both_factors",
            "alpha also scales the x outside the sigmoid",
            lambda x, alpha: alpha * _swish(x, alpha),
        ),
        computing(
            "run_as_hard_swish",
            "the gate is a clamped line",
            lambda x, alpha: x * np.clip(alpha * x / 6 + 0.5, 0, 1),
        ),
        clamped_input(_swish, 8),
        short_result(_swish, 19),
    ),
    exemptions=[WIDE_BOUND],
    defects=[HUGE_LOGISTIC_IS_NAN],
)
