"""Everything that an operator supplies, and how a call of it becomes a case."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, cast

import numpy as np

from verif.core.answer import PRIMARY, Answer, Computation
from verif.core.attributes import Attributes, NoAttributes
from verif.core.call import Call
from verif.core.case import INVOCATIONS, RUNTIME_PARAMETERS, Case
from verif.core.data import Stream, fill_operands
from verif.core.defect import Defect
from verif.core.dtypes import Arrays, DType
from verif.core.errors import InputError, VerifError, require_known
from verif.core.fault import Exemption, Fault
from verif.core.formats import FORMATS
from verif.core.graph import Graph
from verif.core.rule import Rule, require
from verif.core.tensor import TensorSpec, shape_name
from verif.ops.kit.answers import FormatAnswer, Reference, ToleratedAnswer
from verif.ops.kit.arithmetic.response import Response
from verif.ops.kit.calls import usual_words
from verif.ops.kit.faults import acceptance_faults
from verif.ops.kit.nodes import forms as models
from verif.ops.kit.nodes.outline import outline
from verif.ops.kit.nodes.reading import Reader
from verif.ops.kit.operands import (
    Operand,
    matched,
    or_else,
    require_within_limits,
    shared_quantization,
)

_LISTS = (
    "forms",
    "readers",
    "format_answers",
    "tolerated_answers",
    "rules",
    "faults",
    "exemptions",
    "defects",
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Operator:
    name: str

    # What a legal call is. `infer`, `calibrate` and `check_values` raise `IllegalCall`.
    operands: Sequence[Operand]
    attributes: type[Attributes] | tuple[type[Attributes], ...] = NoAttributes
    """Several, if formats state the operator in ways that share no meaning."""
    parameters: Mapping[str, Sequence[DType]] = field(default_factory=dict)
    """The attributes that models can take at run time, with their types, the usual one first."""
    freely_quantized: Collection[str] = ()
    """The operands, or `output`, that may have scales along an axis, or in a plain integer type."""
    infer: Callable[[Call], Sequence[TensorSpec]]
    """The outputs' types and shapes. The call's quantization may still be open."""
    calibrate: Callable[[Call], Call] = shared_quantization
    """Chooses the quantization that a call with its outputs leaves open, and checks the rest."""
    check_values: Callable[[Case, Arrays], None] = lambda case, operands: None
    """Rejects operands for which no result is defined, such as an index out of range."""
    keeps_state: bool = False
    """Whether a call may have several invocations.

    `infer`, `calibrate`, `words` and the forms then get one of them, which has the tag
    `invocations`. The rest get the whole case.
    """

    # Its results.
    reference: Reference
    """The primary answer."""
    computation: Computation | Callable[[Case], Computation] = Computation.MOVED
    """Apart from any change of quantization."""
    format_answers: Sequence[FormatAnswer] = ()
    tolerated_answers: Sequence[ToleratedAnswer] = ()
    response: Response | None = None
    """How far inexact operands move the results. Without it, a graph gives it only exact ones."""
    integer_parameters: Callable[[Case], Mapping[str, int | tuple[int, ...]]] = lambda case: {}
    """What hardware would be programmed with, beyond the attributes. Each name has a dot."""

    # Its models.
    forms: Sequence[models.Form]
    """A case gets its format's first form that has its type and no obstacle."""
    readers: Sequence[Reader] = ()
    """From the nodes of users' models to calls. A form that is one plain node brings its own."""
    meant_for: Callable[[Call], Collection[str]] = lambda call: FORMATS
    """The formats in which a legal call has its meaning: an attribute can be one format's."""

    # Its tests.
    calls: Callable[["Operator"], Iterable[Call]]
    random_calls: Callable[["Operator", Stream], Iterable[Call]] = lambda operator, stream: ()
    """Those for one shape drawn from the stream."""
    fill: Callable[[Case, Stream], Arrays] = fill_operands
    """Values for the case's tensors. The usual pattern must suit any legal call."""
    words: Callable[[Call], Iterable[str]] = usual_words
    """Of the id, between the type and the call's label. Empty ones are left out."""
    tags: Callable[[Call], Iterable[str]] = lambda call: ()
    """Those that follow from a legal call itself."""
    rules: Sequence[Rule] = ()
    """Those that name a fault."""
    faults: Sequence[Fault] = ()
    """A later one replaces an earlier one of its name."""
    exemptions: Sequence[Exemption] = ()
    """Of generic faults that cannot be wrong here."""
    defects: Sequence[Defect] = ()

    def extended(self, **changes: Any) -> "Operator":
        """Lists of forms, answers, rules, faults and so on grow. Other fields are replaced."""
        for key in changes.keys() & _LISTS:
            changes[key] = (*getattr(self, key), *changes[key])
        return replace(self, **changes)

    @cached_property
    def types(self) -> list[DType]:
        return models.types_of(self.forms)

    @cached_property
    def catalogue(self) -> list[Fault]:
        """The faults that its types and formats can have, with their exemptions."""
        faults = {fault.name: fault for fault in (*self.faults, *acceptance_faults(self.rules))}
        cells = [(dtype, form.format) for dtype in self.types for form in self.forms]
        possible = [name for name, f in faults.items() if not all(f.exemption(*c) for c in cells)]
        for exemption in self.exemptions:
            for name in exemption.faults:
                require_known(f"exempt fault of {self.name}", name, faults)
                exemptions = (*faults[name].exemptions, exemption)
                faults[name] = replace(faults[name], exemptions=exemptions)
        return [faults[name] for name in possible]

    def names_in(self, format_name: str) -> list[str]:
        """What the format calls the operator."""
        forms = (form for form in self.forms if form.format == format_name)
        return list(dict.fromkeys(name for form in forms for name in form.names))

    def readers_in(self, format_name: str) -> list[Reader]:
        """One that the operator lists replaces that of a form."""
        readers = (*(form.reader for form in self.forms), *self.readers)
        return list({r.op: r for r in readers if r and r.format == format_name}.values())

    @property
    def attribute_classes(self) -> tuple[type[Attributes], ...]:
        return self.attributes if isinstance(self.attributes, tuple) else (self.attributes,)

    def typed(self, case: Case) -> Case:
        """A case that was read from disk, with the operator's class for its attributes."""
        stated = case.attributes.stated
        for kind in self.attribute_classes:
            if kind.takes(stated):
                return case.but(attributes=kind(**stated))
        raise InputError(f"{case.id} has other attributes than this release's {self.name}")

    def cases(self) -> list[Case]:
        return self._cases_of(self.calls(self))

    def random_cases(self, stream: Stream) -> list[Case]:
        return self._cases_of(self.random_calls(self, stream))

    def case_of(self, call: Call) -> Case:
        """Its id, and so its data, depend on nothing but the call."""
        if call.rule:
            formats: Collection[str] = call.rule.formats
        else:
            call = self.completed(call)
            formats = self.meant_for(call)
            tags = (*call.tags, *self.tags(call), *[RUNTIME_PARAMETERS] * bool(call.parameters))
            tags += (INVOCATIONS,) * (call.invocations > 1)
            call = call.but(tags=tuple(dict.fromkeys(tags)))
        shape = (call.inputs or call.operands)[0].shape
        is_counted = call.invocations > 1 and not (call.dag and call.label)
        own = (*self.words(call.invocation()), f"invoked{call.invocations}" * is_counted)
        words = (self.name, shape_name(shape), call.dtype, *own, *call.label)
        fields: dict[str, Any] = {"id": "_".join(filter(None, words)), "op": self.name}
        fields["meant_for"] = tuple(name for name in call.meant_for if name in formats)
        return Case(**vars(call) | fields)

    def completed(self, call: Call) -> Call:
        """With its outputs and all its quantization. An illegal call raises `IllegalCall`."""
        if call.invocations > 1:
            return self._completed_invocations(call)
        outputs = self.inferred(call)
        if call.outputs:
            count = len(outputs)
            require(len(call.outputs) == count, f"the number of outputs must be {count}")
            outputs = tuple(map(self._as_stated, outputs, call.outputs))
        return self.calibrate(call.but(outputs=outputs))

    def inferred(self, call: Call) -> tuple[TensorSpec, ...]:
        if call.invocations > 1:
            turns = map(call.invocation, range(call.invocations))
            return tuple(spec for turn in turns for spec in self.inferred(turn))
        _require_type(call.dtype, self.types, "the type")
        roles = matched(self.operands, len(call.tensors))
        for operand, spec in zip(roles, call.tensors, strict=True):
            allowed = operand.types_for(call.dtype)
            if operand.type_rule:
                operand.type_rule.require(spec.dtype in allowed)
            _require_type(spec.dtype, allowed, f"the type of {operand.name}")
            self._require_quantization(operand.name, spec)
        for name, spec in call.parameters.items():
            _require_type(spec.dtype, self.parameters[name], f"the type of {name}")
        require_within_limits(call.operands)
        outputs = tuple(self.infer(call))
        require_within_limits((*call.operands, *outputs))
        return outputs

    def operand_values(self, case: Case, seed: int) -> Arrays:
        values = case.values
        if not case.has_all_values:
            values = {**dict(enumerate(self._filled(case, seed))), **values}
        operands = [values[position] for position in range(len(values))]
        _require_declared(case, case.operands, operands)
        return operands

    def answers(self, case: Case, operands: Arrays, formats: Sequence[str]) -> list[Answer]:
        """The primary answer, those of the formats, then tolerated ones. A refusal has none."""
        if case.expects_refusal:
            return []
        further, replaced = [], set()
        # Two answers with one function share their arrays.
        computed = cache(lambda compute: compute(case, operands))
        for own in self.format_answers:
            if own.format in formats and (outputs := computed(own.compute)) is not None:
                answer = Answer(own.name, own.source, (own.format,), tuple(outputs))
                further.append(replace(answer, is_other_reading=own.is_other_reading))
                if own.replaces_primary:
                    replaced.add(own.format)
        for lesser in self.tolerated_answers:
            shared = tuple(name for name in formats if name in lesser.formats)
            if shared and (outputs := computed(lesser.compute)) is not None:
                answer = Answer(lesser.name, lesser.reason, shared, tuple(outputs))
                further.append(
                    replace(answer, is_tolerated=True, is_other_reading=lesser.is_other_reading)
                )
        primary = Answer(
            PRIMARY,
            "the specification's mathematics, rounded once",
            tuple(name for name in formats if name not in replaced),
            tuple(self.reference(case, operands)),
        )
        for answer in (primary, *further):
            _require_declared(case, case.outputs, answer.values)
        computation = self.computation_of(case)
        return [replace(answer, computation=computation) for answer in (primary, *further)]

    def computation_of(self, case: Case) -> Computation:
        kind = self.computation
        specs, target = (*case.operands, *case.outputs), case.outputs[0].quantization
        if callable(kind):
            kind = kind(case)
        elif kind is not Computation.MOVED and not any(
            spec.dtype.is_float or spec.quantization for spec in specs
        ):
            return Computation.EXACT  # What rounds other types is exact in plain integers.
        requantizes = target and any(spec.quantization not in (None, target) for spec in specs)
        is_exact = kind in (Computation.MOVED, Computation.EXACT)
        return Computation.ROUNDED if is_exact and requantizes else kind

    def emulations(self, case: Case) -> set[str]:
        """The names of the answers that emulate a witness."""
        return {own.name for own in self.format_answers if own.emulates_witness}

    def defects_in(self, case: Case, operands: Arrays = ()) -> list[Defect]:
        return [defect for defect in self.defects if defect.applies(case)]

    def obstacle(self, case: Case, format_name: str) -> str | None:
        """Why the case has no model in the format, or None if it has one."""
        forms = [form for form in self.forms if form.format == format_name]
        if not forms:
            return "the format has no such operator"
        if format_name not in case.meant_for:
            return case.rule.elsewhere if case.rule else "the case is another format's"
        reason = models.obstacle(forms, case.invocation())
        if reason is None and case.changes_lengths:
            return self._obstacle_to_resizing(case, format_name)
        return reason

    def formats_of(self, case: Case, among: Iterable[str] = FORMATS) -> list[str]:
        """Those in which the case has a model."""
        return [name for name in among if self.obstacle(case, name) is None]

    def graph(self, case: Case, operands: Arrays, format_name: str) -> Graph:
        case, operands = case.invocation(), case.by_invocation(operands)[0]
        graph = Graph(case, operands)
        forms = [form for form in self.forms if form.format == format_name]
        graph.finish(models.write_call(forms, graph, case, graph.operands))
        return graph

    def _obstacle_to_resizing(self, case: Case, format_name: str) -> str | None:
        """One model must serve all the invocations, so each of them alone must get that model."""
        outlines = []
        for number in range(case.invocations):
            turn = cast(Case, self.calibrate(case.invocation(number)))
            if reason := self.obstacle(turn, format_name):
                return reason
            zeros = [np.zeros(spec.shape, spec.dtype.storage) for spec in turn.operands]
            outlines.append(outline(self.graph(turn, zeros, format_name), format_name))
        is_same = all(each == outlines[0] for each in outlines)
        return None if is_same else "its model states a length that changes between invocations"

    def _cases_of(self, calls: Iterable[Call]) -> list[Case]:
        """A call that is listed twice is one case, with the tags of both.

        A call is left out in a type in which no format has a model of it.
        """
        cases: dict[str, Case] = {}
        for case in map(self.case_of, calls):
            if all(self.obstacle(case, name) for name in FORMATS):
                continue
            if first := cases.get(case.id):
                if first.but(tags=case.tags, label=case.label) != case:
                    raise VerifError(f"two different calls are named {case.id}")
                case = first.but(tags=tuple(dict.fromkeys((*first.tags, *case.tags))))
            cases[case.id] = case
        return list(cases.values())

    def _filled(self, case: Case, seed: int) -> Arrays:
        operands = [np.asarray(values) for values in self.fill(case, Stream(seed, case.id))]
        for name, spec in case.parameters.items():
            value, dtype = getattr(case.attributes, name), spec.dtype
            carried = dtype.from_real(value) if dtype.is_float else np.array(value, dtype.storage)
            operands.append(carried.reshape(spec.shape))
        return operands

    def _completed_invocations(self, call: Call) -> Call:
        require(self.keeps_state, f"{self.name} keeps no state, so it has one invocation")
        first = self.completed(call.invocation().tagged(INVOCATIONS))
        whole = first.invoked(call.invocations)
        filled = tuple(map(or_else, call.operands, whole.operands))
        is_alike = len(call.operands) == len(whole.operands) and all(
            _as_declared(own) == _as_declared(usual)
            for own, usual in zip(filled, whole.operands, strict=True)
        )
        require(is_alike, "every invocation must have inputs like the first's")
        if filled != whole.operands:
            require(call.dag, "only a graph's invocations may differ in their dynamic lengths")
            turns = map(whole.but(operands=filled).invocation, range(call.invocations))
            outputs = tuple(spec for turn in turns for spec in self.completed(turn).outputs)
            whole = whole.but(operands=filled, outputs=outputs)
        require_within_limits((*whole.operands, *whole.outputs))
        return whole.but(values=call.values, tags=call.tags)

    def _as_stated(self, inferred: TensorSpec, stated: TensorSpec) -> TensorSpec:
        _require_type(stated.dtype, [inferred.dtype], "the output's type")
        self._require_quantization("output", stated)
        return replace(inferred, quantization=stated.quantization or inferred.quantization)

    def _require_quantization(self, name: str, spec: TensorSpec) -> None:
        if spec.quantization and name not in self.freely_quantized:
            require(spec.dtype.is_quantized, f"{name} is {spec.dtype}, and so has no quantization")
            require(spec.quantization.axis is None, f"{name} must have one scale, and no axis")


def _as_declared(spec: TensorSpec) -> TensorSpec:
    return spec.reshaped(spec.declared_shape)


def _require_type(dtype: DType, allowed: Sequence[DType], what: str) -> None:
    if dtype not in allowed:
        require(False, f"{what} must be {' or '.join(allowed)}, not {dtype}")


def _require_declared(case: Case, specs: Sequence[TensorSpec], arrays: Arrays) -> None:
    declared = [(spec.shape, spec.dtype.storage) for spec in specs]
    computed = [(values.shape, values.dtype) for values in arrays]
    if declared != computed:
        raise VerifError(f"{case.id}: the case declares {declared}, but its arrays are {computed}")
