"""Putting the script together from the parts in this package.

In a part, `$name` is replaced, and the lines from `#if a b` to `#else` or `#end` stay only if one
of the named conditions holds.
"""

import json
import pprint
import textwrap
from collections.abc import Collection, Iterator
from importlib.resources import files
from pathlib import Path
from string import Template

from verif.check.examination import Terms
from verif.core.case import Case, by_input_name, input_name, output_name
from verif.core.dtypes import Array, DType
from verif.core.errors import one_line
from verif.run.command import Command, filled_words
from verif.run.device import Device, PythonFunction
from verif.run.job import job_for
from verif.shrink.bench import Trial
from verif.shrink.description import call_lines, failure_lines
from verif.shrink.repro.bounds import Bounds, bounds_for, expected_values
from verif.shrink.repro.literals import (
    array_source,
    bytes_source,
    collection_source,
    comparable,
    operand_source,
)
from verif.shrink.repro.seal import sealed
from verif.suite.case_file import CASE_FILE, operand_names

_FILES = files(__package__)


def script_for(trial: Trial, device: Device, terms: Terms, timeout: float) -> str:
    case, stored = trial.case, trial.stored
    bounds, expected = bounds_for(trial, terms), expected_values(trial, terms)
    shown = [comparable(values, case.outputs[at].dtype) for at, values in enumerate(expected)]
    operands = zip(operand_names(case), case.operands, stored.operands(), strict=True)
    inputs: list[str] = []
    constants: list[str] = []
    for name, spec, values in operands:
        (constants if spec.constant else inputs).append(
            f'"{name}": {operand_source(values, spec.dtype)}'
        )
    statistics = list(_statistics(trial, terms))
    fields = {
        "summary": "\n".join(f"# {line}".rstrip() for line in _summary(trial, device)),
        "model": bytes_source(stored.model(terms.format)) if terms.format else "None",
        "inputs": collection_source("{", inputs, "}"),
        "invocations": _invocations(case),
        "constants": collection_source("{", constants, "}"),
        "expected": collection_source("[", list(map(array_source, shown)), "]"),
        "accepted": _accepted(bounds, shown),
        "native_types": repr(_native_types(case)),
        "statistics": collection_source("{", statistics, "}"),
        "output_count": str(len(case.invocation().outputs)),
        "elements": str(case.elements),
        "timeout": f"{timeout:g}",
        **_device_fields(trial, device),
    }
    conditions = _conditions(trial, device, terms, bounds)
    if statistics:
        conditions.add("statistics")
    if any("io.BytesIO" in source for source in fields.values()):
        conditions.add("packed_arrays")
    imports, _, fields["device"] = _filled(_part_for(device), conditions, fields).partition(
        "\n\n\n"
    )
    fields["imports"] = textwrap.indent(imports, "    ")
    return sealed(_filled("parts/script.txt", conditions, fields) + "\n\n")


def _part_for(device: Device) -> str:
    if isinstance(device, Command):
        return "parts/command.txt"
    if isinstance(device, PythonFunction):
        return "parts/function.txt"
    return f"runtimes/{device.name}.txt"


def _conditions(trial: Trial, device: Device, terms: Terms, bounds: Bounds) -> set[str]:
    case = trial.case
    specs = (*case.operands, *case.outputs)
    is_command = isinstance(device, Command)
    conditions = {
        "bf16": any(spec.dtype is DType.BF16 for spec in specs),
        "encoded": any(spec.dtype.is_encoded for spec in specs),
        "four_bits": any(spec.dtype.bits == 4 for spec in (*case.inputs, *case.outputs)),
        "copies_bytes": device.name.startswith(("onnxruntime", "openvino")),
        "i48": any(spec.dtype is DType.I48 for spec in (*case.inputs, *case.outputs)),
        "dynamic": any(spec.dynamic for spec in specs),
        "invocations": case.invocations > 1,
        "graph": case.dag,
        "model": terms.format,
        "illegal": case.expects_refusal,
        "may_run": case.advisory or not (terms.strict or case.must_be_refused(terms.format)),
        "signed_zeros": bounds.orders_zeros,
        "dies": trial.verdict.cause in ("crash", "timeout") and not is_command,
        "files": is_command or isinstance(device, PythonFunction),
    }
    return {name for name, holds in conditions.items() if holds}


def _summary(trial: Trial, device: Device) -> Iterator[str]:
    case = trial.case
    yield one_line(f"{case.op} in {case.dtype} on {device.name} {device.version() or ''}")
    yield from (f"  {line}" for line in call_lines(trial, with_values=True))
    if case.rule:
        yield f"The model breaks a rule: {one_line(case.rule)}"
    yield ""
    yield from failure_lines(trial)


def _invocations(case: Case) -> str:
    turns = []
    for names in case.in_turns([input_name(index) for index in range(len(case.inputs))]):
        feeds = [f'"{own}": INPUTS["{name}"]' for own, name in by_input_name(names).items()]
        turns.append(collection_source("{", feeds, "}"))
    return collection_source("[", turns, "]")


def _accepted(bounds: Bounds, expected: list[Array]) -> str:
    def end(values: Array, output: int) -> str:
        is_expected = values.tobytes() == expected[output].tobytes()
        return f"EXPECTED[{output}]" if is_expected else array_source(values)

    def pair(lower: str, upper: str) -> str:
        is_short = len(lower + upper) < 60
        return f"({lower}, {upper})" if is_short else collection_source("(", [lower, upper], ")")

    answers = []
    for name, ranges in bounds.answers.items():
        outputs = [
            collection_source("[", [pair(end(low, at), end(high, at)) for low, high in each], "]")
            for at, each in enumerate(ranges)
        ]
        answers.append(f"{json.dumps(name)}: {collection_source('[', outputs, ']')}")
    return collection_source("{", answers, "}")


def _native_types(case: Case) -> dict[str, str]:
    """For the inputs and outputs whose type NumPy lacks, its name in ml_dtypes."""
    types = {}
    for name, specs in ((input_name, case.inputs), (output_name, case.outputs)):
        for at, spec in enumerate(specs):
            if encoding := spec.dtype.element.encoding:
                types[name(at)] = encoding.name
            elif spec.dtype.bits == 4:
                types[name(at)] = "int4" if spec.dtype.lowest else "uint4"
    return types


def _statistics(trial: Trial, terms: Terms) -> Iterator[str]:
    """An answer that has them is its format's only one."""
    for answer in terms.answers(trial.stored):
        for at, expected in enumerate(answer.outputs):
            if limits := expected.statistics:
                arrays = array_source(limits.exact), array_source(limits.unit)
                items = [*arrays, repr(limits.variance), repr(limits.bias)]
                yield f"{at}: {collection_source('(', items, ')')}"


def _device_fields(trial: Trial, device: Device) -> dict[str, str]:
    if not isinstance(device, Command | PythonFunction):
        return {}
    job = job_for(trial.stored, device.format)
    document = json.loads(job.files[CASE_FILE])
    fields = {
        "folder": repr(device.folder),
        "format": repr(device.format),
        "model_file": repr(job.model_file),
        "case": pprint.pformat(document, width=100, compact=True, sort_dicts=False),
    }
    if isinstance(device, PythonFunction):
        return fields | {
            "target": repr(device.target),
            "operands": repr(operand_names(job.case)),
            "first_operands": repr(operand_names(job.case.invocation())),
        }
    # No word of a command can hold a NUL, so those mark the two folders.
    words = [
        word.replace("{", "{{")
        .replace("}", "}}")
        .replace("\0c", "{case}")
        .replace("\0o", "{output}")
        for word in filled_words(device.words, job, Path("\0c"), Path("\0o"))
    ]
    return fields | {
        "command": collection_source("[", list(map(repr, words)), "]"),
        "refusal_status": repr(device.refusal_status),
    }


def _filled(part: str, conditions: Collection[str], fields: dict[str, str]) -> str:
    kept, open_blocks = [], []
    for line in (_FILES / part).read_text(encoding="utf-8").splitlines():
        match line.split():
            case ["#if", *names]:
                open_blocks.append(any(name in conditions for name in names))
            case ["#else"]:
                open_blocks[-1] = not open_blocks[-1]
            case ["#end"]:
                open_blocks.pop()
            case _ if all(open_blocks):
                kept.append(line)
    return Template("\n".join(kept)).substitute(fields)
