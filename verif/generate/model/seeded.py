"""Seeded inputs that suit a layer, whose weights and scales are fixed."""

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.rule import IllegalCall
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.activation import (
    ACTIVATIONS,
    activation_limits,
    activation_of,
    stored_limits,
)
from verif.ops.kit.arithmetic.quantization import zero_point_of
from verif.ops.kit.operator import Operator

_ROUNDS = 6
_MOST_SATURATED = 0.15


def with_seeded_inputs(operator: Operator, case: Case, seed: int) -> Case:
    """A layer's scales are fitted to real activations, most of which are small.

    Inputs that fill their range evenly would saturate it. So they are pulled toward zero, each by
    its own share, until few results saturate. Some stay large, and so still test the whole range.
    """
    even = operator.operand_values(case, seed)
    stream = Stream(seed, f"{case.id}/shares")
    seeded = [
        at for at in range(len(even)) if at not in case.values and _is_real(case.operands[at])
    ]
    shares = {at: stream.uniform(even[at].size).reshape(even[at].shape) for at in seeded}
    operands, best, least, illegal = list(even), None, 2.0, None
    for _ in range(_ROUNDS if seeded else 1):
        try:
            saturated = _saturated_share(operator, case, operands)
        except IllegalCall as error:
            illegal = error
        else:
            if saturated < least:
                best, least = list(operands), saturated
            if saturated <= _MOST_SATURATED:
                break
        for at in seeded:
            operands[at] = _scaled(case.operands[at], even[at], shares[at])
            shares[at] = shares[at] * shares[at]
    if best is None:
        assert illegal
        raise illegal
    return case.but(values=dict(enumerate(best)))


def _is_real(spec: TensorSpec) -> bool:
    return spec.dtype.is_float or spec.dtype.is_quantized


def _scaled(spec: TensorSpec, values: Array, shares: Array) -> Array:
    zero = zero_point_of(spec)
    return spec.dtype.from_real((spec.dtype.to_real(values) - zero) * shares + zero)


def _saturated_share(operator: Operator, case: Case, operands: Arrays) -> float:
    """A rectifier's zeros do not count."""
    operator.check_values(case, operands)
    spec = case.outputs[0]
    is_clamped = activation_of(case) in ACTIVATIONS and activation_limits(case)[1] < np.inf
    if not spec.size or not (spec.dtype.is_quantized or is_clamped):
        return 0.0
    results = operator.reference(case, operands)[0].values
    ends = stored_limits(case) if is_clamped else ()
    is_end = np.isin(results, [*ends, spec.dtype.lowest, spec.dtype.highest])
    return float((is_end & (results != spec.stored_zero)).mean())
