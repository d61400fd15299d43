"""The operators that only move data: their shared tables, faults and inference."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from verif.core.answer import Expected
from verif.core.attributes import Attributes
from verif.core.call import REFUSAL, Call
from verif.core.case import NONCANONICAL, RUNTIME_PARAMETERS
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.rule import Rule
from verif.core.tensor import Quantization, Shape, TensorSpec
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.kit.movement.faults import FED_PARAMETER_REFUSED, Move, copying_faults, running
from verif.ops.kit.movement.flushing import tosa_flushing
from verif.ops.kit.movement.nodes import within_tflite_quantization
from verif.ops.kit.nodes.forms import Form
from verif.ops.kit.operands import Operand, unknown_lengths, with_quantization
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import CLASSIC
from verif.ops.kit.types import BF16, BOOL, F16, F32, FP8, I8, I16, I32, I64, QI8, QI16, QU8, U8

TYPES = (F32, F16, BF16, I8, I16, I32, U8, BOOL, QI8, QU8, QI16)
TOSA_TYPES = (*TYPES, *FP8)
"""Of TOSA's operators of data layout."""
INDEX_TYPES = (I32, I64)
_REFUSED_TYPES = (F32, QI8)


class Feedable(Attributes):
    """Of an operator whose models can take integer attributes at run time."""

    fed: tuple[str, ...] | None = None
    """The attributes that the models take as further inputs, in this order."""

    @property
    def run_time_inputs(self) -> tuple[str, ...]:
        return self.fed or ()


@dataclass(frozen=True)
class Refused:
    """Calls that break a rule. One without outputs declares an output like its first operand."""

    rule: Rule
    call: Call
    """Comes in every type, unless the rule is advisory."""
    also: Sequence[Call] = ()
    """These come in two types."""


@dataclass(frozen=True, kw_only=True)
class Tables:
    """Calls in f32, as `call_of` makes them, and the types in which each kind is tested."""

    directed: Mapping[str, Sequence[Call]]
    """By tag; each comes in every type. One should pass 2^16 elements and 2^8 rows."""
    edges: Call
    """Comes in every type with extremes, special values and outermost zero points."""
    classic: Callable[[Shape], Iterable[Call]]
    """The calls for one of Arm's shapes."""
    classic_types: Collection[DType] = (F32,)
    sweep: Callable[[], Iterable[Call]] = tuple
    """Attribute values in combination."""
    sweep_types: Collection[DType] = (F32, QI8)
    further: Callable[[Operator], Iterable[Call]] = lambda operator: ()
    """Calls that have their types and tags."""
    refusals: Sequence[Refused] = ()
    random: Callable[[Stream], Iterable[Call]]

    def calls(self, operator: Operator) -> Iterator[Call]:
        for shape in CLASSIC:
            yield from in_types(operator, self.classic(shape), self.classic_types, "classic")
        for tag, calls in self.directed.items():
            yield from in_types(operator, calls, operator.types, "directed", tag)
        for call in in_types(operator, [self.edges], operator.types, "directed"):
            yield from value_edges(call)
        yield from in_types(operator, self.sweep(), self.sweep_types, "sweep")
        yield from self.further(operator)
        for row in self.refusals:
            types = _REFUSED_TYPES if row.rule.advisory else operator.types
            yield from in_types(operator, [_refusal(row.call, row.rule)], types, REFUSAL)
            others = (_refusal(call, row.rule) for call in row.also)
            yield from in_types(operator, others, _REFUSED_TYPES, REFUSAL)

    def random_calls(self, operator: Operator, stream: Stream) -> Iterator[Call]:
        return in_types(operator, self.random(stream), operator.types)


def movement(
    name: str,
    move: Move,
    shapes: Callable[[Call], Sequence[Shape]],
    forms: Sequence[Form],
    tables: Tables,
    *,
    operands: Sequence[Operand] = (Operand("data"),),
    parameters: Sequence[str] = (),
    is_noncanonical: Callable[[Call], object] = lambda call: False,
    **own: Any,
) -> Operator:
    """`own` extends the operator.

    `shapes` gives those of the outputs, or raises for an illegal call. `parameters` are the
    attributes that can be fed. A call is noncanonical if TensorFlow's converter drops it, or
    spells its attributes otherwise.
    """
    correct = running(move)

    def infer(call: Call) -> Sequence[TensorSpec]:
        outputs = [call.output(shape) for shape in shapes(call)]
        return unknown_lengths(outputs) if _is_dynamic(call) else outputs

    operator = copying(name, move, infer, forms, tables.calls).extended(
        operands=operands,
        parameters=dict.fromkeys(parameters, INDEX_TYPES),
        random_calls=tables.random_calls,
        tags=lambda call: (*form_tags(call), *[NONCANONICAL] * bool(is_noncanonical(call))),
        rules=[row.rule for row in tables.refusals],
        faults=[common.address_of_16_bits(correct), common.element_counter_of_16_bits(correct)],
    )
    return operator.extended(faults=[FED_PARAMETER_REFUSED] if parameters else []).extended(**own)


def copying(
    name: str,
    move: Move,
    infer: Callable[[Call], Sequence[TensorSpec]],
    forms: Sequence[Form],
    calls: Callable[[Operator], Iterable[Call]],
) -> Operator:
    """The part of `movement` that suits an operator with its own inference and tables."""
    correct = running(move)
    return Operator(
        name=name,
        operands=[Operand("data")],
        infer=infer,
        reference=lambda case, values: [Expected(np.array(x)) for x in correct(case, values)],
        response=RISING,
        format_answers=[tosa_flushing(correct)],
        forms=within_tflite_quantization(forms),
        calls=calls,
        faults=copying_faults(correct),
    )


def value_edges(call: Call) -> Iterator[Call]:
    """The call again with the type's extremes, special values and outermost zero points."""
    dtype = call.dtype
    if dtype is not BOOL:
        yield call.but(data="extremes").tagged("extremes")
    if dtype.is_float:
        yield call.but(data="special").tagged("special")
    if dtype in (QI8, QU8):
        for word, end in (("lowest", dtype.lowest), ("highest", dtype.highest)):
            shifted = with_quantization(call, Quantization((0.25,), (int(end),)))
            yield shifted.variant(f"zeropoint_{word}").tagged("zero_point")


def keeps_static_shape(call: Call) -> bool:
    """Whether the one operand has the output's shape, and the models state that."""
    data, *others = call.operands
    return not (others or data.dynamic) and data.shape == call.outputs[0].shape


def in_types(
    operator: Operator, calls: Iterable[Call], types: Collection[DType], *tags: str
) -> Iterator[Call]:
    """Calls in f32, tagged, in each of these types that the operator has."""
    for call in calls:
        tagged = call.but(tags=(*tags, *form_tags(call), *call.tags))
        yield from (tagged.in_type(dtype) for dtype in operator.types if dtype in types)


def _refusal(call: Call, rule: Rule) -> Call:
    """Only TOSA needs the outputs' lengths. Elsewhere they would be a second reason to refuse."""
    outputs = call.outputs or (replace(call.operands[0], dtype=F32, dynamic=(), constant=False),)
    if _is_dynamic(call) or "tosa" not in rule.formats:
        outputs = unknown_lengths(outputs)
    return call.breaking(rule, outputs=outputs, tags=call.tags)


def _is_dynamic(call: Call) -> bool:
    return bool(call.parameters) or any(spec.dynamic for spec in call.operands)


def form_tags(call: Call) -> list[str]:
    return ["dynamic"] * _is_dynamic(call) + [RUNTIME_PARAMETERS] * bool(call.parameters)


def fed_tags(call: Call) -> list[str]:
    """As `form_tags`, for an operator whose `dynamic` stands only for unknown input lengths."""
    fed = ["fed", RUNTIME_PARAMETERS] * bool(call.parameters)
    return fed + ["dynamic"] * bool(call.operands[0].dynamic)
