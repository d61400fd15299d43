"""The TOSA reference model, at level 8K."""

import numpy as np
from tosa_tools import tosa_reference_model as reference_model

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.errors import Refusal


def run(model: bytes, case: Case, inputs: Arrays) -> list[Array]:
    raw = [np.frombuffer(values.tobytes(), np.uint8) for values in inputs]
    outputs, status = reference_model.run(model, raw, tosa_level="EIGHTK")
    if status != reference_model.GraphStatus.TOSA_VALID:
        raise Refusal(status.name)
    # TOSA's integers are signless, and NumPy has no bf16: for those, the case names the type.
    return [
        values.view(spec.dtype.storage) if spec.dtype.plain in (DType.U8, DType.BF16) else values
        for spec, values in zip(case.outputs, outputs, strict=True)
    ]
