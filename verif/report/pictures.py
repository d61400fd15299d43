"""The numbers behind the pictures of a failure: one plane of an output, of bounded size."""

import base64
import math
import zlib
from pathlib import Path

import numpy as np

from verif.check.compare import outside, split_unknown
from verif.check.judge import Verdict, stored_form
from verif.check.results import read_outcome
from verif.core.answer import Expected
from verif.core.dtypes import Array, DType
from verif.core.errors import Refusal
from verif.core.tensor import Shape
from verif.suite.read import StoredCase
from verif.suite.schema import Document

MOST_CELLS = 1024
_LONGEST_SIDE = 128


def can_picture(verdict: Verdict) -> bool:
    return verdict.fails(strict=True) and (bool(verdict.mismatches) or verdict.cause == "shape")


def picture(stored: StoredCase, verdict: Verdict, results: Path) -> Document | None:
    """The output with the most wrong elements, or the first with a wrong shape."""
    outcome = read_outcome(stored, results)
    if isinstance(outcome, Verdict | Refusal):
        return None
    specs = stored.case.outputs
    outputs = [stored_form(values, spec) for values, spec in zip(outcome, specs, strict=True)]
    answer = stored.answer(verdict.answer or stored.answer_names(None)[0])
    worst = max(verdict.mismatches, key=lambda mismatch: mismatch.count, default=None)
    misshapen = (i for i, spec in enumerate(specs) if outputs[i].shape != spec.shape)
    index = worst.output if worst else next(misshapen, None)
    if index is None or outputs[index].dtype != specs[index].dtype.storage:
        return None
    actual, expected, dtype = outputs[index], answer.outputs[index], specs[index].dtype
    if worst and actual.shape == expected.values.shape:
        panels = compared(actual, expected, dtype, worst.index)
    else:
        panels = {"expected": alone(expected.values, dtype), "actual": alone(actual, dtype)}
    return {"output": index, "float": dtype.is_float, **panels}


def compared(actual: Array, expected: Expected, dtype: DType, worst: Shape) -> Document:
    """Where a cell stands for a block of elements, it shows the one with the largest error."""
    plane = _Plane(actual.shape, worst)
    wrong = plane.cut(outside(actual, expected, dtype))
    actual, marks = split_unknown(actual)
    unknown = np.zeros_like(wrong) if marks is None else plane.cut(marks)
    got, wanted = plane.cut(actual), plane.cut(expected.values)
    places = np.flatnonzero(wrong)
    with np.errstate(invalid="ignore"):
        error = np.abs(dtype.to_real(got[places]) - dtype.to_real(wanted[places]))
    # Of several elements in one block the last one assigned stays; NaN sorts last.
    places = np.append(places[np.lexsort((error, unknown[places]))], plane.origin)
    shown = plane.corners()
    shown[plane.cell_of(places)] = places
    return {
        "plane": plane.layout(shown),
        "expected": {"values": _values(wanted[shown], dtype)},
        "actual": {"values": _values(got[shown], dtype)},
        "wrong": _packed(wrong[shown], "u1"),
        **({"unknown": _packed(unknown[shown], "u1")} if unknown.any() else {}),
        "worst": int(plane.cell_of(np.asarray(plane.origin))),
    }


def alone(values: Array, dtype: DType) -> Document:
    plane = _Plane(values.shape, (0,) * values.ndim)
    if not values.size:
        return {"plane": {"shape": values.shape}}
    shown = plane.corners()
    return {"plane": plane.layout(shown), "values": _values(plane.cut(values)[shown], dtype)}


class _Plane:
    """The two longest axes of a tensor through one element, divided into a grid of cells."""

    def __init__(self, shape: Shape, through: Shape) -> None:
        self.shape, self.through = shape, through
        self.axes = sorted(sorted(range(len(shape)), key=shape.__getitem__)[-2:])
        self.height, self.width = [1, 1, *(shape[axis] for axis in self.axes)][-2:]
        row, column = [0, 0, *(through[axis] for axis in self.axes)][-2:]
        self.origin = row * self.width + column
        rows = max(1, min(self.height, math.isqrt(MOST_CELLS)))
        self.columns = max(1, min(self.width, _LONGEST_SIDE, MOST_CELLS // rows))
        self.rows = min(self.height, _LONGEST_SIDE, MOST_CELLS // self.columns)

    def cut(self, values: Array) -> Array:
        """The plane's elements, flat."""
        index = [slice(None) if axis in self.axes else i for axis, i in enumerate(self.through)]
        return np.asarray(values[tuple(index)]).reshape(-1)

    def corners(self) -> Array:
        """The first element of each cell."""
        tops = -(-np.arange(self.rows) * self.height // self.rows)
        lefts = -(-np.arange(self.columns) * self.width // self.columns)
        return np.add.outer(tops * self.width, lefts).reshape(-1)

    def cell_of(self, places: Array) -> Array:
        row, column = np.divmod(places, self.width)
        cell = row * self.rows // self.height * self.columns + column * self.columns // self.width
        return np.asarray(cell)

    def layout(self, shown: Array) -> Document:
        return {
            "shape": self.shape,
            "through": self.through,
            "axes": self.axes,
            "rows": self.rows,
            "columns": self.columns,
            "reduced": shown.size < self.height * self.width,
            # Steps compress far better than places do.
            "steps": _packed(np.diff(shown, prepend=0), "<i4"),
        }


def _values(values: Array, dtype: DType) -> str:
    """float32 holds every float type exactly, and int64 every other type."""
    return _packed(dtype.to_real(values), "<f4") if dtype.is_float else _packed(values, "<i8")


def _packed(values: Array, storage: str) -> str:
    with np.errstate(invalid="ignore"):  # A device may return a signalling NaN.
        content = values.astype(storage).tobytes()
    return base64.b64encode(zlib.compress(content)).decode()
