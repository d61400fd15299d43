"""Descriptions of tensors."""

import math
from dataclasses import dataclass, replace

from verif.core.dtypes import DType

Shape = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Quantization:
    """real = scale * (stored - zero_point), with one pair per index of `axis` if that is set."""

    scale: tuple[float, ...]
    zero_point: tuple[int, ...]
    axis: int | None = None
    block_size: int | None = None
    """If set, that many neighbours along `axis` share a pair. The pairs are in C order."""

    def parameter_shape(self, shape: Shape) -> Shape:
        """That of the scales, in a tensor of this shape."""
        if self.axis is None:
            return ()
        if self.block_size is None:
            return (shape[self.axis],)
        blocks = -(-shape[self.axis] // self.block_size)
        return (*shape[: self.axis], blocks, *shape[self.axis + 1 :])


# TFLite requires a zero point of 0 for 16 bits.
_USUAL_QUANTIZATION = {
    DType.QI4: Quantization((0.75,), (-1,)),
    DType.QU4: Quantization((0.75,), (7,)),
    DType.QI8: Quantization((0.046875,), (-7,)),
    DType.QU8: Quantization((0.046875,), (113,)),
    DType.QI16: Quantization((0.000732421875,), (0,)),
}


@dataclass(frozen=True, slots=True)
class TensorSpec:
    dtype: DType
    shape: Shape
    quantization: Quantization | None = None
    dynamic: tuple[int, ...] = ()
    """Axes whose length the models leave unknown."""
    constant: bool = False
    """Whether the models embed the values instead of taking them as an input."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def declared_shape(self) -> Shape:
        """The shape as a model states it, with -1 for an unknown length."""
        return tuple(-1 if axis in self.dynamic else n for axis, n in enumerate(self.shape))

    @property
    def stored_zero(self) -> int:
        """The stored number that stands for zero."""
        return self.quantization.zero_point[0] if self.quantization else 0

    def reshaped(self, shape: Shape) -> "TensorSpec":
        return replace(self, shape=shape)


def tensor(
    dtype: DType, shape: Shape, *, dynamic: tuple[int, ...] = (), constant: bool = False
) -> TensorSpec:
    """A spec with the usual quantization for its type."""
    return TensorSpec(dtype, tuple(shape), _USUAL_QUANTIZATION.get(dtype), dynamic, constant)


def shape_name(shape: Shape) -> str:
    return "x".join(map(str, shape)) or "scalar"
