"""clz: the number of zero bits above the highest one."""

import numpy as np

from verif.core.call import USUAL_DATA
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.ops.kit.arithmetic.gemmlowp import leading_zeros
from verif.ops.kit.nodes.forms import tosa
from verif.ops.kit.types import I32
from verif.ops.unary.family import unary
from verif.ops.unary.faults import computing


def _clz(x: Array) -> Array:
    return leading_zeros(np.asarray(x % 2**32))


def _of_every_length(case: Case, stream: Stream) -> Arrays:
    """Half of all integers have no leading zero, so each is shifted down by a random amount."""
    (values,) = _CLZ.fill(case, stream)
    if case.data != USUAL_DATA:
        return [values]
    shifts = stream.integers(values.size, 0, 31).reshape(values.shape)
    return [np.asarray(values.astype(np.int64) % 2**32 >> shifts).astype(np.int32)]


_CLZ = unary(
    "clz",
    _clz,
    [tosa("CLZ", [I32])],
    is_lean=True,
    faults=(
        computing("zero_gives_31", "the count stops at 31", lambda x: np.minimum(_clz(x), 31)),
        computing("zero_gives_0", "the count is held in 5 bits", lambda x: _clz(x) % 32),
        computing("sign_bits_counted", "leading ones count too", lambda x: _clz(x ^ x >> 63)),
        computing("of_magnitude", "the sign is dropped first", lambda x: _clz(np.abs(x))),
        computing("highest_bit", "the result is the highest one's place", lambda x: 31 - _clz(x)),
        computing("of_64_bits", "the input is widened first", lambda x: _clz(x) + 32 * (x >= 0)),
    ),
)
CLZ = _CLZ.extended(fill=_of_every_length)
