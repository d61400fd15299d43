"""What makes an elementwise function of one operand an operator."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.attributes import Attributes, NoAttributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.rule import Rule
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.bounds import Accuracy, no_error, with_rounded_inputs
from verif.ops.kit.arithmetic.onnx_ties import has_power_of_two_scales, onnx_ties
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.nodes.forms import Form, types_of
from verif.ops.kit.nodes.requantizing import quantized_onnx
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.slabs import in_slabs
from verif.ops.kit.types import F32
from verif.ops.unary.accuracy import absolute_error
from verif.ops.unary.calls import Spoil, Tables, Variants, attribute_words, common_refusals
from verif.ops.unary.faults import common_faults
from verif.ops.unary.function import Function, Kernels, applied
from verif.ops.unary.scales import Scales
from verif.ops.unary.tables import table_error, tabulated
from verif.ops.unary.values import Domain


def unary(
    name: str,
    function: Function,
    forms: Sequence[Form],
    accuracy: Accuracy = no_error,
    *,
    computation: Computation | None = None,
    span: tuple[float, float] = (-8, 8),
    hard_points: Sequence[float] = (),
    attributes: type[Attributes] = NoAttributes,
    variants: Variants | None = None,
    kernels: Kernels | None = None,
    refine: Callable[[Case, Expected, Array], Expected] | None = None,
    refusals: Mapping[Rule, Spoil] | None = None,
    **own: Any,
) -> Operator:
    """A quantized type in any of the `forms` gets ONNX and TOSA models too.

    computation: by default rounded if there is an `accuracy`, and otherwise exact.
    span: of ordinary inputs. If it starts at 0, a quantized input must not be negative.
    hard_points: floats are tested all around each, with either sign.
    variants: the attributes that are tested, by default their defaults.
    kernels: of the quantized types, by default tables of the function.
    refine: widens or narrows what `accuracy` accepts, for special values.
    refusals: for each further rule, how a legal call in the rule's types is made to break it.
    own: extends the operator.
    """
    compute, kernels = applied(function), kernels or tabulated(function)
    right = Arithmetic(compute, with_rounded_inputs(compute, accuracy), refine, is_elementwise=True)
    domain = Domain(function, span, hard_points)
    scales = Scales(domain, kernels)
    refusals = {**common_refusals(forms), **(refusals or {})}
    tables = Tables(domain, scales, variants or Variants(attributes()), refusals)

    def is_exact_in_float32(case: Case, operands: Arrays) -> Array:
        """Where the function is at most one rounding of an input that is dequantized exactly."""

        def is_one_rounding(x: Array) -> Array:
            exact = compute(case, x)
            return np.asarray(np.less_equal(accuracy(case, exact, x), F32.spacing(exact) / 2))

        if not has_power_of_two_scales(*case.operands):
            return np.asarray(False)
        return in_slabs(is_one_rounding, *right.loaded(case, operands))

    usual_computation = Computation.EXACT if accuracy is no_error else Computation.ROUNDED
    operator = Operator(
        name=name,
        operands=[Operand("input")],
        attributes=attributes,
        infer=like_input,
        calibrate=scales.calibrate,
        check_values=domain.check,
        reference=right.reference,
        computation=computation or usual_computation,
        tolerated_answers=[absolute_error(right)] * (computation is Computation.APPROXIMATED),
        forms=forms,
        calls=tables.calls,
        random_calls=tables.random_calls,
        fill=domain.fill,
        words=lambda call: () if call.rule else attribute_words(call),
        rules=list(refusals),
        faults=common_faults(right),
    )
    if quantized := [dtype for dtype in types_of(forms) if dtype.is_quantized]:
        in_onnx = [form for form in forms if form.format == "onnx" and F32 in form.types]
        ties = onnx_ties(right.reference, right.real_results, is_exact_in_float32)
        operator = operator.extended(
            forms=(
                *map(partial(quantized_onnx, types=quantized), in_onnx),
                replace(kernels.tosa, types=quantized),
            ),
            format_answers=(ties, *kernels.answers),
            tolerated_answers=[table_error(kernels.table, right)] if kernels.table else [],
            defects=kernels.defects,
        )
    return operator.extended(**own)


def like_input(call: Call) -> list[TensorSpec]:
    (source,) = call.operands
    return [call.output(source.shape, source.dynamic)]
