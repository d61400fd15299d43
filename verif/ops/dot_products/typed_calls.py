"""From a table's f32 call and its options to a call in any type, and back to words of its id."""

from dataclasses import replace

from verif.core.call import Call
from verif.core.dtypes import DType
from verif.core.tensor import TensorSpec
from verif.ops.dot_products import mixed_types, values
from verif.ops.dot_products.mixed_types import TOSA_ONLY, output_type
from verif.ops.dot_products.reference import Product
from verif.ops.dot_products.values import ZeroPoints, bias_type, weight_type, with_scales
from verif.ops.kit.arithmetic.activation import ACTIVATIONS, activation_of
from verif.ops.kit.arithmetic.quantization import scale_of
from verif.ops.kit.types import F16, I4, I8, I32, QI4, QI8, QI16

USUAL = "bias perchannel"
_INPUT_ZP, _WEIGHT_ZP = -37, 11


def in_type(
    dtype: DType,
    call: Call[Product],
    options: str = USUAL,
    zero_points: ZeroPoints = (None, None, None),
    factor: float | None = None,
) -> Call:
    """`options` are words of the id: bias, an activation, perchannel, fed or constant, dynamic.

    Others change a type: `signed` weights, weights in `nibbles`, `half` weights and bias, and a
    `narrow` bias.
    """
    asked = options.split()
    (data, weights), (output,) = call.operands, call.outputs
    dynamic = (0,) if "dynamic" in asked else ()
    is_constant = "fed" not in asked if call.attributes.is_layer else "constant" in asked
    usual = weight_type(dtype) if call.attributes.is_layer else dtype
    of_weights = QI8 if "signed" in asked else F16 if "half" in asked else usual
    if "nibbles" in asked:
        of_weights = QI4 if dtype.is_quantized else I4
    of_bias = I32 if "narrow" in asked else F16 if "half" in asked else bias_type(dtype)
    operands = [
        TensorSpec(dtype, data.shape, dynamic=dynamic),
        TensorSpec(of_weights, weights.shape),
    ]
    if call.attributes.is_layer:
        fused = [word for word in asked if word in ACTIVATIONS and dtype not in TOSA_ONLY]
        call = call.with_attributes(activation=fused[0] if fused else "none")
        # A fed qi16 bias would be a 48-bit input in TOSA, and a 64-bit one elsewhere.
        if "bias" in asked and (is_constant or dtype is not QI16):
            operands.append(TensorSpec(of_bias, output.shape[-1:]))
    call = call.but(
        dtype=dtype,
        operands=(operands[0], *(replace(spec, constant=is_constant) for spec in operands[1:])),
    )
    call = call.but(outputs=(TensorSpec(output_type(call), output.shape, dynamic=dynamic),))
    if dtype is I8:
        input_zp = _INPUT_ZP if zero_points[0] is None else int(I8.lowest) + zero_points[0]
        weight_zp = (_WEIGHT_ZP,) if of_weights is I8 else None
        return call.with_attributes(input_zp=(input_zp,), weight_zp=weight_zp)
    is_per_channel = "perchannel" in asked
    if mixed_types.is_hybrid(call):
        return values.with_hybrid_scales(call, is_per_channel)
    return with_scales(call, is_per_channel, zero_points, factor) if dtype.is_quantized else call


def option_words(call: Call[Product]) -> list[str]:
    data, weights, *bias = call.operands
    usual = weight_type(call.dtype) if call.attributes.is_layer else call.dtype
    return [
        f"by{weights.dtype}" * (weights.dtype is not usual),
        "bias" * len(bias),
        *(spec.dtype for spec in bias if spec.dtype is not bias_type(call.dtype)),
        activation_of(call).replace("none", ""),
        "perchannel" * (scale_of(weights).size > 1),
        "fed" * (not weights.constant)
        if call.attributes.is_layer
        else "constant" * weights.constant,
        "dynamic" * bool(data.dynamic),
        "qlinear" * call.attributes.is_qlinear,
        "accf16" * (call.attributes.accumulator is F16),
        "tof32" * ("out_type" in call.attributes.stated),
        "global" * (not call.attributes.has_local_bound),
    ]
