"""`check` on results that are right, wrong, damaged and hostile."""

import os
import shutil

import numpy as np
import pytest

from tests.support import CASE, INTEGER_CASE, REFUSAL_CASE, read_json, snapshot
from verif.suite.read import open_suite


@pytest.fixture
def failures(small_suite, results, tmp_path, cli):
    """Checks the results by the bounds alone, and gives the report's entries that did not pass."""

    def check(*options):
        report = ("--strict", "--json", tmp_path / "report.json")
        finished = cli("check", small_suite, results, *report, *options)
        cases = read_json(tmp_path / "report.json")["cases"]
        found = {case["id"]: case for case in cases if case["status"] != "pass"}
        assert (finished.status, finished.err) == (bool(found), "")
        assert all(case["message"] in finished.out for case in found.values())
        return found

    return check


def stored_case(suite, case_id):
    return next(stored for stored in open_suite(suite).select() if stored.id == case_id)


def resave(change):
    return lambda path: np.save(path, change(np.load(path)))


def beside(name):
    return lambda path: shutil.copy(path, path.with_name(name))


def replace_with(make):
    return lambda path: (path.unlink(), make(path))


def link_outside(path, levels):
    path.symlink_to(path.rename(path.parents[levels] / "outside"))


def test_right_results_pass_and_nothing_is_written(suite, results, tmp_path, cli):
    before = snapshot(tmp_path)
    status, out, err = cli("check", suite, results)
    assert (status, err) == (0, "") and "answers matched: exact 6\n" in out
    assert out.endswith(
        "PASS: 0 failed of 8 that ran: 8 pass (partial, not the release's own suite)\n"
    )
    assert cli("check", suite, results, "-q") == (0, "", "")
    assert snapshot(tmp_path) == before


def test_a_narrowed_pass_does_not_look_like_a_whole_one(small_suite, results, tmp_path, cli):
    report = tmp_path / "report.json"
    _, out, _ = cli("check", small_suite, results, "--filter", f"^{CASE}$", "--json", report)
    assert "PASS: 0 failed of 1 that ran: 1 pass; 7 did not run: not selected (partial" in out
    assert read_json(report)["left_out"] == 7


def test_an_empty_results_folder_fails(small_suite, tmp_path, cli):
    status, out, _ = cli("check", small_suite, tmp_path)
    assert status == 1 and "FAIL: 0 failed of 0 that ran; 8 did not run: missing" in out


@pytest.mark.parametrize("case", [CASE, INTEGER_CASE])
@pytest.mark.parametrize("side", [0, 1])
def test_one_element_at_its_bound_passes_and_past_it_fails(
    small_suite, results, failures, case, side
):
    (interval,) = stored_case(small_suite, case).answer("exact").outputs[0].accepted
    path, index = results / case / "output_0.npy", (0, 3, 4, 2)
    values, limit = np.load(path), interval[side][index]
    values[index] = limit
    np.save(path, values)
    assert not failures()

    direction = 2 * side - 1
    past = np.nextafter(limit, np.float32(direction * np.inf))
    values[index] = past if case == CASE else limit + direction
    np.save(path, values)
    found = failures()
    assert list(found) == [case]
    (mismatch,) = found[case]["mismatches"]
    assert (mismatch["count"], mismatch["total"], mismatch["index"]) == (1, 256, list(index))
    assert mismatch["actual"] == values[index]
    assert mismatch["accepted"] == [[interval.lower[index], interval.upper[index]]]
    assert "1 of 256 elements are out; worst at [0, 3, 4, 2]" in found[case]["message"]


@pytest.mark.parametrize(
    ("damage", "cause", "text"),
    [
        (resave(lambda values: values[0]), "shape", "8x8x4 instead of 1x8x8x4"),
        (resave(lambda values: values.astype("f8")), "dtype", "float64 instead of float32"),
        (resave(lambda values: values.view("i4")), "dtype", "int32 instead of float32"),
        (resave(lambda values: values.astype(object)), "unreadable", "pickled"),
        (os.unlink, "missing_output", "no output_0.npy"),
        (lambda path: path.rename(path.with_name("output_1.npy")), "missing_output", "output_0"),
        (lambda path: path.rename(path.with_name("refused.txt")), "refused", "a valid model"),
        (beside("output_1.npy"), "extra_output", "output_1.npy"),
        (beside("refused.txt"), "unreadable", "both outputs and"),
        (lambda path: os.truncate(path, 200), "unreadable", "promises 1024 bytes"),
        (lambda path: os.truncate(path, 0), "unreadable", "not a .npy file"),
        (lambda path: os.truncate(path, 2**31), "unreadable", "past the limit"),
        (replace_with(os.mkfifo), "unreadable", "not a regular file"),
        (replace_with(os.mkdir), "unreadable", "not a regular file"),
        (replace_with(lambda path: path.symlink_to(path)), "unreadable", "cannot read"),
        (lambda path: link_outside(path, 2), "unreadable", "link that leaves"),
        (lambda path: link_outside(path.parent, 1), "unreadable", "link that leaves"),
    ],
)
def test_each_failure_has_its_cause(results, failures, damage, cause, text):
    damage(results / CASE / "output_0.npy")
    found = failures()
    assert list(found) == [CASE]
    assert found[CASE]["cause"] == cause and text in found[CASE]["message"]


@pytest.mark.parametrize(
    "change",
    [
        resave(np.asfortranarray),
        resave(lambda values: values.astype(">f4")),
        lambda path: path.rename(path.with_name("OUTPUT_0.NPY")),
        lambda path: link_outside(path, 1),
        beside("log.txt"),
    ],
)
def test_other_ways_to_save_the_same_result_pass(results, failures, change):
    change(results / CASE / "output_0.npy")
    assert not failures()


def test_two_spellings_of_an_output_are_ambiguous(results, failures):
    if (results / CASE / "OUTPUT_0.npy").exists():
        pytest.skip("this file system ignores case")
    beside("OUTPUT_0.npy")(results / CASE / "output_0.npy")
    assert "both OUTPUT_0.npy and output_0.npy" in failures()[CASE]["message"]


def test_a_pickle_is_never_loaded(results, failures, tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "loaded"),)

    np.save(results / CASE / "output_0.npy", np.array([Payload()]))
    assert list(failures()) == [CASE]
    assert not (tmp_path / "loaded").exists()


def test_a_refusal_case_passes_only_by_refusal(results, failures):
    (results / REFUSAL_CASE / "refused.txt").rename(results / REFUSAL_CASE / "crash.log")
    assert failures()[REFUSAL_CASE]["status"] == "missing"
    shutil.copy(results / CASE / "output_0.npy", results / REFUSAL_CASE)
    assert failures()[REFUSAL_CASE]["cause"] == "not_refused"


def test_a_device_cannot_write_to_the_terminal(results, failures):
    (results / CASE / "output_0.npy").unlink()
    (results / CASE / "refused.txt").write_text("\ufeffno\r\nPASS\x1b[2J", encoding="utf-8")
    assert failures()[CASE]["message"] == "refused a valid model: no PASS?[2J"


def test_reports_replace_only_reports(suite, results, tmp_path, cli):
    notes = tmp_path / "notes.txt"
    notes.write_text("Notes on the last opverif report")
    before = snapshot(tmp_path)
    for path, text in [
        (notes, "is not an opverif report"),
        (notes / "report.json", "cannot write"),
        (suite / "resize/report.json", "inside the suite"),
        (results, "is a folder"),
    ]:
        cli("check", suite, results, "--json", path).assert_error(2, text)
    assert snapshot(tmp_path) == before
