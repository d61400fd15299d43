"""What must hold for each registered operator."""

import re
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

import verif
from tests.ops.support import cases_of
from verif.check.judge import judge
from verif.core.data import Stream
from verif.core.formats import FORMATS
from verif.core.tensor import shape_name
from verif.devices import RUNTIMES
from verif.generate.build import build_case
from verif.generate.witness import witness
from verif.ops import family_of, operator_named, operator_names
from verif.ops.plugins import operators_in

every_operator = pytest.mark.parametrize("op", operator_names())


@every_operator
def test_ids_are_unique_and_start_with_operator_shape_and_type(op):
    cases = operator_named(op).cases()
    # Some file systems ignore letter case.
    assert len({case.id.lower() for case in cases}) == len(cases)
    for case in cases:
        assert case.op == op
        first = (case.inputs or case.operands)[0]
        assert f"{case.id}_".startswith(f"{op}_{shape_name(first.shape)}_{case.dtype}_")
        assert re.fullmatch(r"[A-Za-z0-9_.-]{1,150}", case.id)


@every_operator
def test_every_case_has_a_model_and_refusals_are_tagged(op):
    operator = operator_named(op)
    for case in cases_of(op).values():
        assert any(operator.obstacle(case, name) is None for name in FORMATS), case.id
        assert ("refusal" in case.tags) == case.expects_refusal, case.id


@every_operator
def test_every_listed_defect_concerns_some_runtime(op):
    assert {defect.device for defect in operator_named(op).defects} <= RUNTIMES.keys()


@every_operator
def test_smoke_and_random_cases_are_witnessed(op):
    smoke = [case for case in cases_of(op).values() if "smoke" in case.tags]
    drawn = list(operator_named(op).random_cases(Stream(7, op)))
    assert smoke and drawn
    assert len({case.id for case in drawn}) == len(drawn)
    statuses = set()
    # `.ci/suites` has every case witnessed, with the usual seed.
    for case in smoke[:: 1 + len(smoke) // 24] + drawn[:: 1 + len(drawn) // 8]:
        built = build_case(case, 7, FORMATS)
        statuses |= {witness(built, name).status for name in built.models}
        if "onnx" in built.models and not case.expects_refusal:
            onnx.checker.check_model(built.models["onnx"], full_check=True)
        for answer in built.answers:
            assert not judge(case, answer.values, [answer]).is_failure, (case.id, answer.name)
    assert "agrees" in statuses and "disagrees" not in statuses


# Rows of a line or two each, which share a file that is named for them.
TABLES = """add_sub bitwise_logical ceil_floor comparisons min_max reduce_any_all reduce_max_min
    relus sin_cos
    inverse_trigonometry isnan_isinf sinh_cosh"""


@every_operator
def test_an_operator_lives_in_a_file_or_folder_of_its_name(op):
    operator, package = operator_named(op), f"verif.ops.{family_of(op)}"
    modules = [
        module for name, module in sys.modules.items() if f"{name}.".startswith(f"{package}.")
    ]
    homes = {m.__name__.rpartition(".")[2] for m in modules if operator in operators_in(m)}
    assert homes & {op, op.removesuffix("3d"), *TABLES.split()}


def test_one_operator_loads_no_other_family():
    program = "import sys, verif.ops; verif.ops.operator_named('split'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    families = {f"verif.ops.{family_of(op)}" for op in operator_names()}
    assert families.intersection(loaded) == {"verif.ops.split"}


def test_no_operator_is_named_outside_ops():
    # Names that are ordinary words of Python or of the file format cannot be told by searching.
    ordinary = {"clip", "const", "log", "max", "mean", "min", "rank", "shape", "shrink"}
    ordinary |= {"graph", "if", "range", "variable"}
    names = set(operator_names()) - ordinary
    quoted = re.compile(rf"""["'`]({"|".join(names)})["'`_]""")
    source = Path(verif.__file__).parent
    for path in source.rglob("*.py"):
        if path.relative_to(source).parts[0] != "ops":
            # That one is a key of Arm's harness.
            assert not quoted.search(path.read_text().replace('"abs_bound"', "")), path
