"""Words of ids, and cases made from other cases."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from verif.core.case import Case


def numbers_word(numbers: Iterable[int]) -> str:
    """Numbers as part of an id: (2, -1) is `2.m1`."""
    return ".".join(map(str, numbers)).replace("-", "m")


def dynamic_word(dynamic: tuple[int, ...]) -> str:
    return f"dynamic{numbers_word(dynamic)}" if dynamic else ""


def variant(case: Case, word: str, **changes: Any) -> Case:
    return replace(case, id=f"{case.id}_{word}", **changes)


def with_attributes(case: Case, **attributes: Any) -> Case:
    return replace(case, attributes={**case.attributes, **attributes})


def with_unknown_batch(case: Case) -> Case:
    """The variant whose models leave the first length of each tensor unknown."""
    operands, outputs = (
        tuple(replace(spec, dynamic=(0,)) for spec in specs)
        for specs in (case.operands, case.outputs)
    )
    return variant(case, "dynamic", operands=operands, outputs=outputs)


def rank_of(case: Case) -> int:
    return len(case.operands[0].shape)
