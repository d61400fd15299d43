"""Generating suites: cases are built by workers, and published only when all have succeeded."""

import hashlib
import platform
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib import metadata
from pathlib import Path

from verif.core.case import FORMATS, Case
from verif.core.errors import VerifError
from verif.devices import WITNESSES
from verif.generate.build import build_case
from verif.generate.plan import Request, plan
from verif.generate.witness import Testimony, witness
from verif.suite.case_file import case_files
from verif.suite.manifest import joint_provenance, make_manifest
from verif.suite.publish import open_draft, write_new
from verif.suite.schema import Document
from verif.suite.shards import SHARDING, sharding_record
from verif.suite.signals import uninterrupted
from verif.workers import Executor, LocalExecutor, Lost

_CASE_TIMEOUT = 300.0
_LIBRARIES = (
    "numpy",
    "tensorflow",
    "tensorflow-cpu",
    "ai-edge-litert",
    "onnx",
    "onnxruntime",
    "tosa-tools",
)


@dataclass
class Summary:
    cases: Counter[str] = field(default_factory=Counter)
    """By operator."""
    witnesses: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """Statuses by format."""
    size: int = 0

    def lines(self, out: Path, seconds: float) -> Iterator[str]:
        for op, count in self.cases.items():
            yield f"{out / op}: {count} cases"
        for name in filter(self.witnesses.__contains__, FORMATS):
            statuses = self.witnesses[name]
            outcomes = ", ".join(f"{status} {n}" for status, n in statuses.most_common())
            device = WITNESSES[name].name
            yield f"  {name:6} {statuses.total():5} models; witness {device}: {outcomes}"
        yield f"wrote {self.cases.total()} cases, {self.size / 1e6:.1f} MB, in {seconds:.1f} s"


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
) -> Summary:
    summary = Summary(Counter(case.op for case in cases))
    entries: dict[str, list[Document]] = {op: [] for op in summary.cases}
    machines: list[dict[str, str]] = []
    # Other workers send their files here: they may have another disk, or outlive this run.
    direct = isinstance(executor, LocalExecutor)
    with ExitStack() as stack:
        drafts = {op: stack.enter_context(open_draft(out / op)) for op in entries}
        tasks = ((case, drafts[case.op].folder if direct else None) for case in cases)
        results = executor.map(partial(_produce, request), tasks, _CASE_TIMEOUT)
        for (case, _), result in stack.enter_context(closing(results)):
            if isinstance(result, Lost):
                raise VerifError(f"{case.id}: {result.reason}")
            if not direct:
                _write_case(drafts[case.op].folder / case.id, result.unwritten)
            if result.provenance not in machines:
                machines.append(result.provenance)
            entries[case.op].append(result.entry)
            summary.size += result.size
            for format_name, testimony in result.entry["witnesses"].items():
                summary.witnesses[format_name][testimony["status"]] += 1
            advance()

        versions, sharding = joint_provenance(machines), _sharding(request, summary.cases)
        for op, draft in drafts.items():
            draft.seal(
                make_manifest(
                    op,
                    request.seed,
                    request.selection,
                    request.random_shapes,
                    versions,
                    entries[op],
                )
                | sharding
            )
        with uninterrupted():
            for draft in drafts.values():
                draft.publish()
    return summary


def _produce(request: Request, task: tuple[Case, Path | None]) -> _Product:
    case, parent = task
    built = build_case(case, request.seed, request.selection.formats)
    testimonies = {
        name: witness(built, name)
        if request.witnessed
        else Testimony(WITNESSES[name].name, "skipped", "--no-witness")
        for name in built.models
    }
    files = case_files(
        case,
        built.operands,
        built.answers,
        built.models,
        built.no_model,
        built.defaults,
        built.tosa_profiles,
    )
    if parent:
        _write_case(parent / case.id, files)
    entry = {
        "id": case.id,
        "dtype": case.dtype,
        "tags": case.tags,
        "files": {name: hashlib.sha256(files[name]).hexdigest() for name in sorted(files)},
        "witnesses": {name: vars(testimony) for name, testimony in testimonies.items()},
    }
    return _Product(entry, sum(map(len, files.values())), {} if parent else files, _provenance())


def _write_case(folder: Path, files: dict[str, bytes]) -> None:
    folder.mkdir()
    for name, content in files.items():
        write_new(folder / name, content)


def _sharding(request: Request, held: Iterable[str]) -> Document:
    if request.selection.shard is None:
        return {}
    whole = plan(replace(request, selection=replace(request.selection, shard=None)))
    return {SHARDING: sharding_record(held, whole)}


@cache
def _provenance() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in _LIBRARIES:
        for distribution in metadata.distributions(name=name):
            versions.setdefault(name, distribution.version)
    return versions
