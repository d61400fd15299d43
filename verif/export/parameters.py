"""A case as named lists of integers, reals or texts, for devices that parse no JSON."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from verif.core.answer import Answer
from verif.core.case import Case, output_name
from verif.core.dag import Dag
from verif.core.tensor import TensorSpec
from verif.export.layout import LeftOut
from verif.ops import is_known, operator_named, typed
from verif.suite.case_file import operand_names
from verif.suite.dag_entry import tensor_names
from verif.suite.read import StoredCase

Kind = Literal["int", "real", "text"]
NO_STATISTICS = "the tests of variance and bias are not exported: only `check` applies them"


class Parameter(NamedTuple):
    name: str
    """Only the case's own attributes have no dot."""
    kind: Kind
    values: Sequence[Any]
    """Texts are UTF-8 bytes, and foreign."""


def exported_answers(stored: StoredCase, formats: tuple[str, ...]) -> list[Answer]:
    """Those by which `check` judges the case, given the same `--format`."""
    return stored.answers(formats[0] if formats else None)


def notes_on(answers: Sequence[Answer]) -> list[str]:
    """For a layout that holds intervals, and nothing more of an answer."""
    has_statistics = any(each.statistics for answer in answers for each in answer.outputs)
    return [NO_STATISTICS] * has_statistics


def expectation(case: Case, formats: tuple[str, ...]) -> str:
    """A refusal is only advised wherever `check` does not fail a device that runs the model."""
    if not case.expects_refusal:
        return "result"
    is_demanded = case.must_be_refused(formats[0] if formats else None)
    return "refusal" if is_demanded and not case.advisory else "advisory"


def case_parameters(case: Case) -> list[Parameter]:
    return [parameter(name, value) for name, value in _entries(case)]


def _entries(case: Case) -> Iterator[tuple[str, Any]]:
    if case.invocations > 1:
        yield "case.invocations", case.invocations
    for name, spec in zip(operand_names(case), case.operands, strict=True):
        yield from _tensor_entries(name, spec)
    for index, spec in enumerate(case.outputs):
        yield from _tensor_entries(output_name(index), spec)
    yield from _attribute_entries(case)
    yield from _graph_entries(case, case.dag) if case.dag else _derived_entries(case)


def _graph_entries(case: Case, dag: Dag) -> Iterator[tuple[str, Any]]:
    names = tensor_names(dag, operand_names(case))
    yield "graph.nodes", len(dag.nodes)
    yield "graph.outputs", tuple(names[tensor] for tensor in dag.outputs)
    for place, (node, results) in enumerate(dag.with_results()):
        entries = [
            ("case.op", node.case.op),
            ("case.operands", tuple(names[tensor] for tensor in node.inputs)),
            ("case.results", tuple(names[tensor] for tensor in results)),
            *_attribute_entries(node.case),
            # Such integers as a padding would hold for only one of the invocations.
            *(() if case.changes_lengths else _derived_entries(node.case)),
        ]
        yield from ((f"node_{place}.{name}", value) for name, value in entries)
        for tensor, spec in zip(results, node.case.outputs, strict=True):
            yield from _tensor_entries(names[tensor], spec)


def _attribute_entries(case: Case) -> Iterator[tuple[str, Any]]:
    for name, value in case.attributes.stated.items():
        yield name, value
        if isinstance(value, tuple) and any(isinstance(row, tuple) for row in value):
            yield f"{name}.lengths", tuple(len(_flat(row)) for row in value)


def _derived_entries(case: Case) -> Iterator[tuple[str, Any]]:
    if is_known(case.op):
        yield from operator_named(case.op).integer_parameters(typed(case)).items()


def _tensor_entries(name: str, spec: TensorSpec) -> Iterator[tuple[str, Any]]:
    yield f"{name}.dtype", spec.dtype
    yield f"{name}.shape", spec.shape
    if quantization := spec.quantization:
        yield f"{name}.zero_point", tuple(map(int, quantization.zero_point))
        yield f"{name}.scale", tuple(map(float, quantization.scale))
        if quantization.axis is not None:
            yield f"{name}.axis", int(quantization.axis)
        if quantization.block_size:
            yield f"{name}.block_size", int(quantization.block_size)


def parameter(name: str, value: Any) -> Parameter:
    items = _flat(value)
    if any(isinstance(item, str) for item in items):
        return Parameter(name, "text", [text_bytes(str(item)) for item in items])
    if any(isinstance(item, int) and not -(2**63) <= item < 2**63 for item in items):
        raise LeftOut("a parameter needs more than 64 bits")
    if any(isinstance(item, float) for item in items):
        return Parameter(name, "real", list(map(float, items)))
    return Parameter(name, "int", list(map(int, items)))


def text_bytes(text: str) -> bytes:
    return text.encode(errors="replace")


def _flat(value: Any) -> list[Any]:
    return [item for row in value for item in _flat(row)] if isinstance(value, tuple) else [value]
