"""What fft2d and rfft2d share: TOSA's rules and bound, and the parts of a complex tensor."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Fault
from verif.core.graph import Value
from verif.core.rule import Rule
from verif.core.tensor import Shape
from verif.ops.fourier.faults import transform_faults, with_spectrum
from verif.ops.fourier.sums import (
    OWN_ERROR,
    complex_of,
    is_power_of_two,
    moduli,
    total,
    transformed,
    twiddles,
)
from verif.ops.fourier.transform import Transform, fill
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.arithmetic.bounds import dot_product, no_further_than
from verif.ops.kit.calls import input_shape, rank_of
from verif.ops.kit.faults import UNKNOWN_LENGTH_REFUSED, named
from verif.ops.kit.generic_faults import generic_faults
from verif.ops.kit.movement.family import form_tags
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32

HAS_PLANES = Rule("the input must have at least two axes", ("tf",), fault="rank_unchecked")
TOSA_RANK = Rule("TOSA's input must have three axes", ("tosa",), fault="rank_unchecked")
TOSA_OUTPUTS = Rule(
    "the outputs must have the transform's shape",
    ("tosa",),
    fault="output_shape_unchecked",
    binds_only_models=True,
)
_MAX_KERNEL = 8192
SHAPES: tuple[Shape, ...] = (
    *((1, 1, 1), (3, 1, 2), (3, 2, 1), (2, 2, 2), (1, 4, 4), (3, 8, 4), (2, 2, 32), (1, 32, 32)),
    *((2, 1, 256), (2, 256, 1), (1, 16, 64)),
)
"""TOSA has them all."""


def tosa_obstacle(case: Case) -> str | None:
    lengths = input_shape(case)[-2:]
    if case.rule:
        return None
    if rank_of(case) != 3:
        return "TOSA's transforms take three axes"
    if not all(map(is_power_of_two, lengths)):
        return "TOSA's lengths are powers of two"
    return f"TOSA's level 8K stops at {_MAX_KERNEL} points" if max(lengths) > _MAX_KERNEL else None


def parts(write: Writer, spectrum: Value) -> list[Value]:
    """In TensorFlow or TFLite. TensorFlow's types default to complex64 and float32."""
    spectrum.native_type = "COMPLEX64"
    if write.format == "tf":
        return [write(op, spectrum, T=None) for op in ("Real", "Imag")]
    return [write(op, spectrum) for op in ("REAL", "IMAG")]


def shared_calls(call: Callable[..., Call]) -> Iterator[Call]:
    """`call` takes a shape and attributes."""
    for index, shape in enumerate(SHAPES):
        yield call(shape, local_bound=(None, True, False)[index % 3]).tagged("sweep")
    for data in ("positive", "huge", "tiny"):
        yield call((2, 8, 16)).but(data=data).tagged("directed")
    for shape in ((1, 8, 8), (1, 64, 32), (1, 2, 1024)):
        yield call(shape, local_bound=True).but(data="impulses").tagged("directed")
    for shape in ((4, 8), (2, 3, 4, 8), (2, 1, 3, 2, 4)):
        yield call(shape).tagged("ranks")
    for shape in ((2, 3, 5), (1, 6, 12), (1, 17, 4), (1, 2, 101)):
        yield call(shape).tagged("any_length")
    yield call((0, 4, 8)).tagged("empty")
    yield call((3, 4, 8)).with_dynamic(0).tagged("directed")
    yield call((131, 2, 4)).tagged("long")


def weighted_sizes(sizes: Array, weights: Array) -> Array:
    """For each bin, the sum of each size times the entry of `weights` for its phase.

    `weights` is even, and has an entry for each step of the longer axis. Written as a cosine
    series, its term j needs only the transform of the sizes at j times the bin.
    """
    (height, width), steps = sizes.shape[-2:], len(weights)
    series = transformed(complex_of(weights), 1, False).real / steps
    spectrum = transformed(complex_of(sizes), 2, False).real
    sums = np.zeros(sizes.shape)
    for multiple in np.flatnonzero(series):
        rows, columns = (np.arange(n) * multiple % n for n in (height, width))
        sums += series[multiple] * spectrum[..., rows[:, None], columns]
    return np.maximum(sums, 0.0)


def tosa_magnitudes(right: Transform, case: Case, operands: Arrays) -> list[Array]:
    """TOSA's `output_bnd`: each output's dot product, over absolute values."""
    sizes = [np.maximum(np.abs(each), F32.smallest_normal) for each in right.loaded(case, operands)]
    if not case.attributes.local_bound:
        sizes = [np.full(sizes[0].shape, np.max(sizes))] * len(sizes)
    table = twiddles(max(right.lengths(case)))
    cosines, sines = np.abs(table.real), np.abs(table.imag)
    real, imaginary = weighted_sizes(sizes[0], cosines), weighted_sizes(sizes[0], sines)
    for each in sizes[1:]:
        real += weighted_sizes(each, sines)
        imaginary += weighted_sizes(each, cosines)
    return right.outputs(case, complex_of(real, imaginary))


def kernel_size(case: Case) -> int:
    """TOSA's KS: the products in each output."""
    return len(case.tensors) * math.prod(input_shape(case)[-2:])


def _as_tosa(right: Transform, case: Case, operands: Arrays) -> list[Expected]:
    signal = right.signal(case, *right.loaded(case, operands))
    own_error = 2 * OWN_ERROR * total(moduli(signal), 2)
    expected = []
    magnitudes = tosa_magnitudes(right, case, operands)
    for exact, magnitude in zip(right.exact(case, operands), magnitudes, strict=True):
        limit = dot_product(case, np.maximum(magnitude, F32.smallest_normal), kernel_size(case))
        expected.append(no_further_than(limit + own_error, exact, F32))
    return expected


def planar(right: Transform, operator: Operator) -> Operator:
    """The operator with all that follows from its transform."""
    faults = (
        *transform_faults(right),
        UNKNOWN_LENGTH_REFUSED,
        *named(
            generic_faults(operator),
            "tail_past_16_dropped first_batch_repeated row_counter_of_8_bits",
        ),
        Fault(
            "columns_not_transformed",
            "only the rows are transformed",
            with_spectrum(right, _without_columns).run,
            lambda case: not right.is_inverse(case),
        ),
        Fault(
            "result_left_transposed",
            "the transposition between the two passes is not undone",
            with_spectrum(right, lambda x: x.swapaxes(-1, -2).reshape(x.shape)).run,
        ),
    )
    return operator.extended(
        check_values=right.check_values,
        computation=Computation.APPROXIMATED,
        format_answers=[
            FormatAnswer(
                "tosa",
                "tosa",
                "TOSA's bound for a dot product",
                lambda case, operands: _as_tosa(right, case, operands),
                replaces_primary=True,
            )
        ],
        tolerated_answers=[
            *right.tolerated_answers(),
            ToleratedAnswer(
                "rounded_twiddles",
                ("tosa",),
                "a sine that should be 0 is not quite, which TOSA's data sets would not show",
                lambda case, operands: (
                    right.reference(case, operands) if case.attributes.local_bound else None
                ),
            ),
        ],
        fill=fill,
        tags=form_tags,
        rules=[HAS_PLANES, TOSA_RANK, TOSA_OUTPUTS],
        faults=faults,
    )


def _without_columns(spectrum: Array) -> Array:
    undone = transformed(spectrum.swapaxes(-1, -2), 1, True).swapaxes(-1, -2)
    return np.asarray(undone / spectrum.shape[-2])
