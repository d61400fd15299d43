"""Simplifying a case's attributes, and what its tensors declare."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from verif.core.tensor import TensorSpec
from verif.shrink.draft import Change, Draft, Entry, choices, cut_scales
from verif.shrink.search import Search, shorter


def drop_dynamic_axes(search: Search) -> None:
    draft = search.draft
    if not search.attempt([_each_tensor(draft, lambda spec: replace(spec, dynamic=()))]):
        for operand in range(len(draft.tensors)):
            for axis in draft.tensors[operand].dynamic:
                spec = search.draft.tensors[operand]
                fewer = replace(spec, dynamic=tuple(each for each in spec.dynamic if each != axis))
                search.attempt([search.draft.with_tensor(operand, fewer)])


def reset_attributes(search: Search) -> None:
    """To their defaults. That drops run-time parameters too, which an attribute asks for."""
    for name in search.draft.attributes:
        if name in search.draft.attributes:
            search.attempt(_reset(search, name), 2)


def shorten_lists(search: Search) -> None:
    for name in search.draft.lists():
        for at in reversed(range(len(search.draft.attributes[name]))):
            draft, length = search.draft, len(search.draft.attributes[name])
            alike = [each for each in draft.lists() if len(draft.attributes[each]) == length]
            drafts = (_without_entry(draft, names, at) for names in ([name], alike))
            search.attempt(filter(search.legality.has_shapes, drafts))


def lower_numbers(search: Search) -> None:
    for place, value in search.draft.entries().items():
        if isinstance(value, int):
            _lower_integer(search, place)
        else:
            rounder = dict.fromkeys((1.0, 0.0, float(round(value)), round(4 * value, 0) / 4))
            drafts = (search.draft.changed(Change(place, each)) for each in rounder)
            search.attempt(drafts, len(rounder))


def use_one_scale(search: Search) -> None:
    """Scales and zero points otherwise stay, since others might saturate or be unusual."""
    search.attempt([_each_tensor(search.draft, _with_one_scale)])


def _reset(search: Search, name: str) -> Iterator[Draft]:
    draft = search.draft
    value = draft.attributes[name]
    plainer: list[Any] = [None, False] if value is True else [None]
    if not isinstance(value, tuple):
        plainer += choices(draft.hint(name))[:1]
    for each in plainer:
        changed = draft.with_attributes({name: each})
        if search.legality.has_shapes(changed):
            yield changed
        else:  # Some go only in pairs, as explicit padding and its amounts do.
            pairs = (changed.with_attributes({other: None}) for other in draft.attributes)
            yield from islice(filter(search.legality.has_shapes, pairs), 1)


def _without_entry(draft: Draft, names: list[str], at: int) -> Draft:
    lists = draft.attributes
    return draft.with_attributes({name: lists[name][:at] + lists[name][at + 1 :] for name in names})


def _lower_integer(search: Search, place: Entry) -> None:
    def current() -> int:
        return int(search.draft.entries().get(place, 0))

    def attempt(old: int, new: int) -> bool:
        change = Change(place, new if current() > 0 else -new)
        found = search.legality.completions(search.draft, [change], current())
        return search.attempt(islice(found, search.breadth))

    if current() and not search.attempt([search.draft.changed(Change(place, 0))]):
        # A multiplier or a stand-in for infinity reads no better for being a little lower.
        is_size = abs(current()) <= max(search.best.case.elements, 8)
        shorter(lambda: abs(current()), attempt, may_bisect=is_size)


def _each_tensor(draft: Draft, change: Callable[[TensorSpec], TensorSpec]) -> Draft:
    tensors, outputs = (tuple(map(change, specs)) for specs in (draft.tensors, draft.outputs))
    return replace(draft, tensors=tensors, outputs=outputs)


def _with_one_scale(spec: TensorSpec) -> TensorSpec:
    if spec.quantization is None:
        return spec
    return replace(spec, quantization=replace(cut_scales(spec.quantization, slice(1)), axis=None))
