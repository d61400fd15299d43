"""The arguments of every command that takes a suite."""

from argparse import Namespace
from collections.abc import Collection
from dataclasses import replace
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
    suite = open_suite(arguments.suite, selection.ops)
    held = {manifest["op"].lower() for manifest in suite.manifests.values()}
    ops = (op for word in selection.ops for op in ([word] if word in held else _meant(word, held)))
    selection = replace(selection, ops=tuple(dict.fromkeys(ops)))
    return suite, selection, within_budget(arguments, selection, suite.select(selection))


def _meant(word: str, held: Collection[str]) -> list[str]:
    """The suite's operators that a format calls so. Without any, selecting will say so."""
    from verif.ops import aliases

    return [name for name in aliases().get(word, ()) if name.lower() in held] or [word]


def within_budget(
    arguments: Namespace, selection: Selection, cases: list[StoredCase]
) -> list[StoredCase]:
    if not selection.budget:
        return cases
    from verif.cli.budget import affordable
    from verif.diagnose.subject import Stored

    kept = affordable(arguments, selection, [Stored(stored) for stored in cases])
    return [stored for stored in cases if stored.id in kept]
