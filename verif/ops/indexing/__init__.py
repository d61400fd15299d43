"""Slicing, padding, gathering and scattering (see docs/operators/indexing.md)."""

from verif.ops.indexing.gather import GATHER
from verif.ops.indexing.gather_nd import GATHER_ND
from verif.ops.indexing.mirrorpad import MIRRORPAD
from verif.ops.indexing.one_hot import ONE_HOT
from verif.ops.indexing.pad import PAD
from verif.ops.indexing.scatter_nd import SCATTER_ND
from verif.ops.indexing.slice import SLICE
from verif.ops.indexing.strided_slice import STRIDED_SLICE
from verif.ops.kit.movement.family import operator_of

_ROWS = (SLICE, STRIDED_SLICE, PAD, MIRRORPAD, GATHER, GATHER_ND, ONE_HOT)
OPERATORS = [*map(operator_of, _ROWS), SCATTER_ND]
DEFAULTS = {
    "gather": {"axis": 0, "batch_dims": 0},
    "gather_nd": {"batch_dims": 0},
    "one_hot": {"axis": -1},
    "pad": {"mode": "constant"},
    "strided_slice": {
        f"{name}_mask": 0 for name in ("begin", "end", "ellipsis", "new_axis", "shrink_axis")
    },
}
