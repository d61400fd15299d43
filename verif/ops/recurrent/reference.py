"""Running a cell along its sequences, in each direction."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.ops.kit.arithmetic.radius import Ball, Rounded
from verif.ops.recurrent.activations import Activation, Dealing, consumed
from verif.ops.recurrent.attributes import Recurrent, Signature, lengths_of


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """One direction's part of a call, in layout 0, with zeros for what the call leaves out."""

    x: Ball
    w: Ball
    """[gate, hidden, input]"""
    r: Ball
    """[gate, hidden, hidden]"""
    b: Ball
    """[2, gate, hidden]: the biases of w, then those of r."""
    p: Ball
    """[3, hidden]"""
    initial_h: Ball
    initial_c: Ball
    sequence_lens: Array
    is_reverse: bool
    activations: tuple[Callable[[Rounded, Ball], Ball], ...]
    attributes: Any
    arithmetic: Rounded

    def linear(self, gate: int, x: Ball, h: Ball, *addends: Ball) -> Ball:
        """x Wᵀ + h Rᵀ, both biases and the addends."""
        pairs = [(x, transposed(self.w[gate])), (h, transposed(self.r[gate]))]
        return self.arithmetic.sum_of_products(pairs, [self.b[0, gate], self.b[1, gate], *addends])

    def activated(self, function: int, x: Ball) -> Ball:
        if (clip := self.attributes.clip) is not None:
            x = x.through(lambda v: np.clip(v, -clip, clip))
            if self.arithmetic.dtype.bits < 32:  # The threshold may be held in the type.
                x = self.arithmetic.stored(x)
        return self.activations[function](self.arithmetic, x)

    def one_minus(self, x: Ball) -> Ball:
        return self.arithmetic.sum(Ball.exactly(1.0), -x)


class State(NamedTuple):
    h: Ball
    c: Ball
    """Only an LSTM changes it."""


class Results(NamedTuple):
    """Of one direction."""

    y: Ball
    y_h: Ball
    y_c: Ball


Step = Callable[[Sweep, Ball, State], State]
"""The operator's equations, for one step's x."""


def transposed(matrix: Ball) -> Ball:
    return matrix.moved(np.transpose)


def swept(step: Step, sweep: Sweep) -> Results:
    """A sequence's padding leaves its state alone, and gives zeros."""
    state, ys = State(sweep.initial_h, sweep.initial_c), []
    order = -1 if sweep.is_reverse else 1
    for time in range(len(sweep.x.value))[::order]:
        where_inside = partial(_chosen, (time < sweep.sequence_lens)[:, None])
        new = step(sweep, sweep.x[time], state)
        state = State(where_inside(new.h, state.h), where_inside(new.c, state.c))
        ys.append(where_inside(new.h, Ball.exactly(0.0)))
    return Results(Ball.joined(np.stack, ys[::order]), state.h, state.c)


def _chosen(condition: Array, first: Ball, second: Ball) -> Ball:
    return Ball.joined(lambda both: np.where(condition, both[0], both[1]), [first, second])


@dataclass(frozen=True)
class Layer:
    """An operator's reference. A fault or another reading is a copy with one part replaced."""

    signature: Signature
    step: Step
    arithmetic: Rounded = Rounded()  # noqa: RUF009
    deal: Dealing = consumed
    run_sweep: Callable[[Step, Sweep], Results] = swept
    change_sweeps: Callable[[list[Sweep]], list[Sweep]] = list

    def run(self, case: Case[Recurrent], operands: Arrays) -> list[Array]:
        return [case.dtype.from_real(each.value) for each in self.outputs(case, operands)]

    def outputs(self, case: Case[Recurrent], operands: Arrays) -> list[Ball]:
        """Those that the call asks for, in its layout."""
        with np.errstate(all="ignore"):
            sweeps = self.change_sweeps(self.sweeps(case, operands))
            results = [self.run_sweep(self.step, sweep) for sweep in sweeps]
        return [
            Ball.joined(partial(laid_out, case), [getattr(each, role) for each in results])
            for role in self.signature.outputs_of(case)
        ]

    def sweeps(self, case: Case[Recurrent], operands: Arrays) -> list[Sweep]:
        signature, stated, n = self.signature, case.attributes, lengths_of(case)
        given, shapes = signature.inputs_of(case, operands), signature.shapes(n, stated.layout)

        def loaded(role: str) -> Ball:
            real = case.dtype.to_real(given[role]) if role in given else np.zeros(shapes[role])
            if stated.layout and role in ("x", "initial_h", "initial_c"):
                real = real.swapaxes(0, 1)
            return Rounded(case.dtype).loaded(real)

        def part(role: str, direction: int, *shape: int) -> Ball:
            return loaded(role)[direction].moved(lambda values: values.reshape(shape))

        activations: list[Activation] = signature.activations_of(case, self.deal)
        count, size = len(signature.activations), n.hidden_size
        return [
            Sweep(
                x=loaded("x"),
                w=part("w", direction, -1, size, n.input_size),
                r=part("r", direction, -1, size, size),
                b=part("b", direction, 2, -1, size),
                p=part("p", direction, 3, size),
                initial_h=loaded("initial_h")[direction],
                initial_c=loaded("initial_c")[direction],
                sequence_lens=given.get("sequence_lens", np.full(n.batch, n.steps)),
                is_reverse=direction == 1 or stated.direction == "reverse",
                activations=tuple(activations[direction * count :][:count]),
                attributes=stated,
                arithmetic=self.arithmetic,
            )
            for direction in range(n.directions)
        ]


def laid_out(case: Case[Recurrent], directions: list[Array]) -> Array:
    """From each direction's [step, batch, hidden] or [batch, hidden] to an output."""
    stacked = np.stack(directions, axis=-3)
    return np.ascontiguousarray(np.moveaxis(stacked, -2, 0)) if case.attributes.layout else stacked
