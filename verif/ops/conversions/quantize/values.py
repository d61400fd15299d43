"""Inputs on which quantizing differs: ties, every step, and what saturates."""

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.conversions import common, fp8
from verif.ops.kit.arithmetic.quantization import (
    centred,
    scale_of,
    zero_point_of,
)
from verif.ops.kit.palettes import every_value, special_values


def fill(case: Case, stream: Stream) -> Arrays:
    (output,), real = case.outputs, case.dtype
    if case.data == "ties":
        require(case.attributes.axis is None, "the data `ties` needs one scale")
        halves = np.concatenate([np.arange(-10, 10), stream.integers(12, -120, 120)]) + 0.5
        if output.dtype.is_fp8:
            halves = fp8.hard_points(output.dtype)
        values = common.with_neighbours(real.from_real(halves * scale_of(output)))
    elif case.data in ("edges", "every_input"):
        values = special_values(real) if case.data == "edges" else every_value(real)
        if not output.dtype.is_fp8:
            values = np.where(np.isnan(real.to_real(values)), real.from_real(0), values)
    else:
        reals = _drawn_steps(case.data, output, stream) * scale_of(output)
        values = real.from_real(np.clip(reals, real.lowest, real.highest))
    return [np.resize(values, output.shape)]


def _drawn_steps(pattern: str, output: TensorSpec, stream: Stream) -> Array:
    def uniform(low: float, high: float) -> Array:
        return stream.uniform(output.size, low, high).reshape(output.shape)

    dtype = output.dtype
    if dtype.is_fp8 and pattern != "saturating":  # Near its numbers, so that all sizes occur.
        numbers = np.nan_to_num(fp8.saturated(dtype, dtype.to_real(every_value(dtype))))
        order = np.arange(256) if pattern == "every" else stream.permutation(256)
        near = np.resize(numbers[order], output.shape)
        return np.asarray(near + dtype.spacing(near) * uniform(-0.24, 0.49) * np.copysign(1, near))
    if pattern == "every":
        return centred(output, np.resize(every_value(dtype), output.shape)) + uniform(-0.49, 0.49)
    if pattern == "saturating":  # Either sign of each power of two from 2^6 to 2^29, and a bit.
        powers = np.outer(np.ldexp(1.0, np.arange(6, 30)), (1, -1))
        return np.asarray(np.resize(powers, output.shape) + uniform(-3, 3))
    margin = (dtype.highest - dtype.lowest) / 16
    return uniform(dtype.lowest - margin, dtype.highest + margin) - zero_point_of(output)
