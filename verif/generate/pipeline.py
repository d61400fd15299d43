"""Generating suites: cases are built by workers, and published only when all have succeeded."""

import hashlib
import platform
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import metadata
from pathlib import Path

from verif.core.case import FORMATS, Case
from verif.core.errors import VerifError
from verif.devices import WITNESSES
from verif.generate.build import build_case
from verif.generate.plan import Request, plan
from verif.generate.witness import Testimony, witness
from verif.suite.case_file import case_files
from verif.suite.manifest import make_manifest
from verif.suite.publish import open_draft, write_new
from verif.suite.schema import Document
from verif.suite.shards import SHARDING, sharding_record
from verif.suite.signals import uninterrupted
from verif.workers import Executor, Lost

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


def generate(
    request: Request,
    cases: Sequence[Case],
    out: Path,
    executor: Executor,
    advance: Callable[[], None] = lambda: None,
) -> Summary:
    summary = Summary(Counter(case.op for case in cases))
    entries: dict[str, list[Document]] = {op: [] for op in summary.cases}
    with ExitStack() as stack:
        drafts = {op: stack.enter_context(open_draft(out / op)) for op in entries}
        tasks = ((case, drafts[case.op].folder) for case in cases)
        results = executor.map(partial(_write_case, request), tasks, _CASE_TIMEOUT)
        for (case, _), result in stack.enter_context(closing(results)):
            if isinstance(result, Lost):
                raise VerifError(f"{case.id}: {result.reason}")
            entry, size = result
            entries[case.op].append(entry)
            summary.size += size
            for format_name, testimony in entry["witnesses"].items():
                summary.witnesses[format_name][testimony["status"]] += 1
            advance()

        versions, sharding = _provenance(), _sharding(request, summary.cases)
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


def _write_case(request: Request, task: tuple[Case, Path]) -> tuple[Document, int]:
    """Returns the case's entry for the manifest, and its size in bytes."""
    case, parent = task
    built = build_case(case, request.seed, request.selection.formats)
    testimonies = {
        name: witness(built, name)
        if request.witnessed
        else Testimony(WITNESSES[name].name, "skipped", "--no-witness")
        for name in built.models
    }
    files = case_files(case, built.operands, built.answers, built.models, built.no_model)
    folder = parent / case.id
    folder.mkdir()
    for name, content in files.items():
        write_new(folder / name, content)
    entry = {
        "id": case.id,
        "dtype": case.dtype,
        "tags": case.tags,
        "files": {name: hashlib.sha256(files[name]).hexdigest() for name in sorted(files)},
        "witnesses": {name: vars(testimony) for name, testimony in testimonies.items()},
    }
    return entry, sum(map(len, files.values()))


def _sharding(request: Request, held: Iterable[str]) -> Document:
    if request.selection.shard is None:
        return {}
    whole = plan(replace(request, selection=replace(request.selection, shard=None)))
    return {SHARDING: sharding_record(held, whole)}


def _provenance() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in _LIBRARIES:
        for distribution in metadata.distributions(name=name):
            versions.setdefault(name, distribution.version)
    return versions
