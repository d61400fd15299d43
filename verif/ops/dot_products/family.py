"""What makes sums of products an operator."""

from collections.abc import Callable, Iterable, Sequence

from verif.core.answer import Computation
from verif.core.call import Call
from verif.core.case import RUNTIME_PARAMETERS, Case
from verif.core.defect import Defect
from verif.core.fault import only_kernels
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.dot_products.answers import (
    LitertAnswers,
    f16_answer,
    fixed_point_answers,
    integer_answers,
    integer_parameters,
    onnx_answer,
)
from verif.ops.dot_products.calls import BIAS_PER_CHANNEL, CHANNELS_MATCH, Tables, option_words
from verif.ops.dot_products.faults import layer_faults, product_faults
from verif.ops.dot_products.reference import DotProduct, sum_factor, terms_of
from verif.ops.dot_products.scales import bias_type, calibrate, weight_type
from verif.ops.dot_products.values import fill
from verif.ops.kit import faults as common
from verif.ops.kit.defects import litert_clamps_infinity
from verif.ops.kit.nodes.forms import Form
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import QI16, QU8

_MOST_PRODUCTS = 2**35
_UNSIGNED_WEIGHTS = only_kernels([QU8], "its zero point is 0")
_LAYER_OPERANDS = (
    Operand("input"),
    Operand("weights", lambda dtype: [weight_type(dtype)]),
    Operand("bias", lambda dtype: [bias_type(dtype)], "optional"),
)


def dot_product(
    name: str,
    product: DotProduct,
    output_of: Callable[[Call], TensorSpec],
    forms: Sequence[Form],
    tables: Tables,
    words: Callable[[Call], Iterable[str]],
    litert: LitertAnswers = fixed_point_answers,
) -> Operator:
    def infer(call: Call) -> list[TensorSpec]:
        output, (_, *others) = output_of(call), call.operands
        is_layer = call.attributes.channel_axis is not None
        is_known = not any(spec.dynamic for spec in others)
        require(is_known or not is_layer, "the weights and the bias must have no dynamic axis")
        BIAS_PER_CHANNEL.require(all(bias.shape == output.shape[-1:] for bias in others[1:]))
        rule = f"the sums together may have at most {_MOST_PRODUCTS:,} products"
        require(terms_of(call) * output.size <= _MOST_PRODUCTS, rule)
        return [output]

    return Operator(
        name=name,
        operands=[Operand("a"), Operand("b")],
        infer=infer,
        calibrate=calibrate,
        check_values=product.check_values,
        reference=product.reference,
        computation=Computation.APPROXIMATED,
        format_answers=(*integer_answers(product, litert), onnx_answer(product)),
        tolerated_answers=[f16_answer(product)],
        integer_parameters=integer_parameters,
        forms=forms,
        calls=tables.calls,
        random_calls=tables.random_calls,
        fill=fill,
        words=lambda call: (*words(call), *option_words(call)),
        faults=product_faults(product),
    )


def as_layer(operator: Operator, product: DotProduct) -> Operator:
    """With weights, a bias and an activation."""
    (zero_point,) = common.named(operator.faults, "weight_zero_point_ignored")
    return operator.extended(
        operands=_LAYER_OPERANDS,
        freely_quantized=("weights", "bias"),
        tags=lambda call: [RUNTIME_PARAMETERS for spec in call.operands[1:] if not spec.constant],
        rules=[CHANNELS_MATCH, BIAS_PER_CHANNEL],
        faults=[*layer_faults(product), zero_point.within(_UNSIGNED_WEIGHTS)],
        defects=[litert_clamps_infinity(lambda case: case.data == "special"), _BIAS_SATURATES],
    )


def _has_bias_past_32_bits(case: Case) -> bool:
    is_large = case.data in ("aligned", "opposed") or sum_factor(case).min() < 2**-20
    return case.dtype is QI16 and is_large


_BIAS_SATURATES = Defect(
    "bias_requantized_to_32_bits",
    "onnxruntime",
    "1.32",
    "the optimizer requantizes a float bias to int32, where it saturates",
    _has_bias_past_32_bits,
)
