"""Input data, drawn line by line. Lines differ in spread, so that mixing them up shows."""

from collections.abc import Callable

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.ops.kit.arithmetic.quantization import real_range
from verif.ops.kit.arithmetic.steps import load, store
from verif.ops.kit.calls import input_shape
from verif.ops.kit.types import BF16, F16
from verif.ops.normalization.lines import Lines, means
from verif.ops.normalization.reference import BIAS, MEAN, SCALE, VARIANCE, Standardization, stash_of

Pattern = Callable[[Case, Lines, Stream], Array]


def _uniform(lines: Lines, stream: Stream, low: float, high: float) -> Array:
    return stream.uniform(lines.count * lines.length, low, high).reshape(lines.count, lines.length)


def _by_turns(lines: Lines, *values: float) -> Array:
    return np.resize(values, (lines.count, 1))


def _distinct(case: Case, lines: Lines, stream: Stream) -> Array:
    if case.dtype.is_quantized:
        values = _uniform(lines, stream, *real_range(case.operands[0]))
        return np.asarray(values * _by_turns(lines, 1, 0.3, 0.05))
    spread = stream.uniform(lines.count, 1, 6)[:, None]
    centre = stream.uniform(lines.count, -0.3, 0.3)[:, None]
    return np.asarray(spread * (centre + _uniform(lines, stream, -1, 1)))


def _faint(case: Case, lines: Lines, stream: Stream) -> Array:
    """The variance is near the usual epsilon."""
    return np.asarray(_distinct(case, lines, stream) * (2**-9 if case.dtype.is_float else 2**-5))


def _tiny(case: Case, lines: Lines, stream: Stream) -> Array:
    """The norms lie on both sides of 1e-6."""
    return np.asarray(_distinct(case, lines, stream) * _by_turns(lines, 2**-27, 2**-22, 2**-17))


def _large(case: Case, lines: Lines, stream: Stream) -> Array:
    """The squares overflow f16, unless the call asks for them in that type."""
    factor = 2**11 if case.dtype is F16 else 2**40
    return np.asarray(_distinct(case, lines, stream) * (8 if stash_of(case) is F16 else factor))


def _offset(case: Case, lines: Lines, stream: Stream) -> Array:
    """The mean is far larger than the deviation."""
    is_narrow = case.dtype is BF16 or stash_of(case) is F16
    centres = _by_turns(lines, 1500, -30, 200) / (16 if is_narrow else 1)
    return np.asarray(centres + _uniform(lines, stream, -1, 1))


def _one_sign(case: Case, lines: Lines, stream: Stream) -> Array:
    return _uniform(lines, stream, 1, 6)


def _constant(case: Case, lines: Lines, stream: Stream) -> Array:
    """Three lines in four have one value throughout."""
    kept = _by_turns(lines, 0, 1, 0, 0) * _distinct(case, lines, stream)
    return np.asarray(kept + _by_turns(lines, 0, 0, -0.011, 3.3))


def _needle(case: Case, lines: Lines, stream: Stream) -> Array:
    """One element of each line outweighs the rest. The first line has it last."""
    values = _distinct(case, lines, stream) / 256
    rows = np.arange(lines.count if lines.length else 0)
    values[rows, -1 - rows * 5 % max(lines.length, 1)] = np.resize([5.0, -5.0], len(rows))
    return values


def _special(case: Case, lines: Lines, stream: Stream) -> Array:
    """Every other line has a NaN or an infinity."""
    values = _distinct(case, lines, stream)
    rows = np.arange(0, lines.count if lines.length else 0, 2)
    columns = stream.integers(len(rows), 0, max(lines.length - 1, 0))
    values[rows, columns] = np.resize([np.nan, np.inf, -np.inf], len(rows))
    return values


PATTERNS: dict[str, Pattern] = {
    "distinct": _distinct,
    "faint": _faint,
    "tiny": _tiny,
    "large": _large,
    "offset": _offset,
    "onesign": _one_sign,
    "constant": _constant,
    "needle": _needle,
    "special": _special,
}


def input_values(case: Case, lines: Lines, stream: Stream) -> Array:
    matrix = PATTERNS[case.data](case, lines, stream)
    return store(case.operands[0], lines.restored(matrix, input_shape(case)))


def fill(right: Standardization, case: Case, stream: Stream) -> Arrays:
    if case.expects_refusal:  # Its axes may be out of range.
        return ones(case)
    lines = right.lines(case)
    operands = [input_values(case, lines, stream)]
    data = np.nan_to_num(lines.of(load(case.operands[0], operands[0])), posinf=0, neginf=0)
    mean = means(data).ravel()
    variance = right.variance(data, mean[:, None]).ravel()
    for position, spec in enumerate(case.operands[1:], 1):
        unit = stream.uniform(spec.size, -1, 1)
        if position == SCALE:
            real = 1.5 * unit + np.copysign(0.5, unit)
        elif position == BIAS:
            real = 2 * unit
        elif position == MEAN:  # Like running statistics, these are near the input's own.
            real = mean + unit * np.sqrt(variance)
        else:
            assert position == VARIANCE
            real = np.minimum(variance * (1.25 + unit), spec.dtype.highest)
        operands.append(store(spec, real.reshape(spec.shape)))
    return operands


def ones(case: Case) -> Arrays:
    return [store(spec, np.ones(spec.shape)) for spec in case.operands]
