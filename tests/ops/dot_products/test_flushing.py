"""TOSA lets a device read every subnormal as zero, and its floor on sizes would not cover that."""

import numpy as np
import pytest

from tests.ops.stated_calls import answers_of, stated_case
from tests.ops.support import accepts
from verif.ops.kit.types import F16

SUBNORMAL = 2.0**-15


@pytest.mark.parametrize(("op", "attributes"), [("matmul", {}), ("conv2d", {"kernel": [1, 1]})])
@pytest.mark.parametrize("factors", [(SUBNORMAL, 4096), (4096, SUBNORMAL)])
def test_an_f16_factor_is_kept_or_flushed(op, attributes, factors):
    case = stated_case(op, *(np.full((1, 1, 1, 1), x, np.float16) for x in factors), **attributes)
    (expected,) = answers_of(case, ["tosa"])["exact"]
    results = (0, 0.0625, 0.125, 0.25)
    passing = [x for x in results if all(accepts(expected, F16.from_real([x]), F16))]
    assert passing == [0, 0.125]
