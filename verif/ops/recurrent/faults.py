"""Mistakes that a kernel of any recurrent layer can make."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Condition, Fault, only_kernels
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic.radius import Ball, Function, OwnError, Rounded
from verif.ops.kit.types import F16, F32
from verif.ops.recurrent.activations import Activation
from verif.ops.recurrent.attributes import Recurrent, lengths_of
from verif.ops.recurrent.reference import Layer, Results, State, Step, Sweep, swept
from verif.ops.recurrent.values import SATURATED

_EXP_OVERFLOWS = 88.73


class _ValuesOnly(Rounded):
    """A fault needs no radius, and that is most of the work."""

    def stored(self, x: Ball) -> Ball:
        return x

    def sum_of_products(
        self, pairs: Sequence[tuple[Ball, Ball]], addends: Sequence[Ball] = ()
    ) -> Ball:
        products = sum(left.value @ right.value for left, right in pairs)
        return Ball.exactly(products + sum(each.value for each in addends))

    def monotone(self, function: Function, x: Ball, own_error: OwnError) -> Ball:
        return Ball.exactly(function(x.value))


class _TanhOverflows(_ValuesOnly):
    def tanh(self, x: Ball) -> Ball:
        return Ball.exactly(np.where(2 * x.value > _EXP_OVERFLOWS, np.nan, np.tanh(x.value)))


class Faults:
    """Makes an operator's faults from its reference."""

    def __init__(self, layer: Layer) -> None:
        self.layer = replace(layer, arithmetic=_ValuesOnly())
        self.correct = self.layer.run

    def has(self, role: str) -> Condition:
        return lambda case: role in self.layer.signature.inputs_of(case, case.operands)

    def replacing(self, name: str, explanation: str, applies: Condition, **parts: Any) -> Fault:
        """`parts` are fields of the `Layer`."""
        return Fault(name, explanation, replace(self.layer, **parts).run, applies)

    def changing(
        self, name: str, explanation: str, applies: Condition, change: Callable[[Sweep], Sweep]
    ) -> Fault:
        return self.replacing(
            name, explanation, applies, change_sweeps=lambda sweeps: list(map(change, sweeps))
        )

    def misreading(self, name: str, explanation: str, **wrong: Any) -> Fault:
        """It shows where a call states one of those attributes."""
        return Fault(
            name,
            explanation,
            common.misreading(self.correct, **wrong),
            lambda case: any(case.attributes.stated.get(key) for key in wrong),
        )

    def ignoring(self, role: str) -> Fault:
        def zeroed(sweep: Sweep) -> Sweep:
            zeros: dict[str, Any] = {role: getattr(sweep, role).moved(np.zeros_like)}
            return replace(sweep, **zeros)

        return self.changing(
            f"{role}_ignored", f"{role} is taken for zeros", self.has(role), zeroed
        )

    def gate_order(self, order: str, whose: str) -> Fault:
        picks = [order.index(gate) for gate in self.layer.signature.gates]
        return self.changing(
            f"gates_in_order_{order}",
            f"the gates' weights are read in the order {order}, as {whose} stores them",
            always,
            lambda s: replace(s, w=s.w[picks], r=s.r[picks], b=s.b[:, picks]),
        )

    def of_several_gates(self) -> list[Fault]:
        def paired(b: Array) -> Array:
            return b.reshape(-1, 2, b.shape[-1]).swapaxes(0, 1)

        def with_hard_gates(sweep: Sweep) -> Sweep:
            line = Activation("HardSigmoid", 0.2, 0.5)
            functions = (line if f == Activation("Sigmoid") else f for f in sweep.activations)
            return replace(sweep, activations=tuple(functions))

        return [
            self.changing(
                "biases_paired_by_gate",
                "b is read as two biases for each gate in turn, not as two halves",
                self.has("b"),
                lambda sweep: replace(sweep, b=sweep.b.moved(paired)),
            ),
            self.changing(
                "hard_sigmoid", "a clamped line stands in for the sigmoid", always, with_hard_gates
            ),
        ]

    def shared(self) -> list[Fault]:
        return [
            common.UNKNOWN_LENGTH_REFUSED,
            common.tail_dropped(self.correct, 16),
            common.row_counter_of_8_bits(self.correct),
            common.first_batch_repeated(self.correct),
            *self._of_operands(),
            *self._of_directions(),
            *self._of_sequence_lens(),
            *self._of_activations(),
            *self._of_layout(),
        ]

    def _of_operands(self) -> list[Fault]:
        def through_f16(sweep: Sweep, x: Ball, state: State) -> State:
            new = self.layer.step(sweep, x, state)
            return State(*(Ball.exactly(F16.to_real(F16.from_real(each.value))) for each in new))

        return [
            self.ignoring("initial_h"),
            self.changing(
                "second_bias_dropped",
                "only the first half of b is added",
                self.has("b"),
                lambda s: replace(s, b=Ball.exactly(s.b.value * np.reshape([1, 0], (2, 1, 1)))),
            ),
            self.changing(
                "r_not_transposed",
                "the state is multiplied by each gate's r, not by its transpose",
                always,
                lambda sweep: replace(sweep, r=sweep.r.moved(lambda r: r.swapaxes(1, 2))),
            ),
            self.replacing(
                "state_not_carried",
                "every step starts from the initial state",
                lambda case: lengths_of(case).steps > 1,
                step=lambda s, x, state: self.layer.step(s, x, State(s.initial_h, s.initial_c)),
            ),
            self.replacing(
                "state_kept_in_f16", "each step's state is rounded to f16", always, step=through_f16
            ).within(only_kernels([F32], "a 16-bit type is no finer than that")),
        ]

    def _of_directions(self) -> list[Fault]:
        def unflipped(step: Step, sweep: Sweep) -> Results:
            results = swept(step, sweep)
            return results._replace(y=results.y[::-1]) if sweep.is_reverse else results

        def sharing(what: str, *fields: str) -> Fault:
            def change(sweeps: list[Sweep]) -> list[Sweep]:
                forward, reverse = sweeps
                return [forward, replace(reverse, **{f: getattr(forward, f) for f in fields})]

            return self.replacing(
                f"reverse_shares_{what.replace(' ', '_')}",
                f"the reverse direction uses the forward one's {what}",
                lambda case: case.attributes.direction == "bidirectional",
                change_sweeps=change,
            )

        return [
            self.changing(
                "reverse_runs_forward",
                "the reverse direction starts at the first step",
                _reverses,
                lambda sweep: replace(sweep, is_reverse=False),
            ),
            self.replacing(
                "reverse_y_not_flipped",
                "the reverse direction writes y in the order in which it computes it",
                _reverses,
                run_sweep=unflipped,
            ),
            sharing("bias", "b"),
            sharing("initial state", "initial_h", "initial_c"),
            sharing("activations", "activations"),
        ]

    def _of_sequence_lens(self) -> list[Fault]:
        def whole(sweep: Sweep) -> Sweep:
            return replace(
                sweep, sequence_lens=np.full_like(sweep.sequence_lens, len(sweep.x.value))
            )

        def from_last_row(step: Step, sweep: Sweep) -> Results:
            results = swept(step, sweep)
            return results._replace(y_h=results.y[0 if sweep.is_reverse else -1])

        has_lengths = self.has("sequence_lens")
        return [
            self.changing("sequence_lens_ignored", "the padding is run too", has_lengths, whole),
            self.changing(
                "reverse_starts_in_padding",
                "the reverse direction starts at the last step of x, not of each sequence",
                lambda case: has_lengths(case) and _reverses(case),
                lambda sweep: whole(sweep) if sweep.is_reverse else sweep,
            ),
            self.replacing(
                "y_h_read_from_padding",
                "y_h is copied from the last step of y, even after a sequence has ended",
                has_lengths,
                run_sweep=from_last_row,
            ),
        ]

    def _of_activations(self) -> list[Fault]:
        def first_for_all(names: Sequence[str], stated: Sequence[float], defaults: Any) -> Any:
            return self.layer.deal(names, list(stated[:1]) * len(names), defaults)

        return [
            self.misreading(
                "activations_ignored", "the usual activations are always used", activations=None
            ),
            self.misreading("clip_ignored", "nothing is clipped", clip=None),
            self.replacing(
                "first_alpha_for_all",
                "every activation takes the first alpha and the first beta",
                lambda case: len(case.attributes.activation_alpha or ()) > 1,
                deal=first_for_all,
            ),
            self.replacing(
                "tanh_overflows",
                "tanh is a quotient of exponentials, which becomes ∞ / ∞",
                lambda case: case.data == SATURATED,
                arithmetic=_TanhOverflows(),
            ),
        ]

    def _of_layout(self) -> list[Fault]:
        signature = self.layer.signature

        def states_unmoved(case: Case[Recurrent], operands: Arrays) -> Arrays:
            def misread(state: Array) -> Array:
                return state.reshape(state.swapaxes(0, 1).shape).swapaxes(0, 1)

            given = signature.inputs_of(case, operands).items()
            return self.correct(case, [misread(v) if "initial" in k else v for k, v in given])

        def y_unmoved(case: Case[Recurrent], operands: Arrays) -> Arrays:
            outputs = self.correct(case, operands)
            return [np.moveaxis(y, 0, 2).reshape(y.shape) if y.ndim == 4 else y for y in outputs]

        def packed(case: Case[Recurrent], operands: Arrays) -> Arrays:
            return self.correct(case.with_attributes(outputs=None), operands)[: len(case.outputs)]

        return [
            Fault(
                "layout_spares_initial_state",
                "in layout 1, an initial state is still read as [direction, batch, hidden]",
                states_unmoved,
                lambda case: case.attributes.layout,
            ),
            Fault(
                "layout_spares_y",
                "in layout 1, y is still written as [step, direction, batch, hidden]",
                y_unmoved,
                lambda case: case.attributes.layout,
            ),
            Fault(
                "omitted_output_not_skipped",
                "the outputs that a model names are taken for the node's first ones",
                packed,
                lambda case: signature.outputs_of(case) != signature.outputs[: len(case.outputs)],
            ),
        ]


def always(case: Case) -> bool:
    return True


def _reverses(case: Case[Recurrent]) -> bool:
    return case.attributes.direction != "forward"
