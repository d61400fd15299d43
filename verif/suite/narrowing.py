"""Stopping a run that would replace a suite with a narrower one."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from verif.core.dag import GRAPH
from verif.core.errors import InputError
from verif.core.selection import RANDOM_TAG, Selection
from verif.suite.manifest import MANIFEST_FILE, RandomGraphs, is_of_this_release, read_manifest
from verif.suite.read import StoredCase, listed_cases
from verif.suite.schema import Document


@dataclass(frozen=True)
class Successor:
    """What a run is about to write."""

    selection: Selection
    seed: int
    random_shapes: int
    ids: Collection[str]
    has_own_cases: bool
    """Whether they come from a cases file or a model."""
    random_graphs: RandomGraphs


def require_nothing_dropped(folders: Collection[Path], successor: Successor) -> None:
    """Only what the options leave out counts, not what a new release or seed no longer has."""
    held = cases = models = 0
    losing = []
    for folder in folders:
        if not (folder / MANIFEST_FILE).exists():
            continue
        manifest, before = read_manifest(folder), cases + models
        for stored in listed_cases(folder, manifest):
            if stored.id in successor.ids:
                models += len(set(stored.formats).difference(successor.selection.formats))
            else:
                cases += _is_left_out(stored, manifest, successor)
        if cases + models > before:
            losing.append(folder)
            held += len(manifest["cases"])
    if losing:
        lost = f"{cases} of the {held} cases" if cases else f"{models} models of the {held} cases"
        where = losing[0] if len(losing) == 1 else losing[0].parent
        raise InputError(
            f"this run would drop {lost} in {where}: "
            "choose another folder with -o, or allow it with --replace"
        )


def _is_left_out(stored: StoredCase, manifest: Document, successor: Successor) -> bool:
    earlier, selection = manifest["selection"], successor.selection
    # Two files can have one name.
    if earlier.get("cases_file") or "model" in manifest or successor.has_own_cases:
        return True
    if not replace(selection, ops=()).matches(stored):
        return True
    # Another release or seed has other random cases, and buys others with the same budget.
    is_comparable = is_of_this_release(manifest) and manifest["seed"] == successor.seed
    before, after = RandomGraphs.recorded_in(manifest), successor.random_graphs
    if RANDOM_TAG not in stored.tags:
        is_dropped = stored.op == GRAPH and bool(after.around)
    elif stored.op == GRAPH:
        is_dropped = is_comparable or after.number < before.number or after.around != before.around
    else:
        is_dropped = successor.random_shapes < earlier["random_shapes"]
    if is_dropped:
        return True
    # Another release may have given the case an excluded tag since.
    if set(selection.excluded_tags).difference(earlier.get("exclude_tags", ())):
        return True
    if selection.budget is None:
        return False
    return is_comparable or "budget" not in earlier or selection.budget < earlier["budget"]
