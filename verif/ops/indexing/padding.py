"""What pad and mirrorpad share: each output position on an axis has one source position."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Fault
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.ops.indexing.common import onnx_alone, parameter_faults, require_distinct_axes
from verif.ops.kit.calls import rank_of
from verif.ops.kit.movement.family import Feedable
from verif.ops.kit.movement.faults import misplacing, running
from verif.ops.kit.movement.reading import onnx_list
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.nodes.reading import Reading
from verif.ops.kit.nodes.slicing import Amounts
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import CASE_ELEMENT_LIMIT
from verif.ops.kit.shapes import padded_shape, with_length
from verif.ops.kit.types import BF16

PARAMETERS = ("pads", "axes")
ONE_PAIR_PER_AXIS = Rule(
    "there is not one pair of amounts for each axis", OUTSIDE_TOSA, fault="amount_count_unchecked"
)
Source = Callable[[Array, int], Array]
"""From positions relative to the input's start, and its length, to the positions that are read.

The length itself stands for the constant value.
"""


class Padding(Feedable):
    pads: tuple[tuple[int, int], ...]
    """For each axis, the elements added before and after."""
    axes: tuple[int, ...] | None = None
    """ONNX only: the axis of each pair of pads."""


def _reflected(index: Array, length: int) -> Array:
    period = max(2 * length - 2, 1)
    return np.minimum(index % period, -index % period)


SOURCES: dict[str, Source] = {
    "constant": lambda index, length: np.where((index >= 0) & (index < length), index, length),
    "edge": lambda index, length: np.clip(index, 0, length - 1),
    "wrap": lambda index, length: index % length,
    "reflect": _reflected,
    "symmetric": lambda index, length: np.minimum(
        index % (2 * length), (-1 - index) % (2 * length)
    ),
}


def checked_amounts(call: Call[Padding]) -> Amounts:
    pads, axes, rank = call.attributes.pads, call.attributes.axes, rank_of(call)
    ONE_PAIR_PER_AXIS.require(len(pads) == (rank if axes is None else len(axes)))
    require(pads, "there must be an axis to pad")
    require_distinct_axes(axes or (), rank)
    return amounts_of(call)


def amounts_of(call: Call[Padding]) -> list[tuple[int, int]]:
    """For every axis of the data."""
    rank = rank_of(call)
    axes = call.attributes.axes or range(rank)
    named = dict(zip((axis % rank for axis in axes), call.attributes.pads, strict=True))
    return [named.get(axis, (0, 0)) for axis in range(rank)]


def padded(case: Case, data: Array, value: Array | None = None) -> Array:
    filler = case.operands[0].stored_zero if value is None else value
    return extended(data, amounts_of(case), SOURCES[case.attributes.mode], filler)


def extended(data: Array, amounts: Amounts, source: Source, value: Array | int = 0) -> Array:
    # Axes that shrink come first, so that no step is larger than both the input and the output.
    for axis, (before, after) in sorted(enumerate(amounts), key=lambda each: sum(each[1])):
        if before or after:
            length = data.shape[axis]
            slab = np.full(with_length(data.shape, axis, 1), value, data.dtype)
            positions = source(np.arange(-before, length + after), length)
            data = np.concatenate([data, slab], axis).take(positions, axis)
    return data


def onnx_pad(write: Writer, data: Value, value: Value | None = None) -> Value:
    """ONNX lists every axis's first amount, and then every axis's second."""
    own = write.attributes
    if "pads" in write.run_time:
        sides = write.transposed(parameter(write, "pads"), (1, 0))
        pads = write.reshape(sides, (sides.spec.size,))
    else:
        pads = write.integers(np.ravel(own.pads, "F"))
    optional: list[Value | None] = [] if value is None else [value]
    if own.axes:
        write.require_opset(18)
        optional = [value, parameter(write, "axes")]
    if own.mode == "wrap":
        write.require_opset(19)
    if write.case.dtype is BF16:  # ONNX Runtime has no kernel before then.
        write.require_opset(21)
    return write("Pad", data, pads, *optional, result=data.spec, mode=own.stated.get("mode"))


def misread_source(name: str, text: str, source: Source, *modes: str) -> Fault:
    """In those modes, the padding comes from other positions."""

    def move(case: Case, data: Array, *value: Array) -> Array:
        return extended(data, amounts_of(case), source, case.operands[0].stored_zero)

    return misplacing(name, text, move, lambda c: c.operands[0].size and c.attributes.mode in modes)


def misread_amounts(name: str, text: str, read: Callable[[Case], Amounts]) -> Fault:
    def move(case: Case, *operands: Array) -> Array:
        return padded(case.with_attributes(pads=read(case), axes=None), *operands)

    def applies(case: Case) -> object:
        data, amounts = case.operands[0], list(read(case))
        # On other axes the same amounts can make a vast output.
        fits = math.prod(max(n, 1) for n in padded_shape(data.shape, amounts)) <= CASE_ELEMENT_LIMIT
        return data.size and fits and amounts != amounts_of(case)

    return Fault(name, text, running(move), applies)


def read_onnx_pads(node: Reading) -> dict[str, Any]:
    """The attributes of a `Padding`."""
    amounts = onnx_list(node, "pads", 1, since=11) or ()
    count, odd = divmod(len(amounts), 2)
    ONE_PAIR_PER_AXIS.require(not odd)
    pads = tuple(zip(amounts[:count], amounts[count:], strict=True))
    return {"pads": pads, "axes": node.integers(3) if node.has(3) else None}


def _paired(numbers: Array) -> Amounts:
    return [(before, after) for before, after in numbers.reshape(-1, 2).tolist()]


def _placing(name: str, text: str, start: Callable[[Array, Array], Array | Sequence[int]]) -> Fault:
    """The output has its right shape. `start` maps the amounts to where the input starts in it."""

    def read(case: Case) -> Amounts:
        before, after = np.transpose(amounts_of(case))
        first = np.array(start(before, after))
        return _paired(np.stack([first, before + after - first], 1))

    return misread_amounts(name, text, read)


def _misread_axes(name: str, text: str, axes: Callable[[Sequence[int]], Sequence[int]]) -> Fault:
    def read(case: Case[Padding]) -> Amounts:
        stated = case.attributes.axes
        return amounts_of(case.with_attributes(axes=stated and axes(stated)))

    return misread_amounts(name, text, read).within(onnx_alone("axes"))


def _corners_left_zero(case: Case, data: Array, *value: Array) -> Array:
    outside = [
        extended(np.zeros(length, np.int8), [pair], SOURCES["constant"], 1)
        for length, pair in zip(data.shape, amounts_of(case), strict=True)
    ]
    result = padded(case, data, *value)
    return np.where(sum(np.ix_(*outside)) > 1, np.zeros_like(result), result)


FAULTS = [
    _placing("sides_swapped", "the amounts before and after are swapped", lambda _, after: after),
    _placing("padding_centred", "an axis's total is split evenly", lambda b, a: (b + a) // 2),
    _placing("padding_all_after", "the input starts at the origin", lambda b, _: b * 0),
    _placing("amount_of_8_bits", "the amount before wraps at 256", lambda b, _: np.fmod(b, 256)),
    _placing(
        "batch_offset_ignored", "the first axis is padded only at its end", lambda b, _: [0, *b[1:]]
    ),
    _placing(
        "channel_offset_ignored",
        "the last axis is padded only at its end",
        lambda b, _: [*b[:-1], 0],
    ),
    _placing(
        "only_four_offsets_read",
        "axes before the last four are padded only at their ends",
        lambda b, _: [0] * (len(b) - 4) + list(b[-4:]),
    ),
    misread_amounts(
        "amounts_in_reverse_order",
        "the amounts are read innermost axis first",
        lambda case: amounts_of(case)[::-1],
    ),
    misread_amounts(
        "amounts_in_other_layout",
        "a list of all first amounts and then all second ones is read as pairs",
        lambda case: _paired(np.ravel(amounts_of(case), "F")),
    ),
    _misread_axes("axes_ignored", "pair k applies to axis k", lambda axes: range(len(axes))),
    _misread_axes("axes_sorted", "axes is sorted, but the amounts are not", sorted),
    misplacing(
        "corners_left_zero",
        "what lies outside the input on two axes at once is never written",
        _corners_left_zero,
        lambda case: sum(max(pair) > 0 for pair in amounts_of(case)) > 1,
    ),
    *parameter_faults(padded),
]
