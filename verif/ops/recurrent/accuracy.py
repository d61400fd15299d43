"""What is accepted around the reference's results (see docs/operators/recurrent.md)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from verif.core.answer import Expected, within
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Condition
from verif.core.rule import require
from verif.ops.kit.answers import ToleratedAnswer
from verif.ops.kit.arithmetic.half_precision import f16_arithmetic
from verif.ops.kit.arithmetic.radius import Ball, Rounded, magnitude_of
from verif.ops.kit.types import BF16, F16, F32
from verif.ops.recurrent.activations import by_position
from verif.ops.recurrent.attributes import LENGTHS_FIT, Recurrent, lengths_of
from verif.ops.recurrent.reference import Layer, laid_out

_WIDEST_SHARE = {F32: 2.0**-5, F16: 2.0**-5, BF16: 2.0**-4}
"""Of an output's largest value. A wider radius would admit wrong results."""
_NEGLIGIBLE = 2.0**-16
"""A radius that is narrow enough even around zeros."""


@dataclass(frozen=True)
class _InRange(Rounded):
    """Float32 arithmetic that rejects a step which a device could not hold."""

    highest: float = F32.highest

    def stored(self, x: Ball) -> Ball:
        self._require_held(x.size)
        return super().stored(x)

    def sum_of_products(
        self, pairs: Sequence[tuple[Ball, Ball]], addends: Sequence[Ball] = ()
    ) -> Ball:
        self._require_held(magnitude_of(pairs, addends))
        return super().sum_of_products(pairs, addends)

    def _require_held(self, sizes: Array) -> None:
        require((sizes <= self.highest).all(), "no gate, state or sum may be able to overflow")


def reference(layer: Layer, case: Case[Recurrent], operands: Arrays) -> list[Expected]:
    return [within(each.value, each.radius, case.dtype) for each in layer.outputs(case, operands)]


def check_values(layer: Layer, case: Case[Recurrent], operands: Arrays) -> None:
    given = layer.signature.inputs_of(case, operands)
    lengths = given.pop("sequence_lens", np.zeros(1))
    steps = lengths_of(case).steps
    LENGTHS_FIT.require(((lengths >= 0) & (lengths <= steps)).all())
    is_finite = all(np.isfinite(case.dtype.to_real(each)).all() for each in given.values())
    require(is_finite, "every input must be finite")
    outputs = replace(layer, arithmetic=_InRange(highest=case.dtype.highest)).outputs(
        case, operands
    )
    require(
        all((each.radius <= _widest(case, each)).all() for each in outputs),
        f"with these weights, rounding errors could hide a wrong result by step {steps}: "
        "use fewer steps (for a model, by --shape), or smaller values in r",
    )


def _widest(case: Case, output: Ball) -> float:
    return max(_WIDEST_SHARE[case.dtype] * float(np.abs(output.value).max()), _NEGLIGIBLE)


def _leniently(layer: Layer, case: Case[Recurrent], operands: Arrays) -> list[Expected]:
    """With every step rounded to the case's type, and with what sequence_lens leaves open."""
    dtype, n, roles = case.dtype, lengths_of(case), layer.signature.outputs_of(case)
    outputs = replace(layer, arithmetic=Rounded(dtype)).outputs(case, operands)
    lengths = layer.signature.inputs_of(case, operands).get("sequence_lens", n.steps)
    lengths = np.broadcast_to(np.reshape(lengths, (-1, 1)), (n.batch, n.hidden_size))
    is_padding = laid_out(case, [np.arange(n.steps)[:, None, None] >= lengths] * n.directions)
    is_empty = laid_out(case, [lengths == 0] * n.directions)
    accepted = []
    for role, each in zip(roles, outputs, strict=True):
        expected = within(each.value, np.fmin(each.radius, _widest(case, each)), dtype)
        where, reach = (is_padding, dtype.highest) if role == "y" else (is_empty, 0.0)
        accepted.append(expected.also(where, dtype.from_real(-reach), dtype.from_real(reach)))
    return accepted


def tolerated(name: str, reason: str, layer: Layer, applies: Condition) -> ToleratedAnswer:
    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        return _leniently(layer, case, operands) if applies(case) else None

    return ToleratedAnswer(name, ("onnx",), reason, compute)


def other_reading(name: str, reason: str, layer: Layer, applies: Condition) -> ToleratedAnswer:
    return replace(tolerated(name, reason, layer, applies), is_other_reading=True)


def tolerated_answers(layer: Layer) -> list[ToleratedAnswer]:
    signature = layer.signature
    return [
        tolerated(
            "open_padding",
            "ONNX does not say what follows a sequence's end in Y, or an empty sequence's state",
            layer,
            lambda case: "sequence_lens" in signature.inputs_of(case, case.operands),
        ),
        f16_arithmetic(partial(_leniently, layer)),
        tolerated(
            "bf16_arithmetic",
            "every step is rounded to bf16, and the format asks for nothing wider",
            layer,
            lambda case: case.dtype is BF16,
        ),
        other_reading(
            "parameters_by_position",
            "every activation takes an alpha and a beta from the lists, as in ONNX's own RNN",
            replace(layer, deal=by_position),
            lambda c: signature.activations_of(c) != signature.activations_of(c, by_position),
        ),
    ]
