"""stft: ONNX's short-time Fourier transform, of each frame of a signal times a window."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from verif.core.answer import Computation
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Condition, Fault
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.fourier.faults import imaginary_part_ignored, nyquist_bin_lost, transform_faults
from verif.ops.fourier.lines import TYPES, flag, from_pairs, integer, to_pairs
from verif.ops.fourier.sums import scaled
from verif.ops.fourier.transform import Transform, fill, require_computable
from verif.ops.kit.calls import call_of, input_shape
from verif.ops.kit.faults import UNKNOWN_LENGTH_REFUSED, named
from verif.ops.kit.generic_faults import generic_faults
from verif.ops.kit.movement.family import Feedable, form_tags
from verif.ops.kit.movement.lean import moved_output, refusal
from verif.ops.kit.nodes.forms import onnx
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.refusable import refusable
from verif.ops.kit.types import F16, F32, I32, I64

_PARTS = refusable("the last axis must hold one or two parts", "parts_unchecked")
_WINDOW_FITS = refusable("the window must be as long as a frame", "window_unchecked")
_ONE_SIDE = Rule("onesided needs a real signal", ("onnx",), advisory=True)
_BINS_AXIS = 2


class Stft(Feedable):
    frame_step: int
    """From the start of one frame to that of the next."""
    frame_length: int | None = None
    """By default, the window's length."""
    onesided: bool = True
    """Whether only the first frame_length // 2 + 1 bins are kept."""


def _has_window(call: Call) -> bool:
    return len(call.tensors) == 2


def _length(call: Call[Stft]) -> int:
    stated = call.attributes.frame_length
    return call.tensors[1].size if stated is None else stated


def _frames(call: Call[Stft]) -> int:
    return (input_shape(call)[1] - _length(call)) // call.attributes.frame_step + 1


def _bins(call: Call[Stft]) -> int:
    return _length(call) // 2 + 1 if call.attributes.onesided else _length(call)


def _infer(call: Call[Stft]) -> list[TensorSpec]:
    own, shape = call.attributes, input_shape(call)
    # PyTorch's exporter leaves out the last axis of a real signal.
    require(len(shape) in (2, 3), "the signal must be [batches, length, parts]")
    batches, samples, parts = (*shape, 1)[:3]
    _PARTS.require(parts in (1, 2))
    _ONE_SIDE.require(parts == 1 or not own.onesided)
    require(_has_window(call) or own.frame_length is not None, "state a window or frame_length")
    _WINDOW_FITS.require(all(window.shape == (_length(call),) for window in call.tensors[1:]))
    require(own.frame_step > 0, "frame_step must be positive")
    require(_length(call) <= samples, "a frame must fit in the signal")
    require(len({spec.dtype for spec in call.parameters.values()}) < 2, "fed inputs share a type")
    require_computable((batches, _frames(call)), (_length(call),))
    (output,) = moved_output(call, (batches, _frames(call), _bins(call), 2))
    if "onesided" in own.stated:
        return [output]
    # ONNX's shape inference takes the default to be 0, against its text and its tests.
    return [replace(output, dynamic=output.dynamic or (_BINS_AXIS,))]


def _framed(case: Case[Stft], starts: Array, data: Array, *window: Array) -> Array:
    signal = from_pairs(data if data.ndim == 3 else data[..., None])
    frames = signal.take(starts[:, None] + np.arange(_length(case)), axis=1, mode="clip")
    return scaled(frames, window[0]) if window else frames


def _signal(case: Case[Stft], *reals: Array) -> Array:
    return _framed(case, np.arange(_frames(case)) * case.attributes.frame_step, *reals)


_RIGHT = Transform(
    lambda call: (_length(call),), _signal, lambda case, x: [to_pairs(x[..., : _bins(case)])]
)


def _fill(case: Case, stream: Stream) -> Arrays:
    """A window is neither symmetric nor near zero, so that each of its values counts."""
    signal, *windows = fill(case, stream)
    drawn = (stream.uniform(each.size, 0.25, 1).reshape(each.shape) for each in windows)
    return [signal, *map(case.dtype.from_real, drawn)]


def _onnx(write: Writer[Stft], signal: Value, window: Value | None = None) -> Value:
    lengths = [integer(write, name) for name in ("frame_step", "frame_length")]
    for fed in write.run_time.values():  # The two have one type.
        lengths = [
            write.graph.constant(each.data, fed.spec.dtype)
            if each and each.data is not None
            else each
            for each in lengths
        ]
    step, length = lengths
    inputs = [signal, step, window, length] if length else [signal, step, window]
    onesided = flag(write.case, "onesided")
    return write("STFT", *inputs, result=write.case.outputs[0], onesided=onesided)


def _read(node: Reading) -> Call:
    return node.call(
        Stft,
        *node.take_all(0, 2),
        frame_step=node.integer(1),
        frame_length=node.integer(3) if node.has(3) else None,
        onesided=node.flag("onesided"),
    )


def _call(shape: Shape, length: int, step: int, **attributes: Any) -> Call:
    return call_of(Stft, shape, frame_length=length, frame_step=step, **attributes)


def _windowed(shape: Shape, length: int, step: int, **attributes: Any) -> Call:
    window = TensorSpec(F32, (length,), constant=True)
    return call_of(Stft, shape, window, frame_step=step, **attributes)


def _calls(operator: Operator) -> Iterator[Call]:
    for dtype in operator.types:
        yield _windowed((3, 53, 1), 16, 3, onesided=True).in_type(dtype).tagged("directed")
    for dtype in (F32, F16):
        yield (
            _windowed((2, 21, 1), 6, 4)
            .with_operand(0, dynamic=(0,))
            .in_type(dtype)
            .tagged("directed")
        )
    for dtype in operator.types:
        call = _call((2, 20, 2), 5, 3, onesided=False).with_dynamic(0, 1)
        yield call.in_type(dtype).tagged("directed")
    for make, (length, step) in product(
        (_call, _windowed), ((1, 1), (2, 1), (8, 8), (8, 11), (7, 2), (12, 5), (32, 1), (4, 100))
    ):
        yield make((2, 32, 1), length, step, onesided=True).tagged("frames")
    for dtype, make, parts, length in product((F32, F16), (_call, _windowed), (1, 2), (8, 9)):
        yield make((2, 25, parts), length, 4, onesided=False).in_type(dtype).tagged("two_sided")
    yield _call((1, 40, 1), 16, 8).tagged("frames")
    yield _windowed((1, 40, 1), 16, 8, frame_length=16, onesided=True).tagged("frames")
    for dtype in (I32, I64):
        fed = _call((2, 30, 1), 8, 5).at_run_time(dtype, fed=("frame_step", "frame_length"))
        yield fed.tagged("frames")
    yield _call((2, 30, 1), 8, 7).at_run_time(I32, fed=("frame_step",)).tagged("frames")
    for data in ("positive", "huge", "tiny"):
        yield _windowed((1, 40, 1), 16, 8, onesided=True).but(data=data).tagged("directed")
    for length in (400, 512):  # The frames of speech at 16 kHz.
        yield _windowed((1, 1200, 1), length, 160, onesided=True).tagged("long")
    for parts in (1, 2):
        fed = _windowed((2, 25, parts), 8, 4, onesided=False).with_operand(1, constant=False)
        yield fed.tagged("two_sided")
    yield _call((0, 16, 1), 8, 4, onesided=True).tagged("empty")
    unknown = TensorSpec(F32, (1, 3, 5, 2), dynamic=(0, 1, 2, 3))
    yield refusal(_PARTS, _call((1, 16, 3), 8, 4, onesided=False), unknown)
    yield refusal(_WINDOW_FITS, _windowed((1, 16, 1), 6, 4, frame_length=8), unknown)
    yield refusal(_ONE_SIDE, _call((1, 16, 2), 8, 4, onesided=True), unknown)


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    length, onesided = stream.integer(2, 24), stream.choice((False, True))
    shape = (stream.integer(1, 3), length + stream.integer(0, 40), 1)
    make = stream.choice((_call, _windowed))
    return map(
        make(shape, length, stream.integer(1, 12), onesided=onesided).in_type, operator.types
    )


def _fault(name: str, explanation: str, signal: Callable[..., Array], applies: Condition) -> Fault:
    return Fault(name, explanation, replace(_RIGHT, signal=signal).run, applies)


def _starting(starts: Callable[[Case, Array], Array]) -> Callable[..., Array]:
    """`starts` gets the frames' numbers."""
    return lambda case, *reals: _framed(case, starts(case, np.arange(_frames(case))), *reals)


_FAULTS = (
    *transform_faults(_RIGHT),
    imaginary_part_ignored(_RIGHT),
    nyquist_bin_lost(_RIGHT, lambda case: case.attributes.onesided),
    UNKNOWN_LENGTH_REFUSED,
    _fault(
        "window_ignored",
        "the frames are not multiplied by the window",
        lambda case, data, window: _signal(case, data),
        _has_window,
    ),
    _fault(
        "window_reversed",
        "the window is applied backwards, as in a convolution",
        lambda case, data, window: _signal(case, data, window[::-1]),
        _has_window,
    ),
    _fault(
        "step_taken_for_overlap",
        "frame_step is read as the overlap of two frames",
        _starting(lambda case, frames: frames * (_length(case) - case.attributes.frame_step)),
        lambda case: _frames(case) > 1,
    ),
    _fault(
        "frames_centred",
        "a frame is centred on its position, as in librosa, instead of starting there",
        _starting(lambda case, frames: frames * case.attributes.frame_step - _length(case) // 2),
        lambda case: True,
    ),
    _fault(
        "complex_step_doubled",
        "the step is multiplied by the two parts of a complex signal twice",
        _starting(lambda case, frames: 2 * frames * case.attributes.frame_step),
        lambda case: input_shape(case)[2:] == (2,),
    ),
)
_STFT = Operator(
    name="stft",
    operands=[Operand("signal"), Operand("window", count="optional")],
    attributes=Stft,
    parameters=dict.fromkeys(("frame_step", "frame_length"), (I64, I32)),
    infer=_infer,
    check_values=_RIGHT.check_values,
    reference=_RIGHT.reference,
    computation=Computation.APPROXIMATED,
    tolerated_answers=_RIGHT.tolerated_answers(),
    forms=[onnx(_onnx, TYPES, opset=17).named("STFT")],
    readers=[Reader("onnx", "STFT", _read)],
    calls=_calls,
    random_calls=_random_calls,
    fill=_fill,
    tags=form_tags,
    rules=[_PARTS, _WINDOW_FITS],
    faults=_FAULTS,
)
STFT = _STFT.extended(
    faults=named(
        generic_faults(_STFT), "first_batch_repeated row_counter_of_8_bits onesided_ignored"
    )
)
