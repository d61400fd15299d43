"""Devices that round every step of an elementwise formula, or flush its subnormals."""

import math

import numpy as np
import pytest

from tests.devices.support import verdict_for
from tests.ops.support import cases_of
from verif.check.judge import Status
from verif.generate.build import build_case
from verif.ops import operator_named
from verif.ops.kit.types import F16, FLOATS

HARD_DATA = ("every", "edges", "spots", "extremes", "special", "close", "magnitudes")


def float_cases(op, format_name, types=FLOATS):
    operator = operator_named(op)
    cases = [
        case
        for case in cases_of(op).values()
        if case.dtype in types
        and (case.data in HARD_DATA or not case.outputs[0].shape)
        and not operator.obstacle(case, format_name)
    ]
    assert cases
    return cases


def erf(x):
    return np.vectorize(math.erf, [x.dtype])(x)


def power(base, exponent):
    is_defined = np.isfinite(base + 0.0 * exponent) & ((base > 0) | (base == 0) & (exponent > 0))
    assert is_defined.all(), "TOSA calls this unpredictable"
    return np.power(base.astype(np.float64), exponent).astype(base.dtype)


TOSA_NODES = {
    "ADD": np.add,
    "SUB": np.subtract,
    "MUL": lambda left, right, shift: left * right,
    "POW": power,
    "RECIPROCAL": np.reciprocal,
    "RSQRT": lambda x: (1 / np.sqrt(x.astype(np.float64))).astype(x.dtype),
    "EXP": np.exp,
    "LOG": np.log,
    "ERF": erf,
    "TANH": np.tanh,
    "FLOOR": np.floor,
    "CEIL": np.ceil,
    "ABS": np.abs,
    "NEGATE": lambda x, *zero_points: -x,
    "MAXIMUM": np.maximum,
    "EQUAL": np.equal,
    "GREATER": np.greater,
    "GREATER_EQUAL": np.greater_equal,
    "SELECT": np.where,
}


def flushed(values):
    if values.dtype.kind != "f":
        return values
    return np.where(np.abs(values) < np.finfo(values.dtype).smallest_normal, values * 0, values)


def run_flushing(graph, operands):
    known = dict(zip(graph.operands, operands, strict=True))
    known |= {value: value.data for value in graph.constants}
    for node in graph.nodes:
        inputs = (flushed(known[value]) for value in node.inputs)
        known[node.outputs[0]] = flushed(np.asarray(TOSA_NODES[node.op](*inputs)))
    return [known[value] for value in graph.outputs]


@pytest.mark.parametrize(
    "op",
    [
        *("abs", "negate", "sign", "ceil", "floor", "square", "rcp", "rsqrt", "exp", "log", "erf"),
        *("tanh", "leaky_relu", "elu", "gelu", "add", "sub", "mul", "addn", "pow", "prelu"),
        *("floor_div", "squared_difference", "max", "equal", "less", "greater_equal", "select"),
    ],
)
def test_a_tosa_device_may_flush_before_and_after_every_node(op):
    for case in float_cases(op, "tosa"):
        if "nan_mode" not in case.attributes.stated:
            built = build_case(case, 42, ["tosa"])
            graph = operator_named(op).graph(case, built.operands, "tosa")
            with np.errstate(all="ignore"):
                verdict = verdict_for(built, "tosa", run_flushing(graph, built.operands))
            assert verdict.status is Status.PASS, (case.id, verdict.message)


def gelu(x, approximate="none"):
    if approximate == "tanh":
        return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * (x * x * x))))
    return 0.5 * x * (1 + erf(x / math.sqrt(2)))


def gelu_by_sigmoid(x, approximate="none"):
    if approximate != "tanh":
        return x * (0.5 + 0.5 * erf(x * math.sqrt(0.5)))
    return x / (1 + np.exp(x * (1 + 0.044715 * x * x) * -math.sqrt(8 / math.pi)))


def angle(y, x):
    return np.arctan(y / x) + np.where(x < 0, np.where(y < 0, -np.pi, np.pi), 0).astype(x.dtype)


@pytest.mark.parametrize(
    ("op", "formula"),
    [
        ("gelu", gelu),
        ("gelu", gelu_by_sigmoid),
        ("elu", lambda x, alpha=1: np.where(x < 0, alpha * (np.exp(x) - 1), x)),
        ("elu", lambda x, alpha=1: np.where(x < 0, alpha * np.exp(x) - alpha, x)),
        ("sigmoid", lambda x: 1 / (1 + np.exp(-x))),
        ("sigmoid", lambda x: 0.5 + 0.5 * np.tanh(0.5 * x)),
        ("tanh", lambda x: 2 / (1 + np.exp(-2 * x)) - 1),
        ("log", lambda x: np.log2(x) * math.log(2)),
        ("exp", lambda x: np.exp2(x * math.log2(math.e))),
        ("rsqrt", lambda x: 1 / np.sqrt(x)),
        ("leaky_relu", lambda x, alpha=0.01: np.where(x < 0, alpha * x, x)),
        ("squared_difference", lambda a, b: (a - b) * (a - b)),
        ("addn", lambda *terms: sum(reversed(terms))),
        ("floor_div", lambda a, b: np.floor(a * (1 / b))),
        ("atan2", angle),
    ],
)
def test_a_formula_in_f16_arithmetic_does_not_fail(op, formula):
    for case in float_cases(op, "onnx", [F16]):
        built = build_case(case, 42, ["onnx"])
        with np.errstate(all="ignore"):
            result = np.asarray(formula(*built.operands, **case.attributes.stated))
        verdict = verdict_for(built, "onnx", [result])
        assert not verdict.is_failure, (case.id, verdict.message)
