"""space_to_depth: each block of pixels becomes one deeper pixel."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from verif.core.call import Call
from verif.core.fault import Exemption
from verif.core.tensor import Shape
from verif.ops.kit.calls import call_of
from verif.ops.kit.movement.family import Refused, in_types
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32, QI8
from verif.ops.layout import depth_blocks
from verif.ops.layout.depth_blocks import DepthBlocks
from verif.ops.layout.shuffle import WHOLE_BLOCKS, Shuffle


def _shuffle(call: Call[DepthBlocks]) -> Shuffle:
    (n, h, w, c), block = depth_blocks.channels_last(call), call.attributes.block
    WHOLE_BLOCKS.require(h % block == w % block == 0)
    return depth_blocks.shuffle(call.attributes, (n, h // block, w // block, c), packs=True)


def _of_blocks(blocks: Shape, block: int, **stated: Any) -> Call:
    n, h, w, c = blocks
    return depth_blocks.image_call(DepthBlocks, (n, h * block, w * block, c), block, **stated)


def _classic(shape: Shape) -> Iterator[Call]:
    if len(shape) == 4 and shape[1] % 2 == shape[2] % 2 == 0:
        yield _call(shape)


def _further(operator: Operator) -> Iterator[Call]:
    unknown_batch = _of_blocks((3, 2, 1, 2), 2, layout="NCHW").with_dynamic(0)
    return in_types(operator, [unknown_batch], (F32, QI8), "sweep")


_call = partial(call_of, DepthBlocks, block=2)
_UNEVEN = Refused(WHOLE_BLOCKS, _call((1, 4, 5, 2)), also=[_call((1, 3, 4, 2))])
_TABLES = depth_blocks.tables(_of_blocks, [None], _classic, _UNEVEN, _further)
SPACE_TO_DEPTH = depth_blocks.operator_of(
    "space_to_depth", "SpaceToDepth", DepthBlocks, _shuffle, _TABLES
).extended(exemptions=[Exemption("DCR is the only order").of("always_dcr")])
