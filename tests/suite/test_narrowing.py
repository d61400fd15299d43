"""A run drops cases or models of the suite in its way only when told to."""

import pytest

from tests.support import CASE, SMALL, InProcess, edit_manifest, read_json, snapshot

GENERATE = ("--op", "resize", "--format", "tflite", "--filter", SMALL, "--no-witness", "-q")


@pytest.fixture(autouse=True)
def in_process(monkeypatch):
    monkeypatch.setattr("verif.cli.generate.executor_from", lambda *_: InProcess())


def ids(suite):
    return {entry["id"] for entry in read_json(suite / "resize/manifest.json")["cases"]}


@pytest.mark.parametrize(
    ("narrower", "loss"),
    [
        (("--filter", f"{CASE}$"), "7 of the 8 cases"),
        (("--dtype", "f32"), "4 of the 8 cases"),
        (("--tag", "refusal"), "6 of the 8 cases"),
        (("--exclude-tag", "refusal"), "2 of the 8 cases"),
        (("--shard", "1/2"), "of the 8 cases"),
        (("--budget", "700"), "of the 8 cases"),
    ],
)
def test_a_narrower_run_stops_before_it_works(cli, suite, monkeypatch, narrower, loss):
    before, cases = snapshot(suite), ids(suite)
    with monkeypatch.context() as patch:
        patch.setattr("verif.generate.pipeline.build_case", None)
        refused = cli(*GENERATE, *narrower, "-o", suite)
    refused.assert_error(2, f"{loss} in {suite / 'resize'}")
    assert " -o" in refused.err and "--replace" in refused.err and snapshot(suite) == before
    assert cli(*GENERATE, *narrower, "-o", suite, "--replace").status == 0
    assert ids(suite) < cases
    assert cli(*GENERATE, *narrower, "-o", suite).status == 0


@pytest.mark.parametrize(
    ("wider", "loss"), [(("--format", "tf"), "8 models"), (("--random-shapes", 1), "drop")]
)
def test_a_wider_run_just_works_and_is_then_protected(cli, suite, wider, loss):
    words = (*GENERATE, "--filter", f"{SMALL}|_f32_bilinear_.*_random0$", "-o", suite)
    assert cli(*words, *wider).status == 0
    cli(*words).assert_error(2, loss)
    assert cli(*words, *wider, "--seed", 7).status == 0


def test_a_case_that_the_release_no_longer_has_is_no_loss(cli, suite):
    def rename(manifest):
        manifest["cases"][0]["id"] += "_refused"
        (suite / "resize" / first).rename(suite / "resize" / f"{first}_refused")

    cases = ids(suite)
    first = min(cases)
    edit_manifest(suite / "resize", rename)
    assert cli(*GENERATE, "-o", suite).status == 0 and ids(suite) == cases


def test_merge_is_held_to_the_same(cli, suite, tmp_path):
    shard, before = tmp_path / "shard", snapshot(suite)
    cli(*GENERATE, "--dtype", "f32", "--shard", "1/1", "-o", shard)
    cli("merge", shard, "-o", suite).assert_error(2, "would drop 4 of the 8 cases")
    assert snapshot(suite) == before
    assert cli("merge", shard, "-o", suite, "--replace").status == 0 and len(ids(suite)) == 4
    assert cli("merge", shard, "-o", suite).status == 0
