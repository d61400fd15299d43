"""log_softmax: the logarithm of a softmax."""

from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.types import F32, QI8, QU8
from verif.ops.reductions import softmax_reference as exact
from verif.ops.reductions.softmax_family import normalizing

_SCALAR_UNCHECKED = in_both_literts(
    "log_softmax_of_scalar",
    "LOG_SOFTMAX does not check its rank, and runs or crashes on a scalar",
    lambda case: not case.operands[0].shape,
    kind="unsafe",
)
LOG_SOFTMAX = normalizing(
    "log_softmax",
    is_log=True,
    versions={F32: 1, QI8: 2, QU8: 1},
    tolerated_answers=[exact.LOG_OF_SOFTMAX],
    defects=_SCALAR_UNCHECKED,
)
