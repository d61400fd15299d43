"""Faults of addressing the matrices of matmul and dynamic_linear."""

import math
from collections.abc import Callable

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Fault
from verif.ops.dot_products.arrangements import matrices, rows_by_units
from verif.ops.dot_products.faults.kit import accepted, with_weights
from verif.ops.dot_products.reference import DotProduct
from verif.ops.kit import common_faults as common

_PRODUCT, _LAYER = DotProduct(matrices), DotProduct(rows_by_units)


def _unturned(values: Array) -> Array:
    """What, once transposed, is the same memory read without a transpose."""
    return values.reshape(values.mT.shape).mT


def _turning(name: str, explanation: str, a: bool, b: bool, only_both: bool = False) -> Fault:
    def arrange(case: Case, left: Array, right: Array) -> tuple[Array, Array]:
        return matrices(case, _unturned(left) if a else left, _unturned(right) if b else right)

    def applies(case: Case) -> bool:
        wanted = ("transpose_a",) * (a or only_both) + ("transpose_b",) * b
        return all(case.attributes[each] for each in wanted)

    return Fault(name, explanation, DotProduct(arrange).run, applies)


def _batching(name: str, explanation: str, spread: Callable[[Array, int], Array]) -> Fault:
    """`spread` makes the second operand's matrices for that many outputs."""

    def arrange(case: Case, a: Array, b: Array) -> tuple[Array, Array]:
        batch = case.outputs[0].shape[:-2]
        stack = spread(b.reshape(math.prod(b.shape[:-2]), *b.shape[-2:]), math.prod(batch))
        return matrices(case, a, stack.reshape(*batch, *b.shape[-2:]))

    return Fault(name, explanation, DotProduct(arrange).run, lambda c: _stack_of(c, 1) > 1)


def _stack_of(case: Case, operand: int) -> int:
    return math.prod(case.operands[operand].shape[:-2])


MATMUL = (
    _turning("transpose_a_ignored", "the first operand is not transposed", True, False),
    _turning("transpose_b_ignored", "the second operand is not transposed", False, True),
    _turning("one_transpose_only", "of two transposes, only the first is done", False, True, True),
    _batching(
        "second_operand_not_batched",
        "every batch reads the second operand's first matrix",
        lambda stack, count: stack[:1].repeat(count, 0),
    ),
    _batching(
        "batches_flattened",
        "the batch axes are flattened before they are broadcast",
        lambda stack, count: stack.repeat(count // len(stack), 0),
    ),
    Fault(
        "broadcast_refused",
        "operands with unequal batch axes are refused",
        common.refusing,
        lambda case: case.operands[0].shape[:-2] != case.operands[1].shape[:-2],
    ),
    common.RANK_5_REFUSED,
    accepted("inner_mismatch_accepted", "the summed lengths are not compared", "inner"),
    accepted("batch_mismatch_accepted", "the batch lengths are not compared", "batch"),
)
LINEAR = (
    Fault(
        "weights_not_transposed",
        "the weights are read by input and then by unit",
        with_weights(_LAYER, lambda _, weights: _unturned(weights)).run,
        lambda case: min(case.operands[1].shape) > 1,
    ),
    Fault(
        "outer_axes_flattened",
        "the output of an input above rank 2 has rank 2",
        common.after(_LAYER.run, lambda _, values: values.reshape(-1, values.shape[-1])),
        lambda case: len(case.operands[0].shape) > 2,
    ),
)
