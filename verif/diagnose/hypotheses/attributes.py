"""An attribute that is ignored, misread, or exchanged with another."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations
from typing import Any, Literal, get_args, get_origin

from verif.core.attributes import REQUIRED, Field
from verif.core.case import Case
from verif.core.fault import Fault
from verif.diagnose.hypotheses.misreading import Misread, misreading, taken_call
from verif.ops.kit.operator import Operator

_SHAPES_TRIED = 24
_WRONG_DEFAULTS = (0, 1, -1)
Change = Callable[[Any], Any]
Mistakes = dict[str, Change]
"""By the words that follow the attribute's name."""


def _everywhere(change: Change) -> Change:
    """On a number, or on each number of nested tuples."""

    def changed(value: Any) -> Any:
        return tuple(map(changed, value)) if isinstance(value, tuple) else change(value)

    return changed


def _in_pairs(change: Change) -> Change:
    """On (before, after) pairs, which may be nested or follow each other in one tuple."""

    def changed(value: tuple[Any, ...]) -> tuple[Any, ...]:
        if isinstance(value[0], tuple):
            return tuple(map(change, value))
        return tuple(n for i in range(0, len(value), 2) for n in change(value[i : i + 2]))

    return changed


_OF_NUMBERS: Mistakes = {
    "is taken as 0": _everywhere(lambda n: n * 0),
    "is taken as 1": _everywhere(lambda n: n * 0 + 1),
    "is taken as -1": _everywhere(lambda n: n * 0 - 1),
    "is taken one too high": _everywhere(lambda n: n + 1),
    "is taken one too low": _everywhere(lambda n: n - 1),
    "is taken without its sign": _everywhere(abs),
    "is taken with the other sign": _everywhere(lambda n: -n),
    "is taken as 0 where it is negative": _everywhere(lambda n: max(n, n * 0)),
}
_OF_LISTS: Mistakes = {
    "is read in reverse order": lambda v: v[::-1],
    "has its first value taken for all": lambda v: v[:1] * len(v),
    "has its last value taken for all": lambda v: v[-1:] * len(v),
    "has only its first value read": lambda v: v[:1],
    "has only its last value read": lambda v: v[-1:],
    "is read in ascending order": lambda v: tuple(sorted(v)),
    "is taken as its inverse permutation": lambda v: tuple(
        sorted(range(len(v)), key=v.__getitem__)
    ),
    "has its halves exchanged": lambda v: v[len(v) // 2 :] + v[: len(v) // 2],
    "has the values of each pair exchanged": _in_pairs(lambda pair: pair[::-1]),
    "has the first value of each pair taken for both": _in_pairs(lambda pair: pair[:1] * 2),
}


def attribute_hypotheses(operator: Operator, failed: Sequence[Case]) -> Iterator[Fault]:
    for subject, words, misread in _misreadings(operator, failed):
        yield misreading(subject, words, operator, misread)
        if any(_changes_shape(operator, case, misread) for case in failed[:_SHAPES_TRIED]):
            yield misreading(subject, words, operator, misread, keeps_shape=True)


def _misreadings(operator: Operator, failed: Sequence[Case]) -> Iterator[tuple[str, str, Misread]]:
    fields = [item for kind in operator.attribute_classes for item in kind.fields().items()]
    settings = list(map(_settings, failed))
    seen = {name: {each[name] for each in settings if name in each} for name, _ in fields}
    for name, field in fields:
        if any(name not in case.attributes.stated for case in failed):
            for value in _choices(field.type) or (_WRONG_DEFAULTS if field.type is int else ()):
                misread = partial(_with_default, name, value)
                yield f"an omitted {name}", f"is taken as {_text(value)}", misread
        for words, change in _mistakes(field, seen[name]).items():
            yield name, words, partial(_with_changed, name, change)
    for (first, one), (second, other) in combinations(fields, 2):
        if one.type == other.type and first != second and seen[first] and seen[second]:
            yield f"{first} and {second}", "are exchanged", partial(_with_exchanged, first, second)


def _mistakes(field: Field, seen: set[Any]) -> Mistakes:
    if not seen:
        return {}
    mistakes: Mistakes = {} if field.default is REQUIRED else {"is ignored": lambda _: None}
    if choices := _choices(field.type):
        for wrong in choices:
            mistakes[f"is always taken as {_text(wrong)}"] = partial(_replaced, choices, wrong)
            for right in sorted(seen - {wrong}) if len(choices) > 2 else ():
                words = f"= {_text(right)} is taken as {_text(wrong)}"
                mistakes[words] = partial(_replaced, [right], wrong)
        if len(choices) == 2:
            mistakes["is inverted"] = lambda value: choices[1 - choices.index(value)]
        return mistakes
    if any(isinstance(value, float) for value in seen):
        mistakes["is taken as its reciprocal"] = lambda value: 1 / value
    is_list = any(isinstance(value, tuple) for value in seen)
    return mistakes | _OF_NUMBERS | (_OF_LISTS if is_list else {})


def _choices(hint: Any) -> list[Any]:
    """The values of a boolean or an enumeration, which may be optional."""
    if hint is bool:
        return [False, True]
    if get_origin(hint) is Literal:
        return list(get_args(hint))
    is_optional = type(None) in get_args(hint)
    return _choices(get_args(hint)[0]) if is_optional else []


def _replaced(affected: Sequence[Any], wrong: Any, value: Any) -> Any:
    return wrong if value in affected else value


def _settings(case: Case) -> dict[str, Any]:
    return dict(case.attributes.defaults(case) | case.attributes.stated)


def _with_changed(name: str, change: Change, case: Case) -> Case | None:
    settings = _settings(case)
    return _with(case, {name: change(settings[name])}) if name in settings else None


def _with_default(name: str, value: Any, case: Case) -> Case | None:
    return None if name in case.attributes.stated else _with(case, {name: value})


def _with_exchanged(first: str, second: str, case: Case) -> Case | None:
    settings = _settings(case)
    return _with(case, {first: settings.get(second), second: settings.get(first)})


def _with(case: Case, changes: dict[str, Any]) -> Case | None:
    changed = case.with_attributes(**changes)
    has_same_inputs = changed.attributes.run_time_inputs == case.attributes.run_time_inputs
    return changed if has_same_inputs and _settings(changed) != _settings(case) else None


def _changes_shape(operator: Operator, case: Case, misread: Misread) -> bool:
    taken = taken_call(operator, case, misread)
    return taken is not None and taken.outputs != case.outputs


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
