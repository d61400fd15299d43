"""The rules that make a call illegal."""

from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass

from verif.core.dtypes import DType
from verif.core.formats import FORMATS


@dataclass(frozen=True, eq=False)
class Rule:
    """Two rules are equal if their texts are, since a stored case keeps little else."""

    text: str
    formats: tuple[str, ...] = FORMATS
    """Those that state it. Only they get a model of a call that breaks it."""
    _: KW_ONLY
    demanded_by: tuple[str, ...] = ("tosa",)
    """Those whose specification says that it is an error, as TOSA's does of all its rules.

    In the others, only a runtime makes the refusal.
    """
    advisory: bool = False
    """Whether the specification leaves the refusal open."""
    word: str = ""
    """Ends the ids of its cases, in place of `refused` or `advisory`."""
    fault: str = ""
    """The name of the fault that runs its cases. Several rules may share one."""
    types: Collection[DType] = tuple(DType)
    """Those in which its cases catch that fault."""
    binds_only_models: bool = False
    """Whether the call is legal, and its case is a model that is wrongly written for it."""
    elsewhere: str = "the rule is another format's"
    """What a case says of each format that does not state the rule."""

    def require(self, holds: object) -> None:
        if not holds:
            raise IllegalCall(self)

    def __str__(self) -> str:
        return self.text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rule) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)


class IllegalCall(Exception):
    def __init__(self, rule: Rule) -> None:
        super().__init__(rule)
        self.rule = rule

    @classmethod
    def saying(cls, text: str) -> "IllegalCall":
        return cls(Rule(text))


def require(holds: object, text: str) -> None:
    """For a rule that no refusal case tests. `text` says what must hold."""
    if not holds:
        raise IllegalCall.saying(text)
