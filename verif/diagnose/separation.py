"""The shortest rule that tells some failing cases from the passes.

With enough terms anything can be told apart. So each term has a price, and must earn it by making
the failures less of a coincidence: one failure affords a single sharp term, and twenty three.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import NamedTuple

from verif.check.examination import Judged
from verif.check.judge import Status
from verif.diagnose.symptoms.miss import LEAST_ELEMENTS
from verif.diagnose.traits import DATA, TYPE, Traits, traits_of
from verif.suite.read import StoredCase

_MOST_TERMS = 3
_MOST_VALUES = 4
_SHORTLIST = 24
_ENOUGH_CASES = 3
"""Fewer bear no rule that has a number or an exception, and none that says "every"."""
# Prices, in nats. What fits any few cases by chance costs more.
_SETTING, _FEATURE, _OTHER_TYPE, _UNLIKELY, _FLOOR, _NUMBER = 1.5, 1.6, 1.7, 3.3, 3.5, 4.5
_FURTHER_TYPE = 1.3
_AN_EXCEPTION = 2.0


@dataclass(frozen=True)
class Separation:
    terms: tuple[str, ...]
    exceptions: int
    """The passing cases that meet all the terms too."""
    failures: int
    tiny_exceptions: int
    """Further ones, whose outputs are too small to count against the rule."""
    of_graphs: bool = False

    @property
    def text(self) -> str | None:
        rule, noun = " and ".join(self.terms), "graph" if self.of_graphs else "model"
        if self.exceptions:
            tally = (
                f"{self.failures} here, against {self.exceptions + self.tiny_exceptions} passing"
            )
            return f"{noun}s with {rule} ({tally})" if rule else None
        proviso = ", except for tiny ones" if self.tiny_exceptions else ""
        if not rule:
            return None if self.of_graphs else f"no valid model of the operator passes{proviso}"
        if self.failures < _ENOUGH_CASES:
            return f"no {noun} with {rule} passes{proviso}"
        return f"every {noun} with {rule}{proviso}"


class _Term(NamedTuple):
    text: str
    price: float
    holds: Callable[[Traits], bool]
    is_floor: bool = False
    """Any cases have some least size, so it tells something only if most passes are smaller."""


class Passes:
    """The valid models that a device got right, or near enough."""

    def __init__(self, verdicts: Iterable[Judged], strict: bool) -> None:
        self._right = (Status.PASS,) if strict else (Status.PASS, Status.TOLERATED)
        self._valid: dict[str, list[Judged]] = defaultdict(list)
        self._traits: dict[str, Traits] = {}
        for stored, verdict in verdicts:
            if not stored.case.expects_refusal:
                self._valid[stored.op].append((stored, verdict))

    def traits(self, stored: StoredCase) -> Traits:
        if stored.id not in self._traits:
            self._traits[stored.id] = traits_of(stored)
        return self._traits[stored.id]

    def traits_in(self, op: str) -> list[Traits]:
        """Of the operator's passes, but for the tiny ones."""
        right = (stored for stored, verdict in self._valid[op] if verdict.status in self._right)
        return [self.traits(each) for each in right if each.case.output_elements >= LEAST_ELEMENTS]

    def separation(self, failed: Sequence[StoredCase]) -> Separation:
        """From the passes of their own operators."""
        operators = dict.fromkeys(stored.op for stored in failed)
        valid = [pair for op in operators for pair in self._valid[op]]
        # Sets of those models are the bits of an integer.
        own = {stored.id for stored in failed}
        right = _bits(v.status in self._right and stored.id not in own for stored, v in valid)
        # A pass with hardly any elements says little, unless the failures are as small.
        least = min(LEAST_ELEMENTS, *(stored.case.output_elements for stored in failed))
        tiny = right & _bits(stored.case.output_elements < least for stored, _ in valid)
        if not (passes := right & ~tiny):
            return Separation((), 0, len(failed), tiny.bit_count())
        traits = [self.traits(stored) for stored, _ in valid]
        shared = _shared_terms([self.traits(stored) for stored in failed])
        meeting = {term: _bits(map(term.holds, traits)) for term in shared}

        def count(terms: Sequence[_Term], among: int) -> int:
            for term in terms:
                among &= meeting[term]
            return among.bit_count()

        def worth(terms: Sequence[_Term]) -> tuple[float, int]:
            """Of equal rules, the better one takes in fewer of the other failures."""
            left, size = count(terms, passes), len(failed)
            explained = size * math.log((size + passes.bit_count()) / (size + left))
            price = sum(term.price for term in terms) + _AN_EXCEPTION * bool(terms and left)
            return round(explained - price, 6), -count(terms, 2 ** len(valid) - 1)

        telling = [
            term
            for term in meeting
            if count([term], passes) < passes.bit_count() / (2 if term.is_floor else 1)
        ]
        shortlist = sorted(telling, key=lambda term: worth([term]), reverse=True)[:_SHORTLIST]
        shortlist.sort(key=telling.index)
        rules = (each for size in range(_MOST_TERMS + 1) for each in combinations(shortlist, size))
        if len(failed) < _ENOUGH_CASES:
            rules = (each for each in rules if not (each and count(each, passes)))
        best = max(rules, key=worth)
        terms = tuple(term.text for term in best)
        return Separation(terms, count(best, passes), len(failed), count(best, tiny))


def _bits(marks: Iterable[bool]) -> int:
    return int("0" + "".join("01"[mark] for mark in marks), 2)


def _shared_terms(failed: Sequence[Traits]) -> Iterator[_Term]:
    """What holds for all of them."""
    if len({each.settings[TYPE] for each in failed}) > 1:
        for name in sorted(frozenset.intersection(*(each.type_classes for each in failed))):
            yield _Term(name, _SETTING, partial(_is_of_class, name))
    for name in failed[0].settings:
        is_unlikely = name == DATA or name in failed[0].at_default
        usual = _OTHER_TYPE if name.startswith(f"{TYPE} of") else _SETTING
        yield from _equality(name, failed, _UNLIKELY if is_unlikely else usual)
    for feature in sorted(frozenset.intersection(*(each.features for each in failed))):
        yield _Term(feature, _FEATURE, partial(_has, feature))
    if len(failed) < _ENOUGH_CASES:
        return
    for name in failed[0].numbers:
        yield from _equality(name, failed, _NUMBER)
    for name in failed[0].sizes:
        if all(name in each.sizes for each in failed):
            low = min(each.sizes[name] for each in failed)
            yield _Term(f"{name} >= {low:g}", _FLOOR, partial(_reaches, name, low), is_floor=True)


def _equality(name: str, failed: Sequence[Traits], price: float) -> Iterator[_Term]:
    values = {_value(name, each) for each in failed}
    if "" not in values and len(values) <= _MOST_VALUES:
        further = _FURTHER_TYPE if name.startswith(TYPE) else price
        text = f"{name} = {' or '.join(sorted(values))}"
        holds = partial(_is_among, name, frozenset(values))
        yield _Term(text, price + further * (len(values) - 1), holds)


def _value(name: str, traits: Traits) -> str:
    return traits.settings.get(name) or traits.numbers.get(name, "")


def _is_among(name: str, values: frozenset[str], traits: Traits) -> bool:
    return _value(name, traits) in values


def _is_of_class(type_class: str, traits: Traits) -> bool:
    return type_class in traits.type_classes


def _has(feature: str, traits: Traits) -> bool:
    return feature in traits.features


def _reaches(name: str, low: float, traits: Traits) -> bool:
    return traits.sizes.get(name, -math.inf) >= low
