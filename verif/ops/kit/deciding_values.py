"""For an operator whose output's length depends on its operands' values.

`infer` sees a call and no seed. So the values that decide the length are drawn from the call alone,
unless a user gave them, and `infer` counts the result. The seed may then only change what leaves
the length as it is, such as their order.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from verif.core.call import Call
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays, DType
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec

Draw = Callable[[Call, Stream], Arrays]
"""Values for each of a call's tensors."""


def deciding_values(call: Call, draw: Draw) -> list[Array]:
    """Those that are given, and for the other tensors the same whatever the seed."""
    drawn = draw(call, Stream(0, "deciding values"))
    return [call.values.get(position, each) for position, each in enumerate(drawn)]


def shuffled(values: Array, stream: Stream, axis: int | None = None) -> Array:
    """The slices along the axis, or else all elements."""
    if axis is None:
        return np.asarray(values.ravel()[stream.permutation(values.size)]).reshape(values.shape)
    return values.take(stream.permutation(values.shape[axis]), axis)


def counted_output(call: Call, dtype: DType, shape: Shape, *counted: int) -> TensorSpec:
    """Models leave the `counted` axes unknown, and all of them if an operand has such an axis."""
    spec = TensorSpec(dtype, shape, dynamic=counted)
    if any(each.dynamic for each in call.operands):
        return replace(spec, dynamic=tuple(range(len(shape))))
    return spec


def require_no_subnormals(dtype: DType, operands: Sequence[Array]) -> None:
    """A device may flush what it compares or computes with, which would change the length."""
    for values in operands if dtype.is_float else ():
        size = np.abs(dtype.to_real(values))
        is_subnormal = (size > 0) & (size < dtype.smallest_normal)
        require(not is_subnormal.any(), "no value may be subnormal, since a device may flush it")
