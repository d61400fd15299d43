import shutil

import pytest

from tests.release.selections import LONE_CASE, write_suite
from tests.support import edit_manifest, read_json, snapshot
from verif.core.selection import shard_of

SHARDS = ["1", "2", "3", "4"]
HOLDER = shard_of(LONE_CASE, 4)


@pytest.fixture
def refused(cli, here):
    """Merging fails in one line, and leaves an earlier suite in the output as it was."""
    shutil.copytree(here / "1", here / "out")

    def merge(status, text, shards=SHARDS):
        before = snapshot(here)
        cli("merge", *shards, "-o", "out").assert_error(status, text)
        assert snapshot(here) == before

    return merge


def test_shards_in_any_order_give_the_bytes_of_one_run(cli, here):
    assert [path.parent.name for path in here.glob("?/split")] == [str(HOLDER)]
    assert cli("merge", "3", "1", "4", "2", "-o", "out").status == 0
    assert snapshot(here / "out") == snapshot(here / "whole")


def test_a_shard_with_no_case_at_all_is_not_needed(cli, here):
    options = {"ops": ("split",), "pattern": f"^{LONE_CASE}$"}
    write_suite(here / "only", shard=(HOLDER, 4), **options)
    assert cli("merge", "only", "-o", "out", "-q") == (0, "", "")
    assert snapshot(here / "out") == snapshot(write_suite(here / "one", **options))


def test_an_old_suite_is_replaced_and_other_files_are_kept(cli, here):
    write_suite(here / "out", seed=1)
    (here / "out/resize/notes.txt").write_text("mine")
    assert cli("merge", *SHARDS, "-o", "out").status == 0
    assert snapshot(here / "out") == snapshot(here / "whole") | {"resize/notes.txt": b"mine"}


def test_machines_may_differ_in_library_versions(cli, here):
    edit_manifest(here / "2/resize", lambda manifest: manifest["provenance"].update(numpy="9.0"))
    assert cli("merge", *SHARDS, "-o", "out").status == 0
    whole, merged = (read_json(here / name / "resize/manifest.json") for name in ("whole", "out"))
    assert merged["provenance"]["numpy"] == whole["provenance"]["numpy"] + ", 9.0"


@pytest.mark.parametrize("lost", SHARDS)
def test_a_missing_shard(refused, lost):
    refused(1, f"there is no shard {lost}/4", [name for name in SHARDS if name != lost])


@pytest.mark.parametrize("op", ["resize", "split"])
def test_a_missing_operator_is_not_taken_for_one_without_cases(refused, here, op):
    shutil.rmtree(here / str(HOLDER) / op)
    refused(1, f"shard {HOLDER}/4 in {HOLDER} is missing its folder for {op}")


def test_a_repeated_shard(refused, here):
    shutil.copytree(here / "1", here / "copy")
    refused(2, "shard 1/4 is given twice", [*SHARDS, "1"])
    refused(2, "shard 1/4 is given twice", ["1", "copy", "3", "4"])


@pytest.mark.parametrize(
    ("changes", "text"),
    [
        ({"seed": 7}, "differ in seed (7 and 42)"),
        ({"formats": ("tf", "tflite")}, "differ in formats (only one has tf)"),
        ({"dtypes": ("f32", "qi8")}, "differ in dtypes"),
        ({"pattern": "^resize_1x4x4x4_f32_bilinear"}, "differ in filter"),
        ({"random_shapes": 1}, "differ in random shapes"),
        ({"ops": ("resize",)}, "differ in operators (only one has split)"),
        ({"shard": (2, 2)}, "differ in the number of shards (2 and 4)"),
        ({"shard": None}, "is not a shard"),
        ({"budget": 10**6}, "--budget"),
    ],
)
def test_a_foreign_shard(refused, here, changes, text):
    write_suite(here / "foreign", **{"shard": (2, 4)} | changes)
    refused(2, text, ["1", "foreign", "3", "4"])


@pytest.mark.parametrize(
    ("change", "text"),
    [
        (lambda manifest: manifest.update(version="0.0.1"), "differ in version"),
        (lambda manifest: manifest["sharding"].update(ids="0" * 64), "the list of cases"),
        (lambda manifest: manifest["cases"].pop(), "a manifest was altered"),
        (lambda manifest: manifest["cases"][0]["tags"].append("other"), "contradicts"),
    ],
)
def test_a_shard_with_another_manifest(refused, here, change, text):
    edit_manifest(here / "2/resize", change)
    refused(2, text)


def test_a_damaged_or_absent_file(refused, here):
    (path,) = here.glob(f"?/split/{LONE_CASE}/expected_0.npy")
    path.write_bytes(path.read_bytes()[:-1] + b"\1")
    refused(2, "expected_0.npy does not match its hash")
    path.unlink()
    refused(2, "expected_0.npy: No such file")


def test_a_file_in_the_way_of_the_last_operator_stops_all(refused, here):
    mine = here / "out/split" / LONE_CASE / "input_0.npy"
    shutil.rmtree(here / "out/split", ignore_errors=True)
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    refused(2, "is in the way")


def test_a_shard_is_never_the_output(cli, here):
    before = snapshot(here)
    cli("merge", *SHARDS, "-o", "1").assert_error(2, "inside the suite")
    assert snapshot(here) == before
