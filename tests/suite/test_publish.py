"""Reruns, users' files, and runs that are killed while they swap suites."""

import shutil
import signal
import stat

import pytest

from tests.support import (
    CASE,
    INTEGER_CASE,
    SMALL,
    edit_manifest,
    generate_here,
    run_script,
    snapshot,
)
from verif.core.errors import InputError
from verif.suite.publish import open_draft

ONE = f"{CASE}$"
USERS_FILES = [
    "notes.txt",
    "mine/case.json",
    "resize/.hidden",
    "resize/private/deep/log.txt",
    f"resize/{CASE}/output_0.npy",
    f"resize/{INTEGER_CASE}/waves/a.vcd",
]
SIGNALLED_RUN = """
import os, sys
from tests.support import generate_here
out, pattern, number, wanted, step = sys.argv[1:]
seen = []
def hook(event, _):
    if event == wanted:
        seen.append(event)
        if len(seen) == int(step):
            os.kill(os.getpid(), int(number))
sys.dont_write_bytecode = True
sys.addaudithook(hook)
generate_here(out, pattern, seed=7, witnessed=False)
"""


def add_users_files(out):
    for name in USERS_FILES:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_text(name)
    return out


def signal_run(out, number, event, step):
    return run_script(SIGNALLED_RUN, out, ONE, int(number), event, step)


def test_a_rerun_equals_a_first_run(suite, tmp_path):
    fresh = generate_here(tmp_path / "fresh", ONE, seed=7, formats=("onnx",))
    assert snapshot(generate_here(suite, ONE, seed=7, formats=("onnx",))) == snapshot(fresh)


def test_users_files_outlive_their_cases_leaving_and_returning(suite, tmp_path, cli):
    add_users_files(suite)
    for pattern in (ONE, SMALL):
        fresh = generate_here(tmp_path / str(len(pattern)), pattern, seed=7)
        assert snapshot(generate_here(suite, pattern, seed=7)) == snapshot(add_users_files(fresh))
        assert cli("verify", suite).status == 0


def test_users_folders_and_links_stay_as_they_are(suite):
    (suite / "resize/private").mkdir(mode=0o700)
    (suite / "resize/private/key").touch()
    (suite / "resize/empty").mkdir()
    (suite / "resize/link").symlink_to("nowhere")
    generate_here(suite)
    assert stat.S_IMODE((suite / "resize/private").stat().st_mode) == 0o700
    assert (suite / "resize/empty").is_dir() and (suite / "resize/link").is_symlink()


def test_another_operator_is_left_alone(suite):
    other = shutil.copytree(suite / "resize", suite / "other")
    edit_manifest(other, lambda manifest: manifest.update(op="other"))
    before = snapshot(other)
    generate_here(suite, ONE, seed=7)
    assert snapshot(other) == before


def test_a_linked_operator_folder_stays_a_link(suite, tmp_path):
    (suite / "resize").rename(tmp_path / "big disk")
    (suite / "resize").symlink_to(tmp_path / "big disk")
    generate_here(suite, ONE)
    assert {path.name for path in (tmp_path / "big disk").iterdir()} == {CASE, "manifest.json"}


@pytest.mark.parametrize(
    "name", ["manifest.json", CASE, f"{CASE}/input_0.npy", f"{CASE}/model.tflite/mine"]
)
def test_a_file_in_the_way_stops_the_run(tmp_path, name):
    (tmp_path / "resize" / name).parent.mkdir(parents=True)
    (tmp_path / "resize" / name).write_text("mine")
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match=r"in the way|will not replace"):
        generate_here(tmp_path)
    assert snapshot(tmp_path) == before


def test_cases_without_a_manifest_are_not_mixed_with_new_ones(suite):
    (suite / "resize/manifest.json").unlink()
    before = snapshot(suite)
    with pytest.raises(InputError, match="in the way"):
        generate_here(suite, CASE.replace("scale2", "scale3$"), seed=7)
    assert snapshot(suite) == before


def test_a_rerun_repairs_damaged_cases(suite, small_suite):
    shutil.rmtree(suite / "resize" / INTEGER_CASE)
    (suite / "resize" / CASE / "input_0.npy").write_bytes(b"")
    assert snapshot(generate_here(suite)) == snapshot(small_suite)


# Renames: the old suite out, the new one in, four of the user's entries, the old one discarded.
@pytest.mark.parametrize(
    ("event", "step", "published"),
    [*(("os.rename", step, step > 2) for step in (1, 2, 3, 5, 7)), ("os.remove", 9, True)],
)
def test_a_kill_while_publishing_loses_nothing(suite, tmp_path, event, step, published):
    expected = snapshot(add_users_files(suite))
    if published:
        fresh = generate_here(tmp_path / "fresh", ONE, seed=7, witnessed=False)
        expected = snapshot(add_users_files(fresh))
    assert signal_run(suite, signal.SIGKILL, event, step).status == -signal.SIGKILL
    with open_draft(suite / "resize"):
        pass
    assert snapshot(suite) == expected


def test_a_kill_between_the_renames_is_noticed(suite, small_suite, cli):
    signal_run(suite, signal.SIGKILL, "os.rename", 2)
    for path in (suite, suite / "resize"):
        cli("verify", path).assert_error(2, "was being replaced")
    (suite / "resize").mkdir()  # As a script's `mkdir -p` would.
    with open_draft(suite / "resize"):
        pass
    assert snapshot(suite) == snapshot(small_suite)


def test_termination_waits_for_the_swap(suite, tmp_path):
    assert signal_run(suite, signal.SIGTERM, "os.rename", 2).status == -signal.SIGTERM
    fresh = generate_here(tmp_path / "fresh", ONE, seed=7, witnessed=False)
    assert snapshot(suite / "resize") == snapshot(fresh / "resize")
