"""The nodes within bodies, and a conditional, in each format."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.fault import Condition
from verif.core.graph import Graph, Value
from verif.core.tensor import TensorSpec
from verif.ops.control.bodies import Arithmetic
from verif.ops.kit.nodes.forms import Form, Obstacle, Recipe, onnx, tf, tflite, tosa, when
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import (
    BF16,
    BOOL,
    F16,
    F32,
    FLOATS,
    I8,
    I16,
    I32,
    I48,
    I64,
    INTEGERS,
    QI8,
    QI16,
    QU8,
    SIGNED,
)

Block = Callable[..., Sequence[Value]]
"""From a subgraph's writer and its inputs to its outputs."""
PLAIN_TYPES = (*FLOATS, BF16, *INTEGERS, I64, BOOL)
TYPES = (*PLAIN_TYPES, QI8, QU8, QI16)
_TOSA_TYPES = (*(dtype for dtype in TYPES if dtype is not I64), I48)
_ADD_VERSIONS = {F32: 1, F16: 6, I16: 5, I32: 1, I64: 4, QI8: 2, QU8: 1, QI16: 3}
_SUMMED: Mapping[str, Collection[DType]] = {
    "tf": PLAIN_TYPES,
    "tflite": _ADD_VERSIONS,
    "onnx": PLAIN_TYPES,
    "tosa": (*FLOATS, BF16, *SIGNED),
}
_TFLITE_ADD_RANK = 6
_TOSA_NESTING, _TOSA_LIST = 6, 64


@dataclass(frozen=True)
class OnValues(Arithmetic[Value]):
    write: Writer

    def add(self, left: Value, right: Value) -> Value:
        write, dtype = self.write, left.spec.dtype
        if write.format == "tf":
            return write("AddV2", left, right, output_arg="z")
        if write.format == "tflite":
            version = _ADD_VERSIONS[dtype]
            return write(
                "ADD", left, right, version=version, options="AddOptions", potScaleInt16=False
            )
        if write.format == "onnx":
            write.require_opset(14 if dtype in INTEGERS and dtype is not I32 else 13)
            return write("Add", left, right)
        if dtype in (I8, I16):
            total = write("ADD", *(write("CAST", each, result=I32) for each in (left, right)))
            return write("CAST", total, result=dtype)
        return write("ADD", left, right)


def is_below(write: Writer, counter: Value, limit: int) -> Value:
    bound = write.number(limit, counter)
    if write.format == "tosa":
        return write("GREATER", bound, counter, result=BOOL)
    return _comparison(write, "Less", counter, bound)


def is_zero(write: Writer, counter: Value) -> Value:
    return _comparison(write, "Equal", counter, write.number(0, counter))


def _comparison(write: Writer, op: str, left: Value, right: Value) -> Value:
    if write.format == "tf":
        return write(op, left, right, result=BOOL, output_arg="z")
    return write(op if write.format == "onnx" else op.upper(), left, right, result=BOOL)


def negated(write: Writer, condition: Value) -> Value:
    if write.format == "tf":
        return write("LogicalNot", condition, T=None, output_arg="y")
    return write("Not" if write.format == "onnx" else "LOGICAL_NOT", condition)


def onnx_subgraph(write: Writer, inputs: Sequence[Value], block: Block) -> Graph:
    """Each output has a node of its own, as exporters write it."""

    def with_own_outputs(inner: Writer, *values: Value) -> list[Value]:
        results, outputs = block(inner, *values), list[Value]()
        made = {value for node in inner.graph.nodes for value in node.outputs}
        for value in results:
            is_own = value in made and value not in outputs
            outputs.append(value if is_own else inner("Identity", value))
        return outputs

    write.require_opset(16 if write.case.dtype is BF16 else 13)
    return write.subgraph(inputs, with_own_outputs)


def conditional(
    write: Writer,
    condition: Value,
    values: Sequence[Value],
    then_block: Block,
    else_block: Block,
    results: Sequence[TensorSpec],
    stateless: bool = True,
) -> list[Value]:
    if write.format == "onnx":  # Its branches have no inputs, and read the values around them.

        def capturing(block: Block) -> Graph:
            return onnx_subgraph(write, [], lambda inner: block(inner, *values))

        first, second = capturing(then_block), capturing(else_block)
        return write.several(
            "If", condition, results=results, then_branch=first, else_branch=second
        )
    first, second = write.subgraph(values, then_block), write.subgraph(values, else_block)
    inputs = (condition, *values)
    if write.format == "tosa":
        return write.several(
            "COND_IF", *inputs, results=results, then_graph=first, else_graph=second
        )
    if write.format == "tflite":
        return write.several(
            "IF",
            *inputs,
            results=results,
            options="IfOptions",
            thenSubgraphIndex=first,
            elseSubgraphIndex=second,
        )
    return write.several(
        "StatelessIf" if stateless else "If",
        *inputs,
        results=results,
        T=None,
        Tcond=BOOL,
        Tin=values,
        Tout=first.outputs,
        then_branch=first,
        else_branch=second,
        output_shapes=results,
    )


def without_sums(format_name: str, computes: Condition) -> Obstacle:
    def reason(case: Case) -> str | None:
        if not computes(case):
            return None
        if case.dtype not in _SUMMED[format_name]:
            return f"the format has no node that adds {case.dtype}"
        if case.dtype is QI16 and case.outputs[-1].stored_zero:
            return "TFLite's 16-bit ADD needs a zero point of 0"
        if format_name == "tflite" and any(len(s.shape) > _TFLITE_ADD_RANK for s in case.operands):
            return f"TFLite's ADD stops at rank {_TFLITE_ADD_RANK}"
        return None

    return reason


def subgraph_forms(
    recipe: Recipe,
    names: Mapping[str, Sequence[str]],
    computes: Condition,
    nesting: Callable[[Case], int],
) -> dict[str, Form]:
    """By format, for an operator whose first operand steers it."""
    forms = (
        tf(recipe, PLAIN_TYPES).unless(
            when(lambda case: case.operands[0].shape, "TensorFlow's condition is a scalar")
        ),
        tflite(recipe, dict.fromkeys(TYPES, 1)),
        onnx(recipe, TYPES),
        tosa(recipe, _TOSA_TYPES).unless(
            when(
                lambda case: nesting(case) > _TOSA_NESTING,
                f"TOSA's level 8K nests subgraphs {_TOSA_NESTING} deep",
            ),
            when(
                lambda case: len(case.operands) > _TOSA_LIST,
                f"TOSA's level 8K stops at lists of {_TOSA_LIST} tensors",
            ),
        ),
    )
    return {
        form.format: form.named(*names[form.format]).unless(without_sums(form.format, computes))
        for form in forms
    }
