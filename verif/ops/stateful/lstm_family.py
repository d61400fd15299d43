"""What the LSTM of a sequence and that of one step share."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import Arrays, DType
from verif.core.graph import Value
from verif.core.rule import require
from verif.ops.kit.arithmetic.fixed_point import round_twice
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32, I32, I64, QI8, QI16
from verif.ops.stateful import family, lstm_calls, lstm_kernels, lstm_operands, values
from verif.ops.stateful.integers import in_litert
from verif.ops.stateful.lstm_faults import cell_faults
from verif.ops.stateful.lstm_operands import GATES, SLOTS, Lstm
from verif.ops.stateful.lstm_reference import LAYER

_CONSTANT_TYPES: dict[DType, tuple[DType, ...]] = {
    F32: (F32, QI8),
    QI8: (QI8, QI16, I32),
    QI16: (QI8, I64),
}


def lstm(name: str, rank: int, **fields: Any) -> Operator:
    """`rank` is the input's."""
    return family.stateful(
        name,
        LAYER,
        operands=[Operand("input"), Operand("weights", _CONSTANT_TYPES.__getitem__, "one or more")],
        freely_quantized=["weights"],
        infer=partial(lstm_operands.infer, rank),
        calibrate=lstm_kernels.calibrate,
        check_values=_check_values,
        format_answers=in_litert(lstm_kernels.litert),
        forms=fields.pop("forms"),
        calls=lstm_calls.calls,
        random_calls=lstm_calls.random_calls,
        rules=[lstm_operands.CLIPS_NOT_NEGATIVE],
        faults=list(cell_faults()),
        defects=list(_defects()),
    ).extended(**fields)


def node(write: Writer[Lstm], op: str, x: Value, *constants: Value, **options: Any) -> Value:
    case = write.case
    inputs = dict(zip(lstm_operands.names(case), constants, strict=True))
    inputs["output_state"] = write.graph.variable(lstm_operands.output_state(case))
    inputs["cell_state"] = write.graph.variable(lstm_operands.cell_state(case))
    inner = [*(lstm_operands.gate_sum(case, gate) for gate in GATES), lstm_operands.hidden(case)]
    prefix = f"intermediate_{len(write.graph.nodes)}"
    intermediates = [Value(f"{prefix}_{index}", spec) for index, spec in enumerate(inner)]
    return write(
        op,
        x,
        *map(inputs.get, SLOTS),
        result=case.outputs[0],
        intermediates=intermediates if case.dtype.is_quantized else None,
        cellClip=case.attributes.cell_clip,
        projClip=case.attributes.projection_clip,
        **family.options(case),
        **options,
    )


def _check_values(case: Case[Lstm], operands: Arrays) -> None:
    values.check_floats(LAYER, case, operands)
    if case.dtype is QI8:  # It rejects a left shift that overflows.
        lstm_kernels.litert(case, operands, round_twice)
    elif case.dtype is QI16:
        weights = LAYER.weights(case, operands)
        for gate in GATES:
            name, bias = f"input_to_{gate}", weights[f"bias_{gate}"].stored
            reach = max(int(bias.max()), -int(bias.min())) * lstm_kernels.factors(case)[name]
            fits = reach < 2**29 and -(2**46) < bias.min() <= bias.max() < 2**46
            require(fits, "a bias must fit in 47 bits, and in 30 once it is rescaled")


def _has_unequal_peepholes(case: Case[Lstm]) -> bool:
    is_unequal = case.outputs[0].shape[-1] != case.operands[1].shape[0]
    return case.dtype is QI8 and case.attributes.peepholes and is_unequal


def _defects() -> Iterator[Defect]:
    yield from in_both_literts(
        "lstm_peepholes_count_outputs",
        "the qi8 peepholes run over as many elements as the projection has outputs, not cells",
        _has_unequal_peepholes,
        "unsafe",
    )
    yield from in_both_literts(
        "lstm_without_activation",
        "with the activation none, an f32 LSTM reads buffers that only an activation fills",
        lambda case: case.attributes.activation == "none",
    )
