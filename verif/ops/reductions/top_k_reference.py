"""Which elements top_k picks, and in which order."""

from typing import Literal

import numpy as np

from verif.core.answer import Expected
from verif.core.attributes import filled_in
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.ops.kit.answers import ToleratedAnswer
from verif.ops.kit.arithmetic.steps import accept, either, flushed_to_zero, store
from verif.ops.reductions.lines import AlongAxes, Axes, from_lines, real_lines

_MOST_TIES = 16
"""Of more equal elements, only the first and the last bound the index that is tolerated."""


class TopK(AlongAxes):
    k: int
    """How many elements each line gives."""
    axis: int = filled_in(-1)
    """Negative counts from the end. Only ONNX has another than the last."""
    largest: bool = True
    """Only ONNX can ask for the smallest."""
    sorted: bool = True
    """If false, any order is right, and the models put the results in falling order of index."""
    index_type: Literal["i16", "i32", "i64"] = "i32"
    fed: bool = False
    """The models take k as an input."""
    omit_defaults: bool = False
    """Each model leaves out the attributes that equal its format's default."""

    def stated_axes(self, rank: int) -> Axes:
        return (self.axis,)

    @property
    def run_time_inputs(self) -> tuple[str, ...]:
        return ("k",) if self.fed else ()


def ranking(case: Case[TopK], lines: Array) -> Array:
    """Each line's indices, best first. Of equal elements the lower index comes first."""
    return np.argsort(-lines if case.attributes.largest else lines, axis=1, kind="stable")


def picked(case: Case[TopK], ranked: Array) -> Array:
    indices = ranked[:, : case.attributes.k]
    return indices if case.attributes.sorted else np.sort(indices, axis=1)[:, ::-1]


def as_output(case: Case[TopK], lines: Array) -> Array:
    return from_lines(case.with_operand(0, shape=case.outputs[0].shape), lines)


def _stored_indices(case: Case[TopK], indices: Array) -> Array:
    return store(case.outputs[1], as_output(case, indices))


def _expected(case: Case[TopK], lines: Array, keys: Array) -> list[Expected]:
    indices, spec = picked(case, ranking(case, keys)), case.outputs[0]
    values = as_output(case, np.take_along_axis(lines, indices, 1))
    with np.errstate(all="ignore"):
        found = accept(spec, values, 0.0) if spec.dtype.is_float else Expected(store(spec, values))
    return [found, Expected(_stored_indices(case, indices))]


def reference(case: Case[TopK], operands: Arrays) -> list[Expected]:
    """A comparison may read subnormals as zeros."""
    lines = real_lines(case, operands[0])
    exact, flushed = _expected(case, lines, lines), flushed_to_zero(case.dtype, lines)
    return exact if flushed is lines else list(map(either, exact, _expected(case, lines, flushed)))


def _in_any_tie_order(case: Case[TopK], operands: Arrays) -> list[Expected] | None:
    lines, k = real_lines(case, operands[0]), case.attributes.k
    ranked = ranking(case, lines)
    values = np.take_along_axis(lines, ranked, 1)
    is_tied = values[:, 1:] == values[:, :-1]
    if not is_tied[:, :k].any():
        return None
    # Where in the ranking each run of equal elements starts and ends.
    places = np.arange(lines.shape[1])
    starts = np.where(np.pad(is_tied, ((0, 0), (1, 0))), 0, places)
    ends = np.where(np.pad(is_tied, ((0, 0), (0, 1))), places[-1], places)
    first = np.maximum.accumulate(starts, 1)[:, :k]
    last = np.minimum.accumulate(ends[:, ::-1], 1)[:, ::-1][:, :k]

    def index_at(place: Array) -> Array:
        return _stored_indices(case, np.take_along_axis(ranked, np.minimum(place, last), 1))

    found, indices = reference(case, operands)
    for step in range(_MOST_TIES):
        tied = index_at(first + step)
        indices = indices.also(as_output(case, (first + step <= last) & (first < last)), tied, tied)
    is_crowded = as_output(case, last - first >= _MOST_TIES)
    return [found, indices.also(is_crowded, index_at(first), index_at(last))]


ANY_TIE_ORDER = ToleratedAnswer(
    "any_tie_order",
    ("tflite",),
    "equal elements come in another order than by index, on which TFLite states no rule",
    _in_any_tie_order,
    is_other_reading=True,
)
