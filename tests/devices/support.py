"""Running one case on a built-in runtime."""

import pytest

from tests.ops.support import cases_of
from verif.check.judge import judge
from verif.check.tolerance import Grounds, can_be_tolerated, tolerate
from verif.core.errors import Refusal
from verif.devices import RUNTIMES
from verif.generate.build import build_case
from verif.ops import operator_names


def needs(device):
    package = RUNTIMES[device].missing_package()
    return pytest.mark.skipif(bool(package), reason=f"{package} is not installed")


def on(device, *values):
    return pytest.param(device, *values, marks=needs(device))


def run(device, case):
    runtime = RUNTIMES[device]
    built = build_case(case, 42, [runtime.format])
    outputs = runtime.run(built.models[runtime.format], case, case.feeds(built.operands))
    grounds = Grounds.among(built.answers, runtime.format, built.operands)
    return outputs, judge(case, outputs, grounds.answers)


def named(case_id):
    op = max((op for op in operator_names() if case_id.startswith(f"{op}_")), key=len)
    return cases_of(op)[case_id]


def verdict_of(device, case_id):
    """What `run --device` says of the case by default, leaving proofs and waivers aside."""
    runtime, case = RUNTIMES[device], named(case_id)
    built = build_case(case, 42, [runtime.format])
    try:
        outcome = runtime.run(built.models[runtime.format], case, case.feeds(built.operands))
    except Refusal as refusal:
        outcome = refusal
    return verdict_for(built, runtime.format, outcome)


def verdict_for(built, format_name, outcome):
    grounds = Grounds.among(built.answers, format_name, built.operands)
    verdict = judge(built.case, outcome, grounds.answers)
    if can_be_tolerated(verdict):
        return tolerate(verdict, built.case, outcome, grounds)
    return verdict
