"""The short cuts for a large suite give what the long way does."""

import json
import shutil

import pytest

from tests.support import edit_manifest, forge, read_json, run_process
from verif.cli import stored
from verif.suite.read import open_suite
from verif.workers import batches

OPS = ("rank", "zeros_like")


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """Two operators, just as the release has them."""
    folder = tmp_path_factory.mktemp("released")
    assert run_process("--op", ",".join(OPS), "--no-witness", "-o", folder).status == 0
    return folder


@pytest.fixture
def copy(released, tmp_path):
    return shutil.copytree(released, tmp_path / "copy")


def unread(folder, *needed):
    return [heading["op"] for heading in open_suite(folder, needed).unread]


def test_only_the_releases_own_manifests_are_left_unread(copy):
    assert unread(copy, "Rank") == ["zeros_like"]
    assert unread(copy) == unread(copy, "rank", "ZerosLike") == []
    case_id = next(copy.glob("zeros_like/*/expected_0.npy")).parent.name
    forge(copy / "zeros_like", "expected_0.npy", b"other values", case_id)
    manifest = copy / "zeros_like/manifest.json"
    manifest.write_text(json.dumps(read_json(manifest), indent=1))
    assert unread(copy, "rank") == []


def test_a_report_on_one_operator_is_the_same_either_way(released, cli, tmp_path, monkeypatch):
    def report():
        words = ("check", released, tmp_path, "--op", "rank", "--tag", "smoke", "--format", "onnx")
        printed = cli(*words, "--json", tmp_path / "report.json").out
        document = read_json(tmp_path / "report.json")
        del document["record"]["date"]
        return printed, json.dumps(document)

    quick = report()
    monkeypatch.setattr(stored, "open_suite", lambda path, needed: open_suite(path))
    assert quick == report() and "zeros_like" in quick[1]


def test_the_releases_digest_hides_no_damage(copy, cli):
    assert cli("verify", copy).status == 0
    edit_manifest(copy / "rank", lambda manifest: manifest["cases"][0].update(dtype="i48"))
    damaged = next((copy / "zeros_like").glob("*/input_0.npy"))
    damaged.write_bytes(b"other")
    status, out, _ = cli("verify", copy)
    assert status == 1 and "contradicts itself or the manifest" in out and str(damaged) in out


def test_workers_find_what_one_process_does(released, copy, cli, monkeypatch):
    for path in sorted(copy.glob("*/*/expected_0.npy"))[::40]:
        path.unlink()
    monkeypatch.setattr(batches, "BATCH", 10)
    assert cli("verify", copy, "-j", 2) == (alone := cli("verify", copy, "-j", 1))
    assert alone.status == 1
    cli("diff", released, copy, "-j", 2).assert_error(2, "expected_0.npy")
