"""What makes sums of products an operator, with the calls that every such operator has."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from verif.core.answer import Computation
from verif.core.call import USUAL_DATA, Call
from verif.core.case import RUNTIME_PARAMETERS, Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import DType
from verif.core.fault import Exemption, only_kernels
from verif.core.formats import FORMATS
from verif.core.rule import Rule, require
from verif.core.tensor import TensorSpec
from verif.ops.dot_products import mixed_types, reference, values, variant_faults
from verif.ops.dot_products.faults import layer_faults, product_faults
from verif.ops.dot_products.mixed_types import TOSA_ONLY, UNSCALED
from verif.ops.dot_products.narrow_faults import fp8_faults
from verif.ops.dot_products.reference import DotProduct, Product, sum_factor, terms_of
from verif.ops.dot_products.typed_calls import USUAL, in_type, option_words
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic.activation import ACTIVATIONS, activation_of
from verif.ops.kit.arithmetic.response import products
from verif.ops.kit.defects import litert_clamps_infinity
from verif.ops.kit.nodes.forms import Form
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, F8E4M3, F16, F32, FP8, QI8, QI16, QU8

_ACTIVATIONS = ("none", *ACTIVATIONS)
_LOWEST, _MIDDLE, _HIGHEST = 0, 128, 255
_MOST_PRODUCTS = 2**35
_MOST_NIBBLE_RESULTS = 2**12
_LONG_SUM = 65 * 65
_LONGEST_SUM = 257 * 257
"""Past a 16-bit counter, and enough to fill 31 bits with products of 8-bit values."""
CHANNELS_MATCH = Rule(
    "the input's channels must be those that the weights expect",
    word="channels",
    fault="channel_mismatch_accepted",
)
BIAS_PER_CHANNEL = Rule(
    "the bias must have one value for each output channel",
    demanded_by=("tf", "tosa"),  # TensorFlow documents an error for `bias_add`.
    word="short",
    fault="short_bias_accepted",
)
Row = tuple[Call, str]
"""An f32 call with its output and without a bias, and the options of `in_type`."""


@dataclass(frozen=True, kw_only=True)
class Tables:
    classic: Callable[[], Iterable[Row]]
    classic_types: Sequence[DType]
    directed: Callable[[], Iterable[Row]]
    """Shapes and attributes, each tested in every type."""
    sample: Callable[[], Call]
    """A small one for testing values, whose sums have at most 32 terms."""
    plain_sums: Callable[[int, int, int], Call]
    """Sums of a square number of terms, for that many rows of the input and output channels."""
    drawn: Callable[[Stream], Row]
    refusals: Callable[[DType], Iterable[Call]]
    exported: Callable[[], Iterable[Call]] = tuple
    """Calls as exporters and quantizers write them, each in its own type."""
    nibble_types: Sequence[DType] = ()
    """Those that are also tested with 4-bit weights."""
    suits_tosa_only: Callable[[Call], bool] = lambda call: True
    """Whether a directed call is tested in the types that only TOSA has."""

    def calls(self, operator: Operator) -> Iterator[Call]:
        classic, directed = list(self.classic()), list(self.directed())
        for dtype in operator.types:
            if dtype in self.classic_types:
                yield from (in_type(dtype, *row).tagged("classic") for row in classic)
            rows = [r for r in directed if dtype not in TOSA_ONLY or self.suits_tosa_only(r[0])]
            yield from (in_type(dtype, *row).tagged("directed") for row in rows)
            if dtype in self.nibble_types:
                yield from self._in_nibbles(dtype, rows)
            yield from _value_calls(self.sample(), dtype)
            yield from self._long_sums(dtype)
            yield from self.refusals(dtype)
            yield from self._boundaries(dtype)
        yield from (call for call in self.exported() if call.dtype in operator.types)

    def random_calls(self, operator: Operator, stream: Stream) -> Iterator[Call]:
        call, options = self.drawn(stream)
        words = [options, stream.choice(("bias", "")), stream.choice(("perchannel", ""))]
        if call.attributes.is_layer:
            words.append(stream.choice(_ACTIVATIONS))
        for dtype in operator.types:
            yield in_type(dtype, call, " ".join(words)).variant("random", tags=("random",))

    def _in_nibbles(self, dtype: DType, rows: Iterable[Row]) -> Iterator[Call]:
        """Rows of weights that end inside a byte, and those that fill whole words."""
        for call, options in rows:
            length = call.operands[1].shape[-1]
            is_small = 0 < call.outputs[0].size < _MOST_NIBBLE_RESULTS
            if (length % 2 or length % 8 == 0) and is_small and "fed" not in options:
                yield in_type(dtype, call, f"{options} nibbles").tagged("mixed_types")
        sample = self.sample()
        yield in_type(dtype, _filled(sample, "extremes", "mixed_types"), f"{USUAL} nibbles")
        if dtype.is_quantized:
            ties = _filled(sample, "small", "mixed_types", "ties")
            yield in_type(dtype, ties, "bias nibbles", factor=0.25)

    def _long_sums(self, dtype: DType) -> Iterator[Call]:
        zero_points = (None if dtype is QI16 else _LOWEST, None, None)
        if dtype in FP8:  # The bound of so long a sum in f16 admits anything.
            return
        sums = {"opposed": _LONG_SUM} | ({} if dtype.is_float else {"aligned": _LONGEST_SUM})
        for data, terms in sums.items():
            call = _filled(self.plain_sums(terms, 1, 1), data, "long")
            options = "" if dtype in UNSCALED else USUAL  # A bias would take half of the room.
            yield in_type(dtype, call, options, zero_points)

    def _boundaries(self, dtype: DType) -> Iterator[Call]:
        """16-bit values have a short multiplier in TFLite and TOSA, so they are left out."""
        call = _filled(self.plain_sums(values.BOUNDARY_TERMS, 8, 8), "boundaries", "rounding")
        zero_points = (_MIDDLE + 3, None, _MIDDLE - 5)
        for options in ("", "perchannel") if dtype in (QI8, QU8) else ():
            yield in_type(dtype, call, options, zero_points, values.BOUNDARY_FACTOR)


def _meant_for(call: Call[Product]) -> set[str]:
    formats = set(FORMATS)
    if call.attributes.is_qlinear:
        formats &= {"onnx"}
    if call.attributes.accumulator is F16 or not call.attributes.has_local_bound:
        formats &= {"tosa"}
    if mixed_types.is_widening(call):
        formats &= {"tosa"}
    if mixed_types.is_hybrid(call) or mixed_types.has_f16_weights(call):
        formats &= {"tflite"}
    if mixed_types.is_unsigned_by_signed(call):
        formats -= {"tflite"}
    if mixed_types.has_narrow_bias(call):
        formats -= {"tosa"}
    return formats


def _require_variant(call: Call[Product]) -> None:
    if call.attributes.is_qlinear:
        require(call.dtype in (QI8, QU8), "qlinear is for qi8 and qu8")
        require(activation_of(call) == "none", "a QLinear node has no activation")
        require(not mixed_types.has_4_bit_weights(call), "a QLinear node has no 4-bit weights")
    if call.dtype in FP8:
        require(call.attributes.stated.get("acc_type") != "f32", "fp8 sums in f16")
    else:
        is_possible = call.attributes.accumulator is not F16 or call.dtype is F16
        require(is_possible, "only f16 sums in f16, and fp8")
    if call.dtype in TOSA_ONLY:
        require(activation_of(call) == "none", f"{call.dtype} has no activation")
    if mixed_types.has_4_bit_weights(call):
        require(call.operands[1].constant, "4-bit weights must be constant")
    require(call.attributes.has_local_bound or call.dtype.is_float, "local_bound is for floats")
    if mixed_types.is_hybrid(call) or mixed_types.has_f16_weights(call):
        is_constant = all(spec.constant for spec in call.operands[1:])
        require(is_constant, "weights that are narrower than the input must be constant")


def layer_refusals(call: Call, dtype: DType, channels_match: Rule) -> Iterator[Call]:
    """For an operator with weights and a bias."""
    *outer, channels = call.operands[0].shape
    deeper, short = (*outer, channels + 2), (call.outputs[0].shape[-1] - 1,)
    yield in_type(dtype, call).with_operand(0, shape=deeper).breaking(channels_match)
    yield in_type(dtype, call, "bias").with_operand(2, shape=short).breaking(BIAS_PER_CHANNEL)


def _filled(call: Call, data: str, tag: str, word: str = "") -> Call:
    return call.variant(word or data, data=data, tags=(tag,))


def _value_calls(sample: Call, dtype: DType) -> Iterator[Call]:
    for activation in _ACTIVATIONS if sample.attributes.is_layer else ("none",):
        yield in_type(dtype, sample.tagged("values"), f"{USUAL} {activation}")
    if dtype.is_float:
        yield in_type(dtype, _filled(sample, "special", "special"))
        for data in ("huge", "tiny", "sparse"):
            yield in_type(dtype, _filled(sample, data, "extremes"), "")
        return
    yield in_type(dtype, _filled(sample, "extremes", "extremes"))
    if dtype in UNSCALED:
        return
    for word, factor in (("ties", 0.25), ("coarse", 0.37), ("gain", 2.7)):
        yield in_type(dtype, _filled(sample, "small", "rounding", word), "bias", factor=factor)
    if sample.attributes.is_layer:
        halfway = _filled(sample, "halfway", "rounding")
        yield in_type(dtype, halfway, "bias", factor=values.HALFWAY_FACTOR)
        wide = _filled(sample, USUAL_DATA, "extremes", "widebias")
        yield in_type(dtype, wide, "bias", factor=1.1 * 2.0**-23)
    if dtype is QI16:
        return
    for word, end in (("lowest", _LOWEST), ("highest", _HIGHEST)):
        call = sample.tagged("zero_point")
        yield in_type(dtype, call.variant(f"zeropoint_{word}"), zero_points=(end, None, end))
        if dtype is QU8 or not sample.attributes.is_layer:
            zero_points = (_MIDDLE - 9, end, None)
            yield in_type(dtype, call.variant(f"weightzero_{word}"), zero_points=zero_points)


def dot_product(
    name: str,
    product: DotProduct,
    output_of: Callable[[Call], TensorSpec],
    forms: Sequence[Form],
    tables: Tables,
    words: Callable[[Call], Iterable[str]],
    litert: reference.LitertAnswers = reference.fixed_point_answers,
) -> Operator:
    def infer(call: Call) -> list[TensorSpec]:
        output, (_, *others) = output_of(call), call.operands
        _require_variant(call)
        is_known = not any(spec.dynamic for spec in others)
        rule = "the weights and the bias must have no dynamic axis"
        require(is_known or not call.attributes.is_layer, rule)
        BIAS_PER_CHANNEL.require(all(bias.shape == output.shape[-1:] for bias in others[1:]))
        rule = f"the sums together may have at most {_MOST_PRODUCTS:,} products"
        require(terms_of(call) * output.size <= _MOST_PRODUCTS, rule)
        return [replace(output, dtype=mixed_types.output_type(call))]

    return Operator(
        name=name,
        operands=[Operand("a"), Operand("b", lambda dtype: [dtype, *[QI8] * (dtype is QU8)])],
        infer=infer,
        calibrate=values.calibrate,
        check_values=product.check_values,
        reference=product.reference,
        computation=Computation.APPROXIMATED,
        format_answers=reference.format_answers(product, litert),
        tolerated_answers=[reference.f16_answer(product, dtype) for dtype in (F16, BF16)],
        response=replace(products(terms_of), applies=_has_plain_sums),
        integer_parameters=reference.integer_parameters,
        forms=forms,
        meant_for=_meant_for,
        calls=tables.calls,
        random_calls=tables.random_calls,
        fill=values.fill,
        words=lambda call: (*words(call), *option_words(call)),
        faults=[
            *product_faults(product),
            *variant_faults.unsigned_by_signed_faults(product),
            *fp8_faults(product),
        ],
        exemptions=[
            Exemption("TOSA sums fp8 in f16", FP8, is_unreached=True).of("summed_in_f16"),
            Exemption("no input is infinite, and no sum may overflow", [F8E4M3]).of(
                "overflow_saturated"
            ),
        ],
    )


def _has_plain_sums(case: Case) -> bool:
    """Whether the reference, or its f32 twin, is nothing but the sums of the operands' products."""
    is_usual = case.dtype.is_quantized or case.dtype in (F32, F16, BF16)
    is_stated = getattr(case.attributes, "input_scale", None) or case.parameters
    return is_usual and not is_stated and case.attributes.accumulator is F32


def _has_bias_past_32_bits(case: Case) -> bool:
    is_large = case.data in ("aligned", "opposed") or sum_factor(case).min() < 2**-20
    return mixed_types.has_48_bit_sums(case) and is_large


def as_layer(operator: Operator, product: DotProduct) -> Operator:
    """With weights, a bias and an activation."""
    (zero_point,) = common.named(operator.faults, "weight_zero_point_ignored")
    unsigned_only = zero_point.within(only_kernels([QU8], "its zero point is 0"))
    return operator.extended(
        operands=[
            Operand("input"),
            Operand("weights", mixed_types.weight_types),
            Operand("bias", mixed_types.bias_types, "optional"),
        ],
        freely_quantized=("weights", "bias"),
        tags=lambda call: [RUNTIME_PARAMETERS for spec in call.operands[1:] if not spec.constant],
        rules=[CHANNELS_MATCH, BIAS_PER_CHANNEL],
        exemptions=[
            Exemption("these types have no activation", TOSA_ONLY, is_unreached=True).of(
                "activation_ignored relu6_unbounded relu_bounded relu1_as_relu"
                " activation_before_bias"
            )
        ],
        faults=[*layer_faults(product), unsigned_only],
        defects=[
            litert_clamps_infinity(lambda case: case.data == "special"),
            Defect(
                "bias_requantized_to_32_bits",
                "onnxruntime",
                "1.32",
                "the optimizer requantizes a float bias to int32, where it saturates",
                _has_bias_past_32_bits,
            ),
        ],
    )
