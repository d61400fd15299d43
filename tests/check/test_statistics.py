"""A failure in which no single element is out, through every command that meets it."""

import numpy as np
import pytest

from tests.export.test_tosa import harness_passes
from tests.shrink.support import bench_for, loaded, with_fault
from tests.support import InProcess, read_json, write_outcome
from verif.check.examination import Terms
from verif.check.judge import fits, judge
from verif.check.tolerance import Grounds, OwnTolerance, excuse
from verif.core.answer import Answer, Expected, Interval, Statistics
from verif.core.case import Case
from verif.core.selection import Selection
from verif.core.tensor import tensor
from verif.devices import RUNTIMES
from verif.export.parameters import NO_STATISTICS
from verif.export.pipeline import export
from verif.generate.pipeline import generate
from verif.generate.plan import Request, plan
from verif.ops import operator_named
from verif.ops.kit.data_set_family import TRUNCATES
from verif.ops.kit.types import F32
from verif.shrink.session import shrink
from verif.suite.read import open_suite

CASE = "matmul_2x20x16_f32_with2x16x25_set2"


def verdict_for(values, unit=(2, 2, 2, 2), bias=0.5):
    """Four elements that should be 10, and may each be anything from 0 to 20."""
    spec = tensor(F32, (4,))
    case = Case(F32, (spec,), outputs=(spec,), id="sums", op="sums")
    low, exact, high = (np.full(4, each, np.float32) for each in (0, 10, 20))
    limits = Statistics(exact.astype(float), np.array(unit, float), 1, bias)
    answers = [Answer("own", "", ("tosa",), (Expected(exact, (Interval(low, high),), limits),))]
    outputs = [np.array(values, np.float32)]
    verdict = judge(case, outputs, answers)
    assert fits(case, outputs, answers) != verdict.is_failure
    generous = Grounds("tosa", [], answers, own=[OwnTolerance("any", absolute=100, op="sums")])
    assert not (verdict.is_failure and excuse(case, outputs, generous))
    return verdict


def test_figures_on_their_limits_pass():
    assert not verdict_for([14, 10, 10, 10]).is_failure


def test_a_failure_gives_the_figure_and_its_limit():
    start = "output 0: every element is within its bound, but the"
    assert verdict_for([14, 6, 10, 10]).message == (
        f"{start} variance test fails: the mean squared error is 2, and the limit is 1"
    )
    assert verdict_for([8, 8, 8, 10]).message == (
        f"{start} bias test fails: the mean error is -0.75, and the limit is +/-0.5"
    )
    assert not verdict_for([8, 8, 8, 10], bias=None).is_failure


def test_an_element_with_an_infinite_unit_does_not_count():
    assert not verdict_for([20, 10, 10, 10], unit=(np.inf, 2, 2, 2)).is_failure


def test_a_wrong_element_comes_first_and_no_tolerance_hides_the_statistics():
    assert verdict_for([21, 10, 10, 10]).cause == "values"


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    pytest.importorskip("tosa_tools")
    request = Request(Selection(("matmul",), ("tosa", "onnx"), pattern=f"{CASE[:-1]}[23]"), 42)
    folder = tmp_path_factory.mktemp("sets")
    generate(request, plan(request), folder, InProcess())
    return open_suite(folder)


def truncated(stored):
    operator = operator_named(stored.op)
    (fault,) = (each for each in operator.faults if each.name == TRUNCATES)
    return fault.outcome(operator.typed(stored.case), stored.operands())


@pytest.fixture
def results(suite, tmp_path):
    for stored in suite.select():
        write_outcome(tmp_path / "results" / stored.id, truncated(stored))
    return tmp_path / "results"


def test_reports_name_the_test_and_the_fault(suite, results, tmp_path, cli):
    words = "check", suite.path, results
    files = {kind: tmp_path / f"report.{kind}" for kind in ("json", "html", "junit")}
    done = cli(*words, "--format", "tosa", *(w for k, f in files.items() for w in (f"--{k}", f)))
    assert done.status == 1 and "rounded toward zero at each step" in done.out, done
    texts = [done.out, *(file.read_text("utf-8") for file in files.values())]
    assert all("variance test fails" in text for text in texts)
    entry = read_json(files["json"])["cases"][0]
    (excess,) = entry["excesses"]
    assert (entry["cause"], excess["test"]) == ("statistics", "variance")
    assert excess["measured"] > excess["limit"] == pytest.approx(27.2)
    assert cli("diff", files["json"], files["json"]).status == 0
    assert cli(*words, "--format", "onnx").status == cli(*words).status == 0


@pytest.mark.parametrize(
    ("limit", "status"),
    [('cause = "statistics"', 0), ('cause = "values"', 1), ("max_error = 9", 1)],
)
def test_a_waiver_can_name_the_cause(suite, results, tmp_path, cli, limit, status):
    path, stored = tmp_path / "device.toml", suite.select()[1]
    write_outcome(results / stored.id, stored.answer("exact").values)
    path.write_text(f'[[waivers]]\nreason = "it truncates"\ncases = ["{CASE}"]\n{limit}\n')
    done = cli("check", suite.path, results, "--format", "tosa", "--device-file", path)
    assert done.status == status, done


def test_shrink_keeps_the_data_set_and_its_script_shows_the_failure(suite, tmp_path, capsys):
    stored, terms = suite.select()[0], Terms("tosa")
    shrunk = shrink(stored, bench_for(with_fault("matmul", TRUNCATES), terms), ["tosa"], 42, 20)
    assert not shrunk.is_reduced and "whole data set" in shrunk.remarks[0]
    script = loaded(tmp_path, shrunk.best, RUNTIMES["tosa"], terms)
    assert script["main"]() == 0
    script["run"] = lambda: truncated(stored)
    assert script["main"]() == 1
    assert "FAIL: the errors' variance is" in capsys.readouterr().out


@pytest.mark.parametrize("layout", ["raw", "hex", "c"])
def test_a_layout_without_the_statistics_says_so(suite, tmp_path, layout):
    for name, notes in (("tosa", [NO_STATISTICS]), ("onnx", [])):
        index = export(suite, suite.select(), layout, (name,), tmp_path / name, InProcess())
        assert list(index["notes"]) == notes


def test_arms_harness_applies_the_exported_statistics(suite, tmp_path):
    (wrong, good), folder = suite.select(), tmp_path / "tests"
    export(suite, [wrong, good], "tosa", (), folder, InProcess())
    np.save(folder / wrong.id / "given_output_0.npy", truncated(wrong)[0])
    np.save(folder / good.id / "given_output_0.npy", good.answer("exact").values[0])
    passes = harness_passes(folder, "tests.export.replaying_device")
    assert passes == {wrong.id: False, good.id: True}
