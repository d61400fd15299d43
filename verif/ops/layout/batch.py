"""space_to_batch and batch_to_space: the reference and the models."""

import math
from collections.abc import Sequence

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.graph import Value
from verif.core.tensor import Shape
from verif.ops.kit.calls import rank_of
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.movement.nodes import fed_attributes, native
from verif.ops.kit.nodes.forms import by_type
from verif.ops.kit.nodes.forms import Form, onnx, tf, tflite, tosa
from verif.ops.kit.nodes.slicing import Amounts, pad_at, slice_at
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import padded_shape
from verif.ops.kit.types import F32, I8, I16, I32, QI8, QI16, QU8, U8
from verif.ops.layout.shuffle import Shuffle

_VERSIONS = by_type({1: (F32, I32, U8, QU8), 2: (I8, QI8), 4: (I16, QI16)})
TFLITE_RANKS = "TFLite takes ranks 3 and 4, with a block on every axis but the first and last"


def packs(case: Case) -> bool:
    return "pads" in case.attributes


def margins_of(case: Case) -> Amounts:
    """What is padded or cropped, for every axis."""
    stated = case.attributes["pads" if packs(case) else "crops"]
    return [(0, 0), *stated, *[(0, 0)] * (rank_of(case) - 1 - len(stated))]


def whole_shape(case: Case) -> Shape:
    """That of the spatial side, with its margins."""
    shape, block = case.operands[0].shape, case.attributes["block"]
    if packs(case):
        return padded_shape(shape, margins_of(case))
    grown = (length * size for length, size in zip(shape[1:], block, strict=False))
    return (shape[0] // math.prod(block), *grown, *shape[1 + len(block) :])


def shuffle_of(case: Case) -> Shuffle:
    """The axes after the spatial ones count as one."""
    block, (batch, *rest) = case.attributes["block"], whole_shape(case)
    outer, inner = "hwd"[: len(block)], "ijk"[: len(block)]
    lengths = {"n": batch, "c": math.prod(rest[len(block) :])}
    for axis, size in enumerate(block):
        lengths |= {outer[axis]: rest[axis] // size, inner[axis]: size}
    spatial = " ".join(map(str.__add__, outer, inner))
    return Shuffle(f"n {spatial} c", f"{inner}n {' '.join(outer)} c", lengths, packs(case))


def padded(case: Case, data: Array, margins: Amounts) -> Array:
    return np.pad(data, margins, constant_values=case.operands[0].stored_zero)


def cropped(whole: Array, margins: Amounts) -> Array:
    pairs = zip(whole.shape, margins, strict=True)
    return whole[tuple(slice(before, length - after) for length, (before, after) in pairs)]


def moved(case: Case, data: Array, shuffle: Shuffle, margins: Amounts) -> Array:
    if not packs(case):
        return cropped(shuffle.moved(data).reshape(whole_shape(case)), margins)
    outer = shuffle_of(case).shape[:-1]
    return shuffle.moved(padded(case, data, margins)).reshape(*outer, *data.shape[len(outer) :])


def move(case: Case, data: Array) -> Array:
    return moved(case, data, shuffle_of(case), margins_of(case))


def forms(op: str, tflite_op: str, margins: str) -> list[Form]:
    def version(case: Case) -> int:
        return max(_VERSIONS[case.dtype], 1 if rank_of(case) == 4 else 3)

    node = native(tflite_op, "block", margins, version=version, options=f"{op}Options")
    return [
        tf(native(op, "block", margins), TYPES).unless(_zero_point_in_padding),
        tf(_tf_padded_first, TYPES).unless(fed_attributes),
        tflite(node, _VERSIONS).unless(_tflite_obstacle),
        onnx(_composed, TYPES).unless(fed_attributes).unless(_onnx_obstacle),
        tosa(_composed, TYPES).unless(_tosa_obstacle),
    ]


def _zero_point_in_padding(case: Case) -> str | None:
    if packs(case) and case.operands[0].stored_zero and np.max(margins_of(case)) > 0:
        return "SpaceToBatchND pads with a stored 0, not with the zero point"
    return None


def _tf_padded_first(write: Writer, data: Value) -> Value:
    block = write.case.attributes["block"]
    parameters = map(write.integers, (block, [(0, 0)] * len(block)))
    return write("SpaceToBatchND", _pad(write, data), *parameters, result=())


def _tflite_obstacle(case: Case) -> str | None:
    fits = rank_of(case) in (3, 4) and len(case.attributes["block"]) == rank_of(case) - 2
    return None if fits else TFLITE_RANKS


def _onnx_obstacle(case: Case) -> str | None:
    is_known = set(case.operands[0].dynamic) <= {0}
    return None if is_known else "the composition needs every length but the batch's"


def _tosa_obstacle(case: Case) -> str | None:
    return "three blocked axes need rank 8" if len(case.attributes["block"]) > 2 else None


def _composed(write: Writer, data: Value) -> Value:
    case, margins = write.case, margins_of(write.case)
    shuffle, has_margins = shuffle_of(case), np.any(margins)
    if packs(case):
        whole = _pad(write, data) if has_margins else data
        return shuffle.written(write, whole, case.outputs[0].shape)
    whole = shuffle.written(write, data, whole_shape(case))
    return _crop(write, whole, [before for before, _ in margins]) if has_margins else whole


def _pad(write: Writer, data: Value) -> Value:
    margins, result = margins_of(write.case), data.spec.reshaped(whole_shape(write.case))
    if write.format != "onnx":
        return pad_at(write, data, margins, result)
    zero = write.graph.constant(result.stored_zero, result.dtype.plain)
    return write("Pad", data, write.integers(np.ravel(margins, "F")), zero, result=result)


def _crop(write: Writer, whole: Value, starts: Sequence[int]) -> Value:
    result = write.case.outputs[0]
    if write.format == "tosa":
        return slice_at(write, whole, starts, result.shape, result)
    limits = np.array([starts, np.add(starts, result.shape), range(len(starts))])
    return write("Slice", whole, *map(write.integers, limits[:, 1:]), result=result)
