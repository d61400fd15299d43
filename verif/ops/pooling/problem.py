"""From a shape and a window to a case."""

from dataclasses import dataclass
from typing import Any

from verif.core.case import Case, case_id
from verif.core.dtypes import DType
from verif.core.formats import FORMATS
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.arithmetic.quantization import quantized
from verif.ops.kit.types import QI8, QI16, QU8
from verif.ops.kit.windows.geometry import (
    Axis,
    Padding,
    window_attributes,
    window_over,
    window_words,
)

# About -12 to 12. Scales of two bits keep a float64 sum exact.
_QUANTIZATION = {QI8: (3 / 2**5, -7), QU8: (3 / 2**5, 113), QI16: (3 / 2**13, 0)}
_WORDS = {"ceil_mode": "ceil", "count_include_pad": "countpad", "is_global": "global"}


@dataclass(frozen=True)
class Maker:
    op: str
    dtype: DType

    @property
    def is_average(self) -> bool:
        return self.op == "avg_pool2d"

    def __call__(
        self,
        tag: str,
        shape: Shape,
        kernel: Shape,
        strides: Shape = (1, 1),
        padding: Padding = "valid",
        *,
        dilations: Shape | None = None,
        data: str = "distinct",
        zero_points: tuple[int, int] | None = None,
        meant_for: tuple[str, ...] = FORMATS,
        **options: Any,
    ) -> Case:
        """An option of None is left out."""
        options = {name: value for name, value in options.items() if value is not None}
        attributes = window_attributes(kernel, strides, padding, dilations) | options
        window = window_over(shape[1:-1], attributes)
        places = (_ceiled(axis) if options.get("ceil_mode") else axis.places for axis in window)
        source, output = zero_points or (None, None)
        words = (
            *window_words(attributes),
            *(_word(name, value) for name, value in options.items()),
            f"zp{source}to{output}".replace("-", "m") if zero_points else "",
            "" if data == "distinct" else data,
        )
        return Case(
            case_id(self.op, shape, self.dtype, *words),
            self.op,
            self.dtype,
            (self._tensor(shape, source),),
            (self._tensor((shape[0], *places, shape[-1]), output),),
            attributes,
            (tag,),
            data,
            meant_for=meant_for,
        )

    def _tensor(self, shape: Shape, zero_point: int | None) -> TensorSpec:
        if not self.dtype.is_quantized:
            return TensorSpec(self.dtype, shape)
        scale, usual = _QUANTIZATION[self.dtype]
        return quantized(self.dtype, shape, scale, usual if zero_point is None else zero_point)


def _ceiled(axis: Axis) -> int:
    """One more window takes in what is left over, unless it would start past the input."""
    starts_inside = axis.places * axis.stride < axis.before + axis.length
    return axis.places + (axis.overhang < axis.after and starts_inside)


def _word(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return f"{_WORDS.get(name, name)}{int(value)}"
    return str(value) if name == "activation" else f"{name.split('_')[0]}{value}"
