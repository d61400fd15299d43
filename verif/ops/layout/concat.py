"""concat: tensors joined along one of their axes, and rescaled if their quantizations differ."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Expected
from verif.core.attributes import Attributes
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream, fill_operands
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Condition, Exemption, Fault, only_types
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.faults import loading_faults, storing_faults
from verif.ops.kit.arithmetic.fixed_point import (
    Factor,
    Rounding,
    factor_of,
    require_factors,
    tosa_answer,
)
from verif.ops.kit.arithmetic.onnx_ties import has_power_of_two_scales, onnx_ties
from verif.ops.kit.arithmetic.quantization import (
    QUANTIZED,
    centred,
    has_16_bit_zero_point,
    quantized,
    real_range,
    saturated,
    scale_of,
    spanning,
    zero_point_of,
)
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.calls import call_of, input_shape, rank_of
from verif.ops.kit.movement.axes import (
    AXIS_IN_EVERY_FORMAT,
    axis_faults,
    axis_refused,
    checked_axis,
)
from verif.ops.kit.movement.family import (
    TOSA_TYPES,
    Refused,
    Tables,
    keeps_static_shape,
    movement,
)
from verif.ops.kit.movement.faults import LONG_COLUMN, Move, length_faults, misplacing, running
from verif.ops.kit.movement.lean import TYPES_WITH_I64
from verif.ops.kit.nodes.forms import by_type, onnx, tf, tflite, tosa, when
from verif.ops.kit.nodes.requantizing import quantized_onnx, quantized_tosa, rescale
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand, or_else, shared_quantization
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import counted_forward, random_shape, with_length
from verif.ops.kit.types import BOOL, F16, F32, I8, I16, I32, I64, QI8, QI16, QU8, U8

PACK_VERSIONS = by_type({1: (F32, I32, I64, U8, QU8), 2: (I8, QI8), 3: (I16, QI16)})
_VERSIONS = PACK_VERSIONS | {BOOL: 1, F16: 6}
_ONE_RANK = Rule("the inputs differ in rank", fault="ranks_unchecked")
_OTHER_LENGTHS_AGREE = Rule("the inputs differ along another axis", fault="lengths_unchecked")


class Concat(Attributes):
    axis: int


def _shapes(call: Call[Concat]) -> list[Shape]:
    _ONE_RANK.require(all(len(spec.shape) == rank_of(call) for spec in call.operands))
    axis = checked_axis(call.attributes.axis, rank_of(call))
    _OTHER_LENGTHS_AGREE.require(len({with_length(s.shape, axis, 0) for s in call.operands}) == 1)
    return [with_length(input_shape(call), axis, sum(_lengths(call)))]


def _lengths(call: Call[Concat]) -> list[int]:
    return [spec.shape[call.attributes.axis] for spec in call.operands]


def _is_rescaled(call: Call) -> bool:
    return len({spec.quantization for spec in (*call.operands, *call.outputs)}) > 1


def _calibrate(call: Call) -> Call:
    """If stated quantizations differ, an open output spans the inputs. Open inputs copy it."""
    stated = [spec for spec in (*call.operands, *call.outputs) if spec.quantization]
    if len({spec.quantization for spec in stated}) <= 1:
        return shared_quantization(call)
    ends = [end for spec in stated for end in real_range(spec)]
    # Kernels hold real values, and the reciprocal of a scale, in float32.
    require(max(map(abs, ends)) < 2.0**126, "a rescaled tensor's range must stay below 2^126")
    output = or_else(call.outputs[0], spanning(call.dtype, (), min(ends), max(ends)))
    inputs = tuple(or_else(spec, output) for spec in call.operands)
    require_factors(*(scale_of(spec) / scale_of(output) for spec in inputs))
    return call.but(operands=inputs, outputs=(output,))


def _joined(case: Case[Concat], *parts: Array) -> Array:
    return np.concatenate(parts, case.attributes.axis)


# The error is that of dequantizing.
_RESCALING = Arithmetic(_joined, lambda case, exact, *parts: FLOAT32_ROUNDING * np.abs(exact))


def concat(case: Case[Concat], *parts: Array) -> Array:
    return _RESCALING.run(case, parts)[0] if _is_rescaled(case) else _joined(case, *parts)


def _reference(case: Case[Concat], parts: Arrays) -> Sequence[Expected]:
    if _is_rescaled(case):
        return _RESCALING.reference(case, parts)
    return [Expected(_joined(case, *parts))]


def _factor(spec: TensorSpec, output: TensorSpec) -> Factor:
    return factor_of(scale_of(spec) / scale_of(output))


def _emulated(case: Case, parts: Arrays, steps: Callable[[TensorSpec, Array], Array]) -> Array:
    """`steps` gives an input's distances from the output's zero point."""
    return saturated(case.outputs[0], _joined(case, *map(steps, case.operands, parts)))


def _in_fixed_point(case: Case, parts: Arrays, rounding: Rounding) -> Array | None:
    if not _is_rescaled(case):
        return None
    return _emulated(case, parts, lambda s, x: rounding(centred(s, x), _factor(s, case.outputs[0])))


def _in_float32(case: Case, parts: Arrays) -> list[Expected] | None:
    if not _is_rescaled(case) or case.dtype is not QU8:
        return None
    inverse = np.float32(1) / np.float32(scale_of(case.outputs[0]))

    def steps(spec: TensorSpec, stored: Array) -> Array:
        ratio = np.float32(scale_of(spec)) * inverse
        return DType.I32.from_real(stored * ratio - np.float32(zero_point_of(spec)) * ratio)

    return [Expected(_emulated(case, parts, steps))]


_ANSWERS = (
    FormatAnswer(
        "litert", "tflite", "LiteRT's rescaling in float32", _in_float32, emulates_witness=True
    ),
    tosa_answer(_in_fixed_point),
    onnx_ties(
        _RESCALING.reference,
        lambda case, parts: _RESCALING.real_results(case, parts) if _is_rescaled(case) else None,
        lambda case, parts: has_power_of_two_scales(*case.operands),
    ),
)


def _axis(case: Case[Concat]) -> int:
    return case.attributes.axis


def _tf(write: Writer[Concat], *parts: Value) -> Value:
    axis = write.integers(write.attributes.axis)
    return write("ConcatV2", *parts, axis, result=(), N=len(parts))


def tosa_concat(write: Writer, *parts: Value) -> Value:
    output = write.case.outputs[0].shape
    axis = counted_forward(write.attributes.axis, len(output))
    return write("CONCAT", *parts, result=output, axis=axis)


def _tosa(write: Writer, output: TensorSpec, *parts: Value) -> Value:
    alike = [
        part
        if part.spec.quantization == output.quantization
        else rescale(write.graph, part, _factor(part.spec, output), output)
        for part in parts
    ]
    return tosa_concat(write, *alike)


PAST_TOSA_LEVEL = when(lambda case: len(case.operands) > 64, "TOSA's level 8K stops at 64 inputs")
_ONLY_COPYING = when(_is_rescaled, "the format's operator cannot rescale")
_ONNX = onnx("Concat", TYPES_WITH_I64, axis=_axis)
_FORMS = (
    tf(_tf, TYPES_WITH_I64)
    .named("ConcatV2")
    .unless(_ONLY_COPYING, when(lambda case: len(case.operands) < 2, "ConcatV2 needs two inputs")),
    tflite("CONCATENATION", _VERSIONS, options="ConcatenationOptions", axis=_axis).unless(
        when(lambda c: _is_rescaled(c) and c.dtype is not QU8, "CONCATENATION rescales only qu8")
    ),
    _ONNX.unless(_ONLY_COPYING),
    quantized_onnx(_ONNX),
    tosa(tosa_concat, TOSA_TYPES).named("CONCAT").unless(PAST_TOSA_LEVEL, _ONLY_COPYING),
    quantized_tosa(_tosa).unless(
        when(
            lambda case: has_16_bit_zero_point(*case.operands, *case.outputs),
            "RESCALE gives 16-bit values no zero point",
        ),
        PAST_TOSA_LEVEL,
    ),
)
_call = partial(call_of, Concat)


def _along(shape: Shape, axis: int, *lengths: int) -> Call:
    return _call(*(with_length(shape, axis % len(shape), n) for n in lengths), axis=axis)


def _sweep() -> Iterator[Call]:
    for rank in range(1, 6):
        for axis in range(-rank, rank):
            yield _along((3, 2, 5, 4, 3)[:rank], axis, 2, 1, 3)
    yield _call((3, 5), axis=1)


def _random(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    lengths = [stream.integer(1, 9) for _ in range(stream.integer(2, 4))]
    yield _along(shape, stream.integer(-len(shape), len(shape) - 1), *lengths)


def _rescaled(operator: Operator) -> Iterator[Call]:
    """The first input is always like the output, so it is copied."""
    call = _along((8, 1), 1, 5, 32, 33).tagged("directed", "rescaled")

    def rows(word: str, types: Sequence[DType], *inputs: tuple[float, int]) -> Iterator[Call]:
        """For each input: the scale, and the zero point's height above an 8-bit minimum."""
        for dtype in types:
            specs = tuple(
                quantized(dtype, spec.shape, scale, 0 if dtype is QI16 else int(dtype.lowest) + up)
                for spec, (scale, up) in zip(call.operands, inputs, strict=True)
            )
            yield call.variant(word, dtype=dtype, operands=specs, outputs=specs[:1])

    yield from rows("rescaled", QUANTIZED, (0.0517, 90), (0.0213, 201), (0.0871, 17))
    yield from rows("ties", QUANTIZED, (0.25, 131), (0.125, 100), (0.0625, 255))
    yield from rows("shifted", (QI8, QU8), (0.05, 140), (0.05, 0), (0.05, 255))


def _values(case: Case, stream: Stream) -> Arrays:
    """The 8-bit inputs that are rescaled hold every value, if they all have room for that."""
    target = case.outputs[0].quantization
    sizes = [spec.size for spec in case.operands if spec.quantization != target]
    if case.data != USUAL_DATA or case.dtype is QI16 or min(sizes, default=0) < 2**8:
        return fill_operands(case, stream)
    return [
        stream.permutation(spec.size).astype(spec.dtype.storage).reshape(spec.shape)
        for spec in case.operands
    ]


_TABLES = Tables(
    directed={
        "axes": [_along((3, 3, 3), -2, 3, 3), _along((2, 3, 4, 5), 1, 3, 3, 3)],
        "rank_5": [_along((2, 3, 2, 1, 3), 3, 3, 1, 2).with_operand(1, constant=True)],
        "tails": [_along((3, 1), -1, 17, 1, 8, 33, 259, 65)],
        "empty": [_along((3, 1, 2), 1, 0, 2, 0, 3, 0)],
        "many": [_along((9, 1), 1, *[2] * 33)],
        "long": [_call(LONG_COLUMN, (19, 1), axis=0)],
        "dynamic": [_along((2, 1, 3), 1, 4, 1).with_dynamic(0, 1)],
    },
    edges=_along((5, 1), 1, 7, 6),
    classic=lambda shape: [_call(shape, shape, axis=len(shape) // 2), _call(*[shape] * 4, axis=-1)],
    classic_types=(F32, I32),
    random=_random,
    sweep=_sweep,
    further=_rescaled,
    refusals=[
        Refused(
            _OTHER_LENGTHS_AGREE,
            _call((3, 4), (2, 4), axis=1).with_outputs((3, 8)),
            also=[_call((2, 4), (2, 5), axis=0).with_outputs((4, 4)).with_dynamic(1)],
        ),
        axis_refused(AXIS_IN_EVERY_FORMAT, _call((3, 4), (3, 4), axis=2)),
        Refused(_ONE_RANK, _call((3, 4), (3, 4, 1), axis=0).with_outputs((6, 4))),
    ],
)


def input_faults(move: Move) -> list[Fault]:
    """stack can have them too."""

    def reading(name: str, text: str, source: Callable[[Array], Array], fewest: int) -> Fault:
        """`source` gives the input that is read in the place of each."""

        def wrong(case: Case, *parts: Array) -> Array | Arrays:
            pairs = zip(source(np.arange(len(parts))), parts, strict=True)
            return move(case, *(np.resize(parts[at], part.shape) for at, part in pairs))

        return misplacing(name, text, wrong, lambda case: len(case.operands) >= fewest)

    def without_constants(case: Case, *parts: Array) -> Array | Arrays:
        pairs = zip(case.operands, parts, strict=True)
        return move(case, *(np.zeros_like(part) if spec.constant else part for spec, part in pairs))

    return [
        reading("inputs_in_reverse_order", "the inputs are read from last to first", np.flip, 2),
        reading(
            "only_two_inputs_read",
            "every input after the second reads the second",
            lambda index: np.minimum(index, 1),
            3,
        ),
        reading(
            "input_index_of_5_bits",
            "inputs from the 33rd on read the first ones",
            lambda index: index % 32,
            33,
        ),
        misplacing(
            "constant_input_read_as_zero",
            "an input that the model embeds is never loaded",
            without_constants,
            lambda case: len(case.inputs) < len(case.operands),
        ),
        *length_faults(move),
    ]


def _written_at(
    name: str, text: str, starts: Callable[[Array], Array], applies: Condition
) -> Fault:
    """`starts` gets the inputs' lengths. What falls past the output's end is lost."""

    def move(case: Case[Concat], *parts: Array) -> Array:
        right = np.moveaxis(concat(case, *parts), case.attributes.axis, 0)
        lengths, result = np.array(_lengths(case)), np.zeros_like(right)
        pieces = np.split(right, lengths.cumsum()[:-1])
        for start, piece in zip(starts(lengths), pieces, strict=True):
            room = result[start : start + len(piece)]
            room[...] = piece[: len(room)]
        return np.moveaxis(result, 0, case.attributes.axis)

    return misplacing(name, text, move, applies)


def _narrow_start(bits: int) -> Fault:
    return _written_at(
        f"start_of_{bits}_bits",
        f"an input's start along the axis wraps at {2**bits:,}",
        lambda lengths: (lengths.cumsum() - lengths) % 2**bits,
        lambda case: sum(_lengths(case)[:-1]) >= 2**bits,
    )


def _rescaling_faults() -> Iterator[Fault]:
    own = (
        Fault(
            "inputs_not_rescaled",
            "stored integers are copied, whatever their scale and zero point",
            running(_joined),
        ),
        Fault(
            "last_scale_for_all",
            "every input is rescaled with the last input's scale and zero point",
            lambda c, parts: _RESCALING.run(c.but(operands=c.operands[-1:] * len(parts)), parts),
        ),
    )
    for fault in (*own, *loading_faults(_RESCALING), *storing_faults(_RESCALING)):
        if fault.exemption(QU8, "tflite") is None:
            yield _when_rescaling(fault)


def _when_rescaling(fault: Fault) -> Fault:
    reason = "the operator only copies in this type and format"
    exemptions = (
        *fault.exemptions,
        only_types(QUANTIZED, reason),
        Exemption(reason, formats=["tf"]),
        Exemption(reason, (QI8, QI16), ["tflite"]),
    )
    return replace(
        fault,
        applies=lambda case: _is_rescaled(case) and fault.applies(case),
        exemptions=exemptions,
    )


CONCAT = movement(
    "concat",
    concat,
    _shapes,
    _FORMS,
    _TABLES,
    operands=[Operand("inputs", count="one or more")],
    attributes=Concat,
    calibrate=_calibrate,
    reference=_reference,
    fill=_values,
    is_noncanonical=lambda call: keeps_static_shape(call) and not _is_rescaled(call),
    faults=[
        *axis_faults(concat, fits=lambda case: len(set(_lengths(case))) == 1),
        *input_faults(concat),
        _written_at(
            "starts_assume_equal_inputs",
            "input k is written at k times the first input's length",
            lambda lengths: np.arange(len(lengths)) * lengths[0],
            lambda case: len(set(_lengths(case)[:-1])) > 1,
        ),
        *map(_narrow_start, (8, 16)),
        _written_at(
            "starts_aligned_to_4",
            "each input's length along the axis is rounded up to a multiple of 4",
            lambda lengths: np.cumsum([0, *(-(-lengths[:-1] // 4) * 4)]),
            lambda case: any(length % 4 for length in _lengths(case)[:-1]),
        ),
        *_rescaling_faults(),
    ],
    format_answers=_ANSWERS,
)
