"""What changed between two reports, for a nightly gate."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass

from verif.core.errors import InputError, listing, one_line
from verif.core.selection import Selection
from verif.report.accuracy_changes import AccuracyChange, accuracy_changes
from verif.report.case_changes import Change, Effect, change_of
from verif.report.saved import SavedCase, SavedReport


@dataclass(frozen=True)
class Comparison:
    old: SavedReport
    new: SavedReport
    cases: int
    changes: Sequence[Change]
    accuracy: Sequence[AccuracyChange]
    incomparable_rows: int
    """Of the accuracy datasheets."""
    caveats: Sequence[str]
    """How the two runs differ in more than their results."""

    def with_effect(self, effect: Effect) -> list[Change]:
        return [change for change in self.changes if change.effect is effect]


def compare(
    old: SavedReport, new: SavedReport, selection: Selection, *, only_common: bool = False
) -> Comparison:
    chosen = _selected(old, new, selection, only_common)
    ops = {case.op for case in chosen.values()}
    digests = old.document["suite"], new.document["suite"]
    shared = ops & digests[0].keys() & digests[1].keys()
    other_suite = {op for op in shared if digests[0][op] != digests[1][op]}
    has_same_answers = all(old.document[key] == new.document[key] for key in ("format", "answer"))
    same_data = shared - other_suite if has_same_answers else set()

    changes = (
        change_of(case.id, old, new, has_same_data=case.op in same_data) for case in chosen.values()
    )
    accuracy, incomparable = accuracy_changes(old, new, chosen.keys(), same_data)
    caveats = [one_line(caveat, 1000) for caveat in _caveats(old, new, other_suite)]
    return Comparison(
        old, new, len(chosen), list(filter(None, changes)), accuracy, incomparable, caveats
    )


def _selected(
    old: SavedReport, new: SavedReport, selection: Selection, only_common: bool
) -> dict[str, SavedCase]:
    needing_a_suite = {
        "--tag": selection.tags,
        "--exclude-tag": selection.excluded_tags,
        "--budget": selection.budget,
    }
    for option, value in needing_a_suite.items():
        if value:
            raise InputError(
                f"{option} needs facts that a report does not hold: "
                "select by --op, --dtype, --filter or --shard, or use --common"
            )
    common = old.cases.keys() & new.cases.keys()
    if not common:
        raise InputError(f"{old.path} and {new.path} have no case in common")
    matching = selection.apply([*old.cases.values(), *new.cases.values()])
    chosen = {case.id: case for case in matching if case.id in common or not only_common}
    if not chosen:
        raise InputError("the selection matches no case that both reports have")
    return dict(sorted(chosen.items()))


def _caveats(old: SavedReport, new: SavedReport, other_suite: Set[str]) -> Iterator[str]:
    if other_suite:
        operators = listing(sorted(other_suite), 4)
        yield f"the suites differ in {operators}: a case may have other data under the same id"
    before, after = _terms(old), _terms(new)
    for name, term in before.items():
        if after.get(name, term) != term:
            yield f"the {name} differs: {term or 'none'} -> {after[name] or 'none'}"
    if old.document.get("tolerances", []) != new.document.get("tolerances", []):
        yield "the device file's tolerances differ"
    if old.record and new.record and new.record["date"] < old.record["date"]:
        yield f"{new.path} was made before {old.path}: the older report comes first"


def _terms(report: SavedReport) -> dict[str, str | None]:
    """Those that its format records."""
    document = report.document
    terms = {
        "device": document["device"],
        "format": document["format"],
        "required answer": document["answer"],
        "strictness": "--strict" if report.strict else None,
        "release that judged": document["version"],
    }
    if report.record:
        file = report.record["device_file"]
        terms["device file"] = file and f"{file['name']} ({file['sha256'][:8]})"
    return terms
