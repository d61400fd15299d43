"""Faults and runtime defects of mixed types, and of TOSA's choices of accuracy."""

from collections.abc import Callable
from functools import partial

import numpy as np

from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Condition, Exemption, Fault, only_formats, only_kernels
from verif.ops.dot_products import mixed_types
from verif.ops.dot_products.faults import has_few_products, in_pairs
from verif.ops.dot_products.reference import DotProduct, Multiply, Product, terms_of
from verif.ops.kit.arithmetic.quantization import scale_of
from verif.ops.kit.faults import refusing
from verif.ops.kit.types import BF16, F16, F32, FP8, QI8, QI16, QU8

SATURATING_PAIRS_REPORT = "https://github.com/microsoft/onnxruntime/issues/19109"
SATURATING_PAIRS = partial(
    Defect,
    "unsigned_by_signed_pairs_saturate",
    versions="1.32",
    reason="without VNNI, the u8 by i8 kernels sum each two products in 16 bits, and saturate",
    depends_on_processor=True,
)


def _only(format_name: str, *types: DType) -> tuple[Exemption, ...]:
    reason = "no other type or format has such a model"
    return only_kernels(types, reason), only_formats([format_name], reason)


def unsigned_by_signed_faults(right: DotProduct) -> list[Fault]:
    def contract(case: Case, multiply: Multiply, data: Array, weights: Array) -> Array:
        def saturating(a: Array, b: Array) -> Array:
            stored = a + case.operands[0].stored_zero, b + case.operands[1].stored_zero
            return np.asarray(multiply(a, b) + in_pairs(*stored) - multiply(*stored))

        return right.contract(case, saturating, data, weights)

    def as_unsigned(case: Case, weights: Array) -> Array:
        zero = case.operands[1].stored_zero
        return np.asarray((weights + zero) % 256 - zero)

    scope = (
        only_kernels([QU8], "only qu8 has weights of the other signedness"),
        Exemption("TFLite has no signed weights for an unsigned input", formats=["tflite"]),
    )
    return [
        Fault(
            "unsigned_by_signed_pairs_saturated",
            "each two products of a stored u8 and a stored i8 are summed in 16 bits",
            DotProduct(contract).run,
            lambda case: mixed_types.is_unsigned_by_signed(case) and has_few_products(case),
            scope,
            report=SATURATING_PAIRS_REPORT,
        ),
        right.misreading_weights(
            "signed_weights_read_as_unsigned",
            "the weights are taken to be unsigned, as the input is",
            as_unsigned,
            mixed_types.is_unsigned_by_signed,
        ).within(*scope),
    ]


def qlinear_fault(right: DotProduct) -> Fault:
    def contract(case: Case, multiply: Multiply, data: Array, weights: Array) -> Array:
        return right.contract(case, multiply, data + case.operands[0].stored_zero, weights)

    return Fault(
        "qlinear_zero_point_dropped",
        "the QLinear node does not subtract its input's zero point",
        DotProduct(contract).run,
        lambda case: case.attributes.is_qlinear,
        _only("onnx", QI8, QU8),
    )


def hybrid_fault(right: DotProduct) -> Fault:
    def first_scale(case: Case, weights: Array) -> Array:
        scales = scale_of(case.operands[1])
        return np.asarray(weights / scales * scales.flat[0])

    return right.misreading_weights(
        "hybrid_one_scale",
        "for a float input, the weights' first scale is used in every channel",
        first_scale,
        lambda case: mixed_types.is_hybrid(case) and scale_of(case.operands[1]).size > 1,
    ).within(*_only("tflite", F32))


def f16_weights_fault(right: DotProduct) -> Fault:
    def run(case: Case, operands: Arrays) -> Arrays:
        data, weights, *bias = operands
        return right.run(case, [data, (weights.view(np.uint16) & 0xFFF8).view(np.float16), *bias])

    return Fault(
        "f16_weights_narrowed",
        "f16 weights keep 7 fraction bits, as in bf16",
        run,
        lambda case: case.operands[1].dtype is F16,
        _only("tflite", F32),
    )


def narrowed_result_fault(right: DotProduct) -> Fault:
    def run(case: Case, operands: Arrays) -> Arrays:
        (wide,) = right.run(case, operands)
        return [F32.from_real(case.dtype.to_real(case.dtype.from_real(wide)))]

    return Fault(
        "wide_result_narrowed",
        "an f32 result goes through the input's type",
        run,
        lambda case: "out_type" in case.attributes.stated,
        _only("tosa", F16, BF16),
    )


def _refused(name: str, what: str, applies: Condition, scope: tuple[Exemption, ...]) -> Fault:
    return Fault(f"{name}_refused", f"{what} is refused", refusing, applies, scope)


NARROW_BIAS_REFUSED = _refused(
    "narrow_bias",
    "an i32 bias for 16-bit values",
    mixed_types.has_narrow_bias,
    (
        only_kernels([QI16], "only qi16 has two types of bias"),
        Exemption("TOSA's bias for 16 bits has 48", formats=["tosa"]),
    ),
)
F16_ACCUMULATOR_REFUSED = _refused(
    "f16_accumulator",
    "an f16 accumulator",
    lambda case: case.attributes.accumulator is F16,
    _only("tosa", F16),
)
GLOBAL_BOUND_REFUSED = _refused(
    "global_bound",
    "`local_bound` false",
    lambda case: not case.attributes.has_local_bound,
    _only("tosa", *mixed_types.IEEE_AND_BF16, *FP8),
)


def saturating_pairs(has_such_kernel: Callable[[Case], bool]) -> list[Defect]:
    """In ONNX Runtime. `has_such_kernel` is whether the operator's shapes lead to that kernel."""

    def applies(case: Case[Product]) -> bool:
        can_saturate = case.data != "reduced" and terms_of(case) > 1
        # The optimizer makes an input unsigned where the model itself quantizes it.
        is_unsigned = case.dtype is QU8 or "input_scale" in case.attributes.stated
        is_mixed = is_unsigned and case.operands[1].dtype is QI8
        return is_mixed and can_saturate and has_such_kernel(case)

    return [
        SATURATING_PAIRS(
            "onnxruntime", applies=lambda c: applies(c) and not c.attributes.is_qlinear
        ),
        SATURATING_PAIRS(
            "onnxruntime-unoptimized", applies=lambda c: applies(c) and c.attributes.is_qlinear
        ),
    ]
