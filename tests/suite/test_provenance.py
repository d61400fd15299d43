"""Parts that do not belong together, and what a selection leaves on record."""

import shutil

import pytest

from tests.support import CASE, SMALL, InProcess, edit_manifest, generate_here, read_json
from verif.check.run_record import RECORD_FILE


@pytest.fixture(autouse=True)
def in_process(monkeypatch):
    for command in ("generate", "run"):
        monkeypatch.setattr(f"verif.cli.{command}.executor_from", lambda *_: InProcess())


@pytest.fixture
def made(cli, small_suite, tmp_path):
    """Results that `run` made for the small suite."""
    assert cli("run", small_suite, "--device", "litert", "-o", tmp_path / "made").status == 0
    return tmp_path / "made"


def test_verify_fails_mixed_seeds_and_releases(cli, suite):
    split = ("--op", "split", "--format", "tflite", "--filter", "^split_9x2_f32_count3_opset13$")
    cli(*split, "--seed", 7, "-o", suite)
    status, out, _ = cli("verify", suite)
    assert status == 1 and "mixes seeds: 42 in resize; 7 in split" in out
    assert cli("verify", suite / "split").status == 0
    cli(*split, "-o", suite)
    assert cli("verify", suite).status == 0
    edit_manifest(suite / "split", lambda manifest: manifest.update(version="0.0.1"))
    status, out, _ = cli("verify", suite)
    assert status == 1 and "mixes releases" in out and "0.0.1" in out


def test_check_refuses_results_of_another_seed(cli, made, tmp_path):
    other = generate_here(tmp_path / "other", seed=7, witnessed=False)
    refused = cli("check", other, made, "--format", "tflite")
    refused.assert_error(2, f"{made} holds results that were made for another suite than {other}")
    (made / RECORD_FILE).unlink()
    assert cli("check", other, made, "--format", "tflite").status == 1


def test_the_same_cases_in_another_selection_are_no_other_suite(cli, made, tmp_path):
    part = generate_here(tmp_path / "part", f"{CASE}$", formats=("tf", "tflite"), witnessed=False)
    assert cli("check", part, made, "--format", "tflite", "-q") == (0, "", "")


@pytest.mark.parametrize("content", ["", "[]", '{"device": 1}', "[" * 100_000])
def test_a_damaged_record_is_one_line(cli, small_suite, made, content):
    (made / RECORD_FILE).write_text(content)
    cli("check", small_suite, made).assert_error(2, f"{RECORD_FILE} is damaged")


def test_an_excluded_tag_is_recorded_and_makes_the_verdict_partial(cli, made, tmp_path):
    out, report = tmp_path / "out", tmp_path / "report.json"
    selection = ("--op", "resize", "--format", "tflite", "--filter", SMALL)
    cli(*selection, "--exclude-tag", "Refusal", "-o", out)
    manifest = read_json(out / "resize/manifest.json")
    assert manifest["selection"]["exclude_tags"] == ["refusal"] and len(manifest["cases"]) == 6
    printed = cli("check", out, made, "--format", "tflite", "--json", report).out
    assert "partial: the suite was generated with --exclude-tag refusal, a filter;" in printed
    assert read_json(report)["partial"] and max(map(len, printed.splitlines())) < 200


def test_every_command_excludes_tags(cli, small_suite, made, tmp_path):
    copy = shutil.copytree(made, tmp_path / "copy")
    for words, text in [
        (("verify", small_suite), "OK: 6 cases"),
        (("diff", small_suite, small_suite), "EQUAL: 6 cases"),
        (("check", small_suite, made, "--format", "tflite"), "select 6 of the suite's 8 cases"),
        (("run", small_suite, "--device", "litert", "-o", copy), "PASS: 0 failed of 6 that ran"),
        (("export", small_suite, "--as", "raw", "-j", 1, "-o", tmp_path / "raw"), "6 cases"),
    ]:
        assert text in cli(*words, "--exclude-tag", "refusal").out
    cli("faults", small_suite, "--exclude-tag", "refusel").assert_error(2, "refusal")
