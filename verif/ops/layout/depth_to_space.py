"""depth_to_space: one deep pixel becomes a block of pixels."""

from verif.ops.kit.movement.family import Refused
from verif.ops.layout.depth_blocks import DepthToSpace, depth_operator, to_space
from verif.ops.layout.shuffle import WHOLE_BLOCKS

DEPTH_TO_SPACE = depth_operator(
    "depth_to_space",
    "DepthToSpace",
    DepthToSpace,
    [None, "DCR", "CRD"],
    Refused(WHOLE_BLOCKS, to_space((1, 2, 2, 6)), also=[to_space((1, 2, 2, 2))]),
)
