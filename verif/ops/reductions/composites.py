"""What ONNX's composite reductions share: a sum with a step before it, after it, or both."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.fault import Fault
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.kit.nodes.forms import Form, onnx
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32
from verif.ops.reductions.accumulating import Steps, accumulating, added_in_order
from verif.ops.reductions.calls import Table, call_along
from verif.ops.reductions.family import infer, reduction
from verif.ops.reductions.faults import first_counted_twice, wrong_fold
from verif.ops.reductions.lines import Fold, Reduce, along_lines, axes_of, line_length
from verif.ops.reductions.nodes import AXES_AS_INPUT, onnx_reduce, unless_default
from verif.ops.reductions.patterns import Pattern

LineError = Callable[[Steps, Case, Array], Array]
"""From the lines to how far off the result of each may be."""


class Composite(Reduce):
    axes_input: Literal["empty", "omitted"] | None = None
    """ONNX's other spellings: an `empty` list for all axes, and an `omitted` one for none."""


def error_of_sum(steps: Steps, terms: Array) -> Array:
    total, magnitude = added_in_order(terms), added_in_order(np.abs(terms))
    return steps.sum_error(total, magnitude, np.count_nonzero(terms, axis=1))


def _infer(call: Call[Composite]) -> list[TensorSpec]:
    own = call.attributes
    require(own.axes_input != "empty" or own.axes is None, "axes_input empty takes no axes")
    is_omissible = own.axes == () and not own.fed
    require(own.axes_input != "omitted" or is_omissible, "axes_input omitted needs axes = []")
    return infer(call)


def _form(op: str, types: Collection[DType]) -> Form:
    usual = onnx_reduce(op, types)

    def recipe(write: Writer[Composite], data: Value) -> Any:
        if write.attributes.axes_input is None:
            return usual.recipe(write, data)
        write.require_opset(AXES_AS_INPUT)
        keep = unless_default(write, int(write.attributes.keep_dims), 1)
        node = partial(write, op, data, result=write.case.outputs[0], keepdims=keep)
        if write.attributes.axes_input == "omitted":
            return node(noop_with_empty_axes=1)
        return node(write.integers(()), noop_with_empty_axes=unless_default(write, 0, 0))

    return replace(onnx(recipe, types), names=(op,), reader=usual.reader)


def _calls(own: Table, operator: Operator, dtype: DType) -> Iterator[Call]:
    call = partial(call_along, operator, dtype)
    yield call((3, 0), (1,), "empty")
    yield from own(operator, dtype)
    if dtype.is_float:
        yield call((25, 5), (1,), "special", "special")
    if dtype is F32:
        yield call((3, 4), None, "axes", axes_input="empty")
        yield call((3, 4), (), "axes", axes_input="omitted")
        yield call((2, 0, 3), None, "empty", keep=True)


def _faults(fold: Fold) -> Iterator[Fault]:
    def copied(case: Case, lines: Array) -> Array:
        return lines[:, 0]

    yield first_counted_twice(fold)
    yield wrong_fold(
        "no_axes_copied",
        "with `noop_with_empty_axes`, the steps before and after the sum are left out too",
        copied,
        lambda case: not axes_of(case),
    )
    yield wrong_fold(
        "single_element_copied",
        "a line of one element is copied",
        copied,
        lambda case: line_length(case) == 1,
    )


def composite(
    name: str,
    op: str,
    types: Collection[DType],
    fold: Fold,
    error: LineError,
    *,
    patterns: Mapping[str, Pattern],
    further_calls: Table,
    faults: Iterable[Fault],
    neutral: float = 0,
    **own: Any,
) -> Operator:
    """`op` is ONNX's name. `patterns` has `special`, besides those that every reduction needs."""
    operator = reduction(
        name,
        fold,
        [_form(op, types)],
        attributes=Composite,
        infer=_infer,
        neutral=lambda dtype: neutral,
        patterns=patterns,
        is_lean=True,
        further_calls=partial(_calls, further_calls),
        faults=[*faults, *_faults(fold)],
        **own,
    )
    return accumulating(
        operator,
        along_lines(fold),
        lambda steps, case, *reals: along_lines(partial(error, steps))(case, *reals),
    )
