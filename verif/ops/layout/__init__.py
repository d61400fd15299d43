"""Joining, reshaping, reordering and repeating tensors (see docs/operators/layout.md)."""

from verif.ops.kit.movement.family import operator_of
from verif.ops.layout.batch_rows import BATCH_TO_SPACE, SPACE_TO_BATCH
from verif.ops.layout.broadcast import BROADCAST_TO
from verif.ops.layout.concat import CONCAT
from verif.ops.layout.depth import DEPTH_TO_SPACE, SPACE_TO_DEPTH
from verif.ops.layout.expand_dims import EXPAND_DIMS
from verif.ops.layout.fill import FILL
from verif.ops.layout.measuring import RANK, SHAPE
from verif.ops.layout.rescaling import with_rescaling
from verif.ops.layout.reshape import RESHAPE
from verif.ops.layout.reverse import REVERSE
from verif.ops.layout.stack import STACK
from verif.ops.layout.tile import TILE
from verif.ops.layout.transpose import TRANSPOSE
from verif.ops.layout.unstack import UNSTACK

_ROWS = (
    *(STACK, UNSTACK, RESHAPE, EXPAND_DIMS, TRANSPOSE, REVERSE, TILE, BROADCAST_TO, FILL),
    *(SPACE_TO_BATCH, BATCH_TO_SPACE, SPACE_TO_DEPTH, DEPTH_TO_SPACE),
)
OPERATORS = [with_rescaling(operator_of(CONCAT)), *map(operator_of, _ROWS), SHAPE, RANK]
DEFAULTS = {
    "depth_to_space": {"mode": "DCR"},
    "shape": {"output": "i32", "start": 0},
    "stack": {"axis": 0},
    "transpose": {"perm": lambda case: tuple(reversed(range(len(case.operands[0].shape))))},
    "unstack": {"axis": 0},
}
