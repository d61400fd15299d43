"""Convolutions and matrix products (see docs/operators/dot_products.md)."""

from collections.abc import Sequence
from functools import partial

from verif.core.answer import Computation
from verif.core.fault import Fault
from verif.core.operator import Operator
from verif.ops.dot_products import cases, convolution_forms, defects, matrix_cases, matrix_forms
from verif.ops.dot_products.answers import (
    f16_answer,
    fixed_point_answers,
    fully_connected_answers,
    integer_parameters,
    onnx_answer,
)
from verif.ops.dot_products.arrangements import Convolution, matrices, rows_by_units
from verif.ops.dot_products.convolution_cases import Convolutions
from verif.ops.dot_products.faults import convolutions as convolution_faults
from verif.ops.dot_products.faults import matrices as matrix_faults
from verif.ops.dot_products.faults.kit import unknown_length_taken_for_1
from verif.ops.dot_products.faults.layers import layer_faults
from verif.ops.dot_products.faults.sums import product_faults
from verif.ops.dot_products.operands import operands
from verif.ops.dot_products.reference import DotProduct
from verif.ops.kit.harmless import Harmless, fitted
from verif.ops.kit.nodes.forms import Form, builders
from verif.ops.kit.windows import auto_pad

_CONVOLUTION, _LINEAR = DotProduct(Convolution()), DotProduct(rows_by_units)
_MATMUL = DotProduct(matrices)
_FORWARD_FAULTS = (*convolution_faults.FORWARD, unknown_length_taken_for_1(_CONVOLUTION))
_UNDILATED = Harmless(
    "dilation_ignored dilations_reversed dilation_lost_with_stride dilation_of_1_bit "
    "same_padding_ignores_dilation",
    "the format's transposed convolution has no dilation",
    formats=("tflite", "tosa"),
)


def _operator(
    name: str,
    product: DotProduct,
    problems: cases.Problems,
    forms: Sequence[Form],
    faults: Sequence[Fault],
    harmless: Sequence[Harmless] = (),
) -> Operator:
    answers = fully_connected_answers if product is _LINEAR else fixed_point_answers
    return Operator(
        name=name,
        cases=partial(cases.all_cases, problems),
        random_cases=partial(cases.random_cases, problems),
        operands=operands,
        reference=product.reference,
        builders=builders(forms),
        computation=lambda case: Computation.APPROXIMATED,
        format_answers=(*answers(product), onnx_answer(product)),
        tolerated_answers=(f16_answer(product),),
        integer_parameters=integer_parameters,
        defects=defects.BY_OPERATOR.get(name, ()),
        faults=fitted([*product_faults(product), *faults], cases.TYPES, harmless),
    )


def _convolution(
    kind: Convolutions, forms: Sequence[Form], faults: Sequence[Fault], *harmless: Harmless
) -> Operator:
    faults = [*layer_faults(_CONVOLUTION), *faults]
    return _operator(kind.op, _CONVOLUTION, kind.problems(), forms, faults, harmless)


def _forward(kind: Convolutions, forms: Sequence[Form], own_faults: Sequence[Fault]) -> Operator:
    faults = (*_FORWARD_FAULTS, *own_faults)
    operator = _convolution(kind, forms, faults, auto_pad.NEGATIVE_PADDING_IS_A_READING)
    return auto_pad.with_negative_padding(operator)


OPERATORS = [
    _forward(Convolutions("conv2d"), convolution_forms.FORMS_2D, convolution_faults.DENSE),
    _forward(Convolutions("conv3d", rank=3), convolution_forms.FORMS_3D, convolution_faults.DENSE),
    _forward(
        Convolutions("depthwise_conv2d", depthwise=True),
        convolution_forms.FORMS_2D,
        convolution_faults.DEPTHWISE,
    ),
    _convolution(
        Convolutions("transpose_conv2d", transposed=True),
        convolution_forms.FORMS_TRANSPOSED,
        (*convolution_faults.TRANSPOSED, *convolution_faults.DENSE),
        _UNDILATED,
    ),
    _operator(
        "matmul",
        _MATMUL,
        matrix_cases.MATMUL,
        matrix_forms.MATMUL_FORMS,
        (*matrix_faults.MATMUL, unknown_length_taken_for_1(_MATMUL)),
    ),
    _operator(
        "dynamic_linear",
        _LINEAR,
        matrix_cases.LINEAR,
        matrix_forms.LINEAR_FORMS,
        (*layer_faults(_LINEAR), *matrix_faults.LINEAR, unknown_length_taken_for_1(_LINEAR)),
    ),
]
_PLANAR = {"strides": (1, 1), "dilations": (1, 1), "activation": "none"}
DEFAULTS = {
    "conv2d": _PLANAR,
    "conv3d": _PLANAR | {"strides": (1, 1, 1), "dilations": (1, 1, 1)},
    "depthwise_conv2d": _PLANAR | {"depth_multiplier": 1},
    "transpose_conv2d": _PLANAR,
    "matmul": {"transpose_a": False, "transpose_b": False},
    "dynamic_linear": {"activation": "none"},
}
