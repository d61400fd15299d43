"""Concatenating quantized inputs whose scales or zero points are not the output's."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Expected
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream, fill_operands
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault, only_types
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.faults import loading_faults, storing_faults
from verif.ops.kit.arithmetic.fixed_point import (
    Factor,
    Rounding,
    factor_of,
    require_factors,
    tosa_answer,
)
from verif.ops.kit.arithmetic.onnx_ties import has_power_of_two_scales, onnx_ties
from verif.ops.kit.arithmetic.quantization import (
    QUANTIZED,
    centred,
    has_16_bit_zero_point,
    quantized,
    real_range,
    saturated,
    scale_of,
    spanning,
    zero_point_of,
)
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.nodes.requantizing import quantized_tosa, rescale
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import or_else, shared_quantization
from verif.ops.kit.types import QI8, QI16, QU8
from verif.ops.layout.joining import tosa_concat

ARITHMETIC = Arithmetic(
    lambda case, *parts: np.concatenate(parts, case.attributes.axis),
    lambda case, exact, *parts: FLOAT32_ROUNDING * np.abs(exact),  # That of dequantizing.
)


def is_rescaled(call: Call) -> bool:
    return len({spec.quantization for spec in (*call.operands, *call.outputs)}) > 1


def calibrate(call: Call) -> Call:
    """If stated quantizations differ, an open output spans the inputs. Open inputs copy it."""
    stated = [spec for spec in (*call.operands, *call.outputs) if spec.quantization]
    if len({spec.quantization for spec in stated}) <= 1:
        return shared_quantization(call)
    ends = [end for spec in stated for end in real_range(spec)]
    # Kernels hold real values, and the reciprocal of a scale, in float32.
    require(max(map(abs, ends)) < 2.0**126, "a rescaled tensor's range must stay below 2^126")
    output = or_else(call.outputs[0], spanning(call.dtype, (), min(ends), max(ends)))
    inputs = tuple(or_else(spec, output) for spec in call.operands)
    require_factors(*(scale_of(spec) / scale_of(output) for spec in inputs))
    return call.but(operands=inputs, outputs=(output,))


def reference(case: Case, parts: Arrays) -> Sequence[Expected]:
    if is_rescaled(case):
        return ARITHMETIC.reference(case, parts)
    return [Expected(np.concatenate(parts, case.attributes.axis))]


def copies_only(case: Case) -> str | None:
    return "the format's operator cannot rescale" if is_rescaled(case) else None


def tflite_obstacle(case: Case) -> str | None:
    if is_rescaled(case) and case.dtype is not QU8:
        return "CONCATENATION rescales only qu8"
    return None


def _tosa(write: Writer, output: TensorSpec, *parts: Value) -> Value:
    alike = [
        part
        if part.spec.quantization == output.quantization
        else rescale(write.graph, part, _factor(part.spec, output), output)
        for part in parts
    ]
    return tosa_concat(write, *alike)


def _tosa_obstacle(case: Case) -> str | None:
    has_one = has_16_bit_zero_point(*case.operands, *case.outputs)
    return "RESCALE gives 16-bit values no zero point" if has_one else None


TOSA = quantized_tosa(_tosa).unless(_tosa_obstacle)


def calls(three_inputs: Call) -> Iterator[Call]:
    """The first input is always like the output, so it is copied."""

    def rows(word: str, types: Sequence[DType], *inputs: tuple[float, int]) -> Iterator[Call]:
        """For each input: the scale, and the zero point's height above an 8-bit minimum."""
        for dtype in types:
            specs = tuple(
                quantized(dtype, spec.shape, scale, 0 if dtype is QI16 else int(dtype.lowest) + up)
                for spec, (scale, up) in zip(three_inputs.operands, inputs, strict=True)
            )
            call = three_inputs.variant(word, dtype=dtype, operands=specs, outputs=specs[:1])
            yield call.tagged("directed", "rescaled")

    yield from rows("rescaled", QUANTIZED, (0.0517, 90), (0.0213, 201), (0.0871, 17))
    yield from rows("ties", QUANTIZED, (0.25, 131), (0.125, 100), (0.0625, 255))
    yield from rows("shifted", (QI8, QU8), (0.05, 140), (0.05, 0), (0.05, 255))


def values(case: Case, stream: Stream) -> Arrays:
    """The 8-bit inputs that are rescaled hold every value, if they all have room for that."""
    target = case.outputs[0].quantization
    sizes = [spec.size for spec in case.operands if spec.quantization != target]
    if case.data != USUAL_DATA or case.dtype is QI16 or min(sizes, default=0) < 2**8:
        return fill_operands(case, stream)
    return [
        stream.permutation(spec.size).astype(spec.dtype.storage).reshape(spec.shape)
        for spec in case.operands
    ]


def _factor(spec: TensorSpec, output: TensorSpec) -> Factor:
    return factor_of(scale_of(spec) / scale_of(output))


def _joined(case: Case, parts: Arrays, steps: Callable[[TensorSpec, Array], Array]) -> Array:
    """`steps` gives an input's distances from the output's zero point."""
    moved = [steps(spec, part) for spec, part in zip(case.operands, parts, strict=True)]
    return saturated(case.outputs[0], np.concatenate(moved, case.attributes.axis))


def _in_fixed_point(case: Case, parts: Arrays, rounding: Rounding) -> Array | None:
    if not is_rescaled(case):
        return None
    return _joined(case, parts, lambda s, x: rounding(centred(s, x), _factor(s, case.outputs[0])))


def _in_float32(case: Case, parts: Arrays) -> list[Expected] | None:
    if not is_rescaled(case) or tflite_obstacle(case):
        return None
    inverse = np.float32(1) / np.float32(scale_of(case.outputs[0]))

    def steps(spec: TensorSpec, stored: Array) -> Array:
        ratio = np.float32(scale_of(spec)) * inverse
        return DType.I32.from_real(stored * ratio - np.float32(zero_point_of(spec)) * ratio)

    return [Expected(_joined(case, parts, steps))]


ANSWERS = (
    FormatAnswer(
        "litert", "tflite", "LiteRT's rescaling in float32", _in_float32, emulates_witness=True
    ),
    tosa_answer(_in_fixed_point),
    onnx_ties(
        ARITHMETIC.reference,
        lambda case, parts: ARITHMETIC.real_results(case, parts) if is_rescaled(case) else None,
        lambda case, parts: has_power_of_two_scales(*case.operands),
    ),
)

_ONLY_COPIES = "the operator only copies in this type and format"
_NEVER_RESCALES = (
    only_types(QUANTIZED, _ONLY_COPIES),
    Exemption(_ONLY_COPIES, formats=["tf"]),
    Exemption(_ONLY_COPIES, (QI8, QI16), ["tflite"]),
)


def _when_rescaling(fault: Fault) -> Fault:
    return replace(
        fault,
        applies=lambda case: is_rescaled(case) and fault.applies(case),
        exemptions=(*fault.exemptions, *_NEVER_RESCALES),
    )


FAULTS = [
    _when_rescaling(fault)
    for fault in (
        Fault(
            "inputs_not_rescaled",
            "stored integers are copied, whatever their scale and zero point",
            lambda case, parts: [np.concatenate(parts, case.attributes.axis)],
        ),
        Fault(
            "last_scale_for_all",
            "every input is rescaled with the last input's scale and zero point",
            lambda case, parts: ARITHMETIC.run(
                replace(case, operands=case.operands[-1:] * len(parts)), parts
            ),
        ),
        *(
            fault
            for fault in (*loading_faults(ARITHMETIC), *storing_faults(ARITHMETIC))
            if fault.exemption(QU8, "tflite") is None
        ),
    )
]
