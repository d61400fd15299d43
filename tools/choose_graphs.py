"""Adds to the default suite's random graphs until they cover all that can be covered.

That is each kind of operator feeding each kind, in f32 and in 8 bits, in ONNX and in TFLite; each
kind in the rarer types; and every operator. Stored graphs stay as they are. Run tools/survey.py on
the new ones.
"""

from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

from verif.core.case import Case
from verif.core.dag import GRAPH
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.generate.build import build_case
from verif.generate.witness import witness
from verif.ops import operator_named
from verif.ops.graphs.composing.composer import Goal, composed
from verif.ops.graphs.composing.goals import Scope
from verif.ops.graphs.composing.kinds import OTHER, Feed, feeds, kind_of, operators_by_kind
from verif.ops.graphs.random_set import STORE, fixed_call, fixed_calls, stored_line
from verif.ops.graphs.sharpness import is_sharp
from verif.ops.kit.types import F16, F32, I32, QI8, QI16, QU8
from verif.suite.manifest import CONTRADICTING, DEFAULT_SEED

OPERATOR = operator_named(GRAPH)
PAIRED_FORMATS = ("tflite", "onnx")
RARER_TYPES = (F16, QU8, QI16, I32)
ATTEMPTS, CANDIDATES = 60, 2


class Paired(NamedTuple):
    feed: Feed
    format: str

    def __str__(self) -> str:
        return f"{self.feed.producer} to {self.feed.consumer} in {self.feed.dtype}, {self.format}"

    def goals(self) -> list[Goal]:
        """A conversion may start from the other type."""
        producer, consumer, dtype = self.feed
        starts = (F32, QI8) if producer == "conversion" else (dtype,)
        found = []
        for start, formats in product(starts, (PAIRED_FORMATS, (self.format,))):
            chain = [having(producer, start, formats), having(consumer, None, formats)]
            if producer != "comparison":
                chain[1] = having(consumer, dtype, formats)
            found += [Goal(start, formats, chain)] * all(chain)
        return found


class Typed(NamedTuple):
    kind: str
    dtype: DType

    def __str__(self) -> str:
        return f"{self.kind} in {self.dtype}"

    def goals(self) -> list[Goal]:
        chains = {name: [having(self.kind, self.dtype, (name,))] for name in PAIRED_FORMATS}
        return [Goal(self.dtype, (name,), chain) for name, chain in chains.items() if all(chain)]


class Present(NamedTuple):
    op: str

    def __str__(self) -> str:
        return self.op

    def goals(self) -> list[Goal]:
        return Scope((self.op,)).goals[0]


Cell = Paired | Typed | Present


def having(kind: str, dtype: DType | None, formats: tuple[str, ...]) -> list[str]:
    def has_forms(op: str) -> bool:
        forms = operator_named(op).forms
        return {f.format for f in forms if dtype is None or dtype in f.types}.issuperset(formats)

    return list(filter(has_forms, operators_by_kind()[kind]))


def all_cells() -> list[Cell]:
    by_kind = operators_by_kind()
    kinds = sorted(by_kind.keys() - {OTHER})
    pairs = product(map(Feed._make, product(kinds, kinds, (F32, QI8))), PAIRED_FORMATS)
    ops = sorted(op for names in by_kind.values() for op in names)
    types = product(kinds, RARER_TYPES)
    return [*map(Paired._make, pairs), *map(Typed._make, types), *map(Present, ops)]


def covered_by(case: Case) -> set[Cell]:
    pairs = product(feeds(case.dag), OPERATOR.formats_of(case))
    types = (Typed(kind_of(node.case.op), node.case.dtype) for node in case.dag.nodes)
    return {*map(Paired._make, pairs), *types, *map(Present, case.dag.ops)}


def candidates(cell: Cell, number: int) -> Iterator[Case]:
    """Each as it will be read back, if it is stored as that number."""
    stream, goals = Stream(DEFAULT_SEED, str(cell)), cell.goals()
    for _ in range(ATTEMPTS if goals else 0):
        if call := composed(stream.choice(goals), stream):
            case = OPERATOR.case_of(fixed_call(stored_line(OPERATOR.case_of(call)), number))
            if cell in covered_by(case):
                yield case


def is_usable(case: Case, formats: tuple[str, ...]) -> bool:
    """Whether it is sharp with the usual seed, and some witness runs it.

    A witness that disagrees is no reason to pass a graph over: it may have found a bug.
    """
    built = build_case(case, DEFAULT_SEED, formats)
    if not all(map(is_sharp, case.outputs, built.answers[0].outputs)):
        return False
    return any(witness(built, name).status in ("agrees", CONTRADICTING) for name in built.models)


def best_for(cell: Cell, number: int, wanted: set[Cell]) -> Case | None:
    """Of the first few, the one that covers most. An operator with no witness still gets one."""
    formats = (cell.format,) if isinstance(cell, Paired) else (*PAIRED_FORMATS, "tf", "tosa")
    usable = (case for case in candidates(cell, number) if is_usable(case, formats))
    found = list(islice(usable, CANDIDATES))
    if not found and isinstance(cell, Present):
        found = list(islice(candidates(cell, number), 1))
    return max(found, key=lambda case: len(covered_by(case) & wanted), default=None)


def main() -> None:
    stored, cells = [OPERATOR.case_of(call) for call in fixed_calls()], all_cells()
    wanted, before = set(cells).difference(*map(covered_by, stored)), len(stored)
    for cell in cells:
        if cell in wanted and (case := best_for(cell, len(stored), wanted)):
            with Path(str(STORE)).open("a", encoding="utf-8", newline="\n") as file:
                print(stored_line(case), file=file)
            stored.append(case)
            wanted -= covered_by(case)
    for cell in filter(wanted.__contains__, cells):
        print(f"no graph has {cell}")
    print(f"{len(stored)} graphs, {len(stored) - before} of them new")


if __name__ == "__main__":
    main()
