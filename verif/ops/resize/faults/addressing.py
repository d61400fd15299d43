"""Faults in finding elements: narrow indices, strides, tiles, and axes beyond height and width."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Fault, only_formats
from verif.ops.kit.faults import address_of_16_bits, first_batch_repeated, tail_dropped
from verif.ops.resize.faults.kit import (
    Planner,
    any_axis,
    blends,
    both,
    crops,
    fault,
    is_antialiased,
    is_cubic,
    onnx_fault,
    reading,
    transformed,
    uses,
    with_axes,
)
from verif.ops.resize.plan import ONE, ZERO, Axis, Plan, plan_of
from verif.ops.resize.reference import EXACT, Positions, Taps, handle_edge, locate, weigh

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


def _read_at(case: Case, image: Array, axes: Sequence[Axis], addresses: Array) -> Arrays:
    """The result if the elements of those axes are read at these flat addresses, which wrap."""
    spatial, last = [axis.index for axis in axes], range(-len(axes), 0)
    moved = np.moveaxis(image, spatial, last)
    flat = moved.reshape(*moved.shape[: -len(axes)], addresses.size)
    read = flat.take(addresses, axis=-1, mode="wrap").reshape(moved.shape)
    return EXACT.run(case, [np.moveaxis(read, last, spatial)])


def _row_stride_from_height(case: Case, operands: Arrays) -> Arrays:
    rows, columns = axes = plan_of(case).axes[-2:]
    addresses = np.arange(rows.length)[:, None] * rows.length + np.arange(columns.length)
    return _read_at(case, operands[0], axes, addresses)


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


def _depth(plan: Plan) -> Axis:
    return plan.axes[-3]


def _on_depth(misread: Planner) -> Planner:
    return lambda case: with_axes(case, _depth(misread(case)))


def _depth_kernel(kernel: str) -> Callable[[Plan, Axis, Positions], Taps]:
    return lambda plan, axis, at: weigh(
        replace(plan, kernel=kernel) if axis is _depth(plan) else plan, axis, at
    )


def _depth_uses_height(case: Case) -> Plan:
    depth, height, _ = plan_of(case).axes[-3:]
    return with_axes(case, replace(depth, start=height.start, step=height.step))


def _copied_by_index(case: Case, *axes: Axis) -> Plan:
    return with_axes(case, *(replace(axis, start=ZERO, step=ONE) for axis in axes))


def _slice_stride_from_output(case: Case, operands: Arrays) -> Arrays:
    depth, height, width = axes = plan_of(case).axes[-3:]
    starts = np.arange(depth.length)[:, None] * height.count * width.count
    addresses = starts + np.arange(height.length * width.length)
    return _read_at(case, operands[0], axes, addresses)


def _has_depth(case: Case) -> bool:
    return _depth(plan_of(case)).length > 1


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
IMAGE_FAULTS = [
    onnx_fault(
        "only_two_axes_blended",
        "only the last two resized axes are blended, and any others are copied by index",
        both(blends, lambda case: len(plan_of(case).axes) > 2),
        plan=lambda case: _copied_by_index(case, *plan_of(case).axes[:-2]),
    )
]
# A depth axis was added to a kernel for images.
VOLUME_FAULTS = [
    fault(
        "depth_not_sampled",
        "each output slice is resized from the input slice of the same index",
        _has_depth,
        plan=lambda case: _copied_by_index(case, _depth(plan_of(case))),
    ),
    fault(
        "depth_takes_nearest",
        "slices are blended in two dimensions, and depth takes the nearest",
        both(blends, _has_depth),
        weigh=_depth_kernel("nearest"),
    ),
    fault(
        "cubic_depth_is_linear",
        "cubic blends depth linearly",
        both(is_cubic, _has_depth),
        weigh=_depth_kernel("linear"),
    ),
    fault(
        "depth_uses_step_of_height",
        "depth uses the height's scale",
        _has_depth,
        plan=_depth_uses_height,
    ),
    fault(
        "depth_ignores_transform",
        "depth is sampled asymmetrically, whatever the coordinate transform",
        uses("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners"),
        plan=_on_depth(transformed("asymmetric")),
    ),
    fault(
        "depth_not_antialiased",
        "antialias skips the depth axis",
        is_antialiased,
        plan=_on_depth(reading(antialias=None)),
    ),
    fault("depth_not_cropped", "roi is ignored on depth", crops, plan=_on_depth(reading(roi=None))),
    Fault(
        "slice_stride_from_output",
        "the input's slice stride is the output's height times width",
        _slice_stride_from_output,
        _has_depth,
    ),
]
