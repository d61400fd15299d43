"""A scale or zero point that is ignored or mixed up, and 8 bits read with the other signedness."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Arrays
from verif.core.fault import Fault
from verif.core.tensor import Quantization, TensorSpec
from verif.diagnose.hypotheses.misreading import Inputs, misreading
from verif.ops.kit.operator import Operator

Requantize = Callable[[Quantization, Case], Quantization]


def _first_input(case: Case) -> Quantization:
    quantization = case.operands[0].quantization
    assert quantization and quantization.axis is None
    return quantization


_REQUANTIZINGS: dict[str, Requantize] = {
    "has its zero point ignored": lambda q, _: replace(q, zero_point=(0,) * len(q.zero_point)),
    "has its zero point negated": lambda q, _: replace(
        q, zero_point=tuple(-each for each in q.zero_point)
    ),
    "has its first channel's scale and zero point used for all": lambda q, _: replace(
        q, scale=q.scale[:1] * len(q.scale), zero_point=q.zero_point[:1] * len(q.scale)
    ),
    "is given the first input's scale and zero point": lambda _, case: _first_input(case),
    "is given the first input's scale": lambda q, case: replace(
        q, scale=_first_input(case).scale * len(q.scale)
    ),
    "is given the first input's zero point": lambda q, case: replace(
        q, zero_point=_first_input(case).zero_point * len(q.scale)
    ),
}


def quantization_hypotheses(operator: Operator, inputs: Inputs) -> Iterator[Fault]:
    for ending, change in _REQUANTIZINGS.items():
        for subject, positions in (inputs | {"the output": ()}).items():
            yield misreading(subject, ending, operator, partial(_requantized, change, positions))
    for subject, positions in inputs.items():
        misread = partial(_if_read_with_other_sign, positions)
        feed = partial(_with_top_bit_flipped, positions)
        yield misreading(subject, "is read with the other signedness", operator, misread, feed)


def _requantized(change: Requantize, positions: Sequence[int], case: Case) -> Case | None:
    """Without any position of an operand, it changes the outputs."""

    def changed(spec: TensorSpec) -> TensorSpec:
        return replace(spec, quantization=spec.quantization and change(spec.quantization, case))

    operands = (changed(s) if i in positions else s for i, s in enumerate(case.operands))
    outputs = case.outputs if positions else tuple(map(changed, case.outputs))
    taken = case.but(operands=tuple(operands), outputs=outputs)
    return None if taken == case else taken


def _is_quantized_byte(spec: TensorSpec) -> bool:
    return bool(spec.quantization) and spec.dtype.bits == 8 and not spec.dtype.is_float


def _if_read_with_other_sign(positions: Sequence[int], case: Case) -> Case | None:
    """The same bits with the other signedness are, in the same type, 128 further from zero."""

    def changed(spec: TensorSpec) -> TensorSpec:
        if not (spec.quantization and _is_quantized_byte(spec)):
            return spec
        shift = 128 if spec.dtype.lowest == 0 else -128
        zero_point = tuple(each + shift for each in spec.quantization.zero_point)
        return replace(spec, quantization=replace(spec.quantization, zero_point=zero_point))

    operands = tuple(changed(s) if i in positions else s for i, s in enumerate(case.operands))
    return None if operands == case.operands else case.but(operands=operands)


def _with_top_bit_flipped(positions: Sequence[int], case: Case, operands: Arrays) -> Arrays:
    return [
        np.asarray(values.view(np.uint8) ^ 128).view(values.dtype)
        if index in positions and _is_quantized_byte(spec)
        else values
        for index, (spec, values) in enumerate(zip(case.operands, operands, strict=True))
    ]
