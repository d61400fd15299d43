"""Commands on the full suite: on one operator against its folder, and on all against sha256sum."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.measure import ROOT, measure, summarize
from bench.target import Target

_PROGRAM = (sys.executable, str(ROOT / "generator.py"))
_OPERATOR = "abs"
_HASH_ALL = 'find "$@" -type f -print0 | xargs -0 sha256sum > /dev/null'


def run(scratch: Path) -> Iterator[Target]:
    suite, copy, results = scratch / "suite", scratch / "copy", scratch / "results"
    measure([*_PROGRAM, "--op", "all", "--no-witness", "-o", suite])
    shutil.copytree(suite, copy)

    smoke = ("--op", _OPERATOR, "--tag", "smoke")
    for command, *options in (
        ["run", "--device", "litert", "--restart", "-o", str(results)],
        ["check", str(results), "--format", "tflite"],
        ["verify"],
    ):
        alone, within = (
            _seconds(f"{command} {place.name}", [*_PROGRAM, command, place, *options, *smoke], 7)
            for place in (suite / _OPERATOR, suite)
        )
        name = f"{command} of one operator, against its folder alone"
        yield Target(name, within / alone, "at most", 1.3)

    for command, *folders in (("verify", suite), ("diff", suite, copy)):
        hashing = _seconds("sha256sum", ["sh", "-c", _HASH_ALL, "sh", *folders], 3)
        ours = _seconds(command, [*_PROGRAM, command, *folders], 3)
        yield Target(f"{command} against sha256sum", ours / hashing, "at most", 1.5)


def _seconds(name: str, command: list[str | Path], repeats: int) -> float:
    cost = summarize([measure(command) for _ in range(repeats)])
    print(f"  {name:14} {cost}", flush=True)
    return cost.seconds
