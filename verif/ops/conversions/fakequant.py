"""fakequant: floats rounded to a quantized type's grid and left as floats, as in TensorFlow."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Computation, Expected, within
from verif.core.attributes import Attributes, Float32s
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption, Fault
from verif.core.formats import FORMATS
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import Quantization, Shape, TensorSpec
from verif.ops.conversions import common
from verif.ops.conversions.common import float_constant
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.kit.arithmetic.rounding import ROUNDINGS, Rounding
from verif.ops.kit.arithmetic.steps import either
from verif.ops.kit.calls import call_of, data_word
from verif.ops.kit.elementwise_faults import layout_faults
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa, when
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.requantizing import dequantize_linear, quantize_linear
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.palettes import special_values
from verif.ops.kit.shapes import CLASSIC, random_shape
from verif.ops.kit.types import F32, QI16, QU8


class FakeQuant(Attributes):
    min: Float32s = -6.0
    """Lists of `min` and `max` give a range for each index of the last axis."""
    max: Float32s = 6.0
    num_bits: int = 8
    narrow_range: bool = False
    """The lowest level is not used."""
    ties: Literal["up", "even"] | None = None
    """Demands that rule, so the case is only for the formats that have it."""
    fed: bool | None = None
    """The models take `min` and `max` as inputs."""

    @property
    def run_time_inputs(self) -> tuple[str, ...]:
        return ("min", "max") if self.fed else ()

    @property
    def is_per_channel(self) -> bool:
        return isinstance(self.min, tuple)


_TIE_FORMATS = {None: FORMATS, "up": ("tf", "tflite", "tosa"), "even": ("onnx",)}
_rule = partial(common.tested_rule, formats=("tf",), demanded_by=())
_BITS_IN_RANGE = _rule("num_bits_out_of_range", "`num_bits` is from 2 to 16")
_MIN_BELOW_MAX = _rule("empty_range", "`min` is below `max`")


def _infer(call: Call[FakeQuant]) -> list[TensorSpec]:
    stated, channels = call.attributes, call.operands[0].shape[-1:]
    _BITS_IN_RANGE.require(2 <= stated.num_bits <= 16)
    require(
        np.shape(stated.min) == np.shape(stated.max) in ((), channels) and np.size(stated.min),
        "min and max must be two numbers, or two lists with one for each index of the last axis",
    )
    _MIN_BELOW_MAX.require(np.less(stated.min, stated.max).all())
    with np.errstate(all="ignore"):
        scale = _grid_of(call).scale
    common.require_scales(scale)
    if stated.ties:  # Under any other scale, float32 makes and breaks ties.
        require(np.all(np.frexp(scale)[0] == 0.5), "with ties, the scale must be a power of two")
    return common.converted(call, [F32])


class Grid(NamedTuple):
    """The multiples of `scale` from `first` to `last`. Each is one number, or one per channel."""

    scale: Array
    first: Array
    last: Array


def _grid_of(call: Call[FakeQuant], rounding: Rounding = ROUNDINGS["away"]) -> Grid:
    """TensorFlow nudges the range in float32, and that decides a zero point near a tie."""
    stated = call.attributes
    low, high = np.asarray(stated.min, np.float32), np.asarray(stated.max, np.float32)
    lowest, highest = int(stated.narrow_range), 2**stated.num_bits - 1
    scale = (high - low) / np.float32(highest - lowest)
    zero_point = rounding(np.clip(np.float32(lowest) - low / scale, lowest, highest).astype("f8"))
    return Grid(np.asarray(scale, np.float64), lowest - zero_point, highest - zero_point)


def _run(
    case: Case, operands: Arrays, grid: Grid | None = None, rounding: Rounding | None = None
) -> Arrays:
    """A fault has its own grid or rounding."""
    grid, rounding = grid or _grid_of(case), rounding or ROUNDINGS[case.attributes.ties or "up"]
    offset = grid.first % 1  # Zero, unless a fault leaves the range unnudged.
    steps = rounding(_position(grid, operands) - offset) + offset
    return [F32.from_real(steps * grid.scale + 0.0)]


def _position(grid: Grid, operands: Arrays) -> Array:
    return np.asarray(np.clip(F32.to_real(operands[0]) / grid.scale, grid.first, grid.last))


def _reference(case: Case[FakeQuant], operands: Arrays) -> list[Expected]:
    grid, ties = _grid_of(case), case.attributes.ties
    (nearest,) = _run(case, operands)
    position = _position(grid, operands)
    doubt = FLOAT32_ROUNDING * (2 * np.abs(grid.first) + 6 * (position - grid.first + 1))
    below, above = np.ceil(position - doubt - 0.5), np.floor(position + doubt + 0.5)
    if ties:
        is_tie = position % 1 == 0.5
        below, above = (np.where(is_tie, ROUNDINGS[ties](position), x) for x in (below, above))

    def on_step(steps: Array) -> Expected:
        """It may be computed from the grid's start, which rounds that, a product and their sum."""
        reach = 0 if ties else np.abs(grid.first) + (steps - grid.first) + np.abs(steps)
        return within(steps * grid.scale, FLOAT32_ROUNDING * reach * grid.scale, F32)

    expected = Expected(nearest, on_step(below).intervals)
    return [either(expected, on_step(above)) if (below != above).any() else expected]


def _integer_parameters(case: Case) -> dict[str, tuple[int, ...]]:
    if case.expects_refusal:
        return {}
    _, first, last = (tuple(np.ravel(part).astype(int).tolist()) for part in _grid_of(case))
    return {"grid.first": first, "grid.last": last}


def _tf(write: Writer[FakeQuant], value: Value) -> Value:
    own, stated = write.attributes, write.attributes.stated
    ends = {name: stated.get(name) for name in ("min", "max")}
    levels = {name: stated.get(name) for name in ("num_bits", "narrow_range")}
    if not own.fed and not own.is_per_channel:
        return write("FakeQuantWithMinMaxArgs", value, T=None, **ends, **levels)
    inputs = write.run_time.values() or (write.graph.constant(x, F32) for x in (own.min, own.max))
    op = "FakeQuantWithMinMaxVars" + "PerChannel" * own.is_per_channel
    return write(op, value, *inputs, T=None, **levels)


def _tflite(write: Writer[FakeQuant], value: Value) -> Value:
    low, high, bits = write.attributes.min, write.attributes.max, write.attributes.num_bits
    return write("FAKE_QUANT", value, options="FakeQuantOptions", min=low, max=high, numBits=bits)


def _read_tflite(node: Reading) -> Call:
    return node.call(
        FakeQuant,
        0,
        min=node.attribute("min", 0.0),
        max=node.attribute("max", 0.0),
        num_bits=node.attribute("numBits", 0),
        narrow_range=node.flag("narrowRange"),
    )


def _tflite_obstacle(case: Case) -> str | None:
    if case.attributes.is_per_channel:
        return "FAKE_QUANT has one range"
    if case.attributes.narrow_range:
        return "LiteRT has no kernel for `narrow_range`"
    if not case.attributes.min <= 0 <= case.attributes.max:
        return "LiteRT requires the range to hold zero"
    return None


def _clamped(write: Writer, value: Value) -> Value:
    scale, first, last = _grid_of(write.case)
    low, high = (float_constant(write, np.asarray(end * scale), value) for end in (first, last))
    if write.format == "onnx":
        return write("Max", write("Min", value, high), low)
    below = write("MINIMUM", value, high, nan_mode="PROPAGATE")
    return write("MAXIMUM", below, low, nan_mode="PROPAGATE")


def _onnx(write: Writer, value: Value) -> Value:
    grid = _grid_of(write.case)
    dtype = QU8 if write.attributes.num_bits <= 8 else QI16
    quantization = Quantization(
        tuple(np.ravel(grid.scale).tolist()),
        tuple(np.ravel(dtype.lowest - grid.first).astype(int).tolist()),
        len(value.spec.shape) - 1 if write.attributes.is_per_channel else None,
    )
    stored = TensorSpec(dtype, value.spec.shape, quantization)
    return dequantize_linear(write, quantize_linear(write, _clamped(write, value), stored))


def _tosa(write: Writer, value: Value) -> Value:
    scale = _grid_of(write.case).scale
    steps = write.product(_clamped(write, value), float_constant(write, 1 / scale, value))
    whole = write("FLOOR", write("ADD", steps, write.number(0.5, steps)))
    return write.product(whole, float_constant(write, scale, value))


_is_fed = when(lambda case: case.parameters, "the format takes the range only as a constant")


_FORMS = (
    tf(_tf, [F32]).named(*(f"FakeQuantWithMinMax{x}" for x in ("Args", "Vars", "VarsPerChannel"))),
    tflite(_tflite, {F32: 1}).named("FAKE_QUANT").unless(_is_fed, _tflite_obstacle),
    onnx(_onnx, [F32]).unless(_is_fed),
    tosa(_tosa, [F32]).unless(_is_fed),
)

_RANGES = ((0.0, 6.0), (-5.0, 0.0), (0.7, 3.1), (-9.3, -2.0), (-0.003, 1000.0))
_CHANNELS = (-1.1, 0.0, -7.3, -0.2, -4.0), (2.7, 6.0, 0.4, 0.3, 4.5)


def fakequant_call(
    shape: Shape,
    limits: tuple[Float32s, Float32s] = (-1.1, 2.7),
    num_bits: int = 8,
    narrow_range: bool = False,
    data: str = USUAL_DATA,
    **further: Any,
) -> Call[FakeQuant]:
    low, high = (tuple(x) if isinstance(x, list) else x for x in F32.from_real(limits).tolist())
    stated = FakeQuant(min=low, max=high, num_bits=num_bits, narrow_range=narrow_range)
    return Call(F32, (TensorSpec(F32, shape),), stated, data=data).at_run_time(F32, **further)


def _words(call: Call[FakeQuant]) -> Iterator[str]:
    own = call.attributes
    yield "perchannel" if own.is_per_channel else f"from{own.min:g}to{own.max:g}".replace("-", "m")
    yield from (f"bits{own.num_bits}", f"narrow{int(own.narrow_range)}", own.ties or "")
    yield from ("fed" if own.fed else "", data_word(call))


def _calls(operator: Operator) -> Iterator[Call]:
    for shape, bits, narrow in product(CLASSIC, (8, 16), (False, True)):
        yield fakequant_call(shape, (-2.0, 2.0), bits, narrow).tagged("classic")
    yield from common.shape_calls(fakequant_call)
    for narrow in (False, True):
        call = partial(fakequant_call, narrow_range=narrow)
        for bits in (2, 3, 4, 7, 8, 9, 12, 16):
            yield call((9, 7), num_bits=bits).tagged("num_bits")
        yield from (call((9, 7), limits).tagged("nudging") for limits in _RANGES)
        yield call((16, 16), data="every").tagged("exhaustive")
        yield call((27,), data="edges").tagged("extremes")
        # A scale of 1/4, and a zero point of exactly 10.5 before it is nudged.
        low = (narrow - 10.5) / 4
        tied = call((40,), (low, low + (255 - narrow) / 4), data="ties").tagged("ties")
        yield from (tied.with_attributes(ties=ties) for ties in ("up", "even"))
        yield call((5, 5), _CHANNELS).tagged("per_axis")
        yield call((2, 3, 4, 5), _CHANNELS, 10, fed=True).tagged("per_axis")
        yield call((9, 7), num_bits=6, fed=True).tagged("fed")
    yield fakequant_call((256, 256), num_bits=16, data="every").tagged("exhaustive")
    yield call_of(FakeQuant, (9, 7)).variant("defaults").tagged("defaults")
    for bits in (1, 17):
        yield fakequant_call((2, 3), num_bits=bits).with_outputs((2, 3)).breaking(_BITS_IN_RANGE)
    for limits in ((1.0, 1.0), (2.0, -2.0)):
        yield fakequant_call((2, 3), limits).with_outputs((2, 3)).breaking(_MIN_BELOW_MAX)


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    for narrow in (False, True):
        limits = stream.integer(-900, 0) / 100, stream.integer(1, 900) / 100
        call = fakequant_call(shape, limits, stream.integer(2, 16), narrow)
        yield call.variant("random").tagged("random")


def _fill(case: Case[FakeQuant], stream: Stream) -> Arrays:
    spec = case.operands[0]
    if case.expects_refusal or case.data == "edges":
        return [np.resize(special_values(F32)[:-1], spec.shape)]
    scale, first, last = _grid_of(case)
    fractions = stream.uniform(spec.size).reshape(spec.shape)
    index = np.arange(spec.size).reshape(spec.shape)
    if case.data == "ties":
        steps = index - 13.5
    elif case.data == "every":
        steps = first + index + 0.9 * (fractions - 0.5)
    else:
        steps = first + (last - first) * (1.3 * fractions - 0.15)
    return [F32.from_real(steps * scale)]


def _on_grid(name: str, text: str, wrong: Callable[[Case], Grid]) -> Fault:
    def applies(case: Case) -> bool:
        return any(np.any(a != b) for a, b in zip(wrong(case), _grid_of(case), strict=True))

    return Fault(name, text, lambda case, operands: _run(case, operands, wrong(case)), applies)


def _reading(name: str, text: str, **attributes: object) -> Fault:
    return _on_grid(name, text, lambda case: _grid_of(case.with_attributes(**attributes)))


def _rounding(name: str, text: str, wrong: Rounding) -> Fault:
    return Fault(name, text, partial(_run, rounding=wrong))


def _in_whole_bytes(case: Case) -> Grid:
    return _grid_of(case.with_attributes(num_bits=8 if case.attributes.num_bits <= 8 else 16))


def _short_at_the_top(case: Case) -> Grid:
    (scale, first, last), is_narrow = _grid_of(case), case.attributes.narrow_range
    return Grid(scale, first - is_narrow, last - is_narrow)


def _unnudged(case: Case) -> Grid:
    scale = _grid_of(case).scale
    return Grid(scale, case.attributes.min / scale, case.attributes.max / scale)


def _stretched(case: Case) -> Grid:
    low, high = np.minimum(case.attributes.min, 0), np.maximum(case.attributes.max, 0)
    return _grid_of(case.with_attributes(min=low, max=high))


def _one_step_more(case: Case) -> Grid:
    scale, first, last = _grid_of(case)
    return Grid(scale * (last - first) / (last - first + 1), first, last)


_FAULTS = [
    _reading("num_bits_ignored", "the grid always has 8 bits", num_bits=8),
    _on_grid("num_bits_in_whole_bytes", "`num_bits` is rounded up to 8 or 16", _in_whole_bytes),
    _reading("narrow_range_ignored", "`narrow_range` is ignored", narrow_range=False),
    _reading("narrow_range_always", "the lowest step is never used", narrow_range=True),
    _on_grid(
        "narrow_range_at_the_top", "`narrow_range` removes the highest step", _short_at_the_top
    ),
    _on_grid("range_not_nudged", "the grid starts at `min`, so zero is not on it", _unnudged),
    _on_grid(
        "range_stretched_to_zero", "a range without zero is widened instead of moved", _stretched
    ),
    _on_grid(
        "scale_over_level_count",
        "the range is divided by the levels, not the steps",
        _one_step_more,
    ),
    _on_grid(
        "zero_point_truncated", "the zero point is rounded down", lambda c: _grid_of(c, np.floor)
    ),
    _on_grid(
        "zero_point_tie_to_even", "a zero point's tie goes to even", lambda c: _grid_of(c, np.rint)
    ),
    _on_grid(
        "first_range_for_all",
        "every channel has the first one's range",
        lambda case: Grid(*(np.ravel(part)[0] for part in _grid_of(case))),
    ),
    _on_grid(
        "top_not_clamped",
        "values above the range are only rounded",
        lambda case: _grid_of(case)._replace(last=np.asarray(2.0**24)),
    ),
    _rounding("ties_to_even", "a tie goes to the even step", np.rint),
    _rounding("ties_away", "a tie goes away from zero", ROUNDINGS["away"]),
    _rounding("result_floored", "a value is rounded down", np.floor),
    _rounding("result_truncated", "a value is rounded toward zero", np.trunc),
    _rounding("only_clamped", "a value is clamped but not rounded", np.asarray),
    common.read_as_f16(_run),
    *layout_faults(_run),
]

FAKEQUANT = Operator(
    name="fakequant",
    operands=[Operand("input")],
    attributes=FakeQuant,
    parameters={"min": [F32], "max": [F32]},
    infer=_infer,
    check_values=lambda case, operands: common.require_no_nan(operands[0]),
    reference=_reference,
    computation=Computation.APPROXIMATED,
    integer_parameters=_integer_parameters,
    response=RISING,
    forms=_FORMS,
    readers=[Reader("tflite", "FAKE_QUANT", _read_tflite)],
    meant_for=lambda call: _TIE_FORMATS[call.attributes.ties],
    calls=_calls,
    random_calls=_random_calls,
    fill=_fill,
    words=_words,
    rules=[_BITS_IN_RANGE, _MIN_BELOW_MAX],
    faults=_FAULTS,
    exemptions=(
        Exemption("it is ONNX's rule", formats=["onnx"]).of("ties_to_even"),
        Exemption("LiteRT has no kernel for such a case", formats=["tflite"]).of(
            "narrow_range_ignored narrow_range_at_the_top "
            "first_range_for_all range_stretched_to_zero"
        ),
    ),
)
