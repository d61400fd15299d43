"""What the three ways to state a resize have in common."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Self

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.arithmetic.interpolation import FARTHEST
from verif.ops.resize.plan import Plan

_MOST_BETWEEN_AXES = 2**24


class Convention(Attributes):
    """The base of the attribute classes in `flags`, `onnx` and `tosa`."""

    mode: str
    layout: str | None = None

    def infer(self, call: Call) -> TensorSpec:
        """The output, or else the rule that the call breaks."""
        raise NotImplementedError

    def plan(self, shape: Shape) -> Plan:
        raise NotImplementedError

    def words(self, call: Call) -> Iterator[str]:
        raise NotImplementedError

    @property
    def transform(self) -> str | None:
        """ONNX's name for the coordinates, if the attributes state any that have one."""
        return None

    def with_transform(self, transform: str) -> Self:
        """Only for attributes that have a `transform`."""
        raise NotImplementedError

    @property
    def blends(self) -> bool:
        return self.mode != "nearest"


@lru_cache(maxsize=8192)  # Every form, answer and fault asks for it.
def plan_for(shape: Shape, attributes: Convention) -> Plan:
    return attributes.plan(shape)


def plan_of(call: Call[Convention]) -> Plan:
    return plan_for(call.operands[0].shape, call.attributes)


def require_computable(shape: Shape, output: Shape, resized_axes: int) -> None:
    """The reference resizes one axis at a time, and nearest has two choices on each."""
    longer = list(map(max, shape, output))
    require(max(longer) <= FARTHEST, f"an axis may have at most {FARTHEST:,} elements")
    most = _MOST_BETWEEN_AXES >> max(resized_axes - 3, 0)
    require(
        math.prod(longer) <= most,
        f"taking each axis's longer length, before or after, must give at most {most:,} elements",
    )


def list_word(numbers: tuple[float, ...]) -> str:
    return "x".join(f"{number:g}" for number in numbers).replace("-", "m")
