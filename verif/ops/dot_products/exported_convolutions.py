"""Convolutions as exporters write them: in groups, channels-first, quantized, and of real size."""

from collections.abc import Iterator

from verif.core.call import Call
from verif.core.dtypes import DType
from verif.ops.dot_products import exported_calls as exported
from verif.ops.dot_products import tosa_calls
from verif.ops.dot_products.channels_first import as_channels_first
from verif.ops.dot_products.convolution import GROUPS_DIVIDE
from verif.ops.dot_products.convolution_calls import Convolutions, Layer
from verif.ops.dot_products.float_ends import as_float_ends
from verif.ops.dot_products.typed_calls import USUAL, in_type
from verif.ops.kit.types import BF16, F16, F32, FP8, QI8, QI16, QU8

_TYPES = (F32, F16, BF16, QI8, QU8, QI16)
# From MobileNet V1, at 224 by 224.
_STEM = Layer((1, 224, 224, 3), 32, (3, 3), (2, 2), options=f"{USUAL} relu6")
_POINTWISE = Layer((1, 14, 14, 512), 512, (1, 1), (1, 1), options=f"{USUAL} relu6")
_DEPTHWISE = Layer((1, 56, 56, 128), 1, (3, 3), (2, 2), options=f"{USUAL} relu6")


def calls(table: Convolutions) -> Iterator[Call]:
    sample = table.sample()
    if table.is_in_tosa:
        yield from tosa_calls.calls(sample, table.plain_sums)
        # A long kernel whose sums are short enough for the bound of an f16 accumulator.
        long_kernel = table.call(table.plain((1, 2, 14, 1), 2, (1, 11))).tagged("directed")
        yield from (in_type(dtype, long_kernel) for dtype in FP8)
        yield from exported.f16_accumulator(sample)
        yield from exported.global_bound(sample)
    if table.rank == 2:
        yield from exported.f16_weights(sample)
    if table.rank == 2 and not table.transposed:
        yield from exported.hybrid(sample)
    if table.depthwise:
        yield from exported.unsigned_by_signed(sample, None)
        yield _large(table, QI8, _DEPTHWISE)
        return
    yield from exported.narrow_bias(sample)
    yield from _grouped(table)
    pair = table.plain_sums(2, 1, 1)
    yield from exported.unsigned_by_signed(sample, pair)
    if table.rank > 1:
        yield from map(as_channels_first, _native(table))
    if not table.transposed:
        first = as_channels_first if table.rank > 1 else lambda call: call
        yield from map(first, exported.qlinear(sample, pair))
    if table.rank == 2 and not table.transposed:
        for call in exported.for_float_ends(table.call(table.plain((1, 4, 5, 3), 4, (3, 3)))):
            if call.operands[1].dtype is call.dtype:  # For TFLite.
                yield as_float_ends(call)
            if call.operands[1].dtype is QI8:
                yield as_float_ends(as_channels_first(call))
        yield _large(table, QI8, _STEM)
        yield _large(table, QI8, _POINTWISE)
        yield as_channels_first(_large(table, F32, _POINTWISE))
        signed = in_type(QU8, exported.reduced(table.call(_POINTWISE)), f"{USUAL} signed")
        yield as_channels_first(signed.tagged("large"))


def _large(table: Convolutions, dtype: DType, layer: Layer) -> Call:
    return in_type(dtype, table.call(layer), layer.options).tagged("large")


def _in_groups(table: Convolutions, channels: int, width: int, groups: int) -> Layer:
    return table.plain((2, 4, 5, channels), width, (2, 3), stride=2)._replace(groups=groups)


def _grouped(table: Convolutions) -> Iterator[Call]:
    smallest = table.plain((1, 1, 1, 4), 2, (1, 1), "valid")._replace(groups=2, options="")
    for dtype in _TYPES:
        for layer in (smallest, _in_groups(table, 6, 9, 3)):
            yield in_type(dtype, table.call(layer), layer.options).tagged("groups")
    for dtype in (F32, QI8):
        for layer in (
            _in_groups(table, 3, 2, 1),
            _in_groups(table, 4, 8, 4),
            _in_groups(table, 18, 34, 2)._replace(options="bias relu"),
            _in_groups(table, 4, 6, 2)._replace(options=f"{USUAL} fed"),
        ):
            yield in_type(dtype, table.call(layer), layer.options).tagged("groups")
    if not table.transposed:  # There, ONNX's weights cannot state such a call.
        yield in_type(F32, table.call(_in_groups(table, 4, 3, 2))).breaking(GROUPS_DIVIDE)


def _native(table: Convolutions) -> Iterator[Call]:
    """Still channels-last. Exporters state the padding, so most of these do."""
    padded = table.plain((2, 5, 6, 3), 4, (3, 2), stride=2)
    padded = padded._replace(padding=(0, 0) * (table.rank - 2) + (1, 1, 1, 0))
    grouped = _in_groups(table, 6, 9, 3)._replace(padding=padded.padding)
    for dtype in _TYPES:
        for layer in (padded, grouped):
            yield in_type(dtype, table.call(layer)).tagged("nchw")
    dilations = (1,) * (table.rank - 2) + (2, 3)
    for layer in (
        table.plain((1, 5, 6, 16), 32, (3, 3))._replace(options="bias relu"),
        table.plain((1, 3, 4, 16), 16, (1, 1), "valid")._replace(options=""),
        table.plain((1, 5, 6, 16), 16, (3, 3))._replace(groups=16, options=f"{USUAL} relu6"),
        padded._replace(dilations=dilations, options=f"{USUAL} fed"),
    ):
        call = table.call(layer).tagged("nchw")
        yield in_type(F32, call, layer.options)
        yield in_type(QU8, exported.reduced(call), f"{layer.options} signed")
    yield in_type(QU8, table.call(grouped), f"{USUAL} signed").tagged("nchw")
    yield exported.saturating_pair(table.plain_sums(2, 1, 1).tagged("nchw"))
    if not table.transposed:
        yield in_type(F32, table.call(padded), f"{USUAL} dynamic").tagged("nchw")
