"""What makes sums of products an operator."""

from collections.abc import Callable, Iterable, Sequence

from verif.core.answer import Computation
from verif.core.call import Call
from verif.core.case import RUNTIME_PARAMETERS, Case
from verif.core.defect import Defect
from verif.core.fault import only_kernels
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.dot_products.answers import (
    f16_answer,
    fixed_point_answers,
    integer_parameters,
    onnx_answer,
)
from verif.ops.dot_products.calls import BIAS_PER_CHANNEL, CHANNELS_MATCH, Tables, option_words
from verif.ops.dot_products.layer_faults import layer_faults
from verif.ops.dot_products.reference import DotProduct, sum_scale
from verif.ops.dot_products.scales import bias_type, calibrate, weight_type
from verif.ops.dot_products.sum_faults import product_faults
from verif.ops.dot_products.values import fill
from verif.ops.kit import faults as common
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.quantization import (
    scale_of,
)
from verif.ops.kit.defects import litert_clamps_infinity
from verif.ops.kit.nodes.forms import Form
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import QI16, QU8

_UNSIGNED_WEIGHTS = only_kernels([QU8], "its zero point is 0")
_LAYER_OPERANDS = (
    Operand("input"),
    Operand("weights", lambda dtype: [weight_type(dtype)]),
    Operand("bias", lambda dtype: [bias_type(dtype)], "optional"),
)


def dot_product(
    name: str,
    product: DotProduct,
    shape: Callable[[Call], Shape],
    forms: Sequence[Form],
    tables: Tables,
    words: Callable[[Call], Iterable[str]],
    fixed_point: Callable[[DotProduct], Sequence[FormatAnswer]] = fixed_point_answers,
) -> Operator:
    """`shape` gives the output's, or raises for an illegal call."""

    def infer(call: Call) -> list[TensorSpec]:
        result, (data, *others) = shape(call), call.operands
        is_batch = data.dynamic in ((), (0,)) and not any(spec.dynamic for spec in others)
        require(is_batch, "only the first length of the first input may be dynamic")
        BIAS_PER_CHANNEL.require(all(bias.shape == result[-1:] for bias in others[1:]))
        return [call.output(result, data.dynamic)]

    return Operator(
        name=name,
        operands=[Operand("a"), Operand("b")],
        infer=infer,
        calibrate=calibrate,
        reference=product.reference,
        computation=Computation.APPROXIMATED,
        format_answers=(*fixed_point(product), onnx_answer(product)),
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
        tags=lambda call: [RUNTIME_PARAMETERS] * (len(call.inputs) > 1),
        rules=[CHANNELS_MATCH, BIAS_PER_CHANNEL],
        faults=[*layer_faults(product), zero_point.within(_UNSIGNED_WEIGHTS)],
        defects=[litert_clamps_infinity(lambda case: case.data == "special"), _BIAS_SATURATES],
    )


def _has_bias_past_32_bits(case: Case) -> bool:
    return case.dtype is QI16 and (
        case.data in ("aligned", "opposed")
        or sum_scale(case).min() < scale_of(case.outputs[0]) / 2**20
    )


_BIAS_SATURATES = Defect(
    "bias_requantized_to_32_bits",
    "onnxruntime",
    "1.32",
    "the optimizer requantizes a float bias to int32, where it saturates",
    _has_bias_past_32_bits,
)
