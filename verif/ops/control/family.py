"""What the operators of this family share: exact results, values that keep them so, and faults."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import PATTERNS, Stream, distinct
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Condition, Exemption, Fault, only_kernels
from verif.core.rule import IllegalCall, require
from verif.core.tensor import TensorSpec
from verif.ops.control.bodies import CheckedSums, Sums
from verif.ops.kit import faults as common
from verif.ops.kit.movement.flushing import tosa_flushing
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BOOL, F32, I8, QI8

Program = Callable[[Case, Arrays, Sums], list[Array]]
"""From a case's operands to its outputs, with the given arithmetic."""
IN_F32 = only_kernels([F32], "it does not depend on the type, and is tested in f32")
LONG_TYPES = (I8, QI8)
LONG = (2**16 + 3,)
_FLOAT_STEP = 0.25


def sums_for(case: Case, kind: type[Sums] = Sums) -> Sums:
    return kind(case.outputs[-1] if case.dtype.is_quantized else case.output(()))


def in_each_invocation(program: Program) -> Program:
    """For an operator whose invocations do not depend on each other."""

    def run(case: Case, operands: Arrays, sums: Sums) -> list[Array]:
        turns = enumerate(case.by_invocation(operands))
        return [each for turn, own in turns for each in program(case.invocation(turn), own, sums)]

    return run


def fault(
    name: str,
    explanation: str,
    program: Program,
    applies: Condition = lambda case: True,
    *exemptions: Exemption,
    sums: type[Sums] = Sums,
) -> Fault:
    def run(case: Case, operands: Arrays) -> Arrays:
        return program(case, operands, sums_for(case, sums))

    return Fault(name, explanation, run, applies, exemptions)


def require_summable(call: Call) -> None:
    require(call.dtype is not BOOL, "booleans cannot be added")
    require(call.data not in PATTERNS.keys() - {USUAL_DATA}, "these data have no exact sums")


@dataclass(frozen=True)
class Semantics:
    program: Program
    computes: Callable[[Call], bool]
    """Whether the call adds, or only moves values."""
    steering: Callable[[Case], Mapping[int, Array]] = lambda case: {}
    """By position, the values of the operands that decide what runs."""
    check_steering: Callable[[Case, Arrays], None] = lambda case, operands: None

    def correct(self, case: Case, operands: Arrays) -> list[Array]:
        return [np.array(each) for each in self.program(case, operands, sums_for(case))]

    def reference(self, case: Case, operands: Arrays) -> list[Expected]:
        pairs = zip(case.outputs, self.correct(case, operands), strict=True)
        if not self.computes(case):
            return [Expected(values) for _, values in pairs]
        return [_with_either_zero(spec.dtype, values) for spec, values in pairs]

    def check_values(self, case: Case, operands: Arrays) -> None:
        self.check_steering(case, operands)
        self.program(case, operands, sums_for(case, CheckedSums))

    def fill(self, case: Case, stream: Stream) -> Arrays:
        """Terms of sums are drawn smaller and smaller, until every sum is exact."""
        steering = self.steering(case)

        def drawn(draw: Callable[[TensorSpec], Array]) -> list[Array]:
            specs = enumerate(case.tensors)
            return [steering[at] if at in steering else draw(spec) for at, spec in specs]

        if case.expects_refusal or not self.computes(case):
            return drawn(lambda spec: PATTERNS.get(case.data, distinct)(spec, stream))
        dtype = case.dtype
        reach = 2 ** (dtype.fraction_bits + 1) if dtype.is_float else int(dtype.highest)
        while True:
            reach //= 2
            operands = drawn(lambda spec: _terms(spec, reach, stream))  # noqa: B023
            if not reach or self._is_exact(case, operands):
                return operands

    def _is_exact(self, case: Case, operands: Arrays) -> bool:
        try:
            self.program(case, operands, sums_for(case, CheckedSums))
        except IllegalCall:
            return False
        return True


def _terms(spec: TensorSpec, reach: int, stream: Stream) -> Array:
    """Within `reach` steps of zero."""
    dtype, zero = spec.dtype, spec.stored_zero
    if dtype.is_float:
        steps = stream.integers(spec.size, -reach, reach)
        return dtype.from_real(steps * _FLOAT_STEP).reshape(spec.shape)
    low, high = max(zero - reach, int(dtype.lowest)), min(zero + reach, int(dtype.highest))
    return stream.integers(spec.size, low, high).astype(dtype.storage).reshape(spec.shape)


def _with_either_zero(dtype: DType, values: Array) -> Expected:
    if not dtype.is_float:
        return Expected(values)
    is_zero = dtype.to_real(values) == 0
    return Expected(values).also(is_zero, dtype.from_real(-0.0), dtype.from_real(0.0))


def control(semantics: Semantics, **fields: Any) -> Operator:
    correct = semantics.correct
    in_bytes = only_kernels(LONG_TYPES, "a long copy is tested in the smallest types")
    has_tosa = any(form.format == "tosa" for form in fields["forms"])
    operator = Operator(
        reference=semantics.reference,
        computation=lambda case: (
            Computation.EXACT if semantics.computes(case) else Computation.MOVED
        ),
        format_answers=[tosa_flushing(correct)] * has_tosa,
        check_values=semantics.check_values,
        fill=semantics.fill,
        **fields,
    )
    edges = (
        replace(each, applies=lambda case: case.dtype.is_float and not semantics.computes(case))
        for each in common.float_edge_faults(correct)
    )
    return operator.extended(
        faults=[
            common.tail_dropped(correct, 16),
            common.element_counter_of_16_bits(correct).within(in_bytes),
            *edges,
        ]
    )


def edge_patterns(dtype: DType) -> list[str]:
    """For values that are only moved."""
    return ["extremes"] * (dtype is not BOOL) + ["special"] * dtype.is_float
