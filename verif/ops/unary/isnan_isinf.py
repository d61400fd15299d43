"""isnan and isinf, which tell the floats that are no finite number."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from verif.core.answer import Computation
from verif.core.attributes import Attributes, NoAttributes
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream, distinct
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault, only_formats
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.faults import elementwise_faults
from verif.ops.kit.arithmetic.response import ELEMENTWISE
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.calls import input_shape
from verif.ops.kit.faults import before
from verif.ops.kit.nodes.forms import Form, onnx, tf
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.palettes import every_value, special_values
from verif.ops.kit.shapes import PAST_COUNTERS, random_shape
from verif.ops.kit.types import BF16, BOOL, F16, F32, width
from verif.ops.unary.accuracy import ALL_FLOATS, Function, applied
from verif.ops.unary.calls import lean_layouts
from verif.ops.unary.faults import computing, misreading


class IsInf(Attributes):
    detect_negative: bool = True
    """Whether minus infinity counts. In TensorFlow it always does."""
    detect_positive: bool = True
    """Whether plus infinity counts. In TensorFlow it always does."""


def _isinf(x: Array, detect_negative: bool, detect_positive: bool) -> Array:
    return np.asarray((x == -np.inf) & detect_negative | (x == np.inf) & detect_positive)


def _bits(stored: Array) -> Array:
    return stored.view(f"<u{stored.itemsize}")


def _edges(dtype: DType) -> Array:
    """The special values, and with either sign a NaN for each single bit of the payload."""
    payloads = [1 << bit for bit in range(dtype.fraction_bits)]
    infinities = _bits(dtype.from_real([np.inf, -np.inf]))
    nans = (infinities[:, None] | np.array(payloads, infinities.dtype)).view(dtype.storage)
    return np.concatenate([special_values(dtype), nans.ravel()])


def _fill(case: Case, stream: Stream) -> Arrays:
    """Half of the usual values are NaN or infinite, so that neither result is rare."""
    (spec,) = case.operands
    if case.data == USUAL_DATA:
        planted = spec.dtype.from_real([np.inf, -np.inf, np.nan, np.nan])
        choices = stream.integers(spec.size, 0, 7).reshape(spec.shape)
        return [np.where(choices < 4, planted[choices % 4], distinct(spec, stream))]
    palette = every_value(spec.dtype) if case.data == "every" else _edges(spec.dtype)
    require(spec.size >= palette.size, f"{case.data} data needs {palette.size:,} elements")
    return [palette[stream.permutation(spec.size) % palette.size].reshape(spec.shape)]


def _classifying(
    name: str,
    function: Function,
    forms: Sequence[Form],
    variants: Sequence[Attributes],
    faults: Sequence[Fault],
    exemption: Exemption,
) -> Operator:
    """The first of the `variants` gets the shapes."""
    right = Arithmetic(applied(function), is_elementwise=True)

    def calls(operator: Operator) -> Iterator[Call]:
        for dtype in operator.types:
            pair = TensorSpec(dtype, ()), TensorSpec(BOOL, ())
            yield from lean_layouts(pair, variants[0])
            for attributes in variants:
                edges = TensorSpec(dtype, _edges(dtype).shape)
                yield Call(dtype, (edges,), attributes, data="edges").tagged("values")
            if width(dtype) == 16:
                every = TensorSpec(dtype, PAST_COUNTERS)
                yield Call(dtype, (every,), variants[0], data="every").tagged("exhaustive")

    def random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
        call = Call(F32, (TensorSpec(F32, random_shape(stream)),), stream.choice(variants))
        return map(call.variant("random").tagged("random").in_type, operator.types)

    def low_bits_dropped(dtype: DType, stored: Array) -> Array:
        return np.asarray(_bits(stored) >> 4 << 4).view(dtype.storage)

    return Operator(
        name=name,
        operands=[Operand("input")],
        attributes=type(variants[0]),
        infer=lambda call: [TensorSpec(BOOL, input_shape(call), dynamic=call.operands[0].dynamic)],
        reference=right.reference,
        computation=Computation.EXACT,
        response=ELEMENTWISE,
        forms=forms,
        calls=calls,
        random_calls=random_calls,
        fill=_fill,
        faults=(
            *elementwise_faults(right, stores_numbers=False),
            Fault(
                "low_payload_bits_unread",
                "a NaN whose payload has only low bits is taken for an infinity",
                before(right.run, low_bits_dropped),
            ),
            computing(
                "exponent_alone_tested",
                "NaN and the infinities are not told apart",
                lambda x, **_: ~np.isfinite(x),
            ),
            computing(
                "sign_not_masked",
                "nothing with a sign bit is found",
                lambda x, **detect: function(x, **detect) & ~np.signbit(x),
            ),
            computing(
                "folded_to_false",
                "the compiler assumes that every float is finite",
                lambda x, **_: np.zeros(x.shape, bool),
            ),
            *faults,
        ),
        exemptions=[exemption],
    )


def _flag(name: str) -> Callable[[Case], int | None]:
    return lambda case: (
        int(case.attributes.stated[name]) if name in case.attributes.stated else None
    )


def _ignores_a_sign(case: Case[IsInf]) -> str | None:
    finds_both = case.attributes.detect_negative and case.attributes.detect_positive
    return None if finds_both else "the format's operator finds both infinities"


def _onnx_isinf(types: Sequence[DType], opset: int) -> Form:
    negative, positive = _flag("detect_negative"), _flag("detect_positive")
    return onnx("IsInf", types, opset=opset, detect_negative=negative, detect_positive=positive)


_IN_ONNX = only_formats(["onnx"], "the format's operator has no attributes")
ISNAN = _classifying(
    "isnan",
    np.isnan,
    (tf("IsNan", ALL_FLOATS), onnx("IsNaN", ALL_FLOATS)),
    [NoAttributes()],
    [],
    Exemption("no number becomes NaN by it").of("f32_read_as_f16 infinity_saturated"),
)
ISINF = _classifying(
    "isinf",
    _isinf,
    (
        tf("IsInf", ALL_FLOATS).unless(_ignores_a_sign),
        _onnx_isinf([F32], opset=13),
        _onnx_isinf([F16, BF16], opset=20),
    ),
    [
        IsInf(),
        IsInf(detect_negative=False),
        IsInf(detect_positive=False),
        IsInf(detect_negative=False, detect_positive=False),
    ],
    [
        misreading(f"{name}_ignored", f"{name} is always true", _isinf, **{name: True}).within(
            _IN_ONNX
        )
        for name in IsInf.fields()
    ],
    Exemption("neither is infinite").of("nan_read_as_zero"),
)
