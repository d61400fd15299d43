"""The types and formats in which a fault of rewriting has something to rewrite."""

from verif.core.fault import Exemption, only_kernels
from verif.ops.kit.types import F16, F32, QI8, QI16, QU8

_QUANTIZED = (QI8, QU8, QI16)
_REAL_TYPES = only_kernels((F32, F16, *_QUANTIZED), "layers compute on floats or quantized values")
_FLOAT_TYPES = only_kernels((F32, F16), "a quantizer has already made that rewrite")
_QUANTIZED_TYPES = only_kernels(_QUANTIZED, "it is a fault of quantized graphs")
_TFLITE_F16 = Exemption("TFLite has no f16 layer, pool, mean or power", [F16], ["tflite"])
_TF_QUANTIZED = Exemption("TensorFlow only moves quantized values", _QUANTIZED, ["tf"])

IN_FLOATS = (_FLOAT_TYPES, _TFLITE_F16)
IN_QUANTIZED = (_QUANTIZED_TYPES, _TF_QUANTIZED)
IN_REALS = (_REAL_TYPES, _TFLITE_F16, _TF_QUANTIZED)
