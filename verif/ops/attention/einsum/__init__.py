"""einsum: sums of products, over the axes that an equation labels."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from verif.core.answer import Computation
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array
from verif.core.fault import Condition, Fault, only_kernels
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec, shape_name
from verif.ops.attention.einsum import equation as rules
from verif.ops.attention.einsum import reference
from verif.ops.attention.einsum.equation import (
    ELLIPSIS,
    Einsum,
    ellipsis_shapes,
    equation_of,
    labels,
    output_shape,
    terms_per_sum,
)
from verif.ops.attention.einsum.reference import RIGHT, contracted, einsum, only_moves
from verif.ops.attention.refusals import refused
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic.faults import loading_faults
from verif.ops.kit.arithmetic.half_precision import f16_arithmetic
from verif.ops.kit.arithmetic.response import products
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.calls import call_of, data_word, dynamic_word, numbers_word
from verif.ops.kit.movement.family import form_tags
from verif.ops.kit.nodes.forms import onnx, tf, when
from verif.ops.kit.operands import Operand, unknown_lengths
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, F16, F32, I32, I64

_MOST_INPUTS = 4
_MOST_PRODUCTS = 2**27


def _infer(call: Call[Einsum]) -> list[TensorSpec]:
    require(len(call.operands) <= _MOST_INPUTS, f"there may be at most {_MOST_INPUTS} inputs")
    outputs = [call.output(output_shape(call))]
    products = outputs[0].size * terms_per_sum(call)
    require(products <= _MOST_PRODUCTS, f"there may be at most {_MOST_PRODUCTS:,} products")
    return list(unknown_lengths(outputs)) if any(s.dynamic for s in call.operands) else outputs


def _computation(case: Case) -> Computation:
    if only_moves(case):
        return Computation.MOVED
    return Computation.APPROXIMATED if case.dtype.is_float else Computation.EXACT


def _call(equation: str, *shapes: Shape) -> Call:
    return call_of(Einsum, *shapes, equation=equation)


_IN_EVERY_TYPE = {
    "diagonal": [_call("iij->ji", (4, 4, 3))],
    "implicit": [_call("kj,ji", (4, 5), (5, 4)).with_dynamic(0)],
    "ellipsis": [_call("...ij,...jk->...ik", (2, 1, 3, 4), (1, 3, 4, 5))],
    "sum": [_call("ijk,jl->il", (3, 4, 2), (4, 5))],
    "long": [_call("ij,kj->ik", (259, 3), (19, 3))],
}
_IN_TWO_TYPES = {
    "transpose": [_call("ij->ji", (3, 5)), _call("bca", (2, 3, 4)), _call("->", ())],
    "diagonal": [_call("ii", (5, 5)), _call("...ii ->...i", (2, 4, 4)), _call("iji->j", (3, 4, 3))],
    "sum": [_call("ij->i", (3, 19)), _call("ijk->", (2, 3, 4))],
    "product": [
        _call("i,i", (37,), (37,)),
        _call("i,j->ij", (3,), (5,)),
        _call("ij,ij->ij", (3, 5), (3, 5)),
        _call(",ij->ji", (), (3, 5)),
        _call("bij, bjk -> bik", (2, 3, 17), (2, 17, 5)),
        _call("bqhd,bkhd->bhqk", (2, 3, 4, 8), (2, 5, 4, 8)),
        _call("bhqk,bkhd->bqhd", (2, 4, 3, 5), (2, 5, 4, 8)),
        _call("abc,cbd->da", (2, 3, 4), (4, 3, 5)).with_operand(1, constant=True),
        _call("ij,jk,kl->il", (3, 4), (4, 5), (5, 2)),
    ],
    "ellipsis": [
        _call("i...j,j->...i", (3, 2, 4, 5), (5,)),
        _call("b...a", (2, 3, 4)),
        _call("...i,...i->...", (5,), (5,)),
        _call("...ij,...jk->...ik", (2, 3, 2, 4), (3, 4, 5)),
    ],
    "implicit": [_call("aB,Bc", (3, 4), (4, 5)), _call("aB", (3, 4))],
    "empty": [_call("ij,jk->ik", (3, 0), (0, 5)), _call("ij,jk->ik", (0, 4), (4, 5))],
}


def _calls(operator: Operator) -> Iterator[Call]:
    for types, table in ((operator.types, _IN_EVERY_TYPE), ((F32, I32), _IN_TWO_TYPES)):
        for dtype, (tag, calls) in product(types, table.items()):
            yield from (call.in_type(dtype).tagged("directed", tag) for call in calls)
    special = _call("ij,jk->ik", (36, 4), (4, 19)).but(data="special").tagged("directed", "special")
    yield from (special.in_type(dtype) for dtype in operator.types if dtype.is_float)
    yield _call("ij,jk,kl->il", (3, 4), (4, 5), (5, 2)).in_type(F16).tagged("directed", "product")
    yield _call("ij->i", (3, 4)).in_type(I64).tagged("directed", "sum")
    yield _call("ij->ji", (6, 7)).but(data="extremes").tagged("directed", "extremes")
    yield refused(rules.TERM_PER_INPUT, _call("ij,jk->ik", (3, 4)))
    yield refused(rules.LABEL_PER_AXIS, _call("ij->ji", (2, 3, 4)), (3, 2))
    yield refused(rules.ONE_LENGTH, _call("ij,jk->ik", (3, 4), (5, 6)))
    yield refused(rules.ONE_LENGTH, _call("ii->i", (3, 4)), (3,))
    yield refused(rules.KNOWN_OUTPUT, _call("ij->ik", (3, 4)))


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    lengths = {label: stream.integer(2, 6) for label in "abcde"}

    def some_of(choices: str) -> str:
        order = stream.permutation(len(choices))[: stream.integer(1, 3)]
        return "".join(choices[at] for at in order)

    terms = [some_of("abcde") for _ in range(stream.integer(1, 2))]
    output = some_of("".join(sorted(set("".join(terms)))))
    shapes = (tuple(lengths[label] for label in term) for term in terms)
    return map(_call(f"{','.join(terms)}->{output}", *shapes).in_type, operator.types)


def _words(call: Call[Einsum]) -> Iterator[str]:
    """`bij,bjk->bik` is `bij.bjk-bik`, and an ellipsis is `0`."""
    if others := call.operands[1:]:
        yield "with" + "_".join(shape_name(spec.shape) for spec in others)
    yield call.attributes.equation.replace(ELLIPSIS, "0").translate(str.maketrans(",", ".", " >"))
    if constants := [position for position, spec in enumerate(call.operands) if spec.constant]:
        yield f"constant{numbers_word(constants)}"
    yield dynamic_word(call.operands[0].dynamic)
    yield data_word(call)


def _fault(name: str, explanation: str, compute: Callable[..., Array], applies: Condition) -> Fault:
    def written(case: Case, *reals: Array) -> Array:
        return np.resize(compute(case, *reals), case.outputs[0].shape)

    return Fault(name, explanation, Arithmetic(written).run, applies)


def _in_order_of_appearance(case: Case, *reals: Array) -> Array:
    equation = equation_of(case)
    order = "".join(sorted(labels(equation.output), key="".join(equation.terms).index))
    return contracted(replace(equation, output=ELLIPSIS + order), terms_per_sum(case), *reals)


def _repeated(term: str) -> list[str]:
    return [label for label in labels(term) if term.count(label) > 1]


def _first_column_for_diagonal(case: Case, first: Array, *others: Array) -> Array:
    term = equation_of(case).terms[0]
    axis = _axis_at(term, term.rindex(_repeated(term)[0]), first.ndim)
    return einsum(case, first.take([0] * first.shape[axis], axis), *others)


def _axis_at(term: str, place: int, rank: int) -> int:
    """That of the label at this place in the term."""
    return rank - (len(term) - place) if ELLIPSIS in term[:place] else place


def _private_labels(case: Case) -> list[str]:
    """Those that only the first input has, and that are summed."""
    equation = equation_of(case)
    return sorted(equation.summed_alone.intersection(equation.terms[0]))


def _private_sum_skipped(case: Case, first: Array, *others: Array) -> Array:
    term, kept = equation_of(case).terms[0], first.copy()
    axis = _axis_at(term, term.index(_private_labels(case)[0]), first.ndim)
    np.moveaxis(kept, axis, 0)[1:] = 0
    return einsum(case, kept, *others)


def _is_implicit(case: Case[Einsum]) -> bool:
    return "->" not in case.attributes.equation


_FAULTS = (
    common.UNKNOWN_LENGTH_REFUSED,
    common.tail_dropped(RIGHT.run, 16),
    common.first_batch_repeated(RIGHT.run),
    common.row_counter_of_8_bits(RIGHT.run),
    *common.named(loading_faults(RIGHT), "f32_read_as_f16 nan_read_as_zero infinity_saturated"),
    _fault(
        "integers_summed_in_f32",
        "integers go through a float32 kernel",
        lambda case, *reals: einsum(case, *reals).astype(np.float32),
        lambda case: not only_moves(case),
    ).within(only_kernels((I32, I64), "it is a fault of integers")),
    _fault(
        "output_not_transposed",
        "a stated output has its axes in the order in which the inputs name them",
        _in_order_of_appearance,
        lambda case: not _is_implicit(case),
    ),
    _fault(
        "implicit_output_unsorted",
        "an implicit output has its labels as they appear, not in the alphabet's order",
        _in_order_of_appearance,
        _is_implicit,
    ),
    _fault(
        "diagonal_has_one_stride",
        "a repeated label steps along only the first of its axes",
        _first_column_for_diagonal,
        lambda case: case.operands[0].size and _repeated(equation_of(case).terms[0]),
    ),
    _fault(
        "unshared_label_not_summed",
        "a label that only the first input has is left at index 0, not summed",
        _private_sum_skipped,
        _private_labels,
    ),
    Fault(
        "ellipsis_not_broadcast",
        "inputs whose ellipses differ in shape are refused",
        common.refusing,
        lambda case: len(set(ellipsis_shapes(case))) > 1,
    ),
)

EINSUM = Operator(
    name="einsum",
    operands=[Operand("data", count="one or more")],
    attributes=Einsum,
    infer=_infer,
    check_values=reference.check_values,
    reference=reference.reference,
    computation=_computation,
    response=products(terms_per_sum, factors=None),
    tolerated_answers=[f16_arithmetic(reference.in_f16)],
    forms=[
        tf(
            "Einsum",
            (F32, F16, BF16, I32, I64),
            result=lambda case: case.outputs[0],
            equation=lambda case: str(equation_of(case)),
            N=lambda case: len(case.operands),
        ).unless(when(lambda case: len(case.operands) > 2, "TensorFlow's node has two inputs")),
        onnx(
            "Einsum",
            (F32, F16, I32, I64),
            result=lambda case: case.outputs[0],
            equation=lambda case: case.attributes.equation,
        ).unless(
            when(
                lambda case: any(map(str.isupper, case.attributes.equation)),
                "ONNX's labels are in lower case",
            ),
            when(
                lambda case: len(set(map(len, ellipsis_shapes(case)))) > 1,
                "in ONNX, every ellipsis stands for as many axes",
            ),
        ),
    ],
    calls=_calls,
    random_calls=_random_calls,
    fill=reference.fill,
    words=_words,
    tags=form_tags,
    rules=rules.RULES,
    faults=_FAULTS,
    defects=[
        Defect(
            "i64_summed_in_f64",
            "onnxruntime-unoptimized",
            "1.32",
            "an i64 sum along an axis of one input goes through float64, and loses its low bits",
            lambda case: case.dtype is I64 and bool(equation_of(case).summed_alone),
        )
    ],
)
