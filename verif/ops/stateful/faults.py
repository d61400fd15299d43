"""Faults that any layer with state can have, and ways to make those of one layer."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Condition, Fault, only_kernels
from verif.core.tensor import TensorSpec
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic.faults import F32_KERNELS, ZERO_POINT_TYPES
from verif.ops.kit.arithmetic.quantization import scale_of
from verif.ops.kit.arithmetic.radius import Ball
from verif.ops.kit.arithmetic.rounding import rounded_to
from verif.ops.kit.types import F16, F32, QI8
from verif.ops.stateful.layer import (
    Constant,
    Layer,
    Memory,
    Weights,
    is_hybrid,
    is_time_major,
    saturated_real,
)

Change = Callable[[Array], Array]
Scanning = Callable[[Ball], Ball]
Schedule = Callable[[Case, Scanning, Ball], Ball]
"""From the right scan and the input's sequence to a wrong output."""
EIGHT_BIT_KERNELS = only_kernels([QI8], "it is a fault of the 8-bit kernels")


def _always(case: Case) -> bool:
    return True


def _is_repeated(case: Case) -> bool:
    return case.invocations > 1


def with_weights(
    layer: Layer,
    name: str,
    explanation: str,
    change: Callable[[Case, Weights], Weights],
    applies: Condition = _always,
) -> Fault:
    """`change` gives the constants that are misread."""

    def scan(case: Case, weights: Weights, x: Ball, memory: Memory) -> Ball:
        return layer.scan(case, {**weights, **change(case, weights)}, x, memory)

    return Fault(name, explanation, replace(layer, scan=scan).run, applies)


def changed(weights: Weights, prefix: str, change: Change) -> Weights:
    """Those whose names begin so."""
    chosen = ((name, each) for name, each in weights.items() if name.startswith(prefix))
    return {name: Constant(each.spec, change(each.stored)) for name, each in chosen}


def left_out(layer: Layer, name: str, explanation: str, prefix: str) -> Fault:
    return with_weights(
        layer,
        name,
        explanation,
        lambda case, weights: changed(weights, prefix, np.zeros_like),
        lambda case: any(each.startswith(prefix) for each in layer.names(case.invocation())),
    )


def with_schedule(
    layer: Layer, name: str, explanation: str, schedule: Schedule, applies: Condition = _always
) -> Fault:
    def scan(case: Case, weights: Weights, x: Ball, memory: Memory) -> Ball:
        return schedule(case, lambda steps: layer.scan(case, weights, steps, memory), x)

    return Fault(name, explanation, replace(layer, scan=scan).run, applies)


def with_memory(layer: Layer, name: str, explanation: str, memory: Memory) -> Fault:
    return Fault(name, explanation, replace(layer, memory=memory).run)


def _turns(case: Case, x: Ball) -> list[Ball]:
    return [x[steps] for steps in np.split(np.arange(len(x.value)), case.invocations)]


def _joined(parts: list[Ball]) -> Ball:
    return Ball.joined(np.concatenate, parts)


def _reset(case: Case, scan: Scanning, x: Ball) -> Ball:
    return _joined([scan(turn) for turn in _turns(case, x)])


def _written_once(case: Case, scan: Scanning, x: Ball) -> Ball:
    first, *later = _turns(case, x)
    steps = len(first.value)
    return _joined([scan(first), *(scan(_joined([first, turn]))[steps:] for turn in later)])


def _stale(case: Case, scan: Scanning, x: Ball) -> Ball:
    return scan(_joined([x, x]))[len(x.value) :]


def _shared(case: Case, scan: Scanning, x: Ball) -> Ball:
    turns, batch = case.invocations, x.value.shape[1]

    def in_one_row(a: Array) -> Array:
        return a.reshape(turns, -1, *a.shape[1:]).swapaxes(1, 2).reshape(-1, 1, a.shape[-1])

    def in_batches(a: Array) -> Array:
        return (
            a.reshape(turns, batch, -1, a.shape[-1]).swapaxes(1, 2).reshape(-1, batch, a.shape[-1])
        )

    return scan(x.moved(in_one_row)).moved(in_batches)


def _zeros_skipped(case: Case, scan: Scanning, x: Ball) -> Ball:
    """A skipped step repeats the last output."""
    is_run = x.value.any(axis=(1, 2))
    is_run[0] = True
    return scan(x[is_run])[np.cumsum(is_run) - 1]


def _zero_point_ignored(case: Case, scan: Scanning, x: Ball) -> Ball:
    spec = case.operands[0]
    return scan(Ball.exactly(x.value + spec.stored_zero * scale_of(spec)))


def _narrowed(spec: TensorSpec, real: Array) -> Array:
    return rounded_to(F16, real)


def layer_faults(layer: Layer) -> list[Fault]:
    def unscaled(case: Case, weights: Weights) -> Weights:
        eight_bit = ((name, each) for name, each in weights.items() if each.spec.quantization)
        return {
            n: Constant(TensorSpec(F32, c.spec.shape), F32.from_real(c.stored))
            for n, c in eight_bit
        }

    return [
        with_schedule(
            layer, "state_reset", "each invocation starts from fresh state", _reset, _is_repeated
        ),
        with_schedule(
            layer,
            "state_written_once",
            "only the first invocation writes its state back",
            _written_once,
            lambda case: case.invocations > 2,
        ),
        with_schedule(
            layer, "state_not_cleared", "the state begins as an earlier run left it", _stale
        ),
        with_schedule(
            layer, "batches_share_state", "all rows of the batch use one row of state", _shared
        ),
        with_schedule(
            layer,
            "zero_input_skipped",
            "an input of zeros does not advance the state",
            _zeros_skipped,
            _is_repeated,
        ),
        with_schedule(
            layer,
            "input_zero_point_ignored",
            "the input's zero point is not subtracted",
            _zero_point_ignored,
        ).within(ZERO_POINT_TYPES),
        with_memory(
            layer, "state_of_f16", "an f32 state is kept in f16", Memory(limit=_narrowed)
        ).within(F32_KERNELS),
        with_weights(
            layer,
            "weight_scale_ignored",
            "the 8-bit weights of an f32 layer are not scaled",
            unscaled,
            is_hybrid,
        ).within(F32_KERNELS),
        left_out(layer, "bias_ignored", "the bias is left out", "bias"),
        common.tail_dropped(layer.run, 16),
        common.row_counter_of_8_bits(layer.run),
    ]


def quantized_state_faults(layer: Layer) -> list[Fault]:
    def stored_zero(spec: TensorSpec) -> float:
        return float(-spec.stored_zero * scale_of(spec))

    def wrapped(spec: TensorSpec, real: Array) -> Array:
        span = 2**spec.dtype.bits * scale_of(spec)
        lowest = (spec.dtype.lowest - spec.stored_zero - 0.5) * scale_of(spec)
        return saturated_real(spec, real - span * np.floor((real - lowest) / span))

    return [
        with_memory(
            layer,
            "state_starts_at_stored_zero",
            "an 8-bit state is cleared to 0, and not to its zero point",
            Memory(initial=stored_zero),
        ).within(EIGHT_BIT_KERNELS),
        with_memory(
            layer, "state_wraps", "a state past its range wraps around", Memory(limit=wrapped)
        ).within(only_kernels([t for t in DType if t.is_quantized], "a float does not wrap")),
    ]


def sequence_faults(layer: Layer) -> list[Fault]:
    """For a layer that takes several steps in one invocation."""

    def other_layout(case: Case, operands: Arrays) -> Arrays:
        first, second, _ = case.operands[0].shape
        misread = case.with_attributes(time_major=False)
        pairs = zip(case.operands, operands, strict=True)
        values = [x if spec.constant else x.reshape(second, first, -1) for spec, x in pairs]
        return layer.run(misread, values)

    def first_saved(case: Case, scan: Scanning, x: Ball) -> Ball:
        turns = _turns(case, x)
        return _joined(
            [
                scan(_joined([*(earlier[:1] for earlier in turns[:count]), turn]))[count:]
                for count, turn in enumerate(turns)
            ]
        )

    return [
        Fault(
            "time_major_ignored",
            "a time-major input is read as batch-major",
            other_layout,
            is_time_major,
        ),
        with_schedule(
            layer,
            "first_step_saved",
            "the state after an invocation's first step is kept, and not its last",
            first_saved,
            _is_repeated,
        ),
    ]
