"""Proposing limits that account for the valid models which a device refused."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from verif.check.capabilities import breach
from verif.check.device_file import DeviceFile
from verif.check.examination import Judged
from verif.check.features import FEATURES
from verif.check.judge import Status, Verdict
from verif.core.dag import GRAPH
from verif.core.errors import one_line
from verif.core.toml_text import table_text, value_text
from verif.run.appending import append_tables
from verif.run.candidates import GRAPH_LIMITS, measured_limits, plain_limits
from verif.suite.read import StoredCall, StoredCase
from verif.suite.schema import Document

_OPERATORS_FOR_A_GENERAL_LIMIT = 10
_REFUSALS_FOR_A_LOST_PASS = 2
_UNUSUAL = ("dynamic_shapes", "empty_tensors", "runtime_parameters", "noncanonical_forms")


@dataclass
class _Trial:
    """The ids of a run's cases, by what the device did."""

    refused: set[str] = field(default_factory=set)
    passed: set[str] = field(default_factory=set)
    wrong: set[str] = field(default_factory=set)
    """No limit may leave out one of these."""


@dataclass
class _Candidate:
    limit: Document
    dtype: str | None
    is_measured: bool
    excluded: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The ids that it would leave out, by operator."""

    @property
    def evidence(self) -> int:
        """The refusals that it must explain: a more particular limit fits more often by chance."""
        if self.dtype and "supported" not in self.limit:
            return 3
        return 2 if self.is_measured else 1


@dataclass
class _Choice:
    candidate: _Candidate
    operators: set[str] = field(default_factory=set)
    explained: set[str] = field(default_factory=set)
    """The refused cases that no earlier choice left out."""


@dataclass(frozen=True)
class Proposal:
    tables: list[Document]
    excluded: set[str]
    refusals: int
    lost_passes: int
    refusals_left: int

    def __str__(self) -> str:
        return (
            f"added {len(self.tables)} [[limits]] tables, which leave out {self.refusals} refused "
            f"cases and {self.lost_passes} that passed; {self.refusals_left} refusals fit no limit"
        )


def append_limits(
    path: Path, verdicts: Sequence[Judged], format_name: str | None, types: Sequence[str]
) -> Proposal:
    """If the run was narrowed to some `types`, no limit speaks of others."""
    proposal = propose(verdicts, format_name, types)
    append_tables(path, "".join(table_text("limits", t) for t in proposal.tables), "[[limits]]")
    return proposal


def propose(verdicts: Sequence[Judged], format_name: str | None, types: Sequence[str]) -> Proposal:
    """From the cases of one operator, and then from the graphs that those limits leave."""
    judged = [pair for pair in verdicts if pair[1].status is not Status.UNSUPPORTED]
    cases, trial = [stored for stored, _ in judged], _trial_of(judged)
    messages = {stored.id: str(verdict.message) for stored, verdict in judged}

    def tables_from(candidates: list[_Candidate]) -> list[Document]:
        return [_table(each, trial, messages, types) for each in _choose(candidates, trial)]

    def left_out_by(tables: list[Document]) -> set[str]:
        declared = DeviceFile(limits=tables, format=format_name)
        return {stored.id for stored in cases if declared.gap(stored)}

    tables = tables_from(_candidates(cases, trial, format_name))
    excluded = left_out_by(tables)
    graphs = [stored for stored in cases if stored.is_graph and stored.id not in excluded]
    tables += (further := tables_from(_graph_candidates(graphs)))
    excluded |= left_out_by(further)
    passes = {stored.id for stored, verdict in judged if verdict.status is Status.PASS}
    counts = (excluded & trial.refused, excluded & passes, trial.refused - excluded)
    return Proposal(_merged(tables), excluded, *map(len, counts))


def _table(
    choice: _Choice, trial: _Trial, messages: Mapping[str, str], types: Sequence[str]
) -> Document:
    candidate = choice.candidate
    for_types = [candidate.dtype] if candidate.dtype else sorted(types)
    return (
        {"reason": _reason(messages[case_id] for case_id in sorted(choice.explained))}
        | ({} if _can_be_general(choice, trial) else {"operators": sorted(choice.operators)})
        | ({"for_types": for_types} if for_types else {})
        | candidate.limit
    )


def _trial_of(judged: Iterable[Judged]) -> _Trial:
    trial = _Trial()
    for stored, verdict in judged:
        if verdict.cause == "refused":
            if verdict.is_failure:
                trial.refused.add(stored.id)
        elif is_wrong(verdict):
            trial.wrong.add(stored.id)
        elif not stored.case.expects_refusal:
            trial.passed.add(stored.id)
    return trial


def is_wrong(verdict: Verdict) -> bool:
    """A waived or tolerated error counts too: it would drop out of the reports."""
    may_run = verdict.status is Status.TOLERATED and verdict.cause == "not_refused"
    return verdict.cause not in (None, "refused") and not may_run


def _candidates(
    cases: Sequence[StoredCase], trial: _Trial, format_name: str | None
) -> list[_Candidate]:
    """A graph is no evidence for one of these. But one that went wrong must not be left out."""
    groups: dict[tuple[str, str | None], list[StoredCall]] = defaultdict(list)
    for stored in cases:
        for call in stored.calls if not stored.is_graph or stored.id in trial.wrong else ():
            groups[call.op, None].append(call)
            groups[call.op, call.dtype].append(call)
    valid = [stored for stored in cases if not stored.case.expects_refusal]
    have_run = trial.passed | trial.wrong
    plain = list(plain_limits([s for s in valid if s.id in have_run], format_name))

    found: dict[tuple[str, str | None], _Candidate] = {}
    for (op, dtype), group in groups.items():
        ran = [s for s in group if s.whole.id in have_run and not s.case.expects_refusal]
        refused = [call.whole for call in group if call.whole.id in trial.refused]
        # Only a refusal of an ordinary model suggests that the operator or type is lacking.
        may_lack = not all(map(_is_unusual, refused))
        usable = (limit for limit in plain if may_lack or "supported" not in limit)
        for limit in (*usable, *measured_limits(ran, refused)):
            candidate = _Candidate(limit, dtype, is_measured=limit not in plain)
            found.setdefault((value_text(limit), dtype), candidate).excluded[op].update(
                s.whole.id for s in group if "supported" in limit or breach(limit, s, format_name)
            )
    return list(found.values())


def _graph_candidates(graphs: Sequence[StoredCase]) -> list[_Candidate]:
    found = []
    for dtype in (None, *sorted({stored.dtype for stored in graphs})):
        for limit in GRAPH_LIMITS:
            found.append(_Candidate(limit, dtype, is_measured=False))
            found[-1].excluded[GRAPH].update(
                s.id for s in graphs if dtype in (None, s.dtype) and breach(limit, s, None)
            )
    return found


def _is_unusual(stored: StoredCase) -> bool:
    return any(FEATURES[key].is_used_by(stored.case) for key in _UNUSUAL)


def _choose(candidates: list[_Candidate], trial: _Trial) -> list[_Choice]:
    """A greedy cover. What a data sheet would say comes first, and what costs passes last."""
    lacking = [each for each in candidates if "supported" in each.limit and not each.dtype]
    features = [each for each in candidates if each.limit.keys() <= FEATURES.keys()]
    rounds = (
        (lacking, False),
        *(([each for each in candidates if each.evidence <= most], False) for most in (1, 2, 3)),
        (features, True),
    )
    left = set(trial.refused)
    chosen: dict[int, _Choice] = {}
    for usable, may_lose in rounds:
        while usable and left:
            offers = ((each, _gains(each, left, trial, may_lose)) for each in usable)
            best, gains = max(offers, key=lambda offer: sum(offer[1].values()))
            if not gains:
                break
            choice = chosen.setdefault(id(best), _Choice(best))
            choice.operators.update(gains)
            choice.explained.update(*(best.excluded[op] & left for op in gains))
            left -= choice.explained
    return list(chosen.values())


def _gains(candidate: _Candidate, left: set[str], trial: _Trial, may_lose: bool) -> dict[str, int]:
    """For each operator that can take the limit, the refusals that it accounts for."""
    gains = {}
    for op, ids in candidate.excluded.items():
        gain = len(ids & left)
        if gain >= candidate.evidence:
            affordable = len(ids & trial.refused) // _REFUSALS_FOR_A_LOST_PASS if may_lose else 0
            if ids.isdisjoint(trial.wrong) and len(ids & trial.passed) <= affordable:
                gains[op] = gain
    return gains


def _can_be_general(choice: _Choice, trial: _Trial) -> bool:
    """Whether the limit is common, and would cost nothing on the other operators."""
    candidate, operators = choice.candidate, choice.operators
    others = (ids for op, ids in candidate.excluded.items() if op not in operators)
    return (
        not candidate.is_measured
        and (candidate.dtype is not None or "supported" not in candidate.limit)
        and len(operators) >= _OPERATORS_FOR_A_GENERAL_LIMIT
        and all(ids.isdisjoint(trial.wrong) and ids.isdisjoint(trial.passed) for ids in others)
    )


def _reason(messages: Iterable[str]) -> str:
    words = Counter(one_line(each.partition(": ")[2] or each, 70) for each in messages)
    return f"Refused: {words.most_common(1)[0][0]}"


def _merged(tables: list[Document]) -> list[Document]:
    """Tables that differ only in their types become one."""
    merged: dict[str, Document] = {}
    for table in tables:
        rest = {key: value for key, value in table.items() if key not in ("reason", "for_types")}
        first = merged.setdefault(f"{value_text(rest)} {'for_types' in table}", table)
        if "for_types" in table:
            first["for_types"] = sorted({*first["for_types"], *table["for_types"]})
    return list(merged.values())
