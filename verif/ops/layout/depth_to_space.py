"""depth_to_space: each pixel becomes a block of shallower pixels."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Literal

from verif.core.call import Call
from verif.core.tensor import Shape
from verif.ops.kit.calls import call_of
from verif.ops.kit.movement.family import TYPES, Refused, in_types
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32, QI8
from verif.ops.layout import depth_blocks
from verif.ops.layout.depth_blocks import DepthBlocks
from verif.ops.layout.shuffle import WHOLE_BLOCKS, Shuffle


class DepthToSpace(DepthBlocks):
    mode: Literal["DCR", "CRD"] = "DCR"
    """The input's depth runs over a block and then the channels in DCR, and the reverse in CRD."""


def _shuffle(call: Call[DepthToSpace]) -> Shuffle:
    (n, h, w, depth), area = depth_blocks.channels_last(call), call.attributes.block**2
    WHOLE_BLOCKS.require(depth % area == 0)
    return depth_blocks.shuffle(call.attributes, (n, h, w, depth // area), packs=False)


def _of_blocks(blocks: Shape, block: int, **stated: Any) -> Call:
    n, h, w, c = blocks
    return depth_blocks.image_call(DepthToSpace, (n, h, w, c * block**2), block, **stated)


def _classic(shape: Shape) -> Iterator[Call]:
    if len(shape) == 4 and shape[3] % 4 == 0:
        yield _call(shape)


def _further(operator: Operator) -> Iterator[Call]:
    in_crd = [_of_blocks((2, 2, 3, 3), 2, layout=each, mode="CRD") for each in ("NHWC", "NCHW")]
    yield from in_types(operator, in_crd, TYPES, "directed", "modes")
    unknown_batch = _of_blocks((3, 2, 1, 2), 2, layout="NCHW", mode="CRD").with_dynamic(0)
    yield from in_types(operator, [unknown_batch], (F32, QI8), "sweep")


_call = partial(call_of, DepthToSpace, block=2)
_UNEVEN = Refused(WHOLE_BLOCKS, _call((1, 2, 2, 6)), also=[_call((1, 2, 2, 2))])
_TABLES = depth_blocks.tables(_of_blocks, [None, "DCR", "CRD"], _classic, _UNEVEN, _further)
DEPTH_TO_SPACE = depth_blocks.operator_of(
    "depth_to_space", "DepthToSpace", DepthToSpace, _shuffle, _TABLES
)
