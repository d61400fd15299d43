"""What the operators that standardize share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from verif.core.answer import Computation
from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays, DType
from verif.core.rule import Rule, require
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.bounds import finite_sizes
from verif.ops.kit.calls import input_shape
from verif.ops.kit.nodes.forms import Form
from verif.ops.kit.nodes.reading import Reading
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import broadcast, broadcasts
from verif.ops.kit.types import BF16, F16, F32
from verif.ops.normalization import bound, faults, patterns
from verif.ops.normalization.calls import Sized, float32s, shared_calls, words
from verif.ops.normalization.lines import Lines, sums
from verif.ops.normalization.reference import (
    BIAS,
    SCALE,
    Standardization,
    WithEpsilon,
    WithStash,
    loaded,
    stash_of,
)
from verif.ops.normalization.response import standardized

ALL_FLOATS = (F32, F16, BF16)
AXIS_IN_RANGE = Rule("an axis must lie from -rank to rank - 1", ("onnx",), fault="axis_unchecked")
PARAMETERS_BROADCAST = Rule(
    "the scale and the bias must broadcast to the input", ("onnx",), fault="shapes_unchecked"
)
ONE_FOR_EACH_CHANNEL = Rule(
    "each operand after the input must be a list of one value for each channel",
    ("tf", "onnx"),
    fault="shapes_unchecked",
)


def require_axes(call: Call, *axes: int) -> None:
    rank = len(input_shape(call))
    AXIS_IN_RANGE.require(all(-rank <= axis < rank for axis in axes))


def require_broadcasting(call: Call) -> None:
    shapes = [spec.shape for spec in call.operands]
    PARAMETERS_BROADCAST.require(broadcasts(*shapes) and broadcast(*shapes) == shapes[0])


def require_channels(call: Call, channels: int) -> None:
    ONE_FOR_EACH_CHANNEL.require(all(spec.shape == (channels,) for spec in call.operands[1:]))


def require_elements(lines: Lines) -> None:
    require(lines.length, "the axes that are normalized must not be empty")


def require_squares_fit(data: Array, dtype: DType = F32) -> None:
    """`data` is in lines. The spare factor is for the distances from the mean."""
    squares = 4 * np.square(finite_sizes(data))
    require((squares <= dtype.highest).all(), f"four times each square must fit in {dtype}")
    fits = (sums(squares) <= F32.highest).all()
    require(fits, "four times the sum of a line's squares must fit in f32")


def like_input(call: Call) -> TensorSpec:
    return call.output(input_shape(call), call.operands[0].dynamic)


def stated(name: str) -> Callable[[Case], Any]:
    """For a node's attribute that is left out unless the call states it."""
    return lambda case: case.attributes.stated.get(name)


def stated_stash(case: Case) -> DType | None:
    return stash_of(case) if "stash_type" in case.attributes.stated else None


def read_stash(node: Reading) -> str | None:
    dtype = node.type_attribute("stash_type")
    return str(dtype) if dtype else None


def _check_values(right: Standardization, case: Case, operands: Arrays) -> None:
    data, *parameters = loaded(case, operands)
    is_finite = all(np.isfinite(each).all() for each in parameters)
    require(is_finite, "each operand after the input must be finite")
    if not right.takes_statistics(case):
        require_squares_fit(right.lines(case).of(data), stash_of(case))


def _epsilon_calls(sized: Sized, dtype: DType) -> Iterator[Call]:
    rows = [(1e-3, "faint"), (0.0, "faint"), (1e-12, "faint"), (-0.01, "distinct")]
    rows += [(2.5, "distinct"), (1e6, "large" if dtype is F16 else "distinct")]
    for epsilon, data in rows[:1] if dtype is BF16 else rows:
        call = sized(4, 11).with_attributes(**float32s({"epsilon": epsilon}))
        yield call.in_type(dtype).but(data=data).tagged("epsilon")


def standardizing(
    name: str,
    right: Standardization,
    *,
    operands: Sequence[Operand],
    attributes: type[Attributes],
    infer: Callable[[Call], Sequence[TensorSpec]],
    forms: Sequence[Form],
    sized: Sized,
    own_calls: Callable[[DType], Iterable[Call]],
    random_call: Callable[[Stream], Call],
    typed: Callable[[Call, DType], Call] = Call.in_type,
    **own: Any,
) -> Operator:
    """`typed` puts the calls of `sized` and `random_call` in each type."""
    has_epsilon = issubclass(attributes, WithEpsilon)
    data = "faint large" + " offset" * right.is_centred + " constant" * has_epsilon

    def calls(operator: Operator) -> Iterator[Call]:
        for dtype in operator.types:
            shared = list(shared_calls(sized, dtype, data))
            shared += _epsilon_calls(sized, dtype) if has_epsilon else ()
            yield from (typed(call, dtype) for call in shared)
            yield from own_calls(dtype)

    def random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
        return map(partial(typed, random_call(stream)), operator.types)

    operator = Operator(
        name=name,
        operands=operands,
        attributes=attributes,
        infer=infer,
        check_values=partial(_check_values, right),
        reference=partial(bound.reference, right),
        computation=Computation.APPROXIMATED,
        tolerated_answers=bound.tolerated_answers(right, issubclass(attributes, WithStash)),
        response=standardized(right),
        forms=forms,
        calls=calls,
        random_calls=random_calls,
        fill=partial(patterns.fill, right),
        words=words,
    )
    shared = [
        *faults.layout_faults(operator),
        *faults.input_faults(right.run),
        *faults.statistics_faults(right),
        *faults.root_faults(right),
        *(faults.epsilon_faults(right) if has_epsilon else ()),
        *(faults.scale_faults(right) if len(operands) > SCALE else ()),
        *(faults.bias_faults(right) if len(operands) > BIAS else ()),
    ]
    return operator.extended(faults=shared).extended(**own)
