"""Reductions in this process, on devices that are plain functions."""

import os
import subprocess
import sys
from functools import cache, partial

from verif.check.examination import Terms
from verif.core.errors import Refusal
from verif.ops import operator_named
from verif.run.job import files_from
from verif.shrink.bench import Bench, built_in_memory
from verif.shrink.session import shrink

SEED = 42


@cache
def _cases(op):
    return {case.id: case for case in operator_named(op).cases()}


def stored_case(op, case_id, format_name):
    return built_in_memory(SEED, [format_name], _cases(op)[case_id])


def bench_for(function, terms):
    build = partial(built_in_memory, SEED, [terms.format])
    return Bench(terms, build, partial(files_from, function))


def shrunk_on(function, op, case_id, format_name="onnx", max_runs=300, **terms):
    bench = bench_for(function, Terms(format_name, **terms))
    stored = stored_case(op, case_id, format_name)
    return shrink(stored, bench, [format_name], SEED, max_runs), bench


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
