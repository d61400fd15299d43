"""From a device's outcomes to the verdicts that a report shows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from verif.check.accuracy import accuracy_of, followed_reading
from verif.check.device_file import DeviceFile
from verif.check.effort import Effort, effort_of, shows_work
from verif.check.judge import Outcome, Status, Verdict, judge, stored_form
from verif.check.proof import has_run, kind_of, unproven
from verif.check.statistics import STATISTICS
from verif.check.tolerance import Grounds, can_be_tolerated, tolerate
from verif.check.waivers import waive
from verif.core.answer import Answer
from verif.core.errors import Refusal, require_known
from verif.suite.read import StoredCase, Suite

Judged = tuple[StoredCase, Verdict]
OutcomeOf = Callable[[StoredCase], Outcome | Verdict]
"""What the device did or, where that is unknown, the verdict on that."""


@dataclass(frozen=True)
class Terms:
    """What a device is held to."""

    format: str | None = None
    answer: str | None = None
    """A case that has this answer is held to it, with no tolerance but the device file's."""
    declared: DeviceFile = field(default_factory=DeviceFile)
    strict: bool = False

    def answers(self, stored: StoredCase) -> Iterator[Answer]:
        """Those that pass, read one at a time."""
        names = [self.answer] if self.holds(stored) else stored.answer_names(self.format)
        return (stored.answer(str(name)) for name in names)

    def grounds(self, stored: StoredCase) -> Grounds:
        is_held = self.holds(stored)
        return Grounds(
            self.format,
            stored.operands(),
            list(self.answers(stored)),
            tolerated=[] if is_held else stored.tolerated_answers(self.format),
            own=self.declared.tolerances,
            is_exacting=is_held,
        )

    def require_answer(self, suite: Suite, selected: Iterable[StoredCase]) -> None:
        """Some case of the suite must have it. One that is rerun on its own need not."""
        if self.answer is not None and not any(map(self.holds, selected)):
            known = {name for stored in suite.whole().select() for name in self._nameable(stored)}
            require_known("answer", self.answer, known)

    def holds(self, stored: StoredCase) -> bool:
        """Whether the case has the answer that it would be held to."""
        return self.answer in self._nameable(stored)

    def _nameable(self, stored: StoredCase) -> list[str]:
        if self.format is None:
            return [entry["name"] for entry in stored.document["answers"]]
        return stored.answer_names(self.format)


@dataclass(frozen=True)
class Examination:
    verdicts: list[Judged]
    has_computed: bool
    """Whether the device got something right that takes computing."""


def examine(
    cases: Sequence[StoredCase],
    outcome_of: OutcomeOf,
    terms: Terms,
    others: Iterable[StoredCase] = (),
) -> Examination:
    """`others` are unselected cases that have results. They get no verdict, but can prove one."""
    judged = [(stored, _verdict_within_claims(stored, outcome_of, terms)) for stored in cases]
    refusals = {s.id: kind_of(s) for s, v in judged if s.case.expects_refusal and _is_right(v)}
    proven = {kind_of(stored) for stored, verdict in judged if has_run(stored, verdict)}
    right = [stored for stored, verdict in judged if _is_right(verdict)]
    wanted = set(refusals.values()) - proven
    for stored in (each for each in others if kind_of(each) in wanted):
        verdict = _verdict_within_claims(stored, outcome_of, terms)
        if has_run(stored, verdict):
            proven.add(kind_of(stored))
        if _is_right(verdict) and effort_of(stored) >= Effort.COPYING:
            right.append(stored)
            wanted.remove(kind_of(stored))

    verdicts = []
    for stored, verdict in judged:
        if (
            stored.id in refusals
            and verdict.status is Status.PASS
            and kind_of(stored) not in proven
        ):
            verdict = unproven(stored, verdict)
        verdicts.append((stored, waive(terms.declared.waivers, stored.case, verdict, terms.strict)))
    return Examination(verdicts, shows_work(right, cases))


def verdict_on(stored: StoredCase, outcome: Outcome, terms: Terms) -> Verdict:
    """Of one case on its own, before any waiver."""
    case, answers = stored.case, terms.answers(stored)
    first = next(answers, None)
    verdict = judge(case, outcome, chain([first] if first else [], answers))
    if can_be_tolerated(verdict):
        verdict = tolerate(verdict, case, outcome, terms.grounds(stored))
    if first and not isinstance(outcome, Refusal) and verdict.cause in (None, "values", STATISTICS):
        outputs = [stored_form(*pair) for pair in zip(outcome, case.outputs, strict=True)]
        fits_first = verdict.status is Status.PASS and verdict.answer == first.name
        if not fits_first and (others := stored.other_readings(terms.format)):
            first = followed_reading(case, outputs, [first, *others])
        verdict = replace(verdict, accuracy=accuracy_of(case, outputs, first))
    return verdict


def _verdict_within_claims(stored: StoredCase, outcome_of: OutcomeOf, terms: Terms) -> Verdict:
    if gap := terms.declared.gap(stored):
        return Verdict(Status.UNSUPPORTED, message=gap)
    outcome = outcome_of(stored)
    return outcome if isinstance(outcome, Verdict) else verdict_on(stored, outcome, terms)


def _is_right(verdict: Verdict) -> bool:
    """A device file's tolerance can be wide enough for garbage."""
    is_garbage = any(mismatch.garbage for mismatch in verdict.mismatches)
    return verdict.status in (Status.PASS, Status.TOLERATED) and not is_garbage
