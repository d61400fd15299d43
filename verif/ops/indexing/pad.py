"""pad: with a constant, or in ONNX with the edge or the other end."""

from collections.abc import Callable, Iterator

import numpy as np

from verif.core.case import Case
from verif.core.data import PATTERNS, Stream, distinct
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption, Fault
from verif.ops.kit.faults import FLOATS_ONLY
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.core.grid import pairwise
from verif.core.tensor import Shape, TensorSpec
from verif.ops.indexing import defects, padding
from verif.ops.indexing.common import has_axes, onnx_alone
from verif.ops.indexing.padding import SOURCES, Source, amounts_of, extended, mode_of
from verif.ops.kit.arithmetic.faults import WITH_ZERO_POINT
from verif.ops.kit.faults import has_exempt_type
from verif.ops.kit.movement.call import Call, call
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.movement.family import cases_of
from verif.ops.kit.movement.faults import WIDER_THAN_A_BYTE, lowest_byte_repeated, misplacing
from verif.ops.kit.movement.faults import LONG_COLUMN
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.movement.family import keeps_static_shape
from verif.ops.kit.movement.row import Movement, Rule, unfed_count
from verif.ops.kit.movement.scalars import scalar_edges, scalar_value
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.requantizing import quantized_onnx
from verif.ops.kit.nodes.slicing import TFLITE_VERSIONS, Amounts, pad_at, pad_by
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import F32, I64, QI8, QU8

_MODES = onnx_alone("this mode")


def _padded(case: Case, amounts: Amounts, data: Array, value: Array | None = None) -> Array:
    filler = case.operands[0].stored_zero if value is None else value
    return extended(data, amounts, SOURCES[mode_of(case)], filler)


def _has_value(case: Case) -> bool:
    return unfed_count(case) > 1


def _adds_nothing(case: Case) -> bool:
    return keeps_static_shape(case) and not np.any(case.attributes["pads"])


def _operands(case: Case, stream: Stream) -> Arrays:
    data, *value = case.operands
    filled = PATTERNS.get(case.data, distinct)(data, stream)
    return [filled, *(scalar_value(spec, case.data, stream) for spec in value)]


def _onnx_only(case: Case) -> str | None:
    if mode_of(case) != "constant":
        return "only ONNX has this mode"
    if np.min(case.attributes["pads"]) < 0 and not case.expects_refusal:
        return "only ONNX has negative amounts"
    return has_axes(case)


def _fed_to_tosa(case: Case) -> str | None:
    return "TOSA 1.0 takes the value only as a constant" if len(case.inputs) > 1 else None


def _node(write: Writer, data: Value, *others: Value) -> Value:
    case, value = write.case, others[0] if _has_value(write.case) else None
    if write.format == "onnx":
        return padding.onnx_pad(write, data, value)
    if write.format == "tosa":
        return pad_at(write, data, case.attributes["pads"], case.outputs[0], value)
    return pad_by(write, data, parameter(write, "pads"), case.outputs[0], value)


def _filling(
    name: str, text: str, read: Callable[[TensorSpec, Array], Array | int], *exempt: Exemption
) -> Fault:
    """`read` gets the given value."""
    return misplacing(
        name,
        text,
        lambda case, data, value: extended(
            data, amounts_of(case), SOURCES["constant"], read(case.operands[0], value)
        ),
        lambda case: (
            _has_value(case) and mode_of(case) == "constant" and not has_exempt_type(case, *exempt)
        ),
        *exempt,
    )


def _on_reals(change: Callable[[Array], Array]) -> Callable[[TensorSpec, Array], Array]:
    return lambda spec, value: spec.dtype.from_real(change(spec.dtype.to_real(value)))


def _sourcing(name: str, text: str, modes: tuple[str, ...], source: Source) -> Fault:
    return misplacing(
        name,
        text,
        lambda case, data, *value: extended(
            data, amounts_of(case), source, case.operands[0].stored_zero
        ),
        lambda case: mode_of(case) in modes,
        _MODES,
    )


def _wrapped_once(index: Array, length: int) -> Array:
    return np.asarray(np.clip(index, -length, 2 * length - 1) % length)


def _valued(shape: Shape, pads: Amounts, **attributes: object) -> Call:
    return call(shape, (), pads=pads, **attributes).but(constant=(1,))


def _value_edges() -> Iterator[Case]:
    for dtype in TYPES:
        for name in (name for name in scalar_edges(dtype) if name != "highest"):
            use = _valued((2, 3), ((1, 0), (1, 2))).but(data=name)
            yield from cases_of(PAD, use, [dtype], "directed", "extremes")


def _sweep() -> Iterator[Call]:
    sides = ((0, 0), (2, 0), (1, 3))
    for index, row in enumerate(pairwise(dict.fromkeys("nhwc", sides))):
        pads = tuple(row.values())
        yield _valued((2, 3, 4, 5), pads) if index % 2 else call((2, 3, 4, 5), pads=pads)
    yield call((3, 4), pads=((0, 0), (0, 0)))
    yield call((3, 4), pads=((1, 2), (0, 3))).but(fed=("pads",), fed_type=I64)
    yield call((3, 4), pads=((1, 2),), axes=(-1,)).but(fed=("pads", "axes"))
    yield call((4, 5), pads=((-1, -1), (0, -2)), mode="constant")
    yield call((4, 5), pads=((-1, 2), (3, -2)), mode="edge")
    for mode in ("edge", "wrap"):
        yield call((3, 1, 4), pads=((2, 0), (2, 1), (0, 0)), mode=mode)
        yield _valued((2, 3, 4), ((1, 2),), axes=(1,), mode=mode)


def _random(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    pads = tuple((stream.integer(0, 3), stream.integer(0, 3)) for _ in shape)
    yield from (call(shape, pads=pads), _valued(shape, pads))


_ONNX = onnx(_node, [dtype for dtype in TYPES if not dtype.is_quantized])

PAD: Movement = Movement(
    "pad",
    padding.moving(_padded),
    forms=[
        tf(_node, TYPES).unless(_onnx_only),
        tflite(_node, TFLITE_VERSIONS["PAD"]).unless(_onnx_only),
        _ONNX,
        quantized_onnx(_ONNX),
        tosa(_node, TYPES).unless(_onnx_only).unless(_fed_to_tosa),
    ],
    directed={
        "tails": [_valued((3, 19), ((2, 1), (259, 3)))],
        "rank_5": [call((2, 3, 2, 1, 3), pads=((1, 0), (0, 2), (0, 0), (1, 1), (2, 1)))],
        "empty": [_valued((0, 3), ((1, 1), (0, 2)))],
        "axes": [_valued((5, 3, 6), ((-2, 3), (2, -1)), axes=(2, -3))],
        "modes": [
            call((4, 5), pads=((2, 3), (3, 2)), mode="edge"),
            call((5, 3), pads=((2, 1), (7, 8)), mode="wrap"),
        ],
        "long": [_valued(LONG_COLUMN, ((1, 2), (0, 0)))],
        "dynamic": [call((3, 4), (), pads=((1, 2), (3, 0))).but(dynamic=(0, 1), fed=("pads",))],
    },
    edges=call((6, 10), pads=((0, 1), (2, 1))),
    classic=lambda shape: [call(shape, pads=((0, 0), (1, 1), (1, 2), (1, 0))[-len(shape) :])],
    classic_types=(F32, QI8, QU8),
    random=_random,
    sweep=_sweep,
    further_cases=_value_edges,
    operands=_operands,
    is_noncanonical=_adds_nothing,
    rules=[
        Rule(
            "negative_amount_unchecked",
            "an amount is negative",
            [call((3, 4), pads=((1, 0), (-1, 2))).but(outputs=((4, 5),))],
            ("tf", "tflite", "tosa"),
        ),
        Rule(
            "amount_count_unchecked",
            "there is not one pair of amounts for each axis",
            [call((3, 4), pads=((1, 2),))],
            OUTSIDE_TOSA,
        ),
    ],
    faults=[
        *padding.amount_faults(_padded),
        _filling("value_ignored", "the padding is always zero", lambda spec, _: spec.stored_zero),
        _filling(
            "lowest_byte_repeated",
            "every byte of the padding is the value's lowest, as by memset",
            lambda _, value: lowest_byte_repeated(value),
            WIDER_THAN_A_BYTE,
        ),
        _filling(
            "zero_point_added_to_value",
            "the value gets the zero point added, though it has it already",
            lambda spec, value: spec.dtype.from_real(int(value) + spec.stored_zero),
            WITH_ZERO_POINT,
        ),
        _filling(
            "value_truncated", "the value is held as an integer", _on_reals(np.trunc), FLOATS_ONLY
        ),
        _filling(
            "value_made_finite",
            "a value of NaN becomes 0, and an infinite one the largest finite",
            lambda spec, value: spec.dtype.from_real(
                np.nan_to_num(spec.dtype.to_real(value), neginf=spec.dtype.lowest)
            ),
            FLOATS_ONLY,
        ),
        _filling(
            "negative_zero_cleared",
            "a value that equals zero is written as zero bytes",
            _on_reals(lambda real: real + 0.0),
            FLOATS_ONLY,
        ),
        misplacing(
            "zero_point_ignored",
            "without a value the padding is a stored 0, not the zero point",
            lambda case, data: extended(data, amounts_of(case), SOURCES[mode_of(case)]),
            lambda case: case.operands[0].stored_zero and not _has_value(case),
            WITH_ZERO_POINT,
        ),
        padding.misread_amounts(
            _padded,
            "negative_amounts_ignored",
            "a negative amount is taken as 0",
            lambda case: [(max(before, 0), max(after, 0)) for before, after in amounts_of(case)],
            onnx_alone("negative amounts"),
        ),
        _sourcing("mode_ignored", "the padding is zero", ("edge", "wrap"), SOURCES["constant"]),
        _sourcing("edge_mirrored", "edge is run as symmetric", ("edge",), SOURCES["symmetric"]),
        _sourcing("wrap_run_as_edge", "wrap is run as edge", ("wrap",), SOURCES["edge"]),
        _sourcing("wrapped_once", "wrap stops after one period", ("wrap",), _wrapped_once),
    ],
    defects=defects.OF_PAD,
)
