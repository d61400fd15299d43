"""What must change along with a length or an attribute, found by asking the operator.

Nothing says that a kernel's size is the weights' length, or that a reshape keeps the count. So the
likeliest changes elsewhere are tried, the fewest first, until the operator takes the call.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, combinations, islice

from verif.shrink.draft import Change, Draft, Entry, Length, ListLength, Place

_MOST_GUESSES = 250
_SMALL_NUMBERS = range(13)


def completions(
    draft: Draft, changes: Sequence[Change], old: int, is_legal: Callable[[Draft], bool]
) -> Iterator[Draft]:
    """The changed draft if it is legal, and then those that more changes make legal.

    The changes all take a number from `old` to one new value.
    """
    numbers, first = integers(draft, changes, old), changes[0]
    sets = guesses(numbers, old, int(first.value), first.start)
    return filter(is_legal, (draft.changed(*changes, *more) for more in sets))


def guesses(
    numbers: Mapping[Place, int], old: int, new: int, start: int
) -> Iterator[tuple[Change, ...]]:
    """What may become of the numbers when another goes from `old` to `new`. First, nothing."""
    following = [
        change
        for rule in (_equal, _in_proportion, _by_difference)
        for place, value in numbers.items()
        for change in rule(place, value, old, new, start)
        if _is_possible(change, value)
    ]
    following = list(dict.fromkeys(following))
    arbitrary = (
        Change(place, guess)
        for guess in _SMALL_NUMBERS
        for place, value in numbers.items()
        if guess < abs(value) and _is_possible(Change(place, guess), value)
    )
    all_equal = [each for each in following if numbers[each.place] == old and each.value == new]
    return chain(
        [()],
        ((each,) for each in following),
        _sets_of(all_equal, len(all_equal)) if len(all_equal) > 2 else (),
        islice(_sets_of(following, 2), _MOST_GUESSES),
        islice(((each,) for each in arbitrary if each not in following), _MOST_GUESSES),
        islice(_sets_of(following, 3), _MOST_GUESSES // 2),
    )


def integers(draft: Draft, changes: Sequence[Change], old: int) -> dict[Place, int]:
    """Those that the changes leave alone."""
    numbers: dict[Place, int] = {}
    lists = tuple(name for name in draft.lists() if len(draft.attributes[name]) == old)
    if lists and isinstance(changes[0].place, Length):
        numbers[ListLength(lists)] = old
    for length, value in draft.lengths().items():
        numbers[length] = value
    places = [change.place for change in changes]
    shortened = {name for at in places if isinstance(at, ListLength) for name in at.attributes}
    for entry, number in draft.entries().items():
        if isinstance(number, int) and entry.attribute not in shortened:
            numbers[entry] = number
    for place in places:
        numbers.pop(place, None)
    return numbers


def _equal(place: Place, value: int, old: int, new: int, start: int) -> Iterator[Change]:
    if value == old:
        yield Change(place, new, start)


def _in_proportion(place: Place, value: int, old: int, new: int, start: int) -> Iterator[Change]:
    """As an output's size follows its input's, or channels follow the square of a block."""
    if old > 0 and value > 0:
        if value * new % old == 0:
            yield Change(place, value * new // old, value * start // old)
        if value * new**2 % old**2 == 0:
            yield Change(place, value * new**2 // old**2)


def _by_difference(place: Place, value: int, old: int, new: int, start: int) -> Iterator[Change]:
    """As the end of a slice follows the length, and its beginning follows the cut."""
    if value >= old - new:
        yield Change(place, value - (old - new), start)
    if isinstance(place, Entry) and 0 < start <= value:
        yield Change(place, value - start)
    if isinstance(place, Entry) and abs(value) > new > 0:
        yield Change(place, new if value > 0 else -new)


def _is_possible(change: Change, value: int) -> bool:
    if isinstance(change.place, Length | ListLength):
        return 0 < change.value < value and change.start + change.value <= value
    return change.value != value


def _sets_of(changes: Sequence[Change], count: int) -> Iterator[tuple[Change, ...]]:
    for chosen in combinations(changes, count):
        places = {change.place for change in chosen}
        lists = {n for each in places if isinstance(each, ListLength) for n in each.attributes}
        if len(places) == count and not any(
            isinstance(each, Entry) and each.attribute in lists for each in places
        ):
            yield chosen
