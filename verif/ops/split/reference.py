"""Split, step by step: find the axis, find each part's length and start, and copy."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Literal

from verif.core.attributes import Attributes, filled_in
from verif.core.call import Call
from verif.core.dtypes import Array, Arrays
from verif.core.formats import OUTSIDE_TOSA
from verif.core.rule import Rule, require
from verif.core.tensor import TensorSpec
from verif.ops.kit.calls import input_shape, rank_of
from verif.ops.kit.operands import TENSOR_LIMIT
from verif.ops.kit.shapes import counted_forward, with_length

INFERRED = -1
"""The size that stands for whatever the other sizes leave."""


class Split(Attributes):
    """A call has one of `count`, `sizes` and `indices`."""

    axis: int = 0
    count: int | None = None
    """Equal parts. From opset 18 the last may be shorter."""
    sizes: tuple[int, ...] | None = None
    """Of each part. One may be -1, for whatever the others leave."""
    indices: tuple[int, ...] | None = None
    """Where each part but the first starts."""
    opset: Literal[13, 18] = filled_in(18)
    fed: Literal["sizes", "indices", "axis"] | None = None
    """The attribute that the models take as an input."""

    @property
    def run_time_inputs(self) -> tuple[str, ...]:
        return (self.fed,) if self.fed else ()


_rule = partial(Rule, formats=OUTSIDE_TOSA, elsewhere="the format has no such rule")
HAS_AXIS = _rule("the input must have at least one axis")
AXIS_IN_RANGE = _rule("the axis must lie in [-rank, rank - 1]", fault="axis_unchecked")
NOT_BOTH = _rule("opset 18 must not have both split and num_outputs", formats=("onnx",))
NOT_NEITHER = _rule("opset 18 must have one of split and num_outputs", formats=("onnx",))
POSITIVE_COUNT = _rule("the count must be positive")
DIVIDES = _rule("the count must divide the axis's length", fault="count_unchecked")
LAST_PART = _rule("the count leaves nothing for the last part", formats=("onnx",), advisory=True)
ONE_INFERRED = _rule("at most one size may be -1", formats=("tf", "tflite"))
NO_NEGATIVE_SIZE = Rule("a size must not be negative")
NO_EXCESS = Rule("the sizes must not sum to more than the axis's length", fault="excess_unchecked")
NO_SHORTFALL = _rule(
    "the sizes must not sum to less than the axis's length", fault="shortfall_unchecked"
)
SIZE_PER_OUTPUT = _rule("there must be one size for each output", binds_only_models=True)
IN_ORDER = Rule("the indices must be in order, or a part's size is negative")


def infer(call: Call[Split]) -> list[TensorSpec]:
    split, shape = call.attributes, input_shape(call)
    HAS_AXIS.require(shape)
    AXIS_IN_RANGE.require(-len(shape) <= split.axis < len(shape))
    _require_parts(split, shape[split.axis])
    if split.fed:
        require(getattr(split, split.fed) is not None, f"{split.fed} must be stated to be fed")
        require(getattr(split, split.fed) != (), f"{split.fed} must not be empty to be fed")
    return [
        call.output(with_length(shape, axis_of(call), length), _unknown_axes(call, part))
        for part, length in enumerate(lengths_of(call))
    ]


def _require_parts(split: Split, length: int) -> None:
    ways = sum(each is not None for each in (split.count, split.sizes, split.indices))
    NOT_NEITHER.require(ways or split.opset < 18)
    NOT_BOTH.require(split.count is None or split.sizes is None or split.opset < 18)
    require(ways == 1, "exactly one of count, sizes and indices must be given")
    parts = split.count or len(split.sizes or ()) or len(split.indices or ()) + 1
    require(parts <= TENSOR_LIMIT, f"there may be at most {TENSOR_LIMIT} parts")
    if split.count is not None:
        POSITIVE_COUNT.require(split.count > 0)
        if length % split.count:
            DIVIDES.require(split.opset >= 18)
            LAST_PART.require(lengths_by_count(length, split.count)[-1] > 0)
    elif split.sizes is not None:
        require(split.sizes, "there must be at least one size")
        ONE_INFERRED.require(split.sizes.count(INFERRED) <= 1)
        NO_NEGATIVE_SIZE.require(min(split.sizes) >= INFERRED)
        stated = sum(size for size in split.sizes if size != INFERRED)
        NO_EXCESS.require(stated <= length)
        NO_SHORTFALL.require(stated == length or INFERRED in split.sizes)
    else:
        is_inside = all(0 <= index <= length for index in split.indices or ())
        require(is_inside, "an index must lie from 0 to the axis's length")
        IN_ORDER.require(min(part_lengths(length, split)) >= 0)


def _unknown_axes(call: Call[Split], part: int) -> list[int]:
    """The axes of one part whose length a model cannot state."""
    split, axis, dynamic = call.attributes, axis_of(call), set(call.operands[0].dynamic)
    if split.fed == "axis":
        return list(range(rank_of(call)))
    if split.sizes is not None:
        follows_input = split.sizes[part] == INFERRED
    else:
        follows_input = split.indices is None or part == len(split.indices)
    is_unknown = split.fed or (follows_input and axis in dynamic)
    return sorted(dynamic | {axis} if is_unknown else dynamic - {axis})


def lengths_by_count(length: int, count: int) -> list[int]:
    """Equal parts, rounded up, with the shortfall taken from the last."""
    chunk = -(-length // count)
    return [chunk] * (count - 1) + [length - chunk * (count - 1)]


def lengths_by_indices(length: int, indices: Sequence[int]) -> list[int]:
    return [end - start for start, end in pairwise((0, *indices, length))]


def part_lengths(length: int, split: Split) -> list[int]:
    if split.sizes is not None:
        rest = length - sum(size for size in split.sizes if size != INFERRED)
        return [rest if size == INFERRED else size for size in split.sizes]
    if split.count is not None:
        return lengths_by_count(length, split.count)
    return lengths_by_indices(length, split.indices or ())


def part_starts(lengths: Sequence[int]) -> list[int]:
    return list(accumulate(lengths[:-1], initial=0))


def take_parts(data: Array, axis: int, lengths: Sequence[int]) -> Arrays:
    return [
        data[(*[slice(None)] * axis, slice(start, start + length))].copy()
        for start, length in zip(part_starts(lengths), lengths, strict=True)
    ]


def axis_of(call: Call[Split]) -> int:
    return counted_forward(call.attributes.axis, rank_of(call))


def lengths_of(call: Call[Split]) -> list[int]:
    return part_lengths(input_shape(call)[axis_of(call)], call.attributes)


def is_uneven(call: Call[Split]) -> bool:
    return not call.rule and call.attributes.count is not None and len(set(lengths_of(call))) > 1


def parts(call: Call[Split], data: Array) -> Arrays:
    return take_parts(data, axis_of(call), lengths_of(call))
