"""LiteRT's way to combine quantized operands: both are first brought to one fine scale."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.activation import activated_steps
from verif.ops.kit.arithmetic.fixed_point import Factor, Rounding, factor_of, require_factors
from verif.ops.kit.arithmetic.quantization import centred, scale_of
from verif.ops.kit.nodes.forms import Recipe
from verif.ops.kit.nodes.requantizing import rescale
from verif.ops.kit.nodes.tosa_arithmetic import tosa_steps
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import BOOL, QI16


@dataclass(frozen=True)
class Aligned:
    combine: Callable[[Array, Array], Array]
    recipe: Recipe
    """The same in TOSA, on i32."""
    degree: int = 1
    """The power of the common scale that the combination has."""

    def emulate(self, case: Case, operands: Arrays, rounding: Rounding) -> Array:
        steps = (each << self._spare_bits(case) for each in map(centred, case.operands, operands))
        combined = np.asarray(self.combine(*map(rounding, steps, _input_factors(case))))
        if case.outputs[0].dtype is BOOL:
            return combined
        return activated_steps(case, rounding(combined, factor_of(self._output_ratio(case))))

    def tosa(self, write: Writer, output: TensorSpec, *operands: Value) -> Value:
        case, spare = write.case, self._spare_bits(write.case)
        fine = [
            tosa_steps(write, value, Factor(multiplier, shift - spare))
            for value, (multiplier, shift) in zip(operands, _input_factors(case), strict=True)
        ]
        made = self.recipe(write, *fine)
        assert isinstance(made, Value)
        if output.dtype is BOOL:
            return made
        return rescale(write.graph, made, factor_of(self._output_ratio(case)), output)

    def require_scales(self, call: Call) -> None:
        """LiteRT's kernel only ever scales down."""
        require_factors(*(scale_of(spec) / _common_scale(call) for spec in call.operands))
        if call.outputs[0].dtype is not BOOL:
            require_factors(self._output_ratio(call), below=1)

    def _spare_bits(self, case: Call) -> int:
        """As many as keep the combination within 32 bits."""
        if self.degree == 2:
            return 7
        return 15 if case.dtype is QI16 else 20

    def _output_ratio(self, case: Call) -> float:
        fine = _common_scale(case) / 2 ** self._spare_bits(case)
        return float(np.prod([fine] * self.degree) / scale_of(case.outputs[0]))


def _common_scale(case: Call) -> float:
    return 2 * max(float(scale_of(spec)) for spec in case.operands)


def _input_factors(case: Case) -> list[Factor]:
    return [factor_of(scale_of(spec) / _common_scale(case)) for spec in case.operands]
