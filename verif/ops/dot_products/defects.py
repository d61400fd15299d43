"""Where runtimes depart from the specifications."""

from verif.core.case import Case
from verif.core.operator import Defect
from verif.ops.dot_products.reference import terms_of
from verif.ops.kit.defects import litert_clamps_infinity
from verif.ops.kit.types import F16, F32, QI8, QI16, QU8
from verif.ops.kit.windows.geometry import is_dilated, leaves_unread

_XNNPACK = "litert-xnnpack"


def _has_special_values(case: Case) -> bool:
    return case.data == "special"


def _is_delegated_refusal(case: Case, word: str) -> bool:
    return case.expects_refusal and case.id.endswith(f"_{word}") and case.dtype is not QI16


def _is_shifted_by_ort(case: Case) -> bool:
    # A smaller shortfall is rounded to no shift.
    least = {"same": 3, "same_lower": 4}.get(case.attributes["padding"])
    return least is not None and not is_dilated(case) and leaves_unread(case) >= least


def _has_bias_past_32_bits(case: Case) -> bool:
    is_wide = case.id.endswith("_widebias") or case.data in ("aligned", "opposed")
    return case.dtype is QI16 and is_wide


def _is_fused_with_unsigned_input(case: Case) -> bool:
    rows, _, *bias = case.operands
    return case.dtype is QI8 and len(rows.shape) > 2 and not rows.dynamic and bool(bias)


_CLAMPS_INFINITY = litert_clamps_infinity(_has_special_values)
_SHORT_BIAS = Defect(
    "xnnpack_runs_short_bias",
    _XNNPACK,
    "2.4.1",
    "a convolution whose bias is too short runs, and reads past the bias's end",
    lambda case: _is_delegated_refusal(case, "short"),
    "unsafe",
)
_UNDILATED = Defect(
    "no_dilated_convolution",
    "tensorflow",
    "2.20",
    "the CPU kernels of Conv3D and Conv2DBackpropInput have no dilation",
    is_dilated,
    "gap",
)
_BIAS_SATURATES = Defect(
    "bias_requantized_to_32_bits",
    "onnxruntime",
    "1.32",
    "the optimizer requantizes a float bias to int32, where it saturates",
    _has_bias_past_32_bits,
)
_FORWARD = (
    _CLAMPS_INFINITY,
    _BIAS_SATURATES,
    Defect(
        "no_dilated_auto_pad",
        "onnxruntime-unoptimized",
        "1.32",
        "Conv has no kernel for dilation together with SAME_UPPER or SAME_LOWER",
        lambda case: case.attributes["padding"] == "same_lower" and is_dilated(case),
        "gap",
    ),
    Defect(
        "auto_pad_below_zero",
        "onnxruntime-unoptimized",
        "1.32",
        "where `auto_pad` works out below zero, Conv cuts more off the end than off the start",
        _is_shifted_by_ort,
        "tolerated",
    ),
)

BY_OPERATOR: dict[str, tuple[Defect, ...]] = {
    "conv2d": (*_FORWARD, _SHORT_BIAS),
    "conv3d": (
        *_FORWARD,
        _UNDILATED,
        Defect(
            "conv3d_padding_below_zero",
            "tensorflow",
            "2.20",
            "where the stride exceeds the kernel, SAME pads by less than zero and shifts windows",
            lambda case: case.attributes["padding"] == "same" and leaves_unread(case) >= 2,
        ),
        Defect(
            "conv3d_clamps_nan",
            _XNNPACK,
            "2.4.1",
            "the optimized CONV_3D turns NaN and infinity into the largest finite value",
            _has_special_values,
            "tolerated",
        ),
    ),
    "depthwise_conv2d": (
        *_FORWARD,
        _SHORT_BIAS,
        Defect(
            "no_unequal_depthwise_strides",
            "tensorflow",
            "2.20",
            "DepthwiseConv2dNative has no kernel for strides that differ",
            lambda case: len(set(case.attributes["strides"])) > 1,
            "gap",
        ),
        Defect(
            "convolution_sums_in_f16",
            "tensorflow",
            "2.20",
            "DepthwiseConv2dNative keeps an f16 sum in f16, so a long one stops growing",
            lambda case: case.dtype is F16 and case.data == "opposed",
        ),
    ),
    "transpose_conv2d": (
        _CLAMPS_INFINITY,
        _BIAS_SATURATES,
        _SHORT_BIAS,
        _UNDILATED,
        Defect(
            "xnnpack_crashes_on_stride",
            _XNNPACK,
            "2.4.1",
            "a TRANSPOSE_CONV with stride 0 crashes the process, though LiteRT's own kernel "
            "rejects it",
            lambda case: _is_delegated_refusal(case, "stride0"),
            "unsafe",
        ),
    ),
    "matmul": (
        Defect(
            "xnnpack_refuses_empty_matrix",
            _XNNPACK,
            "2.4.1",
            "an f32 BATCH_MATMUL whose first operand is empty is refused",
            lambda case: case.dtype is F32 and case.operands[0].size == 0,
            "gap",
        ),
        Defect(
            "empty_sum_left_unwritten",
            "onnxruntime",
            "1.32",
            "the fused QLinearMatMul gives no zeros for a sum of no terms",
            lambda case: case.dtype is QU8 and terms_of(case) == 0,
        ),
    ),
    "dynamic_linear": (
        _CLAMPS_INFINITY,
        _BIAS_SATURATES,
        Defect(
            "matmul_narrows_input_to_8_bits",
            "onnxruntime",
            "1.32",
            "the optimizer makes a 16-bit product a MatMulNBits, which narrows its input to 8 bits",
            lambda case: case.dtype is QI16 and len(case.operands[0].shape) > 2,
        ),
        Defect(
            "product_pairs_saturate",
            "onnxruntime",
            "1.32",
            "without VNNI, the fused QGemm sums each two products in 16 bits, where they saturate",
            _is_fused_with_unsigned_input,
            depends_on_processor=True,
        ),
    ),
}
