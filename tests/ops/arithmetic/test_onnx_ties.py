"""Quantized ONNX models, run by ONNX's own evaluator with each rounding in QuantizeLinear."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from tests.devices.support import named, verdict_for
from verif.check.judge import Status
from verif.core.case import input_name
from verif.generate.build import build_case

with_ties = pytest.mark.parametrize(
    "case_id",
    [
        "add_23x25_qi8_with23x25_ties",
        "add_23x25_qi16_with23x25_ties",
        "sub_23x25_qu8_with23x25_ties",
        "prelu_23x25_qi8_with23x25_ties",
        "abs_32x64_qi16_ties_sweep",
        "relu_32x64_qi16_ties_sweep",
        "relu1_16x16_qu8_ties_every",
        "leaky_relu_16x16_qi8_alpha0.125_ties_every",
        "elu_16x16_qi8_alpha1.625_ties_every",
    ],
)


def evaluated(built, *own_nodes):
    model = onnx.load_from_string(built.models["onnx"])
    model.opset_import[0].version = 21  # The evaluator has no older DequantizeLinear.
    feeds = {input_name(index): values for index, values in enumerate(built.operands)}
    return ReferenceEvaluator(model, new_ops=list(own_nodes)).run(None, feeds)


def quantizing(rounding):
    class QuantizeLinear(OpRun):
        def _run(self, real, scale, zero_point, **attributes):
            limits = np.iinfo(zero_point.dtype)
            steps = rounding((real / scale).astype(np.float64)) + zero_point
            return (steps.clip(limits.min, limits.max).astype(zero_point.dtype),)

    return QuantizeLinear


@with_ties
def test_the_stored_answer_is_what_onnx_computes(case_id):
    built = build_case(named(case_id), 42, ["onnx"])
    (answer,) = (each for each in built.answers if "onnx" in each.formats)
    np.testing.assert_array_equal(answer.values, evaluated(built))


@with_ties
def test_only_ties_to_even_pass(case_id):
    built = build_case(named(case_id), 42, ["onnx"])

    def status(rounding):
        return verdict_for(built, "onnx", evaluated(built, quantizing(rounding))).status

    assert status(np.rint) is Status.PASS
    assert status(lambda steps: np.trunc(steps + np.copysign(0.5, steps))) is Status.FAIL
    assert status(lambda steps: np.floor(steps + 0.5)) is Status.FAIL
