"""Small TOSA compositions that several families need."""

from collections.abc import Collection
from dataclasses import replace

from verif.core.dtypes import DType
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.fixed_point import Factor, factor_of
from verif.ops.kit.nodes.forms import Recipe
from verif.ops.kit.nodes.requantizing import rescale
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import BOOL, I32


def tosa_steps(write: Writer, value: Value, factor: Factor | None = None) -> Value:
    """A quantized value less its zero point, in i32."""
    return rescale(write.graph, value, factor or factor_of(1.0), TensorSpec(I32, ()))


def tosa_by_sign(write: Writer, x: Value, if_negative: Value, otherwise: Value) -> Value:
    is_negative = write("GREATER", write.number(0, x), x, result=BOOL)
    return write("SELECT", is_negative, if_negative, otherwise, result=otherwise.spec)


def computed_in(wide: DType, narrow: Collection[DType], recipe: Recipe) -> Recipe:
    """Operands stored in a narrow type are cast to the wide one, and a number is cast back."""

    def widened(write: Writer, *operands: Value) -> Value:
        spec = operands[0].spec
        is_narrow = spec.dtype.plain in narrow
        made = recipe(write, *(write("CAST", x, result=wide) if is_narrow else x for x in operands))
        assert isinstance(made, Value)
        if not is_narrow or made.spec.dtype is BOOL:
            return made
        return write("CAST", made, result=replace(spec, shape=made.spec.shape))

    return widened


def tosa_zero_points(write: Writer, *specs: TensorSpec) -> list[Value]:
    """As the operands that convolutions and pooling take."""
    return [write.graph.constant([spec.stored_zero], spec.dtype.plain) for spec in specs]
