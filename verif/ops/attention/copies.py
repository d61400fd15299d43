"""What the operators here that only copy elements share."""

from collections.abc import Iterable, Iterator

from verif.core.call import Call
from verif.ops.kit.operator import Operator


def in_every_type(operator: Operator, calls: Iterable[Call], edges: Call) -> Iterator[Call]:
    """`edges` is filled with each type's extremes, and with special values if it has them."""
    for dtype in operator.types:
        yield from (call.in_type(dtype).tagged("directed") for call in calls)
        for pattern in ("extremes", "special")[: 1 + dtype.is_float]:
            yield edges.in_type(dtype).but(data=pattern).tagged("directed", pattern)
