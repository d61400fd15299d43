"""The functions that a gate can have, each with its error (see docs/operators/recurrent.md)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from verif.core.dtypes import Array
from verif.core.rule import require
from verif.ops.kit.arithmetic.bounds import epsilon, relative
from verif.ops.kit.arithmetic.elementary import exp, expm1, log1p
from verif.ops.kit.arithmetic.radius import Ball, Rounded

Name = Literal[
    "Relu",
    "Tanh",
    "Sigmoid",
    "Affine",
    "LeakyRelu",
    "ThresholdedRelu",
    "ScaledTanh",
    "HardSigmoid",
    "Elu",
    "Softsign",
    "Softplus",
]
# The functions that take each parameter, with the default of ONNX's operator of that name.
ALPHAS: dict[str, float | None] = {
    "Affine": None,
    "LeakyRelu": 0.01,
    "ThresholdedRelu": 1.0,
    "ScaledTanh": None,
    "HardSigmoid": 0.2,
    "Elu": 1.0,
}
BETAS: dict[str, float | None] = {"Affine": None, "ScaledTanh": None, "HardSigmoid": 0.5}


@dataclass(frozen=True)
class Activation:
    name: str
    alpha: float = 0.0
    beta: float = 0.0

    def __call__(self, arithmetic: Rounded, x: Ball) -> Ball:
        alpha, beta = (_held(arithmetic, each) for each in (self.alpha, self.beta))
        return _FUNCTIONS[self.name](arithmetic, x, alpha, beta)


Dealing = Callable[[Sequence[str], Sequence[float], dict[str, float | None]], list[float]]
"""From the functions' names, a list of parameters and their defaults to one for each function."""


def consumed(
    names: Sequence[str], stated: Sequence[float], defaults: dict[str, float | None]
) -> list[float]:
    """Each function that has the parameter takes the list's next one."""
    remaining, dealt = iter(stated), []
    for name in names:
        value = next(remaining, defaults[name]) if name in defaults else 0.0
        require(value is not None, f"{name} has no defaults, so it needs an alpha and a beta")
        dealt.append(float(np.float32(value)))
    return dealt


def by_position(
    names: Sequence[str], stated: Sequence[float], defaults: dict[str, float | None]
) -> list[float]:
    """A list that is long enough has an entry for every function, used or not."""
    if len(stated) >= len(names):
        stated = [value for name, value in zip(names, stated, strict=False) if name in defaults]
    return consumed(names, stated, defaults)


@lru_cache
def _held(arithmetic: Rounded, parameter: float) -> Ball:
    """A device may round it to the type."""
    dtype = arithmetic.dtype
    rounding = abs(dtype.to_real(dtype.from_real(parameter)) - parameter)
    return arithmetic.loaded(np.array(parameter)).widened(rounding)


def _positive_part(x: Ball) -> Ball:
    return x.through(lambda v: np.maximum(v, 0.0))


def _negative_part(x: Ball) -> Ball:
    return x.through(lambda v: np.minimum(v, 0.0))


def _affine(arithmetic: Rounded, x: Ball, alpha: Ball, beta: Ball) -> Ball:
    return arithmetic.sum(arithmetic.product(alpha, x), beta)


def _leaky_relu(arithmetic: Rounded, x: Ball, alpha: Ball, beta: Ball) -> Ball:
    return arithmetic.sum(_positive_part(x), arithmetic.product(alpha, _negative_part(x)))


def _thresholded_relu(arithmetic: Rounded, x: Ball, alpha: Ball, beta: Ball) -> Ball:
    """An argument that may lie on either side of the threshold can give either result."""
    is_kept = x.value >= alpha.value
    is_open = np.abs(x.value - alpha.value) <= x.radius + alpha.radius
    return Ball(np.where(is_kept, x.value, 0.0), np.where(is_open, x.size, is_kept * x.radius))


def _scaled_tanh(arithmetic: Rounded, x: Ball, alpha: Ball, beta: Ball) -> Ball:
    return arithmetic.product(alpha, arithmetic.tanh(arithmetic.product(beta, x)))


def _hard_sigmoid(arithmetic: Rounded, x: Ball, alpha: Ball, beta: Ball) -> Ball:
    return _affine(arithmetic, x, alpha, beta).through(lambda v: np.clip(v, 0.0, 1.0))


def _elu(arithmetic: Rounded, x: Ball, alpha: Ball, beta: Ball) -> Ball:
    def own_error(size: Array, argument: Array) -> Array:
        """EXP's rule is largest at zero."""
        return np.where(argument > 0, arithmetic.exp_error(np.ones(()), np.zeros(())), 0.0)

    below = arithmetic.stored(arithmetic.monotone(expm1, _negative_part(x), own_error))
    return arithmetic.sum(_positive_part(x), arithmetic.product(alpha, below))


def _softsign(arithmetic: Rounded, x: Ball, alpha: Ball, beta: Ball) -> Ball:
    return arithmetic.monotone(
        lambda v: v / (1 + np.abs(v)), x, lambda size, _: relative(arithmetic.dtype, size, 2)
    )


def _softplus(arithmetic: Rounded, x: Ball, alpha: Ball, beta: Ball) -> Ball:
    return arithmetic.monotone(
        lambda v: np.maximum(v, 0.0) + log1p(exp(-np.abs(v))),
        x,
        lambda size, _: epsilon(arithmetic.dtype) * (3 + 5 * size),
    )


_FUNCTIONS: dict[str, Callable[[Rounded, Ball, Ball, Ball], Ball]] = {
    "Relu": lambda arithmetic, x, alpha, beta: _positive_part(x),
    "Tanh": lambda arithmetic, x, alpha, beta: arithmetic.tanh(x),
    "Sigmoid": lambda arithmetic, x, alpha, beta: arithmetic.sigmoid(x),
    "Affine": _affine,
    "LeakyRelu": _leaky_relu,
    "ThresholdedRelu": _thresholded_relu,
    "ScaledTanh": _scaled_tanh,
    "HardSigmoid": _hard_sigmoid,
    "Elu": _elu,
    "Softsign": _softsign,
    "Softplus": _softplus,
}
