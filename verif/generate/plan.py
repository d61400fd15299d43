"""Which cases a run covers. Loads no framework and computes no data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.formats import FORMATS
from verif.core.selection import RANDOM_TAG, Selection
from verif.ops import table_cases, operator_named, operator_names
from verif.suite.digests import release_tags
from verif.suite.manifest import DEFAULT_SEED


@dataclass(frozen=True)
class Request:
    selection: Selection
    seed: int = DEFAULT_SEED
    random_shapes: int = 0
    witnessed: bool = True


@dataclass(frozen=True)
class _Candidate:
    case: Case
    id: str
    op: str
    dtype: str
    tags: tuple[str, ...]

    @cached_property
    def formats(self) -> list[str]:
        operator = operator_named(self.op)
        return [name for name in FORMATS if operator.obstacle(self.case, name) is None]


def plan(request: Request) -> list[Case]:
    candidates = (
        _Candidate(case, case.id, case.op, case.dtype, case.tags)
        for name in request.selection.ops or operator_names()
        for case in _all_cases(name, request)
    )
    return [candidate.case for candidate in request.selection.apply(candidates, release_tags())]


def _all_cases(name: str, request: Request) -> Iterator[Case]:
    operator = operator_named(name)
    yield from table_cases(name)
    for index in range(request.random_shapes):
        for case in operator.random_cases(Stream(request.seed, f"{name}/random/{index}")):
            yield replace(case, id=f"{case.id}_random{index}", tags=(RANDOM_TAG,))
