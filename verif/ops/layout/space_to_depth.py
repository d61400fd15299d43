"""space_to_depth: a block of pixels becomes one deeper pixel."""

from verif.core.fault import Exemption
from verif.ops.kit.movement.family import Refused
from verif.ops.layout.depth_blocks import SpaceToDepth, depth_operator, to_depth
from verif.ops.layout.shuffle import WHOLE_BLOCKS

SPACE_TO_DEPTH = depth_operator(
    "space_to_depth",
    "SpaceToDepth",
    SpaceToDepth,
    [None],
    Refused(WHOLE_BLOCKS, to_depth((1, 4, 5, 2)), also=[to_depth((1, 3, 4, 2))]),
).extended(exemptions=[Exemption("DCR is the only order").of("always_dcr")])
