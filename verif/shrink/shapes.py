"""Reducing a case's shapes: the number of its invocations and operands, their lengths and ranks."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, product
from typing import Any

from verif.shrink.draft import Change, Draft, Length, without_axis
from verif.shrink.search import Search, shorter

_MOST_GUESSES = 300


def drop_invocations(search: Search) -> None:
    for turn in reversed(range(search.draft.invocations)):
        if search.draft.invocations > 1:
            search.attempt([search.draft.without_invocation(turn)])


def drop_operands(search: Search) -> None:
    """Those of a graph go with its nodes."""
    count = 0 if search.best.case.dag else len(search.draft.tensors) - 1
    while count:
        total = len(search.draft.tensors)
        runs = (range(start, start + count) for start in range(total - count, -1, -count))
        if count >= total or not search.attempt(map(search.draft.without_operands, runs), total):
            count //= 2


def shorten_axes(search: Search) -> None:
    lengths = search.draft.lengths()
    for place in sorted(lengths, key=lambda each: -lengths[each]):
        shorten_axis(search, place)


def shorten_axis(search: Search, place: Length) -> None:
    def attempt(old: int, new: int) -> bool:
        starts = dict.fromkeys(_starts(search, place, old, new))
        if any(search.attempt(_cuts(search, place, new, start)) for start in starts):
            return True
        # A failure that takes a rare sum or a tie is lost with any cut, but may be drawn again.
        redrawn = map(search.legality.redrawn, _cuts(search, place, new, 0))
        return search.breadth > 1 and search.attempt(chain.from_iterable(redrawn), 2)

    shorter(lambda: search.draft.lengths()[place], attempt)


def drop_axes(search: Search) -> None:
    for operand in range(len(search.draft.tensors)):
        for axis in reversed(range(len(search.draft.tensors[operand].shape))):
            if search.draft.tensors[operand].shape[axis] == 1:
                drafts = _without_axis(search.draft, Length(operand, axis))
                search.attempt(filter(search.legality.has_shapes, drafts), 2)


def _starts(search: Search, place: Length, old: int, new: int) -> Iterator[int]:
    """Around the worst element, in the output's axes that may match this one. Then the ends."""
    if worst := search.best.worst:
        shape = search.best.case.outputs[worst.output].shape
        aligned = place.axis + len(shape) - len(search.draft.tensors[place.operand].shape)
        axes = [axis for axis in (aligned, *range(len(shape))) if shape[axis:][:1] == (old,)]
        for axis in axes[:2] or [aligned] * (0 <= aligned < len(shape)):
            if axis >= 0:
                middle = (2 * worst.index[axis] + 1) * old // (2 * shape[axis])
                yield min(max(middle - new // 2, 0), old - new)
    yield 0
    if search.best.has_wrong_values:
        yield old - new


def _cuts(search: Search, place: Length, new: int, start: int) -> Iterator[Draft]:
    draft = search.draft
    old = draft.lengths()[place]
    for group in _groups(draft, place):
        changes = [Change(each, new, start) for each in group]
        found = search.legality.completions(draft, changes, old)
        yield from islice(found, search.breadth)


def _groups(draft: Draft, place: Length) -> list[tuple[Length, ...]]:
    """With the same length in the other operands, counted from either end; then on its own."""
    lengths, rank = draft.lengths(), len(draft.tensors[place.operand].shape)
    ranks = [len(spec.shape) for spec in draft.tensors]
    from_last = [Length(at, place.axis + each - rank) for at, each in enumerate(ranks)]
    from_first = [Length(at, place.axis) for at in range(len(ranks))]
    groups = (
        tuple(each for each in group if lengths.get(each) == lengths[place])
        for group in (from_last, from_first, [place])
    )
    return list(dict.fromkeys(sorted(groups, key=len, reverse=True)))


def _without_axis(draft: Draft, place: Length) -> Iterator[Draft]:
    rank = len(draft.tensors[place.operand].shape)
    forms = [_forms(name, value, place.axis, rank) for name, value in draft.attributes.items()]
    for group in _groups(draft, place):
        smaller = draft
        for each in group:
            smaller = smaller.without_axis(each)
        outputs = (
            without_axis(spec, place.axis) if len(spec.shape) == rank else spec
            for spec in draft.outputs
        )
        smaller = replace(smaller, outputs=tuple(outputs))
        guesses = chain(islice(product(*forms), _MOST_GUESSES), [draft.attributes.values()])
        for values in guesses:
            yield smaller.with_attributes(dict(zip(draft.attributes, values, strict=True)))


def _forms(name: str, value: Any, axis: int, rank: int) -> list[Any]:
    """What an attribute may become when the axis goes, the likeliest first."""

    def renumbered(other: int) -> int:
        return other - (other > axis) if other >= 0 else other + (other + rank < axis)

    forms = [value]
    if type(value) is int:
        if name.endswith("mask"):
            forms.insert(0, value >> (axis + 1) << axis | value & ((1 << axis) - 1))
        elif -rank <= value < rank:
            forms.insert(0, renumbered(value))
    elif isinstance(value, tuple) and not any(isinstance(each, str) for each in value):
        # A list may leave out the batch, or have all beginnings and then all ends.
        for at in (axis, axis - 1):
            if 0 <= at < len(value):
                forms.append(value[:at] + value[at + 1 :])
        if len(value) == rank:
            forms.reverse()
            forms.insert(0, value[:axis] + value[axis + 1 :])
        if len(value) == 2 * rank:
            forms.insert(0, tuple(v for at, v in enumerate(value) if at % rank != axis))
        if all(type(each) is int and -rank <= each < rank for each in value):
            as_axes = tuple(renumbered(each) for each in value if each % rank != axis)
            forms.insert(0 if len(set(value)) == len(value) else len(forms), as_axes)
    return list(dict.fromkeys(forms))
