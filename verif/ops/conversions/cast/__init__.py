"""cast: a value in another type, as nearly as that type allows."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle, permutations
from typing import Any

from verif.core.answer import Computation
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import DType
from verif.core.fault import Exemption
from verif.core.formats import FORMATS, OUTSIDE_TOSA
from verif.core.graph import Value
from verif.core.tensor import Shape, TensorSpec
from verif.ops.conversions import common
from verif.ops.conversions.cast.faults import FAULTS
from verif.ops.conversions.cast.reference import (
    TYPES,
    USUAL_TARGETS,
    Cast,
    by_tosa_rules,
    cast,
    check_values,
    infer,
    is_in_tosa,
    pair_of,
    rounded_otherwise,
)
from verif.ops.conversions.cast.values import fill
from verif.ops.conversions.common import target_of
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.calls import data_word
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import CLASSIC, random_shape
from verif.ops.kit.types import BF16, F16, F32, I8, I16, I32, SIGNED

_SAME_SHAPE = common.tested_rule(
    "transposed",
    "the output has the input's shape",
    ("tosa",),
    types=[F32, I8],
    binds_only_models=True,
)


def _meant_for(call: Call[Cast]) -> tuple[str, ...]:
    if call.attributes.as_dequantize:
        return ("tflite",)
    return ("tosa",) if call.attributes.rounding else FORMATS


def _tflite(write: Writer[Cast], value: Value) -> Value:
    if write.attributes.as_dequantize:
        return write("DEQUANTIZE", value, version=3)
    source, target = pair_of(write.case)
    version = max({BF16: 7, F16: 5, I8: 3}.get(dtype, 1) for dtype in (source, target))
    types = {"inDataType": source, "outDataType": target}
    return write("CAST", value, version=version, options="CastOptions", **types)


def _tosa_obstacle(case: Case) -> str | None:
    source, target = pair_of(case)
    return None if is_in_tosa(source, target) else f"TOSA 1.0 does not cast {source} to {target}"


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
    for source, target in USUAL_TARGETS.items():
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


CAST = Operator(
    name="cast",
    operands=[Operand("input")],
    attributes=Cast,
    infer=infer,
    check_values=check_values,
    reference=cast,
    # A cast to a float hands its value on, so it has no excuse for losing a NaN or an infinity.
    computation=lambda case: Computation.MOVED if target_of(case).is_float else Computation.EXACT,
    format_answers=(FormatAnswer("tosa", "tosa", "TOSA's rules for CAST", by_tosa_rules, True),),
    tolerated_answers=(
        ToleratedAnswer(
            "rounded_otherwise",
            ("tflite", "onnx"),
            "the format is silent on which way a cast to a float rounds",
            rounded_otherwise,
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
    fill=fill,
    words=_words,
    rules=[_SAME_SHAPE],
    faults=FAULTS,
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
            lambda case: pair_of(case) == (I32, BF16),
            elements=lambda x, got, right: abs(got - right) == 1,
        )
    ],
)
