"""svdf: each filter's feature of the input, weighted over the last few invocations."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Fault
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import TensorSpec, shape_name
from verif.ops.kit.answers import ToleratedAnswer
from verif.ops.kit.arithmetic.activation import (
    activation_faults,
    activation_limits,
    require_limits,
    stored_limits,
)
from verif.ops.kit.arithmetic.faults import F32_KERNELS
from verif.ops.kit.arithmetic.fixed_point import round_twice
from verif.ops.kit.arithmetic.quantization import real_range, scale_of
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.nodes.forms import tflite
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand, require_within_limits
from verif.ops.kit.types import F32, I32, QI8, QI16
from verif.ops.stateful import family, faults, svdf_calls, values
from verif.ops.stateful.integers import in_litert, in_tflite_micro, require_room
from verif.ops.stateful.layer import Weights
from verif.ops.stateful.svdf_reference import (
    LAYER,
    Svdf,
    factors,
    has_8_bit_state,
    in_integers,
    scan,
    state_of,
    with_early_clamp,
)

_DEVIATIONS = 3
"""How many of a sum's standard deviations a calibrated range holds."""


def _infer(call: Call[Svdf]) -> list[TensorSpec]:
    specs, attributes = family.constants_of(call, LAYER.names(call), rank=2), call.attributes
    feature, time = specs["feature_weights"], specs["time_weights"]
    family.SHAPES_AGREE.require(len(feature.shape) == len(time.shape) == 2)
    filters = feature.shape[0]
    family.SHAPES_AGREE.require(feature.shape[1] == call.operands[0].shape[1])
    time_types = (QI16, QI8) if call.dtype is QI8 else (feature.dtype,)
    family.require_form("time_weights", time, (filters, time.shape[1]), *time_types)
    svdf_calls.RANK_DIVIDES.require(attributes.rank > 0 and filters % attributes.rank == 0)
    units = filters // attributes.rank
    family.SHAPES_AGREE.require("bias" not in specs or specs["bias"].shape == (units,))
    require_within_limits([state_of(call)])
    if call.dtype is F32:
        require(attributes.state_scale is None, "an f32 state has no scale")
    else:
        require(attributes.activation != "tanh", "the activation must be a clamp in qi8")
    offsets = range(-128, 128) if has_8_bit_state(call) else [0]
    is_held = attributes.state_zero_point in offsets
    require(is_held, "only an 8-bit state has a zero point, which lies from -128 to 127")
    return family.output_of(call, units)


def _calibrate(call: Call[Svdf]) -> Call[Svdf]:
    call = values.with_usual_scales(call, LAYER.names(call))
    if call.dtype is F32:
        return call
    x, feature, time, *bias = call.operands
    taps = time.shape[1] * call.attributes.rank
    largest_tap = values.LARGEST_TIME_WEIGHT if time.dtype is QI16 else 127
    # Evenly spread values have a third of the largest one's square as their variance.
    largest_product = max(map(abs, real_range(x))) * real_range(feature)[1]
    spread = largest_product * math.sqrt(x.shape[1]) / 3
    if (scale := call.attributes.state_scale) is None:
        scale = float(F32.from_real((_DEVIATIONS + 1) * spread / time.dtype.highest))
        call = call.with_attributes(state_scale=scale)
    require(F32.smallest_normal <= scale <= F32.highest, "the state's scale must be positive")

    bias = [values.as_bias("bias", spec, scale * float(scale_of(time))) for spec in bias]
    spread = min(spread, scale * time.dtype.highest) * largest_tap * float(scale_of(time))
    reach = _DEVIATIONS * spread * math.sqrt(taps / 3) / 1.5 + len(bias) / 2
    low, high = np.clip((-reach, reach), *activation_limits(call))
    call = values.with_output(call.but(operands=(x, feature, time, *bias)), low, high)
    require_limits(call)
    to_state, to_output = factors(call)
    require_room(to_state, x.shape[1] * 255 * 128)
    require_room(to_output, taps * largest_tap * 2**time.dtype.bits + values.LARGEST_BIAS)
    return call


def _check_values(case: Case[Svdf], operands: Arrays) -> None:
    values.check_floats(LAYER, case, operands)
    if case.dtype is QI8:  # It rejects a left shift that overflows.
        in_integers(case, operands, round_twice)


def _tflite(
    write: Writer[Svdf], x: Value, feature: Value, time: Value, bias: Value | None = None
) -> Value:
    case = write.case
    return write(
        "SVDF",
        *(x, feature, time, bias, write.graph.variable(state_of(case))),
        result=case.outputs[0],
        version=3 if case.dtype is QI8 else family.hybrid_version(case, 2, 4),
        options="SVDFOptions",
        rank=write.attributes.rank,
        **family.options(case),
    )


def _read(node: Reading) -> Call:
    state, stated = node.state(4), family.read_options(node)
    if state.quantization:
        stated["state_scale"] = state.quantization.scale[0]
        stated["state_zero_point"] = state.stored_zero or None
    call = node.call(Svdf, *node.take_all(0, 1, 2, 3), rank=node.attribute("rank"), **stated)
    _infer(call)
    family.require_state(state, state_of(call))
    return call


def _words(call: Call[Svdf]) -> Iterator[str]:
    first, *rest = family.words(call)
    yield from (first, f"time{shape_name(call.operands[2].shape)}")
    yield from ("state8" * has_8_bit_state(call), "bias" * (len(call.operands) > 3), *rest)


def _faults() -> Iterator[Fault]:
    def taps(name: str, explanation: str, change: faults.Change) -> Fault:
        return faults.with_weights(
            LAYER, name, explanation, lambda _, weights: faults.changed(weights, "time", change)
        )

    def interleaved(case: Case[Svdf], weights: Weights) -> Weights:
        def reorder(rows: Array) -> Array:
            by_rank = rows.reshape(case.attributes.rank, -1, rows.shape[1])
            return np.asarray(by_rank.swapaxes(0, 1).reshape(rows.shape))

        return {
            **faults.changed(weights, "feature", reorder),
            **faults.changed(weights, "time", reorder),
        }

    def every_second(rows: Array) -> Array:
        return np.asarray(np.concatenate([rows, np.zeros_like(rows)], axis=-1)[..., ::2])

    yield taps("time_reversed", "the first time weight meets the newest feature", np.fliplr)
    yield taps(
        "state_never_shifted",
        "each feature overwrites the last, so only the newest counts",
        lambda w: w * (np.arange(w.shape[1]) == w.shape[1] - 1),
    )
    yield taps(
        "state_shifted_late",
        "the state is shifted after the newest feature is stored, and not before",
        lambda w: np.pad(w[:, :-1], [(0, 0), (1, 0)]),
    )
    yield faults.with_weights(
        LAYER,
        "ranks_interleaved",
        "a unit sums filters that lie a whole output apart, and not neighbours",
        interleaved,
        lambda case: case.attributes.rank > 1,
    )
    yield Fault(
        "every_second_tap",
        "8-bit state and time weights are read four at a time, and two of the four are used",
        replace(LAYER, scan=partial(scan, read=every_second)).run,
        has_8_bit_state,
        (faults.EIGHT_BIT_KERNELS,),
        report="https://github.com/ARM-software/CMSIS_5/issues/1472",
    )
    ignored, *confused = activation_faults(LAYER.run)
    yield from (ignored, *(fault.within(F32_KERNELS) for fault in confused))
    yield from faults.quantized_state_faults(LAYER)


def _needs_clamp(case: Case[Svdf]) -> bool:
    return case.dtype is QI8 and stored_limits(case).tolist() != [-128, 127]


def _defects() -> Iterator[Defect]:
    yield from in_both_literts(
        "svdf_state_read_as_16_bits",
        "an 8-bit state and time weights are taken for 16-bit ones, and overrun",
        has_8_bit_state,
        "unsafe",
    )
    yield from in_both_literts(
        "svdf_relu_not_applied",
        "the qi8 kernel demands relu, and clamps only to the output's type",
        lambda case: case.attributes.activation == "relu" and _needs_clamp(case),
    )
    yield from in_both_literts(
        "svdf_only_relu",
        "the qi8 kernel takes no activation but relu",
        lambda case: case.dtype is QI8 and case.attributes.activation != "relu",
        "gap",
    )
    yield family.micro_defect(
        "svdf_needs_bias",
        "SVDF without its optional bias reads a null pointer",
        lambda case: len(case.invocation().operands) < 4,
        "unsafe",
    )
    yield family.micro_defect(
        "svdf_divides_by_rank",
        "a rank of 0 is divided by",
        lambda case: case.attributes.rank == 0,
        "unsafe",
    )
    yield family.micro_defect(
        "svdf_activation_ignored", "the qi8 kernel applies no activation", _needs_clamp
    )


SVDF = family.stateful(
    "svdf",
    LAYER,
    operands=[
        Operand("input"),
        Operand("feature_weights", lambda dtype: (F32, QI8) if dtype is F32 else (QI8,)),
        Operand("time_weights", lambda dtype: (F32, QI8) if dtype is F32 else (QI16, QI8)),
        Operand("bias", lambda dtype: (F32 if dtype is F32 else I32,), "optional"),
    ],
    attributes=Svdf,
    freely_quantized=["bias"],
    infer=_infer,
    calibrate=_calibrate,
    check_values=_check_values,
    format_answers=in_litert(in_integers),
    tolerated_answers=[
        ToleratedAnswer(
            "tflite_micro",
            ("tflite",),
            "an 8-bit state is clamped before its zero point is added, as in TFLM's kernel",
            in_tflite_micro(with_early_clamp),
        )
    ],
    forms=[tflite(_tflite, {F32: 1, QI8: 3}).named("SVDF")],
    readers=[Reader("tflite", "SVDF", _read)],
    calls=svdf_calls.calls,
    random_calls=svdf_calls.random_calls,
    words=_words,
    rules=[svdf_calls.RANK_DIVIDES],
    faults=list(_faults()),
    defects=list(_defects()),
)
