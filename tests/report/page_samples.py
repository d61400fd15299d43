"""Reports for the browser's tests, and ways to read the page."""

from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import pytest

from verif.check.accuracy import Accuracy
from verif.check.compare import Mismatch
from verif.check.device_file import DeviceFile, Source
from verif.check.examination import Terms
from verif.check.gravity import Gravity
from verif.check.judge import Status, Verdict, failure
from verif.check.tolerance import OwnTolerance
from verif.check.waivers import Waiver
from verif.core.dtypes import DType
from verif.diagnose.findings import Diagnosis, Finding, Group
from verif.report import html_report, page_data, record
from verif.report.commands import Commands
from verif.suite.digests import shipped_digests

IDS = "#cases summary code"
OPENED = "#cases [open] summary code"
OPERATORS = sorted(shipped_digests())
WRONG, CRASHING, NEAR, ABSENT, LOOSE = "unstack", "tile", "sigmoid", "pad", "tanh"
"""The operators with those troubles, which are in the order of their gravity."""
FEW_OPERATORS = [WRONG, CRASHING, NEAR, ABSENT, LOOSE, "abs", "add", "cos", "mul", "sin", "sub"]
COMMANDS = Commands(
    judging=("run", "my suite", "--command", "sim '$&' {model}"),
    shrinking=("my suite", "--command", "sim '$&' {model}"),
)
WAIVERS = [Waiver(f"erratum {n} of the part", op="abs", types=["f32"]) for n in range(8)]
DEVICE_FILE = DeviceFile(
    waivers=[replace(WAIVERS[0], cause="values", max_error=16, max_share=0), *WAIVERS[1:]],
    tolerances=[OwnTolerance("a table of 256 entries", steps=3, op=LOOSE, types=["qi8"])],
    source=Source("npu.toml", "5e" * 32, "".join(f"# line {n}\n" for n in range(90))),
)
_IN_F32 = 20


def case_id(op, number, dtype="f32"):
    return f"{op}_1x{number}_{dtype}_scale0.5"


def off_by(distance, relative, wrong, status=Status.FAIL):
    """`wrong` is of 1,000 elements."""
    mismatch = Mismatch(0, wrong, 1000, (0,), distance, 0, ((0, 0),), 1, distance, relative, False)
    return Verdict(status, "exact", "values", str(mismatch), (mismatch,))


_TROUBLES = {
    case_id(WRONG, 0): off_by(16888, 0.5, 10),
    case_id(WRONG, 1): off_by(3, 7, 999),
    case_id(WRONG, 2): off_by(float("inf"), float("inf"), 1),
    **{case_id(NEAR, n): off_by(1e-7, 2e-7, 1000) for n in range(9)},
    **{
        case_id(CRASHING, n): replace(failure("crash", "signal 11"), printed=(f"at line {n}",))
        for n in range(4)
    },
    **{case_id(ABSENT, n): Verdict(Status.MISSING, cause="missing_output") for n in range(16)},
    case_id(LOOSE, 0): off_by(1e-8, 1e-8, 500, Status.TOLERATED),
    **{case_id("abs", n): Verdict(Status.WAIVED, message="waived", waiver=0) for n in range(16)},
}


def _group(gravity, title, op, numbers, **fields):
    return Group(gravity, title, (op,), tuple(case_id(op, n) for n in numbers), **fields)


GROUPS = (
    _group(Gravity.GARBAGE, "the pieces are reversed", WRONG, (1, 0), faults=("backwards",)),
    _group(Gravity.GARBAGE, "an element is unwritten", WRONG, (2,), rule="rank 2"),
    _group(Gravity.CRASH, "dies of a signal", CRASHING, range(4), printed=("at line 0",)),
    _group(Gravity.NEAR_MISS, "rounded toward zero", NEAR, range(9)),
)
TOLERATED_GROUP = _group(Gravity.NEAR_MISS, "a coarse table", LOOSE, (0,))
FINDING = Finding(
    op=WRONG,
    fault="backwards",
    explanation="the last piece comes first",
    report=None,
    indistinguishable={"mirrored": "the axis is mirrored"},
    dtypes=("f32",),
    cases=GROUPS[0].cases,
    failures=3,
    telling=1,
)


def made_up(report, per_type=1, operators=OPERATORS):
    """Each operator in every type, with 20 cases in f32."""
    case = report.verdicts[0][0].case
    passed = Verdict(Status.PASS, "exact")
    measured = replace(passed, accuracy=Accuracy(1000, 999, 0, 1000, 1.2345e30, -1.2345e-20))
    verdicts = []
    for op, dtype, number in product(operators, DType, range(_IN_F32)):
        if dtype is not DType.F32 and number >= per_type:
            continue
        name = case_id(op, number, dtype)
        stored = SimpleNamespace(
            id=name, op=op, dtype=dtype, case=case, dispute=None, is_graph=False
        )
        is_measured = dtype is DType.F32 and number == _IN_F32 - 1
        verdicts.append((stored, _TROUBLES.get(name, measured if is_measured else passed)))
    tested = record.DeviceIdentity("NPU rev B", "sim", "4.1.7")
    return replace(
        report,
        verdicts=verdicts,
        digests={op: f"{n:064x}" for n, op in enumerate(OPERATORS)},
        terms=Terms(format="onnx", declared=DEVICE_FILE),
        record=replace(report.record, device=tested, selection="--tag smoke", seeds=[77]),
        commands=COMMANDS,
        diagnosis=Diagnosis((FINDING,), groups=GROUPS, tolerated_groups=(TOLERATED_GROUP,)),
    )


def write_without_pictures(report, path):
    """For made-up cases, which have no outputs on the disk."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(page_data, "MOST_PICTURES", 0)
        path.write_bytes(html_report.render(report))
    return path


def labelled(page, selector):
    """The labels within the selector, each with its text."""
    return dict(zip(page.texts(f"{selector} dt"), page.texts(f"{selector} dd"), strict=True))


def rows(page, selector):
    cells = "[...row.children].map(cell => cell.textContent)"
    found = "[...document.querySelectorAll(arguments[0])]"
    return page.evaluate(f"{found}.map(row => {cells})", selector)


def is_in_view(page, selector):
    """Whether it is wholly in the window, and not under the bar of sections."""
    page.find(selector)
    box = "document.querySelector(arguments[0]).getBoundingClientRect()"
    bar = "document.getElementById('contents').getBoundingClientRect()"
    return page.evaluate(f"{box}.top >= {bar}.bottom && {box}.bottom <= innerHeight", selector)
