"""Plays each catalogued fault as the device, and counts how often the diagnosis names it.

Takes a suite and the selection options. A correct device and a noisy one must get no diagnosis.
"""

import sys
from collections.abc import Callable, Sequence
from functools import partial

from verif.check.judge import Outcome, Verdict, judge
from verif.check.results import answers_for
from verif.cli.options import Parser
from verif.cli.stored import add_suite, open_selected
from verif.core.data import Stream, distinct
from verif.core.errors import Refusal
from verif.diagnose.explain import diagnose
from verif.diagnose.findings import Finding
from verif.ops import operator_named
from verif.suite.read import StoredCase
from verif.workers import LocalExecutor, Lost, available_cores

TARGET = 0.95
Device = Callable[[StoredCase], Outcome | None]
"""None stands for the right outcome."""


def play(format_name: str | None, cases: Sequence[StoredCase]) -> tuple[int, list[str], list[str]]:
    """For one operator: how many faults failed a case, those not named, and false diagnoses."""
    right = {stored.id: _right(stored, format_name) for stored in cases}

    def findings(device: Device) -> tuple[Finding, ...] | None:
        played = dict(right)
        for stored in cases:
            if (outcome := device(stored)) is not None:
                verdict = judge(stored.case, outcome, answers_for(stored, format_name))
                played[stored.id] = outcome, verdict
        verdicts = [(stored, played[stored.id][1]) for stored in cases]
        diagnosis = diagnose(verdicts, lambda stored: played[stored.id][0], format_name, None, str)
        return diagnosis.findings if diagnosis.patterns else None

    shown, missed = 0, []
    for fault in operator_named(cases[0].op).faults:

        def faulty(stored: StoredCase, fault=fault) -> Outcome | None:
            possible = not (format_name and fault.exemption(stored.case.dtype, format_name))
            if possible and fault.reaches(stored.case):
                return fault.outcome(stored.case, stored.operands())
            return None

        if (found := findings(faulty)) is not None:
            shown += 1
            if not found or fault.name not in (found[0].fault, *found[0].indistinguishable):
                missed.append(
                    f"{fault.name} was taken for {found[0].fault if found else 'nothing'}"
                )
    innocent = {"a correct device": lambda stored: None, "noise": _noise}
    false = [
        f"{name} was taken for {f.fault}"
        for name in innocent
        for f in findings(innocent[name]) or ()
    ]
    return shown, missed, false


def _right(stored: StoredCase, format_name: str | None) -> tuple[Outcome, Verdict]:
    answers = list(answers_for(stored, format_name))
    outcome = [output.values for output in answers[0].outputs] if answers else Refusal()
    return outcome, judge(stored.case, outcome, answers)


def _noise(stored: StoredCase) -> Outcome:
    return [distinct(spec, Stream(0, f"noise/{stored.id}")) for spec in stored.case.outputs]


def main() -> int:
    parser = Parser(description=__doc__)
    add_suite(parser)
    _, selection, cases = open_selected(parser.parse_args())
    groups = [[s for s in cases if s.op == op] for op in sorted({stored.op for stored in cases})]
    task = partial(play, selection.formats[0] if selection.formats else None)
    played = wrong = false_alarms = 0
    for group, result in LocalExecutor(available_cores()).map(task, groups, 3600):
        if isinstance(result, Lost):
            sys.exit(f"{group[0].op}: {result.reason}")
        shown, missed, false = result
        played, wrong, false_alarms = played + shown, wrong + len(missed), false_alarms + len(false)
        for line in missed + false:
            print(f"{group[0].op}: {line}")
    print(f"named {played - wrong} of {played} faults; {false_alarms} false diagnoses")
    return 0 if played and played - wrong >= TARGET * played and not false_alarms else 1


if __name__ == "__main__":
    sys.exit(main())
