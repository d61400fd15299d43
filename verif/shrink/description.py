"""A case and its failure in words, for the terminal and for the head of the script."""

from collections.abc import Iterator, Sequence

import numpy as np

from verif.check.compare import split_unknown
from verif.check.judge import stored_form
from verif.core.case import Case
from verif.core.dag import Dag
from verif.core.dtypes import Array, DType
from verif.core.errors import one_line
from verif.core.tensor import TensorSpec, shape_name
from verif.core.toml_text import value_text
from verif.shrink.bench import Trial
from verif.suite.case_file import operand_names
from verif.suite.dag_entry import tensor_names

_SHOWN = 32
_TENSORS = 6
_GRAPH_OPERANDS = 24


def call_lines(trial: Trial, with_values: bool) -> Iterator[str]:
    case = trial.case
    if case.attributes.stated:
        yield one_line(", ".join(_attributes(case)))
    if case.invocations > 1:
        yield f"{case.invocations} invocations of one loaded model, with their tensors in turn"
    operands = zip(operand_names(case), case.operands, trial.stored.operands(), strict=True)
    lines = [
        f"{name}: {_declaration(spec)}" + f" = {_listed(values, spec.dtype)}" * with_values
        for name, spec, values in operands
    ]
    yield from _first(lines, _GRAPH_OPERANDS if case.dag and with_values else _TENSORS)
    if case.dag:
        yield from _node_lines(case.dag, operand_names(case))
    yield from _first(
        [f"output_{at}: {_declaration(spec)}" for at, spec in enumerate(case.outputs)]
    )


def failure_lines(trial: Trial) -> Iterator[str]:
    verdict = trial.verdict
    yield one_line(verdict.message, 400)
    yield from (f"  {one_line(line)}" for line in verdict.printed[:4])


def comparison_lines(trial: Trial, expected: Sequence[Array]) -> Iterator[str]:
    """Expected against actual. A case that must be refused has no expected values."""
    case, outcome = trial.case, trial.outcome
    if not expected:
        yield f"expected: a refusal, since {one_line(case.rule)}"
    wrong = [mismatch.output for mismatch in trial.verdict.mismatches] or range(len(expected))
    actual = outcome if isinstance(outcome, Sequence) else []
    for index in wrong[:3]:
        spec = case.outputs[index]
        yield f"output_{index} expected: {_listed(expected[index], spec.dtype)}"
        if index < len(actual):
            got = stored_form(actual[index], spec)
            yield f"output_{index} actual:   {_listed(got, spec.dtype)}"
        else:
            yield f"output_{index} actual:   none"


def _node_lines(dag: Dag, operands: Sequence[str]) -> Iterator[str]:
    names = tensor_names(dag, operands)
    for node, results in dag.with_results():
        arguments = ", ".join([*(names[each] for each in node.inputs), *_attributes(node.case)])
        call = f"{', '.join(names[each] for each in results)} = {node.case.op}({arguments})"
        yield one_line(f"{call}: {'; '.join(map(_declaration, node.case.outputs))}", 600)
    yield f"outputs: {', '.join(names[each] for each in dag.outputs)}"


def _attributes(case: Case) -> list[str]:
    return [f"{name} = {value_text(each)}" for name, each in case.attributes.stated.items()]


def _first(lines: list[str], most: int = _TENSORS) -> list[str]:
    return (
        lines if len(lines) <= most else [*lines[: most - 1], f"and {len(lines) - most + 1} more"]
    )


def _declaration(spec: TensorSpec) -> str:
    words = [f"{spec.dtype} {shape_name(spec.shape)}"]
    if spec.dynamic:
        words.append(f"dynamic axes {list(spec.dynamic)}")
    if quantization := spec.quantization:
        scale = _listed(np.squeeze(quantization.scale).astype(np.float32), DType.F32)
        words += [
            f"scale {scale}",
            f"zero point {_listed(np.squeeze(quantization.zero_point), DType.I32)}",
        ]
    return ", ".join(words)


def _listed(values: Array, dtype: DType) -> str:
    values, unknown = split_unknown(values)
    if dtype.is_encoded and values.dtype == dtype.storage:
        values = dtype.to_real(values).astype(np.float32)
    if unknown is not None and unknown.any():
        values = np.where(unknown, "x", values.astype(str))
    text = np.array2string(
        np.asarray(values), separator=", ", threshold=_SHOWN, edgeitems=2, formatter={"all": str}
    )
    return one_line(text, 600)
