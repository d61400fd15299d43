"""One reference for every operator here: arrange two matrices, multiply, add the bias, clamp.

The formats' own answers scale the integer sums bit for bit as LiteRT and TOSA do.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from verif.core.answer import Expected
from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Condition, Fault
from verif.core.rule import require
from verif.ops.dot_products.mixed_types import (
    accumulator_type,
    has_48_bit_sums,
    is_hybrid,
    is_widening,
)
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.arithmetic import activation, fixed_point
from verif.ops.kit.arithmetic.bounds import Accuracy, dot_product
from verif.ops.kit.arithmetic.exact_sums import exact_sums, multiply
from verif.ops.kit.arithmetic.fixed_point import Factor, Rounding
from verif.ops.kit.arithmetic.half_precision import accumulation_error, f16_arithmetic
from verif.ops.kit.arithmetic.onnx_ties import has_power_of_two_scales, onnx_ties
from verif.ops.kit.arithmetic.quantization import centred, scale_of
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.types import F32

Multiply = Callable[[Array, Array], Array]
"""The product of two stacks of matrices."""
Contraction = Callable[[Case, Multiply, Array, Array], Array]
"""From the input and the weights to the output's sums, by arranging them as matrices."""
LitertAnswers = Callable[["DotProduct", type], Sequence[FormatAnswer]]
"""For the precision in which the input's scale is multiplied by the weights'."""
_LONGEST_SHIFT = 62


class Product(Attributes):
    """The attributes of an operator here, and what follows from them for its sums."""

    @property
    def channel_axis(self) -> int | None:
        """The weights' axis of output channels. None if they are a second input, with no bias."""
        return 0

    @property
    def is_layer(self) -> bool:
        return self.channel_axis is not None

    @property
    def has_channel_scales(self) -> bool:
        """Whether signed weights may have a scale for each output channel."""
        return self.is_layer

    @property
    def group_count(self) -> int:
        return 1

    @property
    def is_qlinear(self) -> bool:
        return False

    @property
    def accumulator(self) -> DType:
        """That which the call states for a float sum."""
        return F32

    @property
    def has_local_bound(self) -> bool:
        return True

    def scale_axis(self, call: Call) -> int | None:
        """The second operand's axis that may have a scale for each index."""
        return self.channel_axis

    def hybrid_run(self, call: Call) -> int:
        """How many neighbouring inputs a hybrid kernel finds one scale for."""
        return self.terms(call)

    def terms(self, call: Call) -> int:
        """The number of products in each sum, counting those with padding."""
        return math.prod(call.operands[1].shape[1:])

    def real_terms(self, call: Call) -> float:
        """How many products of an average sum are not with padding."""
        return self.terms(call)


class Weighted(Product):
    full_range: bool | None = None
    """Whether TFLite's weights may be -128, which its kernels take and its specification bars."""


def terms_of(call: Call[Product]) -> int:
    return call.attributes.terms(call)


def sum_scale(case: Call) -> Array:
    """What one unit of the integer sum stands for, by output channel; 1 for floats."""
    if case.dtype.is_float:
        return np.ones(1)
    return np.ravel(scale_of(case.operands[0]) * scale_of(case.operands[1]))


def sum_factor(call: Call, precision: type = float) -> Array:
    """From an integer sum to steps of the output. `precision` is that of `sum_scale`."""
    return np.asarray(sum_scale(call).astype(precision) / scale_of(call.outputs[0]))


def sum_limit(call: Call) -> Array:
    """What an integer sum must stay below, to fit its accumulator and then TOSA's RESCALE."""
    held = np.array([2.0 ** (47 if has_48_bit_sums(call) else 31)])
    return np.minimum(held, 2**29 / sum_factor(call)) if call.dtype.is_quantized else held


@dataclass(frozen=True)
class DotProduct:
    """A fault is a copy with some steps replaced."""

    contract: Contraction
    multiply: Multiply = multiply
    scale: Callable[[Case], Array] = sum_scale
    add_bias: Callable[[Case, Array, Array], Array] = lambda case, sums, bias: sums + bias
    limits: Callable[[Case], tuple[float, float]] = activation.activation_limits

    def fault(self, name: str, explanation: str, applies: Condition, **steps: Any) -> Fault:
        return Fault(name, explanation, replace(self, **steps).run, applies)

    def misreading_weights(
        self, name: str, explanation: str, change: Callable[..., Array], applies: Condition
    ) -> Fault:
        """`change` takes the case and the weights."""

        def contract(case: Case, multiply: Multiply, data: Array, weights: Array) -> Array:
            return self.contract(case, multiply, data, change(case, weights))

        return self.fault(name, explanation, applies, contract=contract)

    def sums(self, case: Case, data: Array, weights: Array) -> Array:
        summing = partial(self.contract, case, self.multiply)
        # Integers need no help to be exact, and a wrong multiplication must see whole factors.
        if case.dtype.is_float and self.multiply is multiply:
            return exact_sums(summing, terms_of(case), data, weights)
        return summing(data, weights)

    def accumulators(self, case: Case, operands: Arrays) -> Array:
        """For a quantized case, from stored operands to integer sums with their bias."""
        return _accumulators(self, case, *(each.tobytes() for each in operands))

    def unclamped(self, case: Case, data: Array, weights: Array, *bias: Array) -> Array:
        if case.dtype.is_quantized:  # Back to integers, whose sums are exact.
            data, weights = data / scale_of(case.operands[0]), weights / scale_of(case.operands[1])
        sums = self.sums(case, data, weights) * self.scale(case)
        # Adding zero settles the sign of a sum of zeros, which depends on their order.
        return self.add_bias(case, sums, *bias) if bias else sums + 0.0

    @property
    def arithmetic(self) -> Arithmetic:
        return Arithmetic(lambda case, *x: np.clip(self.unclamped(case, *x), *self.limits(case)))

    def run(self, case: Case, operands: Arrays) -> list[Array]:
        return self.arithmetic.run(case, operands)

    def magnitudes(self, case: Case, *reals: Array) -> Array:
        """The same sums over absolute values. Without a local bound, each input is the largest."""
        data, *others = map(np.abs, reals)
        if not case.attributes.has_local_bound:
            data = np.full(data.shape, data.max(initial=0))
        return self.unclamped(case, data, *others)

    def reference(self, case: Case, operands: Arrays) -> list[Expected]:
        return self.accepted_within(self._accuracy, case, operands)

    def accepted_within(self, accuracy: Accuracy, case: Case, operands: Arrays) -> list[Expected]:
        (expected,) = Arithmetic(self.unclamped, accuracy).reference(case, operands)
        return [activation.clamped(case, expected)]

    def check_values(self, case: Case[Product], operands: Arrays) -> None:
        reals = self.arithmetic.loaded(case, operands)
        # A kernel may multiply its padding by the weights, or skip it.
        is_padded = case.attributes.real_terms(case) < terms_of(case)
        rule = "the weights must be finite, since some taps fall outside the input"
        require(not is_padded or np.isfinite(reals[1]).all(), rule)
        rule = "without a local bound, a value that is not finite leaves every result open"
        require(case.attributes.has_local_bound or all(np.isfinite(x).all() for x in reals), rule)
        if is_hybrid(case):
            largest = _largest_inputs(case, reals[0])
            is_moderate = (largest == 0) | ((largest >= 2.0**-60) & (largest <= 2.0**60))
            rule = "a hybrid layer's largest input must be 0, or lie from 2^-60 to 2^60"
            require(is_moderate.all(), rule)
        sizes = self.magnitudes(case, *(np.where(np.isfinite(x), x, 0) for x in reals))
        if case.dtype.is_float:
            fits = sizes <= case.outputs[0].dtype.highest
        else:
            fits = sizes < sum_limit(case) * sum_scale(case)
        require(fits.all(), "no sum may be able to overflow, whatever order its terms are added in")

    def _accuracy(self, case: Case, exact: Array, *reals: Array) -> Array:
        if case.dtype.is_float and is_widening(case):
            reals = _at_least_normal(case, *reals)
        sizes = self.magnitudes(case, *reals)
        accumulator = accumulator_type(case) if case.dtype.is_float else F32
        distance = dot_product(case, sizes, terms_of(case), accumulator)
        if case.dtype.is_quantized and len(reals) > 2:
            # Integer kernels take the bias to be on the sum's scale, whatever it states.
            ratio = sum_scale(case).astype(np.float32) / scale_of(case.operands[2])
            distance += np.abs(reals[2] * (ratio - 1))
        return distance

    def hybrid_answer(self, case: Case, operands: Arrays) -> list[Expected] | None:
        """The kernel rounds each input to a step of at most 1/127 of the largest."""

        def accuracy(case: Case, exact: Array, data: Array, weights: Array, *bias: Array) -> Array:
            largest = _largest_inputs(case, data)
            # Float32 finds the scale and the position, and scales the zero point's share apart.
            rounding = self.magnitudes(case, largest, weights) * (1 / 254 + 2.0**-20)
            return np.asarray(self._accuracy(case, exact, data, weights, *bias) + rounding)

        return self.accepted_within(accuracy, case, operands) if is_hybrid(case) else None


def _largest_inputs(case: Case[Product], data: Array) -> Array:
    run = case.attributes.hybrid_run(case)
    return np.asarray(np.abs(data).reshape(-1, run).max(1).repeat(run).reshape(data.shape))


def _at_least_normal(case: Case[Product], *reals: Array) -> tuple[Array, ...]:
    """TOSA's sizes, for a result in which the input's smallest normal number is not negligible."""
    if case.attributes.is_layer and len(reals) == 2:  # The model has a bias of zero.
        reals = (*reals, np.zeros(1))
    return tuple(np.maximum(np.abs(each), case.dtype.smallest_normal) for each in reals)


@lru_cache(maxsize=1)
def _accumulators(product: DotProduct, case: Case, *stored: bytes) -> Array:
    """The last ones are kept, since each of a case's integer answers starts from them."""
    data, weights, *bias = (
        centred(spec, np.frombuffer(each, spec.dtype.storage).reshape(spec.shape))
        for spec, each in zip(case.operands, stored, strict=True)
    )
    sums = product.sums(case, data.astype(np.float64), weights.astype(np.float64))
    return np.asarray(sums.astype(np.int64) + sum(bias))


def output_factor(case: Case, precision: type = float) -> Factor:
    """As LiteRT's kernels work it out, and as the TOSA model's RESCALE has it."""
    multiplier, shift = fixed_point.factor_of(sum_factor(case, precision))
    # Past the longest shift, every 32-bit sum rounds to zero.
    factor = Factor(multiplier * (shift <= _LONGEST_SHIFT), np.minimum(shift, _LONGEST_SHIFT))
    return fixed_point.shortened(factor) if has_48_bit_sums(case) else factor


def integer_parameters(case: Case) -> dict[str, tuple[int, ...]]:
    if case.expects_refusal or not case.dtype.is_quantized:
        return {}
    names = "tosa.multiplier", "tosa.shift", "activation.limits"
    numbers = *output_factor(case), activation.stored_limits(case)
    return {name: tuple(each.tolist()) for name, each in zip(names, numbers, strict=True)}


def emulated(
    product: DotProduct, case: Case, operands: Arrays, rounding: Rounding, precision: type = float
) -> Array:
    if has_48_bit_sums(case):  # Both builds of LiteRT round a 64-bit sum once.
        rounding = fixed_point.round_once
    factor = output_factor(case, precision)
    return activation.activated_steps(case, rounding(product.accumulators(case, operands), factor))


def fixed_point_answers(product: DotProduct, precision: type) -> list[FormatAnswer]:
    emulate = partial(emulated, product, precision=precision)
    optimized = fixed_point.optimized_answer(
        emulate, lambda case: case.dtype.is_quantized and not has_48_bit_sums(case)
    )
    return [*fixed_point.litert_answers(emulate), optimized]


def format_answers(product: DotProduct, litert: LitertAnswers) -> list[FormatAnswer]:
    def where_it_differs(usual: FormatAnswer, own: FormatAnswer) -> FormatAnswer:
        """With one weight scale, LiteRT's kernels and releases differ on the precision."""

        def compute(case: Case, operands: Arrays) -> Sequence[Expected] | None:
            scales = sum_scale(case)
            if len(scales) > 1 or scales == scales.astype(np.float32):
                return None
            if (narrow := own.compute(case, operands)) is None:
                return None
            (wide,) = usual.compute(case, operands) or ()
            return None if np.array_equal(narrow[0].accepted, wide.accepted) else narrow

        source = f"{own.source}, and a float32 product of scales"
        return replace(own, name=f"{own.name}_f32", source=source, compute=compute)

    def is_exact_in_float32(case: Case, operands: Arrays) -> ArrayLike:
        if not has_power_of_two_scales(*case.operands):
            return False
        sizes = product.magnitudes(case, *product.arithmetic.loaded(case, operands))
        return np.asarray(sizes / sum_scale(case) <= 2 ** (F32.fraction_bits + 1))

    in_float64 = litert(product, float)
    return [
        *in_float64,
        *map(where_it_differs, in_float64, litert(product, np.float32)),
        FormatAnswer(
            "litert_hybrid", "tflite", "the input is quantized to 8 bits", product.hybrid_answer
        ),
        fixed_point.tosa_answer(partial(emulated, product)),
        onnx_ties(product.reference, product.arithmetic.real_results, is_exact_in_float32),
    ]


def f16_answer(product: DotProduct, dtype: DType) -> ToleratedAnswer:
    def error(case: Case, exact: Array, *reals: Array) -> Array:
        return accumulation_error(exact, product.magnitudes(case, *reals), terms_of(case), dtype)

    return f16_arithmetic(partial(product.accepted_within, error), dtype)
