"""What the forms of operators that only move data share."""

from collections.abc import Sequence

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.ops.kit.arithmetic.quantization import has_16_bit_zero_point
from verif.ops.kit.nodes.forms import Form, when


def index_type(case: Case) -> DType:
    """The type of a TensorFlow node's parameters."""
    return case.operands[-1].dtype if case.parameters else DType.I32


def fed_attributes(case: Case) -> str | None:
    """The obstacle of a form that takes its parameters only as constants."""
    return "the format takes these parameters only as constants" if case.parameters else None


def tosa_scalar(case: Case) -> str | None:
    """The obstacle of the TOSA operators that start at rank 1."""
    return None if case.operands[0].shape else "TOSA's operator takes no scalar"


def within_tflite_quantization(forms: Sequence[Form]) -> list[Form]:
    """The other formats move stored integers, whatever they stand for."""
    obstacle = when(
        lambda case: has_16_bit_zero_point(*case.operands, *case.outputs),
        "TFLite gives 16-bit values no zero point",
    )
    return [form.unless(obstacle) if form.format == "tflite" else form for form in forms]
