"""Calls given as TOSA's scale, offset and border. Integer bilinear returns its raw accumulator."""

from collections.abc import Iterator
from itertools import product
from typing import Literal

from verif.core.call import USUAL_DATA, Call
from verif.core.dtypes import DType
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.types import BF16, F16, I8
from verif.ops.resize.tosa import TYPES, Ratio, TosaResize, fraction_fits

Mode = Literal["nearest", "bilinear"]
_MODES: tuple[Mode, ...] = ("nearest", "bilinear")
KEPT = Ratio(1, 1, 0, 0)

# Tag: (length, parameters). Each is tried on H and on W, beside an axis that goes from 3 to 5.
AXES: dict[str, list[tuple[int, Ratio]]] = {
    "ratio": [
        (4, Ratio(4, 2, -1, 1)),
        (5, Ratio(7, 3, -2, 3)),
        (9, Ratio(3, 7, 2, -1)),
        (4, Ratio(12, 6, 0, 6)),  # Not in lowest terms, which scales the accumulator.
        (6, Ratio(2, 2, 1, -1)),  # Every coordinate is a tie.
        (1, Ratio(5, 1, -2, 2)),
    ],
    "limits": [
        (2, Ratio(256, 1, 0, 0)),
        (2, Ratio(2048, 8, -2048, 0)),
        (3, Ratio(2048, 2047, 5, 3)),
        (49, Ratio(2048, 32767, 0, -3)),
        (33, Ratio(3, 47, 0, -2)),
        (20, Ratio(4, 3, 63, 2)),
        (20, Ratio(4, 3, 0, -64)),
        (3, Ratio(8, 1, -8, 7)),
    ],
}
NUDGED = Ratio(256, 256, 15, 15)  # Every fraction is small, and coarse weights lose it.
BESIDE = (3, Ratio(2, 1, 0, 0))


def all_calls() -> Iterator[Call]:
    for dtype, mode in product(TYPES, _MODES):
        for tag, rows in AXES.items():
            for row, flipped in product(rows, (False, True)):
                if fraction_fits(dtype, row[1]):
                    (height, y), (width, x) = (BESIDE, row) if flipped else (row, BESIDE)
                    yield tosa_call((2, height, width, 2), y, x, mode, dtype, tag)
        fine = Ratio(256, 171, 1, 2) if dtype is BF16 else Ratio(2048, 1365, 1, 0)
        yield tosa_call(
            (1, 3, 3, 5), fine, fine, mode, dtype, "limits", "extremes", data="extremes"
        )
        if mode == "bilinear":
            yield tosa_call((1, 12, 12, 6), NUDGED, NUDGED, mode, dtype, "ratio")
        if dtype.is_float:
            half = Ratio(4, 2, -1, 1)
            yield tosa_call((1, 9, 7, 1), half, half, mode, dtype, "special", data="special")
        if dtype in (I8, F16):
            yield tosa_call(
                (1, 16383, 1, 1), Ratio(1, 15, 2, 0), KEPT, mode, dtype, "limits", "long"
            )
            yield tosa_call((1, 1, 8192, 1), KEPT, Ratio(2, 1, 0, 0), mode, dtype, "limits", "long")


def tosa_call(
    shape: Shape, y: Ratio, x: Ratio, mode: Mode, dtype: DType, *tags: str, data: str = USUAL_DATA
) -> Call:
    image, attributes = TensorSpec(dtype, shape), TosaResize.of(mode, y, x)
    return Call(dtype, (image,), attributes, data=data, tags=("tosa", *tags))
