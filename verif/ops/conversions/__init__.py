"""Between number types and scales (see docs/operators/conversions.md)."""

from verif.ops.conversions.cast import CAST
from verif.ops.conversions.dequantize import DEQUANTIZE
from verif.ops.conversions.fakequant import FAKEQUANT
from verif.ops.conversions.quantize import QUANTIZE
from verif.ops.conversions.rescale import RESCALE

OPERATORS = (CAST, DEQUANTIZE, FAKEQUANT, QUANTIZE, RESCALE)
