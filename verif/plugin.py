"""What a package needs to add operators. The names here are the public API (docs/plug-ins.md)."""

from verif.core.answer import Computation, Expected, within
from verif.core.attributes import Attributes, Float32, filled_in
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.fault import Exemption, Fault
from verif.core.rule import Rule, require
from verif.core.tensor import Quantization, TensorSpec
from verif.ops import built_in
from verif.ops.binary.family import binary
from verif.ops.binary.scales import calibrated
from verif.ops.kit.arithmetic.bounds import ulps
from verif.ops.kit.arithmetic.response import elementwise, rising
from verif.ops.kit.calls import call_of
from verif.ops.kit.dialect import dialect
from verif.ops.kit.nodes.custom import custom
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.unary.calls import Variants
from verif.ops.unary.family import unary

__all__ = [
    "Attributes",
    "Call",
    "Case",
    "Computation",
    "DType",
    "Exemption",
    "Expected",
    "Fault",
    "Float32",
    "Operand",
    "Operator",
    "Quantization",
    "Reader",
    "Reading",
    "Rule",
    "Stream",
    "TensorSpec",
    "Variants",
    "binary",
    "built_in",
    "calibrated",
    "call_of",
    "custom",
    "dialect",
    "elementwise",
    "filled_in",
    "onnx",
    "require",
    "rising",
    "tf",
    "tflite",
    "tosa",
    "ulps",
    "unary",
    "within",
]
