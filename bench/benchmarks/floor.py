"""`--op all` against its floor: running the same models, and writing the files."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage

from bench.measure import ROOT, BenchError, measure
from bench.target import Target
from verif.core.errors import NoKernel, Refusal
from verif.devices import WITNESSES
from verif.suite.read import open_suite
from verif.workers import Lost, Resident, available_cores

_TIMEOUT = 3600


def run(scratch: Path) -> Iterator[Target]:
    suite = scratch / "suite"
    whole = measure([sys.executable, str(ROOT / "generator.py"), "--op", "all", "-o", suite])
    print(f"  --op all {whole}; {whole.cpu_seconds:.1f} s of CPU", flush=True)
    worker = Resident(floor_seconds, _TIMEOUT)  # It has a worker's settings, and keeps the logs.
    floor = worker(suite)
    worker.close()
    if isinstance(floor, Lost):
        raise BenchError(f"measuring the floor failed: {floor.reason}")
    for part, seconds in floor.items():
        print(f"  {part:24} {seconds:6.1f} s of CPU")
    ratio = whole.cpu_seconds / sum(floor.values())
    yield Target("all operators, CPU time against the floor", ratio, "at most", 1.6)
    busy = 100 * whole.cpu_seconds / whole.seconds / available_cores()
    yield Target("all operators, cores busy", busy, "at least", 90, "%")
    yield Target("all operators, largest process", whole.largest_mb, "at most", 1000, " MB")


def cpu_seconds() -> float:
    """With the processes that TOSA's reference model starts."""
    return sum(sum(getrusage(who)[:2]) for who in (RUSAGE_SELF, RUSAGE_CHILDREN))


def floor_seconds(suite: Path) -> dict[str, float]:
    """Of each part. Reading the suite does not count."""
    spent = defaultdict[str, float](float)

    @contextmanager
    def timing(part: str) -> Iterator[None]:
        started = cpu_seconds()
        yield
        spent[part] += cpu_seconds() - started

    for stored in open_suite(suite).select():
        files = {name: stored.read(name) for name in stored.files}
        folder = f"{suite}-copy/{stored.op}/{stored.id}"
        with timing("writing the files"):
            os.makedirs(folder)
            for name, content in files.items():
                with open(f"{folder}/{name}", "wb", buffering=0) as file:
                    file.write(content)
        inputs = stored.case.feeds(stored.operands())
        for name, testimony in stored.witnesses.items():
            if testimony["status"] != "defect":  # Some of those are never run, since they crash.
                runtime, model = WITNESSES[name], stored.model(name)
                with timing(runtime.name), suppress(Refusal, NoKernel):
                    runtime.run(model, stored.case, inputs)
    return spent
