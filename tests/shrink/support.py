"""Cases, devices that are plain functions, and scripts, all in this process."""

import os
import runpy
import subprocess
import sys
from functools import cache, partial

import pytest

from verif.core.errors import Refusal
from verif.devices import RUNTIMES
from verif.ops import operator_named
from verif.run.job import files_from
from verif.shrink.bench import Bench, built_in_memory
from verif.shrink.repro.script import script_for

SEED = 42
ADD = "add_1x4x4x4_f32_with1x4x4x4"
QUANTIZED_ADD = "add_1x4x4x4_qu8_with1x4x4x4"


@cache
def _cases(op):
    return {case.id: case for case in operator_named(op).cases()}


def stored_case(op, case_id, format_name):
    return built_in_memory(SEED, [format_name], _cases(op)[case_id])


def bench_for(function, terms):
    build = partial(built_in_memory, SEED, [terms.format])
    return Bench(terms, build, partial(files_from, function))


def right(job):
    operator = operator_named(job.case.op)
    answers = operator.answers(operator.typed(job.case), job.operands, [job.format])
    return next(answer for answer in answers if job.format in answer.formats).values


def with_fault(op, name):
    operator = operator_named(op)
    (fault,) = (each for each in operator.catalogue if each.name == name)

    def device(job):
        case = operator.typed(job.case)
        outcome = fault.outcome(case, job.operands) if fault.reaches(case) else right(job)
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome

    return device


def run_without_opverif(script, folder):
    """Puts a package in the way of ours, which `find_spec` does not find either."""
    (folder / "hidden").mkdir(exist_ok=True)
    (folder / "hidden/sitecustomize.py").write_text("import sys; sys.modules['verif'] = None")
    environment = os.environ | {"PYTHONPATH": str(folder / "hidden")}
    command = [sys.executable, script]
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=120
    )


def trial_of(function, op, case_id, terms):
    stored = stored_case(op, case_id, terms.format)
    return bench_for(function, terms).run(stored, stored.case)


def refuse(job):
    raise Refusal("no")


def loaded(folder, trial, device, terms):
    """The script's globals."""
    (folder / "repro.py").write_text(script_for(trial, device, terms, 60), "utf-8")
    return runpy.run_path(str(folder / "repro.py"))["main"].__globals__


def installed(name):
    if package := RUNTIMES[name].missing_package():
        pytest.skip(f"{package} is not installed")
    return RUNTIMES[name]
