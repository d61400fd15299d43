"""The cases that every operator here has, made from the problems that it supplies."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.ops.dot_products.operands import BOUNDARY_FACTOR, BOUNDARY_TERMS, HALFWAY_FACTOR
from verif.ops.dot_products.problem import Problem, Values, case_of
from verif.ops.kit.arithmetic.activation import ACTIVATIONS
from verif.ops.kit.rules import breaking
from verif.ops.kit.types import F16, F32, QI8, QI16, QU8

TYPES = (F32, F16, QI8, QU8, QI16)
_ACTIVATIONS = ("none", *ACTIVATIONS)
_LOWEST, _MIDDLE, _HIGHEST = 0, 128, 255
_LONG_SUM = 65 * 65
_LONGEST_SUM = 257 * 257
"""Past a 16-bit counter, and enough to fill 31 bits with products of 8-bit values."""


@dataclass(frozen=True)
class Problems:
    classic: Callable[[], Iterable[Problem]]
    classic_types: Sequence[DType]
    directed: Callable[[], Iterable[Problem]]
    """Shapes and attributes, each tested in every type."""
    sample: Callable[[], Problem]
    """A small one for testing values, whose sums have at most 32 terms."""
    plain_sums: Callable[[int, int, int], Problem]
    """Sums of a square number of terms, for that many rows of the input and output channels."""
    drawn: Callable[[Stream], Problem]
    refusals: Callable[[DType], Iterable[Case]]


def all_cases(problems: Problems) -> Iterator[Case]:
    classic, directed = list(problems.classic()), list(problems.directed())
    for dtype in TYPES:
        if dtype in problems.classic_types:
            yield from (case_of(problem, dtype, "classic") for problem in classic)
        for problem in directed:
            # The bias would be a 48-bit input, which only TOSA has.
            has_bias = problem.bias and not (problem.fed and dtype is QI16)
            yield case_of(replace(problem, bias=has_bias), dtype, "directed")
        yield from _value_cases(problems.sample(), dtype)
        yield from _long_sums(problems, dtype)
        yield from problems.refusals(dtype)
        yield from _boundary_cases(problems, dtype)


def random_cases(problems: Problems, stream: Stream) -> Iterator[Case]:
    problem = replace(
        problems.drawn(stream),
        bias=stream.choice((True, False)),
        per_channel=stream.choice((True, False)),
    )
    if problem.channel_axis is not None:
        problem = replace(problem, activation=stream.choice(_ACTIVATIONS))
    return (case_of(problem, dtype, "random", Values("random")) for dtype in TYPES)


def varied(problems: Iterable[Problem]) -> Iterator[Problem]:
    """With biases, activations and kinds of scale in turn, by periods that share no factor."""
    activations = ("none", *_ACTIVATIONS)
    for index, problem in enumerate(problems):
        activation = activations[index % len(activations)]
        yield replace(problem, bias=index % 3 > 0, activation=activation, per_channel=index % 4 > 0)


def layer_refusals(problem: Problem, dtype: DType, is_dense_convolution: bool) -> Iterator[Case]:
    """For an operator with weights and a bias.

    TensorFlow documents an error for `convolution`, `conv2d_transpose` and `bias_add`.
    """
    wider = (*problem.input[:-1], problem.input[-1] + 2)
    case = case_of(replace(problem, input=wider), dtype, "refusal")
    rule = "the input's channels must be those that the weights expect"
    demanding = ("tf", "tosa") if is_dense_convolution else ("tosa",)
    yield breaking(case, rule, "channels", demanded_by=demanding)

    case = case_of(replace(problem, per_channel=False), dtype, "refusal")
    data, weights, bias = case.operands
    case = replace(case, operands=(data, weights, bias.reshaped((bias.size - 1,))))
    rule = "the bias must have one value for each output channel"
    yield breaking(case, rule, "short", demanded_by=("tf", "tosa"))


def _value_cases(sample: Problem, dtype: DType) -> Iterator[Case]:
    is_layer = sample.channel_axis is not None
    for activation in _ACTIVATIONS if is_layer else ("none",):
        yield case_of(replace(sample, activation=activation), dtype, "values")
    unbiased = replace(sample, bias=False)
    if dtype.is_float:
        yield case_of(sample, dtype, "special", Values("special", "special"))
        for data in ("huge", "tiny", "sparse"):
            yield case_of(unbiased, dtype, "extremes", Values(data, data))
        return
    yield case_of(sample, dtype, "extremes", Values("extremes", "extremes"))
    one_scale = replace(sample, per_channel=False)
    for word, factor in (("ties", 0.25), ("coarse", 0.37), ("gain", 2.7)):
        yield case_of(one_scale, dtype, "rounding", Values(word, "small", factor=factor))
    if is_layer:
        yield case_of(
            one_scale, dtype, "rounding", Values("halfway", "halfway", factor=HALFWAY_FACTOR)
        )
        yield case_of(one_scale, dtype, "extremes", Values("widebias", factor=1.1 * 2.0**-23))
    if dtype is QI16:
        return
    ends = {"lowest": _LOWEST, "highest": _HIGHEST}
    for word, end in ends.items():
        values = Values(f"zeropoint_{word}", zero_points=(end, None, end))
        yield case_of(sample, dtype, "zero_point", values)
        if dtype is QU8 or not is_layer:
            values = Values(f"weightzero_{word}", zero_points=(_MIDDLE - 9, end, None))
            yield case_of(sample, dtype, "zero_point", values)


def _long_sums(problems: Problems, dtype: DType) -> Iterator[Case]:
    zero_points = (None if dtype is QI16 else _LOWEST, None, None)
    sums = {"opposed": _LONG_SUM} | ({"aligned": _LONGEST_SUM} if dtype.is_quantized else {})
    for data, terms in sums.items():
        yield case_of(
            problems.plain_sums(terms, 1, 1), dtype, "long", Values(data, data, zero_points)
        )


def _boundary_cases(problems: Problems, dtype: DType) -> Iterator[Case]:
    """16-bit values have a short multiplier in TFLite and TOSA, so they are left out."""
    if dtype not in (QI8, QU8):
        return
    problem = replace(problems.plain_sums(BOUNDARY_TERMS, 8, 8), bias=False)
    values = Values("boundaries", "boundaries", (_MIDDLE + 3, None, _MIDDLE - 5), BOUNDARY_FACTOR)
    yield case_of(replace(problem, per_channel=False), dtype, "rounding", values)
    if dtype is QI8 and problem.channel_axis is not None:
        yield case_of(problem, dtype, "rounding", values)
