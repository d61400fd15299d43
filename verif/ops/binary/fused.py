"""What add, sub and mul share: TFLite fuses an activation into them, and LiteRT clamps them."""

from collections.abc import Callable, Collection, Iterator, Mapping

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.dtypes import Array
from verif.core.fault import Fault, only_formats
from verif.core.formats import FORMATS
from verif.ops.binary.family import Compute
from verif.ops.binary.values import in_range
from verif.ops.kit.arithmetic.activation import (
    ACTIVATIONS,
    Activation,
    activated,
    activation_faults,
)
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.defects import litert_clamps_infinity

CLAMPS_INFINITY = litert_clamps_infinity(lambda case: case.data == "special")


class Fused(Attributes):
    activation: Activation = "none"
    """Only TFLite has one."""


def meant_for(call: Call[Fused]) -> Collection[str]:
    return FORMATS if call.attributes.activation == "none" else ["tflite"]


def with_activation(function: Callable[[Array, Array], Array]) -> Compute:
    return lambda case, left, right: activated(case, function(left, right))


def in_range_before_activation(function: Callable[[Array, Array], Array]) -> Callable[..., Array]:
    return lambda case, exact, left, right: in_range(case, function(left, right))


def activation_calls(usual: Mapping[str, Call]) -> Iterator[Call]:
    call = usual["distinct"]
    if not (call.dtype.is_float or call.dtype.is_quantized):
        call = usual["magnitudes"]  # Few random integers fall between the limits.
    for name in ACTIVATIONS:
        yield call.with_attributes(activation=name).variant(name, tags=("activation",))


def fused_faults(compute: Compute) -> list[Fault]:
    fused = only_formats(["tflite"], "only TFLite fuses an activation")
    return activation_faults(Arithmetic(compute).run, fused)
