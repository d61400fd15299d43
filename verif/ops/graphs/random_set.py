"""The random graphs of the default suite, which `make graphs` chooses.

They are stored, one to a line, so that no change to an operator's tables moves their ids or bytes.
"""

import json
from collections.abc import Iterator
from importlib.resources import files

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dag import GRAPH
from verif.core.dtypes import DType
from verif.ops import typed
from verif.ops.graphs.evaluation import dag_of
from verif.suite.case_file import operand_names
from verif.suite.dag_entry import dag_entry, parse_dag
from verif.suite.tensor_entry import parse_spec, spec_entry

COMPOSED = "composed"
"""Their tag."""
STORE = files("verif.ops.graphs") / "composed.jsonl"


def fixed_calls() -> Iterator[Call]:
    for number, line in enumerate(STORE.read_text("utf-8").splitlines()):
        yield fixed_call(line, number)


def fixed_call(line: str, number: int) -> Call:
    entry = json.loads(line)
    dtype, operands = DType(entry["dtype"]), tuple(map(parse_spec, entry["operands"]))
    untyped = parse_dag(entry, operands, [each["name"] for each in entry["operands"]])
    dag = dag_of(typed(Case(dtype, operands, dag=untyped, id=GRAPH, op=GRAPH)))
    return Call(dtype, operands, dag=dag, label=(*dag.ops, f"{COMPOSED}{number}"), tags=(COMPOSED,))


def stored_line(case: Case) -> str:
    """As in `case.json`, where only a constant has a position."""
    names = operand_names(case)
    operands = [
        {"name": name, **spec_entry(spec), **({"position": at} if spec.constant else {})}
        for at, (name, spec) in enumerate(zip(names, case.operands, strict=True))
    ]
    entry = {"dtype": case.dtype, "operands": operands, **dag_entry(dag_of(case), names)}
    return json.dumps(entry, separators=(",", ":"))
