"""What add, sub and mul share: TFLite fuses an activation into them, and LiteRT clamps them."""

from collections.abc import Callable, Collection, Iterator, Mapping

from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.fault import Fault, only_formats
from verif.ops.binary.row import Compute, in_range
from verif.ops.kit.arithmetic.activation import ACTIVATIONS, activated, activation_faults
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.cases import variant
from verif.ops.kit.defects import litert_clamps_infinity

CLAMPS_INFINITY = litert_clamps_infinity(lambda case: case.data == "special")


def with_activation(function: Callable[[Array, Array], Array]) -> Compute:
    return lambda case, left, right: activated(case, function(left, right))


def in_range_before_activation(function: Callable[[Array, Array], Array]) -> Callable[..., Array]:
    return lambda case, exact, left, right: in_range(case, function(left, right))


def activation_cases(types: Collection[DType], usual: Mapping[str, Case]) -> Iterator[Case]:
    case = usual["distinct"]
    if case.dtype in types:
        # Few random integers fall between the limits.
        case = case if case.dtype.is_float or case.dtype.is_quantized else usual["magnitudes"]
        for name in ACTIVATIONS:
            attributes = {"activation": name}
            yield variant(
                case, name, attributes=attributes, tags=("activation",), meant_for=("tflite",)
            )


def fused_faults(compute: Compute) -> list[Fault]:
    fused = only_formats(["tflite"], "only TFLite fuses an activation")
    return activation_faults(Arithmetic(compute).run, fused)
