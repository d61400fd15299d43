"""What `export` does for every layout."""

import hashlib

import pytest

from tests.support import CASE, INTEGER_CASE, InProcess, read_json, snapshot
from verif.cli import export as command
from verif.cli import generate


@pytest.fixture
def out(tmp_path):
    return tmp_path / "exported"


@pytest.fixture
def export(cli, suite, out, monkeypatch):
    monkeypatch.setattr(command, "LocalExecutor", lambda jobs: InProcess())
    return lambda *words: cli("export", suite, "--as", "arm", "-o", out, *words)


def test_the_summary_and_the_index_account_for_every_case(export, out):
    done = export()
    assert done.status == 0
    assert "exported 6 cases as arm" in done.out
    assert "2: the layout cannot expect a refusal" in done.out
    files = {name: content for name, content in snapshot(out).items() if content is not None}
    del files["export.json"]
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    assert read_json(out / "export.json")["files"] == hashes


def test_workers_and_the_folder_change_no_byte(cli, export, suite, out, tmp_path, monkeypatch):
    export()
    monkeypatch.undo()
    done = cli(
        "export", suite, "--as", "ARM", "--output-dir", tmp_path / "b", "--jobs", 2, "--quiet"
    )
    assert done == (0, "", "")
    assert snapshot(tmp_path / "b") == snapshot(out)


def test_a_new_export_drops_old_cases_and_keeps_the_users_files(export, out):
    export()
    mine = ["notes.txt", f"test_tf_{CASE}/log", f"test_tf_{INTEGER_CASE}/flatbuffer/desc.json"]
    for name in mine:
        (out / name).parent.mkdir(exist_ok=True)
        (out / name).write_text("mine")
    assert export("--filter", CASE).status == 0
    files = {name for name, content in snapshot(out).items() if content is not None}
    assert files == {"export.json", *read_json(out / "export.json")["files"], *mine}
    assert [path.parent.name for path in out.glob("*/test.json")] == [f"test_tf_{CASE}"]


def test_a_users_file_in_the_way_stops_the_export(export, out):
    export("--filter", CASE)
    (out / f"test_tf_{INTEGER_CASE}").mkdir()
    (out / f"test_tf_{INTEGER_CASE}/test.json").write_text("mine")
    before = snapshot(out)
    export("-q").assert_error(2, "is in the way")
    assert snapshot(out) == before


def test_an_interruption_leaves_the_earlier_export(export, out, tmp_path, monkeypatch):
    class Interrupted:
        def map(self, function, tasks, timeout):
            yield tasks[0], function(tasks[0])
            raise KeyboardInterrupt

    export("--filter", CASE)
    before = snapshot(tmp_path)
    monkeypatch.setattr(command, "LocalExecutor", lambda jobs: Interrupted())
    export("-q").assert_error(130, "interrupted")
    assert snapshot(tmp_path) == before


def test_a_damaged_suite_gives_no_export(export, suite, out):
    (suite / "resize" / CASE / "input_0.npy").write_bytes(b"")
    export("-q").assert_error(2, "does not match its hash")
    assert not out.exists()


@pytest.mark.parametrize(
    ("folder", "problem"),
    [
        ("../out/resize/here", "is inside the suite"),
        ("../link/here", "is inside the suite"),
        ("..", "holds the suite"),
        (".", "holds the current folder"),
        ("../documents", "holds files, and no earlier export"),
        ("../documents/letter", "is not a folder"),
        ("../foreign", "will not replace"),
    ],
)
def test_a_folder_with_another_purpose_is_refused(export, tmp_path, monkeypatch, folder, problem):
    for name in ("current/.keep", "documents/letter", "foreign/export.json"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("{}")
    (tmp_path / "link").symlink_to("out")
    monkeypatch.chdir(tmp_path / "current")
    before = snapshot(tmp_path)
    export("-o", folder).assert_error(2, problem)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ("--tag refusal", "no selected case can be exported as arm"),
        ("--as onnx", "no onnx model"),
        ("--as armm", "did you mean 'arm'"),
        ("--format onnx", "holds only tf and tflite"),
        ("--seed 7", "was generated with --seed 42"),
        ("--random-shapes 1", "was generated with --random-shapes 0"),
    ],
)
def test_bad_usage_writes_nothing(export, out, words, problem):
    export("-q", *words.split()).assert_error(2, problem)
    assert not out.exists()


def test_arms_prefix_in_a_filter_stands_for_the_start_of_the_id(cli):
    def listed(pattern):
        return cli("--op", "split,center_crop_pad", "--list", "--filter", pattern)

    assert listed("test_tf_split_") == listed("^test_tf_split") == listed("^split_")
    assert listed("test_tf_split_").status == 0
    listed("test_tf_pad_").assert_error(2, "matches no case")


def test_without_a_suite_arms_flags_generate_the_cases(cli, out, monkeypatch):
    monkeypatch.setattr(command, "LocalExecutor", lambda jobs: InProcess())
    monkeypatch.setattr(generate, "executor_from", lambda arguments: InProcess())
    common = ("export", "--as", "arm", "--op", "resize", "--format", "tflite", "--output-dir", out)
    inputs = set()
    for seed in ((), ("--seed", 42), ("--seed", 0)):
        assert cli(*common, "--filter", f"test_tf_{CASE}", *seed).status == 0
        inputs.add((out / f"test_tf_{CASE}/placeholder_0.npy").read_bytes())
    assert len(inputs) == 2
    assert cli(*common, "--random-shapes", 1, "--tag", "random").status == 0
    assert list(out.glob("*/test.json")) and not (out / f"test_tf_{CASE}").exists()
