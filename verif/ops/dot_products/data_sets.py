"""TOSA's data sets for the convolutions and matmul."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption
from verif.ops.dot_products.convolution import RIGHT, Convolution, Depthwise
from verif.ops.dot_products.convolution_calls import Convolutions, Layer
from verif.ops.dot_products.mixed_types import accumulator_type
from verif.ops.dot_products.reference import DotProduct, terms_of
from verif.ops.dot_products.typed_calls import in_type
from verif.ops.kit.arithmetic.activation import activation_of
from verif.ops.kit.data_set_answer import sizes_of
from verif.ops.kit.data_set_family import (
    TRUNCATES,
    Accumulate,
    SumsOfProducts,
    only_statistics,
    with_data_sets,
)
from verif.ops.kit.data_sets import BIAS, INPUT, WEIGHT, DataSet
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, F16, F32, FP8

# Each has the 1,000 results that the statistics need, of sums just long enough to show truncation.
_PLANE = Layer((1, 12, 12, 2), 10, (3, 3), (1, 1), "valid")
_DEPTHWISE = Layer((1, 14, 14, 5), 2, (5, 5), (1, 1), "valid")
_TRANSPOSED = Layer((1, 10, 10, 8), 10, (2, 2), (1, 1), "valid")
_VOLUME = Layer((1, 6, 6, 6, 2), 8, (2, 2, 2), (1, 1, 1), "valid")


def _convolution_calls(table: Convolutions) -> Iterator[Call]:
    plane = _DEPTHWISE if table.depthwise else _TRANSPOSED if table.transposed else _PLANE
    layer = _VOLUME if table.rank == 3 else plane
    call = table.call(layer)
    yield in_type(F32, call, "bias")
    yield in_type(F32, call.with_attributes(local_bound=False), "bias")
    yield in_type(F16, call, "bias")
    yield in_type(F16, call.with_attributes(acc_type="f16"), "bias")
    yield in_type(BF16, call, "bias")
    # Products of fp8 are short, so their sums round less often, and need other shapes.
    if table.depthwise:  # One window for each image, so that the sets' large terms meet.
        layer = layer._replace(image=(20, 5, 5, 25))
    else:
        layer = layer._replace(image=(*layer.image[:-1], 12))
    yield from (in_type(dtype, table.call(layer), "bias") for dtype in FP8)


def _matmul_calls(call: Call) -> Iterator[Call]:
    yield in_type(F32, call, "")
    yield in_type(F16, call.with_attributes(acc_type="f16"), "")
    yield from (in_type(dtype, call.with_attributes(out_type="f32"), "") for dtype in (F16, BF16))
    yield from (in_type(dtype, call, "") for dtype in FP8)


def _fill_convolution(case: Case[Convolution], data_set: DataSet) -> Arrays:
    """The kernel's places are laid over the image, side by side."""
    image, weights, *bias = case.operands
    depth = 1 if isinstance(case.attributes, Depthwise) else weights.shape[-1]
    places = np.arange(data_set.terms).reshape(*case.attributes.kernel, depth)
    tiling = (np.arange(n) % k for n, k in zip(image.shape[1:], places.shape, strict=True))
    return [
        data_set.tensor(image, INPUT, places[np.ix_(*tiling)]),
        data_set.tensor(weights, WEIGHT, places),
        *(data_set.tensor(spec, BIAS) for spec in bias),
    ]


def _fill_matmul(case: Case, data_set: DataSet) -> Arrays:
    (a, b), row = case.operands, np.arange(data_set.terms)
    return [
        data_set.tensor(a, INPUT, row[:, None] if case.attributes.transpose_a else row),
        data_set.tensor(b, WEIGHT, row if case.attributes.transpose_b else row[:, None]),
    ]


def _bound(product: DotProduct, case: Case, operands: Arrays) -> Array:
    sizes = sizes_of(case, operands, case.attributes.has_local_bound)
    if case.attributes.is_layer and len(sizes) == 2:  # TOSA's model then has a bias of zero.
        sizes.append(np.array(case.dtype.smallest_normal))
    return product.unclamped(case, *sizes)


def _accumulated(product: DotProduct, accumulate: Accumulate, case: Case, *reals: Array) -> Array:
    def multiply(left: Array, right: Array) -> Array:
        terms = range(left.shape[-1])
        return accumulate(left[..., :, k, None] * right[..., None, k, :] for k in terms)

    return replace(product, multiply=multiply).unclamped(case, *reals)


def _with_sets(
    operator: Operator,
    product: DotProduct,
    calls: Callable[[], Iterable[Call]],
    fill: Callable[[Case, DataSet], Arrays],
    is_one_node: Callable[[Case], bool],
) -> Operator:
    sums = SumsOfProducts(
        calls=lambda operator: calls(),
        terms=terms_of,
        accumulator=accumulator_type,
        fill=fill,
        is_one_node=is_one_node,
        exact=product.unclamped,
        bound=partial(_bound, product),
        accumulated=partial(_accumulated, product),
    )
    return with_data_sets(operator, sums).extended(exemptions=[only_statistics()])


def convolution_with_sets(operator: Operator, table: Convolutions) -> Operator:
    calls = partial(_convolution_calls, table)
    reason = "the accumulator has 16 bits to spare, and TOSA lets the result round toward zero"
    return _with_sets(
        operator, RIGHT, calls, _fill_convolution, lambda case: activation_of(case) == "none"
    ).extended(exemptions=[Exemption(reason, [BF16]).of(TRUNCATES)])


def matmul_with_sets(operator: Operator, product: DotProduct, call: Call) -> Operator:
    def is_uncast(case: Case) -> bool:
        return case.outputs[0].dtype is accumulator_type(case)

    return _with_sets(operator, product, partial(_matmul_calls, call), _fill_matmul, is_uncast)
