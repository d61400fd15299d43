"""Faults in pairing and in ordering the operands, and exemptions that several operators share."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Condition, Exemption, Fault, only_kernels
from verif.core.tensor import Shape, TensorSpec
from verif.ops.binary.values import OfReals, of_values
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES, QUANTIZED_TYPES
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.faults import refusing
from verif.ops.kit.types import I64, SIGNED, U8

_SIGNED = only_kernels((*SIGNED, I64), "it is a fault of signed integers")
_PLAIN = tuple(dtype for dtype in DType if not dtype.is_quantized)
SWAPS = "operands_swapped smaller_operand_put_second constant_put_second"
ORDER_ONLY = "signed_compared_as_unsigned difference_wraps"

COMMUTES = Exemption("the operands may be taken in either order", _PLAIN).of(SWAPS)
MODULO_256 = Exemption("the low 8 bits are the same either way", [U8]).of("unsigned_read_as_signed")
PASSES_ON = Exemption("the result is an operand, on its own scale").of(
    "result_floored result_truncated result_wraps result_chopped second_scale_ignored"
)
WITHIN_BOUND = Exemption("the bound is wider than one rounding").of("result_chopped")


def has_own_attributes(call: Call) -> bool:
    """Whether any is not at its default."""
    return not call.attributes.stated.items() <= call.attributes.defaults(call).items()


def formula_fault(name: str, explanation: str, wrong: OfReals, *scope: Exemption) -> Fault:
    """A kernel that computes `wrong`, where every attribute has its default."""
    return Fault(
        name, explanation, Arithmetic(wrong).run, lambda c: not has_own_attributes(c), scope
    )


def computing(name: str, explanation: str, wrong: Callable[..., Array], *scope: Exemption) -> Fault:
    """The same, where `wrong` needs only the operands."""
    return formula_fault(name, explanation, of_values(wrong), *scope)


def narrowing_faults(right: Arithmetic) -> list[Fault]:
    """Of devices that have no 64-bit integers."""

    def through(name: str, explanation: str, narrow: type) -> Fault:
        def narrowed(spec: TensorSpec, stored: Array) -> Array:
            if spec.dtype is not I64:
                return stored
            return I64.from_real(stored.astype(narrow))

        scope = only_kernels([I64], "it is a fault of i64")
        return Fault(name, explanation, replace(right, load=narrowed).run).within(scope)

    return [
        through("i64_read_as_i32", "only the low 32 bits of i64 are read", np.int32),
        through("i64_read_as_f64", "i64 goes through a float64 path", np.float64),
    ]


def pairing_faults(right: Arithmetic) -> list[Fault]:
    def expanding(
        name: str,
        explanation: str,
        expand: Callable[[Array, Shape], Array],
        applies: Condition = _repeats_some,
    ) -> Fault:
        def run(case: Case, operands: Arrays) -> Arrays:
            shape = case.outputs[0].shape
            return right.run(case, [x if x.shape == shape else expand(x, shape) for x in operands])

        return Fault(name, explanation, run, applies)

    def swapped(case: Case, operands: Arrays) -> Arrays:
        return right.run(case, [*operands[:-2], operands[-1], operands[-2]])

    def constant_as_scalar(case: Case, operands: Arrays) -> Arrays:
        pairs = zip(case.operands, operands, strict=True)
        return right.run(case, [np.full_like(x, x.flat[0]) if s.constant else x for s, x in pairs])

    def with_first_scale(case: Case, operands: Arrays) -> Arrays:
        *others, first, second = case.operands
        if not first.quantization or not second.quantization:
            return right.run(case, operands)
        borrowed = replace(second.quantization, scale=first.quantization.scale)
        specs = (*others, first, replace(second, quantization=borrowed))
        return right.run(replace(case, operands=specs), operands)

    return [
        expanding(
            "broadcast_by_wrapping",
            "a broadcast operand is read in order and starts over, whichever axes it lacks",
            np.resize,
        ),
        expanding(
            "broadcast_by_holding",
            "each element of a broadcast operand is held for a run, whichever axes it lacks",
            lambda x, shape: np.repeat(x, math.prod(shape) // x.size).reshape(shape),
        ),
        expanding(
            "broadcast_as_scalar",
            "only the first element of a broadcast operand is read",
            lambda x, shape: np.full(shape, x.flat[0]),
        ),
        expanding(
            "broadcast_stride_kept",
            "an operand is not repeated along the axes that it lacks, so zeros follow its end",
            lambda x, shape: np.pad(x.ravel(), (0, math.prod(shape) - x.size)).reshape(shape),
            _broadcast,
        ),
        expanding(
            "ranks_aligned_left",
            "an operand with fewer axes is matched with the outermost ones, where that fits",
            _aligned_left,
            lambda case: any(
                s.size > 1 and _fits_left(s.shape, case.outputs[0].shape) for s in _broadcast(case)
            ),
        ),
        Fault(
            "both_sides_refused",
            "operands that must each be broadcast are refused",
            refusing,
            lambda case: len(_broadcast(case)) == len(case.operands),
        ),
        Fault(
            "unequal_ranks_refused",
            "operands of different ranks are refused",
            refusing,
            lambda case: len({len(spec.shape) for spec in case.operands}) > 1,
        ),
        Fault("operands_swapped", "the two operands are exchanged", swapped, _of_one_type),
        Fault(
            "smaller_operand_put_second",
            "a kernel that broadcasts only its second operand is given them in the other order",
            swapped,
            lambda case: _of_one_type(case) and case.operands[-2].size < case.operands[-1].size,
        ),
        Fault(
            "constant_put_second",
            "a constant first operand is moved to second place",
            swapped,
            lambda case: _of_one_type(case) and case.operands[-2].constant,
        ),
        Fault(
            "constant_read_as_scalar",
            "only the first element of a constant operand is read",
            constant_as_scalar,
            lambda case: any(spec.constant and spec.size > 1 for spec in case.operands),
        ),
        Fault(
            "second_scale_ignored",
            "the second operand is read with the first one's scale",
            with_first_scale,
            exemptions=(QUANTIZED_TYPES,),
        ),
    ]


def ordering_faults(decide: Callable[[Array, Array, Array, Array], Array]) -> list[Fault]:
    """`decide` takes the two numbers that a faulty comparator sees, and then the operands."""

    def seeing(name: str, explanation: str, key: OfReals, scope: Exemption = FLOAT_TYPES) -> Fault:
        return formula_fault(
            name, explanation, lambda case, x, y: decide(key(case, x), key(case, y), x, y), scope
        )

    def bits(case: Case, real: Array) -> Array:
        return case.dtype.from_real(real).view(f"<i{case.dtype.storage.itemsize}")

    return [
        seeing("negative_floats_reversed", "floats are compared as signed integers", bits),
        seeing(
            "lowest_bit_not_compared",
            "the last bit of a float's fraction is not compared",
            lambda case, real: case.dtype.to_real(
                np.asarray(bits(case, real) & -2).view(case.dtype.storage)
            ),
        ),
        seeing(
            "signed_compared_as_unsigned",
            "signed integers are compared as unsigned",
            lambda case, real: real.astype(np.uint64),
            _SIGNED,
        ),
        formula_fault(
            "difference_wraps",
            "the order is read from the sign of a difference, which overflows",
            lambda case, x, y: decide((x - y).astype(case.dtype.storage), np.asarray(0), x, y),
            _SIGNED,
        ),
    ]


def _broadcast(case: Case) -> list[TensorSpec]:
    """The operands whose elements are each read more than once."""
    return [spec for spec in case.operands if spec.size < case.outputs[0].size]


def _repeats_some(case: Case) -> bool:
    return any(spec.size > 1 for spec in _broadcast(case))


def _of_one_type(case: Case) -> bool:
    return len(case.operands) > 1 and case.operands[-2].dtype is case.operands[-1].dtype


def _fits_left(own: Shape, shape: Shape) -> bool:
    return len(own) < len(shape) and all(n in (1, m) for n, m in zip(own, shape, strict=False))


def _aligned_left(values: Array, shape: Shape) -> Array:
    if _fits_left(values.shape, shape):
        values = values.reshape(values.shape + (1,) * (len(shape) - values.ndim))
    return np.broadcast_to(values, shape)
