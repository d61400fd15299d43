"""scatter_elements: the data, with each update written or folded in where its index says."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from verif.core.answer import Computation, Expected, within
from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import PATTERNS, Stream, distinct
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.indexing import elements
from verif.ops.indexing import indices as index
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.kit.calls import call_of, input_shape
from verif.ops.kit.movement.faults import LONG_COLUMN, misplacing
from verif.ops.kit.movement.lean import (
    TYPES_WITH_I64,
    LeanTables,
    lean_movement,
    moved_output,
    refusal,
)
from verif.ops.kit.nodes.forms import onnx
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.types import BF16, BOOL, F16, F32, I8, I32, I64

_ONE_UPDATE_PER_INDEX = Rule(
    "the updates must have the shape of the indices", ("onnx",), fault="updates_unchecked"
)
_NO_REPEATS = "without a reduction, no position may be updated twice"
_FOLDS: dict[str, np.ufunc] = {
    "add": np.add,
    "mul": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
}
NUMBERS = [dtype for dtype in TYPES_WITH_I64 if not dtype.is_quantized and dtype is not BOOL]


class ScatterElements(Attributes):
    axis: int = 0
    reduction: Literal["none", "add", "mul", "max", "min"] = "none"
    """How an update is combined with what is there. `none` replaces it."""


def _folded(fold: np.ufunc, data: Array, updates: Array, at: Array) -> Array:
    result = data.flatten()
    with np.errstate(all="ignore"):
        fold.at(result, at.ravel(), updates.ravel())
    return result.reshape(data.shape)


def _scattered(case: Case[ScatterElements], data: Array, updates: Array, indices: Array) -> Array:
    dtype, at = case.dtype, elements.positions(case, indices)
    if (fold := _FOLDS.get(case.attributes.reduction)) is None:
        result = data.copy()
        result.put(at, updates)
        return result
    if not dtype.is_float:
        return _folded(fold, data, updates, at)
    real = _folded(fold, dtype.to_real(data), dtype.to_real(updates), at)
    # Which zero NumPy's maximum gives depends on the processor.
    return np.where(_update_counts(data, at) > 0, dtype.from_real(real + 0.0), data)


def _update_counts(data: Array, at: Array) -> Array:
    return np.bincount(at.ravel(), minlength=data.size).reshape(data.shape)


def _reach(reduction: str, data: Array, updates: Array, at: Array) -> Array:
    """No partial sum or product, in any order, is larger in size."""
    least = 1.0 if reduction == "mul" else 0.0
    sizes = (np.maximum(np.abs(each), least) for each in (data, updates))
    return _folded(_FOLDS[reduction], next(sizes), next(sizes), at)


def _error(case: Case[ScatterElements], data: Array, updates: Array, at: Array) -> Array:
    """Of a float sum or product: a rounding in the type for each update."""
    dtype, reduction, counts = case.dtype, case.attributes.reduction, _update_counts(data, at)
    rounding, reach = 2.0 ** (-1 - dtype.fraction_bits), _reach(reduction, data, updates, at)
    growth = _folded(np.multiply, np.ones(data.shape), np.full(at.shape, 1 + rounding), at) - 1
    if reduction == "add":
        error = growth * reach + 2 * counts * dtype.smallest_normal
    else:
        error = growth * np.abs(_folded(np.multiply, data, updates, at))
    has_fraction = _folded(np.logical_or, data % 1 != 0, updates % 1 != 0, at)
    return np.where(has_fraction | (reach * rounding > 1), error, 0.0)


def _reference(case: Case[ScatterElements], operands: Arrays) -> list[Expected]:
    dtype, reduction = case.dtype, case.attributes.reduction
    expected = Expected(_scattered(case, *operands))
    if reduction == "none" or not dtype.is_float:
        return [expected]
    data, updates = map(dtype.to_real, operands[:2])
    at = elements.positions(case, operands[2])
    with np.errstate(all="ignore"):
        error = _error(case, data, updates, at) if reduction in ("add", "mul") else 0.0
        bound = within(_folded(_FOLDS[reduction], data, updates, at) + 0.0, error, dtype)
    return [expected.also(_update_counts(data, at) > 0, *bound.intervals[0])]


def _infer(call: Call[ScatterElements]) -> list[TensorSpec]:
    own, (_, updates, indices) = call.attributes, call.operands
    elements.require_fitting_indices(call)
    _ONE_UPDATE_PER_INDEX.require(updates.shape == indices.shape)
    if own.reduction == "none":
        has_room = indices.shape[own.axis] <= input_shape(call)[own.axis]
        require(has_room or not indices.size, _NO_REPEATS)
    else:
        require(call.dtype in NUMBERS, "a reduction needs a float or plain integer type")
    return moved_output(call, input_shape(call))


def _check_values(case: Case[ScatterElements], operands: Arrays) -> None:
    dtype, reduction = case.dtype, case.attributes.reduction
    index.require_in_range(operands[2], elements.indexed_length(case))
    at = elements.positions(case, operands[2])
    counts = _update_counts(operands[0], at)
    if reduction == "none":
        require(counts.max(initial=0) <= 1, _NO_REPEATS)
        return
    data, updates = np.where(counts, dtype.to_real(operands[0]), 0), dtype.to_real(operands[1])
    has_nan = np.isnan(data).any() or np.isnan(updates).any()
    require(not has_nan, "a reduction takes no NaN, for which ONNX defines no result")
    if reduction in ("add", "mul"):
        with np.errstate(all="ignore"):
            error = _error(case, data, updates, at) if dtype.is_float else 0
            fits = _reach(reduction, data, updates, at) + error < dtype.highest + 1
        require(
            fits.all(), "the sizes of the values that meet must combine within the type's range"
        )
    if reduction == "mul" and dtype.is_float:
        small = (np.where(each == 0, 1, np.minimum(np.abs(each), 1)) for each in (data, updates))
        least = _folded(np.multiply, next(small), next(small), at)
        require((least >= dtype.smallest_normal).all(), "no partial product may be subnormal")


def _drawn_indices(case: Case[ScatterElements], stream: Stream) -> Array:
    spec, own = case.operands[2], case.attributes
    if case.rule and case.data == "distinct":  # There may be no axis to draw for.
        return np.zeros(spec.shape, spec.dtype.storage)
    (length,) = elements.indexed_length(case)
    if own.reduction != "none" or case.rule:
        return index.drawn(case, (length,), stream)
    indices = elements.unrepeated(spec.shape, own.axis, length, stream)
    if case.data == "negative":
        indices.flat[::2] -= length
    return indices.astype(spec.dtype.storage)


def _fill(case: Case[ScatterElements], stream: Stream) -> Arrays:
    """Sums and products are of small integers, so they are exact and in range in every type."""
    dtype, reduction = case.dtype, case.attributes.reduction
    indices = case.values.get(2, _drawn_indices(case, stream))
    if reduction not in ("add", "mul") or case.data == "fractions":
        draw = PATTERNS.get(case.data, distinct)
        return [draw(case.operands[0], stream), draw(case.operands[1], stream), indices]
    largest, most, neutral = (9, 12, 0) if reduction == "add" else (3, 3, 1)

    def small(spec: TensorSpec) -> Array:
        signs = stream.integers(spec.size, 0 if dtype.lowest else 1, 1) * 2 - 1
        return np.asarray(signs * stream.integers(spec.size, 1, largest)).reshape(spec.shape)

    data, updates = map(small, case.operands[:2])
    at = elements.positions(case, indices).ravel()
    order = np.argsort(at, kind="stable")
    earlier = np.arange(at.size) - np.searchsorted(at[order], at[order])
    updates.flat[order[earlier >= most]] = neutral
    return [dtype.from_real(data), dtype.from_real(updates), indices]


def _onnx(write: Writer[ScatterElements], data: Value, updates: Value, indices: Value) -> Value:
    stated = write.attributes.stated
    if "reduction" in stated:
        write.require_opset(18 if stated["reduction"] in ("max", "min") else 16)
    return write("ScatterElements", data, indices, updates, result=data.spec, **stated)


def _call(
    data: Shape, indices: Shape, pattern: str = "distinct", kind: DType = I32, **attributes: Any
) -> Call:
    specs = data, indices, TensorSpec(kind, indices)
    return call_of(ScatterElements, *specs, **attributes).but(data=pattern)


def _random(stream: Stream) -> Call:
    data, indices, axis = elements.random_shapes(stream)
    return _call(data, indices, axis=axis)


_TABLES = LeanTables(
    every_type=[
        _call((3, 4, 5, 5, 19), (3, 4, 4, 3, 17), axis=-2).tagged("rank_5"),
        _call((2, 300), (2, 290), "negative", I64, axis=1),
        _call((3, 0), (3, 0)).tagged("empty"),
    ],
    edges=_call((40, 16), (3, 16)),
    sweep=[
        *(
            _call((5, 19), (9, 17), reduction=name).in_type(dtype)
            for name in _FOLDS
            for dtype in NUMBERS
        ),
        *(
            call.with_attributes(reduction=name)
            for name in _FOLDS
            for call in (
                _call((4, 5), (4, 9), "negative", I64, axis=-1),
                _call((3, 4, 5), (2, 7, 3), axis=1),
                _call((7,), (12,), "repeated"),
                _call((1,), (300,)),
                _call((3, 4), (0, 4)),
            )
        ),
        *(_call((5, 19), (9, 17), "fractions", reduction=name) for name in ("add", "mul")),
        *(
            _call((5, 19), (9, 17), "extremes", reduction=name).in_type(dtype)
            for name in ("max", "min")
            for dtype in (F32, I32, I64)
        ),
        *(_call((4, 5, 6), (4, 5, 6), axis=axis) for axis in range(-3, 3)),
        _call((1,), (1,), reduction="none"),
        _call((3, 4), (0, 4)),
        _call((4, 5), (2, 5)).with_operand(2, constant=True),
        _call((4, 5), (2, 5)).with_dynamic(0),
        _call(LONG_COLUMN, (300, 1)).in_type(I8).tagged("long"),
    ],
    refusals=[
        *elements.element_refusals(_call((4, 5), (1, 5), axis=1)),
        refusal(_ONE_UPDATE_PER_INDEX, _call((4, 5), (1, 5)).with_operand(1, shape=(2, 5))),
    ],
    random=_random,
)


def reducing(name: str, text: str, move: Callable[..., Array]) -> Fault:
    return misplacing(
        name,
        text,
        move,
        lambda case: case.attributes.reduction != "none" and case.operands[1].size,
        Exemption("the type has no reduction", frozenset(DType).difference(NUMBERS)),
    )


def _replaced(case: Case, data: Array, updates: Array, indices: Array) -> Array:
    return _scattered(case.with_attributes(reduction=None), data, updates, indices)


def _last_only(case: Case, data: Array, updates: Array, indices: Array) -> Array:
    at, last = elements.positions(case, indices), _replaced(case, data, updates, indices)
    pair = (case.dtype.to_real(each) for each in (data, last))
    folded = case.dtype.from_real(_FOLDS[case.attributes.reduction](*pair))
    return np.where(_update_counts(data, at) > 0, folded, data)


_LACKING = {F16: ("add", "mul"), BF16: tuple(_FOLDS)}


def _read_onnx(node: Reading) -> Call:
    axis, reduction = node.attribute("axis"), node.attribute("reduction")
    return node.call(ScatterElements, 0, 2, 1, axis=axis, reduction=reduction)


SCATTER_ELEMENTS = lean_movement(
    "scatter_elements",
    _scattered,
    _infer,
    [onnx(_onnx, TYPES_WITH_I64).named("ScatterElements")],
    _TABLES,
    operands=[Operand("data"), Operand("updates"), index.INDICES],
    attributes=ScatterElements,
    check_values=_check_values,
    reference=_reference,
    # The bound holds for any order, so reductions need no tolerance.
    response=RISING.only_if(lambda case: case.attributes.reduction != "mul"),
    computation=lambda case: (
        Computation.MOVED if case.attributes.reduction == "none" else Computation.EXACT
    ),
    fill=_fill,
    words=index.words,
    readers=[Reader("onnx", op, _read_onnx) for op in ("ScatterElements", "Scatter")],
    faults=[
        *elements.element_faults(_scattered),
        misplacing(
            "data_not_copied",
            "the output starts as zeros",
            lambda case, data, *others: _scattered(case, np.zeros_like(data), *others),
            lambda case: case.outputs[0].size,
        ),
        reducing("reduction_ignored", "an update always replaces what is there", _replaced),
        reducing(
            "updates_race",
            "each update is combined with the original data, so only a position's last one counts",
            _last_only,
        ),
    ],
    defects=[
        Defect(
            "no_scatter_reduction_of_16_bit_floats",
            "onnxruntime-unoptimized",
            "1.32",
            "ScatterElements has no reduction in bf16, and cannot add or multiply f16",
            lambda case: case.attributes.reduction in _LACKING.get(case.dtype, ()),
            kind="gap",
        )
    ],
)
