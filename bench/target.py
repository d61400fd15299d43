"""A measured figure beside the limit that it must keep."""

from dataclasses import dataclass
from typing import Literal

from bench.measure import Measurement


@dataclass(frozen=True)
class Target:
    name: str
    value: float
    relation: Literal["at least", "at most"]
    limit: float
    unit: str = "x"

    @property
    def met(self) -> bool:
        return self.value >= self.limit if self.relation == "at least" else self.value <= self.limit

    def __str__(self) -> str:
        return (
            f"{'ok' if self.met else 'MISSED':7}{self.name}: {self.value:.2f}{self.unit} "
            f"({self.relation} {self.limit:g}{self.unit})"
        )


def memory_ceiling(name: str, run: Measurement) -> Target:
    return Target(f"{name}, largest process", run.largest_mb, "at most", 800, " MB")
