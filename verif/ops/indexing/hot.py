"""one_hot: its reference, its input data and its faults."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Fault, only_formats
from verif.core.tensor import Shape
from verif.ops.indexing.common import onnx_alone
from verif.ops.indexing.indices import (
    drawn,
    index_faults,
    indices_of,
    misread_indices,
    narrow_index,
)
from verif.ops.kit import faults as common
from verif.core.fault import Condition
from verif.ops.kit.movement.axes import misread_axes
from verif.ops.kit.movement.faults import FED_PARAMETER_REFUSED, misplacing
from verif.ops.kit.movement.scalars import scalar_edges, scalar_value
from verif.ops.kit.types import BOOL, I64


def _depth(case: Case) -> int:
    return int(case.attributes["depth"])


def _indexed(case: Case) -> Shape:
    return (_depth(case),)


def _rank(case: Case) -> int:
    return len(indices_of(case).shape) + 1


def _stated_axis(case: Case) -> int:
    return int(case.attributes.get("axis", -1))


def axis_of(case: Case) -> int:
    return _stated_axis(case) % _rank(case)


def _rule_is(rule: str) -> Callable[[Case], bool]:
    return lambda case: bool(case.attributes.get("negative") == rule)


def one_hot(case: Case, on: Array, off: Array, indices: Array) -> Array:
    if _rule_is("wrap")(case):
        indices = np.where(indices < 0, indices + _depth(case), indices)
    is_on = indices[..., None] == np.arange(_depth(case))
    return np.where(np.moveaxis(is_on, -1, axis_of(case)), on, off)


def _values(case: Case, stream: Stream) -> Arrays:
    """Unless the pattern is `unit`, `on` is not 1, `off` is not 0, and they differ."""
    dtype, spec, edges = case.dtype, case.operands[0], list(scalar_edges(case.dtype))
    if case.data == "unit":
        return [dtype.from_real(1), dtype.from_real(0)]
    if case.data in edges:
        names = case.data, edges[(edges.index(case.data) + 1) % len(edges)]
        return [scalar_value(spec, name, stream) for name in names]
    if dtype is BOOL:
        return [np.array(False), np.array(True)]
    while True:
        on, off = (scalar_value(spec, case.data, stream) for _ in range(2))
        if on != off:
            return [on, off]


def _outside(case: Case) -> list[int]:
    """Out of range in every format. Some come into range when cut to fewer bits."""
    depth, highest = _depth(case), int(indices_of(case).dtype.highest)
    beyond_32_bits = [2**32 + 1] * (indices_of(case).dtype is I64)
    return [depth, -depth - 1, 2**8 + 1, 2**16 + 1, highest, -highest - 1, *beyond_32_bits]


def operands(case: Case, stream: Stream) -> Arrays:
    spec = case.operands[2]
    indices = drawn(spec, (max(_depth(case), 1),), case.data, stream)
    if case.data == "outside":
        planted = _outside(case)[: spec.size]
        indices.flat[: len(planted)] = planted
    return [*_values(case, stream), indices]


def _valuing(name: str, text: str, read: Callable[[Case, Array, Array], Arrays]) -> Fault:
    def move(case: Case, on: Array, off: Array, indices: Array) -> Array:
        on, off = read(case, on, off)
        return one_hot(case, on, off, indices)

    return misplacing(name, text, move, lambda case: True)


def _along(name: str, text: str, taken: Callable[[Case], int], differs: Condition) -> Fault:
    def of_indices(case: Case) -> Case:
        return replace(case, operands=(indices_of(case),), attributes={"axis": _stated_axis(case)})

    def move(case: Case, *data: Array) -> Array:
        misread = {**case.attributes, "axis": taken(of_indices(case))}
        return one_hot(replace(case, attributes=misread), *data)

    return misplacing(name, text, move, lambda case: differs(of_indices(case)))


def _outside_read(name: str, text: str, read: Callable[[Array, int], Array]) -> Fault:
    return misread_indices(
        one_hot,
        name,
        text,
        lambda case, indices: read(indices, _depth(case)),
        lambda case: case.data == "outside" and _depth(case),
    )


def _is_outside(case: Case) -> bool:
    return case.data == "outside"


FAULTS = [
    *index_faults(one_hot, _indexed, _rule_is("wrap")),
    narrow_index(one_hot, 8, lambda case: _is_outside(case) or _depth(case) > 2**8),
    narrow_index(one_hot, 16, lambda case: _is_outside(case) or _depth(case) > 2**16),
    narrow_index(
        one_hot,
        32,
        lambda case: _is_outside(case) and indices_of(case).dtype is I64,
        *common.not_in_tosa("i64"),
    ),
    _outside_read(
        "index_clamped", "an index out of range is clamped", lambda x, n: np.clip(x, 0, n - 1)
    ),
    _outside_read("index_modulo_depth", "an index is taken modulo the depth", np.mod),
    misread_indices(
        one_hot,
        "negative_index_wrapped",
        "a negative index counts from the end, as in ONNX",
        lambda case, indices: indices % _depth(case),
        _rule_is("off"),
        only_formats(("tf", "tflite", "tosa"), "in ONNX it does"),
    ),
    misread_indices(
        one_hot,
        "negative_index_off",
        "a negative index sets nothing, as in TensorFlow",
        lambda case, indices: np.where(indices < 0, _depth(case), indices),
        _rule_is("wrap"),
        onnx_alone("indices that count from the end"),
    ),
    _valuing("values_swapped", "on and off are swapped", lambda case, on, off: [off, on]),
    _valuing("on_is_1", "on is always 1", lambda case, on, off: [case.dtype.from_real(1), off]),
    _valuing(
        "off_is_0",
        "off is always zero",
        lambda case, on, off: [on, case.dtype.from_real(case.operands[0].stored_zero)],
    ),
    *(_along(*each) for each in misread_axes(added=1)),
    replace(common.RANK_5_REFUSED, applies=lambda case: len(case.outputs[0].shape) > 4),
    FED_PARAMETER_REFUSED,
]
