"""trilu: a triangle or a band of each matrix, and zeros elsewhere."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.fault import Condition, Fault, only_kernels
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.attention.copies import in_every_type
from verif.ops.attention.nodes import as_stated
from verif.ops.attention.refusals import refusable, refused
from verif.ops.kit.calls import call_of, input_shape, rank_of
from verif.ops.kit.movement.family import Feedable, copying, form_tags
from verif.ops.kit.movement.faults import misplacing
from verif.ops.kit.nodes.forms import onnx, tf, when
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BF16, BOOL, F16, F32, I64, INTEGERS

_TYPES = (F32, F16, BF16, *INTEGERS, I64, BOOL)
_MATRICES = refusable("the input must have at least two axes", "rank_unchecked", ("tf", "onnx"))
_BAND_FITS = refusable(
    "num_lower must not exceed the rows, nor num_upper the columns", "band_unchecked", ("tf",)
)


class Triangle(Feedable):
    """As ONNX states it."""

    upper: bool = True
    """The diagonals from k upward are kept, or else those from k downward."""
    k: int = 0
    """The diagonal on the triangle's edge. Those above the main one are positive."""


class Band(Attributes):
    """As TensorFlow states it."""

    num_lower: int
    """How many diagonals below the main one are kept; all if it is negative."""
    num_upper: int
    """Likewise above it."""


def _infer(call: Call[Triangle | Band]) -> list[TensorSpec]:
    (data,), stated = call.tensors, call.attributes
    _MATRICES.require(rank_of(call) >= 2)
    if isinstance(stated, Band):
        _BAND_FITS.require(
            stated.num_lower <= data.shape[-2] and stated.num_upper <= data.shape[-1]
        )
    return [call.output(data.shape, data.dynamic)]


def _diagonals(case: Case) -> Array:
    """That of each element of a matrix."""
    rows, columns = input_shape(case)[-2:]
    return np.arange(columns) - np.arange(rows)[:, None]


def _is_kept(case: Case[Triangle | Band], diagonals: Array) -> Array:
    stated = case.attributes
    if isinstance(stated, Triangle):
        return diagonals >= stated.k if stated.upper else diagonals <= stated.k
    below = (stated.num_lower < 0) | (-diagonals <= stated.num_lower)
    return np.asarray(below & ((stated.num_upper < 0) | (diagonals <= stated.num_upper)))


def trilu(case: Case, data: Array) -> Array:
    return np.where(_is_kept(case, _diagonals(case)), data, np.zeros_like(data))


def _band_of(case: Case[Triangle | Band]) -> Band | None:
    """A band always has the main diagonal, so not every triangle is one."""
    stated, (rows, columns) = case.attributes, (0, 0, *input_shape(case))[-2:]
    if isinstance(stated, Band):
        return stated
    if stated.upper:
        return Band(num_lower=min(-stated.k, rows), num_upper=-1) if stated.k <= 0 else None
    return Band(num_lower=-1, num_upper=min(stated.k, columns)) if stated.k >= 0 else None


def _tf(write: Writer, data: Value) -> Value:
    band = _band_of(write.case)
    assert band
    counts = (write.graph.constant(each, I64) for each in (band.num_lower, band.num_upper))
    return write("MatrixBandPart", data, *counts, Tindex=I64)


def _onnx(write: Writer[Triangle], data: Value) -> Value:
    diagonal = [parameter(write, "k")] if "k" in write.attributes.stated else []
    return write("Trilu", data, *diagonal, upper=as_stated("upper")(write.case))


def _read_onnx(node: Reading) -> Call:
    k = node.integer(1) if node.has(1) else None
    return node.call(Triangle, 0, upper=node.flag("upper"), k=k)


_triangle, _band = partial(call_of, Triangle), partial(call_of, Band)


def _calls(operator: Operator) -> Iterator[Call]:
    directed = [
        _triangle((2, 1, 2, 65, 19), k=-50).tagged("long", "rank_5"),
        _triangle((2, 5, 7), upper=False, k=1),
        _triangle((0, 3)).tagged("empty"),
    ]
    yield from in_every_type(operator, directed, _triangle((6, 12, 11), upper=False, k=2))
    for upper, k in product((True, False), (-(2**31), -4, -1, 0, 1, 6, 7, 2**31 - 1)):
        yield _triangle((5, 7), upper=upper, k=k).tagged("sweep")
    for below, above in ((0, 0), (1, 2), (-1, -1), (-3, 0), (2, -1), (5, 7)):
        yield _band((2, 5, 7), num_lower=below, num_upper=above).tagged("sweep")
    yield from (_triangle(shape).tagged("directed") for shape in ((1, 1), (1, 6), (6, 1), (4, 4)))
    fed = _triangle((3, 6, 4), k=1).with_dynamic(0, 1, 2).at_run_time(I64, fed=("k",))
    yield from (fed.in_type(dtype).tagged("directed") for dtype in (F32, I64, BOOL))
    yield refused(_MATRICES, _triangle((5,)))
    yield refused(_BAND_FITS, _band((3, 4), num_lower=4, num_upper=0))


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    upper, k = stream.choice((False, True)), stream.integer(-3, 3)
    call = _triangle(random_shape(stream, lowest_rank=2), upper=upper, k=k)
    return map(call.in_type, operator.types)


def _miscounting(
    name: str, explanation: str, diagonals: Callable[[Case], Array], applies: Condition
) -> Fault:
    def move(case: Case, data: Array) -> Array:
        return np.where(_is_kept(case, diagonals(case)), data, np.zeros_like(data))

    return misplacing(name, explanation, move, applies)


def _is_triangle(case: Case) -> bool:
    return isinstance(case.attributes, Triangle)


def _rows_of_all_batches(case: Case) -> Array:
    *outer, columns = input_shape(case)
    return np.arange(columns) - np.arange(np.prod(outer)).reshape(*outer, 1)


def _multiplied(case: Case, data: Array) -> Array:
    product = case.dtype.to_real(data) * _is_kept(case, _diagonals(case))
    return np.where(np.isnan(product), case.dtype.from_real(product), trilu(case, data))


_FAULTS = (
    _miscounting(
        "k_negated",
        "diagonals are counted downward",
        lambda case: _diagonals(case) + 2 * case.attributes.k,
        lambda case: _is_triangle(case) and case.attributes.k,
    ),
    _miscounting(
        "k_ignored",
        "the triangle always ends at the main diagonal",
        lambda case: _diagonals(case) + case.attributes.k,
        lambda case: _is_triangle(case) and case.attributes.k,
    ),
    _miscounting(
        "edge_excluded",
        "diagonal k itself is cleared",
        lambda case: _diagonals(case) + (-1 if case.attributes.upper else 1),
        _is_triangle,
    ),
    _miscounting(
        "aligned_to_last_element",
        "the main diagonal of an oblong matrix ends at its last element",
        lambda case: _diagonals(case) + input_shape(case)[-2] - input_shape(case)[-1],
        lambda case: input_shape(case)[-2] != input_shape(case)[-1],
    ),
    _miscounting(
        "rows_counted_across_batches",
        "the row's index does not start again with each matrix",
        _rows_of_all_batches,
        lambda case: rank_of(case) > 2,
    ),
    misplacing(
        "upper_ignored",
        "the upper triangle is always the one that is kept",
        lambda case, data: trilu(case.with_attributes(upper=True), data),
        lambda case: _is_triangle(case) and not case.attributes.upper,
    ),
    misplacing(
        "cleared_by_multiplying",
        "elements are cleared by a product with 0, which makes NaN of an infinity or a NaN",
        _multiplied,
        lambda case: True,
        only_kernels((F32, F16, BF16), "it is a fault of floats"),
    ),
)
_FORMS = (
    tf(_tf, _TYPES)
    .named("MatrixBandPart")
    .unless(
        when(lambda case: not _band_of(case), "TensorFlow's band always has the main diagonal"),
        when(lambda case: case.parameters, "TensorFlow's node does not take k"),
    ),
    onnx(_onnx, _TYPES, opset=14)
    .named("Trilu")
    .unless(when(lambda case: not _is_triangle(case), "ONNX's node keeps a triangle, not a band")),
)
TRILU = copying("trilu", trilu, _infer, _FORMS, _calls).extended(
    attributes=(Triangle, Band),
    readers=[Reader("onnx", "Trilu", _read_onnx)],
    parameters={"k": (I64,)},
    random_calls=_random_calls,
    tags=form_tags,
    rules=[_MATRICES, _BAND_FITS],
    faults=_FAULTS,
)
