"""Shortcuts for testing an operator without a suite on disk."""

from functools import cache

import numpy as np
from hypothesis import settings

from verif.check.compare import outside
from verif.core.errors import Refusal
from verif.devices import RUNTIMES
from verif.formats import serialize
from verif.ops import operator_named, table_cases

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)


@cache
def cases_of(op):
    return {case.id: case for case in table_cases(op)}


def primary(case, *operands):
    """The primary answer's outputs for the given operand values."""
    return operator_named(case.op).reference(case, _stored(case, operands))


def format_answer(name, case, *operands):
    """The one of that name that the case has, or None."""
    named = [own for own in operator_named(case.op).format_answers if own.name == name]
    assert named, f"{case.op} has no answer named {name}"
    return next(filter(None, (own.compute(case, _stored(case, operands)) for own in named)), None)


def run_on(device, case, *operands):
    """A real runtime's outputs for the case's model, or its refusal."""
    runtime, values = RUNTIMES[device], _stored(case, operands)
    model = serialize(runtime.format, operator_named(case.op).graph(case, values, runtime.format))
    try:
        return runtime.run(model, case, case.feeds(values))
    except Refusal as refusal:
        return refusal


def accepts(expected, values, dtype):
    """For each element, in a flat list, whether the value passes."""
    actual = np.asarray(values, dtype.storage).reshape(expected.values.shape)
    return (~outside(actual, expected, dtype)).ravel().tolist()


def _stored(case, operands):
    return [
        np.asarray(values, spec.dtype.storage).reshape(spec.shape)
        for spec, values in zip(case.operands, operands, strict=True)
    ]
