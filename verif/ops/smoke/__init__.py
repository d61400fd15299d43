"""Each operator's `smoke` subset: a list of ids that `make smoke` chooses by set cover."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from importlib.resources import files

from verif.core.case import Case


def tagged(op: str, cases: Callable[[], Iterable[Case]]) -> Iterator[Case]:
    listing = files(__name__) / f"{op}.txt"
    chosen = set(listing.read_text().split()) if listing.is_file() else set()
    for case in cases():
        tags = tuple(tag for tag in case.tags if tag != "smoke")
        yield replace(case, tags=(*tags, "smoke") if case.id in chosen else tags)
