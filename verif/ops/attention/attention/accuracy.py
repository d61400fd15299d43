"""Each step's error, carried to the outputs (see docs/operators/attention.md)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.rule import require
from verif.ops.attention.attention.attributes import (
    Attention,
    has_present,
    inputs_of,
    lengths_of,
    scale_of,
)
from verif.ops.attention.attention.reference import Stages, Steps, below_maximum, exponentials
from verif.ops.attention.products import finite_sizes, matrix_product
from verif.ops.kit.answers import ToleratedAnswer
from verif.ops.kit.arithmetic.bounds import epsilon, no_further_than
from verif.ops.kit.arithmetic.half_precision import (
    LARGEST_SHARE,
    accumulation_error,
    f16_arithmetic,
)
from verif.ops.kit.arithmetic.steps import flushed_to_zero

SumError = Callable[[Array, Array, int], Array]
"""From the exact sums, the same over absolute values, and the number of terms."""


def _summed_in_float32(exact: Array, magnitude: Array, terms: int) -> Array:
    return 2 * (terms + 1) * FLOAT32_ROUNDING * magnitude


@dataclass(frozen=True)
class Bound:
    steps: Steps
    sum_error: SumError = _summed_in_float32
    admits_nan_rows: bool = False
    """Whether a query without any key may give NaN."""

    def accepted(self, case: Case[Attention], operands: Arrays) -> list[Expected]:
        stages, dtype = self.steps.stages(case, operands), case.dtype
        by_mode = self._by_mode(case, stages)
        of_result = self._of_result(case, stages, by_mode[-1])
        if self.sum_error is not _summed_in_float32:
            # Each sum's error has a ceiling, but the exponential multiplies that of a score.
            wide = Bound(self.steps)
            usual = wide._of_result(case, stages, wide._by_mode(case, stages)[-1])
            magnitude = matrix_product(stages.weights, np.abs(stages.values))
            of_result = np.minimum(of_result, usual + LARGEST_SHARE * magnitude)

        def bounded(exact: Array, distance: Array, may_be_nan: Array) -> Expected:
            nan = dtype.from_real(np.full(exact.shape, np.nan))
            return no_further_than(distance, exact, dtype).also(may_be_nan, nan, nan)

        nan_rows = (stages.logits == -np.inf).all(-1, keepdims=True) & self.admits_nan_rows
        of_y = (stages.result, of_result, np.broadcast_to(nan_rows, of_result.shape))
        outputs = [bounded(*(self.steps.laid_out(case, each) for each in of_y))]
        if has_present(case):
            outputs += [Expected(dtype.from_real(each)) for each in stages.present]
        if (mode := case.attributes.qk_matmul_output_mode) is not None:
            distance = by_mode[mode]
            may_be_nan = np.broadcast_to(nan_rows & (mode == 3), distance.shape)
            outputs.append(bounded(stages.by_mode[mode], distance, may_be_nan))
        return outputs

    def _by_mode(self, case: Case, stages: Stages) -> tuple[Array, ...]:
        """The errors of `Stages.by_mode`."""
        of_scores = self._of_scores(case, stages)
        if self.steps.masks_first:
            of_halfway = self._after_mask(case, stages.halfway, of_scores, stages.bias)
            of_logits = _after_softcap(case, stages.halfway, stages.logits, of_halfway)
        else:
            of_halfway = _after_softcap(case, stages.scores, stages.halfway, of_scores)
            of_logits = self._after_mask(case, stages.logits, of_halfway, stages.bias)
        return of_scores, of_halfway, of_logits, self._of_weights(case, stages, of_logits)

    def _of_scores(self, case: Case, stages: Stages) -> Array:
        scale, unit = scale_of(case), _rounding(case)
        queries, keys = np.abs(stages.queries), np.abs(stages.keys).swapaxes(2, 3)
        magnitude = scale * matrix_product(queries, keys)
        summed = self.sum_error(stages.scores, magnitude, queries.shape[-1])
        # The root of the scale is computed in float32 and stored, and so is each side times it.
        scaled = 4 * (FLOAT32_ROUNDING + unit) * magnitude
        partners = queries.sum(3, keepdims=True) + keys.sum(2, keepdims=True)
        flushed = case.dtype.smallest_normal * (1 + max(scale, math.sqrt(scale)) * partners)
        return np.asarray(summed + scaled + unit * np.abs(stages.scores) + flushed)

    def _after_mask(self, case: Case, masked: Array, error: Array, bias: Array) -> Array:
        """A kernel may start each score's sum from its bias."""
        terms = lengths_of(case).head_size
        summed = _summed_in_float32(bias, finite_sizes(bias), terms)
        return np.where(np.isfinite(masked), error + summed + _rounding(case) * abs(masked), 0.0)

    def _of_weights(self, case: Case, stages: Stages, of_logits: Array) -> Array:
        unit, exponents = _rounding(case), below_maximum(stages.logits)
        size = finite_sizes(exponents)
        # The subtraction, TOSA's rule for EXP, and one ulp of the type.
        slack = of_logits + unit * size + 2 * FLOAT32_ROUNDING * (3 + 2 * size) + 2 * unit
        least = flushed_to_zero(case.dtype, exponentials(exponents - slack))
        most = exponentials(np.minimum(exponents + slack, 100))
        one = np.ones(1)
        of_quotient = self.sum_error(one, one, size.shape[-1]) + 3 * unit
        lowest = least / np.maximum(most.sum(-1, keepdims=True), 1) * (1 - of_quotient)
        lowest = flushed_to_zero(case.dtype, lowest)
        highest = most / np.maximum(least.sum(-1, keepdims=True), most + (most == 0))
        error = np.maximum(highest * (1 + of_quotient) - stages.weights, stages.weights - lowest)
        return np.where(np.isfinite(exponents), error + case.dtype.spacing(0.0), 0.0)

    def _of_result(self, case: Case, stages: Stages, of_weights: Array) -> Array:
        sizes = np.abs(stages.values)
        inherited = matrix_product(of_weights, sizes)
        magnitude = matrix_product(stages.weights, sizes) + inherited
        summed = self.sum_error(stages.result, magnitude, sizes.shape[2])
        stored = _rounding(case) * (np.abs(stages.result) + inherited + summed)
        flushed = np.where(magnitude == 0, 0.0, case.dtype.smallest_normal)
        return np.asarray(inherited + summed + stored + flushed)


def _after_softcap(case: Case[Attention], before: Array, after: Array, error: Array) -> Array:
    """Its slope is at most 1, so the error of a score does not grow."""
    if not (cap := case.attributes.softcap):
        return error
    size, result = finite_sizes(before), np.abs(after)
    of_tanh = 2 * FLOAT32_ROUNDING * np.maximum(4 * (1 + size / cap) * result, cap / 2)
    # The cap in the quotient and in the product, those two, and one ulp of the tanh.
    stored = 6 * _rounding(case) * result + cap * case.dtype.smallest_normal
    return np.asarray(np.minimum(error + of_tanh, 2 * cap) + stored)


def _rounding(case: Case) -> float:
    return epsilon(case.dtype) / 2


def check_values(case: Case[Attention], operands: Arrays) -> None:
    dtype, given = case.dtype, inputs_of(case, operands)
    for values in (given.query, given.key, given.value, given.past_key, given.past_value):
        # A kernel may skip a masked key, or multiply it by zero.
        is_finite = values is None or np.isfinite(dtype.to_real(values)).all()
        require(is_finite, "queries, keys and values must be finite")
    if given.mask is not None and case.attributes.mask == "additive":
        require((dtype.to_real(given.mask) < np.inf).all(), "a mask must not hold NaN or +inf")
    stages, growth = Steps().stages(case, operands), max(scale_of(case), 1)
    queries, keys = np.abs(stages.queries), np.abs(stages.keys)
    sizes = (
        growth * matrix_product(queries, keys.swapaxes(2, 3)),
        math.sqrt(growth) * max(queries.max(), keys.max()),
        finite_sizes(stages.logits.max(-1)),
        np.abs(stages.values),
    )
    require(
        all(np.max(each) <= dtype.highest / 2 for each in sizes),
        "no score, with or without its scale, and no value may come near overflowing",
    )


def _earlier(name: str, reason: str, masks_first: bool) -> ToleratedAnswer:
    """ONNX corrected opsets 23 and 24 in place, twice. Devices follow each state."""
    steps = Steps(
        masks_first=masks_first,
        causal_offset=lambda case: np.array(lengths_of(case).past_keys),
    )
    bound = Bound(steps, admits_nan_rows=True)

    def compute(case: Case[Attention], operands: Arrays) -> list[Expected] | None:
        stated = case.attributes
        is_padded = stated.nonpad_kv_seqlen is not None
        if masks_first:
            is_masked = stated.mask or stated.is_causal or is_padded
            # Any two of these show the order.
            shows = (is_masked, stated.softcap, stated.qk_matmul_output_mode == 1)
            differs = sum(map(bool, shows)) > 1
        else:
            has_empty_row = (steps.stages(case, operands).bias == -np.inf).all(-1).any()
            differs = bool(has_empty_row) or (is_padded and stated.is_causal)
        return bound.accepted(case, operands) if differs else None

    return ToleratedAnswer(name, ("onnx",), reason, compute, is_other_reading=True)


TOLERATED_ANSWERS = (
    f16_arithmetic(Bound(Steps(), accumulation_error).accepted),
    _earlier(
        "before_errata",
        "as before ONNX 1.23, a causal mask ignores nonpad_kv_seqlen, and a query without keys "
        "gives NaN",
        masks_first=False,
    ),
    _earlier(
        "mask_before_softcap",
        "the mask is added before the softcap, as in ONNX 1.21 and its node tests",
        masks_first=True,
    ),
)
