"""The shrunk bugs of docs/graphs.md, on the runtimes that have them."""

import json
import re
import tomllib

import pytest

from tests.shrink.support import installed
from tests.support import ROOT

FILES = sorted((ROOT / "examples/graph_bugs").glob("*.toml"))


def ids_in(path):
    return {case["id"] for case in tomllib.loads(path.read_text())["cases"]}


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_each_case_fails_on_its_runtime(path, cli, tmp_path):
    installed(path.stem)
    suite, report = tmp_path / "suite", tmp_path / "report.json"
    assert cli("--cases", path, "--format", "onnx", "-o", suite).status == 0
    cli("run", suite, "--device", path.stem, "-o", tmp_path / "results", "--json", report)
    statuses = {case["id"]: case["status"] for case in json.loads(report.read_text())["cases"]}
    assert statuses == dict.fromkeys(ids_in(path), "fail")


def test_the_manual_lists_them_all():
    listed = re.findall(r"`(graph_[a-z]+_\w+)` \|", (ROOT / "docs/graphs.md").read_text())
    assert set(listed) == set().union(*map(ids_in, FILES))
