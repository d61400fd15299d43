"""What `diff` prints for two reports."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from verif.check.gravity import Gravity
from verif.check.judge import Status
from verif.core.errors import listing, one_line
from verif.report.case_changes import Change, Effect
from verif.report.comparison import Comparison
from verif.report.saved import SavedCase, SavedGroup, SavedReport
from verif.report.wording import GRAVITY_WORDS, counted

_DETAILED_GROUPS = 12
_BRIEF_GROUPS = 30
_ACCURACY_ROWS = 12
_NAMES = 4
_NOUNS = {
    Effect.REGRESSION: ("regression", "regressions"),
    Effect.FIX: ("fix", "fixes"),
    Effect.OTHER: ("other change", "other changes"),
}


@dataclass(frozen=True)
class _Bundle:
    """Changes that are told together: those in one group of a report, or else of one kind."""

    changes: Sequence[Change]
    group: SavedGroup | None

    @property
    def gravity(self) -> Gravity | None:
        new = self.changes[0].new
        if not (new and new.gravity):
            return None
        return self.group.gravity if self.group else new.gravity

    @property
    def is_tolerated(self) -> bool:
        new = self.changes[0].new
        return new is not None and new.status is Status.TOLERATED

    @property
    def label(self) -> str:
        if self.is_tolerated:
            return "tolerated"
        return GRAVITY_WORDS[self.gravity] if self.gravity else "not shown to work"

    @property
    def order(self) -> tuple[bool, int, int]:
        """Failures by gravity, then cases that lost their result, then tolerated ones."""
        rank = self.gravity.rank if self.gravity else len(Gravity)
        return self.is_tolerated, rank, -len(self.changes)


def comparison_lines(comparison: Comparison, *, in_full: bool) -> Iterator[str]:
    yield f"old: {_identity(comparison.old)}"
    yield f"new: {_identity(comparison.new)}"
    yield ""
    yield from _regression_lines(comparison, in_full)
    # What a fix mended is a group of the old report.
    for effect, groups in ((Effect.FIX, comparison.old.groups), (Effect.OTHER, ())):
        if changes := comparison.with_effect(effect):
            yield _counted(len(changes), effect)
            bundles = sorted(_bundles(changes, groups), key=lambda bundle: -len(bundle.changes))
            yield from _brief_lines(bundles, in_full)
            yield ""
    yield from _accuracy_lines(comparison, in_full)
    yield from _closing_lines(comparison)


def total_lines(comparison: Comparison) -> Iterator[str]:
    by_op: dict[str, list[Change]] = defaultdict(list)
    for change in comparison.changes:
        by_op[change.case.op].append(change)
    yield from (f"{op}: {', '.join(_tally(changes))}" for op, changes in sorted(by_op.items()))
    yield from _closing_lines(comparison)


def _closing_lines(comparison: Comparison) -> Iterator[str]:
    yield from (f"note: {caveat}" for caveat in comparison.caveats)
    totals = _tally(comparison.changes)
    if comparison.accuracy:
        totals.append(f"{counted(len(comparison.accuracy), 'change')} of accuracy")
    cases = counted(comparison.cases, "case")
    if not totals:
        yield f"EQUAL: {cases}"
    else:
        word = "WORSE" if comparison.with_effect(Effect.REGRESSION) else "NO WORSE"
        yield f"{word}: {cases}: {', '.join(totals)}"


def _identity(report: SavedReport) -> str:
    document, record = report.document, report.record
    device = " ".join(filter(None, [document["device"], record.get("device_version")]))
    facts = [device, document["format"], record.get("date"), record.get("selection")]
    facts.append(f"{document['verdict'].upper()} on {counted(len(report.cases), 'case')}")
    return one_line(f"{report.path}: {', '.join(filter(None, facts))}", 1000)


def _regression_lines(comparison: Comparison, in_full: bool) -> Iterator[str]:
    if not (changes := comparison.with_effect(Effect.REGRESSION)):
        return
    bundles = sorted(_bundles(changes, comparison.new.groups), key=lambda bundle: bundle.order)
    regressions = _counted(len(changes), Effect.REGRESSION)
    yield from (f"{regressions} in {counted(len(bundles), 'group')}, gravest first", "")
    detailed = len(bundles) if in_full else _DETAILED_GROUPS
    for number, bundle in enumerate(bundles[:detailed], 1):
        yield f"{number}. {_heading(bundle)}"
        yield from (f"    {line}" for line in _details(bundle, comparison.new, in_full))
        yield ""
    if rest := bundles[detailed:]:
        yield "The others in brief; --all gives the details"
        yield from _brief_lines(rest, in_full)
        yield ""


def _details(bundle: _Bundle, report: SavedReport, in_full: bool) -> Iterator[str]:
    if bundle.group:
        if bundle.group.rule:
            yield f"which: {one_line(bundle.group.rule)}"
        for words, count in Counter(map(_transition, bundle.changes)).most_common():
            yield f"{count} of them: {words}"
    first = bundle.changes[0]
    yield f"{'smallest' if bundle.group else 'such as'}: {first.case.id}"
    for label, case in (("old", first.old), ("new", first.new)):
        if case and (text := "; ".join(filter(None, [case.message, case.remark]))):
            yield f"    {label}: {one_line(text)}"
    if first.new is None:
        yield "--common leaves out the cases that only one report has"
    elif command := report.rerun(first.case.id):
        yield f"rerun: {one_line(command, 4000)}"
    if in_full:
        yield from map(_case_line, bundle.changes)


def _brief_lines(bundles: Sequence[_Bundle], in_full: bool) -> Iterator[str]:
    shown = bundles if in_full else bundles[:_BRIEF_GROUPS]
    for bundle in shown:
        yield f"  {_heading(bundle)}"
        if in_full:
            yield from (f"    {_case_line(change)}" for change in bundle.changes)
        else:
            yield f"    {listing([change.case.id for change in bundle.changes], 1)}"
    if unshown := len(bundles) - len(shown):
        yield f"  ... and {counted(unshown, 'more group')}, which --all lists"


def _accuracy_lines(comparison: Comparison, in_full: bool) -> Iterator[str]:
    for heading, is_worse in (("Less accurate", True), ("More accurate", False)):
        if not (rows := [row for row in comparison.accuracy if row.is_worse is is_worse]):
            continue
        yield heading
        shown = rows if in_full else rows[:_ACCURACY_ROWS]
        for row in shown:
            yield f"  {row.op} {row.dtype}: {', '.join(figure.text for figure in row.figures)}"
        if unshown := len(rows) - len(shown):
            yield f"  ... and {unshown} more, which --all lists"
        yield ""
    for report in (comparison.old, comparison.new):
        if "accuracy" not in report.document:
            yield f"Accuracy is not compared: {report.path} is of a format without it"
    if rows_left := comparison.incomparable_rows:
        yield f"Accuracy is not compared in {counted(rows_left, 'row')}, of other cases or data"


def _bundles(changes: Sequence[Change], groups: Sequence[SavedGroup]) -> list[_Bundle]:
    left = {change.case.id: change for change in changes}
    bundles = []
    for group in groups:
        if members := [left.pop(case_id) for case_id in group.cases if case_id in left]:
            bundles.append(_Bundle(members, group))
    by_kind: dict[tuple[str, Gravity | None], list[Change]] = defaultdict(list)
    for change in left.values():
        is_regression = change.effect is Effect.REGRESSION
        by_kind[_transition(change), change.case.gravity if is_regression else None].append(change)
    return bundles + [_Bundle(members, None) for members in by_kind.values()]


def _heading(bundle: _Bundle) -> str:
    operators = listing(sorted({change.case.op for change in bundle.changes}), _NAMES)
    title = _transition(bundle.changes[0])
    effect = bundle.changes[0].effect
    if bundle.group:
        title = f"{'was: ' if effect is Effect.FIX else ''}{one_line(bundle.group.title)}"
    label = f"[{bundle.label}] " if effect is Effect.REGRESSION else ""
    return f"{label}{operators}: {title} ({counted(len(bundle.changes), 'case')})"


def _case_line(change: Change) -> str:
    return f"{change.case.id}: {_transition(change)}"


def _transition(change: Change) -> str:
    return ", ".join(filter(None, [f"{_state(change.old)} -> {_state(change.new)}", change.how]))


def _state(case: SavedCase | None) -> str:
    if case is None:
        return "not in the report"
    if case.has_stale_waiver:
        return "pass (its waiver is stale)"
    return f"{case.status} ({case.cause})" if case.gravity else case.status


def _tally(changes: Sequence[Change]) -> list[str]:
    counts = Counter(change.effect for change in changes)
    return [_counted(counts[effect], effect) for effect in Effect if counts[effect]]


def _counted(number: int, effect: Effect) -> str:
    one, several = _NOUNS[effect]
    return f"{number} {one if number == 1 else several}"
