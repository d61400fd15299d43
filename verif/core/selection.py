"""The selection options, which work alike on cases to generate and on cases in a suite."""

import hashlib
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Protocol, TypeVar

from verif.core.errors import InputError, require_known, spelt_as_known
from verif.core.formats import FORMATS

ARM_PREFIX = "test_tf_"
"""What Arm's framework generator puts before a case's id."""
CUSTOM_TAG = "custom"
"""Tags the cases of a cases file."""
MODEL_TAG = "model"
"""Tags the layers of a user's model."""
RANDOM_TAG = "random"
"""The one tag of the cases that `--random-shapes` adds."""
SMOKE_TAG = "smoke"
"""Only a manifest holds it, so that choosing the subset again changes no case's bytes."""


class Selectable(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def op(self) -> str: ...
    @property
    def dtype(self) -> str: ...
    @property
    def tags(self) -> Collection[str]: ...
    @property
    def formats(self) -> Collection[str]: ...


S = TypeVar("S", bound=Selectable)


@dataclass(frozen=True)
class Selection:
    """A case must satisfy every option that is set; within a list, any one name will do."""

    ops: tuple[str, ...] = ()
    formats: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    pattern: str | None = None
    shard: tuple[int, int] | None = None
    """(I, N), with I from 1 to N."""
    budget: int | None = None
    """A limit on elements. It takes replaying faults, so `apply` leaves it to the command."""
    excluded_tags: tuple[str, ...] = ()
    """A case with any of these is left out, whatever else selects it."""

    @property
    def views(self) -> tuple[str | None, ...]:
        """Whose answers must catch a fault: each selected format's, or else all and the primary."""
        return self.formats or (None, *FORMATS)

    def options(self) -> list[str]:
        """The words of a command line that selects the same."""
        values = {
            "--op": ",".join(self.ops),
            "--format": ",".join(self.formats),
            "--dtype": ",".join(self.dtypes),
            "--tag": ",".join(self.tags),
            "--exclude-tag": ",".join(self.excluded_tags),
            "--filter": self.pattern,
            "--shard": "/".join(map(str, self.shard or ())),
            "--budget": self.budget,
        }
        return [word for option, value in values.items() if value for word in (option, str(value))]

    def apply(self, candidates: Iterable[S], known_tags: Collection[str] = ()) -> list[S]:
        """The matching cases. Selecting none is an error, and so is a name that no case has.

        `known_tags` may be excluded though no candidate has them.
        """
        chosen, ops, tags = [], set(), set[str]()
        for candidate in candidates:
            ops.add(candidate.op)
            tags.update(candidate.tags)
            if self.matches(candidate):
                chosen.append(candidate)
        for op in self.ops:
            spelt_as_known("operator", op, ops)
        for tag in self.tags:
            require_known("tag", tag, tags)
        for tag in self.excluded_tags:
            require_known("tag", tag, tags.union(known_tags))
        if not chosen:
            raise InputError("the selection matches no case")
        return chosen

    def matches(self, case: Selectable) -> bool:
        return (
            (not self.ops or case.op.lower() in map(str.lower, self.ops))
            and (not self.dtypes or case.dtype in self.dtypes)
            and (not self.tags or any(tag in case.tags for tag in self.tags))
            and not any(tag in case.tags for tag in self.excluded_tags)
            and (self.pattern is None or re.search(self.pattern, case.id) is not None)
            and (self.shard is None or shard_of(case.id, self.shard[1]) == self.shard[0])
            and (not self.formats or any(name in case.formats for name in self.formats))
        )


def shard_of(case_id: str, count: int) -> int:
    """Depends on the id alone, so no other option or new case moves a case to another shard."""
    return int.from_bytes(hashlib.sha256(case_id.encode()).digest()[:8], "little") % count + 1
