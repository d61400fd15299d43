"""cast: a value in another type, as nearly as that type allows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, permutations
from typing import Any, Literal

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.attributes import Attributes
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream, distinct
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault, only_types
from verif.core.formats import FORMATS, OUTSIDE_TOSA
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.conversions import common
from verif.ops.conversions.common import target_of
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.arithmetic.fixed_point import wrapped
from verif.ops.kit.arithmetic.rounding import ROUNDINGS, Rounding, as_tosa_narrows, on_spacing
from verif.ops.kit.arithmetic.steps import load
from verif.ops.kit.calls import data_word
from verif.ops.kit.elementwise_faults import layout_faults
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.palettes import edge_values, every_value, special_values
from verif.ops.kit.shapes import CLASSIC, random_shape
from verif.ops.kit.types import BF16, BOOL, F16, F32, I8, I16, I32, I64, SIGNED, U8, width

TYPES = (F32, F16, BF16, I8, I16, I32, U8, I64, BOOL)
_USUAL_TARGETS = {F32: F16, F16: F32, BF16: F32, U8: F16}
_USUAL_TARGETS |= {I8: I16, I16: I8, I32: I8, I64: I32, BOOL: I8}
_SAME_SHAPE = common.tested_rule(
    "transposed",
    "the output has the input's shape",
    ("tosa",),
    types=[F32, I8],
    binds_only_models=True,
)


class Cast(Attributes):
    rounding: Literal["even"] | None = None
    """TOSA's float to integer, which also saturates. Without it, values must be in range."""
    as_dequantize: bool = False
    """The node is TFLite's DEQUANTIZE, as for f16 weights."""


def _infer(call: Call[Cast]) -> list[TensorSpec]:
    outputs = common.converted(call, TYPES if call.outputs else [_USUAL_TARGETS[call.dtype]])
    source, target = call.dtype, outputs[0].dtype
    if call.attributes.rounding:
        require(_is_float_to_integer(source, target), "rounding is only for a float to an integer")
    if call.attributes.as_dequantize:
        require((source, target) == (F16, F32), "as_dequantize is only for f16 to f32")
    return outputs


def _check_values(case: Case[Cast], operands: Arrays) -> None:
    if _is_float_to_integer(*_pair_of(case)):
        real, target = case.dtype.to_real(operands[0]), target_of(case)
        common.require_no_nan(real)
        text = f"the values must be in the range of {target}, unless rounding is even"
        require(case.attributes.rounding or _is_in_range(real, target).all(), text)


def _is_in_range(real: Array, dtype: DType) -> Array:
    return np.asarray((real >= dtype.lowest) & (real <= dtype.highest) & (real < 2.0**63))


def _pair_of(call: Call) -> tuple[DType, DType]:
    return call.dtype, target_of(call)


def _is_float_to_integer(source: DType, target: DType) -> bool:
    return source.is_float and _is_integer(target)


def _is_integer(dtype: DType) -> bool:
    return not dtype.is_float and dtype is not BOOL


def _rounds_to_float(source: DType, target: DType) -> bool:
    digits = source.fraction_bits if source.is_float else width(source) - 1
    return target.is_float and digits > target.fraction_bits


def _loaded(case: Case, operands: Arrays) -> Array:
    values = load(case.operands[0], operands[0])
    return values.astype(np.int64) if case.dtype is BOOL else values


def _excess_bits(integers: Array) -> Array:
    """How many low bits of each float64 has no room for."""
    return np.asarray(np.maximum(np.frexp(integers)[1] - 53, 0))


def _widened(values: Array) -> Array:
    """In float64. A long i64 is rounded to odd, which no later rounding can tell from exact."""
    if values.dtype.kind == "i":
        lost = _excess_bits(values)
        values = (values >> lost | (values >> lost << lost != values)) << lost
    return np.asarray(values, np.float64)


def _convert(case: Case[Cast], values: Array) -> Array:
    """The values are float64, or int64 if they are whole."""
    source, target = _pair_of(case)
    with np.errstate(invalid="ignore"):
        if target is BOOL:
            return np.asarray(values != 0)
        if target.is_float:
            return target.from_real(_widened(values))
        if source.is_float:
            return target.from_real(
                np.rint(values) if case.attributes.rounding else np.trunc(values)
            )
        return np.asarray(values).astype(target.storage)


def _reference(case: Case, operands: Arrays) -> list[Expected]:
    (source, target), values = _pair_of(case), _loaded(case, operands)
    expected, real = Expected(_convert(case, values)), _widened(values)
    if source.is_float and not _is_integer(target):
        # A subnormal input or result may become the zero of its sign.
        smallest = max(dtype.smallest_normal for dtype in (source, target) if dtype.is_float)
        zeros = target.from_real(np.copysign(0.0, real))
        return [expected.also((np.abs(real) < smallest) & (zeros != expected.values), zeros, zeros)]
    if target is BF16:  # Rounding to float32 first can make a tie of what was none.
        twice = target.from_real(real.astype(np.float32))
        return [expected.also(twice != expected.values, twice, twice)]
    return [expected]


def _rounded_otherwise(case: Case, operands: Arrays) -> list[Expected] | None:
    """Toward zero, or a tie away from it. An overflow is still infinite."""
    source, target = _pair_of(case)
    if not _rounds_to_float(source, target):
        return None
    (nearest,) = _reference(case, operands)
    with np.errstate(invalid="ignore"):  # Some NaNs are signalling.
        either = as_tosa_narrows(nearest, target, _widened(_loaded(case, operands)))
    return None if either is nearest else [either]


def _by_tosa_rules(case: Case, operands: Arrays) -> list[Expected] | None:
    """None where they give the primary answer."""
    source, target = _pair_of(case)
    real = _widened(_loaded(case, operands))
    if _is_float_to_integer(source, target):
        return None if case.attributes.rounding else [Expected(target.from_real(np.rint(real)))]
    if source.is_float and _rounds_to_float(source, target):
        (expected,) = _reference(case, operands)
        return [as_tosa_narrows(expected, target, real)]
    if _is_integer(source) and target.is_float and source.highest > 2 ** (target.fraction_bits + 1):
        # Half a place, so a tie may go either way.
        low, high = (target.from_real(real + nudge) for nudge in (-0.25, 0.25))
        nearest = target.from_real(real)
        is_inexact = target.to_real(nearest) != real
        return [Expected(nearest).also(is_inexact & (low != high), low, high)]
    return None


def _is_in_tosa(source: DType, target: DType) -> bool:
    pair = {source, target}
    if source is target:
        return False
    if pair <= {F32, F16, BF16}:
        return F32 in pair
    return bool(pair & set(SIGNED)) and pair <= {*SIGNED, F32, F16, BF16, BOOL}


def _meant_for(call: Call[Cast]) -> tuple[str, ...]:
    if call.attributes.as_dequantize:
        return ("tflite",)
    return ("tosa",) if call.attributes.rounding else FORMATS


def _tflite(write: Writer[Cast], value: Value) -> Value:
    if write.attributes.as_dequantize:
        return write("DEQUANTIZE", value, version=3)
    source, target = _pair_of(write.case)
    version = max({BF16: 7, F16: 5, I8: 3}.get(dtype, 1) for dtype in (source, target))
    types = {"inDataType": source, "outDataType": target}
    return write("CAST", value, version=version, options="CastOptions", **types)


def _tosa_obstacle(case: Case) -> str | None:
    source, target = _pair_of(case)
    return None if _is_in_tosa(source, target) else f"TOSA 1.0 does not cast {source} to {target}"


def cast_call(
    source: DType, target: DType, shape: Shape, data: str = USUAL_DATA, **attributes: Any
) -> Call[Cast]:
    return common.converting(source, target, shape, Cast(**attributes), data)


def _words(call: Call[Cast]) -> Iterator[str]:
    yield from (f"to_{target_of(call)}", call.attributes.rounding or "")
    yield from ("as_dequantize" * call.attributes.as_dequantize, data_word(call))


def _calls(operator: Operator) -> Iterator[Call]:
    for shape, target in zip(CLASSIC, cycle((I32, F16))):
        yield cast_call(F32, target, shape).tagged("classic")
    for source, target in _USUAL_TARGETS.items():
        yield from common.shape_calls(partial(cast_call, source, target))
    for source, target in permutations(TYPES, 2):
        for call in _value_calls(source, target):
            yield call
            if source.is_float and target in SIGNED:
                yield call.with_attributes(rounding="even")
    for shape, data in (((32, 19), "edges"), ((256, 256), "every")):
        yield cast_call(F16, F32, shape, data, as_dequantize=True).tagged("weights")
    for source in _SAME_SHAPE.types:
        transposed = TensorSpec(I16, (3, 2))
        yield cast_call(source, I16, (2, 3)).breaking(_SAME_SHAPE, outputs=(transposed,))


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    for source in TYPES:
        target = stream.choice([each for each in TYPES if each is not source])
        yield cast_call(source, target, shape).variant("random").tagged("random")


def _value_calls(source: DType, target: DType) -> Iterator[Call]:
    """The values repeat to fill these shapes."""
    call = partial(cast_call, source, target)
    if source.bits > 8:
        yield call((32, 19) if source.is_float else (16, 19), "edges").tagged("extremes")
    if shape := {1: (2,), 8: (16, 16), 16: (256, 256)}.get(source.bits):
        yield call(shape, "every").tagged("exhaustive")


def _fill(case: Case[Cast], stream: Stream) -> Arrays:
    (spec,), (source, target) = case.operands, _pair_of(case)
    if case.data == "every":
        values = every_value(source)
    elif case.data == "edges":
        values = _float_edges(source, stream) if source.is_float else _integer_edges(source, stream)
    else:
        values = distinct(spec, stream)
    if source is I64 and target.is_float:  # So that going through float64 does not round twice.
        values = values >> _excess_bits(values) << _excess_bits(values)
    if _is_float_to_integer(source, target):
        values = _defined(case, values)
    return [np.resize(values, spec.shape)]


def _defined(case: Case[Cast], values: Array) -> Array:
    """No format takes NaN to an integer, and only TOSA a value out of range."""
    real = case.dtype.to_real(values)
    if case.attributes.rounding:
        return np.asarray(values[~np.isnan(real)])
    if case.data == USUAL_DATA:
        return case.dtype.from_real(np.abs(real)) if target_of(case) is U8 else values
    return np.asarray(values[_is_in_range(real, target_of(case))])


def _halfway_points(dtype: DType) -> list[float]:
    """Ties of a float type next to 1, at its ends and among its subnormals."""
    half, tiny = 2.0 ** (-1 - dtype.fraction_bits), dtype.smallest_normal
    top = dtype.highest / (2 - 2 * half) * (2 - half)
    near_one = [1 + half, 1 + 3 * half, 2 - half]
    return [*near_one, top, dtype.highest, tiny, tiny * half, tiny * 3 * half]


def _float_edges(dtype: DType, stream: Stream) -> Array:
    ends = [2.0**bits - less for bits in (7, 8, 15, 16, 23, 31, 32, 63) for less in (0, 0.5, 1)]
    sizes = [*np.arange(6) + 0.5, 0.75, 100.5, 101.5, *ends, 3e12]
    sizes += _halfway_points(F16) + _halfway_points(BF16)
    sizes += np.ldexp(stream.uniform(40, 1, 2), np.arange(-8, 32)).tolist()
    finite = np.minimum(sizes, dtype.highest)
    around = common.with_neighbours(dtype.from_real(np.outer(finite, (1, -1))))
    return np.concatenate([special_values(dtype), around])


def _integer_edges(dtype: DType, stream: Stream) -> Array:
    """With ties of each float type, multiples of each narrower range, and every magnitude."""
    ties = [
        2**top + odd * 2 ** (top - bits)
        for bits in (8, 11, 24)
        for top in (bits, 14, 30)
        if top >= bits
        for odd in (1, 3)
    ]
    sizes = [n + nudge for n in (*ties, 65504, 65520, 2**31, 2**32, 2**48) for nudge in (-1, 0, 1)]
    sizes += [stream.integer(2**bits, 2 ** (bits + 1) - 1) for bits in range(63)]
    inside = [sign * n for n in sizes if n <= dtype.highest for sign in (1, -1)]
    return np.concatenate([edge_values(dtype), np.array(inside, dtype.storage)])


Pairs = Callable[[DType, DType], object]
"""Picks the sources and targets that have a step."""
Step = Callable[[Array], Array]


def _fault(name: str, text: str, pairs: Pairs, wrong: Callable[[Case, Array], Array]) -> Fault:
    """`wrong` stands in for `_convert`."""
    having = [pair for pair in permutations(TYPES, 2) if pairs(*pair)]
    reason = "no cast from this type has such a step"
    anywhere = only_types((source for source, _ in having), reason)
    in_tosa = only_types((pair[0] for pair in having if _is_in_tosa(*pair)), reason)
    fault = Fault(name, text, lambda c, x: [wrong(c, _loaded(c, x))], lambda c: pairs(*_pair_of(c)))
    return fault.within(anywhere, replace(in_tosa, formats=["tosa"]))


def _reading(name: str, text: str, pairs: Pairs, read: Step) -> Fault:
    return _fault(name, text, pairs, lambda case, x: _convert(case, np.asarray(read(x))))


def _zero_extended(bits: int) -> Fault:
    return _reading(
        f"i{bits}_zero_extended",
        f"an i{bits} is read as unsigned",
        lambda s, t: s.storage.kind == "i" and width(s) == bits and (t.is_float or width(t) > bits),
        lambda x: x % 2**bits,
    )


def _to_integer(name: str, text: str, rounding: Rounding) -> Fault:
    return _reading(
        name, text, _is_float_to_integer, lambda x: rounding(x.clip(-(2.0**63), 2.0**63))
    )


def _to_float(name: str, text: str, pairs: Pairs, change: Callable[[DType, Array], Array]) -> Fault:
    return _fault(name, text, pairs, lambda c, x: _convert(c, change(target_of(c), _widened(x))))


def _to_bool(name: str, text: str, test: Step, sources: Sequence[DType]) -> Fault:
    return _reading(name, text, lambda source, target: target is BOOL and source in sources, test)


def _between_floats(source: DType, target: DType) -> bool:
    return source.is_float and target.is_float


def _with_leading_one(real: Array) -> Array:
    is_tiny = (np.abs(real) < F16.smallest_normal) & (real != 0)
    return np.where(is_tiny, (real + np.copysign(F16.smallest_normal, real)) / 2, real)


_FLOATS, _WIDE = (F32, F16, BF16), (I16, I32, I64)
_FAULTS = [
    *map(_zero_extended, (8, 16, 32)),
    _reading(
        "unsigned_read_as_signed",
        "an unsigned input is sign-extended",
        lambda s, t: s is U8,
        lambda x: wrapped(x, 8),
    ),
    _reading(
        "i64_read_as_i32",
        "only the low 32 bits of i64 are read",
        lambda s, t: s is I64,
        lambda x: wrapped(x, 32),
    ),
    _reading("true_is_all_ones", "true becomes -1", lambda s, t: s is BOOL, np.negative),
    _reading(
        "integer_through_float32",
        "a wide integer is rounded to float32 on the way to another",
        lambda s, t: s in (I32, I64) and _is_integer(t),
        lambda x: I64.from_real(x.astype(np.float32)),
    ),
    _reading(
        "read_through_f16",
        "every value passes through f16",
        lambda s, t: s is not F16 and width(s) > 8,
        lambda x: np.nan_to_num(x.astype(np.float16), nan=np.nan).astype(x.dtype),
    ),
    _to_integer(
        "fraction_rounded", "a float goes to the nearest integer, not toward zero", np.rint
    ),
    _to_integer(
        "fraction_cut_off", "a float goes toward zero, not to the nearest integer", np.trunc
    ),
    _to_integer("fraction_floored", "a float is rounded down", np.floor),
    _to_integer(
        "integer_ties_away", "a float is rounded with ties away from zero", ROUNDINGS["away"]
    ),
    _to_integer("integer_ties_up", "a float is rounded with ties up", ROUNDINGS["up"]),
    replace(
        _fault(
            "overflow_wraps",
            "a float out of range wraps",
            _is_float_to_integer,
            lambda case, x: I64.from_real(np.rint(x)).astype(target_of(case).storage),
        ),
        applies=lambda case: case.attributes.rounding,
    ),
    _fault(
        "minimum_not_reached",
        "a float is clamped one step above the integer's minimum",
        _is_float_to_integer,
        lambda case, x: np.maximum(_convert(case, x), int(target_of(case).lowest) + 1),
    ),
    _fault(
        "narrowing_saturates",
        "an integer out of range is clamped instead of losing its high bits",
        lambda s, t: (
            _is_integer(s) and _is_integer(t) and (t.lowest > s.lowest or t.highest < s.highest)
        ),
        lambda c, x: _convert(c, np.clip(x, int(target_of(c).lowest), int(target_of(c).highest))),
    ),
    _to_float(
        "result_chopped",
        "floats are rounded toward zero",
        _rounds_to_float,
        partial(on_spacing, np.trunc),
    ),
    _to_float(
        "float_ties_away",
        "a tie between two floats goes away from zero",
        _rounds_to_float,
        partial(on_spacing, ROUNDINGS["away"]),
    ),
    _reading(
        "overflow_saturated",
        "a result past the largest f16 stays finite",
        lambda s, t: t is F16 and s.highest > t.highest,
        lambda x: np.where(np.isinf(x), x, np.clip(x, F16.lowest, F16.highest)),
    ),
    _to_float(
        "infinity_saturated",
        "an infinity becomes the largest finite value",
        _between_floats,
        lambda target, x: np.where(np.isinf(x), np.sign(x) * target.highest, x),
    ),
    _reading(
        "nan_becomes_infinity",
        "a NaN loses its fraction bits",
        _between_floats,
        lambda x: np.where(np.isnan(x), np.inf, x),
    ),
    _reading("negative_zero_lost", "-0 becomes +0", _between_floats, lambda x: x + 0.0),
    _reading(
        "f16_subnormal_read_as_normal",
        "a subnormal f16 is given a leading one",
        lambda s, t: s is F16 and t.is_float,
        _with_leading_one,
    ),
    _to_bool(
        "only_positive_is_true",
        "a negative value becomes false",
        lambda x: x > 0,
        (*_FLOATS, *SIGNED, I64),
    ),
    _to_bool(
        "lowest_bit_tested",
        "only the lowest bit decides a boolean",
        lambda x: x % 2,
        (I8, U8, *_WIDE),
    ),
    _to_bool("low_byte_tested", "only the low 8 bits decide a boolean", lambda x: x % 2**8, _WIDE),
    _to_bool("fraction_is_false", "a float is made whole before it is tested", np.trunc, _FLOATS),
    _to_bool(
        "negative_zero_is_true",
        "any set bit makes a float true",
        lambda x: (x != 0) | np.signbit(x),
        _FLOATS,
    ),
    _to_bool("nan_is_false", "a NaN becomes false", lambda x: np.abs(x) > 0, _FLOATS),
    *layout_faults(lambda case, operands: [_convert(case, _loaded(case, operands))]),
]

CAST = Operator(
    name="cast",
    operands=[Operand("input")],
    attributes=Cast,
    infer=_infer,
    check_values=_check_values,
    reference=_reference,
    # A cast to a float hands its value on, so it has no excuse for losing a NaN or an infinity.
    computation=lambda case: Computation.MOVED if target_of(case).is_float else Computation.EXACT,
    format_answers=(FormatAnswer("tosa", "tosa", "TOSA's rules for CAST", _by_tosa_rules, True),),
    tolerated_answers=(
        ToleratedAnswer(
            "rounded_otherwise",
            ("tflite", "onnx"),
            "the format is silent on which way a cast to a float rounds",
            _rounded_otherwise,
        ),
    ),
    forms=(
        tf("Cast", TYPES, T=None, SrcT=lambda case: case.dtype, DstT=target_of),
        tflite(_tflite, dict.fromkeys(TYPES, 1)).named("CAST"),
        onnx("Cast", TYPES, to=target_of),
        tosa("CAST", TYPES).unless(_tosa_obstacle),
    ),
    meant_for=_meant_for,
    calls=_calls,
    random_calls=_random_calls,
    fill=_fill,
    words=_words,
    rules=[_SAME_SHAPE],
    faults=_FAULTS,
    exemptions=(
        Exemption("it is TOSA's rule", formats=["tosa"]).of("fraction_rounded"),
        Exemption("it is the format's rule", formats=OUTSIDE_TOSA).of("fraction_cut_off"),
        Exemption("the format leaves that open", formats=OUTSIDE_TOSA).of("overflow_wraps"),
        Exemption("TOSA allows it between floats", [F32, F16, BF16], ["tosa"]).of("result_chopped"),
        Exemption("TOSA lets a tie go either way", formats=["tosa"]).of("float_ties_away"),
    ),
    defects=[
        Defect(
            "i32_to_bf16_rounded_twice",
            "tosa",
            "2026.11",
            "CAST rounds an i32 to float32 and then to bf16, which can be more than half a place "
            "off",
            lambda case: _pair_of(case) == (I32, BF16),
            elements=lambda x, got, right: abs(got - right) == 1,
        )
    ],
)
