"""Calls as exporters and quantizers write them, for any operator of the family."""

from collections.abc import Iterator

from verif.core.call import Call
from verif.ops.dot_products.mixed_types import IEEE_AND_BF16
from verif.ops.dot_products.typed_calls import USUAL, in_type
from verif.ops.dot_products.values import with_scales
from verif.ops.kit.arithmetic.quantization import quantized
from verif.ops.kit.types import F16, F32, FP8, QI8, QI16, QU8

_PAIRS_OUTPUT_SCALE = 300


def reduced(call: Call) -> Call:
    """With weights of 7 bits, which quantizers offer so that no pair of products saturates."""
    return call.variant("reduced", data="reduced")


def unsigned_by_signed(sample: Call, pair: Call | None) -> Iterator[Call]:
    """`pair` has one sum of two terms."""
    sample = sample.tagged("mixed_types")
    yield in_type(QU8, sample, f"{USUAL} constant signed")
    yield in_type(QU8, reduced(sample), f"{USUAL} constant signed")
    yield in_type(QU8, reduced(sample), "relu signed", zero_points=(0, None, 0))
    if pair:
        yield saturating_pair(pair)


def saturating_pair(pair: Call) -> Call:
    """[250, 240] by [120, 120] gives 196, and 109 if the sum saturates in 16 bits."""
    call = in_type(QU8, pair.variant("pairs", data="pairs"), "constant signed")
    for position, spec in enumerate(call.operands):
        call = call.with_operand(position, quantization=quantized(spec.dtype, (), 1).quantization)
    output = quantized(QU8, call.outputs[0].shape, _PAIRS_OUTPUT_SCALE)
    return with_scales(call.but(outputs=(output,))).tagged("mixed_types")


def qlinear(sample: Call, pair: Call) -> Iterator[Call]:
    sample = sample.with_attributes(qlinear=True).tagged("qlinear")
    for dtype in (QI8, QU8):
        yield in_type(dtype, sample, f"{USUAL} constant")
        yield in_type(dtype, sample, "fed")
        yield in_type(dtype, sample.variant("ties", data="small"), "bias", factor=0.25)
        yield in_type(dtype, sample.variant("extremes", data="extremes"))
        for word, end in (("lowest", 0), ("highest", 255)):
            yield in_type(dtype, sample.variant(f"zeropoint_{word}"), zero_points=(end, None, end))
    yield in_type(QU8, reduced(sample), f"{USUAL} constant signed")
    yield saturating_pair(pair.with_attributes(qlinear=True).tagged("qlinear"))


def for_float_ends(sample: Call) -> Iterator[Call]:
    """Still quantized at both ends."""
    sample = sample.tagged("float_ends")
    for dtype in (QI8, QU8):
        yield in_type(dtype, sample, f"{USUAL} signed")
        yield in_type(dtype, reduced(sample), f"{USUAL} relu signed")
    yield in_type(QU8, sample, "bias")
    yield in_type(QU8, sample.variant("extremes", data="extremes"), "bias")
    yield in_type(QI8, sample.variant("extremes", data="extremes"))


def hybrid(sample: Call) -> Iterator[Call]:
    for options in (USUAL, "bias relu6", "perchannel relu"):
        yield in_type(F32, sample.tagged("mixed_types"), f"{options} signed")


def f16_weights(sample: Call) -> Iterator[Call]:
    for options in ("bias", "relu"):
        yield in_type(F32, sample.tagged("mixed_types"), f"{options} half")


def narrow_bias(sample: Call) -> Iterator[Call]:
    sample = sample.tagged("mixed_types")
    yield in_type(QI16, sample, f"{USUAL} narrow")
    yield in_type(QI16, sample, "bias relu6 narrow")
    yield in_type(QI16, sample.variant("ties", data="small"), "bias narrow", factor=0.25)


def f16_accumulator(sample: Call) -> Iterator[Call]:
    call = sample.with_attributes(acc_type="f16").tagged("tosa_accuracy")
    yield in_type(F16, call)
    yield in_type(F16, call.variant("sparse", data="sparse"), "")


def global_bound(sample: Call) -> Iterator[Call]:
    call = sample.with_attributes(local_bound=False).tagged("tosa_accuracy")
    for dtype in (*IEEE_AND_BF16, *FP8):
        yield in_type(dtype, call)
        yield in_type(dtype, call.variant("sparse", data="sparse"), "")
    yield in_type(F16, call.with_attributes(acc_type="f16"))
