"""What tells one binary operator from another."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, DType
from verif.core.fault import Fault
from verif.core.operator import Defect, FormatAnswer, ToleratedAnswer
from verif.core.tensor import TensorSpec
from verif.ops.binary.scales import Scales, shared
from verif.ops.kit.arithmetic.bounds import Accuracy, no_error
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.nodes.forms import Form
from verif.ops.kit.types import F32, I32

Compute = Callable[..., Array]
"""From the case and the operands' real values to the exact result."""


def of_values(function: Callable[..., Array]) -> Compute:
    return lambda case, *reals: function(*reals)


def in_range(case: Case, exact: Array, *reals: Array) -> Array:
    """No format says what an integer overflow gives. Floats overflow only in `special` data."""
    dtype = case.outputs[0].dtype
    if dtype.is_quantized or case.data == "special":
        return np.asarray(True)
    return np.asarray((exact >= dtype.lowest) & (exact <= dtype.highest))


@dataclass(frozen=True)
class Binary:
    name: str
    compute: Compute
    forms: Sequence[Form]
    accuracy: Accuracy = no_error
    refine: Callable[..., Expected] | None = None

    classic: Collection[DType] = (F32, I32)
    """The types in which Arm's shapes are tested."""
    scales: Scales = shared
    arrange: Callable[[TensorSpec, TensorSpec], Sequence[TensorSpec]] = lambda *pair: pair
    """The operands, if they are not just any two tensors that broadcast."""
    variants: Callable[[Mapping[str, Case]], Iterable[Case]] = lambda usual: ()
    """More cases, from one type's usual ones by the name of their data."""
    has_weights: bool = False
    """Whether the second operand is learnt, and so a constant in real networks."""

    confine: Callable[[TensorSpec, int, Array, Stream], Array] = lambda spec, at, values, _: values
    """Changes the random values of the operand at a position, so that any pair is defined."""
    defined: Callable[..., Array] = in_range
    """From the case, the exact result and the real operands to the pairs that may be tested."""
    amounts: Callable[[DType], Array | None] = lambda dtype: None
    """All the values of the second operand, where it counts something."""

    computation: Computation = Computation.EXACT
    answers: Sequence[FormatAnswer] = ()
    tolerated: Sequence[ToleratedAnswer] = ()
    defects: Sequence[Defect] = ()
    faults: Sequence[Fault] = ()
    harmless: Sequence[Harmless] = ()
