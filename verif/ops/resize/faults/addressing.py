"""Faults in finding elements: narrow indices, strides, line buffers and tiles."""

from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Arrays
from verif.core.fault import Fault, only_formats
from verif.ops.kit.faults import address_of_16_bits, first_batch_repeated, tail_dropped
from verif.ops.resize.convention import plan_of
from verif.ops.resize.faults.kit import any_axis, blends, both, fault
from verif.ops.resize.plan import Axis, Plan
from verif.ops.resize.reference import EXACT, Positions, Taps, handle_edge, locate

_CHANNEL_BLOCK = 64


def _narrow_index(bits: int) -> Fault:
    def edge(plan: Plan, axis: Axis, taps: Taps) -> Taps:
        indices, weights = handle_edge(plan, axis, taps)
        return Taps(indices % 2**bits, weights)

    return fault(
        f"index_wraps_at_{bits}_bits",
        f"an input index has {bits} bits, and wraps",
        any_axis(lambda axis: axis.length > 2**bits),
        edge=edge,
    )


def _narrow_counter(bits: int) -> Fault:
    def restarting(axis: Axis) -> Positions:
        at, counter = locate(axis), np.arange(axis.count) % 2**bits
        return Positions(at.whole[counter], at.part[counter])

    return fault(
        f"counter_wraps_at_{bits}_bits",
        f"the output position has {bits} bits, so sampling starts over",
        any_axis(lambda axis: axis.count > 2**bits),
        locate=restarting,
    )


def _line_buffer(width: int) -> Fault:
    def edge(plan: Plan, axis: Axis, taps: Taps) -> Taps:
        indices, weights = handle_edge(plan, axis, taps)
        return Taps(np.minimum(indices, width - 1) if axis is plan.axes[-1] else indices, weights)

    return fault(
        f"line_buffer_holds_{width}",
        f"the line buffer holds {width} columns, and later ones repeat the last",
        lambda case: plan_of(case).axes[-1].length > width,
        edge=edge,
    )


def _tile_seam(size: int) -> Fault:
    def edge(plan: Plan, axis: Axis, taps: Taps) -> Taps:
        indices, weights = handle_edge(plan, axis, taps)
        first = indices[:, (indices.shape[1] - 1) // 2, None] // size * size
        return Taps(np.clip(indices, first, first + size - 1), weights)

    return fault(
        f"tiles_of_{size}_lack_overlap",
        f"the input is cut into tiles of {size}, and a blend never reaches across a seam",
        both(blends, any_axis(lambda axis: axis.length > size)),
        edge=edge,
    )


def _phase_restarted(size: int) -> Fault:
    def restarting(axis: Axis) -> Positions:
        at = locate(axis)
        first = np.arange(axis.count) // size * size
        return at.moved(at.part[0] - at.part[first])

    return fault(
        f"phase_restarts_every_{size}",
        f"each tile of {size} outputs starts with the first tile's fraction",
        any_axis(lambda axis: axis.count > size and size % axis.step.denominator),
        locate=restarting,
    )


def _row_stride_from_height(case: Case, operands: Arrays) -> Arrays:
    *_, rows, columns = plan_of(case).axes
    image = operands[0]
    addresses = np.arange(rows.length)[:, None] * rows.length + np.arange(columns.length)
    planes = np.moveaxis(image, (rows.index, columns.index), (-2, -1))
    read = planes.reshape(*planes.shape[:-2], addresses.size).take(addresses, axis=-1, mode="wrap")
    return EXACT.run(case, [np.moveaxis(read, (-2, -1), (rows.index, columns.index))])


def _as_channels_last(case: Case, operands: Arrays) -> Arrays:
    batch, channels, *lengths = operands[0].shape
    image = np.moveaxis(operands[0].reshape(batch, *lengths, channels), -1, 1)
    (result,) = EXACT.run(case, [image])
    return [np.moveaxis(result, 1, -1).reshape(result.shape)]


def _channels(case: Case) -> int:
    layout = case.attributes.layout
    return case.operands[0].shape[layout.index("C")] if layout else 0


def _first_channel_block(case: Case, operands: Arrays) -> Arrays:
    channels = np.arange(_channels(case)) % _CHANNEL_BLOCK
    return EXACT.run(case, [operands[0].take(channels, case.attributes.layout.index("C"))])


FAULTS = [
    *map(_narrow_index, (8, 12)),
    *map(_narrow_counter, (8, 12)),
    *map(_line_buffer, (128, 2048)),
    *map(_tile_seam, (16, 256)),
    _phase_restarted(64),
    *(tail_dropped(EXACT.run, width) for width in (4, 16, 64)),
    first_batch_repeated(EXACT.run),
    replace(address_of_16_bits(EXACT.run), name="address_wraps_at_16_bits"),
    Fault(
        "row_stride_is_height",
        "the input's row stride is its height instead of its width",
        _row_stride_from_height,
        lambda case: len({axis.length for axis in plan_of(case).axes[-2:]}) > 1,
    ),
    Fault(
        "channels_first_read_as_last",
        "a channels-first tensor is read and written as channels-last",
        _as_channels_last,
        lambda case: _channels(case) > 1 and case.attributes.layout[1] == "C",
        (only_formats(["onnx"], "only ONNX has channels first"),),
    ),
    Fault(
        "first_channel_block_repeated",
        f"every block of {_CHANNEL_BLOCK} channels reads the first block",
        _first_channel_block,
        lambda case: _channels(case) > _CHANNEL_BLOCK,
    ),
]
