"""Scales and zero points for the quantized cases."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from verif.core.dtypes import DType
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.quantization import spanning, with_power_of_two
from verif.ops.kit.arithmetic.steps import load
from verif.ops.unary.row import Unary

Pair = tuple[TensorSpec, TensorSpec]
"""The input and the output, without shapes."""


def usual_scales(row: Unary, dtype: DType, attributes: Mapping[str, Any]) -> Pair:
    return next(all_scales(row, dtype, attributes))[1]


def all_scales(
    row: Unary, dtype: DType, attributes: Mapping[str, Any]
) -> Iterator[tuple[str, Pair]]:
    """Each pair with the word that names it. Pairs that the kernel makes equal come once."""
    if not dtype.is_quantized:
        yield "", (TensorSpec(dtype, ()),) * 2
        return
    assert row.fixed_point
    seen = set()
    for word, (source, wanted) in _wanted(row, dtype, attributes):
        pair = source, row.fixed_point.output(source, wanted)
        if pair not in seen:
            seen.add(pair)
            yield word, pair


def _wanted(row: Unary, dtype: DType, attributes: Mapping[str, Any]) -> Iterator[tuple[str, Pair]]:
    def calibrated(low: float, high: float) -> Pair:
        source = spanning(dtype, (), low, high)
        return source, spanning(dtype, (), *_results(row, source, attributes))

    # Off centre, so that the zero point is not the middle of the type.
    low, high = row.span[0] * 0.83, row.span[1] * 0.97
    usual, output = calibrated(low, high)
    yield "", (usual, output)
    least, most = _results(row, usual, attributes)
    extent = most - least
    yield "roomy", (usual, spanning(dtype, (), least - 0.31 * extent, most + 0.23 * extent))
    yield "saturating", (usual, spanning(dtype, (), 0.17 * least, 0.17 * most))
    yield "faint", (usual, spanning(dtype, (), 61 * least, 61 * most))
    yield "same", (usual, usual)
    yield "fine", calibrated(low / 5.3, high / 5.3)
    yield "coarse", calibrated(low * 2.9, high * 2.9)
    yield "ties", (with_power_of_two(usual, 1), with_power_of_two(output, 2))
    if dtype is DType.QI16:
        yield "ties2", (with_power_of_two(usual, 2), with_power_of_two(output, 1))
        if least < 0:  # Without a zero point, the larger side alone sets the scale.
            yield "floored", (usual, spanning(dtype, (), 0.43 * least, 0))
    elif low:
        yield "lowzero", calibrated(0, high)
        yield "highzero", calibrated(low, 0)


def _results(row: Unary, source: TensorSpec, attributes: Mapping[str, Any]) -> tuple[float, float]:
    """The least and the greatest, as calibration on 256 inputs would find them."""
    low, high = int(source.dtype.lowest), int(source.dtype.highest)
    x = load(source, np.arange(low, high + 1, (high - low) // 255))
    with np.errstate(all="ignore"):
        results = row.function(x[x > 0] if row.span[0] == 0 else x, **attributes)
    return float(results.min()), float(results.max()) if results.any() else 1.0
