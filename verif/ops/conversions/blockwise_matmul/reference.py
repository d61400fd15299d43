"""What a product with weights in blocks is, and how far from it a result may be."""

import math
from dataclasses import replace

import numpy as np

from verif.core.answer import Expected
from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.rule import require
from verif.core.tensor import Quantization, TensorSpec
from verif.ops.conversions import common
from verif.ops.conversions.linear import SCALE_PER_BLOCK
from verif.ops.kit.arithmetic.bounds import Accuracy, dot_product, epsilon
from verif.ops.kit.arithmetic.exact_sums import exact_sums, multiply
from verif.ops.kit.arithmetic.rounding import rounded_to
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.types import F16

_MOST_SCALES = 2**20
_SAME_DEPTH = common.tested_rule(
    "depth", "the input's last length is that of a row of the weights", ("onnx",), demanded_by=()
)
RULES = (_SAME_DEPTH, replace(SCALE_PER_BLOCK, types=_SAME_DEPTH.types))


class Blockwise(Attributes):
    block_size: int | None = None
    """That many neighbours in a row of the weights share a scale."""


def infer(call: Call[Blockwise]) -> list[TensorSpec]:
    data, weights, *bias = call.operands
    require(len(weights.shape) == 2 and weights.size, "the weights must be a matrix, not empty")
    require(not weights.dynamic, "the lengths of the weights must be known")
    units, depth = weights.shape
    _SAME_DEPTH.require(data.shape[-1:] == (depth,))
    require(all(each.shape == (units,) for each in bias), "the bias has one value for each row")
    dynamic = [axis for axis in data.dynamic if axis < len(data.shape) - 1]
    return [call.output((*data.shape[:-1], units), dynamic)]


def calibrate(call: Call[Blockwise]) -> Call[Blockwise]:
    """The block size may be stated by the attribute, by the quantization, or by both."""
    weights, block_size = call.operands[1], call.attributes.block_size
    if block_size is None and weights.quantization:
        block_size = weights.quantization.block_size
    require(block_size and 0 < block_size < 2**31, "the weights need a block_size, from 1")
    given = weights.quantization or varied_quantization(weights, block_size or 1)
    require(given.axis == 1, "the blocks must run along axis 1 of the weights")
    SCALE_PER_BLOCK.require(given.block_size == block_size)

    scales = rounded_to(call.dtype, np.array(given.scale))  # ONNX holds them in that type.
    common.require_scales(scales)
    largest = scales.max() * (weights.dtype.highest - weights.dtype.lowest)
    is_held = scales.min() >= call.dtype.smallest_normal and largest <= call.dtype.highest
    require(is_held, f"every weight that the scales allow must be a normal {call.dtype}")
    quantization = replace(given, scale=tuple(scales.tolist()))
    return call.with_attributes(block_size=block_size).with_operand(1, quantization=quantization)


def varied_quantization(
    weights: TensorSpec, block_size: int, has_zero_points: bool = False
) -> Quantization:
    """Scales that f16 holds, and that differ between neighbouring blocks on both axes."""
    layout, dtype = Quantization((), (), 1, block_size), weights.dtype
    count = math.prod(layout.parameter_shape(weights.shape))
    require(count <= _MOST_SCALES, f"there may be at most {_MOST_SCALES:,} scales")
    index = np.arange(count)
    scales = rounded_to(F16, 0.31 / 2**dtype.bits * (1 + index * 29 % 47 / 16))
    middle = int(dtype.lowest + dtype.highest + 1) // 2
    zero_points = middle + (index * 4 % 11 - 5) * has_zero_points
    return replace(layout, scale=tuple(scales.tolist()), zero_point=tuple(zero_points.tolist()))


def check_values(case: Case, operands: Arrays) -> None:
    reals = RIGHT.loaded(case, operands)
    require(all(np.isfinite(each).all() for each in reals), "every value must be finite")
    fits = _magnitudes(case, *reals) < case.dtype.highest / 2
    require(fits.all(), "no sum may be able to overflow, whatever order its terms are added in")


def product(case: Case, data: Array, weights: Array, *bias: Array) -> Array:
    depth = weights.shape[1]
    sums = exact_sums(multiply, depth, data.reshape(-1, depth), weights.T)
    return np.asarray(sums.reshape(case.outputs[0].shape) + sum(bias))


def _magnitudes(case: Case, *reals: Array) -> Array:
    return product(case, *map(np.abs, reals))


def reach(case: Case, centres: Arrays, radii: Arrays) -> Array:
    """The weights are exact."""
    return _magnitudes(case, radii[0], centres[1], *radii[2:])


def _accuracy(case: Case, exact: Array, *reals: Array) -> Array:
    """DequantizeLinear rounds each weight, and a separate Add rounds the sum once more."""
    sizes = _magnitudes(case, *reals)
    return np.asarray(dot_product(case, sizes, reals[1].shape[1]) + epsilon(case.dtype) * sizes)


RIGHT = Arithmetic(product, _accuracy)


def _with_8_bit_inputs(span: int, scale_error: float = 0) -> Accuracy:
    """Each run of `span` inputs is rounded to a step of at most 1/127 of its largest."""

    def accuracy(case: Case, exact: Array, data: Array, weights: Array, *bias: Array) -> Array:
        depth = weights.shape[1]
        largest = np.maximum.reduceat(np.abs(data), np.arange(0, depth, span), axis=-1)
        reach = _magnitudes(case, largest[..., np.arange(depth) // span], weights)
        # The inputs' zero point makes each term up to twice as large, and is taken out again.
        blocks = -(-depth // case.attributes.block_size)
        rounding = reach / 254 + dot_product(case, 2 * reach, blocks + 4)
        scaling = scale_error * (_magnitudes(case, data, weights) + rounding)
        return np.asarray(_accuracy(case, exact, data, weights, *bias) + rounding + scaling)

    return accuracy


def by_rows_in_8_bits(scale_error: float, case: Case, operands: Arrays) -> list[Expected]:
    accuracy = _with_8_bit_inputs(case.operands[1].shape[1], scale_error)
    return replace(RIGHT, accuracy=accuracy).reference(case, operands)


def by_blocks_in_8_bits(case: Case, operands: Arrays) -> list[Expected]:
    accuracy = _with_8_bit_inputs(case.attributes.block_size)
    return replace(RIGHT, accuracy=accuracy).reference(case, operands)
