"""ONNX's integer products: 8-bit factors less their zero points, summed to i32 and not scaled."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream, distinct, extremes
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Condition, Fault
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec, shape_name
from verif.ops.dot_products.faults import in_pairs
from verif.ops.dot_products.reference import Contraction
from verif.ops.dot_products.variant_faults import SATURATING_PAIRS, SATURATING_PAIRS_REPORT
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic.exact_sums import multiply
from verif.ops.kit.arithmetic.fixed_point import wrapped
from verif.ops.kit.calls import data_word, dynamic_word
from verif.ops.kit.generic_faults import generic_faults
from verif.ops.kit.nodes.reading import Reading, Taken
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import I8, I32, U8

BYTES = (U8, I8)
MOST_TERMS = (2**31 - 1) // 255**2
_MOST_PRODUCTS = 2**35
ZERO_POINT_SHAPE = Rule(
    "a zero point must be a scalar, or have a value for each row, column or output channel",
    ("onnx",),
    demanded_by=(),
    word="zeropoints",
    fault="zero_point_shape_accepted",
)


def _is_mixed(call: Call) -> bool:
    return call.operands[1].dtype is not call.dtype


@dataclass(frozen=True)
class IntegerProduct:
    """A fault is a copy with some steps replaced."""

    contract: Contraction
    aligned: Callable[[int, Array, Array], Array]
    """From a factor's position, the factor and its zero points to those, shaped to broadcast."""
    multiply: Callable[[Array, Array], Array] = multiply
    centre: Callable[[int, Array, Array], Array] = lambda position, stored, zero: stored - zero

    def run(self, case: Case, operands: Arrays) -> list[Array]:
        a, b, *zeros = (each.astype(np.float64) for each in operands)
        zeros += [np.zeros(())] * (2 - len(zeros))
        factors = (
            self.centre(position, stored, self.aligned(position, stored, zeros[position]))
            for position, stored in enumerate((a, b))
        )
        return [np.ascontiguousarray(self.contract(case, self.multiply, *factors), I32.storage)]

    def fault(self, name: str, explanation: str, applies: Condition, **steps: Any) -> Fault:
        return Fault(name, explanation, replace(self, **steps).run, applies)


def integer_output(call: Call, output: TensorSpec, terms: int) -> list[TensorSpec]:
    for factor, zero in zip(call.operands[:2], call.operands[2:], strict=False):
        require(zero.dtype is factor.dtype, "a zero point must have its tensor's type")
        require(not zero.dynamic, "a zero point must have no dynamic axis")
    require(terms <= MOST_TERMS, f"a sum may have at most {MOST_TERMS:,} terms, to fit 32 bits")
    rule = f"the sums together may have at most {_MOST_PRODUCTS:,} products"
    require(terms * output.size <= _MOST_PRODUCTS, rule)
    return [replace(output, dtype=I32)]


def typed(call: Call, first: DType, second: DType, *zero_points: Shape, fed: bool = False) -> Call:
    """Unless they are `fed`, the second factor and the zero points are constants.

    Where one factor is unsigned, the signed one usually has 7 bits, so that no pair saturates.
    """
    a, b = call.operands
    zeros = (TensorSpec(t, shape) for t, shape in zip((first, second), zero_points, strict=False))
    others = (replace(spec, constant=not fed) for spec in (replace(b, dtype=second), *zeros))
    outputs = tuple(replace(spec, dtype=I32) for spec in call.outputs)
    call = call.but(dtype=first, operands=(replace(a, dtype=first), *others), outputs=outputs)
    is_reduced = _is_mixed(call) and call.data == "distinct"
    return call.but(data="reduced") if is_reduced else call


def value_calls(sample: Call, longest: Call) -> Iterator[Call]:
    for first, second in product(BYTES, repeat=2):
        yield typed(sample, first, second).tagged("values")
        yield typed(sample, first, second, ()).tagged("values")
        yield typed(sample, first, second, (), (), fed=True).tagged("values")
        yield typed(sample.but(data="extremes"), first, second, (), ()).tagged("extremes")
    for dtype in BYTES:
        yield typed(longest.but(data="farthest"), dtype, dtype, (), ()).tagged("long")


def read_operands(node: Reading) -> list[Taken]:
    """A zero point that is left out before another is 0."""
    if node.has(3) and not node.has(2):
        dtype = node.spec(0).dtype
        return [*node.take_all(0, 1), node.given(np.zeros((), dtype.storage), dtype), node.take(3)]
    return node.take_all()


def _fill(case: Case, stream: Stream) -> Arrays:
    if case.data == "farthest":  # Factors at the top of the type, and zero points at the bottom.
        return [
            np.full(s.shape, s.dtype.highest if at < 2 else s.dtype.lowest, s.dtype.storage)
            for at, s in enumerate(case.operands)
        ]
    values = [(extremes if case.data == "extremes" else distinct)(s, stream) for s in case.operands]
    if case.data == "reduced":
        return [each // 2 if each.dtype.kind == "i" else each for each in values]
    return values


def _words(call: Call) -> Iterator[str]:
    a, b, *zeros = call.operands
    yield f"by{shape_name(b.shape)}{b.dtype}"
    yield from (f"zero{shape_name(zero.shape)}" for zero in zeros)
    yield from ("fed" * (not b.constant), dynamic_word(a.dynamic), data_word(call))


def _faults(right: IntegerProduct) -> list[Fault]:
    def saturating(case: Case, operands: Arrays) -> Arrays:
        stored = operands[:2]
        lost = replace(right, multiply=in_pairs).run(case, stored)[0] - right.run(case, stored)[0]
        return [right.run(case, operands)[0] + lost]

    def as_the_first(case: Case, operands: Arrays) -> Arrays:
        return right.run(case, [each.view(case.dtype.storage) for each in operands])

    def ignoring(ignored: int, name: str) -> Fault:
        return right.fault(
            f"{name}_zero_point_ignored",
            f"the {name} factor's zero point is not subtracted",
            lambda case: len(case.operands) > 2 + ignored,
            centre=lambda position, stored, zero: stored - zero * (position != ignored),
        )

    def accumulator(bits: int) -> Fault:
        name, explanation = f"accumulator_of_{bits}_bits", f"a sum wraps at {bits} bits"
        return right.fault(name, explanation, bool, multiply=lambda a, b: wrapped(a @ b, bits))

    return [
        ignoring(0, "first"),
        ignoring(1, "second"),
        right.fault(
            "first_zero_point_for_all",
            "only the first of a factor's zero points is used",
            lambda case: any(spec.size > 1 for spec in case.operands[2:]),
            centre=lambda position, stored, zero: stored - zero.ravel()[:1],
        ),
        right.fault(
            "centred_input_of_8_bits",
            "a factor less its zero point is kept in 8 bits, though it needs 9",
            lambda case: len(case.operands) > 2,
            centre=lambda position, stored, zero: wrapped(stored - zero, 8),
        ),
        *map(accumulator, (16, 24, 31)),
        right.fault(
            "summed_in_f32",
            "the sum goes through a float32",
            bool,
            multiply=lambda a, b: (a @ b).astype(np.float32),
        ),
        right.fault(
            "last_term_dropped",
            "a sum stops one term early",
            bool,
            multiply=lambda a, b: a[..., :-1] @ b[..., :-1, :],
        ),
        Fault(
            "one_signedness_for_both",
            "the second factor is taken to have the first one's type",
            as_the_first,
            _is_mixed,
        ),
        Fault(
            "unsigned_by_signed_pairs_saturated",
            "each two products of a stored u8 and a stored i8 are summed in 16 bits",
            saturating,
            lambda case: _is_mixed(case) and case.elements < 2**16,
            report=SATURATING_PAIRS_REPORT,
        ),
        common.UNKNOWN_LENGTH_REFUSED,
        common.EMPTY_TENSOR_REFUSED,
    ]


def integer_product(
    right: IntegerProduct,
    words: Callable[[Call], tuple[str, ...]],
    saturating: DType,
    **fields: Any,
) -> Operator:
    """`fields` are the operator's name, inference, forms and tables.

    ONNX Runtime's kernel saturates where the first factor is `saturating`, and the second is not.
    """

    def either(dtype: DType) -> list[DType]:
        return sorted(BYTES, key=lambda each: each is not dtype)

    def can_saturate(case: Case) -> bool:
        return case.dtype is saturating and _is_mixed(case) and case.data != "reduced"

    operator = Operator(
        operands=[
            Operand("a"),
            Operand("b", either),
            Operand("a_zero_point", count="optional"),
            Operand("b_zero_point", either, "optional"),
        ],
        reference=lambda case, operands: [Expected(x) for x in right.run(case, operands)],
        computation=Computation.EXACT,
        fill=_fill,
        words=lambda call: (*words(call), *_words(call)),
        rules=[ZERO_POINT_SHAPE],
        faults=_faults(right),
        defects=[SATURATING_PAIRS("onnxruntime-unoptimized", applies=can_saturate)],
        **fields,
    )
    return operator.extended(faults=generic_faults(operator))
