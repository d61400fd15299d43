"""What makes an elementwise function of several operands an operator, and its usual nodes."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

from verif.core.answer import Computation, Expected
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.graph import Value
from verif.core.tensor import TensorSpec, shape_name
from verif.ops.binary.calls import BROADCASTS, RANKS_DIFFER, Pairs, random_calls, table_calls
from verif.ops.binary.faults import narrowing_faults, pairing_faults
from verif.ops.binary.scales import SHARED, Scales
from verif.ops.binary.values import Domain, OfReals
from verif.ops.kit.arithmetic.bounds import Accuracy, no_error, with_rounded_inputs
from verif.ops.kit.arithmetic.faults import elementwise_faults
from verif.ops.kit.arithmetic.onnx_ties import has_power_of_two_scales, onnx_ties
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.nodes.forms import Form, Recipe, tosa
from verif.ops.kit.nodes.tosa_arithmetic import computed_in
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import broadcast, broadcasts
from verif.ops.kit.types import BOOL, I8, I16, I32

_ANY_VALUES, _ANY_PAIRS = Domain(), Pairs()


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
    """`compute(case, left, right)` gives the exact result, and `own` extends the operator."""
    if accuracy is not no_error:
        accuracy = with_rounded_inputs(compute, accuracy)
    right = Arithmetic(compute, accuracy, refine, is_elementwise=True)
    if undefined := domain.undefined:
        forms = [f.unless(undefined.obstacle) if f.format == undefined.format else f for f in forms]
    # Only the last operation of a model can round, and `onnx_ties` sees whether it does.
    ties = onnx_ties(
        right.reference, right.real_results, lambda case, _: has_power_of_two_scales(*case.operands)
    )
    operator = Operator(
        name=name,
        operands=[Operand("left"), Operand("right")],
        infer=lambda call: [output_of(call, BOOL if is_comparison else call.dtype)],
        calibrate=scales.calibrate,
        check_values=partial(domain.check, compute),
        reference=right.reference,
        computation=Computation.EXACT if accuracy is no_error else Computation.ROUNDED,
        format_answers=[ties],
        forms=forms,
        calls=partial(table_calls, pairs, scales, domain),
        random_calls=partial(random_calls, pairs, scales),
        fill=partial(domain.fill, compute),
        words=_partners_word,
        rules=[BROADCASTS, RANKS_DIFFER],
        faults=[
            *elementwise_faults(right, not is_comparison),
            *narrowing_faults(right),
            *pairing_faults(right),
        ],
    )
    return operator.extended(**own)


def output_of(call: Call, dtype: DType) -> TensorSpec:
    """A length is unknown if any operand's is."""
    BROADCASTS.require(broadcasts(*(spec.shape for spec in call.operands)))
    shape = broadcast(*(spec.shape for spec in call.operands))
    unknown = {a + len(shape) - len(spec.shape) for spec in call.operands for a in spec.dynamic}
    return TensorSpec(dtype, shape, dynamic=tuple(sorted(unknown)))


def _partners_word(call: Call) -> list[str]:
    """The shapes of the operands but the first input, whose shape starts the id."""
    others = list(call.operands)
    others.remove((call.inputs or call.operands)[0])
    shapes = "_".join(shape_name(spec.shape) for spec in others)
    return [f"with{shapes}" if 0 < len(others) < 3 else f"of{len(call.operands)}"]


def ranked(write: Writer, *operands: Value) -> list[Value]:
    """For TOSA: of one rank, unless the case is there to break that rule."""
    return list(operands) if write.case.rule == RANKS_DIFFER else write.of_equal_rank(*operands)


def tosa_node(op: str, **attributes: Callable[[Case], object]) -> Recipe:
    def recipe(write: Writer, *operands: Value) -> Value:
        settings: dict[str, Any] = {name: of(write.case) for name, of in attributes.items()}
        return write(op, *ranked(write, *operands), **settings)

    return recipe


def tosa_form(op: str, types: Collection[DType], **attributes: Callable[[Case], object]) -> Form:
    return tosa(tosa_node(op, **attributes), types).named(op)


def ranked_product(write: Writer, *operands: Value) -> Value:
    return write.product(*ranked(write, *operands))


def in_32_bits(recipe: Recipe) -> Recipe:
    """TOSA's integer arithmetic is in i32."""
    return computed_in(I32, (I8, I16), recipe)


def broadcasts_past_rank_4(case: Case) -> bool:
    """Some TFLite operators have a later version for this."""
    return len(case.outputs[0].shape) > 4 and len({spec.shape for spec in case.operands}) > 1
