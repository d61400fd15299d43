"""Running one case on a built-in runtime."""

import pytest

from tests.ops.support import cases_of
from verif.check.judge import judge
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
    return outputs, judge(case, outputs, built.answers_for(runtime.format))


def named(case_id):
    op = max((op for op in operator_names() if case_id.startswith(f"{op}_")), key=len)
    return cases_of(op)[case_id]
