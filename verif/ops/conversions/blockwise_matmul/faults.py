"""Ways to get a product with weights in blocks wrong."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Condition, Exemption, Fault
from verif.ops.conversions.blocks import PARTIAL_BLOCK_FAULTS, block_faults
from verif.ops.conversions.blockwise_matmul.reference import RIGHT, product
from verif.ops.conversions.packing import nibbles_swapped, unpacking_faults
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic.quantization import scale_of
from verif.ops.kit.arithmetic.rounding import to_top_bits


def _has_4_bits(case: Case) -> bool:
    return case.operands[1].dtype.bits == 4


def _reading(name: str, text: str, read: Callable[[Array], Array]) -> Fault:
    def run(case: Case, operands: Arrays) -> Arrays:
        data, weights, *bias = operands
        return RIGHT.run(case, [data, read(weights), *bias])

    return Fault(name, text, run, _has_4_bits)


def _misquantized(name: str, text: str, field: str, wrong: Callable[[Array], Array]) -> Fault:
    def read(case: Case) -> Case:
        right: Any = case.operands[1].quantization
        assert right
        values = np.resize(wrong(np.array(getattr(right, field))), len(right.scale))
        return case.with_operand(1, quantization=replace(right, **{field: tuple(values.tolist())}))

    return Fault(name, text, lambda c, x: RIGHT.run(read(c), x), lambda c: read(c) != c)


def _computing(name: str, text: str, wrong: Callable[..., Array], applies: Condition) -> Fault:
    return Fault(name, text, replace(RIGHT, compute=wrong).run, applies)


def _in_whole_blocks(case: Case, data: Array, weights: Array, *bias: Array) -> Array:
    depth, size = weights.shape[1], case.attributes.block_size
    return product(case, data, weights * (np.arange(depth) < depth // size * size), *bias)


def _scaled_at_the_end(case: Case, data: Array, weights: Array, *bias: Array) -> Array:
    scales = scale_of(case.operands[1])
    return product(case, data, weights / scales * scales[:, -1:], *bias)


def _with_bias(times: Callable[[Case], int]) -> Callable[..., Array]:
    return lambda case, data, weights, bias: product(case, data, weights, bias * times(case))


def _block_count(case: Case) -> int:
    return int(-(-case.operands[1].shape[1] // case.attributes.block_size))


def _has_bias(case: Case) -> bool:
    return len(case.operands) > 2


FAULTS = [
    *block_faults(RIGHT.run),
    *unpacking_faults(RIGHT.run, position=1),
    _reading(
        "nibbles_swapped_between_rows",
        "in weights that are stored as ONNX has them, the halves of each byte are swapped",
        lambda weights: nibbles_swapped(weights.T).T,
    ),
    _reading(
        "minimum_weight_saturated",
        "a 4-bit weight of -8 is read as -7",
        lambda weights: np.maximum(weights.astype(np.int8), -7),
    ),
    _misquantized(
        "zero_point_ignored", "the zero points are left out", "zero_point", np.zeros_like
    ),
    _misquantized(
        "first_zero_point_for_all",
        "only the scale varies from block to block",
        "zero_point",
        lambda zero_points: zero_points[:1],
    ),
    _misquantized(
        "scale_index_of_8_bits",
        "the index into the scales wraps at 256",
        "scale",
        lambda scales: scales[: 2**8],
    ),
    _misquantized(
        "scale_of_4_bits",
        "a scale keeps only 4 bits, as in fp8",
        "scale",
        lambda scales: to_top_bits(np.rint, 4, scales),
    ),
    _computing(
        "partial_block_dropped",
        "a partial last block is left out of the sum",
        _in_whole_blocks,
        lambda case: case.operands[1].shape[1] % case.attributes.block_size,
    ),
    _computing(
        "scaled_once_at_the_end",
        "the blocks share one accumulator, which gets the last one's scale",
        _scaled_at_the_end,
        lambda case: _block_count(case) > 1,
    ),
    _computing("bias_ignored", "the bias is left out", _with_bias(lambda case: 0), _has_bias),
    _computing(
        "bias_added_for_each_block",
        "the bias is added with every block",
        _with_bias(_block_count),
        _has_bias,
    ),
    common.tail_dropped(RIGHT.run, 16),
    common.first_batch_repeated(RIGHT.run),
    common.row_counter_of_8_bits(RIGHT.run),
    common.UNKNOWN_LENGTH_REFUSED,
]
EXEMPTIONS = [
    Exemption("TFLite has only whole blocks", formats=["tflite"]).of(
        f"{PARTIAL_BLOCK_FAULTS} partial_block_dropped rows_start_on_a_byte last_nibble_not_read"
    ),
    Exemption("TFLite's weights are signed, without zero points", formats=["tflite"]).of(
        "nibble_sign_extended zero_point_ignored first_zero_point_for_all"
    ),
]
