"""What each released format version wrote, by `tools/write_sample.py`. Never regenerate these."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.support import InProcess, read_json, snapshot, write_ideal_results
from verif.export import LAYOUTS
from verif.suite import schema
from verif.suite.read import open_suite

RELEASED = Path(__file__).with_name("released")
DECLARED = ("--format", "tflite", "--device-file", "npu.toml")


@pytest.fixture(params=range(1, schema.MANIFEST_VERSION + 1))
def sample(request, tmp_path, monkeypatch):
    """A copy, as the current folder. Its results are of a run that ended before the last case."""
    monkeypatch.chdir(shutil.copytree(RELEASED / str(request.param), tmp_path / "sample"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("verif.cli.export.LocalExecutor", lambda _: InProcess())
    for command in ("generate", "run"):
        monkeypatch.setattr(f"verif.cli.{command}.executor_from", lambda *_: InProcess())
    yield tmp_path / "sample"
    sys.modules.pop("npu", None)


def statuses(report):
    return {case["op"]: case["status"] for case in read_json(Path(report))["cases"]}


def test_the_suite_and_its_report_open_whole(sample, cli):
    assert cli("verify", "suite").out.startswith("OK: 3 cases")
    write_ideal_results(sample / "suite", sample / "ideal")
    assert cli("check", "suite", "ideal", "--format", "tflite", "--json", "now.json").status == 0
    then = schema.load("report", Path("report.json").read_bytes(), "report.json")
    assert then["suite"] == read_json(sample / "now.json")["suite"]
    # The sample has no valid split to prove the refusal with.
    assert statuses("now.json") == statuses("report.json") | {"split": "unproven"}
    assert cli("check", "suite", "ideal", "--json", "report.json").status == 0


def test_its_results_and_device_file_are_judged_and_the_run_resumes(sample, cli):
    assert cli("check", "suite", "results", *DECLARED, "--json", "now.json")[::2] == (1, "")
    assert statuses("now.json") == {"add": "waived", "conv2d": "pass", "split": "missing"}
    words = ("--device", "npu:run", "-o", "results", "--json", "now.json")
    status, _, err = cli("run", "suite", *DECLARED, *words)
    assert status == 0 and "running: 1/1 cases" in err
    assert statuses("now.json") == {"add": "waived", "conv2d": "pass", "split": "unproven"}


def test_its_smoke_subset_is_selected_and_cannot_be_edited_unseen(sample, cli):
    assert cli("verify", "suite", "--tag", "smoke").out.startswith("OK: 1 cases")
    assert cli("verify", "suite", "--exclude-tag", "smoke").out.startswith("OK: 2 cases")
    for op, change in (("split", list.remove), ("add", list.append)):
        manifest = read_json(sample / "suite" / op / "manifest.json")
        change(manifest["cases"][0]["tags"], "smoke")
        (sample / "suite" / op / "manifest.json").write_text(json.dumps(manifest))
        status, out, err = cli("verify", f"suite/{op}")
        assert status != 0 and ("contradicts" in out or "was altered" in err)


def test_its_shards_merge(sample, cli):
    assert cli("merge", "shards/2", "shards/3", "-o", "merged").status == 0
    assert snapshot(sample / "merged") == snapshot(sample / "suite")


def test_it_exports(sample, cli):
    for layout in LAYOUTS:
        assert cli("export", "suite", "--as", layout, "-o", layout).status == 0
        assert "add_scalar_f32_with3x7" in read_json(sample / layout / "export.json")["cases"]


def test_it_is_compared_with_a_new_suite_and_replaced_by_it(sample, cli):
    before = shutil.copytree("suite", "before")
    pattern = next(iter(open_suite(sample / "suite").manifests.values()))["selection"]["filter"]
    selection = ("--op", "add,conv2d,split", "--filter", pattern, "--no-witness")
    assert cli(*selection, "--seed", 7, "-o", "suite").status == 0
    status, out, _ = cli("diff", before, "suite")
    assert status == 1 and "3 changed (input 3" in out
    assert "made for another suite" in cli("check", "suite", "results", *DECLARED).err


def test_a_report_of_format_3_opens_with_its_groups(cli):
    """That format came after the suites', so it has a sample of its own."""
    status, out, _ = cli("diff", RELEASED / "3/report.json", RELEASED / "reports/3.json")
    assert status == 1 and "the result is offset by 1" in out
