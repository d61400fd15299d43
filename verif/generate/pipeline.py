"""Generating suites: cases are built by workers, and published only when all are written."""

import hashlib
import math
import os
import platform
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from verif.core.case import Case
from verif.core.errors import InputError
from verif.core.formats import BY_NAME, FORMATS
from verif.devices import WITNESSES
from verif.generate.build import BuiltCase, build_case
from verif.generate.crashes import Losses, crash_testimony, guarded_witness
from verif.generate.plan import Request, plan
from verif.generate.witness import Testimony
from verif.suite.disk import write_new
from verif.suite.manifest import CASE_LIMIT, CRASHED, joint_provenance, make_manifest
from verif.suite.narrowing import Successor, require_nothing_dropped
from verif.suite.objections import Objection, is_disputed, objection_lines, objections
from verif.suite.publish import open_draft, publish
from verif.suite.schema import Document
from verif.suite.shards import SHARDING, sharding_record
from verif.suite.source_model import SourceModel
from verif.workers import Executor, LocalExecutor, Lost

_CASE_TIMEOUT = 300.0
_LARGEST_BATCH = 24
_BATCHES_LEFT = 32
"""Batches shrink toward the end, so that the workers finish together."""
_LIBRARIES = ("numpy", *(name for each in BY_NAME.values() for name in each.libraries))


@dataclass
class Summary:
    cases: Counter[str] = field(default_factory=Counter)
    """By operator."""
    witnesses: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """Statuses by format."""
    size: int = 0
    objections: list[Objection] = field(default_factory=list)
    model: SourceModel | None = None

    def lines(self, out: Path, seconds: float) -> Iterator[str]:
        for op, count in self.cases.items():
            yield f"{out / op}: {count} cases"
        for name in filter(self.witnesses.__contains__, FORMATS):
            statuses = self.witnesses[name]
            outcomes = ", ".join(f"{status} {n}" for status, n in statuses.most_common())
            device = WITNESSES[name].name
            yield f"  {name:6} {statuses.total():5} models; witness {device}: {outcomes}"
        yield from objection_lines(self.objections)
        yield f"wrote {self.cases.total()} cases, {self.size / 1e6:.1f} MB, in {seconds:.1f} s"


class _Task(NamedTuple):
    case: Case
    parent: Path | None
    """Where the worker writes the case's folder. Without it, the files are sent back."""
    excuses: dict[str, str]
    """By format, why the witness is not to be run."""


@dataclass(frozen=True)
class _Product:
    entry: Document
    """For the manifest."""
    size: int
    unwritten: dict[str, bytes]
    provenance: dict[str, str]


def generate(
    request: Request,
    cases: Sequence[Case],
    out: Path,
    executor: Executor,
    advance: Callable[[], None] = lambda: None,
    *,
    may_drop: bool = False,
) -> Summary:
    """`may_drop` allows replacing a suite in `out` with a narrower one."""
    summary = Summary(Counter(case.op for case in cases), model=request.model)
    for op, count in summary.cases.items():
        if count > CASE_LIMIT:
            raise InputError(f"{op} would have {count} cases, past the limit of {CASE_LIMIT}")
    entries: dict[str, list[Document]] = {op: [] for op in summary.cases}
    machines = defaultdict[str, list[dict[str, str]]](list)
    sharding = _sharding(request, summary.cases, executor)
    # Other workers send their files here: they may have another disk, or outlive this run.
    direct = isinstance(executor, LocalExecutor)
    with ExitStack() as stack:
        drafts = {op: stack.enter_context(open_draft(out / op)) for op in entries}
        if not may_drop:
            ids = {case.id for case in cases}
            successor = Successor(
                request.selection,
                request.seed,
                request.random_shapes,
                ids,
                bool(request.cases_file or request.model),
                request.random_graphs,
            )
            require_nothing_dropped([out / op for op in drafts], successor)
        parents = {op: draft.folder for op, draft in drafts.items() if direct}
        products = _products(request, cases, parents, executor)
        for case, result in stack.enter_context(closing(products)):
            if not direct:
                _write_case(drafts[case.op].folder / case.id, result.unwritten)
            if result.provenance not in machines[case.op]:
                machines[case.op].append(result.provenance)
            entries[case.op].append(result.entry)
            if len(entries[case.op]) == summary.cases[case.op]:  # While the workers go on.
                manifest = _manifest(request, case.op, entries[case.op], machines[case.op])
                drafts[case.op].seal(manifest | sharding)
            summary.size += result.size
            for format_name, testimony in result.entry["witnesses"].items():
                summary.witnesses[format_name][testimony["status"]] += 1
            advance()
        publish(drafts.values())
    summary.objections = objections(entry for listed in entries.values() for entry in listed)
    return summary


def _manifest(
    request: Request, op: str, entries: Sequence[Document], machines: Iterable[dict[str, str]]
) -> Document:
    manifest = make_manifest(
        op,
        request.seed,
        request.selection,
        request.random_shapes,
        joint_provenance(machines),
        entries,
        request.cases_file_name,
        request.random_graphs,
    )
    return manifest | ({"model": request.model.document()} if request.model else {})


def _products(
    request: Request, cases: Sequence[Case], parents: dict[str, Path], executor: Executor
) -> Generator[tuple[Case, _Product], None, None]:
    """A case that loses its worker is built again, without the witness that was running.

    Cases travel in batches, since a message costs a tenth of a small case. A lost batch is built
    again case by case, which shows whose loss it was.
    """
    waiting, suspects, losses = deque(cases), deque[Case](), Losses()
    # Without `parents` the files travel too, and those can be large.
    most = _LARGEST_BATCH if parents else 1

    def batches() -> Iterator[list[_Task]]:
        while source := suspects or waiting:
            size = 1 if suspects else min(math.ceil(len(waiting) / _BATCHES_LEFT), most)
            batch = [source.popleft() for _ in range(size)]
            yield [_Task(case, parents.get(case.op), losses.excuses(case)) for case in batch]

    while waiting or suspects:  # The last can come back after the executor has run out of tasks.
        produce = partial(_produce_each, request)
        with closing(executor.map(produce, batches(), _CASE_TIMEOUT)) as results:
            for batch, products in results:
                if isinstance(products, Lost):
                    if len(batch) == 1:
                        losses.note_loss(batch[0].case, products)
                    suspects.extendleft(task.case for task in reversed(batch))
                    continue
                for task, product in zip(batch, products, strict=True):
                    for name, testimony in product.entry["witnesses"].items():
                        if testimony["status"] != CRASHED:
                            losses.note_answer(name)
                    yield task.case, product


def _produce_each(request: Request, batch: Sequence[_Task]) -> list[_Product]:
    return [_produce(request, task) for task in batch]


def _produce(request: Request, task: _Task) -> _Product:
    case, parent, excuses = task
    built = build_case(case, request.seed, request.selection.formats)
    testimonies = {
        name: _testimony(request, built, name, excuses.get(name)) for name in built.models
    }
    files = built.files()
    if parent:
        _write_case(parent / case.id, files)
    entry = manifest_entry(case, files, {name: vars(each) for name, each in testimonies.items()})
    return _Product(entry, sum(map(len, files.values())), {} if parent else files, _provenance())


def manifest_entry(case: Case, files: dict[str, bytes], witnesses: dict[str, Document]) -> Document:
    entry: Document = {
        "id": case.id,
        "dtype": case.dtype,
        "tags": case.tags,
        "files": {name: hashlib.sha256(files[name]).hexdigest() for name in sorted(files)},
        "witnesses": witnesses,
    }
    if is_disputed([testimony["status"] for testimony in witnesses.values()]):
        entry["disputed"] = True
    return entry


def _testimony(request: Request, built: BuiltCase, name: str, excuse: str | None) -> Testimony:
    if not request.witnessed:
        return Testimony(WITNESSES[name].name, "skipped", "--no-witness")
    return crash_testimony(name, excuse) if excuse else guarded_witness(built, name)


def _write_case(folder: Path, files: dict[str, bytes]) -> None:
    folder.mkdir(exist_ok=True)  # A worker may have died while it wrote this case.
    for name, content in files.items():
        write_new(f"{folder}{os.sep}{name}", content)


def _sharding(request: Request, held: Iterable[str], executor: Executor) -> Document:
    if request.selection.shard is None:
        return {}
    whole = plan(replace(request, selection=replace(request.selection, shard=None)), executor)
    return {SHARDING: sharding_record(held, whole)}


@cache
def _provenance() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in _LIBRARIES:
        for distribution in metadata.distributions(name=name):
            versions.setdefault(name, distribution.version)
    return versions
