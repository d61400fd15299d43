"""Concatenating quantized inputs whose scales or zero points are not the output's."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Expected
from verif.core.case import Case
from verif.core.data import Stream, fill_operands
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault
from verif.core.graph import Value
from verif.ops.kit.operator import Operator
from verif.ops.kit.answers import FormatAnswer
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.faults import loading_faults, storing_faults
from verif.ops.kit.arithmetic.fixed_point import Factor, Rounding, factor_of, tosa_answer
from verif.ops.kit.arithmetic.onnx_ties import has_power_of_two_scales, onnx_ties
from verif.ops.kit.arithmetic.quantization import (
    QUANTIZED,
    centred,
    quantized,
    saturated,
    scale_of,
    zero_point_of,
)
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.movement.axes import stated_axis
from verif.ops.kit.movement.call import Call, call
from verif.ops.kit.nodes.forms import Recipe
from verif.ops.kit.nodes.requantizing import rescale
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import QI8, QI16, QU8

# For each input and then the output: the scale, and the zero point's height above qi8's or qu8's
# minimum. The first input is always like the output, so it is copied.
_PARAMETERS = {
    "rescaled": ((0.0517, 90), (0.0213, 201), (0.0871, 17), (0.0517, 90)),
    "ties": ((0.25, 131), (0.125, 100), (0.0625, 255), (0.25, 131)),
    "shifted": ((0.05, 140), (0.05, 0), (0.05, 255), (0.05, 140)),
}

ARITHMETIC = Arithmetic(
    lambda case, *parts: np.concatenate(parts, stated_axis(case)),
    lambda case, exact, *parts: FLOAT32_ROUNDING * np.abs(exact),  # That of dequantizing.
)


def is_rescaled(case: Case) -> bool:
    return len({spec.quantization for spec in (*case.operands, *case.outputs)}) > 1


def with_rescaling(copying: Operator) -> Operator:
    """The operator, with bounds for the cases that compute."""

    def reference(case: Case, parts: Arrays) -> Sequence[Expected]:
        return (ARITHMETIC if is_rescaled(case) else copying).reference(case, parts)

    return replace(copying, reference=reference)


def copies_only(case: Case) -> str | None:
    return "the format's operator cannot rescale" if is_rescaled(case) else None


def tflite_obstacle(case: Case) -> str | None:
    if is_rescaled(case) and case.dtype is not QU8:
        return "CONCATENATION rescales only qu8"
    return None


def cases(cases_of: Callable[[Call, Collection[DType]], Iterable[Case]]) -> Iterator[Case]:
    for word, parameters in _PARAMETERS.items():
        use = call((8, 5), (8, 32), (8, 33), axis=1).but(word=word)
        for case in cases_of(use, (QI8, QU8) if word == "shifted" else QUANTIZED):
            dtype = case.dtype
            *inputs, output = (
                quantized(dtype, spec.shape, scale, 0 if dtype is QI16 else int(dtype.lowest) + up)
                for spec, (scale, up) in zip(
                    (*case.operands, *case.outputs), parameters, strict=True
                )
            )
            tags = ("directed", "rescaled")
            yield replace(case, operands=tuple(inputs), outputs=(output,), tags=tags)


def operands(case: Case, stream: Stream) -> Arrays:
    """An 8-bit input that is rescaled holds every value."""
    if not is_rescaled(case) or case.dtype is QI16:
        return fill_operands(case, stream)
    return [
        stream.permutation(spec.size).astype(spec.dtype.storage).reshape(spec.shape)
        for spec in case.operands
    ]


def rescaled_before(join: Recipe) -> Recipe:
    """For `quantized_tosa`."""

    def recipe(write: Writer, output: TensorSpec, *parts: Value) -> Value:
        alike = [
            part
            if part.spec.quantization == output.quantization
            else rescale(write.graph, part, _factor(part.spec, output), output)
            for part in parts
        ]
        joined = join(write, *alike)
        assert isinstance(joined, Value)
        return joined

    return recipe


def _factor(spec: TensorSpec, output: TensorSpec) -> Factor:
    return factor_of(scale_of(spec) / scale_of(output))


def _joined(case: Case, parts: Arrays, steps: Callable[[TensorSpec, Array], Array]) -> Array:
    """`steps` gives an input's distances from the output's zero point."""
    moved = [steps(spec, part) for spec, part in zip(case.operands, parts, strict=True)]
    return saturated(case.outputs[0], np.concatenate(moved, stated_axis(case)))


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

_NEVER_RESCALES = Exemption(
    "the operator only copies in this type and format",
    lambda dtype, name: (
        not dtype.is_quantized or name == "tf" or (name == "tflite" and dtype is not QU8)
    ),
)


def _when_rescaling(fault: Fault) -> Fault:
    return replace(
        fault,
        applies=lambda case: is_rescaled(case) and fault.applies(case),
        exemptions=(*fault.exemptions, _NEVER_RESCALES),
    )


FAULTS = [
    _when_rescaling(fault)
    for fault in (
        Fault(
            "inputs_not_rescaled",
            "stored integers are copied, whatever their scale and zero point",
            lambda case, parts: [np.concatenate(parts, stated_axis(case))],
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
            for faults in (loading_faults(ARITHMETIC), storing_faults(ARITHMETIC))
            for fault in faults.values()
            if fault.exemption(QU8, "tflite") is None
        ),
    )
]
