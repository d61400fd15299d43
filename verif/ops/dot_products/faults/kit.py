"""Ways to make a fault."""

from collections.abc import Callable
from dataclasses import replace

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Exemption, Fault
from verif.ops.dot_products.reference import DotProduct
from verif.ops.kit import common_faults as common
from verif.ops.kit import rules
from verif.ops.kit.arithmetic import faults as numbers
from verif.ops.kit.types import QI8, QI16, QU8

BYTES: numbers.Scope = ((QI8, QU8), "it is a fault of 8-bit kernels")
WORDS: numbers.Scope = ((QI16,), "it is a fault of 16-bit kernels")


def accepted(name: str, explanation: str, word: str, *exemptions: Exemption) -> Fault:
    """The refusal cases whose ids end in `word` are run."""
    return rules.accepted(name, explanation, lambda case: case.id.endswith(f"_{word}"), *exemptions)


def with_weights(right: DotProduct, change: Callable[[Case, Array], Array]) -> DotProduct:
    return replace(right, arrange=lambda case, x, w: right.arrange(case, x, change(case, w)))


def unknown_length_taken_for_1(right: DotProduct) -> Fault:
    return Fault(
        "unknown_length_taken_for_1",
        "a length that the model leaves unknown stays at 1",
        common.after(right.run, lambda _, values: values[:1]),
        lambda case: case.operands[0].dynamic and case.operands[0].shape[0] > 1,
        common.not_in_tosa("unknown lengths"),
    )
