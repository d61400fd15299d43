"""Building one case in memory: data, answers and models."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from verif.core.answer import Answer
from verif.core.case import Case
from verif.core.dtypes import Arrays
from verif.formats import serialize
from verif.formats.tosa_profiles import required_profiles
from verif.ops import operator_named
from verif.suite.case_file import case_files


@dataclass(frozen=True)
class BuiltCase:
    case: Case
    operands: Arrays
    answers: list[Answer]
    models: dict[str, bytes]
    no_model: dict[str, str]
    defaults: dict[str, Any]
    tosa_profiles: list[str] | None
    custom: Collection[str] = ()
    """The formats whose model has a custom node."""

    def files(self) -> dict[str, bytes]:
        """Those of the case's folder."""
        return case_files(
            self.case,
            self.operands,
            self.answers,
            self.models,
            self.no_model,
            self.defaults,
            self.tosa_profiles,
        )


def build_case(case: Case, seed: int, formats: Sequence[str]) -> BuiltCase:
    operator = operator_named(case.op)
    operands = operator.operand_values(case, seed)
    obstacles = {name: operator.obstacle(case, name) for name in formats}
    graphs = {
        name: operator.graph(case, operands, name) for name in formats if obstacles[name] is None
    }
    models = {name: serialize(name, graph) for name, graph in graphs.items()}
    answers = operator.answers(case, operands, tuple(models))
    no_model = {name: reason for name, reason in obstacles.items() if reason is not None}
    profiles = required_profiles(graphs["tosa"]) if "tosa" in graphs else None
    defaults = case.attributes.defaults(case)
    custom = [name for name in graphs if any(node.custom for node in graphs[name].all_nodes())]
    return BuiltCase(case, operands, answers, models, no_model, defaults, profiles, custom)
