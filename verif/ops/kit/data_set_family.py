"""Gives an operator with one output TOSA's data sets: their calls, answer and faults."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from verif.core.answer import Expected
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import DATA_SETS, Stream
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault, only_kernels
from verif.core.formats import OUTSIDE_TOSA
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.rounding import Rounding, on_spacing
from verif.ops.kit.data_set_answer import checked, data_set_answer
from verif.ops.kit.data_sets import DataSet, in_each_set
from verif.ops.kit.operator import Operator

Accumulate = Callable[[Iterable[Array]], Array]
"""Adds up the terms, in their order."""
TRUNCATES, ROUNDS_DOWN = "accumulator_truncates", "sums_round_down"
SET_FAULTS = f"{TRUNCATES} {ROUNDS_DOWN}"
_FLOATS = [dtype for dtype in DType if dtype.is_float]


def only_statistics(
    *types: DType, formats: Sequence[str | None] = (None, *OUTSIDE_TOSA)
) -> Exemption:
    """For the types in which no element's bound is tight enough to catch the faults."""
    reason = "only TOSA limits the variance and the bias of a sum's errors"
    return Exemption(reason, types or _FLOATS, formats).of(SET_FAULTS)


def wider_accumulator(*types: DType) -> Exemption:
    """For the types that TOSA always sums in a wider one."""
    reason = "the accumulator has bits to spare, and TOSA's limits let the result round toward zero"
    return Exemption(reason, types, ["tosa"]).of(TRUNCATES)


@dataclass(frozen=True, kw_only=True)
class SumsOfProducts:
    """An operator's results, seen as dot products."""

    calls: Callable[[Operator], Iterable[Call]]
    """One for each of TOSA's rows of types."""
    terms: Callable[[Call], int]
    accumulator: Callable[[Call], DType]
    fill: Callable[[Case, DataSet], Arrays]
    is_one_node: Callable[[Case], bool]
    """Whether TOSA's model does no other arithmetic, so that the check is meant for its result."""
    exact: Callable[..., Array]
    """From the case and the operands' real values."""
    bound: Callable[[Case, Arrays], Array]
    """From the stored operands to the result for `sizes_of` them."""
    accumulated: Callable[..., Array]
    """As `exact`, with an `Accumulate` before the case."""

    def operands(self, case: Case) -> Arrays:
        return self.fill(case, DataSet.of(case, self.terms(case)))

    def reference(self, case: Case, operands: Arrays) -> list[Expected] | None:
        if not self.is_one_node(case):
            return None
        exact, bound = self.exact(case, *_reals(case, operands)), self.bound(case, operands)
        return [checked(case, exact, bound, self.terms(case), self.accumulator(case))]

    def rounding_by(self, rounding: Rounding, case: Case, operands: Arrays) -> list[Array]:
        """A device that rounds each addition so, and its result."""

        def accumulate(terms: Iterable[Array]) -> Array:
            total = np.zeros(())
            for term in terms:
                total = on_spacing(rounding, self.accumulator(case), total + term)
            return total

        dtype = case.outputs[0].dtype
        result = self.accumulated(accumulate, case, *_reals(case, operands))
        return [dtype.from_real(on_spacing(rounding, dtype, result))]


def _reals(case: Case, operands: Arrays) -> list[Array]:
    return [spec.dtype.to_real(x) for spec, x in zip(case.tensors, operands, strict=False)]


def _faults(sums: SumsOfProducts) -> Iterator[Fault]:
    def applies(case: Case) -> bool:
        """Adding term by term is slow, and other cases are not made to show it."""
        return case.data in DATA_SETS and sums.is_one_node(case)

    scope = (only_kernels(_FLOATS, "an integer sum is exact"),)
    for name, explanation, rounding in (
        (TRUNCATES, "a float sum is rounded toward zero at each step", np.trunc),
        (ROUNDS_DOWN, "a float sum is rounded toward -inf at each step", np.floor),
    ):
        yield Fault(name, explanation, partial(sums.rounding_by, rounding), applies, scope)


def with_data_sets(operator: Operator, sums: SumsOfProducts) -> Operator:
    own = data_set_answer(sums.operands, sums.reference)

    def infer(call: Call) -> Sequence[TensorSpec]:
        outputs = operator.infer(call)
        if call.data in DATA_SETS:
            is_plain = all(spec.dtype is call.dtype and spec.size for spec in call.tensors[:2])
            require(is_plain, "a data set needs factors of the call's type, and none empty")
        return outputs

    def calls(finished: Operator) -> Iterator[Call]:
        yield from operator.calls(finished)
        for call in sums.calls(finished):
            yield from in_each_set(call)

    def fill(case: Case, stream: Stream) -> Arrays:
        return sums.operands(case) if case.data in DATA_SETS else operator.fill(case, stream)

    def words(call: Call) -> Iterator[str]:
        """The label already names a data set."""
        named = set(DATA_SETS).intersection(call.label)
        return (word for word in operator.words(call) if word not in named)

    def yielding(answer: FormatAnswer) -> FormatAnswer:
        """Another answer of TOSA's would let a device around the statistics."""

        def compute(case: Case, operands: Arrays) -> Sequence[Expected] | None:
            return None if own.compute(case, operands) else answer.compute(case, operands)

        return replace(answer, compute=compute) if answer.format == own.format else answer

    return replace(
        operator,
        infer=infer,
        calls=calls,
        fill=fill,
        words=words,
        format_answers=[*map(yielding, operator.format_answers), own],
        faults=[*operator.faults, *_faults(sums)],
    )
