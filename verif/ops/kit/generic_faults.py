"""The faults that follow from an operator's reference and attributes alone."""

from verif.core.attributes import REQUIRED
from verif.core.case import Case
from verif.core.dtypes import Arrays
from verif.core.errors import Refusal
from verif.core.fault import Fault, Implementation
from verif.core.rule import IllegalCall
from verif.ops.kit import faults as common
from verif.ops.kit.operator import Operator


def generic_faults(operator: Operator) -> list[Fault]:
    def correct(case: Case, operands: Arrays) -> Arrays:
        return [expected.values for expected in operator.reference(case, operands)]

    fields = (item for kind in operator.attribute_classes for item in kind.fields().items())
    defaults = {name: f.default for name, f in fields if f.default not in (None, REQUIRED)}
    return [
        common.tail_dropped(correct, 16),
        common.first_batch_repeated(correct),
        common.row_counter_of_8_bits(correct),
        common.element_counter_of_16_bits(correct),
        *(_ignored(operator, correct, *each) for each in defaults.items()),
    ]


def _ignored(operator: Operator, correct: Implementation, name: str, default: object) -> Fault:
    def run(case: Case, operands: Arrays) -> Arrays:
        try:
            misread = operator.completed(case.with_attributes(**{name: default}))
        except IllegalCall as error:
            raise Refusal(error) from error
        return correct(case.but(attributes=misread.attributes, outputs=misread.outputs), operands)

    return Fault(
        f"{name}_ignored",
        f"the attribute {name} is always taken to be {default}",
        run,
        lambda case: case.attributes.stated.get(name, default) != default,
    )
