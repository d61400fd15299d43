"""Where runtimes depart from the specifications."""

from verif.core.case import Case
from verif.core.operator import Defect
from verif.ops.dot_products.reference import terms_of
from verif.ops.kit.defects import litert_clamps_infinity
from verif.ops.kit.types import F16, F32, QI16
from verif.ops.kit.windows.defects import ORT_DILATED_AUTO_PAD, ORT_NEGATIVE_PADDING, leaves_unread
from verif.ops.kit.windows.geometry import is_dilated

_XNNPACK = "litert-xnnpack"


def _has_special_values(case: Case) -> bool:
    return case.data == "special"


def _is_delegated_refusal(case: Case, word: str) -> bool:
    return case.expects_refusal and case.id.endswith(f"_{word}") and case.dtype is not QI16


_CLAMPS_INFINITY = litert_clamps_infinity(_has_special_values)
_SHORT_BIAS = Defect(
    "xnnpack_runs_short_bias",
    _XNNPACK,
    "2.4.1",
    "a convolution whose bias is too short runs, though LiteRT's own kernel rejects it",
    lambda case: _is_delegated_refusal(case, "short"),
)
_UNDILATED = Defect(
    "no_dilated_convolution",
    "tensorflow",
    "2.20",
    "the CPU kernels of Conv3D and Conv2DBackpropInput have no dilation",
    is_dilated,
    "gap",
)
_SUMS_IN_F16 = Defect(
    "convolution_sums_in_f16",
    "tensorflow",
    "2.20",
    "Conv3D and DepthwiseConv2dNative keep an f16 sum in f16",
    # The bound has room for the roundings of three products and a bias.
    lambda case: case.dtype is F16 and terms_of(case) > 3 and not case.expects_refusal,
)
_FORWARD = (_CLAMPS_INFINITY, ORT_DILATED_AUTO_PAD, ORT_NEGATIVE_PADDING)

BY_OPERATOR: dict[str, tuple[Defect, ...]] = {
    "conv2d": (*_FORWARD, _SHORT_BIAS),
    "conv3d": (
        *_FORWARD,
        _UNDILATED,
        _SUMS_IN_F16,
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
        _SUMS_IN_F16,
    ),
    "transpose_conv2d": (
        _CLAMPS_INFINITY,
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
        ),
    ),
    "dynamic_linear": (_CLAMPS_INFINITY,),
}
