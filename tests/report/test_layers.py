"""Reports on a model's suite follow the model's order."""

import numpy as np
import pytest

from tests.generate.model.building import node, onnx_model, saved
from tests.report.page_samples import rows
from tests.report.samples import MARKUP
from tests.support import InProcess, read_json, write_ideal_results
from verif.cli import generate
from verif.run import load_cases


@pytest.fixture
def checked_model(cli, tmp_path, monkeypatch):
    """The device is wrong in nodes 1 and 2. Node 4 has no case."""
    monkeypatch.setattr(generate, "executor_from", lambda arguments: InProcess())
    ops = ("Tanh", "Neg", "Abs", "Tanh", "Det")
    nodes = [node(op, f"v{at}", f"v{at + 1}") for at, op in enumerate(ops)]
    nodes[1].name = MARKUP
    path, out = saved(onnx_model(nodes, {"v0": [4, 4]}, "v5", {}), tmp_path), tmp_path / "out"
    assert cli("--from-model", path, "-o", out, "--format", "onnx").status == 0
    results = write_ideal_results(out, tmp_path / "results")
    for stored in load_cases(out):
        if stored.op != "tanh":
            np.save(results / stored.id / "output_0.npy", 2 * stored.answer("exact").values[0])
    files = ("--json", tmp_path / "report.json", "--html", tmp_path / "report.html")
    return cli("check", out, results, "--format", "onnx", *files)


def test_the_terminal_and_json_list_the_layers_and_mark_the_first_wrong_one(
    checked_model, tmp_path
):
    lines = checked_model.out.splitlines()
    assert [line[:16].split() for line in lines[1:6]] == [
        ["0", "Tanh"],
        ["->", "1", "Neg"],
        ["2", "Abs"],
        ["3", "Tanh"],
        ["4", "Det"],
    ]
    assert "FAIL" in lines[2] and "ulps" in lines[2] and "not covered" in lines[5]
    assert lines[-3] == "model: secret_model.onnx, 4 of 5 nodes covered"
    assert lines[-2].startswith("first wrong layer: node 1 (Neg, ")
    layers = read_json(tmp_path / "report.json")["layers"]
    assert [each["status"] for each in layers] == ["pass", "fail", "fail", "pass", "not_covered"]
    assert layers[0]["case"] == layers[3]["case"] and layers[0]["worst_error"] == 0
    assert layers[1]["wrong"] and layers[1]["worst_error"] >= 2**23


def test_the_page_lists_them_too(checked_model, browser, tmp_path):
    browser.open(tmp_path / "report.html")
    assert [row[1] for row in rows(browser, "#layers tbody tr")] == [
        "Tanh",
        "Neg",
        "Abs",
        "Tanh",
        "Det",
    ]
    ((position, _, name, status, *_),) = rows(browser, "#layers .first-wrong")
    assert (position, name, status) == ("1", MARKUP, "fail, the first")
