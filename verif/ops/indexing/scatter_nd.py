"""scatter_nd: zeros, to which each update is added where its tuple of indices says."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Computation, Expected, within
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import PATTERNS, Stream, distinct
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption, Fault
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Quantization, Shape
from verif.ops.indexing import indices as index
from verif.ops.indexing.common import CLASSIC_TYPES
from verif.ops.kit.arithmetic.faults import ZERO_POINT_TYPES
from verif.ops.kit.calls import input_shape
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.faults import not_in_tosa
from verif.ops.kit.movement.family import TYPES, Feedable, Refused, Tables, movement
from verif.ops.kit.movement.faults import FED_PARAMETER_REFUSED, LONG_COLUMN, misplacing
from verif.ops.kit.nodes.forms import by_type, onnx, tf, tflite, tosa, when
from verif.ops.kit.nodes.lengths import Lengths, parameter
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.requantizing import quantized_onnx
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand, with_quantization
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BF16, BOOL, F16, F32, I8, I32, I64, QI8, QU8, U8

_ONE_UPDATE_PER_TUPLE = Rule(
    "there is not one update for each tuple", OUTSIDE_TOSA, fault="updates_unchecked"
)
_MOST_TERMS = 32
"""Of a sum of drawn updates. Past that, the narrowest types would leave each of them only zero."""
_NO_BOOLEAN_SUM = "ONNX does not define the sum of booleans"


class ScatterNd(Feedable):
    shape: tuple[int, ...]
    """Of the output."""


def _indexed(call: Call[ScatterNd]) -> Shape:
    return call.attributes.shape[: call.operands[1].shape[-1]]


def _update_count(call: Call) -> int:
    return math.prod(call.operands[1].shape[:-1])


def _update_counts(case: Case[ScatterNd], indices: Array) -> Array:
    """How many updates each position gets. It broadcasts over the output."""
    lengths = _indexed(case)
    counts = np.bincount(index.flat_positions(indices, lengths), minlength=math.prod(lengths))
    return counts.reshape(lengths + (1,) * (len(case.attributes.shape) - len(lengths)))


def _has_repeats(case: Case[ScatterNd]) -> bool:
    if (given := index.given_indices(case)) is not None:
        return bool(_update_counts(case, given).max(initial=0) > 1)
    return _update_count(case) > (1 if case.data == "repeated" else math.prod(_indexed(case)))


def _infer(call: Call[ScatterNd]) -> list[Shape]:
    (updates, indices), shape = (spec.shape for spec in call.tensors), call.attributes.shape
    require(min(shape, default=0) >= 0, "the lengths in shape must not be negative")
    fits = indices and 1 <= indices[-1] <= len(shape)
    require(fits, "the indices' last axis must hold from 1 index to one for each axis of shape")
    _ONE_UPDATE_PER_TUPLE.require(updates == (*indices[:-1], *shape[indices[-1] :]))
    index.IN_RANGE.require(all(_indexed(call)) or not _update_count(call))
    return [shape]


def _check_values(case: Case[ScatterNd], operands: Arrays) -> None:
    """No format says in which order it adds, nor what an overflow gives."""
    index.require_in_range(operands[1], _indexed(case))
    if case.dtype is BOOL or not _has_repeats(case):
        return
    terms, positions = _terms_of(case, *operands[:2])
    low, high = _reach(case, terms, positions)
    error = _error(case, terms, positions) if case.dtype.is_float else 0
    zero = case.operands[0].stored_zero
    fits = (low - error + zero >= case.dtype.lowest) & (high + error + zero <= case.dtype.highest)
    require(fits.all(), "the updates that meet must add up within the type's range, in any order")


def _terms_of(case: Case[ScatterNd], updates: Array, indices: Array) -> tuple[Array, Array]:
    """Each update as a row, less the zero point, and its position among the output's rows."""
    inner = math.prod(case.attributes.shape[len(_indexed(case)) :])
    rows = case.dtype.to_real(updates).reshape(_update_count(case), inner)
    return rows - case.operands[0].stored_zero, index.flat_positions(indices, _indexed(case))


def _summed(case: Case[ScatterNd], terms: Array, positions: Array) -> Array:
    sums = np.zeros((math.prod(_indexed(case)), terms.shape[1]))
    with np.errstate(invalid="ignore"):
        np.add.at(sums, positions, terms.astype(np.float64, copy=False))
    return sums.reshape(case.attributes.shape)


def _stored(case: Case, sums: Array) -> Array:
    """Booleans saturate, so their sum is an or."""
    return case.dtype.from_real(sums + case.operands[0].stored_zero)


def _scatter_nd(case: Case[ScatterNd], updates: Array, indices: Array) -> Array:
    return _stored(case, _summed(case, *_terms_of(case, updates, indices)))


def _primary_answer(case: Case[ScatterNd], operands: Arrays) -> list[Expected]:
    dtype, (terms, positions) = case.dtype, _terms_of(case, *operands[:2])
    exact = _summed(case, terms, positions)
    expected = Expected(_stored(case, exact))
    if (dtype.is_float or dtype.is_quantized) and _has_repeats(case):
        error = _error(case, terms, positions)
        bound = within(exact + case.operands[0].stored_zero, error, dtype)
        expected = expected.also(error > 0, *bound.intervals[0])
    if dtype.is_float:
        # A device may add an update to zero or copy it, which differs for -0 and subnormals.
        is_tiny = (_update_counts(case, operands[1]) > 0) & (np.abs(exact) < dtype.smallest_normal)
        expected = expected.also(is_tiny, *within(exact, 0.0, dtype).intervals[0])
    return [expected]


def _reach(case: Case[ScatterNd], terms: Array, positions: Array) -> tuple[Array, Array]:
    """No partial sum of the finite terms lies beyond these two."""
    finite = np.where(np.isfinite(terms), terms, 0)
    low, high = (_summed(case, side(finite, 0), positions) for side in (np.minimum, np.maximum))
    return low, high


def _error(case: Case[ScatterNd], terms: Array, positions: Array) -> Array:
    """How far each sum can be off, in any order: a rounding for each term that is not zero."""
    dtype, (low, high) = case.dtype, _reach(case, terms, positions)
    count, reach = _summed(case, terms != 0, positions), np.maximum(-low, high)
    if dtype.is_quantized:  # ONNX adds the real values in float32, and rounds to a step.
        error = (count + 2) * FLOAT32_ROUNDING * (high - low)
        return np.where(error < 0.5, 0, error)
    # Nothing rounds on a grid that the type holds as far as the sums reach, and nothing is flushed.
    grid = np.maximum(dtype.spacing(np.nextafter(reach, 0)), dtype.smallest_normal)
    with np.errstate(invalid="ignore"):
        is_off_grid = terms % grid.reshape(math.prod(_indexed(case)), terms.shape[1])[positions] > 0
    rounds = (count > 1) & (_summed(case, is_off_grid, positions) > 0)
    each = 2.0 ** (-1 - dtype.fraction_bits) * (high - low) + 2 * dtype.smallest_normal
    return np.where(rounds, count * each, 0)


def _tf(write: Writer[ScatterNd], updates: Value, indices: Value) -> Value:
    dtype = indices.spec.dtype
    shape = write.run_time.get("shape") or write.graph.constant(write.attributes.shape, dtype)
    if shape.spec.dtype is not dtype:  # The two must have one type.
        indices, shape = map(Lengths(write).converted, (indices, shape))
    types = {"T": updates.spec.dtype, "Tindices": indices.spec.dtype}
    return write("ScatterNd", indices, updates, shape, result=updates.spec, **types)


def _tf_obstacle(case: Case) -> str | None:
    if len(case.operands[1].shape) == 1:
        return "TensorFlow reads a vector as several indices, not as one tuple"
    if _update_count(case) and not case.outputs[0].size:
        return "TensorFlow takes no indices into an empty tensor"
    return index.has_negative(case) or index.tuples_in_tf(case)


def _tflite(write: Writer, updates: Value, indices: Value) -> Value:
    inputs = Lengths(write).converted(indices), updates, parameter(write, "shape")
    return write("SCATTER_ND", *inputs, result=updates.spec, options="ScatterNdOptions")


def _onnx(write: Writer, updates: Value, indices: Value) -> Value:
    spec, adds = updates.spec, _has_repeats(write.case)
    write.require_opset(20 if spec.dtype is BF16 else 16 if adds else 13)
    zero = write.graph.constant([0], spec.dtype)
    zeros = write("ConstantOfShape", parameter(write, "shape"), result=spec, value=zero)
    inputs = zeros, Lengths(write).converted(indices), updates
    return write("ScatterND", *inputs, result=spec, reduction="add" if adds else None)


def _tosa(write: Writer, updates: Value, indices: Value) -> Value:
    case, output = write.case, write.case.outputs[0]
    room = math.prod(_indexed(case))
    table = (1, room, output.size // room)
    zero = write.graph.constant([[[output.stored_zero]]], output.dtype, output.quantization)
    zeros = write("TILE", zero, write.integers(table), result=table)
    rows = write.reshaped(updates, (1, _update_count(case), table[2]))
    positions = index.tosa_positions(write, indices, _indexed(case), 1)
    return write.reshaped(write("SCATTER", zeros, positions, rows, result=table), output.shape)


_PLAIN = [dtype for dtype in TYPES if not dtype.is_quantized]
_ONNX = (
    onnx(_onnx, _PLAIN)
    .named("ScatterND")
    .unless(when(lambda case: case.dtype is BOOL and _has_repeats(case), _NO_BOOLEAN_SUM))
)
_is_scalar = when(lambda case: not input_shape(case), "TFLite takes no scalar update")
_repeats = when(_has_repeats, "TOSA's SCATTER forbids repeated indices")
_VERSIONS = by_type({1: (F32, I8, I32, U8, BOOL, QI8, QU8)})
_FORMS = [
    tf(_tf, _PLAIN).named("ScatterNd").unless(_tf_obstacle),
    tflite(_tflite, _VERSIONS).named("SCATTER_ND").unless(_is_scalar, index.has_negative),
    _ONNX,
    quantized_onnx(_ONNX),
    tosa(_tosa, index.TOSA_TYPES)
    .named("SCATTER")
    .unless(_repeats, index.has_negative, index.i64_in_tosa),
]


def _fill(case: Case[ScatterNd], stream: Stream) -> Arrays:
    """Updates that meet lie on a grid where every partial sum is exact and in range."""
    dtype, spec = case.dtype, case.operands[0]
    updates = PATTERNS.get(case.data, distinct)(spec, stream)
    indices = case.values.get(1, index.drawn(case, _indexed(case), stream))
    if dtype is BOOL or case.data in ("extremes", "special") or not _has_repeats(case):
        return [updates, indices]
    positions = index.flat_positions(indices, _indexed(case))
    most = int(np.bincount(positions).max())
    # Of a position's very many updates, only every so many is not zero.
    every = math.ceil(most / _MOST_TERMS)
    most = math.ceil(most / every)
    if dtype.is_float:
        reach = 2 ** (dtype.fraction_bits + 1)
        terms = stream.integers(spec.size, -(reach // most), reach // most) * (8 / reach)
    else:
        low, high = (int((end - spec.stored_zero) / most) for end in (dtype.lowest, dtype.highest))
        terms = stream.integers(spec.size, low, high)
    terms = terms.reshape(len(positions), -1)
    terms[np.argsort(positions, kind="stable")[np.arange(len(positions)) % every > 0]] = 0
    return [_stored(case, terms).reshape(spec.shape), indices]


def _into(shape: Shape, indices: Shape, pattern: str = "distinct", **options: Any) -> Call:
    updates = (*indices[:-1], *shape[indices[-1] :])
    return index.indexing(ScatterNd, updates, indices, pattern, shape=shape, **options)


_SUMS = _into((5, 4, 19), (18, 2), "repeated")
_TUPLES = _into((3, 4, 5), (4, 9, 3))


def _centred_on_zero(operator: Operator) -> Iterator[Call]:
    """LiteRT's kernel is right only where the zero point is 0."""
    for call in (_SUMS, _TUPLES):
        for dtype in (QI8, QU8):
            centred = with_quantization(call.in_type(dtype), Quantization((0.25,), (0,)))
            yield centred.variant("zeropoint_0").tagged("directed", "zero_point")


def _sweep() -> Iterator[Call]:
    for depth in range(1, 5):
        for picks in ((1,), (4,), (2, 3)):
            yield _into((7, 2, 5, 3), (*picks, depth), constant=len(picks) == depth % 3)
    yield _into((2, 5), (20, 1))
    yield _into((6, 5), (4, 1)).at_run_time(fed=("shape",))
    yield _into((9,), (12, 1), "repeated", wide=True)
    yield _into((4, 3, 2), (12, 2), "ascending")
    yield _into((3, 2), (14, 2), "negative")


def _random(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    yield _into(shape, (stream.integer(1, 9), stream.integer(1, len(shape))))


def _classic(shape: Shape) -> Iterator[Call]:
    depth = (len(shape) + 1) // 2
    yield _into(shape, (min(math.prod(shape[:depth]), 5), depth), constant=True)


_TABLES = Tables(
    directed={
        "sums": [_SUMS],
        "tuples": [_TUPLES],
        "tails": [_into((3, 275), (2, 1))],
        "negative": [_into((5, 7, 3), (9, 2), "negative")],
        "rank_5": [_into((5, 3, 2, 4, 3), (3, 1), constant=True)],
        "empty": [_into((3, 4), (0, 1))],
        "long": [_into((LONG_COLUMN[0] + 9, 1), LONG_COLUMN)],
        "dynamic": [
            _into((7, 5, 3), (9, 2), wide=True, dynamic=(0,)).at_run_time(I64, fed=("shape",))
        ],
    },
    edges=_into((8, 10), (6, 1)),
    classic=_classic,
    classic_types=CLASSIC_TYPES,
    random=_random,
    sweep=_sweep,
    sweep_types=CLASSIC_TYPES,
    further=_centred_on_zero,
    refusals=[
        *index.range_refusals(_into((4, 5), (3, 2)).with_outputs((4, 5)), ("tflite",)),
        Refused(
            _ONE_UPDATE_PER_TUPLE,
            index.indexing(ScatterNd, (2, 5), (3, 1), shape=(4, 5)).with_outputs((4, 5)),
        ),
    ],
)
_ADDING = (*not_in_tosa("repeated indices"), Exemption(_NO_BOOLEAN_SUM, [BOOL], ["onnx"]))
_may_repeat = index.or_if_custom(_has_repeats)


def _keeping(name: str, text: str, kept: Callable[[Array], Array]) -> Fault:
    """`kept` picks, from the positions, the updates that reach the output."""

    def move(case: Case, updates: Array, indices: Array) -> Array:
        terms, positions = _terms_of(case, updates, indices)
        chosen = kept(positions)
        return _stored(case, _summed(case, terms[chosen], positions[chosen]))

    return misplacing(name, text, move, _may_repeat, *_ADDING)


def _first(positions: Array) -> Array:
    return np.unique(positions, return_index=True)[1]


def _background(name: str, text: str, left: int) -> Fault:
    def move(case: Case, updates: Array, indices: Array) -> Array:
        is_written = _update_counts(case, indices) > 0
        return np.where(is_written, _scatter_nd(case, updates, indices), case.dtype.from_real(left))

    return misplacing(
        name, text, move, lambda c: c.outputs[0].size and left != c.operands[0].stored_zero
    )


def _zero_points_summed(case: Case, updates: Array, indices: Array) -> Array:
    (terms, positions), zero = _terms_of(case, updates, indices), case.operands[0].stored_zero
    further = np.maximum(_update_counts(case, indices) - 1, 0)
    return _stored(case, _summed(case, terms, positions) + further * zero)


_FAULTS = [
    *index.index_faults(_scatter_nd, _indexed),
    *index.tuple_faults(_scatter_nd, _indexed),
    _keeping(
        "last_update_wins",
        "an update overwrites the earlier ones at its position",
        lambda positions: len(positions) - 1 - _first(positions[::-1]),
    ),
    _keeping("first_update_wins", "a position takes only its first update", _first),
    _keeping(
        "adjacent_update_lost",
        "an update is lost if the next one reads its position before it is written back",
        lambda positions: np.diff(positions, append=-1) != 0,
    ),
    _background("output_not_cleared", "positions without an update hold stale ones", 1),
    _background("zero_point_ignored", "positions without an update hold a stored 0", 0).within(
        ZERO_POINT_TYPES
    ),
    misplacing(
        "zero_points_summed",
        "updates that meet are added as stored, each with its zero point",
        _zero_points_summed,
        lambda case: _may_repeat(case) and case.operands[0].stored_zero,
    ).within(ZERO_POINT_TYPES, *_ADDING),
    FED_PARAMETER_REFUSED,
]


def _needs_zero_point(case: Case) -> bool:
    is_permutation = not _has_repeats(case) and _update_count(case) == math.prod(_indexed(case))
    return bool(case.operands[0].stored_zero) and not (is_permutation or case.expects_refusal)


def _read_tflite(node: Reading) -> Call:
    return node.call(ScatterNd, 1, 0, shape=node.integers(2))


SCATTER_ND = movement(
    "scatter_nd",
    _scatter_nd,
    _infer,
    _FORMS,
    _TABLES,
    operands=[Operand("updates"), index.COORDINATES],
    attributes=ScatterNd,
    parameters=["shape"],
    check_values=_check_values,
    reference=_primary_answer,
    # The bound holds for any order of summation, so sums need no tolerance.
    computation=lambda case: Computation.EXACT if _has_repeats(case) else Computation.MOVED,
    fill=_fill,
    words=index.words,
    readers=[Reader("tflite", "SCATTER_ND", _read_tflite)],
    faults=_FAULTS,
    exemptions=[
        Exemption("an update is added to zero").of("negative_zero_lost subnormals_flushed")
    ],
    defects=[
        *in_both_literts(
            "scatter_ignores_zero_point",
            "quantized updates are added as stored to an output of stored zeros",
            _needs_zero_point,
        ),
        Defect(
            "no_scatter_sum_of_16_bit_floats",
            "onnxruntime-unoptimized",
            "1.32",
            "ScatterND cannot add f16 or bf16",
            lambda case: case.dtype in (F16, BF16) and _has_repeats(case),
            kind="gap",
        ),
    ],
)
