"""fft2d: the Fourier transform of each complex plane, given and returned as two parts."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.fault import Exemption, Fault, only_formats
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.fourier.faults import imaginary_part_ignored
from verif.ops.fourier.planes import (
    HAS_PLANES,
    TOSA_OUTPUTS,
    TOSA_RANK,
    parts,
    planar,
    shared_calls,
    tosa_obstacle,
)
from verif.ops.fourier.sums import complex_of
from verif.ops.fourier.transform import Transform, require_computable
from verif.ops.kit.calls import call_of, input_shape
from verif.ops.kit.faults import misreading
from verif.ops.kit.movement.lean import moved_output
from verif.ops.kit.nodes.forms import tf, tosa, when
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32

_ONE_SHAPE = Rule("the two parts must have one shape", ("tosa",), fault="parts_unchecked")
_POWERS_OF_TWO = Rule("the lengths must be powers of two", ("tosa",), fault="length_unchecked")


class Fft2d(Attributes):
    inverse: bool = False
    """Whether the exponent is positive."""
    normalized: bool = False
    """Whether an inverse is divided by H W, as TensorFlow's is and TOSA's is not."""
    local_bound: bool = False
    """Whether TOSA's bound follows each input's size, and not the largest one's."""


def _lengths(call: Call) -> Shape:
    return input_shape(call)[-2:]


def _infer(call: Call[Fft2d]) -> list[TensorSpec]:
    real, imaginary = call.operands
    HAS_PLANES.require(len(real.shape) >= 2)
    _ONE_SHAPE.require(real.shape == imaginary.shape)
    require(call.attributes.inverse or not call.attributes.normalized, "normalized needs inverse")
    require_computable(real.shape[:-2], _lengths(call))
    return moved_output(call, real.shape) * 2


_RIGHT = Transform(
    _lengths,
    signal=lambda case, real, imaginary: complex_of(real, imaginary),
    outputs=lambda case, spectrum: [spectrum.real, spectrum.imag],
    is_inverse=lambda case: case.attributes.inverse,
    scale=lambda case: 1 / math.prod(_lengths(case)) if case.attributes.normalized else 1.0,
)


def _tf(write: Writer[Fft2d], real: Value, imaginary: Value) -> list[Value]:
    signal = write("Complex", real, imaginary)
    signal.native_type = "COMPLEX64"
    return parts(write, write("IFFT2D" if write.attributes.inverse else "FFT2D", signal, T=None))


def _call(shape: Shape, **attributes: Any) -> Call:
    return call_of(Fft2d, shape, shape, **attributes)


def _calls(operator: Operator) -> Iterator[Call]:
    shape: Shape
    yield from shared_calls(_call)
    yield _call((2, 4, 8), inverse=False).tagged("sweep")
    for normalized in (None, True):
        for shape in ((1, 1, 1), (3, 2, 2), (2, 4, 8), (1, 32, 16), (1, 1, 128)):
            yield _call(shape, inverse=True, normalized=normalized).tagged("inverse")
    yield _call((2, 8, 4), inverse=True, local_bound=True).tagged("inverse")
    for shape in ((3, 7), (2, 2, 6, 10)):
        yield _call(shape, inverse=True, normalized=True).tagged("inverse", "any_length")
    yield _call((2, 4, 8)).with_dynamic(0, 1, 2).tagged("directed")
    yield _call((2, 4, 8)).with_operand(1, constant=True).tagged("directed")
    for rule, shape in (
        (HAS_PLANES, (8,)),
        (TOSA_RANK, (1, 2, 4, 8)),
        (_POWERS_OF_TWO, (1, 3, 4)),
        (_POWERS_OF_TWO, (1, 4, 6)),
    ):
        yield _call(shape).with_outputs(shape, shape).breaking(rule)
    usual = (1, 4, 8)
    yield call_of(Fft2d, usual, (1, 4, 4)).with_outputs(usual, usual).breaking(_ONE_SHAPE)
    yield _call(usual).with_outputs((1, 4, 5), (1, 4, 5)).breaking(TOSA_OUTPUTS)


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    shape = (stream.integer(1, 3), 2 ** stream.integer(0, 4), 2 ** stream.integer(0, 5))
    yield _call(shape, local_bound=stream.choice((False, True)))
    yield _call(shape, inverse=True, normalized=stream.choice((False, True)))


def _is_unscaled_inverse(case: Case[Fft2d]) -> bool:
    return case.attributes.inverse and not case.attributes.normalized


FFT2D = planar(
    _RIGHT,
    Operator(
        name="fft2d",
        operands=[Operand("real"), Operand("imaginary")],
        attributes=Fft2d,
        infer=_infer,
        reference=_RIGHT.reference,
        forms=[
            tf(_tf, [F32])
            .named("FFT2D", "IFFT2D")
            .unless(when(_is_unscaled_inverse, "TensorFlow's inverse is normalized")),
            tosa(
                "FFT2D",
                [F32],
                inverse=lambda case: case.attributes.inverse,
                local_bound=lambda case: case.attributes.local_bound,
            ).unless(
                tosa_obstacle,
                when(lambda case: case.attributes.normalized, "TOSA's inverse is not normalized"),
            ),
        ],
        calls=_calls,
        random_calls=_random_calls,
        exemptions=[
            Exemption("a power of two leaves no partial vector", formats=["tosa"]).of(
                "tail_past_16_dropped"
            )
        ],
        rules=[_ONE_SHAPE, _POWERS_OF_TWO],
        faults=[
            imaginary_part_ignored(_RIGHT),
            Fault(
                "inverse_ignored",
                "an inverse has the forward transform's exponent",
                replace(_RIGHT, is_inverse=lambda case: False).run,
                lambda case: case.attributes.inverse,
            ),
            Fault(
                "inverse_normalized",
                "an inverse is divided by H W, as most libraries' is",
                misreading(_RIGHT.run, normalized=True),
                _is_unscaled_inverse,
                (only_formats(["tosa"], "the format's inverse is normalized"),),
            ),
            Fault(
                "inverse_unscaled",
                "an inverse is not divided by H W",
                misreading(_RIGHT.run, normalized=False),
                lambda case: case.attributes.normalized,
                (Exemption("TOSA's inverse is not normalized", formats=["tosa"]),),
            ),
        ],
    ),
)
