"""TOSA lets CONST, IDENTITY and SELECT flush a subnormal, and no other node that moves data."""

import numpy as np
import pytest

from tests.ops.support import cases_of
from verif.check.judge import fits
from verif.core.dtypes import DType
from verif.generate.build import build_case

F32 = DType.F32


@pytest.mark.parametrize(
    ("op", "data", "may_flush"),
    [
        ("one_hot", "subnormal", True),
        ("pad", "subnormal", True),
        ("select", "extremes", True),
        ("transpose", "extremes", False),
        ("pad", "extremes", False),
    ],
)
def test_a_device_that_flushes_passes_only_where_tosa_allows(op, data, may_flush):
    case = next(c for c in cases_of(op).values() if (c.dtype, c.data) == (F32, data))
    built = build_case(case, 42, ["tosa", "onnx"])
    right = built.answers[0].outputs[0].values
    flushed = np.where(abs(right) < F32.smallest_normal, np.copysign(0 * right, right), right)
    assert fits(case, [right], built.answers_for("tosa"))
    assert fits(case, [flushed], built.answers_for("tosa")) == may_flush
    assert not fits(case, [flushed], built.answers_for("onnx"))
