"""What add, sub and mul share: TFLite fuses an activation into them, and LiteRT's defects."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import Array, DType
from verif.core.fault import Fault, only_formats
from verif.core.formats import FORMATS
from verif.core.graph import Value
from verif.core.selection import MODEL_TAG
from verif.ops.binary.calls import Pairs, Variants
from verif.ops.binary.family import binary
from verif.ops.binary.faults import MODULO_256, has_own_attributes
from verif.ops.binary.scales import Scales
from verif.ops.binary.values import ALL_INTEGERS, Confine, Domain, OfReals, result_fits
from verif.ops.kit.arithmetic.activation import (
    ACTIVATIONS,
    Activation,
    activated,
    activation_faults,
    activation_limits,
)
from verif.ops.kit.arithmetic.bounds import ulps
from verif.ops.kit.arithmetic.response import ELEMENTWISE
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.defects import litert_clamps_infinity
from verif.ops.kit.nodes import clamping
from verif.ops.kit.nodes.forms import Form, onnx
from verif.ops.kit.nodes.requantizing import quantized_onnx
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, F32, FLOATS, I32, I64, QI8, QI16, QU8

NUMBERS = (*FLOATS, BF16, *ALL_INTEGERS)


class Fused(Attributes):
    activation: Activation = "none"
    """Clamps the result. Only TFLite has a model with one, but for a quantized layer of a model."""


def fused(
    name: str,
    function: OfReals,
    forms: Sequence[Form],
    scales: Scales,
    confine: Confine,
    variants: Variants = lambda usual: (),
    defined: OfReals | None = None,
) -> Operator:
    """`forms` are all but ONNX's."""

    def all_variants(usual: Mapping[str, Call]) -> Iterator[Call]:
        yield from activation_calls(usual)
        yield from variants(usual)

    def rectified(write: Writer, *operands: Value) -> Value:
        return clamping.with_activation(write, write(name.title(), *operands))

    compute = with_activation(function)
    return binary(
        name,
        compute,
        (*forms, onnx(name.title(), NUMBERS, opset=14), quantized_onnx(onnx(rectified, ()))),
        ulps(0.5),
        scales=scales,
        # An integer result must fit before it is clamped.
        domain=Domain(defined=defined or result_fits(function), confine=confine),
        pairs=Pairs(classic=(F32, I32, QI8, QU8, QI16), variants=all_variants),
        attributes=Fused,
        meant_for=fusing_formats,
        response=ELEMENTWISE,
        faults=fusing_faults(compute),
        exemptions=[MODULO_256],
        defects=[CLAMPS_INFINITY],
    )


def activation_calls(usual: Mapping[str, Call]) -> Iterator[Call]:
    # Few random integers fall between the limits.
    call = usual["magnitudes" if usual[USUAL_DATA].dtype in ALL_INTEGERS else USUAL_DATA]
    for each in ACTIVATIONS:
        yield call.with_attributes(activation=each).variant(each, tags=("activation",))


def fusing_faults(compute: OfReals) -> list[Fault]:
    in_tflite = only_formats(["tflite"], "only TFLite fuses an activation")
    return activation_faults(Arithmetic(compute).run, in_tflite)


def fusing_formats(call: Call[Fused]) -> Collection[str]:
    """The tables leave out ONNX's rectifier before a QuantizeLinear, but users' models have it."""
    if not has_own_attributes(call):
        return FORMATS
    is_layer = call.dtype.is_quantized and MODEL_TAG in call.tags
    has_more = has_own_attributes(call.with_attributes(activation=None))
    return ["tflite", "onnx"] if is_layer and not has_more else ["tflite"]


def with_activation(function: OfReals) -> OfReals:
    def compute(case: Case, left: Array, right: Array) -> Array:
        result = function(case, left, right)
        if case.dtype is I64:  # Float limits would take it through float64.
            return np.asarray(np.clip(result, *I64.from_real(activation_limits(case))))
        return activated(case, result)

    return compute


def reads_empty_constant(*types: DType) -> Defect:
    """The optimized kernels for those types take rows of no elements for rows of one."""

    def applies(case: Case) -> bool:
        first, second = (spec.shape[::-1] for spec in case.operands)
        has_empty_rows = 0 in first and first[: first.index(0) + 1] == second[: first.index(0) + 1]
        return case.dtype in types and has_empty_rows and first != second and len(case.inputs) == 1

    name, device = "empty_constant_is_read", "litert-xnnpack"
    reason = "an empty constant that is broadcast along outer axes is read, and the process crashes"
    inputs = "[{ shape = [2, 0] }, { shape = [0], constant = true }]"
    example = f'op = "mul", dtype = "f32", inputs = {inputs}'
    return Defect(name, device, "2.4.1", reason, applies, "unsafe", example=example)


def has_infinity(case: Case) -> bool:
    """Among the given values, or the pattern's."""
    return case.data == "special" or any(np.isinf(each).any() for each in case.values.values())


CLAMPS_INFINITY = litert_clamps_infinity(has_infinity)
