"""Where runtimes depart from the specifications."""

from verif.core.defect import Defect
from verif.ops.kit.types import F32, QI8, QU8

REPEATED_AXIS_RUN = Defect(
    "repeated_axis_in_perm_run",
    "litert",
    "2.4.1",
    "TRANSPOSE checks that each entry of perm is in range, but not that none is repeated",
    lambda case: len(set(perm := case.attributes.get("perm", ()))) < len(perm),
    kind="tolerated",
)
EMPTY_BATCH_MISSHAPEN = Defect(
    "xnnpack_empty_batch_has_garbage_shape",
    "litert-xnnpack",
    "2.4.1",
    "SPACE_TO_DEPTH and DEPTH_TO_SPACE of no images get garbage as output lengths, which "
    "usually overflow",
    lambda case: case.dtype in (F32, QI8, QU8) and case.operands[0].shape[0] == 0,
    kind="unsafe",
)
