"""Faults of shifting, exponentiating and normalizing."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Fault, only_formats, only_types
from verif.ops.kit.arithmetic.rounding import to_top_bits
from verif.ops.kit.faults import FLOATS_ONLY, element_counter_of_16_bits
from verif.ops.kit.types import FLOATS
from verif.ops.reductions.faults import misread_axes, running, wrong_fold
from verif.ops.reductions.lines import Fold
from verif.ops.reductions.softmax.reference import (
    beta_of,
    exponents,
    log_softmax,
    normalized,
    softmax,
)

Finish = Callable[[Array, Array], Array]
"""From the exponents and the sums of their exponentials to the results."""


def softmax_faults() -> Iterator[Fault]:
    def with_beta(name: str, explanation: str, misread: Callable[[float], float]) -> Fault:
        return wrong_fold(
            name,
            explanation,
            lambda case, lines: softmax(case, lines * misread(beta_of(case)) / beta_of(case)),
            lambda case: misread(beta_of(case)) != beta_of(case),
        )

    yield from _shared(softmax, lambda shifted, sums: np.exp(shifted) / sums)
    yield with_beta("beta_ignored", "beta is taken to be 1", lambda beta: 1.0)
    yield with_beta("beta_as_temperature", "the input is divided by beta", lambda beta: 1 / beta)
    yield with_beta("beta_as_integer", "beta loses its fraction", int)
    yield wrong_fold(
        "exp_of_base_2",
        "2 is raised to the power, not e",
        lambda case, lines: normalized(np.exp2(exponents(case, lines))),
    )
    yield wrong_fold(
        "exponent_in_sixteenths",
        "the exponential comes from a table in steps of 1/16, without interpolation",
        lambda case, lines: normalized(np.exp(np.ceil(exponents(case, lines) * 16) / 16)),
    )


def log_softmax_faults() -> Iterator[Fault]:
    fault = partial(_wrong_step, add=_sums)
    yield from _shared(log_softmax, lambda shifted, sums: shifted - np.log(sums))
    yield fault(
        "log_of_base_2", "the sum's logarithm has base 2", lambda x, sums: x - np.log2(sums)
    )
    yield fault("log_of_sum_omitted", "only the maximum is subtracted", lambda x, sums: x)
    yield fault(
        "log_after_softmax",
        "the logarithm is taken of a float32 softmax, which underflows",
        lambda x, sums: np.log(_in_float32(np.exp(x) / sums)),
    ).within(FLOATS_ONLY)
    yield fault(
        "epsilon_inside_log",
        "1e-6 is added before the logarithm",
        lambda x, sums: np.log(np.exp(x) / sums + 1e-6),
    )


def _wrong_step(
    name: str, explanation: str, finish: Finish, add: Callable[[Array], Array]
) -> Fault:
    def fold(case: Case, lines: Array) -> Array:
        shifted = exponents(case, lines)
        return finish(shifted, add(shifted))

    return wrong_fold(name, explanation, fold)


def _shared(fold: Fold, finish: Finish) -> Iterator[Fault]:
    def shifting(name: str, explanation: str, by: Callable[[Array], Array | float]) -> Fault:
        def wrong(case: Case, lines: Array) -> Array:
            shifted = beta_of(case) * (lines - by(lines))
            return finish(shifted, _in_float32(_in_float32(np.exp(shifted)).sum(1, keepdims=True)))

        return wrong_fold(name, explanation, wrong)

    summing, misread = partial(_wrong_step, finish=finish), partial(misread_axes, fold)
    yield shifting(
        "maximum_not_subtracted", "large inputs overflow float32's exponential", lambda _: 0
    )
    yield shifting(
        "maximum_of_whole_tensor", "one maximum serves all lines, so low ones underflow", np.max
    )
    yield shifting(
        "maximum_starts_from_zero",
        "the maximum is never below zero, so very negative lines underflow",
        lambda lines: lines.max(1, keepdims=True, initial=0),
    )
    yield summing(
        "small_terms_dropped",
        "terms below exp(-8) are left out of the sum",
        add=lambda x: _sums(np.where(x < -8, -np.inf, x)),
    )
    yield summing(
        "sum_saturates_at_16",
        "the sum has four bits before the point",
        add=lambda x: np.minimum(_sums(x), 16),
    )
    yield summing(
        "sum_not_cleared",
        "each line's sum starts from the one before",
        add=lambda x: _sums(x).cumsum(0),
    )
    yield summing(
        "sum_of_5_bits",
        "the sum is cut to its top five bits, to index a table",
        add=lambda x: to_top_bits(np.floor, 5, _sums(x)),
    )
    yield misread("axis_ignored", "the last axis is always taken", lambda axes, rank: (-1,))
    yield misread(
        "later_axes_included",
        "all axes from the given one on are normalized together, as before ONNX's opset 13",
        lambda axes, rank: tuple(range(axes[0] % rank, rank)),
    )
    yield misread(
        "later_axes_left_out",
        "an opset below 13 is given the meaning of 13",
        lambda axes, rank: axes[:1],
    ).within(
        only_formats(["onnx"], "it is a rule of ONNX's older opsets"),
        only_types(FLOATS, "quantized models need a later opset"),
    )
    yield misread(
        "axis_defaults_to_1",
        "ONNX's omitted axis is taken for 1, as before opset 13",
        lambda axes, rank: (1,),
        lambda case: case.attributes.omit_defaults and not case.attributes.opset,
    )
    yield element_counter_of_16_bits(running(fold))


def _sums(shifted: Array) -> Array:
    return np.asarray(np.exp(shifted).sum(1, keepdims=True))


def _in_float32(values: Array) -> Array:
    return values.astype(np.float32).astype(np.float64)
