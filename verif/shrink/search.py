"""The state of a reduction: the simplest failing case so far, and trying a simpler one."""

from collections.abc import Callable, Iterable

from verif.shrink.bench import Bench, Trial
from verif.shrink.cost import cost_of
from verif.shrink.draft import Draft
from verif.shrink.failure import Failure
from verif.shrink.legality import Legality


class OutOfRuns(Exception):
    pass


class Search:
    def __init__(
        self,
        bench: Bench,
        legality: Legality,
        failure: Failure,
        first: Trial,
        last_run: int,
        on_progress: Callable[[Trial], None] = lambda trial: None,
    ) -> None:
        self.legality = legality
        self.breadth = 1
        """How many ways of making one change legal are tried."""
        self.history = [first]
        """The cases that failed alike, the simplest last."""
        self._on_progress = on_progress
        self._bench, self._failure, self._last_run = bench, failure, last_run
        self._cost = cost_of(first.case)
        self._tried: set[str] = set()

    @property
    def best(self) -> Trial:
        return self.history[-1]

    @property
    def draft(self) -> Draft:
        return self.legality.draft_of(self.best.case)

    def attempt(self, drafts: Iterable[Draft], most_runs: int | None = None) -> bool:
        """Adopts the first that is legal, simpler, and fails alike."""
        left = most_runs or self.breadth
        for draft in drafts:
            case = self.legality.case_of(draft)
            if case is None or (cost := cost_of(case)) >= self._cost:
                continue
            if case.id not in self._tried:
                self._tried.add(case.id)
                stored = self._bench.build(case)
                if stored is None or not self._failure.allows(stored):
                    continue
                if self._bench.runs >= self._last_run:
                    raise OutOfRuns
                trial = self._bench.run(stored, case)
                if self._failure.recurs_in(trial):
                    self.history.append(trial)
                    self._cost = cost
                    self._on_progress(trial)
                    return True
            if not (left := left - 1):
                break
        return False


def shorter(
    current: Callable[[], int], attempt: Callable[[int, int], bool], may_bisect: bool = True
) -> None:
    """Lowers a size: to the smallest ones at once, or else by ever smaller steps.

    `attempt` takes the old and the new size.
    """
    if any(attempt(current(), new) for new in (1, 2, 3) if new < current()) or not may_bisect:
        return
    # Powers of two keep a multiple of a block, and the remainder that a vector kernel leaves.
    step = 1 << max(current() - 1, 1).bit_length() - 1
    while step:
        old = current()
        if old - step <= 3 or not attempt(old, old - step) or current() >= old:
            step //= 2
