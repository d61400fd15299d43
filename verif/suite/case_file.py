"""A case as the files of its folder, and back."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np

from verif.core.answer import Answer, Computation, Expected, Interval, Statistics
from verif.core.attributes import Untyped
from verif.core.case import Case, input_name, output_name
from verif.core.dtypes import Array, Arrays, DType
from verif.core.formats import FORMATS, MODEL_FILES
from verif.core.rule import Rule
from verif.core.selection import SMOKE_TAG
from verif.core.tensor import Shape, TensorSpec
from verif.suite import npy, schema
from verif.suite.dag_entry import dag_entry, with_parsed_dag
from verif.suite.schema import FORMAT_VERSION, Document
from verif.suite.source_model import origin_entry, parse_origin
from verif.suite.tensor_entry import frozen, parse_spec, spec_entry

CASE_FILE = "case.json"
Load = Callable[[str, Shape, np.dtype[Any]], Array]
"""Reads one of the case's files, which must have that shape and type."""
_FLOAT64 = np.dtype("<f8")


def case_files(
    case: Case,
    operands: Arrays,
    answers: Sequence[Answer],
    models: Mapping[str, bytes],
    no_model: Mapping[str, str],
    defaults: Mapping[str, Any] | None = None,
    tosa_profiles: Sequence[str] | None = None,
) -> dict[str, bytes]:
    """Every file of the case's folder, by name."""
    files = {MODEL_FILES[name]: model for name, model in models.items()}
    inputs: list[Document] = []
    constants: list[Document] = []
    named = zip(operand_names(case), case.operands, operands, strict=True)
    for position, (name, spec, values) in enumerate(named):
        files[f"{name}.npy"] = npy.dump(values)
        entry = _tensor_entry(name, f"{name}.npy", spec)
        if spec.constant:
            constants.append(entry | {"position": position})
        else:
            inputs.append(entry)

    stored = list(zip(answers, _store_answers(answers, files), strict=True))
    tolerated = [entry for answer, entry in stored if answer.is_tolerated]
    demanded_by = [name for name in models if case.must_be_refused(name)]
    document: Document = {
        "format_version": FORMAT_VERSION,
        "id": case.id,
        "op": case.op,
        "dtype": case.dtype,
        "attributes": case.attributes.stated,
        **({"defaults": dict(defaults)} if defaults else {}),
        "tags": [tag for tag in case.tags if tag != SMOKE_TAG],
        **({"nodes": list(map(origin_entry, case.origins))} if case.origins else {}),
        "data": case.data,
        "expect": "refusal" if case.expects_refusal else "result",
        **({"rule": case.rule.text, "demanded_by": demanded_by} if case.rule else {}),
        **({"advisory": True} if case.advisory else {}),
        **({"invocations": case.invocations} if case.invocations > 1 else {}),
        "inputs": inputs,
        **({"constants": constants} if constants else {}),
        "outputs": [
            _tensor_entry(output_name(index), f"expected_{index}.npy" if answers else None, spec)
            for index, spec in enumerate(case.outputs)
        ],
        **({"graph": dag_entry(case.dag, operand_names(case))} if case.dag else {}),
        "answers": [entry for answer, entry in stored if not answer.is_tolerated],
        **({"tolerated_answers": tolerated} if tolerated else {}),
        "models": {name: MODEL_FILES[name] for name in models},
        "no_model": dict(no_model),
        **({} if tosa_profiles is None else {"tosa_profiles": tosa_profiles}),
    }
    files[CASE_FILE] = schema.dump("case", document)
    return files


def parse_case(document: Document) -> Case:
    entries = operand_entries(document)
    case: Case = Case(
        id=document["id"],
        op=document["op"],
        dtype=DType(document["dtype"]),
        operands=tuple(map(parse_spec, entries)),
        outputs=tuple(map(parse_spec, document["outputs"])),
        attributes=Untyped({key: frozen(each) for key, each in document["attributes"].items()}),
        tags=tuple(document["tags"]),
        data=document["data"],
        origins=tuple(map(parse_origin, document.get("nodes", ()))),
        rule=_parse_rule(document) if "rule" in document else None,
        invocations=int(document.get("invocations", 1)),
    )
    if "graph" not in document:
        return case
    return with_parsed_dag(case, document["graph"], [each["name"] for each in entries])


def parse_defaults(document: Document) -> dict[str, Any]:
    return {key: frozen(value) for key, value in document.get("defaults", {}).items()}


def operand_names(case: Case) -> list[str]:
    inputs, constants = map(input_name, count()), (f"constant_{index}" for index in count())
    return [next(constants if spec.constant else inputs) for spec in case.operands]


def operand_entries(document: Document) -> list[Document]:
    """The inputs and constants, in the operator's order."""
    entries = list(document["inputs"])
    for entry in document.get("constants", ()):
        entries.insert(min(int(entry["position"]), len(entries)), entry)
    return entries


def parse_answer(entry: Document, specs: Sequence[TensorSpec], load: Load) -> Answer:
    pairs = zip(entry["outputs"], specs, strict=True)
    outputs = tuple(_parse_expected(output, spec, load) for output, spec in pairs)
    computation = Computation(entry["computation"]) if "computation" in entry else None
    return Answer(
        entry["name"],
        entry["source"],
        tuple(entry["formats"]),
        outputs,
        computation,
        is_other_reading=entry.get("other_reading", False),
    )


def _parse_expected(output: Document, spec: TensorSpec, load: Load) -> Expected:
    def stored(file: str) -> Array:
        return load(file, spec.shape, spec.dtype.storage)

    intervals = (Interval(stored(i["lower"]), stored(i["upper"])) for i in output["intervals"])
    statistics = None
    if given := output.get("statistics"):
        exact, unit = (load(given[key], spec.shape, _FLOAT64) for key in ("exact", "unit"))
        statistics = Statistics(exact, unit, given["variance"], given.get("bias"))
    return Expected(stored(output["file"]), tuple(intervals), statistics)


def _store_answers(answers: Sequence[Answer], files: dict[str, bytes]) -> list[Document]:
    """Add the answers' arrays to `files`. Equal arrays share a file."""
    names: dict[bytes, str] = {}
    for index, expected in enumerate(answers[0].outputs if answers else ()):
        files[f"expected_{index}.npy"] = npy.dump(expected.values)

    def store(name: str, values: Array) -> str:
        content = files.get(name) or npy.dump(values)
        name = names.setdefault(content, name)
        files[name] = content
        return name

    def store_output(prefix: str, index: int, expected: Expected) -> Document:
        file = store(f"{prefix}expected_{index}.npy", expected.values)
        intervals = [
            {
                side: store(f"{prefix}{side}_{index}{f'_{rank}' if rank else ''}.npy", limit)
                for side, limit in interval._asdict().items()
            }
            for rank, interval in enumerate(expected.intervals)
        ]
        # Each primary output keeps its own file, even when two are equal.
        entry: Document = {"file": file if prefix else f"expected_{index}.npy"}
        entry["intervals"] = intervals
        if statistics := expected.statistics:
            entry["statistics"] = {
                "exact": store(f"{prefix}exact_{index}.npy", statistics.exact),
                "unit": store(f"{prefix}unit_{index}.npy", statistics.unit),
                "variance": statistics.variance,
                **({} if statistics.bias is None else {"bias": statistics.bias}),
            }
        return entry

    return [
        {
            "name": answer.name,
            "source": answer.source,
            "formats": answer.formats,
            **({"computation": answer.computation} if answer.computation else {}),
            **({"other_reading": True} if answer.is_other_reading else {}),
            "outputs": [
                store_output(f"{answer.name}_" if rank else "", index, expected)
                for index, expected in enumerate(answer.outputs)
            ],
        }
        for rank, answer in enumerate(answers)
    ]


def _tensor_entry(name: str, file: str | None, spec: TensorSpec) -> Document:
    return {"name": name, "file": file, **spec_entry(spec)}


def _parse_rule(document: Document) -> Rule:
    demanded_by = tuple(document.get("demanded_by", FORMATS))
    return Rule(document["rule"], demanded_by=demanded_by, advisory="advisory" in document)
