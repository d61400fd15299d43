"""What makes a function of each element an operator, and nodes that several of them use."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.attributes import Attributes, NoAttributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.graph import Value
from verif.core.rule import Rule
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.bounds import Accuracy, no_error, with_rounded_inputs
from verif.ops.kit.arithmetic.onnx_ties import has_power_of_two_scales, onnx_ties
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.calls import input_shape
from verif.ops.kit.nodes.forms import Form, onnx, tf, tflite, tosa, types_of
from verif.ops.kit.nodes.requantizing import quantized_onnx
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.slabs import in_slabs
from verif.ops.kit.types import BF16, F32, FLOATS
from verif.ops.unary.accuracy import (
    ALL_FLOATS,
    Function,
    absolute_errors,
    applied,
    drowned_in_error,
)
from verif.ops.unary.calls import Scales, Spoil, Tables, Variants, attribute_words, common_refusals
from verif.ops.unary.faults import common_faults
from verif.ops.unary.kernels import Kernels, table_error, tabulated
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
    check: Callable[[Call], None] = lambda call: None,
    variants: Variants | None = None,
    kernels: Kernels | None = None,
    refine: Callable[[Case, Expected, Array], Expected] | None = None,
    refusals: Mapping[Rule, Spoil] | None = None,
    is_lean: bool = False,
    **own: Any,
) -> Operator:
    """A quantized type in any of the `forms` gets ONNX and TOSA models too.

    computation: by default rounded if there is an `accuracy`, and otherwise exact.
    span: of ordinary inputs. If it starts at 0, a quantized input must not be negative.
    hard_points: floats are tested all around each, with either sign.
    check: requires the rules on attributes.
    variants: the attributes that are tested, by default their defaults.
    kernels: of the quantized types, by default tables of the function.
    refine: widens or narrows what `accuracy` accepts, for special values.
    refusals: for each further rule, how a legal call in the rule's types is made to break it.
    is_lean: whether it gets a few dozen cases in place of the family's full table.
    own: extends the operator.
    """
    compute, kernels = applied(function), kernels or tabulated(function)
    right = Arithmetic(compute, with_rounded_inputs(compute, accuracy), refine, is_elementwise=True)
    domain = Domain(function, span, hard_points)
    scales = Scales(domain, kernels)
    refusals = {**common_refusals(forms), **(refusals or {})}
    tables = Tables(domain, scales, variants or Variants(attributes()), refusals, check, is_lean)

    def infer(call: Call) -> list[TensorSpec]:
        check(call)
        return [call.output(input_shape(call), call.operands[0].dynamic)]

    def is_exact_in_float32(case: Case, operands: Arrays) -> Array:
        """Where the function is at most one rounding of an input that is dequantized exactly."""

        def is_one_rounding(x: Array) -> Array:
            exact = compute(case, x)
            return np.asarray(np.less_equal(accuracy(case, exact, x), F32.spacing(exact) / 2))

        if not has_power_of_two_scales(*case.operands):
            return np.asarray(False)
        return in_slabs(is_one_rounding, *right.loaded(case, operands))

    is_approximated = computation is Computation.APPROXIMATED
    usual_computation = Computation.EXACT if accuracy is no_error else Computation.ROUNDED
    operator = Operator(
        name=name,
        operands=[Operand("input")],
        attributes=attributes,
        infer=infer,
        calibrate=scales.calibrate,
        check_values=domain.check,
        reference=right.reference,
        computation=computation or usual_computation,
        tolerated_answers=absolute_errors(right) if is_approximated else [],
        forms=forms,
        calls=tables.calls,
        random_calls=tables.random_calls,
        fill=domain.fill,
        words=lambda call: () if call.rule else attribute_words(call),
        rules=list(refusals),
        faults=common_faults(right),
    )
    if quantized := [dtype for dtype in types_of(forms) if dtype.is_quantized]:
        in_onnx = [
            quantized_onnx(f, quantized) for f in forms if f.format == "onnx" and F32 in f.types
        ]
        if is_approximated:
            in_onnx = [form.unless(drowned_in_error) for form in in_onnx]
        ties = onnx_ties(right.reference, right.real_results, is_exact_in_float32)
        operator = operator.extended(
            forms=(*in_onnx, replace(kernels.tosa, types=quantized)),
            format_answers=(ties, *kernels.answers),
            tolerated_answers=[table_error(kernels.table, right)] if kernels.table else [],
            defects=kernels.defects,
        )
    return operator.extended(**own)


def float_nodes(name: str, versions: Mapping[DType, int], bf16_opset: int = 13) -> tuple[Form, ...]:
    """For a function of floats that every format has under one name."""
    return (
        tf(name, ALL_FLOATS),
        tflite(name.upper(), versions),
        onnx(name, FLOATS),
        onnx(name, [BF16], opset=bf16_opset),
        tosa(name.upper(), ALL_FLOATS),
    )


def onnx_floats(name: str, opset: int = 13, **attributes: Any) -> tuple[Form, Form]:
    """For a node that takes bf16 only from operator set 22."""
    return onnx(name, FLOATS, opset=opset, **attributes), onnx(name, [BF16], opset=22, **attributes)


def stated(name: str) -> Callable[[Case], object]:
    """A node's attribute that is left out if the call leaves it out."""
    return lambda case: case.attributes.stated.get(name)


def apply(write: Writer, op: str, x: Value, other: Value | float) -> Value:
    """A node of two inputs. `op` is ONNX's name for it, and a number becomes a constant."""
    operand = other if isinstance(other, Value) else write.number(other, x)
    if op == "Mul":
        return write.product(x, operand)
    name = {"Add": "AddV2"}.get(op, op) if write.format == "tf" else op
    return write(op.upper() if write.format == "tosa" else name, x, operand)


def tosa_negate(write: Writer, x: Value, zero_points: tuple[int, int] = (0, 0)) -> Value:
    return write("NEGATE", x, *(write.graph.constant([z], x.spec.dtype) for z in zero_points))
