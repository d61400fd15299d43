"""Counting the steps that `re` would take to search a case id, without taking them.

`re` tries every way to match, one after another, and cannot be stopped on every system. Here the
ways that reach the same place in the id are counted together, which takes moments.
"""

import re
from collections import Counter
from collections.abc import Iterable
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

from verif.core.errors import InputError

STEP_LIMIT = 1_000_000
REPEAT_LIMIT = 1000
_WORDS = (
    "channelwise_op2d_1x65x33x17x2048_qi16_begin1.1.0.2_half_pixel_symmetric_"
    "quantized_jerky_f32_m9-7_refused"
)
_NUMBERS = (
    "parts_1x32x32x8_1x32x32x8_2048x1365x2048x1365_"
    "sizes1.7.8.9.15.16.17.31.33.63.65.129.257_nanmodepropagate"
)
_SAMPLES = (_WORDS, "_".join(reversed(_WORDS.split("_"))), _NUMBERS)
"""As hard as the hardest ids: every letter and digit, and long runs of words, sizes and lists."""

_Ways = dict[int, int]
"""By place in the id, the number of ways to get there."""
_Node = tuple[Any, Any]
"""An operation and its argument, as `re` parses them."""


def require_few_steps(pattern: str, nesting_limit: int) -> None:
    """Raises RecursionError for a pattern that is nested past the limit."""
    nodes = _parser.parse(pattern)
    for sample in _SAMPLES:
        anywhere = dict.fromkeys(range(len(sample) + 1), 1)
        _Search(sample).sequence(nodes, anywhere, nesting_limit)


class _Search:
    def __init__(self, sample: str) -> None:
        self._sample, self._steps = sample, 0
        self._places: dict[str, set[int]] = {}

    def sequence(self, nodes: Iterable[_Node], ways: _Ways, depth_left: int) -> _Ways:
        if depth_left < 0:
            raise RecursionError
        self._spend(1)
        matches = True
        for node in nodes:
            self._spend(sum(ways.values()))
            following = self._step(node, ways, depth_left - 1)
            if not following:
                # Another id may have what the sample lacks, so the rest is counted all the same.
                matches = False
                following = {0: sorted(ways.values())[len(ways) // 2]}
            ways = following
        return ways if matches else {}

    def _step(self, node: _Node, ways: _Ways, depth_left: int) -> _Ways:
        operation, argument = node
        match operation.name:
            case "LITERAL" | "NOT_LITERAL" | "ANY" | "IN":
                places = self._places_of(node)
                return {place + 1: count for place, count in ways.items() if place in places}
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                fewest, most, body = argument
                return self._repeat(fewest, most, body, ways, depth_left)
            case "SUBPATTERN":
                return self.sequence(argument[-1], ways, depth_left)
            case "ATOMIC_GROUP":
                return self.sequence(argument, ways, depth_left)
            case "BRANCH":
                return self._either(argument[1], ways, depth_left)
            case "GROUPREF_EXISTS":
                return self._either([each or () for each in argument[1:]], ways, depth_left)
            case "ASSERT" | "ASSERT_NOT":
                self.sequence(argument[1], ways, depth_left)
            case "AT" if "BEGINNING" in argument.name:
                return {0: ways[0]} if 0 in ways else {}
        return ways  # Any other test is taken to hold.

    def _either(self, branches: Iterable[Iterable[_Node]], ways: _Ways, depth_left: int) -> _Ways:
        reached = Counter[int]()
        for branch in branches:
            reached.update(self.sequence(branch, ways, depth_left))
        return reached

    def _repeat(
        self, fewest: int, most: int, body: Iterable[_Node], ways: _Ways, depth_left: int
    ) -> _Ways:
        if fewest > REPEAT_LIMIT or REPEAT_LIMIT < most < _parser.MAXREPEAT:
            raise InputError(f"past the limit of {REPEAT_LIMIT} repeats")
        reached = Counter(ways if fewest == 0 else {})
        for done in range(1, max(1, min(most, fewest + len(self._sample))) + 1):
            ways = self.sequence(body, ways, depth_left)
            if not ways:
                break
            if done >= fewest:
                reached.update(ways)
        return reached

    def _places_of(self, node: _Node) -> set[int]:
        """Where in the sample a node for one character matches, in either letter case."""
        operation, argument = node
        if operation.name == "LITERAL":
            key = chr(argument).lower()
        else:
            key = repr(node)
            # `re` compiles a range letter by letter.
            members = argument if operation.name == "IN" else ()
            self._spend(sum(span[1] - span[0] for kind, span in members if kind.name == "RANGE"))
        if key not in self._places:
            self._spend(len(self._sample))
            alone = _compiler.compile(_parser.SubPattern(_parser.State(), [node]), re.IGNORECASE)
            self._places[key] = {found.start() for found in alone.finditer(self._sample)}
        return self._places[key]

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > STEP_LIMIT:
            raise InputError(
                f"too slow, past the limit of {STEP_LIMIT} steps for one case id: "
                "avoid repeats that can match the same text, as in (.*)* or .*.*.*"
            )
