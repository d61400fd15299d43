"""Shapes for matmul and dynamic_linear."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.tensor import Shape, shape_name
from verif.ops.dot_products.cases import Problems, layer_refusals, varied
from verif.ops.dot_products.problem import Problem, case_of
from verif.ops.kit.rules import breaking
from verif.ops.kit.shapes import CLASSIC, PAST_COUNTERS, broadcast, random_shape
from verif.ops.kit.types import F32, QI8, QU8

_ROWS, _COLUMNS = PAST_COUNTERS
_PAIRS: tuple[tuple[Shape, Shape], ...] = (
    ((1, 1), (1, 1)),
    ((1, 9), (9, 5)),
    ((7, 9), (9, 1)),
    ((5, 1), (1, 6)),
    ((2, 3, 4), (4, 5)),
    ((3, 4), (2, 4, 5)),
    ((1, 3, 4), (3, 4, 2)),
    ((2, 1, 3, 4), (1, 3, 4, 2)),
    ((2, 1, 2, 2, 3), (3, 1, 3, 2)),
    ((19, 35), (35, 21)),
    ((0, 3), (3, 4)),
    ((2, 0), (0, 3)),
    ((_ROWS, 2), (2, _COLUMNS)),
)
_TRANSPOSED_PAIRS: tuple[tuple[Shape, Shape], ...] = (
    ((4, 4), (4, 4)),
    ((3, 5), (5, 7)),
    ((2, 3, 3), (2, 3, 3)),
    ((2, 1, 2, 5), (3, 5, 4)),
)
_LAYERS: tuple[tuple[Shape, int], ...] = (
    ((1, 1), 1),
    ((1, 9), 5),
    ((7, 9), 1),
    ((4, 4), 4),
    ((3, 1), 6),
    ((5, 35), 21),
    ((2, 3, 7), 4),
    ((3, 2, 2, 5), 3),
    ((2, 3), 259),
    ((0, 3), 4),
)


def matmul(a: Shape, b: Shape, transpose_a: bool = False, transpose_b: bool = False) -> Problem:
    """`a` and `b` are the factors' shapes after their transposes."""
    stored_a, stored_b = (
        (*shape[:-2], shape[-1], shape[-2]) if is_turned else shape
        for shape, is_turned in ((a, transpose_a), (b, transpose_b))
    )
    return Problem(
        "matmul",
        stored_a,
        stored_b,
        (*broadcast(a[:-2], b[:-2]), a[-2], b[-1]),
        a[-1],
        (f"with{shape_name(stored_b)}", "ta" * transpose_a, "tb" * transpose_b),
        {"transpose_a": transpose_a, "transpose_b": transpose_b},
        channel_axis=None,
        fed=True,
    )


def linear(shape: Shape, units: int, dynamic: bool = False) -> Problem:
    weights, output = (units, shape[-1]), (*shape[:-1], units)
    words = (f"to{units}",)
    return Problem("dynamic_linear", shape, weights, output, shape[-1], words, dynamic=dynamic)


def _classic_products() -> Iterator[Problem]:
    for shape in CLASSIC:
        if len(shape) > 1:
            yield matmul(shape, (*shape[:-2], shape[-1], 2 * shape[-2]))


def _directed_products() -> Iterator[Problem]:
    yield from (matmul(a, b) for a, b in _PAIRS)
    for (a, b), transposes in product(_TRANSPOSED_PAIRS, product((False, True), repeat=2)):
        yield matmul(a, b, *transposes)
    yield replace(matmul((2, 3, 6), (6, 5)), fed=False)
    yield replace(matmul((2, 3, 6), (2, 6, 5), transpose_b=True), fed=False)
    yield replace(matmul((3, 2, 6), (6, 5)), dynamic=True)


def _drawn_product(stream: Stream) -> Problem:
    batch = tuple(stream.integer(1, 3) for _ in range(stream.integer(0, 3)))
    left, right = (tuple(stream.choice((n, n, 1)) for n in batch) for _ in range(2))
    rows, terms, columns = stream.integers(3, 1, 24).tolist()
    transposes = (stream.choice((False, True)) for _ in range(2))
    return matmul((*left, rows, terms), (*right, terms, columns), *transposes)


def _product_refusals(dtype: DType) -> Iterator[Case]:
    case = case_of(matmul((2, 4), (3, 5)), dtype, "refusal")
    yield breaking(case, "the lengths that are summed over must be equal", "inner")
    case = case_of(matmul((2, 2, 4), (3, 4, 5)), dtype, "refusal")
    yield breaking(case, "batch lengths that differ, with neither 1, do not broadcast", "batch")


def _directed_layers() -> Iterator[Problem]:
    pairs = product((True, False), _LAYERS)
    yield from varied(linear(shape, units, dynamic) for dynamic, (shape, units) in pairs)
    yield replace(linear((3, 8), 5), fed=True)
    yield linear((_ROWS, 2), _COLUMNS)
    # ONNX Runtime gives such a layer a kernel for unsigned inputs and signed weights.
    yield linear((7, 3, 6), 14)


def _drawn_layer(stream: Stream) -> Problem:
    return linear(random_shape(stream, 2), stream.integer(1, 24), stream.choice((True, False)))


MATMUL = Problems(
    _classic_products,
    (F32, QI8, QU8),
    _directed_products,
    lambda: matmul((2, 12, 14), (2, 14, 11)),
    lambda terms, rows, channels: matmul((rows, terms), (terms, channels)),
    _drawn_product,
    _product_refusals,
)
LINEAR = Problems(
    lambda: [linear((14, 19), 5, dynamic=True)],
    (F32,),
    _directed_layers,
    lambda: linear((24, 14), 11),
    lambda terms, rows, channels: linear((rows, terms), channels),
    _drawn_layer,
    # At rank 2, TFLite cuts the input into rows of whatever length the weights have.
    lambda dtype: layer_refusals(linear((1, 2, 4), 3), dtype, is_dense_convolution=False),
)
