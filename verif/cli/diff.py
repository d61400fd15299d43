"""`opverif diff OLD NEW`"""

from argparse import Namespace
from collections import Counter, defaultdict
from pathlib import Path

from verif.cli.options import Parser, add_jobs, add_selection, selection_from
from verif.cli.stored import within_budget
from verif.core.errors import InputError, one_line
from verif.report.case_changes import Effect
from verif.report.comparison import compare
from verif.report.comparison_text import comparison_lines, total_lines
from verif.report.saved import read_report
from verif.suite.difference import ASPECTS, changes
from verif.suite.read import StoredCase, open_suite
from verif.suite.verify import require_no_strays
from verif.workers import in_batches

_KINDS = ("added", "removed", "changed")


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("old", type=Path, help="an operator's folder, or a folder of those; or a JSON report")
    add("new", type=Path, help="the suite, or the report, to compare it with")
    add_selection(parser)
    add_jobs(parser)
    add("--common", action="store_true", help="of reports: compare only the cases that both have")
    add("--all", action="store_true", help="of reports: list every change, case by case")
    add("-q", "--quiet", action="store_true", help="print only the totals, and nothing if equal")


def execute(arguments: Namespace) -> int:
    paths = arguments.old, arguments.new
    files = [path for path in paths if path.exists() and not path.is_dir()]
    folders = [path for path in paths if path.is_dir()]
    if files and folders:
        raise InputError(
            f"{files[0]} is a file and {folders[0]} is a folder: "
            "give two JSON reports, or two suites"
        )
    if files or (not folders and arguments.old.suffix == ".json"):
        return _compare_reports(arguments)
    if arguments.common or arguments.all:
        raise InputError("--common and --all are for two reports, and not for suites")
    return _compare_suites(arguments)


def _compare_reports(arguments: Namespace) -> int:
    old, new = read_report(arguments.old), read_report(arguments.new)
    comparison = compare(old, new, selection_from(arguments), only_common=arguments.common)
    if not arguments.quiet:
        print(*comparison_lines(comparison, in_full=arguments.all), sep="\n")
    elif comparison.changes or comparison.accuracy or comparison.caveats:
        print(*total_lines(comparison), sep="\n")
    return 1 if comparison.with_effect(Effect.REGRESSION) else 0


def _compare_suites(arguments: Namespace) -> int:
    selection = selection_from(arguments)
    suites = [open_suite(path, selection.ops) for path in (arguments.old, arguments.new)]
    for suite in suites:
        require_no_strays(suite)
    old, new = ({stored.id: stored for stored in suite.select()} for suite in suites)
    # Selected in either suite: a case that lost a tag or a model is changed, not removed.
    matching = selection.apply([*old.values(), *new.values()], suites[1].excludable_tags)
    either = {stored.id: stored for stored in matching}
    chosen = within_budget(arguments, selection, list(either.values()))

    totals: dict[str, Counter[str]] = defaultdict(Counter)
    chosen.sort(key=lambda stored: (stored.op, stored.id))
    pairs = [(old.get(stored.id), new.get(stored.id)) for stored in chosen]
    described = in_batches(_describe, pairs, arguments.jobs)
    for stored, (counted, lines) in zip(chosen, described, strict=True):
        if counted:
            totals[stored.op].update(counted)
        if counted and not arguments.quiet:
            print(f"{counted[0]} {stored.id}", *lines, sep="\n    ")
    for op, counts in totals.items():
        print(f"{op}: {_tally(counts)}")
    if totals:
        print(f"DIFFERENT: {len(chosen)} cases: {_tally(sum(totals.values(), Counter()))}")
    elif not arguments.quiet:
        print(f"EQUAL: {len(chosen)} cases")
    return 1 if totals else 0


def _describe(pair: tuple[StoredCase | None, StoredCase | None]) -> tuple[list[str], list[str]]:
    """The kind of difference followed by its aspects, and a line for each change."""
    old, new = pair
    if old is None or new is None:
        return ["added" if old is None else "removed"], []
    found = changes(old, new)
    lines = [one_line(f"{aspect}: {detail}") for aspect, detail in found]
    return ["changed", *{change.aspect for change in found}] if found else [], lines


def _tally(counts: Counter[str]) -> str:
    kinds = ", ".join(f"{counts[kind]} {kind}" for kind in _KINDS if counts[kind])
    aspects = ", ".join(f"{aspect} {counts[aspect]}" for aspect in ASPECTS if counts[aspect])
    return f"{kinds} ({aspects})" if aspects else kinds
