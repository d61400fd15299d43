"""What add, sub and mul share: TFLite fuses an activation into them, and LiteRT clamps them."""

from collections.abc import Callable, Collection, Iterator, Mapping

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Fault, only_formats
from verif.core.formats import FORMATS
from verif.ops.binary.values import OfReals, fits
from verif.ops.kit.arithmetic.activation import (
    ACTIVATIONS,
    Activation,
    activated,
    activation_faults,
)
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.defects import litert_clamps_infinity


class Fused(Attributes):
    activation: Activation = "none"
    """Clamps the result. Only TFLite has a model with one."""


def meant_for(call: Call[Fused]) -> Collection[str]:
    return FORMATS if call.attributes.activation == "none" else ["tflite"]


def with_activation(function: Callable[[Array, Array], Array]) -> OfReals:
    return lambda case, left, right: activated(case, function(left, right))


def fits_before_activation(function: Callable[[Array, Array], Array]) -> OfReals:
    return lambda case, left, right: fits(case, function(left, right))


def activation_calls(usual: Mapping[str, Call]) -> Iterator[Call]:
    call = usual[USUAL_DATA]
    if not (call.dtype.is_float or call.dtype.is_quantized):
        call = usual["magnitudes"]  # Few random integers fall between the limits.
    for name in ACTIVATIONS:
        yield call.with_attributes(activation=name).variant(name, tags=("activation",))


def fused_faults(compute: OfReals) -> list[Fault]:
    fused = only_formats(["tflite"], "only TFLite fuses an activation")
    return activation_faults(Arithmetic(compute).run, fused)


def has_infinity(case: Case) -> bool:
    """Among the given values, or the pattern's."""
    return case.data == "special" or any(np.isinf(each).any() for each in case.values.values())


CLAMPS_INFINITY = litert_clamps_infinity(has_infinity)
