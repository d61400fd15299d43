"""Calls given as TOSA's scale, offset and border. Integer bilinear returns its raw accumulator."""

from collections.abc import Iterator
from functools import partial
from itertools import product

from verif.core.call import USUAL_DATA, Call
from verif.core.dtypes import DType
from verif.core.rule import Rule
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.types import BF16, F16, I8
from verif.ops.resize import tosa
from verif.ops.resize.calls import refusal
from verif.ops.resize.flags import MODES, Mode
from verif.ops.resize.tosa import TYPES, Ratio, TosaResize, fraction_fits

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

_of_the_output = partial(Rule, formats=("tosa",), binds_only_models=True)
_OUTPUT_LENGTH = _of_the_output("the output's length must follow from the parameters")
_OUTPUT_BATCH = _of_the_output("input and output must have one batch size")
_OUTPUT_CHANNELS = _of_the_output("input and output must have one channel count")
_OUTPUT_TYPE = _of_the_output("int8 bilinear must return int32")
# Name: (rule, input length, parameters, output length). Each is tried on H and on W.
_REFUSED_AXES = {
    "long_input": (tosa.LENGTH, 16384, Ratio(1, 3, 0, 0), 5462),
    "long_output": (tosa.LENGTH, 8192, Ratio(2, 1, 0, 1), 16384),
    "zero_numerator": (tosa.POSITIVE_SCALE, 4, Ratio(0, 1, 0, 0), 1),
    "negative_denominator": (tosa.POSITIVE_SCALE, 1, Ratio(2, -1, 0, 0), 1),
    "large_numerator": (tosa.NUMERATOR, 2, Ratio(2049, 2049, 0, 0), 2),
    "sixteenth": (tosa.DOWNSCALE, 17, Ratio(1, 16, 0, 0), 2),
    "low_offset": (tosa.LOW_OFFSET, 3, Ratio(2, 1, -3, 0), 8),
    "high_offset": (tosa.HIGH_OFFSET, 20, Ratio(2, 1, 32, 0), 7),
    "low_border": (tosa.LOW_BORDER, 20, Ratio(2, 1, 0, -33), 6),
    "high_border": (tosa.HIGH_BORDER, 3, Ratio(2, 1, 0, 2), 7),
    "remainder": (tosa.DIVIDES, 4, Ratio(3, 2, 0, 0), 5),
    "wrong_length": (_OUTPUT_LENGTH, 3, Ratio(2, 1, 0, 0), 6),
}


def all_calls() -> Iterator[Call]:
    for dtype, mode in product(TYPES, MODES):
        call = partial(tosa_call, mode, dtype)
        for tag, rows in AXES.items():
            for row, flipped in product(rows, (False, True)):
                if fraction_fits(dtype, row[1]):
                    (height, y), (width, x) = (BESIDE, row) if flipped else (row, BESIDE)
                    yield call((2, height, width, 2), y, x, tag)
        fine = Ratio(256, 171, 1, 2) if dtype is BF16 else Ratio(2048, 1365, 1, 0)
        yield call((1, 3, 3, 5), fine, fine, "limits", "extremes", data="extremes")
        if mode == "bilinear":
            yield call((1, 12, 12, 6), NUDGED, NUDGED, "ratio")
        if dtype.is_float:
            half = Ratio(4, 2, -1, 1)
            yield call((1, 9, 7, 1), half, half, "special", data="special")
        if dtype in (I8, F16):
            yield call((1, 16383, 1, 1), Ratio(1, 15, 2, 0), KEPT, "limits", "long")
            yield call((1, 1, 8192, 1), KEPT, Ratio(2, 1, 0, 0), "limits", "long")


def tosa_call(
    mode: Mode, dtype: DType, shape: Shape, y: Ratio, x: Ratio, *tags: str, data: str = USUAL_DATA
) -> Call:
    image, attributes = TensorSpec(dtype, shape), TosaResize.of(mode, y, x)
    return Call(dtype, (image,), attributes, data=data, tags=("tosa", *tags))


def refusals() -> Iterator[Call]:
    def call(
        name: str, rule: Rule, shape: Shape, output: Shape, y: Ratio = KEPT, x: Ratio = KEPT
    ) -> Call:
        return refusal(f"tosa_{name}", rule, shape, output, TosaResize.of("nearest", y, x), I8)

    for name, (rule, length, ratio, count) in _REFUSED_AXES.items():
        on_height = call(f"{name}_y", rule, (1, length, 1, 1), (1, count, 1, 1), y=ratio)
        for dtype in TYPES if rule.fault else [I8]:
            # The TOSA reference program, which gives reasons, reads no bf16 file of ours.
            yield on_height.in_type(dtype).with_operand(0, constant=dtype is BF16)
        yield call(f"{name}_x", rule, (1, 1, length, 1), (1, 1, count, 1), x=ratio)
    shape = (1, 3, 4, 2)
    yield call("rank3", tosa.RANK_4, shape[1:], shape[1:])
    yield call("batch", _OUTPUT_BATCH, shape, (2, 3, 4, 2))
    yield call("channels", _OUTPUT_CHANNELS, shape, (1, 3, 4, 3))
    yield call("unknown_mode", tosa.KNOWN_MODE, shape, shape).with_attributes(mode="unknown")
    yield call("output_type", _OUTPUT_TYPE, shape, shape).with_attributes(mode="bilinear")
    yield call("level", tosa.LEVEL, (1, 2, 1, 1), (1, 258, 1, 1), y=Ratio(257, 1, 0, 0))
