"""What makes an elementwise function of several operands an operator."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from verif.core.answer import Computation, Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.ops.binary.calls import BROADCASTS, RANKS_DIFFER, Pairs, output_of, partners_word
from verif.ops.binary.faults import pairing_faults
from verif.ops.binary.scales import SHARED, Scales
from verif.ops.binary.values import Domain, OfReals
from verif.ops.kit.arithmetic.bounds import Accuracy, no_error, with_rounded_inputs
from verif.ops.kit.arithmetic.faults import loading_faults, storing_faults
from verif.ops.kit.arithmetic.onnx_ties import has_power_of_two_scales, onnx_ties
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.elementwise_faults import layout_faults
from verif.ops.kit.nodes.forms import Form
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BOOL

_ANY_VALUES, _ANY_PAIRS = Domain(), Pairs()


def of_values(function: Callable[..., Array]) -> OfReals:
    return lambda case, *reals: function(*reals)


def binary(
    name: str,
    compute: OfReals,
    forms: Sequence[Form],
    accuracy: Accuracy = no_error,
    *,
    refine: Callable[..., Expected] | None = None,
    scales: Scales = SHARED,
    domain: Domain = _ANY_VALUES,
    pairs: Pairs = _ANY_PAIRS,
    is_comparison: bool = False,
    **own: Any,
) -> Operator:
    """`compute` gives the exact result, and `own` extends the operator."""
    if accuracy is not no_error:
        accuracy = with_rounded_inputs(compute, accuracy)
    right = Arithmetic(compute, accuracy, refine, is_elementwise=True)
    if undefined := domain.undefined:
        forms = [f.unless(undefined.obstacle) if f.format == undefined.format else f for f in forms]

    operator = Operator(
        name=name,
        operands=[Operand("left"), Operand("right")],
        infer=lambda call: [output_of(call, BOOL if is_comparison else call.dtype)],
        calibrate=scales.calibrate,
        check_values=partial(domain.check, compute),
        reference=right.reference,
        computation=Computation.EXACT,
        format_answers=[onnx_ties(right.reference, right.real_results, _is_exact_in_float32)],
        forms=forms,
        calls=partial(pairs.calls, scales, domain),
        random_calls=partial(pairs.random_calls, scales),
        fill=partial(domain.fill, compute),
        words=partners_word,
        rules=[BROADCASTS, RANKS_DIFFER],
        faults=[
            *loading_faults(right),
            *([] if is_comparison else storing_faults(right)),
            *layout_faults(right.run),
            *pairing_faults(right),
        ],
    )
    return operator.extended(**own)


def _is_exact_in_float32(case: Case, operands: Arrays) -> bool:
    """Only the last operation of a model can round, and `onnx_ties` sees whether it does."""
    return has_power_of_two_scales(*case.operands)
