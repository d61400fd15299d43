"""max_pool2d: the largest element of each window of an image."""

from collections.abc import Callable, Iterator

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.call import Call
from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault
from verif.core.formats import FORMATS, OUTSIDE_TOSA
from verif.ops.kit.arithmetic.activation import clamped
from verif.ops.kit.arithmetic.comparing import MISRANKINGS, NO_NAN_RULE, nan_mode_faults
from verif.ops.kit.arithmetic.faults import INFINITE_TYPES
from verif.ops.kit.arithmetic.quantization import NO_ZERO_POINT, has_16_bit_zero_point
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.kit.arithmetic.steps import Arithmetic, store
from verif.ops.kit.defects import made_finite
from verif.ops.kit.operands import shared_quantization, with_quantization
from verif.ops.kit.types import BF16, F32, FLOATS, I8, QU8, U8
from verif.ops.pooling.channels_first import in_either_layout
from verif.ops.pooling.family import pooling
from verif.ops.pooling.forms import pooling_forms
from verif.ops.pooling.readers import onnx_readers, tflite_reader
from verif.ops.pooling.reference import MAXIMUM, TAPS, Maximum, reads_padding, usual_tensor


def _calibrate(call: Call) -> Call:
    specs = (*call.operands, *call.outputs)
    NO_ZERO_POINT.require(not has_16_bit_zero_point(*specs))
    if any(spec.quantization for spec in specs):
        return shared_quantization(call)
    return with_quantization(call, usual_tensor(call.dtype, ()).quantization)


def _reference(case: Case, operands: Arrays) -> list[Expected]:
    (expected,) = Arithmetic(MAXIMUM.folded).reference(case, operands)
    return [clamped(case, expected)]


def _ranking(name: str, explanation: str, key: Callable[[DType, Array], Array]) -> Fault:
    """`key` takes the type and stored values."""

    def fold(case: Case, taps: Array) -> Array:
        keys = key(case.dtype, store(case.operands[0], taps)).astype(np.float64)
        winners = np.where(taps == -np.inf, -np.inf, keys).argmax(TAPS, keepdims=True)
        return np.take_along_axis(taps, winners, TAPS).squeeze(TAPS)

    return MAXIMUM.fault(name, explanation, fold=fold)


def _faults() -> Iterator[Fault]:
    yield _ranking(
        "comparison_reversed", "the smallest is chosen", lambda dtype, x: -dtype.to_real(x)
    )
    for name, explanation, scope, key in MISRANKINGS:
        yield _ranking(name, explanation, key).within(scope)
    yield _ranking(
        "lowest_bit_not_compared",
        "values that differ only in their last bit count as equal, and the first wins",
        lambda _, x: (x.view(f"u{x.itemsize}") >> 1 << 1).view(x.dtype),
    )
    yield MAXIMUM.fault(
        "starts_from_zero",
        "the largest value so far starts at zero",
        fold=lambda case, taps: np.maximum(MAXIMUM.fold(case, taps), 0),
    )
    yield MAXIMUM.fault(
        "starts_from_lowest_finite",
        "the largest value so far starts at the lowest finite value, not at -inf",
        fold=lambda case, taps: np.maximum(MAXIMUM.fold(case, taps), case.dtype.lowest),
    ).within(INFINITE_TYPES)
    explanation = "padding holds zeros, which beat negative values"
    yield MAXIMUM.fault("padding_is_zero", explanation, reads_padding, neutral=lambda case: 0.0)
    yield from nan_mode_faults(MAXIMUM.run, ["tosa"])


def _starts_finite(device: str, versions: str, *types: DType) -> Defect:
    def applies(case: Case) -> bool:
        given = [case.dtype.to_real(each) for each in case.values.values()]
        is_met = case.data == "bottomless" or bool(np.isneginf(given).any())
        return is_met and case.dtype in types

    reason = "a window's maximum starts from the lowest finite value, not from -inf"
    name = "pooled_maximum_starts_finite"
    return Defect(name, device, versions, reason, applies, elements=made_finite)


_CHANNELS_LAST = pooling(
    "max_pool2d",
    MAXIMUM,
    _calibrate,
    attributes=Maximum,
    meant_for=lambda call: ["tosa"] if "nan_mode" in call.attributes.stated else FORMATS,
    reference=_reference,
    computation=Computation.EXACT,
    forms=[
        *pooling_forms("MaxPool", "MAX_POOL_2D", "MaxPool", "MAX_POOL2D", (*FLOATS, BF16, I8, U8))
    ],
).extended(
    readers=[*onnx_readers("MaxPool", 2), tflite_reader("MAX_POOL_2D")],
    response=RISING,
    faults=_faults(),
    exemptions=[
        Exemption("zero is the type's minimum", [U8]).of("starts_from_zero padding_is_zero"),
        Exemption("a stored 0 is the type's minimum", [QU8]).of("padding_is_stored_zero"),
        Exemption(NO_NAN_RULE, formats=OUTSIDE_TOSA).of("nan_read_as_zero"),
    ],
    defects=[
        _starts_finite("tensorflow", "2.20", *FLOATS, BF16),
        _starts_finite("onnxruntime-unoptimized", "1.32", F32),
    ],
)
MAX_POOL2D = in_either_layout(_CHANNELS_LAST, MAXIMUM.run)
