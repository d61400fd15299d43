"""One operator's passes and failures, and what each fault does with them when replayed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import islice, zip_longest

from verif.check.examination import Judged, OutcomeOf, Terms
from verif.check.judge import Status, Verdict, fits
from verif.check.statistics import STATISTICS
from verif.core.answer import Answer
from verif.core.case import Case
from verif.core.dtypes import Arrays
from verif.core.errors import Refusal
from verif.core.fault import Fault
from verif.diagnose.resemblance import Failure, Resemblance
from verif.ops import typed
from verif.suite.read import StoredCase

_REPLAYABLE = ("values", STATISTICS, "shape", "refused", "not_refused")


class Evidence:
    def __init__(
        self,
        failed: Sequence[Judged],
        verdicts: Sequence[Judged],
        outcome_of: OutcomeOf,
        terms: Terms,
    ) -> None:
        """`failed` are those of the verdicts that are to be explained."""
        self._outcome_of, self._terms = outcome_of, terms
        self.failures = _varied((s, v) for s, v in failed if v.cause in _REPLAYABLE)
        self.passes = _varied((s, v) for s, v in verdicts if v.status is Status.PASS)
        self.refused = {stored.id for stored, verdict in verdicts if verdict.cause == "refused"}
        self._replays: dict[tuple[str, str], Resemblance] = {}
        self._stored = {stored.id: stored for stored, _ in verdicts}
        self._load = lru_cache(maxsize=128)(self._read)
        self._case = cache(lambda case_id: typed(self._stored[case_id].case))

    def case(self, stored: StoredCase) -> Case:
        return self._case(stored.id)

    def tells(self, failed: StoredCase, match: Resemblance) -> bool:
        """Whether few other faults would match as well.

        Nothing blurs integer arithmetic, so there the true fault would match exactly.
        """
        failure, specs = self._load(failed.id, True)[2], failed.case.outputs
        is_blurred = any(spec.dtype.is_float or spec.quantization for spec in specs)
        is_sharp = is_blurred or match is Resemblance.IDENTICAL
        return failure is not None and not failure.is_commonplace and is_sharp

    def reaches(self, fault: Fault, stored: StoredCase) -> bool:
        return fault.reaches(self._case(stored.id))

    def resemblance(self, fault: Fault, failed: StoredCase) -> Resemblance:
        key = fault.name, failed.id
        if key not in self._replays:
            self._replays[key] = Resemblance.SILENT
            if self.reaches(fault, failed):
                operands, _, failure = self._load(failed.id, True)
                if failure:
                    outcome = fault.outcome(self._case(failed.id), operands)
                    self._replays[key] = failure.resemblance(outcome)
        return self._replays[key]

    def is_mostly_wrong(self, unexplained: Sequence[StoredCase]) -> bool:
        """Whether over half of the valid models that the device ran are among these.

        Any device gets an empty output right.
        """

        def ran(cases: Iterable[StoredCase]) -> int:
            valid = (s for s in cases if not s.case.expects_refusal and s.case.output_elements)
            return sum(stored.id not in self.refused for stored in valid)

        return 2 * ran(unexplained) > ran([*self.passes, *self.failures])

    def contradicts(self, fault: Fault, passed: StoredCase) -> bool:
        """Whether the fault would have failed a case that the device passed."""
        operands, answers, _ = self._load(passed.id, False)
        outcome = fault.outcome(self._case(passed.id), operands)
        # Faults are replayed in exact arithmetic, which a format's own answer may reject anyway.
        views = (answers, passed.answers(None))
        return not any(fits(passed.case, outcome, view) for view in views)

    def ran_despite(self, fault: Fault, limit: int) -> bool:
        """Whether the device ran, rightly or not, a case that the fault would have refused."""
        ran = (s for s in (*self.passes, *self.failures) if s.id not in self.refused)
        reached = islice((stored for stored in ran if self.reaches(fault, stored)), limit)
        outcomes = (fault.outcome(self._case(each.id), each.operands()) for each in reached)
        return any(isinstance(outcome, Refusal) for outcome in outcomes)

    def _read(self, case_id: str, failed: bool) -> tuple[Arrays, list[Answer], Failure | None]:
        stored = self._stored[case_id]
        operands, answers = stored.operands(), list(self._terms.answers(stored))
        outcome = self._outcome_of(stored) if failed else None
        if outcome is None or isinstance(outcome, Verdict):
            return operands, answers, None
        return operands, answers, Failure(stored.case, operands, outcome, answers)


def is_large(stored: StoredCase) -> bool:
    return stored.case.elements > 4000


def _varied(verdicts: Iterable[Judged]) -> list[StoredCase]:
    """Ordered so that any first few hold each type and cause, unlike cases, and no large one."""
    groups: dict[object, list[StoredCase]] = defaultdict(list)
    for stored, verdict in verdicts:
        groups[stored.dtype, verdict.cause].append(stored)
    for group in groups.values():
        group.sort(key=lambda stored: (is_large(stored), stored.files["case.json"]))
    return [stored for row in zip_longest(*groups.values()) for stored in row if stored]
