"""Going on when a witness crashes, hangs or cannot be loaded. Only our own code may stop a run."""

import traceback
from collections import Counter, defaultdict

from verif.core.case import Case
from verif.core.errors import VerifError, one_line
from verif.devices import WITNESSES, Runtime
from verif.generate.build import BuiltCase
from verif.generate.witness import Testimony, witness
from verif.suite.manifest import CRASHED
from verif.workers import Lost, activity

_STRIKE_LIMIT = 10
_STRIKES_PER_HANG = 5
_HOPELESS_OPERATORS = 3
_NOT_RUN = "not run, since it had died or hung on the cases before"


def guarded_witness(built: BuiltCase, format_name: str) -> Testimony:
    """In a worker. If that is lost meanwhile, `Lost.activity` is the format."""
    try:
        with activity(format_name):
            return witness(built, format_name)
    except Exception as error:
        callers = (frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__))
        if Runtime.run.__code__ not in callers:
            raise
        kind = "cannot be loaded" if isinstance(error, ImportError) else type(error).__name__
        return crash_testimony(format_name, f"{kind}: {one_line(error)}")


def crash_testimony(format_name: str, detail: str) -> Testimony:
    return Testimony(WITNESSES[format_name].name, CRASHED, detail)


class Losses:
    """The workers that a run has lost, and hence the witnesses that each case must go without.

    Each loss costs a new worker or a whole time-out. So a witness that is lost again and again is
    left out for the rest of that operator, and one that has never answered for the whole run.
    """

    def __init__(self) -> None:
        self._crashes = defaultdict[str, dict[str, str]](dict)
        """By case id and format, what happened."""
        self._unexplained: set[str] = set()
        self._strikes = Counter[str]()
        """By format, since its witness last answered."""
        self._abandoned = defaultdict[str, set[str]](set)
        """Operators, by format."""
        self._answered: set[str] = set()

    def excuses(self, case: Case) -> dict[str, str]:
        """By format, why the witness is not to run this case."""
        abandoned = {
            name: _NOT_RUN
            for name, ops in self._abandoned.items()
            if case.op in ops or (len(ops) >= _HOPELESS_OPERATORS and name not in self._answered)
        }
        return abandoned | self._crashes.get(case.id, {})

    def note_answer(self, format_name: str) -> None:
        self._answered.add(format_name)
        self._strikes[format_name] = 0

    def note_loss(self, case: Case, lost: Lost) -> None:
        """Raises an error if it is no use to try the case again."""
        if (format_name := lost.activity) is None:
            # A runtime may have damaged the worker earlier, so one death is not yet our fault.
            if lost.timed_out or case.id in self._unexplained:
                raise VerifError(f"{case.id}: {lost.reason}")
            self._unexplained.add(case.id)
            return
        self._crashes[case.id][format_name] = lost.reason
        self._strikes[format_name] += _STRIKES_PER_HANG if lost.timed_out else 1
        if self._strikes[format_name] >= _STRIKE_LIMIT:
            self._abandoned[format_name].add(case.op)
