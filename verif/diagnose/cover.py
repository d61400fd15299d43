"""Choosing few cases that catch much: the `smoke` subset, and the best use of a budget."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from heapq import heappop, heappush

from verif.core.case import Case
from verif.core.errors import InputError
from verif.core.formats import FORMATS
from verif.core.selection import SMOKE_TAG
from verif.diagnose.coverage import Cell, catches, measure
from verif.diagnose.operators import per_operator
from verif.diagnose.subject import Planned, Subject
from verif.workers import Executor

_SMOKE_SEEDS = (42, 1, 2, 3)
_SMALL = 1500
"""A case with more elements is a candidate only if it is the cheapest to catch something."""


@dataclass
class Candidate:
    id: str
    elements: int
    cells: set[Cell]


def choose_smoke(cases: Sequence[Case]) -> list[str]:
    """A cheap set of one operator's cases that catches all that they do, on several seeds."""
    views = (None, *FORMATS)
    subjects = {case.id: Planned(case, _SMOKE_SEEDS[0], FORMATS) for case in cases}
    small = {case.id for case in cases if case.elements <= _SMALL}
    pool = _candidates(list(subjects.values()), views, small)
    unconfirmed = {candidate.id for candidate in pool}
    while True:
        chosen = _cheap_cover(pool)
        if not (fresh := [each for each in chosen if each.id in unconfirmed]):
            return sorted(each.id for each in chosen)
        # A catch that depends on lucky data counts only where no other case has the cell.
        holders = Counter(cell for candidate in pool for cell in candidate.cells)
        for candidate in fresh:
            unconfirmed.remove(candidate.id)
            steady = set(candidate.cells)
            for seed in _SMOKE_SEEDS[1:]:
                steady = catches(replace(subjects[candidate.id], seed=seed), steady)
            lucky = {cell for cell in candidate.cells - steady if holders[cell] > 1}
            holders.subtract(lucky)
            candidate.cells -= lucky


@dataclass(frozen=True)
class Budgeted:
    ids: frozenset[str]
    elements: int
    caught: frozenset[Cell]
    given_up: frozenset[Cell]
    """What the whole selection catches and these cases do not."""

    def lines(self) -> Iterator[str]:
        weakened = _faults(self.given_up)
        whole = _faults(self.caught) - weakened
        yield (
            f"budget: {len(self.ids)} cases with {self.elements} elements catch "
            f"{len(whole)} of {len(whole | weakened)} faults wherever the whole selection does"
        )
        kept = {cell[:3] for cell in self.caught}
        for op, fault in sorted(weakened):
            lost = [cell for cell in self.given_up if cell[:2] == (op, fault)]
            places = {
                f"{cell.dtype} {cell.format or 'primary'}" if cell[:3] in kept else cell.dtype
                for cell in lost
            }
            somewhere = (op, fault) in _faults(self.caught)
            where = f"in {', '.join(sorted(places))}" if somewhere else "altogether"
            yield f"  gives up {op} {fault} {where}"


def within_budget(
    subjects: Sequence[Subject], views: Collection[str | None], budget: int, executor: Executor
) -> Budgeted:
    """Prefers a fault not caught at all to a new type for one, and that to a new format.

    Last comes failing by default what is already noticed.
    """
    smoke = {subject.case.id for subject in subjects if SMOKE_TAG in subject.case.tags}
    pools = per_operator(partial(_candidates, views=views, also=smoke), subjects, executor)
    pool = [candidate for candidates in pools.values() for candidate in candidates]
    chosen = _cheap_cover(pool)
    if sum(each.elements for each in chosen) > budget:
        chosen = _greedy(pool, {2: 1_000_000, 3: 10_000, 4: 100, 5: 1}, budget)
    if not chosen:
        raise InputError(f"no case that catches a fault fits a budget of {budget} elements")
    caught, possible = _union(chosen), _union(pool)
    ids = frozenset(each.id for each in chosen)
    return Budgeted(ids, sum(each.elements for each in chosen), caught, possible - caught)


def _candidates(
    subjects: Sequence[Subject], views: Collection[str | None], also: Collection[str]
) -> list[Candidate]:
    caught = measure(subjects, views).caught
    ids = {*caught.values(), *also}
    return [
        Candidate(subject.case.id, subject.case.elements, catches(subject, caught))
        for subject in sorted(subjects, key=lambda subject: subject.case.id)
        if subject.case.id in ids
    ]


def _cheap_cover(pool: Sequence[Candidate]) -> list[Candidate]:
    chosen = _greedy(pool, {5: 1}, float("inf"))
    holders = Counter(cell for candidate in chosen for cell in candidate.cells)
    for candidate in sorted(chosen, key=lambda each: -each.elements):
        if all(holders[cell] > 1 for cell in candidate.cells):
            holders.subtract(candidate.cells)
            chosen.remove(candidate)
    return chosen


def _greedy(pool: Sequence[Candidate], worth: Mapping[int, int], budget: float) -> list[Candidate]:
    """Takes the most worth per element first. `worth` is by how many of a cell's fields are new."""
    covered: set[object] = set()
    chosen = []

    def entry(index: int) -> tuple[float, int]:
        keys = {cell[:depth] for cell in pool[index].cells for depth in worth} - covered
        return -sum(worth[len(key)] for key in keys) / max(pool[index].elements, 1), index

    # Worth only falls, so an entry that is still first when recomputed is the best.
    queue = sorted(map(entry, range(len(pool))))
    while queue:
        current = entry(heappop(queue)[1])
        candidate = pool[current[1]]
        if not current[0] or candidate.elements > budget:
            continue
        if queue and current > queue[0]:
            heappush(queue, current)
            continue
        chosen.append(candidate)
        budget -= candidate.elements
        covered |= {cell[:depth] for cell in candidate.cells for depth in worth}
    return chosen


def _union(candidates: Sequence[Candidate]) -> frozenset[Cell]:
    return frozenset(cell for candidate in candidates for cell in candidate.cells)


def _faults(cells: Collection[Cell]) -> set[tuple[str, str]]:
    return {cell[:2] for cell in cells}
