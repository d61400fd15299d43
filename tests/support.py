"""Helpers that tests share."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from verif.core.errors import Refusal
from verif.core.selection import Selection
from verif.generate.pipeline import generate
from verif.generate.plan import Request, plan
from verif.suite.manifest import digest, tags_digest
from verif.suite.read import open_suite

ROOT = Path(__file__).resolve().parent.parent
COMMAND = [sys.executable, str(ROOT / "generator.py")]

SMALL = r"^resize_1x4x4x4_(f32|qi8)_bilinear_align._half._scale2(_refused)?$"
CASE = "resize_1x4x4x4_f32_bilinear_align0_half1_scale2"
INTEGER_CASE = "resize_1x4x4x4_qi8_bilinear_align0_half1_scale2"
REFUSAL_CASE = "resize_1x4x4x4_f32_bilinear_align1_half1_scale2_refused"


class Finished(NamedTuple):
    status: int
    out: str
    err: str

    def assert_error(self, status, text):
        """The command printed one line, which has `text`, and nothing else."""
        assert (self.status, self.out, len(self.err.splitlines())) == (status, "", 1), self
        assert self.err.startswith("opverif: ") and text in self.err, self


def system_tool(name):
    """The path of a program. Without it the test is skipped, except in CI, which must have it."""
    path = shutil.which(name)
    if path is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"{name} is not installed")
    return path


def run_process(*words, command=COMMAND, **settings):
    done = subprocess.run(
        [*command, *map(str, words)], capture_output=True, text=True, timeout=120, **settings
    )
    return Finished(done.returncode, done.stdout, done.stderr)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return found


def run_script(source, *words):
    return run_process(*words, command=[sys.executable, "-c", source], cwd=ROOT)


class InProcess:
    """An executor that starts at once and sees the test's patches."""

    def map(self, function, tasks, timeout):
        return ((task, function(task)) for task in tasks)


def generate_here(out, pattern=SMALL, *, seed=42, formats=("tflite",), witnessed=True, tags=()):
    selection = Selection(("resize",), formats, tags=tags, pattern=pattern)
    request = Request(selection, seed, witnessed=witnessed)
    generate(request, plan(request), Path(out), InProcess(), may_drop=True)
    return out


def snapshot(folder):
    """Everything below the folder: the content of files, and None for folders."""
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }


def read_json(path):
    return json.loads(path.read_bytes())


def write_outcome(folder, outcome):
    folder.mkdir(parents=True, exist_ok=True)
    if isinstance(outcome, Refusal):
        (folder / "refused.txt").write_text(str(outcome))
    else:
        for index, values in enumerate(outcome):
            np.save(folder / f"output_{index}.npy", values)


def write_ideal_results(suite, results):
    for stored in open_suite(suite).select():
        files = [output["file"] for output in stored.document["outputs"]]
        if stored.case.expects_refusal:
            outcome = Refusal("no")
        else:
            outcome = [np.load(stored.root / stored.id / name) for name in files]
        write_outcome(results / stored.id, outcome)
    return results


def edit_manifest(folder, change):
    """Alter a manifest as its author could, keeping its digests right."""
    manifest = read_json(folder / "manifest.json")
    change(manifest)
    manifest["digest"] = digest(manifest["cases"])
    if "tags_digest" in manifest:
        manifest["tags_digest"] = tags_digest(manifest["cases"])
    (folder / "manifest.json").write_text(json.dumps(manifest))


def forge(folder, name, content, case_id=CASE):
    """Replace a file of a case, and give the manifest its new hash."""
    (folder / case_id / name).write_bytes(content)

    def rehash(manifest):
        entry = next(entry for entry in manifest["cases"] if entry["id"] == case_id)
        entry["files"][name] = hashlib.sha256(content).hexdigest()

    edit_manifest(folder, rehash)
