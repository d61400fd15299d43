"""Standardization in steps: the mean, the variance, the inverse deviation, then scale and bias."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from verif.core.attributes import Attributes, Float32
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.ops.kit.arithmetic.steps import load
from verif.ops.kit.calls import input_shape
from verif.ops.normalization.lines import Lines, means

SCALE, BIAS, MEAN, VARIANCE = 1, 2, 3, 4
"""The positions of the operands after the data. An operator has the first few, or none."""
Statistic = Literal["mean", "variance", "inverse_deviation"]


class WithEpsilon(Attributes):
    epsilon: Float32 = float(np.float32(1e-5))
    """Added to the variance, under the root."""


class WithStash(WithEpsilon):
    stash_type: Literal["f32", "f16", "bf16"] = "f32"
    """The type in which the statistics are computed."""


def epsilon_of(call: Call) -> float:
    return call.attributes.epsilon if isinstance(call.attributes, WithEpsilon) else 0.0


def stash_of(call: Call) -> DType:
    return DType(call.attributes.stash_type if isinstance(call.attributes, WithStash) else "f32")


class Stages(NamedTuple):
    """The exact values, in lines. A statistic is a column."""

    data: Array
    mean: Array
    variance: Array
    inverse_deviation: Array
    scale: Array
    bias: Array
    result: Array


class Reported(NamedTuple):
    """A further output, which is `kept + weight * statistic`."""

    statistic: Statistic
    weight: float = 1.0
    kept: Array | float = 0.0

    def of(self, column: Array) -> Array:
        return np.asarray(self.kept + self.weight * column.ravel())


def zero_means(data: Array) -> Array:
    return np.zeros((len(data), 1))


def broadcast_parameter(case: Case, values: Array) -> Array:
    return values


def channel_parameter(case: Case, values: Array, axis: int = 1) -> Array:
    return values.reshape(values.shape + (1,) * len(input_shape(case)[axis:][1:]))


@dataclass(frozen=True)
class Standardization:
    """An operator sets the first fields. A fault is a copy with one step replaced."""

    lines: Callable[[Call], Lines]
    parameter: Callable[[Case, Array], Array] = broadcast_parameter
    """Shapes the scale or the bias so that it broadcasts to the input."""
    takes_statistics: Callable[[Call], bool] = lambda call: False
    """Whether the mean and the variance are operands."""
    reported: Callable[[Case, Arrays], Sequence[Reported]] = lambda case, reals: ()
    deviation_slack: float = 0.0
    """What an implementation may add to the deviation, outside the root."""
    onnx_subtracts_last: bool = False
    """Whether ONNX's function body takes the variance as E[x^2] - E[x]^2."""

    mean: Callable[[Array], Array] = means
    variance: Callable[[Array, Array], Array] = lambda data, mean: means(np.square(data - mean))
    invert: Callable[[Array, float], Array] = lambda variance, eps: 1 / np.sqrt(variance + eps)
    affine: Callable[[Array, Array, Array], Array] = lambda x, scale, bias: x * scale + bias

    @property
    def is_centred(self) -> bool:
        return self.mean is not zero_means

    def stages(self, case: Case, reals: Arrays) -> Stages:
        lines = self.lines(case)

        def in_lines(position: int, absent: float) -> Array:
            if position >= len(reals):
                return np.asarray(absent)
            shaped = self.parameter(case, reals[position])
            return lines.of(np.broadcast_to(shaped, input_shape(case)))

        data = lines.of(reals[0])
        if self.takes_statistics(case):
            mean, variance = reals[MEAN][:, None], reals[VARIANCE][:, None]
        else:
            mean = self.mean(data)
            variance = self.variance(data, mean)
        inverse_deviation = self.invert(variance, epsilon_of(case))
        scale, bias = in_lines(SCALE, 1.0), in_lines(BIAS, 0.0)
        result = self.affine((data - mean) * inverse_deviation, scale, bias)
        return Stages(data, mean, variance, inverse_deviation, scale, bias, result)

    def run(self, case: Case, operands: Arrays) -> list[Array]:
        reals = loaded(case, operands)
        stages = self.stages(case, reals)
        results = [self.lines(case).restored(stages.result, input_shape(case))]
        results += [each.of(getattr(stages, each.statistic)) for each in self.reported(case, reals)]
        pairs = zip(case.outputs, results, strict=True)
        return [spec.dtype.from_real(real.reshape(spec.shape)) for spec, real in pairs]


def loaded(case: Case, operands: Arrays) -> list[Array]:
    return [load(*pair) for pair in zip(case.operands, operands, strict=True)]
