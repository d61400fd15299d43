import sys

import pytest

from tests.support import InProcess, read_json

DEVICE = """
import os, signal, subprocess, sys, time
from pathlib import Path
from verif.devices import RUNTIMES

def run(job):
    with open("calls", "a") as log:
        print(job.case.id, file=log)
    if Path(job.case.id).exists():
        exec(Path(job.case.id).read_text(), names := globals() | {"job": job})
        if "result" in names:
            return names["result"]
    return RUNTIMES["litert"].run(job.model, job.case, job.inputs)
"""


class Bench:
    """A folder with a right device, `npu:run`, that can be made to misbehave on any case."""

    def __init__(self, folder, suite, cli):
        self.folder, self.suite, self.cli = folder, suite, cli
        (folder / "npu.py").write_text(DEVICE)

    def plant(self, case_id, source):
        (self.folder / case_id).write_text(source)

    def mend(self, case_id):
        (self.folder / case_id).unlink()

    def run(self, *options, device=("--device", "npu:run")):
        (self.folder / "calls").write_text("")
        words = ("--format", "tflite", "-o", "res", "--json", "report.json", "-j", 2)
        return self.cli("run", self.suite, *device, *words, *options)

    def check(self, *options):
        words = ("--format", "tflite", "--json", "report.json")
        return self.cli("check", self.suite, "res", *words, *options)

    @property
    def calls(self):
        return (self.folder / "calls").read_text().split()

    @property
    def cases(self):
        return {case["id"]: case for case in read_json(self.folder / "report.json")["cases"]}

    @property
    def exceptions(self):
        """The status and cause of each case that did not pass."""
        others = (case for case in self.cases.values() if case["status"] != "pass")
        return {case["id"]: (case["status"], case.get("cause")) for case in others}


@pytest.fixture
def real_bench(small_suite, tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield Bench(tmp_path, small_suite, cli)
    sys.modules.pop("npu", None)


@pytest.fixture
def bench(real_bench, monkeypatch):
    """Without worker processes."""
    monkeypatch.setattr("verif.cli.run.executor_from", lambda *_: InProcess())
    return real_bench
