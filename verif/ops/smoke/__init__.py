"""Each operator's `smoke` subset: a list of ids that `make smoke` chooses by set cover."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from importlib.resources import files

from verif.core.case import Case


def tagged(op: str, cases: Callable[[], Iterable[Case]]) -> Iterator[Case]:
    listing = files(__name__) / f"{op}.txt"
    chosen = set(listing.read_text().split()) if listing.is_file() else set()
    for case in cases():
        yield replace(case, tags=(*case.tags, "smoke")) if case.id in chosen else case
