"""A rule that a format states: the cases that break it, and the fault of running them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.fault import Fault, only_formats, only_types
from verif.ops.kit.common_faults import accepting


@dataclass(frozen=True)
class Rule:
    word: str
    """Names what is wrong, in ids and in the fault's name."""
    text: str
    formats: tuple[str, ...]
    types: Collection[DType] = tuple(DType)

    def broken_by(self, case: Case) -> Case:
        return replace(
            case,
            id=f"{case.id}_{self.word}",
            tags=("refusal",),
            rule=self.text,
            meant_for=self.formats,
        )


def acceptance_faults(rules: Iterable[Rule]) -> list[Fault]:
    return [_accepted(rule) for rule in rules]


def _accepted(rule: Rule) -> Fault:
    return Fault(
        f"{rule.word}_accepted",
        f"a model is run though it breaks the rule that {rule.text}",
        accepting,
        lambda case: case.rule == rule.text,
        (
            only_types(rule.types, "the rule is tested in other types"),
            only_formats(rule.formats, "the format states no such rule"),
        ),
        on_refusals=True,
    )
