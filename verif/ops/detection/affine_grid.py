"""affine_grid: evenly spaced points from -1 to 1, each moved by its batch's affine matrix."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Computation, Expected, within
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Fault
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.calls import call_of, input_shape
from verif.ops.kit.deciding_values import require_no_subnormals
from verif.ops.kit.faults import named
from verif.ops.kit.generic_faults import generic_faults
from verif.ops.kit.movement.family import Feedable, form_tags
from verif.ops.kit.movement.lean import moved_output, refusal
from verif.ops.kit.nodes.forms import onnx
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, F16, F32, I64

_SIZE_RANK = Rule("size must have 4 or 5 lengths", ("onnx",), fault="size_unchecked", types=[F32])


class AffineGrid(Feedable):
    size: tuple[int, ...]
    """Of the image: (N, C, H, W) or (N, C, D, H, W)."""
    align_corners: bool = False
    """Whether -1 and 1 are the centres of the outermost pixels, and not their outer edges."""


def _points(case: Case[AffineGrid]) -> list[Array]:
    """x, y and any z, each shaped to broadcast over the output."""
    lengths = case.attributes.size[2:]
    spaced = [
        (2 * np.arange(n) + 1 - n) / (n - 1 if case.attributes.align_corners else n)
        for n in lengths
    ]
    return [each[..., None] for each in np.meshgrid(*spaced, indexing="ij", sparse=True)][::-1]


def _transformed(theta: Array, points: list[Array]) -> Array:
    columns = theta.reshape(len(theta), *[1] * len(points), *theta.shape[1:])
    total = columns[..., -1]
    for column, point in enumerate(points):
        total = total + columns[..., column] * point
    return total


def _bounded(
    case: Case[AffineGrid], operands: Arrays, rounding: float, of_point: Callable[[int], int]
) -> list[Expected]:
    """`of_point` gives the roundings that a coordinate can be off by, from its axis's length."""
    theta, points = case.dtype.to_real(operands[0]), _points(case)
    of_sum = len(points) + 2
    roundings = [np.full(each.shape, of_point(each.size) + of_sum) for each in points]
    sizes = np.abs(theta)
    sizes[..., -1] *= of_sum
    error = rounding * _transformed(sizes, roundings) + of_sum * F32.smallest_normal
    return [within(_transformed(theta, points), error, case.dtype)]


def _reference(case: Case[AffineGrid], operands: Arrays) -> list[Expected]:
    """A point may be reached by adding up steps."""
    return _bounded(case, operands, FLOAT32_ROUNDING, lambda length: length + 4)


def _as_onnx_function(case: Case[AffineGrid], operands: Arrays) -> list[Expected] | None:
    if case.dtype is F32:
        return None
    return _bounded(case, operands, 2.0 ** (-1 - case.dtype.fraction_bits), lambda length: 12)


def _infer(call: Call[AffineGrid]) -> list[TensorSpec]:
    own = call.attributes
    _SIZE_RANK.require(len(own.size) in (4, 5))
    require(min(own.size) > 0, "the lengths in size must be positive")
    batches, _, *lengths = own.size
    matrices = (batches, len(lengths), len(lengths) + 1)
    require(input_shape(call) == matrices, "theta must be [N, 2, 3] or [N, 3, 4], to suit size")
    has_corners = not own.align_corners or min(lengths) > 1
    require(has_corners, "with align_corners, each spatial length must be at least 2")
    return moved_output(call, (batches, *lengths, len(lengths)))


def _check_values(case: Case, operands: Arrays) -> None:
    reach = np.abs(case.dtype.to_real(operands[0])).sum(-1)
    require((reach < F32.highest / 2).all(), "each row of theta must have a finite sum in float32")
    require_no_subnormals(case.dtype, operands[:1])


def _fill(case: Case, stream: Stream) -> Arrays:
    (spec,) = case.tensors
    if case.data == "identity":
        return [
            case.dtype.from_real(np.broadcast_to(np.eye(spec.shape[1], spec.shape[2]), spec.shape))
        ]
    signs = 2 * stream.integers(spec.size, 0, 1) - 1
    return [case.dtype.from_real(signs * stream.uniform(spec.size, 0.1, 2)).reshape(spec.shape)]


def _call(size: Shape, **attributes: Any) -> Call:
    spatial = len(size) - 2
    return call_of(AffineGrid, (size[0], spatial, spatial + 1), size=size, **attributes)


def _calls(operator: Operator) -> Iterator[Call]:
    size: Shape
    for dtype in operator.types:
        yield _call((2, 3, 3, 4, 19), align_corners=True).in_type(dtype).tagged("directed")
    for dtype in (F32, F16):
        yield _call((2, 3, 9, 19)).in_type(dtype).tagged("directed")
    for is_aligned in (False, True):
        call = partial(_call, align_corners=is_aligned)
        for size in ((1, 1, 2, 2), (3, 2, 5, 6), (1, 1, 2, 300), (1, 1, 300, 2), (5, 1, 7, 7)):
            yield call(size).tagged("sweep")
        for size in ((1, 1, 2, 2, 2), (2, 3, 4, 5, 6), (1, 1, 17, 2, 3), (1, 1, 3, 17, 2)):
            yield from (call(size).in_type(dtype).tagged("sweep") for dtype in (F32, F16))
        for size in ((1, 1, 4, 7), (1, 1, 3, 4, 7)):
            yield call(size).but(data="identity").tagged("sweep")
    for size in ((1, 1, 1, 1), (2, 1, 1, 7), (2, 1, 7, 1), (1, 1, 1, 3, 1)):
        yield _call(size).tagged("sweep")
    yield _call((2, 3, 4, 5)).at_run_time(I64, fed=("size",)).tagged("sweep")
    yield _call((2, 3, 4, 5)).with_dynamic(0).tagged("sweep")
    yield _call((1, 1, 131, 257)).tagged("long")
    too_short = call_of(AffineGrid, (1, 2, 3), size=(1, 1, 4)).at_run_time(I64, fed=("size",))
    yield refusal(_SIZE_RANK, too_short, TensorSpec(F32, (1, 4, 1, 2), dynamic=(0, 1, 2, 3)))


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    lengths = [stream.integer(2, 12) for _ in range(stream.integer(2, 3))]
    call = _call((stream.integer(1, 3), 1, *lengths), align_corners=bool(stream.integer(0, 1)))
    return map(call.in_type, operator.types)


def _fault(name: str, text: str, grid: Callable[[Array, list[Array]], Array]) -> Fault:
    def run(case: Case, operands: Arrays) -> Arrays:
        return [case.dtype.from_real(grid(case.dtype.to_real(operands[0]), _points(case)))]

    return Fault(name, text, run)


def _with_transposed_matrix(theta: Array, points: list[Array]) -> Array:
    return _transformed(
        np.concatenate([theta[..., :-1].swapaxes(1, 2), theta[..., -1:]], 2), points
    )


def _without_translation(theta: Array, points: list[Array]) -> Array:
    return _transformed(theta * (np.arange(theta.shape[2]) < len(points)), points)


_AFFINE_GRID = Operator(
    name="affine_grid",
    operands=[Operand("theta")],
    attributes=AffineGrid,
    parameters={"size": [I64]},
    infer=_infer,
    check_values=_check_values,
    reference=_reference,
    computation=Computation.APPROXIMATED,
    format_answers=[
        FormatAnswer(
            "onnx_function",
            "onnx",
            "ONNX's function for the operator, which computes in the 16-bit type of theta",
            _as_onnx_function,
        )
    ],
    forms=[
        onnx(
            "AffineGrid",
            (F32, F16, BF16),
            "size",
            opset=20,
            align_corners=lambda case: case.attributes.stated.get("align_corners"),
            result=(),
        )
    ],
    calls=_calls,
    random_calls=_random_calls,
    fill=_fill,
    tags=form_tags,
    rules=[_SIZE_RANK],
    defects=[
        Defect(
            "no_2d_affine_grid_in_f16",
            "onnxruntime-unoptimized",
            "1.32",
            "f16 has no kernel, and ONNX's function, which stands in, can fail on 2-D grids",
            lambda case: case.dtype is F16 and len(case.attributes.size) == 4,
            kind="gap",
            example='op = "affine_grid", dtype = "f16", inputs = [{ shape = [1, 2, 3] }], '
            "attributes = { size = [1, 1, 2, 2] }",
        )
    ],
    faults=[
        _fault(
            "points_outermost_first",
            "the matrix is applied to (y, x), not to (x, y)",
            lambda theta, points: _transformed(theta, points[::-1]),
        ),
        _fault(
            "results_outermost_first",
            "each result is written as (y, x), not as (x, y)",
            lambda theta, points: _transformed(theta, points)[..., ::-1],
        ),
        _fault("matrix_transposed", "the linear part is transposed", _with_transposed_matrix),
        _fault("translation_dropped", "the last column is not added", _without_translation),
    ],
)
AFFINE_GRID = _AFFINE_GRID.extended(
    faults=named(
        generic_faults(_AFFINE_GRID),
        "first_batch_repeated row_counter_of_8_bits align_corners_ignored",
    )
)
