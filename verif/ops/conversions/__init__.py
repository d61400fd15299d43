"""Between number types and scales (see docs/operators/conversions.md)."""

from verif.ops.conversions.cast import CAST
from verif.ops.conversions.dequantize import DEQUANTIZE
from verif.ops.conversions.fakequant import FAKEQUANT
from verif.ops.conversions.fakequant.reference import DEFAULTS as FAKEQUANT_DEFAULTS
from verif.ops.conversions.quantize import QUANTIZE
from verif.ops.conversions.rescale import RESCALE

OPERATORS = (CAST, DEQUANTIZE, FAKEQUANT, QUANTIZE, RESCALE)
DEFAULTS = {
    "cast": {"as_dequantize": False},
    "dequantize": {"omit_defaults": False},
    "fakequant": FAKEQUANT_DEFAULTS,
    "quantize": {"omit_defaults": False},
}
