"""The tag that only a manifest holds."""

import json
import shutil

import pytest

from tests.support import InProcess, edit_manifest, read_json, snapshot, write_ideal_results
from verif.core.formats import FORMATS
from verif.core.selection import Selection
from verif.generate.pipeline import generate
from verif.generate.plan import Request, plan
from verif.ops import table_cases
from verif.suite.read import open_suite

OP = "logical_not"
SMOKE = {case.id for case in table_cases(OP) if "smoke" in case.tags}


def write_default(out):
    request = Request(Selection((OP,), FORMATS), witnessed=False)
    generate(request, plan(request), out, InProcess())
    return out / OP


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    return write_default(tmp_path_factory.mktemp("default"))


@pytest.fixture
def copy(default, tmp_path):
    return shutil.copytree(default, tmp_path / "copy")


def untag_one(manifest):
    next(entry for entry in manifest["cases"] if entry["id"] == min(SMOKE))["tags"].remove("smoke")


def test_a_stored_case_has_the_tag_though_its_file_has_not(default):
    suite = open_suite(default)
    chosen = suite.select(Selection(tags=("smoke",)))
    assert {stored.id for stored in chosen} == SMOKE
    for stored in chosen:
        assert "smoke" in stored.case.tags
        assert "smoke" not in read_json(default / stored.id / "case.json")["tags"]
    rest = suite.select(Selection(excluded_tags=("smoke",)))
    assert {stored.id for stored in rest} == {stored.id for stored in suite.select()} - SMOKE


def test_another_subset_changes_no_file_and_no_digest_but_shows_in_diff(
    default, cli, tmp_path, monkeypatch
):
    (tmp_path / "list").write_text("\n".join(SMOKE - {min(SMOKE)}))
    monkeypatch.setattr("verif.ops.smoke_list", lambda *_: tmp_path / "list")
    other = write_default(tmp_path / "other")
    before, after = snapshot(default), snapshot(other)
    assert [name for name in before | after if before[name] != after[name]] == ["manifest.json"]
    assert open_suite(default).digests == open_suite(other).digests
    for options in ((), ("--tag", "smoke")):
        status, out, _ = cli("diff", default, other, *options)
        assert status == 1 and out.startswith(f"changed {min(SMOKE)}\n    other: tags: ")
        assert out.endswith(": 1 changed (other 1)\n")


@pytest.mark.parametrize("damage", [untag_one, lambda manifest: manifest.pop("tags_digest")])
def test_a_damaged_manifest_selects_nothing(copy, cli, tmp_path, damage):
    results = write_ideal_results(copy, tmp_path / "results")
    manifest = read_json(copy / "manifest.json")
    damage(manifest)
    (copy / "manifest.json").write_text(json.dumps(manifest))
    cli("check", copy, results, "--tag", "smoke").assert_error(2, "do not match its tags_digest")


def test_an_edited_subset_is_not_the_release_s_own(copy, cli, tmp_path):
    results, report = write_ideal_results(copy, tmp_path / "results"), tmp_path / "report.json"
    words = ("check", copy, results, "--tag", "smoke", "--json", report)
    assert cli(*words).status == 0 and read_json(report)["official"]
    edit_manifest(copy, untag_one)
    assert "not the release's own suite: the suite has another smoke subset" in cli(*words).out
    assert not read_json(report)["official"]
