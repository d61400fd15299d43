"""Recipes that several operators share."""

from collections.abc import Collection

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.graph import Value
from verif.ops.binary.calls import RANKS_DIFFER
from verif.ops.kit.nodes.forms import Form, Recipe, tosa
from verif.ops.kit.nodes.tosa_arithmetic import computed_in
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import I8, I16, I32


def ranked(write: Writer, *operands: Value) -> list[Value]:
    """For TOSA: of one rank, unless the case is there to break that rule."""
    return list(operands) if write.case.rule == RANKS_DIFFER else write.of_equal_rank(*operands)


def tosa_node(op: str) -> Recipe:
    return lambda write, *operands: write(op, *ranked(write, *operands))


def tosa_form(op: str, types: Collection[DType]) -> Form:
    return tosa(tosa_node(op), types).named(op)


def ranked_product(write: Writer, *operands: Value) -> Value:
    return write.product(*ranked(write, *operands))


def in_32_bits(recipe: Recipe) -> Recipe:
    """TOSA's integer arithmetic is in i32."""
    return computed_in(I32, (I8, I16), recipe)


def broadcasts_past_rank_4(case: Case) -> bool:
    """Some TFLite operators have a later version for this."""
    return len(case.outputs[0].shape) > 4 and len({spec.shape for spec in case.operands}) > 1
