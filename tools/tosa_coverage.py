"""docs/tosa-coverage.md: a case for each row of the specification, or the reason for the gap."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from verif.core.graph import Graph, Node
from verif.formats.tosa_profiles import BY_ROUNDING, DYNAMIC
from verif.formats.tosa_rows import all_nodes, specification
from verif.ops import operator_named

INTRODUCTION = """\
# TOSA coverage

A row is one way in which the specification lets an operator be used:

- Some types, named once each in the order of the inputs, the output and the accumulator. TOSA's
  `i8` and `i16` also hold our `u8` and quantized types.
- An operand that is otherwise a constant, taken at run time, as EXT-DYNAMIC allows.
- A rounding mode that an extension adds.

TOSA {version} has {operators} operators and {rows} rows. For {covered} of them the suite has a
result case whose model is that one operator and its constants. [The others](#gaps) are explained.
Variables are reached only through each other, so their three operators count as one.

`make docs` writes this page, and fails if a gap has no explanation or an explanation has no gap.
The explanations are in `tools/tosa_coverage.py`. The rows are in `verif/formats/tosa_rows.toml`,
which also decides each case's [`tosa_profiles`](suite-format.md). To renew it from the file
`tosa.xml` in the specification's source:

```sh
.venv/bin/python tools/write_tosa_rows.py PATH/tosa.xml
```"""


_HANDY_SIZE = 500


class Row(NamedTuple):
    op: str
    kind: str
    """Its types, or what else sets it apart."""


class Example(NamedTuple):
    """The least one is shown."""

    has_other_name: bool
    is_composition: bool
    """Whether its operator needs other nodes in other cases."""
    distance_from_handy_size: int
    case_id: str


def _at_run_time(op: str, *operands: str) -> list[Row]:
    return [Row(op, f"{name} at run time") for name in operands]


EXPLAINED: Mapping[str, list[Row]] = {
    "Its meaning is the vendor's own. A [plug-in](plug-ins.md) gives it a reference and cases.": [
        Row("CUSTOM", "")
    ],
    "A model's outputs must be tensors, so no model is this operator alone. Every model of `PAD`, "
    "`RESHAPE`, `RESIZE`, `SLICE` and `TILE` reads its shapes from one.": [Row("CONST_SHAPE", "")],
    "No legal model has it. A model's inputs must be tensors, and in this version only "
    "`CONST_SHAPE` makes a shape.": [
        *_at_run_time("PAD", "padding"),
        *_at_run_time("RESHAPE", "shape"),
        *_at_run_time("SLICE", "start", "size"),
        *_at_run_time("TILE", "multiples"),
        *_at_run_time("RESIZE", "scale", "offset", "border"),
    ],
}


def specified_rows() -> dict[Row, str]:
    """With what each needs."""
    rows = {}
    for op, operator in specification().operators.items():
        for types, choices in operator.rows.items():
            rows[Row(op, " ".join(types))] = " or ".join(map(" and ".join, choices))
        rows |= dict.fromkeys(_at_run_time(op, *operator.constant_inputs), DYNAMIC)
        if op == "RESCALE":
            rows |= {Row(op, mode): extension for mode, extension in BY_ROUNDING.items()}
    return rows


def rows_shown_by(graph: Graph) -> Iterator[Row]:
    for node in _tested_nodes(graph):
        operator = specification().operators[node.op]
        yield Row(node.op, " ".join(operator.types_in(node)))
        yield from _at_run_time(node.op, *operator.run_time_inputs(node))
        if (mode := node.attributes.get("rounding_mode")) in BY_ROUNDING:
            yield Row(node.op, mode)


def _tested_nodes(graph: Graph) -> list[Node]:
    """The only node, whatever its subgraphs hold. Or else constants alone, or variables alone."""
    if any(node.custom for node in graph.nodes):
        return []
    if not graph.nodes:
        return list(all_nodes(graph))
    if all(node.op.startswith("VARIABLE") for node in graph.nodes):
        return graph.nodes
    return graph.nodes if len(graph.nodes) == 1 else []


def examples_of(op: str) -> dict[Row, Example]:
    """For each row that the operator's cases show, the best of them."""
    operator, examples = operator_named(op), {}
    if all(form.format != "tosa" for form in operator.forms):
        return examples
    names = operator.names_in("tosa")
    for case in operator.cases():
        if case.expects_refusal or operator.obstacle(case, "tosa"):
            continue
        zeros = [np.zeros(spec.shape, spec.dtype.storage) for spec in case.operands]
        for row in rows_shown_by(operator.graph(case, zeros, "tosa")):
            is_namesake = op.replace("_", "") == row.op.replace("_", "").lower()
            distance = abs(case.elements - _HANDY_SIZE)
            example = Example(not is_namesake, row.op not in names, distance, case.id)
            examples[row] = min(example, examples.get(row, example))
    return examples


def best_of(found: Iterable[Mapping[Row, Example]]) -> dict[Row, Example]:
    pairs = [pair for examples in found for pair in examples.items()]
    return dict(sorted(pairs, key=lambda pair: pair[1], reverse=True))


def page(examples: Mapping[Row, Example]) -> Iterator[str]:
    rows = specified_rows()
    if complaints := list(_complaints(rows, examples)):
        sys.exit("\n".join(complaints))
    yield INTRODUCTION.format(
        version=specification().version,
        operators=len(specification().operators),
        rows=len(rows),
        covered=len(examples),
    )
    yield "\n## Gaps\n\n| Rows | Why there is no case |\n|---|---|"
    for reason, gaps in EXPLAINED.items():
        yield f"| {', '.join(f'`{row.op}` {row.kind}'.strip() for row in gaps)} | {reason} |"
    yield "\n## Rows\n\n| Operator | Row | Needs | Case |\n|---|---|---|---|"
    for row, needs in rows.items():
        case = f"`{examples[row].case_id}`" if row in examples else "[None](#gaps)"
        yield f"| {row.op} | {row.kind} | {needs} | {case} |"


def _complaints(rows: Mapping[Row, str], examples: Mapping[Row, Example]) -> Iterator[str]:
    explained = [row for gaps in EXPLAINED.values() for row in gaps]
    for row in rows:
        if row not in examples and row not in explained:
            yield f"TOSA's {row.op} {row.kind} has no case of its own, and no explanation"
    for row in explained:
        if row in examples or row not in rows:
            yield f"TOSA's {row.op} {row.kind} is no gap: remove its explanation"
    for row, example in examples.items():
        if row not in rows:
            yield f"{example.case_id} is {row.op} {row.kind}, which TOSA does not have"
