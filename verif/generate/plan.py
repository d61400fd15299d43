"""Which cases a run covers. Loads no framework."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

from verif.core.case import Case
from verif.core.dag import GRAPH
from verif.core.data import Stream
from verif.core.errors import one_line
from verif.core.selection import RANDOM_TAG, Selection
from verif.ops import operator_named, operator_names, table_cases
from verif.suite.digests import release_tags
from verif.suite.manifest import DEFAULT_SEED, RandomGraphs
from verif.suite.source_model import SourceModel
from verif.workers import Executor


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
    graph_count: int = 0
    """How many random graphs are added."""

    @property
    def random_graphs(self) -> RandomGraphs:
        ops = tuple(sorted(self.selection.ops))
        return RandomGraphs(self.graph_count, ops if self.graph_count and GRAPH not in ops else ())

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


def plan(request: Request, executor: Executor | None = None) -> list[Case]:
    """`executor` composes the random graphs, if there are many."""
    cases = chain(_all_cases(request), _random_graphs(request, executor))
    if request.random_graphs.around:
        ops = (*request.selection.ops, GRAPH)
        request = replace(request, selection=replace(request.selection, ops=ops))
    return selected(request, cases)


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
    for index in range(0 if name == GRAPH else request.random_shapes):
        for case in operator.random_cases(Stream(request.seed, f"{name}/random/{index}")):
            yield replace(case, id=f"{case.id}_random{index}", tags=(RANDOM_TAG,))


def _random_graphs(request: Request, executor: Executor | None) -> list[Case]:
    if not request.graph_count:
        return []
    from verif.generate.random_graphs import random_graphs  # Other runs need not load these.
    from verif.ops.graphs.composing.goals import Scope

    selection = request.selection
    scope = Scope(request.random_graphs.around, selection.dtypes, selection.formats)
    return random_graphs(request.graph_count, request.seed, scope, executor)
