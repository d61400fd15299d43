"""Checking against loading the same arrays, and diagnosing against checking."""

import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from bench.measure import ROOT, measure, summarize
from bench.target import Target
from verif.check.judge import Outcome
from verif.core.data import Stream, distinct
from verif.core.errors import Refusal
from verif.ops import operator_named, typed
from verif.suite.read import StoredCase, open_suite

_OPERATORS = "resize,resize3d,grid_sample,center_crop_pad,split"
_FAULT = "half_pixel_ignored"
_REPEATS = 3
_LOADER = "import sys, numpy\nfor path in open(sys.argv[1]).read().splitlines(): numpy.load(path)"


def run(scratch: Path) -> Iterator[Target]:
    program, suite = [sys.executable, str(ROOT / "generator.py")], scratch / "suite"
    measure([*program, "--op", _OPERATORS, "--no-witness", "-o", suite])
    cases = open_suite(suite).select()

    def seconds(name: str, command: Sequence[str | Path], status: int = 0) -> float:
        cost = summarize([measure(command, status) for _ in range(_REPEATS)])
        print(f"  {name:19} {len(cases):5} cases {cost}", flush=True)
        return cost.seconds

    outputs = _write_results(scratch / "right", cases, _right)
    listing = scratch / "arrays.txt"
    listing.write_text("\n".join(map(str, [*outputs, *_primary_files(cases)])))
    loading = seconds("loading", [sys.executable, "-c", _LOADER, listing])
    checking = seconds("checking", [*program, "check", suite, scratch / "right"])
    yield Target("checking against loading", checking / loading, "at most", 3)
    for name, device in (("one fault", _faulty), ("noise", _noise)):
        _write_results(scratch / name, cases, device)
        diagnosing = seconds(name, [*program, "check", suite, scratch / name], status=1)
        yield Target(f"diagnosing {name} against checking", diagnosing / checking, "at most", 10)


def _right(stored: StoredCase) -> Outcome:
    if stored.case.expects_refusal:
        return Refusal()
    return [output.values for output in stored.answer(stored.answer_names(None)[0]).outputs]


def _faulty(stored: StoredCase) -> Outcome:
    for fault in operator_named(stored.op).catalogue:
        if fault.name == _FAULT and fault.reaches(case := typed(stored.case)):
            return fault.outcome(case, stored.operands())
    return _right(stored)


def _noise(stored: StoredCase) -> Outcome:
    return [distinct(spec, Stream(0, stored.id)) for spec in stored.case.outputs]


def _write_results(
    root: Path, cases: Sequence[StoredCase], device: Callable[[StoredCase], Outcome]
) -> list[Path]:
    written = []
    for stored in cases:
        (folder := root / stored.id).mkdir(parents=True)
        if isinstance(outcome := device(stored), Refusal):
            (folder / "refused.txt").touch()
            continue
        for index, values in enumerate(outcome):
            written.append(folder / f"output_{index}.npy")
            np.save(written[-1], values)
    return written


def _primary_files(cases: Sequence[StoredCase]) -> Iterator[Path]:
    for stored in cases:
        for answer in stored.document["answers"][:1]:
            for output in answer["outputs"]:
                bounds = (name for interval in output["intervals"] for name in interval.values())
                for name in sorted({output["file"], *bounds}):
                    yield stored.root / stored.id / name
