"""What pad and mirrorpad share: each output position on an axis has one source position."""

from collections.abc import Callable, Sequence

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Exemption, Fault
from verif.core.graph import Value
from verif.ops.indexing.common import onnx_alone, reshaping
from verif.ops.kit.faults import UNKNOWN_LENGTH_REFUSED
from verif.ops.kit.movement.faults import FED_PARAMETER_REFUSED, misplacing
from verif.ops.kit.movement.faults import narrow_lengths
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.movement.faults import Move
from verif.ops.kit.nodes.slicing import Amounts
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import with_length
from verif.ops.kit.types import BF16

Source = Callable[[Array, int], Array]
"""From positions relative to the input's start, and its length, to the positions that are read.

The length itself stands for the constant value.
"""
Padder = Callable[..., Array]
"""A `Move` that takes the amounts for every axis after the case."""


def _reflected(index: Array, length: int) -> Array:
    period = max(2 * length - 2, 1)
    return np.asarray(np.minimum(index % period, -index % period))


def _mirrored(index: Array, length: int) -> Array:
    return np.asarray(np.minimum(index % (2 * length), (-1 - index) % (2 * length)))


SOURCES: dict[str, Source] = {
    "constant": lambda index, length: np.where((index >= 0) & (index < length), index, length),
    "edge": lambda index, length: np.clip(index, 0, length - 1),
    "wrap": lambda index, length: index % length,
    "reflect": _reflected,
    "symmetric": _mirrored,
}


def mode_of(case: Case) -> str:
    return str(case.attributes.get("mode", "constant"))


def amounts_of(case: Case, axes: Sequence[int] | None = None) -> list[tuple[int, int]]:
    rank = len(case.operands[0].shape)
    axes = axes or case.attributes.get("axes", range(rank))
    named = dict(zip((axis % rank for axis in axes), case.attributes["pads"], strict=True))
    return [named.get(axis, (0, 0)) for axis in range(rank)]


def extended(data: Array, amounts: Amounts, source: Source, value: Array | int = 0) -> Array:
    for axis, (before, after) in enumerate(amounts):
        if before or after:
            length = data.shape[axis]
            slab = np.full(with_length(data.shape, axis, 1), value, data.dtype)
            positions = source(np.arange(-before, length + after), length)
            data = np.concatenate([data, slab], axis).take(positions, axis)
    return data


def onnx_pad(write: Writer, data: Value, value: Value | None = None) -> Value:
    """ONNX lists every axis's first amount, and then every axis's second."""
    case = write.case
    if "pads" in case.attributes.get("fed", ()):
        sides = write.transposed(parameter(write, "pads"), (1, 0))
        pads = write.reshape(sides, (sides.spec.size,))
    else:
        pads = write.integers(np.ravel(case.attributes["pads"], "F"))
    optional: list[Value | None] = [] if value is None else [value]
    if "axes" in case.attributes:
        write.require_opset(18)
        optional = [value, parameter(write, "axes")]
    if mode_of(case) == "wrap":
        write.require_opset(19)
    if case.dtype is BF16:  # ONNX Runtime has no kernel before then.
        write.require_opset(21)
    return write("Pad", data, pads, *optional, result=data.spec, mode=case.attributes.get("mode"))


def moving(padder: Padder) -> Move:
    return lambda case, *operands: padder(case, amounts_of(case), *operands)


def misread_amounts(
    padder: Padder, name: str, text: str, read: Callable[[Case], Amounts], *exemptions: Exemption
) -> Fault:
    return reshaping(
        name,
        text,
        lambda case, *operands: padder(case, read(case), *operands),
        lambda case: case.operands[0].size and list(read(case)) != amounts_of(case),
        *exemptions,
    )


def _paired(numbers: Array) -> Amounts:
    return [(before, after) for before, after in numbers.reshape(-1, 2).tolist()]


def amount_faults(padder: Padder) -> list[Fault]:
    def placing(name: str, text: str, start: Callable[[Array], Array]) -> Fault:
        """The output has its right shape, but the input starts elsewhere in it."""

        def read(case: Case) -> Amounts:
            sides = np.array(amounts_of(case))
            before = start(sides)
            return _paired(np.stack([before, sides.sum(1) - before], 1))

        return misread_amounts(padder, name, text, read)

    def along(name: str, text: str, axes: Callable[[Sequence[int]], Sequence[int]]) -> Fault:
        def read(case: Case) -> Amounts:
            stated = case.attributes.get("axes")
            return amounts_of(case, stated and axes(stated))

        return misread_amounts(padder, name, text, read, onnx_alone("axes"))

    def corners_left_zero(case: Case, data: Array, *value: Array) -> Array:
        amounts = amounts_of(case)
        outside = [
            extended(np.zeros(length, np.int8), [pair], SOURCES["constant"], 1)
            for length, pair in zip(data.shape, amounts, strict=True)
        ]
        result = padder(case, amounts, data, *value)
        return np.where(sum(np.ix_(*outside)) > 1, np.zeros_like(result), result)

    def position(sides: Array) -> Array:
        return np.arange(len(sides))

    return [
        placing("sides_swapped", "the amounts before and after are swapped", lambda s: s[:, 1]),
        placing("padding_centred", "an axis's total is split evenly", lambda s: s.sum(1) // 2),
        placing("padding_all_after", "the input starts at the origin", lambda s: s[:, 0] * 0),
        placing(
            "amount_of_8_bits", "the amount before wraps at 256", lambda s: np.fmod(s[:, 0], 256)
        ),
        placing(
            "batch_offset_ignored",
            "the first axis is padded only at its end",
            lambda s: s[:, 0] * (position(s) > 0),
        ),
        placing(
            "channel_offset_ignored",
            "the last axis is padded only at its end",
            lambda s: s[:, 0] * (position(s) < len(s) - 1),
        ),
        placing(
            "only_four_offsets_read",
            "axes before the last four are padded only at their ends",
            lambda s: s[:, 0] * (position(s) >= len(s) - 4),
        ),
        misread_amounts(
            padder,
            "amounts_in_reverse_order",
            "the amounts are read innermost axis first",
            lambda case: amounts_of(case)[::-1],
        ),
        misread_amounts(
            padder,
            "amounts_in_other_layout",
            "a list of all first amounts and then all second ones is read as pairs",
            lambda case: _paired(np.ravel(amounts_of(case), "F")),
        ),
        along("axes_ignored", "pair k applies to axis k", lambda axes: range(len(axes))),
        along("axes_sorted", "axes is sorted, but the amounts are not", sorted),
        misplacing(
            "corners_left_zero",
            "what lies outside the input on two axes at once is never written",
            corners_left_zero,
            lambda case: sum(max(pair) > 0 for pair in amounts_of(case)) > 1,
        ),
        *narrow_lengths(moving(padder)),
        UNKNOWN_LENGTH_REFUSED,
        FED_PARAMETER_REFUSED,
    ]
