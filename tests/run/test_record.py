"""What a report keeps of a run: the record for its signer, and a crashing device's words."""

import hashlib
import shlex
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

from tests.support import CASE, INTEGER_CASE, read_json
from verif import __version__

WAIVERS = f"""\
[[waivers]]
reason = "Erratum 7"
cases = ["{CASE}"]
max_error = inf

[[waivers]]
reason = "Erratum 8"
op = "resize"
attributes = {{ mode = ["nearest"] }}
"""


def test_the_record_says_what_was_tested_against_what(bench):
    content = ("\ufeff" + WAIVERS).replace("\n", "\r\n").encode()
    Path("npu.toml").write_bytes(content)
    bench.plant(CASE, "result = [RUNTIMES['litert'].run(job.model, job.case, job.inputs)[0] + 1]")
    before = datetime.now(UTC).replace(microsecond=0)
    options = ("--device-name", "NPU <v2>", "--device-file", "npu.toml", "--dtype", "f32")
    assert bench.run(*options).status == 0
    report = read_json(Path("report.json"))
    record = report["record"]
    assert before <= datetime.fromisoformat(record.pop("date")) <= datetime.now(UTC)
    line = f"{report['suite']['resize']}  resize\n"
    assert report["device"] == "NPU <v2>"
    assert record == {
        "runner": "npu:run",
        "device_version": f"sha256 {hashlib.sha256(Path('npu.py').read_bytes()).hexdigest()}",
        "suite_releases": [__version__],
        "seeds": [42],
        "suite_digest": hashlib.sha256(line.encode()).hexdigest(),
        "selection": "--format tflite --dtype f32",
        "device_file": {
            "name": "npu.toml",
            "sha256": hashlib.sha256(content).hexdigest(),
            "text": WAIVERS.replace("\n", "\r\n"),
        },
    }
    assert report["waivers"] == [
        {"reason": "Erratum 7", "cases": [CASE], "max_error": "inf", "waived": 1},
        {"reason": "Erratum 8", "op": "resize", "attributes": {"mode": ["nearest"]}, "waived": 0},
    ]


def test_a_built_in_runtime_gives_its_release(bench):
    bench.run(device=("--device", "litert"))
    report = read_json(Path("report.json"))
    assert report["record"]["device_version"] == metadata.version("ai-edge-litert")


def test_what_a_crashing_worker_printed_is_kept_and_splits_the_crashes(real_bench):
    real_bench.plant(CASE, "print('loading'); os.write(2, b'fatal: ring 3 is full\\n'); os.abort()")
    real_bench.plant(INTEGER_CASE, "print('bus error at 0x40'); os.abort()")
    done = real_bench.run("-j", 1)
    groups = read_json(Path("report.json"))["groups"]
    assert [(group["title"], group["printed"]) for group in groups] == [
        ("the worker died: Aborted: fatal: ring 3 is full", ["fatal: ring 3 is full"]),
        ("the worker died: Aborted: bus error at 0x40", ["bus error at 0x40"]),
    ]
    assert "| fatal: ring 3 is full" in done.out
    assert "loading\nfatal" in Path("res", CASE, "crashed.txt").read_text()


def test_a_case_that_lacks_the_runs_answer_can_be_rerun(bench):
    bench.plant(CASE, "result = [RUNTIMES['litert'].run(job.model, job.case, job.inputs)[0] + 1]")
    bench.run("--answer", "litert")
    (group,) = read_json(Path("report.json"))["groups"]
    words = shlex.split(group["rerun"])
    assert "--answer" in words
    assert "FAIL: 1 failed of 1 that ran" in bench.cli(*words[words.index("run") :]).out


def test_a_stale_waiver_is_not_said_to_fail_every_model(bench):
    Path("npu.toml").write_text(WAIVERS.replace("nearest", "bilinear"))
    bench.run("--device-file", "npu.toml")
    groups = read_json(Path("report.json"))["groups"]
    assert [(group["gravity"], group["rule"]) for group in groups] == [("stale_waiver", None)] * 2
