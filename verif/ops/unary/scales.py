"""Scales and zero points: those that are tested, and those that a call leaves open."""

from dataclasses import dataclass

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.dtypes import DType
from verif.core.rule import Rule, require
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.quantization import (
    has_16_bit_zero_point,
    scale_of,
    spanning,
    with_power_of_two,
)
from verif.ops.kit.arithmetic.steps import load
from verif.ops.kit.operands import or_else
from verif.ops.kit.types import QI16
from verif.ops.unary.function import Kernels, keywords
from verif.ops.unary.values import Domain

Pair = tuple[TensorSpec, TensorSpec]
"""The input and the output, without shapes."""
NO_ZERO_POINT = Rule(
    "a 16-bit tensor has no zero point", ("tflite",), advisory=True, word="zeropoint", types=[QI16]
)
# Between these, a scale, its reciprocal and the range of a type are far from the ends of float32.
_FINEST, _COARSEST = 2.0**-64, 2.0**64


@dataclass(frozen=True)
class Scales:
    domain: Domain
    kernels: Kernels

    def table(self, dtype: DType, attributes: Attributes) -> dict[str, Pair]:
        """By a word for the id. Pairs that the kernels make equal to the usual one are left out."""
        if not dtype.is_quantized:
            return {"": (TensorSpec(dtype, ()),) * 2}
        pairs = {
            word: (source, self.kernels.output(source, wanted))
            for word, (source, wanted) in self._wanted(dtype, attributes).items()
        }
        return {word: pair for word, pair in pairs.items() if not word or pair != pairs[""]}

    def calibrate(self, call: Call) -> Call:
        if not call.dtype.is_quantized:
            return call
        source, (output,) = or_else(call.operands[0], self._source(call.dtype)), call.outputs
        NO_ZERO_POINT.require(not has_16_bit_zero_point(source, output))
        if self.domain.is_positive:
            require(source.stored_zero < call.dtype.highest, "some input must be positive")
        if not output.quantization:
            wanted = spanning(call.dtype, (), *self._results(source, call.attributes))
            output = or_else(output, self.kernels.output(source, wanted))
        is_moderate = all(_FINEST <= scale_of(spec) <= _COARSEST for spec in (source, output))
        require(is_moderate, "a scale must lie from 2^-64 to 2^64")
        call = call.but(operands=(source,), outputs=(output,))
        self.kernels.require_scales(call)
        return call

    @property
    def _span(self) -> tuple[float, float]:
        """Off centre, so that the zero point is not the middle of the type."""
        low, high = self.domain.span
        return low * 0.83, high * 0.97

    def _source(self, dtype: DType) -> TensorSpec:
        return spanning(dtype, (), *self._span)

    def _wanted(self, dtype: DType, attributes: Attributes) -> dict[str, Pair]:
        def calibrated(low: float, high: float) -> Pair:
            source = spanning(dtype, (), low, high)
            return source, spanning(dtype, (), *self._results(source, attributes))

        low, high = self._span
        usual, output = calibrated(low, high)
        least, most = self._results(usual, attributes)
        extent = most - least
        pairs = {
            "": (usual, output),
            "roomy": (usual, spanning(dtype, (), least - 0.31 * extent, most + 0.23 * extent)),
            "saturating": (usual, spanning(dtype, (), 0.17 * least, 0.17 * most)),
            "faint": (usual, spanning(dtype, (), 61 * least, 61 * most)),
            "same": (usual, usual),
            "fine": calibrated(low / 5.3, high / 5.3),
            "coarse": calibrated(low * 2.9, high * 2.9),
            "ties": (with_power_of_two(usual, 1), with_power_of_two(output, 2)),
        }
        if dtype is QI16:
            pairs["ties2"] = with_power_of_two(usual, 2), with_power_of_two(output, 1)
            if least < 0:  # Without a zero point, the larger side alone sets the scale.
                pairs["floored"] = usual, spanning(dtype, (), 0.43 * least, 0)
        elif low:
            pairs |= {"lowzero": calibrated(0, high), "highzero": calibrated(low, 0)}
        return pairs

    def _results(self, source: TensorSpec, attributes: Attributes) -> tuple[float, float]:
        """The least and the greatest, as calibration on 256 inputs would find them."""
        low, high = int(source.dtype.lowest), int(source.dtype.highest)
        x = load(source, np.arange(low, high + 1, (high - low) // 255))
        x = x[x > 0] if self.domain.is_positive else x
        with np.errstate(all="ignore"):
            results = self.domain.function(x, **keywords(attributes)).clip(-_COARSEST, _COARSEST)
        return float(results.min()), float(results.max()) if results.any() else 1.0
