"""rfft2d: the Fourier transform of each real plane, without the columns that symmetry gives."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.fault import Fault
from verif.core.graph import Value
from verif.core.rule import IllegalCall, Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.fourier.data_sets import with_fourier_data_sets
from verif.ops.fourier.faults import nyquist_bin_lost
from verif.ops.fourier.planes import (
    HAS_PLANES,
    TOSA_OUTPUTS,
    TOSA_RANK,
    parts,
    planar,
    shared_calls,
    tosa_obstacle,
)
from verif.ops.fourier.sums import complex_of, is_power_of_two, resized
from verif.ops.fourier.transform import Transform, require_computable
from verif.ops.kit.calls import call_of, input_shape, rank_of
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.faults import not_in_tosa
from verif.ops.kit.movement.family import Feedable
from verif.ops.kit.movement.lean import moved_output
from verif.ops.kit.nodes.forms import tf, tflite, tosa, when
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32, I32

_POWERS_OF_TWO = Rule(
    "the lengths must be powers of two",
    ("tflite", "tosa"),
    fault="length_unchecked",
    binds_only_models=True,
)


class Rfft2d(Feedable):
    fft_length: tuple[int, ...] | None = None
    """(H, W) of the transform, to which the planes are cut or padded. By default, theirs."""
    local_bound: bool = False
    """Whether TOSA's bound follows each input's size, and not the largest one's."""

    def defaults(self, call: Call) -> dict[str, Any]:
        return super().defaults(call) | {"fft_length": input_shape(call)[-2:]}


def _lengths(call: Call[Rfft2d]) -> Shape:
    stated = call.attributes.fft_length
    return input_shape(call)[-2:] if stated is None else stated


def _infer(call: Call[Rfft2d]) -> list[TensorSpec]:
    HAS_PLANES.require(rank_of(call) >= 2)
    require(len(_lengths(call)) == 2, "fft_length must have two lengths")
    require(min(input_shape(call)[-2:]) > 0, "a plane must not be empty")
    batches, (height, width) = input_shape(call)[:-2], _lengths(call)
    require_computable(batches, (height, width))
    return moved_output(call, (*batches, height, width // 2 + 1)) * 2


def _half(case: Case, spectrum: Array) -> list[Array]:
    kept = spectrum[..., : spectrum.shape[-1] // 2 + 1]
    return [kept.real, kept.imag]


_RIGHT = Transform(_lengths, lambda case, x: complex_of(resized(x, *_lengths(case))), _half)


def _missing(call: Call) -> list[int]:
    """For each axis of a plane, the zeros that are added."""
    return [max(n - has, 0) for n, has in zip(_lengths(call), input_shape(call)[-2:], strict=True)]


def _is_resized(call: Call) -> bool:
    return _lengths(call) != input_shape(call)[-2:]


def _fft_length(write: Writer[Rfft2d]) -> Value:
    return write.run_time.get("fft_length") or write.integers(_lengths(write.case))


def _tf(write: Writer[Rfft2d], data: Value) -> list[Value]:
    """The kernel only cuts. `tf.signal.rfft2d` pads before it."""
    if not write.case.rule and any(missing := _missing(write.case)):
        after = [0] * (rank_of(write.case) - 2) + missing
        shape = tuple(np.add(data.spec.shape, after).tolist())
        data = write("Pad", data, write.integers([(0, each) for each in after]), result=shape)
    result = write.case.outputs[0]
    return parts(write, write("RFFT2D", data, _fft_length(write), result=result, T=None))


def _tflite(write: Writer[Rfft2d], data: Value) -> list[Value]:
    result = write.case.outputs[0]
    spectrum = write("RFFT2D", data, _fft_length(write), result=result, options="Rfft2dOptions")
    return parts(write, spectrum)


def _read(node: Reading) -> Call:
    """A call has the spectrum's two parts, which takes three nodes."""
    raise IllegalCall.saying("its output is complex, and opverif has no such type")


def _has_other_lengths(case: Case) -> bool:
    return not case.rule and not all(map(is_power_of_two, _lengths(case)))


def _call(shape: Shape, **attributes: Any) -> Call:
    return call_of(Rfft2d, shape, **attributes)


def _calls(operator: Operator) -> Iterator[Call]:
    yield from shared_calls(_call)
    for fft_length in ((5, 11), (4, 8), (8, 16), (4, 16), (8, 4), (1, 2), (16, 64), (3, 14)):
        yield _call((2, 5, 11), fft_length=fft_length).tagged("fft_length")
    yield _call((2, 4, 8), fft_length=(4, 8)).tagged("fft_length")
    # As the converter writes the frames of a spectrogram.
    yield _call((1, 5, 1, 400), fft_length=(1, 512)).tagged("fft_length")
    for fft_length in ((4, 8), (8, 8)):
        fed = _call((2, 5, 11), fft_length=fft_length).at_run_time(fed=("fft_length",))
        yield fed.tagged("fft_length")
    yield _call((2, 5, 11), fft_length=(4, 8)).with_dynamic(0, 1, 2).tagged("fft_length")
    for rule, shape, output in (
        (TOSA_RANK, (1, 2, 4, 8), (1, 2, 4, 5)),
        (_POWERS_OF_TWO, (1, 3, 4), (1, 3, 3)),
        (_POWERS_OF_TWO, (1, 4, 6), (1, 4, 4)),
        (TOSA_OUTPUTS, (1, 4, 8), (1, 4, 8)),
    ):
        yield _call(shape).with_outputs(output, output).breaking(rule)
    yield _call((8,), fft_length=(1, 8)).with_outputs((5,), (5,)).breaking(HAS_PLANES)


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    batches, lengths = stream.integer(1, 3), (2 ** stream.integer(0, 4), 2 ** stream.integer(1, 5))
    yield _call((batches, *lengths), local_bound=stream.choice((False, True)))
    yield _call((batches, stream.integer(1, 20), stream.integer(1, 40)), fft_length=lengths)


def _resizing(name: str, explanation: str, change: Callable[[Array, Shape], Array]) -> Fault:
    wrong = replace(_RIGHT, signal=lambda case, x: complex_of(change(x, _lengths(case))))
    return Fault(name, explanation, wrong.run, _is_resized, not_in_tosa("fft_length"))


def _with_transform_stride(planes: Array, lengths: Shape) -> Array:
    flat = planes.reshape(*planes.shape[:-2], planes.shape[-2] * planes.shape[-1])
    return resized(flat, lengths[0] * lengths[1]).reshape(*planes.shape[:-2], *lengths)


_RFFT2D = planar(
    _RIGHT,
    Operator(
        name="rfft2d",
        operands=[Operand("data")],
        attributes=Rfft2d,
        readers=[Reader("tflite", "RFFT2D", _read)],
        parameters={"fft_length": [I32]},
        infer=_infer,
        reference=_RIGHT.reference,
        forms=[
            tf(_tf, [F32]).named("RFFT2D"),
            tflite(_tflite, {F32: 1})
            .named("RFFT2D")
            .unless(when(_has_other_lengths, "TFLite's lengths are powers of two")),
            tosa("RFFT2D", [F32], local_bound=lambda case: case.attributes.local_bound).unless(
                when(lambda case: _is_resized(case) or case.parameters, "TOSA has no fft_length"),
                tosa_obstacle,
            ),
        ],
        calls=_calls,
        random_calls=_random_calls,
        defects=in_both_literts(
            "wrong_for_one_column",
            "an RFFT2D whose fft_length has a width of 1 is accepted, and gives wrong values",
            lambda case: not case.rule and _lengths(case)[1] == 1,
        ),
        rules=[_POWERS_OF_TWO],
        faults=[
            nyquist_bin_lost(_RIGHT, lambda case: True),
            _resizing(
                "resized_at_the_start",
                "a plane is cut or padded at the start of each axis, not at its end",
                lambda x, lengths: resized(x[..., ::-1, ::-1], *lengths)[..., ::-1, ::-1],
            ),
            _resizing(
                "rows_read_with_fft_length",
                "the input's rows are taken to be as long as the transform's",
                _with_transform_stride,
            ),
        ],
    ),
)
RFFT2D = with_fourier_data_sets(_RFFT2D, _RIGHT, _call)
