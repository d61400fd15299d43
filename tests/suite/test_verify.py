"""Damaged and hostile suites."""

import io
import json
import os
import shutil

import numpy as np
import pytest

from tests.support import CASE, edit_manifest, forge, read_json, snapshot


def saved(values):
    stream = io.BytesIO()
    np.save(stream, values)
    return stream.getvalue()


def flip_last_bit(path):
    content = path.read_bytes()
    path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))


def make_fifo(path):
    path.unlink()
    os.mkfifo(path)


def link_outside(path):
    outside = next(parent for parent in path.parents if parent.name == "out").with_name("outside")
    path.symlink_to(path.rename(outside))


def test_a_sound_suite_passes_untouched(suite, cli):
    before = snapshot(suite)
    files = sum(content is not None for content in before.values()) - 1
    for path in (suite, suite / "resize"):
        assert cli("verify", path) == (0, f"OK: 8 cases, {files} files\n", "")
    assert cli("verify", suite, "--dtype", "QI8").out.startswith("OK: 4 cases")
    assert cli("verify", suite, "-q") == (0, "", "")
    assert snapshot(suite) == before


@pytest.mark.parametrize("name", ["expected_0.npy", "case.json"])
@pytest.mark.parametrize(
    ("damage", "text"),
    [
        (flip_last_bit, "does not match its hash"),
        (lambda path: os.truncate(path, 100), "does not match its hash"),
        (lambda path: os.truncate(path, 2**31), "past the limit"),
        (os.unlink, "No such file"),
        (make_fifo, "not a regular file"),
        (link_outside, "link that leaves"),
        (lambda path: link_outside(path.parent), "link that leaves"),
    ],
)
def test_a_damaged_file_is_named_and_never_judges(suite, results, cli, name, damage, text):
    damage(suite / "resize" / CASE / name)
    status, out, _ = cli("verify", suite)
    assert status == 1 and text in out and CASE in out
    cli("check", suite, results).assert_error(2, text)


@pytest.mark.parametrize("name", ["model.tflite", "input_0.npy"])
def test_files_that_check_does_not_read_are_verified(suite, cli, name):
    flip_last_bit(suite / "resize" / CASE / name)
    assert f"{name} does not match" in cli("verify", suite).out


@pytest.mark.parametrize(
    ("values", "text"),
    [(np.array([{}]), "pickled"), (np.zeros(3, np.float32), "does not have the shape")],
)
def test_a_right_hash_does_not_vouch_for_an_array(suite, results, cli, values, text):
    forge(suite / "resize", "expected_0.npy", saved(values))
    assert text in cli("verify", suite).out
    cli("check", suite, results).assert_error(2, text)


@pytest.mark.parametrize(
    ("change", "text"),
    [
        (lambda case: case["inputs"][0].update(file="../../secret.npy"), "breaks the case schema"),
        (lambda case: case["inputs"][0].update(file="other.npy"), "not in the manifest"),
        (lambda case: case["outputs"][0].update(file="input_0.npy"), "contradicts"),
        (lambda case: case["outputs"][0].update(shape=[2**31 - 1] * 4), "does not have the shape"),
        (lambda case: case["answers"][0].update(formats=[]), "no answer for its tflite model"),
        (lambda case: case.update(answers=[]), "contradicts"),
        (lambda case: case.update(id="other"), "contradicts"),
        (lambda case: case.update(surprise=1), "breaks the case schema"),
        (lambda case: case.update(format_version=3), "upgrade opverif"),
    ],
)
def test_a_forged_case_fails(suite, cli, change, text):
    case = read_json(suite / "resize" / CASE / "case.json")
    change(case)
    forge(suite / "resize", "case.json", json.dumps(case).encode())
    status, out, _ = cli("verify", suite)
    assert status == 1 and text in out


@pytest.mark.parametrize("name", ["..", "../other", "/tmp/other", "a/b", "a.b\n"])
def test_names_in_a_manifest_cannot_be_paths(suite, results, cli, name):
    original = (suite / "resize/manifest.json").read_bytes()
    for change in (
        lambda manifest: manifest["cases"][0].update(id=name),
        lambda manifest: manifest["cases"][0]["files"].update({name: "0" * 64}),
    ):
        (suite / "resize/manifest.json").write_bytes(original)
        edit_manifest(suite / "resize", change)
        cli("verify", suite).assert_error(2, "breaks the manifest schema")
        cli("check", suite, results).assert_error(2, "breaks the manifest schema")


def drop_a_case(path):
    manifest = read_json(path)
    del manifest["cases"][0]
    path.write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    ("damage", "text"),
    [
        (os.unlink, "is incomplete"),
        (lambda path: os.truncate(path, 500), "is not JSON"),
        (lambda path: path.write_text("[" * 100_000), "nested past the limit"),
        (lambda path: path.write_text("[]"), "breaks the manifest schema"),
        (drop_a_case, "was altered"),
        (make_fifo, "not a regular file"),
        (link_outside, "link that leaves"),
    ],
)
def test_a_damaged_manifest_is_unreadable_input(suite, cli, damage, text):
    damage(suite / "resize/manifest.json")
    for path in (suite, suite / "resize"):
        cli("verify", path).assert_error(2, text)


def test_an_unlisted_case_fails(suite, cli):
    shutil.copytree(suite / "resize" / CASE, suite / "resize/stale")
    status, out, _ = cli("verify", suite)
    assert status == 1 and "stale is a case that the manifest does not list" in out


def test_two_suites_of_one_operator_are_ambiguous(suite, cli):
    shutil.copytree(suite / "resize", suite / "copy")
    cli("verify", suite).assert_error(2, "both hold a suite for resize")
