"""Some calls of an operator as other calls of it, whose results are then turned back."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from verif.core.answer import Expected
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Implementation
from verif.ops.kit.operator import Operator

T = TypeVar("T")


@dataclass(frozen=True)
class Translation:
    applies: Callable[[Call], bool]
    call: Callable[[Any], Any]
    """A call that it does not apply to stays as it is."""
    operands: Callable[[Case, Arrays], Arrays]
    result: Callable[[Case, Array], Array]
    expected: Callable[[Case, Expected], Expected]

    def on_call(self, function: Callable[[Any], T]) -> Callable[[Any], T]:
        return lambda call: function(self.call(call))

    def on_operands(
        self, function: Callable[[Case, Arrays], Any], turned_back: Callable[[Case, Any], Any]
    ) -> Callable[[Case, Arrays], Any]:
        """`turned_back` gets each of the function's outputs, if it has any."""

        def translating(case: Case, operands: Arrays) -> Any:
            if not self.applies(case):
                return function(case, operands)
            outputs = function(self.call(case), self.operands(case, operands))
            return outputs and [turned_back(case, each) for each in outputs]

        return translating

    def running(self, run: Implementation) -> Implementation:
        return self.on_operands(run, self.result)

    def of(self, operator: Operator) -> Operator:
        """With its checks of values, answers, faults and defects. The rest is the caller's."""
        return replace(
            operator,
            check_values=self.on_operands(operator.check_values, self.result),
            reference=self.on_operands(operator.reference, self.expected),
            format_answers=[
                replace(each, compute=self.on_operands(each.compute, self.expected))
                for each in operator.format_answers
            ],
            tolerated_answers=[
                replace(each, compute=self.on_operands(each.compute, self.expected))
                for each in operator.tolerated_answers
            ],
            integer_parameters=self.on_call(operator.integer_parameters),
            faults=[
                replace(each, run=self.running(each.run), applies=self.on_call(each.applies))
                for each in operator.faults
            ],
            defects=[
                replace(each, applies=self.on_call(each.applies)) for each in operator.defects
            ],
        )
