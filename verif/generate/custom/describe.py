"""What a user must know to state a call of an operator. The text is itself a cases file."""

import ast
import inspect
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from verif.core.attributes import REQUIRED, Attributes, stated_type
from verif.core.call import USUAL_DATA
from verif.core.case import NONCANONICAL, Case
from verif.core.dag import GRAPH
from verif.core.dtypes import DType
from verif.core.formats import BY_NAME, FORMATS
from verif.core.toml_text import table_text, value_text
from verif.generate.custom.attributes import type_words
from verif.ops.graphs.description import DESCRIPTION
from verif.ops.graphs.inference import NODE_LIMIT
from verif.ops.kit.nodes.forms import types_of
from verif.ops.kit.operands import Operand, matched
from verif.ops.kit.operator import Operator
from verif.suite.schema import Document

_WIDTH = 98
_EXAMPLE_ELEMENTS = 40


def description(operator: Operator) -> str:
    if operator.name == GRAPH:
        return DESCRIPTION.substitute(types=" ".join(operator.types), nodes=NODE_LIMIT)
    cases = [case for case in operator.cases() if not case.expects_refusal]
    lines = [
        operator.name,
        "",
        "Inputs",
        *_table(_inputs(operator)),
        *(line for kind in operator.attribute_classes for line in _attributes(kind)),
        "",
        "Types, and the operator's specification in each format",
        *_table(_formats(operator, cases)),
        "",
        *textwrap.wrap(f"Data: {', '.join(sorted({case.data for case in cases}))}", _WIDTH),
    ]
    comments = "".join(f"# {line}".rstrip() + "\n" for line in lines)
    return comments + (table_text("cases", _example(operator, cases)) if cases else "")


def _table(rows: Iterable[tuple[str, str]]) -> Iterator[str]:
    rows = list(rows)
    width = max(len(name) for name, _ in rows) + 4
    for name, text in rows:
        wrapped = textwrap.wrap(
            text, _WIDTH - width, break_long_words=False, break_on_hyphens=False
        )
        for index, line in enumerate(wrapped or [""]):
            yield f"  {name * (index == 0)}".ljust(width) + line


def _inputs(operator: Operator) -> Iterator[tuple[str, str]]:
    for operand in operator.operands:
        count = f"{operand.count}; " * (operand.count != "one")
        yield operand.name, count + _operand_types(operand, operator.types)
    for name, types in operator.parameters.items():
        yield name, f"only if the attributes ask for it at run time; {' or '.join(types)}"


def _operand_types(operand: Operand, types: list[DType]) -> str:
    own, groups = "the call's type", defaultdict[str, list[DType]](list)
    for dtype in types:
        allowed = list(operand.types_for(dtype))
        groups[own if allowed == [dtype] else " or ".join(allowed)].append(dtype)
    if len(groups) == 1:
        return next(iter(groups))
    usual = [own] * bool(groups.pop(own, None))
    others = (f"{allowed} in a call of {' or '.join(calls)}" for allowed, calls in groups.items())
    return "; ".join([*usual, *others])


def _attributes(kind: type[Attributes]) -> Iterator[str]:
    if not kind.fields():
        yield from ("", "No attributes")
        return
    notes, rows = _field_notes(kind), []
    for name, field in kind.fields().items():
        default = {None: "optional", REQUIRED: "required"}.get(field.default)
        default = default or f"default {value_text(field.default)}"
        rows.append((name, f"{type_words(stated_type(field.type))}; {default}"))
        rows += [("", notes[name])] if name in notes else []
    summary = " ".join((kind.__doc__ or "").split("\n\n")[0].split())
    yield from ("", *textwrap.wrap(f"Attributes. {summary}" if summary else "Attributes", _WIDTH))
    yield from _table(rows)


def _field_notes(kind: type[Attributes]) -> dict[str, str]:
    """Python does not keep the string that follows a field, so it is read from the source."""
    notes = {}
    for owner in reversed([each for each in kind.__mro__ if issubclass(each, Attributes)]):
        (definition,) = ast.parse(textwrap.dedent(inspect.getsource(owner))).body
        assert isinstance(definition, ast.ClassDef)
        for pair in pairwise(definition.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(note))):
                    notes[name] = " ".join(note.split())
    return notes


def _formats(operator: Operator, cases: list[Case]) -> Iterator[tuple[str, str]]:
    for name, known in BY_NAME.items():
        forms = [form for form in operator.forms if form.format == name]
        tested = {case.dtype for case in cases if not operator.obstacle(case, name)}
        yield name, " ".join(dtype for dtype in types_of(forms) if dtype in tested) or "no model"
        is_custom = any(form.is_custom for form in forms)
        for node in operator.names_in(name):
            yield "", f"{node} (custom)" if is_custom else f"{node} {known.link_to(node)}"
        if tested and not operator.names_in(name):
            yield "", "composed of other operators"


def _example(operator: Operator, cases: list[Case]) -> Document:
    """A small and ordinary case of the tables, without what would be chosen anyway."""

    def oddness(case: Case) -> tuple[object, ...]:
        return (
            case.data != USUAL_DATA,
            sum(bool(operator.obstacle(case, name)) for name in FORMATS),
            bool(case.parameters) or any(spec.dynamic for spec in case.operands),
            operator.types.index(case.dtype),
            NONCANONICAL in case.tags,
            any(spec.size < 2 for spec in case.operands[:2]),
            any(length < 2 for spec in case.outputs for length in spec.shape[1:]),
            min(case.operands[0].size, case.outputs[0].size) < _EXAMPLE_ELEMENTS // 4,
            abs(case.elements - _EXAMPLE_ELEMENTS),
        )

    whole = min(cases, key=oddness)
    case, inputs = whole.invocation(), []
    for operand, spec in zip(
        matched(operator.operands, len(case.tensors)), case.tensors, strict=True
    ):
        stated: Document = {"shape": spec.shape}
        if spec.dtype is not operand.types_for(case.dtype)[0]:
            stated["dtype"] = spec.dtype
        inputs.append(stated | ({"constant": True} if spec.constant else {}))
    entry: Document = {"op": operator.name, "dtype": case.dtype, "inputs": inputs}
    defaults = {name: field.default for name, field in case.attributes.fields().items()}
    if own := {
        key: value for key, value in case.attributes.stated.items() if value != defaults[key]
    }:
        entry["attributes"] = own
    if whole.invocations > 1:
        entry["invocations"] = whole.invocations
    if case.outputs[0].dtype is not case.dtype:
        entry["outputs"] = [{"dtype": spec.dtype} for spec in case.outputs]
    return entry
