"""Cases of unary operators, as a user would state them."""

from verif.core.call import Call
from verif.core.tensor import TensorSpec
from verif.ops import operator_named
from verif.ops.kit.arithmetic.quantization import quantized


def case_of(op, dtype, shape, source=None, output=None, **attributes):
    """`source` and `output` are each a scale and a zero point, or are left open."""
    operator = operator_named(op)
    first, second = (
        quantized(dtype, shape, *stated) if stated else TensorSpec(dtype, shape)
        for stated in (source, output)
    )
    return operator.case_of(Call(dtype, (first,), operator.attributes(**attributes), (second,)))
