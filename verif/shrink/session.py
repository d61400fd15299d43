"""One reduction, from the stored case to the simplest one that is known to fail alike."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial

from verif.check.examination import Terms
from verif.core.case import Case
from verif.core.errors import InputError, VerifError, one_line
from verif.ops import is_known, operator_named
from verif.run.device import Device
from verif.run.job import Files, Job
from verif.run.session import breakdown, worker_timeout
from verif.shrink.bench import Bench, Trial, built_in_memory
from verif.shrink.failure import Failure, kind_of
from verif.shrink.graph_legality import GraphLegality
from verif.shrink.legality import Legality
from verif.shrink.reduction import reduce
from verif.shrink.search import OutOfRuns, Search
from verif.suite.read import StoredCase
from verif.workers import Lost, Resident

FEWEST_RUNS = 5
"""The original twice, one smaller case, that one again, and the script."""
_BUILD_TIMEOUT = 300.0


@dataclass(frozen=True)
class Shrunk:
    original: Trial
    best: Trial
    remarks: Sequence[str] = ()
    interruption: BaseException | None = None
    """Ctrl-C or a termination, to be raised again once the result is written."""

    @property
    def is_reduced(self) -> bool:
        return self.best is not self.original


@contextmanager
def open_bench(
    device: Device, timeout: float, terms: Terms, formats: Sequence[str], seed: int
) -> Iterator[Bench]:
    """Models are built in a worker of their own, so that the device's is as it is in a run."""
    builder = Resident(partial(_built, seed, formats), _BUILD_TIMEOUT)
    runner = Resident(device, worker_timeout(device, timeout))

    def build(case: Case) -> StoredCase | None:
        return None if isinstance(stored := builder(case), Lost) else stored

    def execute(job: Job) -> Files:
        return breakdown(files) if isinstance(files := runner(job), Lost) else files

    with closing(builder), closing(runner):
        yield Bench(terms, build, execute, restart=runner.close)


def shrink(
    stored: StoredCase,
    bench: Bench,
    formats: Sequence[str],
    seed: int,
    max_runs: int,
    on_progress: Callable[[Trial], None] = lambda trial: None,
) -> Shrunk:
    """One of the runs is left for trying the script."""
    original = _failing(stored, bench)
    if stored.case.expects_refusal:
        return _unreduced(original, "a smaller call might not break the same rule")
    if original.verdict.excesses:
        return _unreduced(original, "the tests of variance and bias need the whole data set")
    if not is_known(stored.op):
        return _unreduced(original, f"the plug-in for {stored.op} is not installed")
    operator = operator_named(stored.op)
    try:
        case = operator.typed(stored.case).but(values=dict(enumerate(stored.operands())))
    except InputError as error:
        return _unreduced(original, str(error))
    original = replace(original, case=case)
    failure = Failure(original, bench.terms, operator.catalogue)
    legality = (GraphLegality if case.dag else Legality)(operator, case, formats, seed)
    search = Search(bench, legality, failure, original, max_runs - 2, on_progress)
    remarks = []
    try:
        try:
            reduce(search)
        except OutOfRuns:
            remarks.append("--max-runs stopped the reduction: a simpler case may fail too")
        best = _confirmed(search.history, bench, failure, max_runs - 1)
    except (KeyboardInterrupt, SystemExit) as interruption:
        return Shrunk(original, search.best, interruption=interruption)
    if best is not search.best:
        remarks.append(
            "a simpler case failed, but not again in a new process: "
            "the failure is flaky, or depends on earlier runs"
        )
    elif best is original and not remarks:
        remarks.append("not reduced: no simpler case fails in the same way")
    return Shrunk(original, best, remarks)


def _failing(stored: StoredCase, bench: Bench) -> Trial:
    if gap := bench.terms.declared.gap(stored):
        raise InputError(f"the device file leaves out {stored.id}: {gap}")
    first = bench.run(stored, stored.case)
    if not first.verdict.fails(bench.terms.strict):
        status = first.verdict.status
        advice = "; --strict counts that as a failure" * (status == "tolerated")
        raise VerifError(f"{stored.id} does not fail: its status is {status}{advice}")
    second = bench.run(stored, stored.case)
    if not second.verdict.fails(bench.terms.strict) or kind_of(second) != kind_of(first):
        once, again = (
            one_line(t.verdict.message or t.verdict.status, 150) for t in (first, second)
        )
        raise VerifError(
            f"{stored.id} is flaky, so it cannot be shrunk: first {once}; then {again}"
        )
    return first


def _unreduced(original: Trial, reason: str) -> Shrunk:
    return Shrunk(original, original, [f"not reduced: {reason}"])


def _confirmed(history: Sequence[Trial], bench: Bench, failure: Failure, last_run: int) -> Trial:
    """The simplest that also fails as the first model of a process, as the script's will be."""
    for trial in reversed(history[1:]):
        if bench.runs >= last_run:
            break
        bench.restart()
        if failure.recurs_in(bench.run(trial.stored, trial.case)):
            return trial
    return history[0]


def _built(seed: int, formats: Sequence[str], case: Case) -> StoredCase | None:
    try:
        return built_in_memory(seed, formats, case)
    except ImportError:
        raise
    except Exception:  # A plug-in may take a call that it then cannot build.
        return None
