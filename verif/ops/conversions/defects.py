"""Where runtimes depart from the specifications."""

from collections.abc import Collection

from verif.core.dtypes import DType
from verif.core.defect import Defect
from verif.ops.kit.arithmetic.quantization import QUANTIZED
from verif.ops.kit.types import BF16, I32, QI8, QI16


def _overflows_before_clamping(device: str, targets: Collection[DType]) -> Defect:
    return Defect(
        "quantize_overflows_i32",
        device,
        "2.4.1",
        "a quotient is made an i32 before it is clamped, so one past 2^31 can end at the wrong end",
        lambda case: case.data == "edges" and case.outputs[0].dtype in targets,
        elements=lambda x, got, right: abs(x) > 2**16,
    )


OF_QUANTIZE = (
    _overflows_before_clamping("litert", QUANTIZED),
    _overflows_before_clamping("litert-xnnpack", (QI16,)),
)
OF_DEQUANTIZE = (
    Defect(
        "dequantized_constant_as_output",
        "litert-xnnpack",
        "2.4.1",
        "a model whose output is a dequantized qi8 constant fails to run",
        lambda case: case.dtype is QI8 and not case.inputs,
        kind="gap",
    ),
)
OF_CAST = (
    Defect(
        "i32_to_bf16_rounded_twice",
        "tosa",
        "2026.11",
        "CAST rounds an i32 to float32 and then to bf16, which can be more than half a place off",
        lambda case: (case.dtype, case.outputs[0].dtype) == (I32, BF16),
        elements=lambda x, got, right: abs(got - right) == 1,
    ),
)
