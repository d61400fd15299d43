"""dft: ONNX's Fourier transform along one axis. The last axis holds the parts of each number."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any, Literal

import numpy as np

from verif.core.answer import Computation
from verif.core.attributes import filled_in
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Fault
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.fourier.faults import imaginary_part_ignored, nyquist_bin_lost, transform_faults
from verif.ops.fourier.lines import TYPES, flag, from_pairs, integer, to_pairs
from verif.ops.fourier.sums import resized
from verif.ops.fourier.transform import Transform, fill, require_computable
from verif.ops.kit.arithmetic.response import reaching
from verif.ops.kit.calls import call_of, input_shape, rank_of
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
_AXIS = refusable("axis must be one of the signal's axes", "axis_unchecked")
_ONE_SIDE = refusable(
    "onesided needs a real input, or for an inverse a complex one", "onesided_unchecked"
)
_RULES: list[Rule] = [_PARTS, _AXIS, _ONE_SIDE]


class Dft(Feedable):
    opset: Literal[17, 20] = filled_in(20)
    """From 20 the axis is an input, and its default differs."""
    axis: int | None = None
    """By default 1 in opset 17, and -2 in opset 20."""
    dft_length: int | None = None
    """The signal is cut or padded to it. By default the axis's length n, or 2 (n - 1) for a
    one-sided inverse."""
    inverse: bool = False
    """The exponent is positive, and the result is divided by the length."""
    onesided: bool = False
    """The spectrum has only its first dft_length // 2 + 1 bins, and the signal is real."""

    def defaults(self, call: Call) -> dict[str, Any]:
        return super().defaults(call) | {"axis": _default_axis(self.opset)}


def _default_axis(opset: int) -> int:
    return 1 if opset == 17 else -2


def _axis(call: Call[Dft]) -> int:
    own = call.attributes
    return _default_axis(own.opset) if own.axis is None else own.axis


def _position(call: Call[Dft]) -> int:
    return _axis(call) % rank_of(call)


def _gives_real(call: Call[Dft]) -> bool:
    return call.attributes.onesided and call.attributes.inverse


def _gives_half(call: Call[Dft]) -> bool:
    return call.attributes.onesided and not call.attributes.inverse


def _length(call: Call[Dft]) -> int:
    given = input_shape(call)[_axis(call)]
    if call.attributes.dft_length is not None:
        return call.attributes.dft_length
    return 2 * (given - 1) if _gives_real(call) else given


def _bins(call: Call[Dft]) -> int:
    return _length(call) // 2 + 1 if _gives_half(call) else _length(call)


def _infer(call: Call[Dft]) -> list[TensorSpec]:
    own, rank = call.attributes, rank_of(call)
    require(rank >= 2, "the input must have at least two axes")
    *shape, parts = input_shape(call)
    _PARTS.require(parts in (1, 2))
    _AXIS.require(-rank <= _axis(call) <= rank - 2 and _axis(call) != -1)
    _ONE_SIDE.require(not own.onesided or parts == 1 + own.inverse)
    require(own.opset == 20 or "axis" not in call.parameters, "axis is an input from opset 20")
    require(shape.pop(_position(call)) > 0, "the axis must not be empty")
    require_computable(shape, (_length(call),))
    shape.insert(_position(call), _bins(call))
    return moved_output(call, (*shape, 1 if _gives_real(call) else 2))


def _signal(case: Case[Dft], data: Array) -> Array:
    lines, length = np.moveaxis(from_pairs(data), _position(case), -1), _length(case)
    if not _gives_real(case):
        return resized(lines, length)
    half = resized(lines, length // 2 + 1)
    return np.concatenate([half, half[..., (length - 1) // 2 : 0 : -1].conj()], axis=-1)


def _outputs(case: Case[Dft], spectrum: Array) -> list[Array]:
    pairs = to_pairs(np.moveaxis(spectrum[..., : _bins(case)], -1, _position(case)))
    return [pairs[..., :1] if _gives_real(case) else pairs]


_RIGHT = Transform(
    lambda call: (_length(call),),
    _signal,
    _outputs,
    is_inverse=lambda case: case.attributes.inverse,
    scale=lambda case: 1 / _length(case) if case.attributes.inverse else 1.0,
)


def _fill(case: Case[Dft], stream: Stream) -> Arrays:
    (data,) = fill(case, stream)
    if _gives_real(case) and not case.rule:
        # The bins that are their own mirror images are real in a real signal's spectrum.
        bins = np.moveaxis(data, _position(case), 0)
        bins[2 * np.arange(len(bins)) % _length(case) == 0, ..., 1] = 0
    return [data]


def _read(node: Reading) -> Call:
    if node.opset < 20:
        opset, axis = 17, node.attribute("axis")
    else:
        opset, axis = 20, node.integer(2) if node.has(2) else None
    length = node.integer(1) if node.has(1) else None
    flags: dict[str, Any] = {name: node.flag(name) for name in ("inverse", "onesided")}
    return node.call(Dft, 0, opset=opset, axis=axis, dft_length=length, **flags)


def _onnx(write: Writer[Dft], data: Value) -> Value:
    own = write.attributes
    write.require_opset(own.opset)
    inputs = [data, integer(write, "dft_length")]
    if own.opset == 20:
        inputs.append(integer(write, "axis"))
    while inputs[-1] is None:
        inputs.pop()
    return write(
        "DFT",
        *inputs,
        result=write.case.outputs[0],
        axis=own.axis if own.opset == 17 else None,
        inverse=flag(write.case, "inverse"),
        onesided=flag(write.case, "onesided"),
    )


def _call(shape: Shape, **attributes: Any) -> Call:
    return call_of(Dft, shape, **attributes)


def _calls(operator: Operator) -> Iterator[Call]:
    for dtype in operator.types:
        for call in (
            _call((3, 7, 19, 2), opset=17, dft_length=5, inverse=True).with_dynamic(0),
            _call((2, 3, 11, 1), dft_length=16, onesided=True),
            _call((2, 4, 2), dft_length=6, inverse=True, onesided=True),
        ):
            yield call.in_type(dtype).tagged("directed")
    for dtype, length in product((F32, F16), (1, 2, 3, 4, 5, 8, 12, 17, 64, 100, 127, 256)):
        yield _call((2, length, 2)).in_type(dtype).tagged("lengths")
        yield _call((2, length, 1), onesided=True).in_type(dtype).tagged("lengths")
    for dtype, length in product((F32, F16), (8, 15)):
        for call in _modes(length):
            yield call.in_type(dtype).tagged("modes")
    for opset in (17, 20):
        for axis in (None, 0, 1, 2, -2, -3, -4):
            yield _call((3, 4, 5, 2), opset=opset, axis=axis).tagged("axes")
        yield _call((8, 2), opset=opset, axis=0).tagged("axes")
    yield _call((6, 1), onesided=True).tagged("axes")
    yield _call((2, 3, 8, 2, 3, 1), axis=2, onesided=True).tagged("axes")
    yield _call((5, 2, 3, 2), axis=0, onesided=True, inverse=True, opset=17).tagged("axes")
    yield from (call.tagged("dft_length") for call in _resized_calls())
    for data, length in product(("positive", "huge", "tiny"), (16, 21)):
        yield _call((2, length, 2)).but(data=data).tagged("directed")
    for length in (400, 1009, 1024):
        yield _call((1, length, 2)).but(data="impulses").tagged("long")
    yield _call((2, 400, 1), onesided=True).tagged("long")
    yield _call((0, 8, 2)).tagged("empty")
    yield refusal(_PARTS, _call((2, 8, 3)))
    yield refusal(_AXIS, _call((2, 8, 2), axis=-1))
    yield refusal(_AXIS, _call((2, 8, 2), axis=3, opset=17))
    yield refusal(_ONE_SIDE, _call((2, 8, 2), onesided=True))
    yield refusal(_ONE_SIDE, _call((2, 8, 1), onesided=True, inverse=True))


def _modes(length: int) -> Iterator[Call]:
    for parts, inverse in product((1, 2), (False, True)):
        yield _call((3, length, parts), inverse=inverse, onesided=False)
    yield _call((3, length, 2), inverse=True, onesided=True)


def _resized_calls() -> Iterator[Call]:
    for length in (1, 4, 7, 10, 13, 32):
        yield _call((2, 10, 2), dft_length=length)
    for length in (4, 7, 10, 11, 13, 32):
        yield _call((2, 6, 2), dft_length=length, inverse=True, onesided=True)
    for length in (7, 16):
        yield _call((2, 10, 1), dft_length=length, onesided=True, opset=17)
        yield _call((2, 10, 2), dft_length=length, inverse=True)
    yield _call((2, 40, 1), dft_length=3)
    for dtype in (I32, I64):
        yield _call((2, 10, 2), dft_length=8, opset=17).at_run_time(dtype, fed=("dft_length",))
    yield _call((5, 3, 2), axis=0, dft_length=6).at_run_time(I64, fed=("dft_length", "axis"))
    yield _call((4, 3, 2), axis=-3).at_run_time(I64, fed=("axis",))


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    inverse, onesided = stream.choice((False, True)), stream.choice((False, True))
    parts = 1 + inverse if onesided else stream.integer(1, 2)
    shape = (*(stream.integer(2, 20) for _ in range(2)), parts)
    call = _call(
        shape,
        opset=stream.choice((17, 20)),
        axis=stream.choice((0, 1, -2, -3)),
        dft_length=stream.choice((None, stream.integer(2, 32))),
        inverse=inverse,
        onesided=onesided,
    )
    return map(call.in_type, operator.types)


def _on_other_default_axis(case: Case[Dft], operands: Arrays) -> Arrays:
    return _RIGHT.run(
        case.with_attributes(opset=17 if case.attributes.opset == 20 else 20), operands
    )


def _misread(change: Callable[[Case, Array], Array]) -> Transform:
    return replace(_RIGHT, signal=lambda case, data: _signal(case, change(case, data)))


def _reversed_resize(case: Case[Dft], data: Array) -> Array:
    lines = np.moveaxis(data, _position(case), -1)[..., ::-1]
    return np.moveaxis(resized(lines, _length(case))[..., ::-1], -1, _position(case))


def _is_resized(case: Case[Dft]) -> bool:
    return not _gives_real(case) and _length(case) != input_shape(case)[_axis(case)]


def _is_misread_by_onnxruntime(case: Case[Dft]) -> bool:
    if case.rule or not _gives_real(case):
        return False
    spare_bins = input_shape(case)[_axis(case)] - (_length(case) // 2 + 1)
    return spare_bins > 0 or (spare_bins < 0 and _length(case) % 2 == 0)


_RESIZED_INVERSE = Defect(
    "resizes_one_sided_spectrum_wrongly",
    "onnxruntime-unoptimized",
    "1.32",
    "a one-sided inverse folds in the bins that dft_length cuts off, "
    "and halves the last bin before padding to an even length",
    _is_misread_by_onnxruntime,
)
_FAULTS = (
    *transform_faults(_RIGHT),
    imaginary_part_ignored(_RIGHT),
    nyquist_bin_lost(_RIGHT, _gives_half),
    UNKNOWN_LENGTH_REFUSED,
    Fault(
        "inverse_unscaled",
        "an inverse is not divided by the length",
        replace(_RIGHT, scale=lambda case: 1.0).run,
        lambda case: case.attributes.inverse,
    ),
    Fault(
        "inverse_scaled_by_input_length",
        "an inverse is divided by the axis's length, not by the transform's",
        replace(_RIGHT, scale=lambda case: 1 / input_shape(case)[_axis(case)]).run,
        lambda case: case.attributes.inverse,
    ),
    Fault(
        "default_axis_of_other_opset",
        "the default axis is 1 in opset 20, or -2 in opset 17",
        _on_other_default_axis,
        lambda case: case.attributes.axis is None and rank_of(case) > 3,
    ),
    Fault(
        "resized_at_the_start",
        "the signal is cut or padded at its start, not at its end",
        _misread(_reversed_resize).run,
        _is_resized,
    ),
    Fault(
        "padded_by_wrapping",
        "a short signal is repeated instead of padded with zeros",
        _misread(lambda case, x: x.take(range(_length(case)), _position(case), mode="wrap")).run,
        _is_resized,
    ),
    Fault(
        "mirror_bins_missing",
        "a one-sided inverse leaves the other half of the spectrum zero",
        replace(
            _RIGHT,
            signal=lambda case, data: resized(
                _signal(case, data)[..., : _length(case) // 2 + 1], _length(case)
            ),
        ).run,
        _gives_real,
    ),
)


def _reach(case: Case[Dft], centres: Arrays, radii: Arrays) -> Array:
    """No coefficient is larger than 1, and a one-sided inverse reads each bin twice."""
    totals = np.cumsum(radii[0].sum(-1, keepdims=True), _position(case)).take([-1], _position(case))
    return np.asarray(totals * _RIGHT.scale(case) * (1 + _gives_real(case)))


_DFT = Operator(
    name="dft",
    operands=[Operand("data")],
    attributes=Dft,
    parameters={"dft_length": [I64, I32], "axis": [I64]},
    infer=_infer,
    check_values=_RIGHT.check_values,
    reference=_RIGHT.reference,
    response=reaching(_reach, terms=_length),
    computation=Computation.APPROXIMATED,
    tolerated_answers=_RIGHT.tolerated_answers(),
    forms=[onnx(_onnx, TYPES).named("DFT")],
    readers=[Reader("onnx", "DFT", _read)],
    calls=_calls,
    random_calls=_random_calls,
    fill=_fill,
    tags=form_tags,
    rules=_RULES,
    faults=_FAULTS,
    defects=[_RESIZED_INVERSE],
)
DFT = _DFT.extended(
    faults=named(
        generic_faults(_DFT),
        "first_batch_repeated row_counter_of_8_bits inverse_ignored onesided_ignored",
    )
)
