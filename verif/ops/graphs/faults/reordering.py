"""Moves of data that are wrongly cancelled, or wrongly taken past another node."""

import numpy as np

from verif.core.dtypes import Arrays, DType
from verif.core.fault import Exemption
from verif.ops.graphs.faults.scopes import IN_REALS
from verif.ops.graphs.faults.sites import Site, rewriting

_PIECES = ("slice", "strided_slice", "split", "unstack")


def _source_of_producer(site: Site, tensors: Arrays) -> Arrays:
    first = site.producer()
    assert first is not None
    return site.giving(first.reals(tensors)[0])


def _joins_pieces_of_one(site: Site) -> bool:
    if site.op != "concat":
        return False
    pieces = [site.producer(position) for position in range(len(site.inputs))]
    wholes = {piece.inputs[0] if piece and piece.op in _PIECES else None for piece in pieces}
    if None in wholes or len(wholes) > 1 or pieces[0] is None:
        return False
    return pieces[0].case.operands[0].size == site.output.size


def _transposed_operand(site: Site) -> int | None:
    """Of a matrix product: one whose transpose has the shape that its last two axes' would."""
    for position in range(2) if site.op == "matmul" else ():
        if (source := site.producer(position)) and source.op == "transpose":
            *batch, rows, columns = source.case.operands[0].shape
            if source.output.shape == (*batch, columns, rows):
                return position
    return None


def _as_transposed_matrices(site: Site, tensors: Arrays) -> Arrays:
    position = _transposed_operand(site)
    assert position is not None
    source = site.producer(position)
    assert source is not None
    exchanged = np.ascontiguousarray(np.swapaxes(tensors[source.inputs[0]], -1, -2))
    return site.run(tensors, {position: exchanged})


def _has_axis_after_transpose(site: Site) -> bool:
    source = site.producer()
    if source is None or source.op != "transpose" or len(site.case.outputs) > 1:
        return False
    has_axis = site.setting("axis") is not None or site.setting("axes")
    return bool(has_axis) and source.case.operands[0].shape == source.output.shape


def _before_transpose(site: Site, tensors: Arrays) -> Arrays:
    source = site.producer()
    assert source is not None
    (result,) = site.run(tensors, {0: tensors[source.inputs[0]]})
    if result.ndim != len(source.output.shape):
        return [result]
    return [np.transpose(result, source.setting("perm")).reshape(result.shape)]


FAULTS = [
    rewriting(
        "transposes_cancelled",
        "two transposes in a row are removed, though one does not undo the other",
        lambda site: site.op == "transpose" and site.follows("transpose"),
        _source_of_producer,
    ),
    rewriting(
        "transpose_taken_for_reshape",
        "a transpose before a reshape is merged into that, though it reorders the elements",
        lambda site: site.op == "reshape" and site.follows("transpose"),
        _source_of_producer,
    ),
    rewriting(
        "pieces_taken_for_whole",
        "pieces of one tensor that are joined again are taken for it, whatever their order",
        _joins_pieces_of_one,
        _source_of_producer,
    ),
    rewriting(
        "batch_transpose_absorbed",
        "any transpose before a matrix product is taken for that of its matrices",
        lambda site: _transposed_operand(site) is not None,
        _as_transposed_matrices,
        *IN_REALS,
        Exemption("TFLite has no qu8 product of two tensors", [DType.QU8], ["tflite"]),
    ),
    rewriting(
        "axis_not_transposed",
        "a transpose is moved past a node, whose axis stays as it was",
        _has_axis_after_transpose,
        _before_transpose,
    ),
]
