"""While writing an operator: does any call that it accepts crash, or meet a runtime's objection?

Changes the entries of the operator's own cases at random, as a user's might differ from them.
"""

import re
import sys
import traceback
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from verif.cli.options import Parser, add_jobs, names_of
from verif.core.attributes import REQUIRED
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.errors import InputError
from verif.core.formats import FORMATS
from verif.generate.build import build_case
from verif.generate.custom.attributes import schema_of, stated_type
from verif.generate.custom.calls import data_patterns
from verif.generate.custom.entries import case_of_entry, entry_of
from verif.generate.witness import witness
from verif.ops import operator_named, operator_names
from verif.workers import LocalExecutor, Lost

_LARGEST = 20_000


def varied_entries(op: str, count: int, seed: int, cases: Iterable[Case] = ()) -> Iterator[dict]:
    """`cases` are by default all the operator's."""
    operator, stream = operator_named(op), Stream(seed, op)
    cases = [case for case in cases or operator.cases() if case.elements < _LARGEST]
    for _ in range(count):
        case = stream.choice(cases)
        entry = entry_of(op, case)
        for call in entry.get("nodes", [entry]):
            call["data"] = "distinct"
            for output in call["outputs"]:
                del output["shape"]
        for _ in range(stream.integer(1, 2 if case.dag else 3)):
            stream.choice(_GRAPH_CHANGES if case.dag else _CHANGES)(entry, stream, case)
        yield entry


def problem_with(seed: int, entry: dict) -> tuple[str, str]:
    """A status, of which `rejected` and `witnessed` are fine, and what was said."""
    try:
        case = case_of_entry(entry, Path(), seed)
    except InputError as error:
        return "rejected", str(error)
    except Exception:
        return "raised", traceback.format_exc(-2)
    try:
        built = build_case(case, seed, FORMATS)
        operator_named(case.op).check_values(case, built.operands)
        testimonies = [witness(built, name) for name in built.models]
    except Exception:
        return "raised", traceback.format_exc(-2)
    against = [
        f"{each.device}: {each.detail}" for each in testimonies if each.status == "disagrees"
    ]
    return ("disagrees", "; ".join(against)) if against else ("witnessed", "")


def _change_length(entry, stream, case):
    """Everywhere that it occurs, or in one place."""
    if shape := stream.choice(entry["inputs"])["shape"]:
        axis, new = stream.integer(0, len(shape) - 1), stream.choice((0, 1, 1, 2, 3, 5, 8, 13, 40))
        old, shape[axis] = shape[axis], new
        for each in entry["inputs"] if stream.integer(0, 1) else ():
            each["shape"] = [new if length == old else length for length in each["shape"]]


def _change_rank(entry, stream, case):
    added = stream.integer(-1, 3)
    for each in entry["inputs"] if stream.integer(0, 1) else [stream.choice(entry["inputs"])]:
        each["shape"] = ([2] * added + each["shape"] if added > 0 else each["shape"][1:])[:8]


def _change_type(entry, stream, case):
    entry["dtype"] = str(stream.choice(operator_named(case.op).types))
    if not case.dag:
        entry.pop("outputs", None)
    for node in entry.get("nodes", ()):
        node.pop("dtype", None)
    for each in _tensors(entry):
        each.pop("dtype", None)
        each.pop("quantization", None)


def _change_tensor_type(entry, stream, case):
    _any_tensor(entry, stream)["dtype"] = str(stream.choice(list(DType)))


def _change_quantization(entry, stream, case):
    tensor = _any_tensor(entry, stream)
    scale = float(2 ** stream.uniform(1, *stream.choice(((-10, 0), (-10, 0), (-40, 20))))[0])
    tensor["quantization"] = {"scale": scale, "zero_point": stream.choice((0, 0, 3, -128, 127))}


def _drop_quantization(entry, stream, case):
    for each in _tensors(entry):
        if stream.integer(0, 2):
            each.pop("quantization", None)


def _change_binding(entry, stream, case):
    tensor = stream.choice(entry["inputs"])
    if stream.integer(0, 1):
        tensor["constant"] = not tensor.get("constant")
    elif tensor["shape"]:
        tensor["dynamic"] = [stream.integer(0, len(tensor["shape"]) - 1)]


def _change_count(entry, stream, case):
    inputs = entry["inputs"]
    if len(inputs) > 1 and stream.integer(0, 1):
        inputs.pop()
    else:
        inputs.append(dict(stream.choice(inputs)))


def _change_attribute(entry, stream, case):
    if fields := case.attributes.fields():
        name, stated = stream.choice(list(fields)), entry["attributes"]
        if name in stated and fields[name].default is not REQUIRED and not stream.integer(0, 3):
            del stated[name]
        else:
            schema = schema_of(stated_type(fields[name].type))
            stated[name] = _drawn(schema, stated.get(name), stream, list(fields))


def _change_data(entry, stream, case):
    entry["data"] = stream.choice(sorted(data_patterns(case.op, case.dtype)))


def _give_values(entry, stream, case):
    """They come last, once the shapes are settled."""
    tensor = stream.choice(entry["inputs"])
    dtype = DType(tensor.get("dtype", entry["dtype"]))
    size = 1
    for length in tensor["shape"]:
        size *= length
    if size > _LARGEST:
        return
    tensor.pop("range", None)
    if dtype.is_float:
        reals = stream.uniform(size, -1, 1) * stream.choice((1e-3, 1, 1, 30, 1e4))
        tensor["values"] = reals.tolist()
        if size and not stream.integer(0, 2):
            tensor["values"][0] = stream.choice((float("nan"), float("inf"), 0.0, -0.0))
    else:
        reach = stream.choice((3, 100, 2**31))
        low, high = max(int(dtype.lowest), -reach), min(int(dtype.highest), reach)
        tensor["values"] = stream.integers(size, low, high).astype(dtype.storage).tolist()


def _change_node_attribute(entry, stream, case):
    place = stream.integer(0, len(entry["nodes"]) - 1)
    _change_attribute(entry["nodes"][place], stream, case.dag.nodes[place].case)


def _change_wiring(entry, stream, case):
    """A node reads another tensor, mostly one that is there by then."""
    names = [each["name"] for each in _tensors(entry)]
    node = stream.choice(entry["nodes"])
    earlier = names[: names.index(node["outputs"][0]["name"])]
    position = stream.integer(0, len(node["inputs"]) - 1)
    node["inputs"][position] = stream.choice(earlier if stream.integer(0, 7) else names)
    read = {name for each in entry["nodes"] for name in each["inputs"]}
    entry["inputs"] = [each for each in entry["inputs"] if each["name"] in read] or entry["inputs"]


def _change_outputs(entry, stream, case):
    made = [each["name"] for node in entry["nodes"] for each in node["outputs"]]
    entry["outputs"] = [name for name in made if not stream.integer(0, 2)] or made


def _change_range(entry, stream, case):
    tensor, reach = stream.choice(entry["inputs"]), stream.choice((0, 1e-3, 1, 3, 100, 1e4, 1e30))
    tensor["range"] = [stream.choice((-reach, 0, reach / 2)), reach]


def _change_invocations(entry, stream, case):
    entry["invocations"] = stream.integer(1, 3)


def _tensors(entry):
    calls = entry.get("nodes", [entry])
    return [*entry["inputs"], *(each for call in calls for each in call.get("outputs", ()))]


def _any_tensor(entry, stream):
    return stream.choice(_tensors(entry))


def _drawn(schema, old, stream, names):
    if "enum" in schema:
        return stream.choice(schema["enum"])
    if isinstance(schema["type"], list):
        schema = schema | {"type": "array" if isinstance(old, list) else "number"}
    if schema["type"] == "array":
        if old and stream.integer(0, 3):
            at = stream.integer(0, len(old) - 1)
            return [*old[:at], _drawn(schema["items"], old[at], stream, names), *old[at + 1 :]]
        count = min(max(stream.integer(0, 4), schema["minItems"]), schema["maxItems"])
        return [_drawn(schema["items"], None, stream, names) for _ in range(count)]
    choices = {
        "boolean": (False, True),
        "integer": (-7, -2, -1, 0, 0, 1, 1, 2, 2, 3, 4, 9, 300, 2**31 - 1),
        "number": (-2.5, 0.0, 1e-6, 0.1, 0.75, 1.0, 1.7, 3.0, 1e6),
        "string": names,
    }
    return stream.choice(choices[schema["type"]])


_CHANGES = (
    *[_change_length, _change_attribute] * 3,
    *[_change_quantization, _change_binding, _give_values] * 2,
    _change_rank,
    _change_type,
    _change_tensor_type,
    _drop_quantization,
    _change_count,
    _change_data,
)
_GRAPH_CHANGES = (
    *[_change_length, _change_node_attribute, _change_wiring, _change_range] * 2,
    *[_change_quantization, _drop_quantization, _change_binding, _give_values],
    *[_change_rank, _change_type, _change_tensor_type, _change_outputs, _change_invocations],
)


def main() -> int:
    parser = Parser(description=__doc__)
    parser.add_argument("--op", type=names_of("operator"), required=True, metavar="LIST")
    parser.add_argument("--count", type=int, default=300, help="calls of each operator")
    parser.add_argument("--seed", type=int, default=42)
    add_jobs(parser)
    arguments = parser.parse_args()
    ops = operator_names() if arguments.op == ["all"] else arguments.op
    entries = (e for op in ops for e in varied_entries(op, arguments.count, arguments.seed))
    totals, problems = defaultdict(Counter), defaultdict(list)
    task = partial(problem_with, arguments.seed)
    for entry, result in LocalExecutor(arguments.jobs).map(task, entries, 60):
        status, said = ("crashed", result.reason) if isinstance(result, Lost) else result
        totals[entry["op"]][status] += 1
        if status not in ("rejected", "witnessed"):
            kind = re.sub(r"[\[\]\d.,e+-]+|nan|inf| ", "", said)[
                : 150 if status == "raised" else 60
            ]
            problems[entry["op"], status, kind].append((len(str(entry)), str(entry), said))
    for (_, status, _), found in sorted(problems.items()):
        _, entry, said = min(found)
        print(f"{status}, {len(found)} like {entry[:700]}\n    {said[:700]}")
    for op, counts in totals.items():
        print(f"{op}: {', '.join(f'{status} {count}' for status, count in counts.items())}")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
