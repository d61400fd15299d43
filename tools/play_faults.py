"""Plays each catalogued fault as the device, and counts how often the diagnosis names it.

Takes a suite and the selection options. A correct device and a noisy one must get no diagnosis.
"""

import sys
from collections.abc import Callable, Sequence
from functools import partial

from verif.check.examination import Terms, verdict_on
from verif.check.judge import Outcome, Verdict
from verif.cli.options import Parser
from verif.cli.stored import add_suite, open_selected
from verif.core.data import Stream, distinct
from verif.core.errors import Refusal
from verif.diagnose.explain import diagnose
from verif.diagnose.findings import Finding
from verif.ops import operator_named, typed
from verif.suite.read import StoredCase
from verif.workers import LocalExecutor, Lost, available_cores

TARGET = 0.95
Device = Callable[[StoredCase], Outcome | None]
"""None stands for the right outcome."""


def play(format_name: str | None, cases: Sequence[StoredCase]) -> tuple[int, list[str], list[str]]:
    """For one operator: how many faults failed a case, those not named, and false diagnoses."""
    terms = Terms(format_name)
    right = {stored.id: _right(stored, terms) for stored in cases}

    def findings(device: Device) -> tuple[Finding, ...] | None:
        played = dict(right)
        for stored in cases:
            if (outcome := device(stored)) is not None:
                verdict = verdict_on(stored, outcome, terms)
                played[stored.id] = outcome, verdict
        verdicts = [(stored, played[stored.id][1]) for stored in cases]
        diagnosis = diagnose(verdicts, lambda stored: played[stored.id][0], terms)
        return diagnosis.findings if diagnosis.patterns else None

    replayable = {stored.id: typed(stored.case) for stored in cases}
    shown, missed = 0, []
    for fault in operator_named(cases[0].op).catalogue:

        def faulty(stored: StoredCase, fault=fault) -> Outcome | None:
            possible = not (format_name and fault.exemption(stored.case.dtype, format_name))
            if possible and fault.reaches(replayable[stored.id]):
                return fault.outcome(replayable[stored.id], stored.operands())
            return None

        if (found := findings(faulty)) is not None:
            shown += 1
            best = max(found, key=lambda finding: _explained(found, finding.fault), default=None)
            if not best or fault.name not in (best.fault, *best.indistinguishable):
                missed.append(f"{fault.name} was taken for {best.fault if best else 'nothing'}")
    innocent = {"a correct device": lambda stored: None, "noise": _noise}
    false = [
        f"{name} was taken for {f.fault}"
        for name in innocent
        for f in findings(innocent[name]) or ()
    ]
    return shown, missed, false


def _explained(findings: Sequence[Finding], fault: str) -> int:
    """Failures and tolerated cases together."""
    return sum(len(finding.cases) for finding in findings if finding.fault == fault)


def _right(stored: StoredCase, terms: Terms) -> tuple[Outcome, Verdict]:
    answers = stored.answers(terms.format)
    outcome = answers[0].values if answers else Refusal()
    return outcome, verdict_on(stored, outcome, terms)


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
