"""Measuring this project's generator."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.measure import ROOT, Measurement, measure, summarize


@dataclass(frozen=True)
class Generation:
    cost: Measurement
    ids: set[str]
    statuses: set[str]
    """All that the witnesses said."""


def generate(scratch: Path, ops: str, formats: str, *options: str, repeats: int) -> Generation:
    """Each repeat starts a new process and writes into an empty folder."""
    command = [sys.executable, str(ROOT / "generator.py"), "--op", ops, "--format", formats]
    runs = []
    for _ in range(repeats):
        with TemporaryDirectory(dir=scratch) as out:
            runs.append(measure([*command, *options, "-o", out]))
            manifests = Path(out).glob("*/manifest.json")
            cases = [case for path in manifests for case in json.loads(path.read_bytes())["cases"]]
    cost = summarize(runs)
    print(f"  {formats:19} {len(cases):5} cases {cost}", flush=True)
    statuses = {witness["status"] for case in cases for witness in case["witnesses"].values()}
    return Generation(cost, {case["id"] for case in cases}, statuses)
