"""Faults of shifting, exponentiating and normalizing."""

from collections.abc import Callable, Iterator

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Exemption, Fault, only_formats, only_types
from verif.ops.kit.faults import FLOATS_ONLY
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic.rounding import to_top_bits
from verif.ops.kit.types import FLOATS
from verif.ops.reductions.axis_faults import misread_axes
from verif.ops.reductions.faults import QUANTIZATION_UNCHECKED, running, wrong_fold
from verif.ops.reductions.lines import is_flattening
from verif.ops.reductions.row import Reduction
from verif.ops.reductions.softmax_reference import beta_of, exponents, normalized

Finish = Callable[[Array, Array], Array]
"""From the exponents and the sums of their exponentials to the results."""
_BEFORE_13 = (
    only_formats(("onnx",), "it is a rule of ONNX's older opsets"),
    only_types(FLOATS, "quantized models need a later opset"),
)


def of_softmax(row: Reduction) -> Iterator[Fault]:
    def with_beta(name: str, explanation: str, misread: Callable[[float], float]) -> Fault:
        return wrong_fold(
            name,
            explanation,
            lambda case, lines: row.fold(case, lines * misread(beta_of(case)) / beta_of(case)),
            lambda case: misread(beta_of(case)) != beta_of(case),
        )

    yield from _shared(row, lambda shifted, sums: np.exp(shifted) / sums)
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


def of_log_softmax(row: Reduction) -> Iterator[Fault]:
    def finishing(name: str, explanation: str, finish: Finish, *exempt: Exemption) -> Fault:
        def fold(case: Case, lines: Array) -> Array:
            shifted = exponents(case, lines)
            return finish(shifted, _sums(shifted))

        return wrong_fold(name, explanation, fold, lambda case: True, *exempt)

    yield from _shared(row, lambda shifted, sums: shifted - np.log(sums))
    yield finishing(
        "log_of_base_2", "the sum's logarithm has base 2", lambda x, sums: x - np.log2(sums)
    )
    yield finishing("log_of_sum_omitted", "only the maximum is subtracted", lambda x, sums: x)
    yield finishing(
        "log_after_softmax",
        "the logarithm is taken of a float32 softmax, which underflows",
        lambda x, sums: np.log(_in_float32(np.exp(x) / sums)),
        FLOATS_ONLY,
    )
    yield finishing(
        "epsilon_inside_log",
        "1e-6 is added before the logarithm",
        lambda x, sums: np.log(np.exp(x) / sums + 1e-6),
    )


def _shared(row: Reduction, finish: Finish) -> Iterator[Fault]:
    def shifting(name: str, explanation: str, by: Callable[[Array], Array | float]) -> Fault:
        def fold(case: Case, lines: Array) -> Array:
            shifted = beta_of(case) * (lines - by(lines))
            return finish(shifted, _in_float32(_in_float32(np.exp(shifted)).sum(1, keepdims=True)))

        return wrong_fold(name, explanation, fold)

    def summing(name: str, explanation: str, add: Callable[[Array], Array]) -> Fault:
        def fold(case: Case, lines: Array) -> Array:
            shifted = exponents(case, lines)
            return finish(shifted, add(shifted))

        return wrong_fold(name, explanation, fold)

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
        lambda shifted: _sums(np.where(shifted < -8, -np.inf, shifted)),
    )
    yield summing(
        "sum_saturates_at_16",
        "the sum has four bits before the point",
        lambda x: np.minimum(_sums(x), 16),
    )
    yield summing(
        "sum_not_cleared",
        "each line's sum starts from the one before",
        lambda x: _sums(x).cumsum(0),
    )
    yield summing(
        "sum_of_5_bits",
        "the sum is cut to its top five bits, to index a table",
        lambda x: to_top_bits(np.floor, 5, _sums(x)),
    )
    yield misread_axes(
        row, "axis_ignored", "the last axis is always taken", lambda axes, rank: (-1,)
    )
    yield misread_axes(
        row,
        "later_axes_included",
        "all axes from the given one on are normalized together, as before ONNX's opset 13",
        lambda axes, rank: tuple(range(axes[0] % rank, rank)),
    )
    yield misread_axes(
        row,
        "later_axes_left_out",
        "an opset below 13 is given the meaning of 13",
        lambda axes, rank: axes[:1],
        lambda case: is_flattening(case.attributes),
        *_BEFORE_13,
    )
    yield misread_axes(
        row,
        "axis_defaults_to_1",
        "ONNX's omitted axis is taken for 1, as before opset 13",
        lambda axes, rank: (1,),
        lambda case: case.attributes.get("omit_defaults") and not is_flattening(case.attributes),
    )
    yield QUANTIZATION_UNCHECKED
    yield common.element_counter_of_16_bits(running(row.fold))


def _sums(shifted: Array) -> Array:
    return np.asarray(np.exp(shifted).sum(1, keepdims=True))


def _in_float32(values: Array) -> Array:
    return values.astype(np.float32).astype(np.float64)
