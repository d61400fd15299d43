"""The arguments of every command that takes a suite."""

from argparse import Namespace
from pathlib import Path

from verif.cli.options import Parser, add_selection, selection_from
from verif.core.selection import Selection
from verif.suite.read import StoredCase, Suite, open_suite


def add_suite(parser: Parser) -> None:
    parser.add_argument("suite", type=Path, help="an operator's folder, or a folder of those")
    add_selection(parser)


def open_selected(
    arguments: Namespace, selection: Selection | None = None
) -> tuple[Suite, Selection, list[StoredCase]]:
    """`selection` replaces the one that the arguments state."""
    selection = selection or selection_from(arguments)
    suite = open_suite(arguments.suite)
    return suite, selection, within_budget(arguments, selection, suite.select(selection))


def within_budget(
    arguments: Namespace, selection: Selection, cases: list[StoredCase]
) -> list[StoredCase]:
    if not selection.budget:
        return cases
    from verif.cli.budget import affordable
    from verif.diagnose.subject import Stored

    kept = affordable(arguments, selection, [Stored(stored) for stored in cases])
    return [stored for stored in cases if stored.id in kept]
