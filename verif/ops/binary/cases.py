"""Pairs of shapes and of values."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from verif.core.case import Case, case_id
from verif.core.data import Stream, fill_operands
from verif.core.dtypes import Arrays, DType
from verif.core.tensor import Shape, shape_name
from verif.ops.arithmetic.quantization import quantized, spanning
from verif.ops.binary.row import Binary
from verif.ops.nodes.forms import types_of
from verif.ops.shapes import CLASSIC, PAST_COUNTERS, broadcast, random_shape

_BROADCASTS: tuple[tuple[Shape, Shape], ...] = (
    ((), ()),
    ((3, 7), ()),
    ((), (3, 7)),
    ((5, 6), (1, 1)),
    ((4, 4), (4,)),
    ((4, 4), (4, 1)),
    ((3, 1, 5), (1, 4, 1)),
    ((5,), (2, 3, 5)),
    ((2, 1, 3, 1, 2), (3, 1, 2, 2)),
    ((0, 3), (3,)),
    (PAST_COUNTERS, PAST_COUNTERS[1:]),
)


def all_cases(row: Binary) -> Iterator[Case]:
    for dtype in types_of(row.forms):
        for shape in CLASSIC:
            yield _case(row, dtype, shape, shape, "classic")
        for left, right in _BROADCASTS:
            yield _case(row, dtype, left, right, "broadcast")
        yield _case(row, dtype, (40, 1), (1, 40), "extremes", data="extremes")
        if dtype.is_float:
            yield _case(row, dtype, (12, 1), (1, 12), "special", data="special")
        if dtype.is_quantized:
            yield _with_ties(_case(row, dtype, (9, 7), (9, 7), "ties"))
    yield replace(
        _case(row, types_of(row.forms)[0], (2, 3), (4,), "refusal"),
        rule="lengths that differ, with neither 1, do not broadcast",
    )


def random_cases(row: Binary, stream: Stream) -> Iterator[Case]:
    shape = random_shape(stream)
    left, right = (tuple(stream.choice((n, n, 1)) for n in shape) for _ in range(2))
    return (_case(row, dtype, left, right, "random") for dtype in types_of(row.forms))


def operands(row: Binary, case: Case, stream: Stream) -> Arrays:
    values = fill_operands(case, stream)
    if case.dtype.is_float or case.dtype.is_quantized:
        return values
    # What an integer overflow gives is left open by every format.
    return [np.asarray(each >> 1) for each in values]


def _case(
    row: Binary, dtype: DType, left: Shape, right: Shape, tag: str, data: str = "distinct"
) -> Case:
    words = f"with{shape_name(right)}", "" if data == "distinct" else data
    return Case(
        case_id(row.name, left, dtype, *words),
        row.name,
        dtype,
        (spanning(dtype, left, -5, 7), spanning(dtype, right, -3, 2)),
        (spanning(dtype, broadcast(left, right), -5.3, 6.4),),
        tags=(tag,),
        data=data,
    )


def _with_ties(case: Case) -> Case:
    """Scales that are powers of two put many results halfway between two steps."""
    left, right, output = (
        quantized(case.dtype, spec.shape, scale, spec.quantization.zero_point[0])
        for spec, scale in zip((*case.operands, *case.outputs), (0.25, 0.125, 0.5), strict=True)
        if spec.quantization
    )
    return replace(case, id=f"{case.id}_ties", operands=(left, right), outputs=(output,))
