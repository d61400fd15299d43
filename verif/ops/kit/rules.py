"""A rule that a format states: the cases that break it, and the fault of running them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.fault import Exemption, Fault, only_formats, only_types
from verif.ops.kit.cases import variant
from verif.ops.kit.common_faults import Condition, accepting


@dataclass(frozen=True)
class Rule:
    word: str
    """Names what is wrong, in ids and in the fault's name."""
    text: str
    formats: tuple[str, ...]
    types: Collection[DType] = tuple(DType)
    demanded_by: tuple[str, ...] = ("tosa",)
    """The formats whose specification says that it is an error."""

    def broken_by(self, case: Case) -> Case:
        return breaking(
            case, self.text, self.word, demanded_by=self.demanded_by, meant_for=self.formats
        )


def breaking(
    case: Case,
    rule: str,
    word: str = "",
    advisory: bool = False,
    demanded_by: tuple[str, ...] = ("tosa",),
    **changes: Any,
) -> Case:
    """The case as one that expects a refusal. Its id ends in `word`, or else in `refusal_word`."""
    changes = {"tags": ("refusal",), "demanded_by": demanded_by, **changes}
    return variant(case, word or refusal_word(advisory), rule=rule, advisory=advisory, **changes)


def refusal_word(advisory: bool) -> str:
    return "advisory" if advisory else "refused"


def acceptance_faults(rules: Iterable[Rule]) -> list[Fault]:
    return [
        rule_accepted(
            rule.word,
            rule.text,
            only_types(rule.types, "the rule is tested in other types"),
            only_formats(rule.formats, "the format states no such rule"),
        )
        for rule in rules
    ]


def rule_accepted(word: str, text: str, *exemptions: Exemption) -> Fault:
    explanation = f"a model is run though it breaks the rule that {text}"
    return accepted(f"{word}_accepted", explanation, lambda case: case.rule == text, *exemptions)


def unchecked(name: str, explanation: str, formats: Iterable[str], *rules: str) -> Fault:
    """For rules that these formats state, and whose cases come in every type."""
    stated = only_formats(formats, "the format has no such rule")
    return accepted(name, explanation, lambda case: case.rule in rules, stated)


def accepted(name: str, explanation: str, applies: Condition, *exemptions: Exemption) -> Fault:
    """The refusal cases that `applies` picks are run."""
    return Fault(name, explanation, accepting, applies, exemptions, on_refusals=True)
