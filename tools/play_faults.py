"""Plays each catalogued fault as the device, and counts how often the diagnosis names it.

Takes a suite and the selection options. A correct device and a noisy one must get no diagnosis.
With --withhold, the diagnosis may not use the catalogue, and must describe the faults instead.
"""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from verif.check.examination import Terms, verdict_on
from verif.check.gravity import Gravity
from verif.check.judge import Outcome, Verdict
from verif.cli import guarded
from verif.cli.options import Parser
from verif.cli.stored import add_suite, open_selected
from verif.core.data import Stream, distinct
from verif.core.errors import Refusal
from verif.core.fault import Fault
from verif.diagnose.explain import diagnose
from verif.diagnose.findings import Diagnosis, Group
from verif.diagnose.grouping.wrong_results import UNPATTERNED
from verif.ops import operator_named, typed
from verif.suite.read import StoredCase
from verif.workers import LocalExecutor, Lost, available_cores

NAMED, DESCRIBED = 0.95, 0.5
"""The targets: with the catalogue, and without it for the faults that give wrong results."""
WRONG_RESULTS = (Gravity.GARBAGE, Gravity.WRONG_SHAPE, Gravity.NEAR_MISS)
Device = Callable[[StoredCase], Outcome | None]
"""None stands for the right outcome."""


@dataclass
class Score:
    tally: Counter[str] = field(default_factory=Counter)
    lines: list[str] = field(default_factory=list)


def play(format_name: str | None, withholds: bool, cases: Sequence[StoredCase]) -> Score:
    """For one operator."""
    terms = Terms(format_name, strict=withholds)
    right = {stored.id: _right(stored, terms) for stored in cases}

    def diagnosis_of(device: Device) -> Diagnosis:
        played = dict(right)
        for stored in cases:
            if (outcome := device(stored)) is not None:
                played[stored.id] = outcome, verdict_on(stored, outcome, terms)
        verdicts = [(stored, played[stored.id][1]) for stored in cases]
        return diagnose(
            verdicts,
            lambda stored: played[stored.id][0],
            terms,
            lambda operator: () if withholds else operator.catalogue,
        )

    replayable = {stored.id: typed(stored.case) for stored in cases}

    def faulty(fault: Fault, stored: StoredCase) -> Outcome | None:
        possible = not (format_name and fault.exemption(stored.case.dtype, format_name))
        if possible and fault.reaches(replayable[stored.id]):
            return fault.outcome(replayable[stored.id], stored.operands())
        return None

    score = Score()
    for fault in operator_named(cases[0].op).catalogue:
        if (found := diagnosis_of(partial(faulty, fault))).patterns:
            (_score_description if withholds else _score_name)(fault, found, score)
    for name, device in (("a correct device", lambda stored: None), ("noise", _noise)):
        found = diagnosis_of(device)
        described = (g.title for g in found.groups if g.gravity in WRONG_RESULTS and _describes(g))
        for claim in (*(finding.fault for finding in found.findings), *described):
            score.tally["false diagnoses"] += 1
            score.lines.append(f"{name} was taken for: {claim}")
    return score


def _score_name(fault: Fault, found: Diagnosis, score: Score) -> None:
    explained = Counter[str]()
    for finding in found.findings:  # Failures and tolerated cases together.
        explained[finding.fault] += len(finding.cases)
    best = max(found.findings, key=lambda finding: explained[finding.fault], default=None)
    score.tally["faults"] += 1
    if best and fault.name in (best.fault, *best.indistinguishable):
        score.tally["named"] += 1
        score.tally["named tentatively"] += best.tentative
    else:
        score.lines.append(f"{fault.name} was taken for {best.fault if best else 'nothing'}")


def _score_description(fault: Fault, found: Diagnosis, score: Score) -> None:
    """One group must hold most of the fault's failures, and say something about them."""
    group = max(found.groups, key=lambda group: len(group.cases))
    is_described = 2 * len(group.cases) > sum(len(each.cases) for each in found.groups)
    is_described = is_described and _describes(group)
    kind = "faults" if group.gravity in WRONG_RESULTS else "faults in refusing"
    score.tally[kind] += 1
    score.tally[f"described {kind}"] += is_described
    score.tally["by a replay"] += is_described and kind == "faults" and bool(group.faults)
    said = "; ".join(filter(None, [group.title, group.rule, *group.details]))
    score.lines.append(f"{'+' if is_described else '-'} {fault.explanation} => {said}")


def _describes(group: Group) -> bool:
    if group.gravity is Gravity.MISSING_FEATURE:
        return str(group.rule).startswith(("every model", "no model"))
    return group.title not in UNPATTERNED.values()


def _right(stored: StoredCase, terms: Terms) -> tuple[Outcome, Verdict]:
    answers = stored.answers(terms.format)
    outcome = answers[0].values if answers else Refusal()
    return outcome, verdict_on(stored, outcome, terms)


def _noise(stored: StoredCase) -> Outcome:
    return [distinct(spec, Stream(0, f"noise/{stored.id}")) for spec in stored.case.outputs]


def main() -> int:
    parser = Parser(description=__doc__)
    add_suite(parser)
    parser.add_argument("--withhold", action="store_true", help="diagnose without the catalogue")
    arguments = parser.parse_args()
    _, selection, cases = open_selected(arguments)
    groups = [[s for s in cases if s.op == op] for op in sorted({stored.op for stored in cases})]
    task = partial(play, selection.formats[0] if selection.formats else None, arguments.withhold)
    total = Counter[str]({"false diagnoses": 0})
    for group, score in LocalExecutor(available_cores()).map(task, groups, 3600):
        if isinstance(score, Lost):
            sys.exit(f"{group[0].op}: {score.reason}")
        total.update(score.tally)
        for line in score.lines:
            print(f"{group[0].op}: {line}", flush=True)
    print(", ".join(f"{count} {what}" for what, count in sorted(total.items())))
    hits, target = ("described faults", DESCRIBED) if arguments.withhold else ("named", NAMED)
    is_met = total["faults"] and total[hits] >= target * total["faults"]
    return 0 if is_met and not total["false diagnoses"] else 1


if __name__ == "__main__":
    sys.exit(guarded(main))
