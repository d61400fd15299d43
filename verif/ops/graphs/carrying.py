"""A graph's bound: each node's own, and whatever its operands' errors can add (docs/graphs.md)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from operator import is_
from typing import NamedTuple

import numpy as np

from verif.check.tolerance import accepted_practice
from verif.core.answer import FLOAT32_ROUNDING, Computation, Expected, Interval
from verif.core.case import Case
from verif.core.dag import CallNode, Dag
from verif.core.dtypes import Array, Arrays, DType
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops import operator_named
from verif.ops.graphs import limits as real
from verif.ops.graphs.evaluation import computation_of, dag_of, rounds
from verif.ops.graphs.memo import Memo
from verif.ops.kit.answers import Reference
from verif.ops.kit.arithmetic.bounds import epsilon
from verif.ops.kit.arithmetic.quantization import scale_of
from verif.ops.kit.arithmetic.response import (
    CONVERTING,
    Accepted,
    before_rounding,
    is_point,
    rounded_outward,
)
from verif.ops.kit.arithmetic.steps import store

_MATRIX_PRODUCTS = ("matmul", "gemm", "dynamic_linear")


@dataclass(frozen=True)
class Standard:
    """What a device is held to in each node."""

    references: Sequence[Reference]
    """One for each node."""
    is_as_written: bool = False
    """Whether quantized tensors are rounded as those say, and never fused away."""
    admits_practice: bool = False
    """Whether each node may also be off by what is tolerated of it alone."""
    memo: Memo = field(default_factory=Memo)

    @staticmethod
    def primary(dag: Dag) -> "Standard":
        return Standard([operator_named(op).reference for op in dag.ops])


class Carried(NamedTuple):
    expected: Expected
    """What is accepted of the tensor as an output."""
    limits: Interval
    """What a later node may find in it."""


def carry(call: Case, operands: Arrays, standard: Standard) -> list[Carried]:
    """Every tensor of one invocation. Data for which no bound is known raise `IllegalCall`."""
    dag = dag_of(call)
    pairs = zip(call.operands, operands, strict=True)
    tensors = [Carried(Expected(values), real.exactly(spec, values)) for spec, values in pairs]
    regrouping = Regrouping.of(node.case for node in dag.nodes)
    rounded_later, computed_on = _rounded_later(dag), _computed_on(dag)
    for (node, results), reference in zip(dag.with_results(), standard.references, strict=True):
        given = [tensors[tensor] for tensor in node.inputs]
        if standard.admits_practice and _may_run_hybrid(dag, node):
            given[0] = given[0]._replace(limits=real.in_8_bits(given[0].limits))
        is_inexact = not all(is_point(each.limits) for each in given)
        is_regrouped = rounds(node.case) and (is_inexact or rounded_later.intersection(results))
        if standard.is_as_written and _is_quantized(node.case):
            is_regrouped = False
        step = Step(node.case, given, reference, standard, regrouping if is_regrouped else None)
        for index, tensor in enumerate(results):
            with np.errstate(all="ignore"):
                made = step.result(index, is_read=bool(dag.readers(tensor)))
            if _narrows(node.case) and tensor in computed_on:
                spec = node.case.outputs[index]
                made = made._replace(limits=real.unrounded(spec, made.expected.values, made.limits))
            tensors.append(made)
    return tensors


def outputs_of(call: Case, tensors: Sequence[Carried]) -> list[Expected]:
    return [tensors[tensor].expected for tensor in dag_of(call).outputs]


class Regrouping(NamedTuple):
    """A compiler may regroup sums and products across nodes, and fold their constants.

    That is the same as computing exactly on operands that were each rounded some more times: at
    most once for every node that rounds, and once for every term of the longest sum.
    """

    nodes: int
    terms: int

    @staticmethod
    def of(nodes: Iterable[Case]) -> "Regrouping":
        cases = list(filter(rounds, nodes))
        responses = ((case, operator_named(case.op).response) for case in cases)
        terms = [each.terms(case) for case, each in responses if each and each.applies(case)]
        return Regrouping(len(cases), max(terms, default=0))

    def applied(self, dtype: DType, limits: Interval) -> Interval:
        share = self.nodes * epsilon(dtype) / 2 + self.terms * FLOAT32_ROUNDING
        return real.widened(limits, share * abs(limits.lower), share * abs(limits.upper))


def _rounded_later(dag: Dag) -> set[int]:
    """The tensors from which a path leads to a node that rounds."""
    tensors = set[int]()
    for node, results in reversed(list(dag.with_results())):
        if rounds(node.case) or tensors.intersection(results):
            tensors.update(node.inputs)
    return tensors


def _narrows(case: Case) -> bool:
    """Whether it hands floats on in a type with fewer digits."""
    source, target = case.operands[0].dtype, case.outputs[0].dtype
    is_narrower = source.is_float and target.is_float and target.bits < source.bits
    return is_narrower and not target.is_fp8 and computation_of(case) is Computation.MOVED


def _computed_on(dag: Dag) -> set[int]:
    """The tensors that reach a computing node in their own type. A device may hold them wider."""
    tensors = set[int]()
    for node, results in reversed(list(dag.with_results())):
        is_handed_on = (
            tensors.intersection(results) and node.case.outputs[0].dtype is node.case.dtype
        )
        if is_handed_on or computation_of(node.case) is not Computation.MOVED:
            tensors.update(node.inputs)
    return tensors


def _may_run_hybrid(dag: Dag, node: CallNode) -> bool:
    """A float product with dequantized weights is `blockwise_matmul`, and tolerated as that is."""
    if node.case.op not in _MATRIX_PRODUCTS:
        return False
    makers = (each.case for each, results in dag.with_results() if node.inputs[1] in results)
    return any(case.op == "dequantize" and case.operands[0].constant for case in makers)


def _is_quantized(case: Case) -> bool:
    return any(spec.quantization for spec in (*case.operands, *case.outputs))


def _accepted_by(reference: Reference) -> Accepted:
    def accepted(case: Case, reals: Arrays) -> list[Interval]:
        stored = [np.asarray(store(*pair)) for pair in zip(case.operands, reals, strict=True)]
        pairs = zip(case.outputs, reference(case, stored), strict=True)
        return [real.limits_of(spec, expected) for spec, expected in pairs]

    return accepted


class Step:
    """Carries the limits through one node."""

    def __init__(
        self,
        case: Case,
        operands: Sequence[Carried],
        reference: Reference,
        standard: Standard,
        regrouping: Regrouping | None = None,
    ) -> None:
        self.case, self.operator = case, operator_named(case.op)
        self.operands, self.reference = operands, reference
        self.standard, self.regrouping = standard, regrouping
        self.values = [each.expected.values for each in operands]
        self.primary: Reference = partial(standard.memo, self.operator.reference)
        self.rounds = rounds(case)
        converts = self.operator.response is CONVERTING
        specs = (*case.operands, *case.outputs) if converts else case.outputs
        self.requantizes = self.rounds and any(spec.quantization for spec in specs)

    def result(self, index: int, is_read: bool) -> Carried:
        spec, expected = self.case.outputs[index], self._own[index]
        if self._is_carried:
            expected = real.accepting(spec, expected.values, self._limits[index])
        limits = real.limits_of(spec, expected)
        if self.rounds and (is_read or self._is_carried):
            if self.standard.admits_practice:
                limits = self._with_practice(spec, expected.values, limits)
                expected = real.accepting(spec, expected.values, limits)
            if spec.dtype.is_float:
                limits = real.unrounded(spec, expected.values, limits)
            elif spec.quantization and not self.standard.is_as_written:
                limits = self._either_way(index, limits)
        if is_read:
            self._require_finite(limits)
        return Carried(expected, limits)

    @cached_property
    def _own(self) -> Sequence[Expected]:
        """For the operands' nearest values, with either sign of a zero that may have either."""
        outputs, specs = self.reference(self.case, self.values), self.case.operands
        flipped = [
            real.with_other_zeros(s, x.expected) for s, x in zip(specs, self.operands, strict=True)
        ]
        if self._is_carried or all(map(is_, flipped, self.values)):
            return outputs
        others = self.reference(self.case, flipped)
        for spec, *pair in zip(self.case.outputs, outputs, others, strict=True):
            one, other = (spec.dtype.to_real(each.values) for each in pair)
            is_same = np.array_equal(one, other, equal_nan=True)
            require(is_same, f"{self.case.op} must not depend on the sign of a computed zero")
        return list(map(real.either_if_different, outputs, others))

    @cached_property
    def _is_carried(self) -> bool:
        """Whether any operand's error has to be followed. If not, the node's own bound stands."""
        is_inexact = False
        for position, operand in enumerate(self.operands):
            if self._takes(position):
                is_inexact |= not is_point(operand.limits) or self.regrouping is not None
            else:
                rule = f"input {position} of {self.case.op} must be exact, and is not"
                require(is_point(operand.limits) or np.array_equal(*operand.limits), rule)
        return is_inexact

    def _takes(self, position: int) -> bool:
        response = self.operator.response
        if response is None or not response.takes(self.case, position):
            return False
        if self.requantizes or not self.rounds:
            return True
        # A hybrid kernel quantizes its input as it runs, which a rule for all operands misses.
        return response.operands is not None or not _is_quantized(self.case)

    @cached_property
    def _limits(self) -> list[Interval]:
        """The real limits of each output, for all the operands within theirs."""
        response, case, reference = self.operator.response, self.case, self.reference
        assert response is not None
        if self.requantizes:
            case, reference = real.in_float32(case), self.primary
        given = [self._operand_limits(at, spec) for at, spec in enumerate(case.operands)]
        results = response.limits(case, given, _accepted_by(reference))
        for limits in results:
            self._require_finite(limits)
        if not self.requantizes:
            return results
        if response is not CONVERTING:
            results = [before_rounding(case, each) for each in results]
        return [self._with_own_arithmetic(*pair) for pair in enumerate(results)]

    def _operand_limits(self, position: int, computed_as: TensorSpec) -> Interval:
        spec, limits = self.case.operands[position], self.operands[position].limits
        if not self._takes(position):
            return real.exactly(spec, self.values[position])
        if not computed_as.dtype.is_float or (
            is_point(limits) and not (self.regrouping or self.requantizes)
        ):
            return limits
        if spec.dtype.is_quantized and not is_point(limits):
            off_grid = real.OFF_GRID * scale_of(spec)
            limits = self._saturated(spec, real.widened(limits, off_grid, off_grid))
        if self.regrouping:
            limits = self.regrouping.applied(computed_as.dtype, limits)
        return rounded_outward(computed_as.dtype, limits)

    def _with_own_arithmetic(self, index: int, limits: Interval) -> Interval:
        """Adds how far the node's own answer strays from the mathematics, at the nearest values."""
        spec = self.case.outputs[index]
        nearest = real.limits_of(spec, self.primary(self.case, self.values)[index])
        low, high = real.within_type(spec, limits)
        step = scale_of(spec) if spec.quantization else spec.dtype.spacing(np.maximum(-low, high))
        is_near = (low - step <= nearest.upper) & (nearest.lower <= high + step)
        require(is_near.all(), f"this {self.case.op} must compute in f32 what it does quantized")
        own = real.limits_of(spec, self._own[index])
        below, above = nearest.lower - own.lower, own.upper - nearest.upper
        # Beside other operands, its error may be a step more.
        if self.standard.is_as_written or spec.dtype.is_float:
            below, above = np.maximum(below, 0) + step, np.maximum(above, 0) + step
        return real.widened(Interval(low, high), np.maximum(below, 0), np.maximum(above, 0))

    def _with_practice(self, spec: TensorSpec, values: Array, limits: Interval) -> Interval:
        practice = accepted_practice(values, spec.dtype, computation_of(self.case))
        if practice is None:
            return limits
        allowance = practice.allowance(values, spec.dtype) * scale_of(spec)
        return self._saturated(spec, real.widened(limits, allowance, allowance))

    def _saturated(self, spec: TensorSpec, limits: Interval) -> Interval:
        """The 1.0 of a sigmoid lies a step above its type, and a fused kernel may hand it on."""
        return real.within_type(spec, limits, steps_above=int(self.standard.admits_practice))

    def _either_way(self, index: int, stored: Interval) -> Interval:
        """Of a quantized result. Where its real value is unknown, that is a step either side."""
        spec = self.case.outputs[index]
        if self.standard.admits_practice:
            return stored
        if not self._takes(0):
            return real.within_type(spec, real.widened(stored, scale_of(spec), scale_of(spec)))
        return real.rounded_either_way(spec, self._limits[index])

    def _require_finite(self, limits: Interval) -> None:
        is_finite = all(np.isfinite(end).all() for end in limits)
        require(is_finite, f"the results of {self.case.op} must be finite, and far from overflow")


def computation(call: Case) -> Computation:
    """Where several nodes round, a result near zero has the error of larger ones."""
    kinds = [computation_of(node.case) for node in dag_of(call).nodes]
    if kinds.count(Computation.ROUNDED) > 1:
        return Computation.APPROXIMATED
    return max(kinds, key=list(Computation).index)
