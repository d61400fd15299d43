"""What a rectifier with a slope does on a processor that compares subnormals as zeros."""

import numpy as np

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Arrays
from verif.core.formats import OUTSIDE_TOSA
from verif.ops.kit.answers import Reference, ToleratedAnswer


def subnormal_kept(reference: Reference) -> ToleratedAnswer:
    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        if not case.dtype.is_float:
            return None
        real = case.dtype.to_real(operands[0])
        is_tiny = np.asarray((real < 0) & (real > -case.dtype.smallest_normal))
        if not is_tiny.any():
            return None
        return [reference(case, operands)[0].also(is_tiny, operands[0], operands[0])]

    reason = "a negative subnormal counts as zero and is passed on; the format is silent on those"
    return ToleratedAnswer("subnormal_kept", OUTSIDE_TOSA, reason, compute)
