"""The calls that all of the family's operators share, and the words of their ids."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from verif.core.call import Call
from verif.core.dtypes import DType
from verif.ops.kit.calls import usual_words
from verif.ops.kit.types import BF16, F32

Sized = Callable[[int, int], Call]
"""From an even count and a length to a call with about that many lines, of about that length."""


def float32s(attributes: dict[str, Any]) -> dict[str, Any]:
    """The reals as models hold them."""
    return {k: float(np.float32(v)) if isinstance(v, float) else v for k, v in attributes.items()}


def words(call: Call) -> Iterator[str]:
    """A real is written with the fewest digits that tell its float32 value."""
    stated = call.attributes.stated
    short = {k: float(str(np.float32(v))) for k, v in stated.items() if isinstance(v, float)}
    return (word.replace("+", "") for word in usual_words(call.with_attributes(**short)))


def with_constant_parameters(call: Call) -> Call:
    """As exported models have their scale and bias."""
    for position in range(1, len(call.operands)):
        call = call.with_operand(position, constant=True)
    return call


def with_run_time_parameters(call: Call) -> Call:
    for position in range(1, len(call.operands)):
        call = call.with_operand(position, constant=False)
    return call


def shared_calls(sized: Sized, dtype: DType, patterns: str) -> Iterator[Call]:
    """Spaces separate the patterns. bf16 gets few calls, since few runtimes can confirm them."""

    def call(count: int, length: int, tag: str, data: str = "distinct") -> Call:
        return sized(count, length).in_type(dtype).but(data=data).tagged(tag)

    yield call(258, 19, "long")
    if dtype.is_float:
        yield call(6, 9, "special", "special")
    if dtype is BF16:
        yield call(6, 13, "constant", "constant")
        return
    yield from (call(6, 13, pattern, pattern) for pattern in patterns.split())
    yield from (call(4, length, "lengths") for length in (2, 3, 8, 16, 33, 64, 127))
    yield call(2, 768, "long")
    yield call(2, 2100, "long", "onesign")
    yield call(8, 37, "needle", "needle")
    yield call(4, 6, "dynamic").with_operand(0, dynamic=(0,))
    if dtype is F32:
        yield call(260, 253, "long")
