"""cast: a value in another type, as nearly as that type allows."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np

from verif.core.answer import Computation
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import DType
from verif.core.fault import Exemption
from verif.core.formats import BY_NAME, FORMATS, OUTSIDE_TOSA
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.conversions import blocks, common, fp8
from verif.ops.conversions.cast.faults import FAULTS
from verif.ops.conversions.cast.reference import (
    LOW_BIT_TYPES,
    TESTED_PAIRS,
    TYPES,
    USUAL_TARGETS,
    USUAL_TYPES,
    WIDE_FLOATS,
    Cast,
    by_tosa_rules,
    cast,
    check_values,
    has_pair,
    infer,
    is_saturating,
    nearest_4_bits,
    pair_of,
    rounded_otherwise,
    stays_in_range,
    ties_away_in_4_bits,
)
from verif.ops.conversions.cast.values import fill
from verif.ops.conversions.common import target_of
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.kit.calls import data_word
from verif.ops.kit.nodes.forms import Obstacle, onnx, tf, tflite, tosa
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import CLASSIC, random_shape
from verif.ops.kit.types import BF16, BOOL, F16, F32, FP8, I4, I8, I16, I32, SIGNED, U4

_FP8_TIES = (3, 351)
_OPSETS = dict.fromkeys(FP8, fp8.OPSET) | dict.fromkeys((I4, U4), blocks.OPSET)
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
    if call.attributes.as_cast_like or is_saturating(call):
        return ("onnx",)
    return ("tosa",) if call.attributes.rounding else FORMATS


def _tflite(write: Writer[Cast], value: Value) -> Value:
    if write.attributes.as_dequantize:
        return write("DEQUANTIZE", value, version=3)
    source, target = pair_of(write.case)
    version = max({BF16: 7, F16: 5, I8: 3}.get(dtype, 1) for dtype in (source, target))
    version = 8 if U4 in (source, target) else 6 if source is I4 else version
    types = {"inDataType": source, "outDataType": target}
    return write("CAST", value, version=version, options="CastOptions", **types)


def _onnx(write: Writer[Cast], value: Value) -> Value:
    pair, target = pair_of(write.case), target_of(write.case)
    write.require_opset(max(_OPSETS.get(dtype, 13) for dtype in pair))
    saturate = 0 if target.is_fp8 and not write.attributes.saturate else None
    if not write.attributes.as_cast_like:
        return write("Cast", value, to=target, saturate=saturate)
    write.require_opset(15)
    return write("CastLike", value, write.graph.constant(0, target), saturate=saturate)


def _read_tflite(node: Reading) -> Call:
    node.ignore("inDataType", "outDataType")  # The kernel goes by the tensors' types.
    return node.call(Cast, 0)


def _read_dequantize(node: Reading) -> Call:
    node.only_if(node.spec(0).dtype.is_float)
    return node.call(Cast, 0, as_dequantize=True)


def _read_onnx(node: Reading, target: DType | None) -> Call:
    require(target, "it must name a type")
    assert target
    node.ignore("round_mode")  # It is for E8M0.
    saturate = node.flag("saturate", True)
    return node.call(
        Cast,
        0,
        outputs=[TensorSpec(target, ())],
        as_cast_like=node.has(1) or None,
        saturate=saturate if target.is_fp8 else None,
    )


def _lacks_pair(format_name: str) -> Obstacle:
    title = "TOSA 1.0" if format_name == "tosa" else BY_NAME[format_name].title

    def obstacle(case: Case) -> str | None:
        source, target = pair_of(case)
        is_there = has_pair(format_name, source, target)
        return None if is_there else f"{title} does not cast {source} to {target}"

    return obstacle


def cast_call(
    source: DType, target: DType, shape: Shape, data: str = USUAL_DATA, **attributes: Any
) -> Call[Cast]:
    return common.converting(source, target, shape, Cast(**attributes), data)


def _words(call: Call[Cast]) -> Iterator[str]:
    yield from (f"to_{target_of(call)}", call.attributes.rounding or "")
    yield from ("as_dequantize" * call.attributes.as_dequantize, "saturate" * is_saturating(call))
    yield from ("as_cast_like" * bool(call.attributes.as_cast_like), data_word(call))


def _calls(operator: Operator) -> Iterator[Call]:
    for shape, target in zip(CLASSIC, cycle((I32, F16))):
        yield cast_call(F32, target, shape).tagged("classic")
    for source, target in USUAL_TARGETS.items():
        yield from common.shape_calls(partial(cast_call, source, target))
    for source, target in TESTED_PAIRS:
        for call in _value_calls(source, target):
            yield call
            if source in WIDE_FLOATS and target in SIGNED:
                yield call.with_attributes(rounding="even")
            if target.is_fp8 and call.operands[0].size < 2**16:
                yield call.with_attributes(saturate=True)
    for source, target in ((F32, F16), (F32, I32), (F32, FP8[0]), (I4, F16)):
        data = "ties" if target.is_fp8 else USUAL_DATA
        yield cast_call(source, target, _FP8_TIES, data, as_cast_like=True).tagged("directed")
    for shape, data in (((32, 19), "edges"), ((256, 256), "every")):
        yield cast_call(F16, F32, shape, data, as_dequantize=True).tagged("weights")
    for source in _SAME_SHAPE.types:
        transposed = TensorSpec(I16, (3, 2))
        yield cast_call(source, I16, (2, 3)).breaking(_SAME_SHAPE, outputs=(transposed,))


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    for source in USUAL_TYPES:
        target = stream.choice([each for each in USUAL_TYPES if each is not source])
        yield cast_call(source, target, shape).variant("random").tagged("random")
    for low in LOW_BIT_TYPES:
        source, target = stream.choice([pair for pair in TESTED_PAIRS if low in pair])
        yield cast_call(source, target, shape).variant("random").tagged("random")


def _value_calls(source: DType, target: DType) -> Iterator[Call]:
    """The values repeat to fill these shapes."""
    call = partial(cast_call, source, target)
    if target in LOW_BIT_TYPES and source.bits > 8:
        yield call(_FP8_TIES if target.is_fp8 else (5, 19), "ties").tagged("ties")
        if not (source.bits == 16 and target.is_fp8):
            return
    elif source.bits > 8:
        yield call((32, 19) if source.is_float else (16, 19), "edges").tagged("extremes")
    if shape := {1: (2,), 4: (3, 7), 8: (16, 16), 16: (256, 256)}.get(source.bits):
        shape = (7, 37) if source.bits == 8 and target.bits == 4 else shape  # An odd count.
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
    response=RISING.requiring(
        stays_in_range, "a value must not be near the end of the target's range"
    ).only_if(lambda case: target_of(case) is not BOOL),
    format_answers=(
        FormatAnswer("tosa", "tosa", "TOSA's rules for CAST", by_tosa_rules, True),
        FormatAnswer("onnx_nearest", "onnx", "ONNX's note on 4 bits", nearest_4_bits),
    ),
    tolerated_answers=(
        ToleratedAnswer(
            "rounded_otherwise",
            ("tflite", "onnx"),
            "the format is silent on which way a cast to a float rounds",
            rounded_otherwise,
        ),
        ToleratedAnswer(
            "ties_away",
            ("onnx",),
            "Cast is silent on how it rounds to 4 bits, and ONNX's note and reference differ",
            ties_away_in_4_bits,
        ),
    ),
    forms=(
        tf("Cast", TYPES, T=None, SrcT=lambda case: case.dtype, DstT=target_of).unless(
            _lacks_pair("tf")
        ),
        tflite(_tflite, dict.fromkeys(TYPES, 1)).named("CAST").unless(_lacks_pair("tflite")),
        onnx(_onnx, TYPES).named("Cast", "CastLike"),
        tosa("CAST", TYPES).unless(_lacks_pair("tosa")),
    ),
    readers=[
        Reader("tflite", "CAST", _read_tflite),
        Reader("tflite", "DEQUANTIZE", _read_dequantize),
        Reader("onnx", "Cast", lambda node: _read_onnx(node, node.type_attribute("to"))),
        Reader("onnx", "CastLike", lambda node: _read_onnx(node, node.take(1).spec.dtype)),
    ],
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
        Exemption("TOSA allows it between floats", WIDE_FLOATS, ["tosa"]).of("result_chopped"),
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
            elements=lambda x, got, right: (
                abs(got - right) == BF16.spacing(np.minimum(abs(got), abs(right)))
            ),
        ),
        *fp8.overflow_defects(lambda case: not is_saturating(case)),
        Defect(
            "fp8_negative_zero_is_true",
            "onnxruntime-unoptimized",
            "1.32.0",
            "a Cast of an fp8 -0 to bool gives true",
            lambda case: case.dtype.is_fp8 and target_of(case) is BOOL,
            elements=lambda x, got, right: (x == 0) & np.signbit(x),
        ),
    ],
)
