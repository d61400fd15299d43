"""gemm: alpha A B + beta C, where A and B may be transposed and C broadcasts."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np

from verif.core.answer import Computation
from verif.core.attributes import Attributes, Float32
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Condition, Fault
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.attention.nodes import as_stated
from verif.ops.attention.products import floats_below, largest_reach, matrix_product
from verif.ops.attention.refusals import refused
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic.bounds import dot_product, finite_sizes
from verif.ops.kit.arithmetic.faults import loading_faults
from verif.ops.kit.arithmetic.half_precision import accumulation_error, f16_arithmetic
from verif.ops.kit.arithmetic.response import products
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.calls import call_of
from verif.ops.kit.generic_faults import generic_faults
from verif.ops.kit.movement.family import form_tags
from verif.ops.kit.nodes.forms import onnx
from verif.ops.kit.operands import Operand, unknown_lengths
from verif.ops.kit.operator import Operator
from verif.ops.kit.refusable import refusable
from verif.ops.kit.shapes import broadcast, broadcasts
from verif.ops.kit.types import BF16, F16, F32, FLOATS

_MATRICES = refusable("A and B must have two axes", "rank_unchecked")
_ONE_DEPTH = refusable("A must have as many columns as B has rows", "lengths_unchecked")
_C_BROADCASTS = refusable("C must broadcast to the product's shape", "broadcast_unchecked")
_SCALINGS = 2
"""The roundings that alpha and beta add to a sum."""
_BLOCK = 128


class Gemm(Attributes):
    alpha: Float32 = 1.0
    """The product is multiplied by it."""
    beta: Float32 = 1.0
    """C is multiplied by it."""
    trans_a: bool = False
    """A is [K, M], not [M, K]."""
    trans_b: bool = False
    """B is [N, K], not [K, N]."""


def _depth(call: Call[Gemm]) -> int:
    return call.operands[0].shape[0 if call.attributes.trans_a else 1]


def _infer(call: Call[Gemm]) -> list[TensorSpec]:
    (a, b, *c), stated = call.operands, call.attributes
    _MATRICES.require(len(a.shape) == len(b.shape) == 2)
    rows, depth = a.shape[::-1] if stated.trans_a else a.shape
    b_depth, columns = b.shape[::-1] if stated.trans_b else b.shape
    _ONE_DEPTH.require(depth == b_depth)
    shape = (rows, columns)
    for each in c:
        _C_BROADCASTS.require(broadcasts(each.shape, shape))
        _C_BROADCASTS.require(broadcast(each.shape, shape) == shape)
    outputs = [call.output(shape)]
    return list(unknown_lengths(outputs)) if any(s.dynamic for s in call.operands) else outputs


def _product(case: Case[Gemm], a: Array, b: Array) -> Array:
    return matrix_product(
        a.T if case.attributes.trans_a else a, b.T if case.attributes.trans_b else b
    )


def _gemm(case: Case[Gemm], a: Array, b: Array, *c: Array) -> Array:
    scaled = case.attributes.alpha * _product(case, a, b)
    return np.asarray(scaled + (case.attributes.beta * c[0] if c else 0.0))


def _magnitudes(case: Case[Gemm], *reals: Array, least_factor: float = 0) -> Array:
    stated = case.attributes
    alpha, beta = (max(abs(each), least_factor) for each in (stated.alpha, stated.beta))
    return _gemm(case.with_attributes(alpha=alpha, beta=beta), *map(finite_sizes, reals))


def _error(case: Case[Gemm], exact: Array, *reals: Array) -> Array:
    """A sum that underflows before it is scaled loses alpha times as much."""
    terms, unscaled = _depth(case) + _SCALINGS, _product(case, *map(finite_sizes, reals[:2]))
    of_product = abs(case.attributes.alpha) * dot_product(case, unscaled, terms)
    return np.asarray(np.maximum(dot_product(case, _magnitudes(case, *reals), terms), of_product))


def _f16_error(case: Case, exact: Array, *reals: Array) -> Array:
    return accumulation_error(exact, _magnitudes(case, *reals), _depth(case) + _SCALINGS)


_RIGHT = Arithmetic(_gemm, _error)


def _check_values(case: Case[Gemm], operands: Arrays) -> None:
    reals, stated = _RIGHT.loaded(case, operands), case.attributes
    # A BLAS does not read what it would multiply by zero, and other kernels do.
    for values, factor in zip(reals, (stated.alpha, stated.alpha, stated.beta), strict=False):
        require(factor or np.isfinite(values).all(), "what is scaled by 0 must be finite")
    fits = _magnitudes(case, *reals, least_factor=1) <= case.dtype.highest
    require(fits.all(), "no sum may be able to overflow, whatever order its terms are added in")


def _fill(case: Case[Gemm], stream: Stream) -> Arrays:
    alpha, beta = (max(abs(each), 1) for each in (case.attributes.alpha, case.attributes.beta))
    room, (a, b, *c) = case.dtype.highest / 4, case.operands
    reach = largest_reach(lambda r: alpha * _depth(case) * r * r <= room)
    c_reach = largest_reach(lambda r: beta * r <= room)
    return [
        floats_below(reach, a, stream, case.data),
        floats_below(reach, b, stream, USUAL_DATA),
        *(floats_below(c_reach, spec, stream, USUAL_DATA) for spec in c),
    ]


_call = partial(call_of, Gemm)


def _shaped(rows: int, depth: int, columns: int, *c: Shape, **stated: float | None) -> Call:
    a = (depth, rows) if stated.get("trans_a") else (rows, depth)
    b = (columns, depth) if stated.get("trans_b") else (depth, columns)
    return _call(a, b, *c, **stated)


def _calls(operator: Operator) -> Iterator[Call]:
    everything = {"alpha": 0.75, "beta": -2.5, "trans_a": True, "trans_b": True}
    special = _shaped(19, 8, 19, (19,), **everything).but(data="special").with_dynamic(0)
    for dtype in operator.types:
        yield special.in_type(dtype).tagged("directed", "special")
        yield _shaped(259, 131, 3, (259, 1), beta=16.0).in_type(dtype).tagged("directed", "long")
    for dtype in FLOATS:
        yield from (call.in_type(dtype).tagged("directed") for call in _float_calls())
    yield refused(_MATRICES, _call((2, 3, 4), (4, 5)), (3, 5))
    yield refused(_ONE_DEPTH, _call((3, 4), (5, 6)), (3, 6))
    yield refused(_ONE_DEPTH, _call((3, 4), (4, 5), trans_b=True), (3, 4))
    yield refused(_C_BROADCASTS, _shaped(3, 4, 5, (3,)), (3, 5))
    yield refused(_C_BROADCASTS, _shaped(1, 4, 5, (3, 5)), (1, 5))


def _float_calls() -> Iterator[Call]:
    yield _shaped(3, 4, 5).tagged("bias")
    for c in ((), (1,), (5,), (1, 1), (1, 5), (3, 1), (3, 5)):
        yield _shaped(3, 4, 5, c, beta=0.5).tagged("bias")
    for trans_a, trans_b in product((False, True), repeat=2):
        yield _shaped(5, 17, 19, (19,), trans_a=trans_a, trans_b=trans_b).tagged("transposed")
    yield _shaped(4, 4, 4, (4, 4), trans_a=True).tagged("transposed")
    for alpha, beta in ((0.0, 1.0), (1.0, 0.0), (-1.0, -1.0), (2.0**-10, 2.0**-8), (96.0, 1024.0)):
        yield _shaped(3, 4, 5, (5,), alpha=alpha, beta=beta).tagged("factors")
    yield _shaped(3, 4, 5, alpha=-0.375, beta=3.0).tagged("factors")
    yield _shaped(1, 1, 1, (1,))
    yield _shaped(1, 33, 35, (35,), trans_b=True)
    yield _shaped(35, 33, 1, (35, 1), alpha=0.5)
    for flag in (None, True):  # Runtimes pack constant weights ahead of time.
        layer = _shaped(4, 21, 37, (37,), alpha=0.5, beta=2.0, trans_b=flag)
        yield layer.with_operand(1, constant=True).with_operand(2, constant=True)
    yield _shaped(0, 4, 5, (5,)).tagged("empty")
    yield _shaped(3, 0, 5, (5,), beta=0.5).tagged("empty")


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    rows, depth, columns = (stream.integer(1, 40) for _ in range(3))
    call = _shaped(
        rows,
        depth,
        columns,
        stream.choice(((), (columns,), (rows, 1), (rows, columns))),
        alpha=stream.integer(-8, 8) / 4,
        beta=stream.integer(-8, 8) / 4,
        trans_a=stream.choice((False, True)),
        trans_b=stream.choice((False, True)),
    )
    return map(call.in_type, operator.types)


def _fault(name: str, explanation: str, compute: Callable[..., Array], applies: Condition) -> Fault:
    return Fault(name, explanation, Arithmetic(compute).run, applies)


def _has_c(case: Case) -> bool:
    return len(case.operands) == 3


def _c_for_each_block(case: Case, a: Array, b: Array, c: Array) -> Array:
    return _gemm(case, a, b, c * -(-_depth(case) // _BLOCK))


_FAULTS = (
    common.UNKNOWN_LENGTH_REFUSED,
    *common.named(loading_faults(_RIGHT), "f32_read_as_f16 nan_read_as_zero infinity_saturated"),
    _fault(
        "alpha_scales_c",
        "C is added before the sum is multiplied by alpha",
        lambda case, a, b, c: _gemm(case, a, b, c * case.attributes.alpha),
        lambda case: _has_c(case) and case.attributes.alpha != 1,
    ),
    _fault(
        "a_reshaped_not_transposed",
        "transA swaps the lengths of A, but not its strides",
        lambda case, a, *others: _gemm(case, a.reshape(a.shape[::-1]).T, *others),
        lambda case: case.attributes.trans_a,
    ),
    _fault(
        "b_reshaped_not_transposed",
        "transB swaps the lengths of B, but not its strides",
        lambda case, a, b, *c: _gemm(case, a, b.reshape(b.shape[::-1]).T, *c),
        lambda case: case.attributes.trans_b,
    ),
    _fault(
        "c_read_as_a_row",
        "C is always taken for one value for each column",
        lambda case, a, b, c: _gemm(case, a, b, np.resize(c, case.outputs[0].shape[1])),
        lambda case: _has_c(case) and case.operands[2].shape[:-1] > (1,),
    ),
    _fault(
        "c_read_as_a_column",
        "a vector C is added along the rows, where it is as long as they are many",
        lambda case, a, b, c: _gemm(case, a, b, c[:, None]),
        lambda case: _has_c(case) and case.operands[2].shape == case.outputs[0].shape[:1],
    ),
    _fault(
        "c_added_for_each_block",
        f"a sum is made in blocks of {_BLOCK} terms, and each block adds C",
        _c_for_each_block,
        lambda case: _has_c(case) and _depth(case) > _BLOCK,
    ),
)


def _unsigned(case: Case[Gemm]) -> Case[Gemm]:
    return case.with_attributes(alpha=abs(case.attributes.alpha), beta=abs(case.attributes.beta))


_GEMM = Operator(
    name="gemm",
    operands=[Operand("a"), Operand("b"), Operand("c", count="optional")],
    attributes=Gemm,
    infer=_infer,
    check_values=_check_values,
    reference=_RIGHT.reference,
    computation=Computation.APPROXIMATED,
    response=products(_depth, unsigned=_unsigned),
    tolerated_answers=[f16_arithmetic(Arithmetic(_gemm, _f16_error).reference)],
    forms=[
        onnx(
            "Gemm",
            (F32, F16, BF16),
            result=lambda case: case.outputs[0],
            alpha=as_stated("alpha"),
            beta=as_stated("beta"),
            transA=as_stated("trans_a"),
            transB=as_stated("trans_b"),
        )
    ],
    calls=_calls,
    random_calls=_random_calls,
    fill=_fill,
    tags=form_tags,
    rules=[_MATRICES, _ONE_DEPTH, _C_BROADCASTS],
    faults=_FAULTS,
)
GEMM = _GEMM.extended(faults=common.without(generic_faults(_GEMM), "element_counter_of_16_bits"))
