"""The sums that an equation names, their bound, and the values for which they are defined."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np

from verif.core.answer import Expected
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream, fill_operands
from verif.core.dtypes import Array, Arrays
from verif.core.rule import require
from verif.ops.attention.einsum.equation import (
    ELLIPSIS,
    Equation,
    equation_of,
    labels,
    terms_per_sum,
)
from verif.ops.attention.products import floats_below, largest_reach
from verif.ops.kit.arithmetic.bounds import dot_product, epsilon, finite_sizes
from verif.ops.kit.arithmetic.exact_sums import exact_sums
from verif.ops.kit.arithmetic.half_precision import accumulation_error
from verif.ops.kit.arithmetic.steps import Arithmetic


def only_moves(call: Call) -> bool:
    """A transpose or a diagonal."""
    return len(call.operands) == 1 and not equation_of(call).summed


def contracted(equation: Equation, terms: int, *factors: Array) -> Array:
    """Each result is a sum of at most `terms` products."""
    summing = partial(np.einsum, str(equation))
    if factors[0].dtype.kind != "f" or (len(factors) == 1 and not equation.summed):
        return np.array(summing(*factors))
    return np.asarray(exact_sums(summing, terms, *factors) + 0.0)


def einsum(case: Case, *reals: Array) -> Array:
    return contracted(equation_of(case), terms_per_sum(case), *reals)


def _is_staged(call: Call) -> bool:
    """Whether a kernel may store sums or products, and go on to multiply them."""
    equation = equation_of(call)
    return len(equation.terms) > 2 or (len(equation.terms) == 2 and bool(equation.summed_alone))


def _error(case: Case, exact: Array, *reals: Array) -> Array:
    if not case.dtype.is_float:
        return np.zeros(())
    sizes = [finite_sizes(each) for each in reals]
    magnitude = einsum(case, *sizes)
    error = dot_product(case, magnitude, terms_per_sum(case))
    if not _is_staged(case):
        return error
    # Each input may be summed alone, and each product but the last stored: rounded, or flushed.
    flushed = case.dtype.smallest_normal * einsum(case, *(np.maximum(x, 1) for x in sizes))
    stored = 2 * len(reals) - 2
    return np.asarray(error + stored * (epsilon(case.dtype) / 2 * magnitude + flushed))


def _f16_error(case: Case, exact: Array, *reals: Array) -> Array:
    magnitude = einsum(case, *map(finite_sizes, reals))
    return accumulation_error(exact, magnitude, terms_per_sum(case))


RIGHT = Arithmetic(einsum, _error)


def reference(case: Case, operands: Arrays) -> list[Expected]:
    if only_moves(case):
        return [Expected(np.array(np.einsum(str(equation_of(case)), *operands), order="C"))]
    return RIGHT.reference(case, operands)


def in_f16(case: Case, operands: Arrays) -> list[Expected] | None:
    return None if only_moves(case) else Arithmetic(einsum, _f16_error).reference(case, operands)


def _partial_results(case: Case, sizes: Arrays) -> Iterator[Array]:
    """Whatever a kernel may compute from some of the inputs, before it takes the others."""
    whole, positions = equation_of(case), range(len(sizes))
    for count in positions:
        for chosen in combinations(positions, count + 1):
            terms = tuple(whole.terms[at] for at in chosen)
            needed = whole.output + "".join(whole.terms[at] for at in positions if at not in chosen)
            kept = "".join(sorted(set(labels("".join(terms))).intersection(needed)))
            part = Equation(terms, ELLIPSIS + kept)
            yield contracted(part, terms_per_sum(case), *(sizes[at] for at in chosen))


def check_values(case: Case, operands: Arrays) -> None:
    if only_moves(case):
        return
    reals = [case.dtype.to_real(each) for each in operands]
    require(
        not _is_staged(case) or all(np.isfinite(each).all() for each in reals),
        "the inputs must be finite, since the order of this equation's steps is open",
    )
    results = _partial_results(case, [finite_sizes(each) for each in reals])
    require(
        all((each < case.dtype.highest).all() for each in results),
        "no sum may be able to overflow, whatever order its terms are added in",
    )


def fill(case: Case, stream: Stream) -> Arrays:
    if case.expects_refusal or only_moves(case):
        return fill_operands(case, stream)
    dtype, (first, *others) = case.dtype, case.operands
    terms = max(terms_per_sum(case), 1)

    def fits(reach: float) -> bool:
        return terms * max(reach, math.prod([reach] * len(case.operands))) <= dtype.highest / 2

    if dtype.is_float:
        reach = largest_reach(fits)
        rest = (floats_below(reach, spec, stream, USUAL_DATA) for spec in others)
        return [floats_below(reach, first, stream, case.data), *rest]
    top = int(largest_reach(fits, 2.0 ** (dtype.bits - 2)))
    return [
        stream.integers(spec.size, -top, top).astype(dtype.storage).reshape(spec.shape)
        for spec in case.operands
    ]
