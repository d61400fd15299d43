"""Which cases a run covers. Loads no framework."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.errors import one_line
from verif.core.selection import RANDOM_TAG, Selection
from verif.ops import operator_named, operator_names, table_cases
from verif.suite.digests import release_tags
from verif.suite.manifest import DEFAULT_SEED
from verif.suite.source_model import SourceModel


@dataclass(frozen=True)
class Request:
    selection: Selection
    seed: int = DEFAULT_SEED
    random_shapes: int = 0
    witnessed: bool = True
    cases_file: Path | None = None
    """The user's own cases, in place of the tables'."""
    model: SourceModel | None = None
    """If the cases are a model's layers."""

    @property
    def cases_file_name(self) -> str | None:
        """As a manifest records it: without the folder, which would tie a suite to one machine."""
        return one_line(self.cases_file.name) if self.cases_file else None


@dataclass(frozen=True)
class _Candidate:
    case: Case
    id: str
    op: str
    dtype: str
    tags: tuple[str, ...]

    @cached_property
    def formats(self) -> list[str]:
        return operator_named(self.op).formats_of(self.case)


def plan(request: Request) -> list[Case]:
    return selected(request, _all_cases(request))


def selected(request: Request, cases: Iterable[Case]) -> list[Case]:
    candidates = (_Candidate(case, case.id, case.op, case.dtype, case.tags) for case in cases)
    return [candidate.case for candidate in request.selection.apply(candidates, release_tags())]


def _all_cases(request: Request) -> Iterator[Case]:
    if request.cases_file:
        from verif.generate.custom.cases_file import read_cases_file  # jsonschema loads slowly.

        yield from read_cases_file(request.cases_file, request.seed)
        return
    for name in request.selection.ops or operator_names():
        yield from _cases_of(name, request)


def _cases_of(name: str, request: Request) -> Iterator[Case]:
    operator = operator_named(name)
    yield from table_cases(name)
    for index in range(request.random_shapes):
        for case in operator.random_cases(Stream(request.seed, f"{name}/random/{index}")):
            yield replace(case, id=f"{case.id}_random{index}", tags=(RANDOM_TAG,))
