"""An operator's mathematics, and the integer kernels that stand in for it in quantized types."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.defect import Defect
from verif.core.dtypes import Array
from verif.core.tensor import TensorSpec
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.nodes.forms import Form

Function = Callable[..., Array]
"""From real values, and each attribute by name, to real values."""


def keywords(attributes: Attributes) -> dict[str, Any]:
    """Stated or not, every attribute that has a value."""
    values = {name: getattr(attributes, name) for name in attributes.fields()}
    return {name: value for name, value in values.items() if value is not None}


def applied(function: Function) -> Callable[[Call, Array], Array]:
    return lambda call, x: function(x, **keywords(call.attributes))


@dataclass(frozen=True)
class Kernels:
    answers: Sequence[FormatAnswer]
    tosa: Form
    output: Callable[[TensorSpec, TensorSpec], TensorSpec] = lambda source, calibrated: calibrated
    """The output's quantization, given the input's and what calibration would choose."""
    require_scales: Callable[[Call], None] = lambda call: None
    """Rejects those for which the kernels are not defined."""
    table: FormatAnswer | None = None
    """That one of the answers, if any, which interpolates in a table for qi16."""
    defects: Sequence[Defect] = ()
