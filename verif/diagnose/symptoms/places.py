"""Where the wrong elements lie: in some batches, rows or channels, or at some values."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from verif.core.dtypes import Array, DType
from verif.diagnose.symptoms.miss import Miss, Symptom, axis_name, number

_CHANCE = 0.01
_DENSE = 0.9
_VECTOR_WIDTHS = (64, 32, 16, 8, 4)


def partly_written(miss: Miss) -> Iterator[Symptom]:
    """A right start, after which the output is blank or repeats itself."""
    for tail in _tails(miss):
        rest = tail.got[tail.start :]
        repeats = tail.got[np.arange(tail.start, len(tail.got)) % tail.start]
        if not rest.any():
            yield from tail.symptoms(", and the rest is zeros")
        elif rest.size > 1 and np.array_equal(rest, repeats, equal_nan=True):
            yield from tail.symptoms(", and the rest repeats it")


def partly_right(miss: Miss) -> Iterator[Symptom]:
    for tail in _tails(miss):
        yield from tail.symptoms("")
    for axis, spoilt in _spoilt_positions(miss.wrong):
        name, positions = axis_name(axis, miss.wrong.ndim), np.flatnonzero(spoilt)
        steps = np.diff(positions)
        if spoilt[: positions.size].all():
            general = f"only the start of {name} is wrong"
            yield _place(general, f"only the first {positions.size} along {name} are wrong")
        elif steps.size > 1 and steps.min() == steps.max() > 1:
            general = f"the wrong elements recur at a fixed distance along {name}"
            yield _place(general, f"one in every {steps[0]} along {name} is wrong")
    if _lies_at_the_border(miss.wrong):
        yield _place("the wrong elements lie at the border")


def at_some_values(miss: Miss) -> Iterator[Symptom]:
    """The wrong elements are just those whose right value, or whose input, is of some kind."""
    sources = {"the right result": miss.right}
    for index, (spec, values) in enumerate(zip(miss.case.operands, miss.operands, strict=True)):
        if spec.shape == miss.spec.shape and spec.dtype is not DType.BOOL:
            name = "the input" if len(miss.operands) == 1 else f"input {index}"
            sources[name] = spec.dtype.to_real(values)
    for name, values in sources.items():
        if miss.only_where(~np.isfinite(values)):
            yield _place(f"it is wrong only where {name} is infinite or NaN")
        elif not miss.wrong.all():
            yield from _thresholds(name, values, miss.wrong)


def spread(miss: Miss) -> str:
    """For an output of which nothing better can be said."""
    count, size = int(miss.wrong.sum()), miss.wrong.size
    if count == 1 < size:
        index = [int(each) for each in np.argwhere(miss.wrong)[0]]
        return f"only the element at {index} is wrong"
    if count > 0.9 * size:
        return (
            "all of the output is wrong" if count == size else "nearly all of the output is wrong"
        )
    spans = list(map(_span, np.nonzero(miss.wrong), miss.wrong.shape))
    place = "throughout the output" if set(spans) == {":"} else f"within [{', '.join(spans)}]"
    return f"{count} of {size} elements are wrong, {place}"


def _span(positions: Array, length: int) -> str:
    """As NumPy would index them."""
    start, stop = positions.min(), positions.max() + 1
    if stop - start == 1:
        return str(start)
    return ":" if stop - start == length else f"{start}:{stop}"


class _Tail(NamedTuple):
    """The outermost axis of `got` is right up to `start`, and wrong from there on."""

    got: Array
    start: int
    name: str
    row: int | None = None
    """The length of a row, if this is the whole output as it lies in memory."""

    def symptoms(self, ending: str) -> Iterator[Symptom]:
        start, count, name = self.start, len(self.got), self.name
        ways = [f"only the first {start} along {name} are right"]
        if self.row:
            ways = [f"only the first {start} elements are right"]
            ways += [f"only the first {start // self.row} rows are right"] * (start >= self.row > 1)
        if count - start == 1:
            ways.insert(0, f"only the last index along {name} is wrong")
        for width in _VECTOR_WIDTHS:
            if start == count // width * width:
                ways.append(f"{name} is right only up to its last multiple of {width}")
        general = f"only the start of {name} is right{ending}"
        yield from (_place(general, way + ending) for way in ways)


def _tails(miss: Miss) -> Iterator[_Tail]:
    for axis, spoilt in _spoilt_positions(miss.wrong):
        start = int(spoilt.argmax())
        if start and spoilt[start:].mean() > _DENSE:
            yield _Tail(np.moveaxis(miss.got, axis, 0), start, axis_name(axis, miss.wrong.ndim))
    wrong = miss.wrong.reshape(-1)
    start = int(wrong.argmax())
    if start and wrong[start:].mean() >= 0.5 and _is_beyond_chance(wrong[start:], start):
        yield _Tail(miss.got.reshape(-1), start, "the output", miss.wrong.shape[-1])


def _spoilt_positions(wrong: Array) -> Iterator[tuple[int, Array]]:
    """The axes along which some positions are wholly right, with the marks of the others."""
    for axis, length in enumerate(wrong.shape):
        along = np.moveaxis(wrong, axis, 0).reshape(length, -1)
        spoilt = along.any(1)
        if not spoilt.all() and _is_beyond_chance(along[spoilt], along[~spoilt].size):
            yield axis, spoilt


def _lies_at_the_border(wrong: Array) -> bool:
    """Of an image: the first and the last axis may be batches and channels."""
    if wrong.ndim < 3:
        return False
    for axes in (range(1, wrong.ndim - 1), range(2, wrong.ndim)):
        margins = [max(1, n // 4) * (axis in axes and n > 2) for axis, n in enumerate(wrong.shape)]
        inside = wrong[tuple(slice(m, n - m) for m, n in zip(margins, wrong.shape, strict=True))]
        if not inside.any() and (1 - wrong.mean()) ** inside.size < _CHANCE:
            return True
    return False


def _thresholds(name: str, values: Array, wrong: Array) -> Iterator[Symptom]:
    count = int(wrong.sum())
    # Of the ways to choose the wrong values, only a few fit a threshold.
    ways = math.comb(min(np.unique(values).size, 1000), min(count, wrong.size - count, 2))
    if ways * _CHANCE < 1:
        return
    for subject, measure in ((name, values), (f"the size of {name}", np.abs(values))):
        bad, good = measure[wrong], measure[~wrong & ~np.isnan(measure)]
        if bad.min() > good.max(initial=-np.inf):
            words = f"it is wrong just where {subject} is"
            yield _place(f"{words} high", f"{words} {number(bad.min())} or more")
        elif bad.max() < good.min(initial=np.inf):
            words = f"it is wrong just where {subject} is"
            yield _place(f"{words} low", f"{words} {number(bad.max())} or less")
    is_same = values == values[wrong][0]
    if is_same[wrong].all() and is_same.mean() ** (count - 1) < _CHANCE:
        words = f"it is wrong only where {name} is"
        yield _place(f"{words} one particular value", f"{words} {number(values[wrong][0])}")
    if (values[wrong] < 0).all() and np.mean(values < 0) ** count < _CHANCE:
        yield _place(f"it is wrong only where {name} is negative")


def _is_beyond_chance(spoilt: Array, clean: int) -> bool:
    """Whether errors as dense as these would hardly have spared that many elements."""
    density = spoilt.sum() / (spoilt.size + 1)
    return bool((1 - density) ** clean < _CHANCE)


def _place(general: str, particular: str | None = None) -> Symptom:
    return Symptom(general, particular, is_place=True)
