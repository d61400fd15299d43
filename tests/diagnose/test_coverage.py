"""`faults`, `smoke` and `--budget`."""

from dataclasses import replace

import pytest

from tests.ops.support import cases_of
from tests.support import InProcess
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.errors import InputError, Refusal
from verif.core.fault import Fault, only_formats
from verif.core.formats import FORMATS
from verif.diagnose import coverage
from verif.diagnose.cover import within_budget
from verif.diagnose.coverage import Cell, false_exemptions, measure
from verif.diagnose.subject import Planned
from verif.ops import family_of, operator_named, operator_names

VIEWS = (None, *FORMATS)


def smoke(op, seed=42):
    return [Planned(case, seed, FORMATS) for case in cases_of(op).values() if "smoke" in case.tags]


@pytest.mark.parametrize("op", operator_names())
def test_smoke_has_every_type(op):
    assert {s.case.dtype for s in smoke(op)} == {case.dtype for case in cases_of(op).values()}


@pytest.mark.parametrize("op", {family_of(op): op for op in operator_names()}.values())
def test_smoke_leaves_no_survivor(op):
    """One operator of each family. `.ci/suites` does the same for all."""
    subjects = smoke(op)
    result = measure(subjects, VIEWS)
    assert not result.survivors, "add a case, then run `make smoke`"
    assert result.caught and not false_exemptions(subjects, VIEWS)


@pytest.mark.parametrize("op", operator_names())
def test_faults_run_on_random_shapes(op):
    operator = operator_named(op)
    assert operator.catalogue
    drawn = list(operator.random_cases(Stream(3, op)))
    for case in drawn[:: 1 + len(drawn) // 6]:
        operands = operator.operand_values(case, 3)
        kept = [values.tobytes() for values in operands]
        for fault in operator.catalogue:
            if fault.reaches(case):
                assert isinstance(fault.outcome(case, operands), list | Refusal)
                assert [values.tobytes() for values in operands] == kept, fault.name


def with_only(fault, monkeypatch):
    operator = replace(operator_named("resize"), faults=[fault], rules=(), exemptions=())
    monkeypatch.setattr(coverage, "operator_named", lambda _: operator)


def right(case, operands):
    return [output.values for output in operator_named(case.op).reference(case, operands)]


def test_a_harmless_fault_survives_even_where_a_format_rejects_the_exact_values(monkeypatch):
    with_only(Fault("harmless", "", right), monkeypatch)
    # TOSA rounds this case's negative halves the other way.
    case = cases_of("resize")["resize_1x4x4x4_qi8_bilinear_align0_half0_scale2"]
    result = measure([Planned(case, 42, FORMATS)], VIEWS)
    assert not result.caught and {cell.format for cell in result.survivors} == set(VIEWS)


def test_a_fault_is_judged_by_each_formats_own_bound(monkeypatch):
    def slightly_off(case, operands):
        return [values + DType.F32.from_real(1e-3) for values in right(case, operands)]

    exemption = only_formats(["tf", "tflite", "tosa"], "because")
    with_only(Fault("off", "", slightly_off, exemptions=(exemption,)), monkeypatch)
    case = cases_of("resize")["resize_1x4x4x4_f32_bilinear_align0_half0_scale2"]
    result = measure([Planned(case, 42, FORMATS)], VIEWS)
    assert {cell.format for cell in result.caught} == {None, "tf", "tflite"}
    assert result.survivors == [Cell("resize", "off", DType.F32, "tosa")]
    assert result.exempt == {Cell("resize", "off", DType.F32, "onnx"): "because"}
    shown = false_exemptions([Planned(case, 42, FORMATS)], VIEWS)
    assert shown == {Cell("resize", "off", DType.F32, "onnx"): case.id}


def test_a_weak_suite_fails_and_names_its_survivors(cli, small_suite):
    done = cli("faults", small_suite, "-j", "1")
    assert done.status == 1
    assert "SURVIVES resize first_batch_repeated in f32, qi8" in done.out
    assert ["half_pixel_ignored", "ok", "ok"] in [line.split() for line in done.out.splitlines()]


def test_a_budget_is_kept_and_its_losses_are_real():
    subjects = smoke("split")
    total = sum(subject.case.elements for subject in subjects)
    tight, ample = (within_budget(subjects, VIEWS, n, InProcess()) for n in (300, total))
    assert not ample.given_up and tight.given_up
    kept = [subject for subject in subjects if subject.case.id in tight.ids]
    assert sum(subject.case.elements for subject in kept) == tight.elements <= 300
    assert set(measure(kept, VIEWS).caught) == tight.caught == ample.caught - tight.given_up
    assert any("gives up split" in line for line in tight.lines())
    with pytest.raises(InputError, match="budget of 1 "):
        within_budget([s for s in subjects if s.case.elements > 1], VIEWS, 1, InProcess())


def test_a_budget_selects_alike_when_generating_and_from_a_suite(cli, tmp_path):
    options = ["--op", "split", "--format", "onnx", "--dtype", "f32", "--tag", "smoke"]
    assert cli(*options, "--no-witness", "-j", "1", "-o", tmp_path).status == 0
    listed = cli(*options, "--budget", "100", "--list")
    verified = cli("verify", tmp_path, *options, "--budget", "100")
    assert listed.err == verified.err and "gives up" in listed.err
    assert verified.out.startswith(f"OK: {len(listed.out.split())} cases")
