"""Neighbouring nodes that are fused into one, which then computes something else."""

import numpy as np

from verif.core.dtypes import Arrays, DType
from verif.core.fault import only_kernels
from verif.ops import family_of
from verif.ops.graphs.evaluation import nearest_values, rounds
from verif.ops.graphs.faults.scopes import IN_FLOATS, IN_QUANTIZED, IN_REALS
from verif.ops.graphs.faults.sites import Site, rewriting
from verif.ops.kit.arithmetic.faults import F32_KERNELS
from verif.ops.kit.arithmetic.steps import store

_RECTIFIERS = ("relu", "relu6")


def _activates_layer(site: Site) -> bool:
    layer = site.producer()
    is_real = site.output.dtype is site.case.dtype
    return layer is not None and layer.is_layer and family_of(site.op) == "unary" and is_real


def _residual(site: Site) -> tuple[Site, int] | None:
    """The sum before a rectifier, and the position at which that takes a layer's result."""
    total = site.producer()
    if site.op not in _RECTIFIERS or total is None or total.op != "add":
        return None
    sources = ((at, total.producer(at)) for at in range(2))
    return next(((total, at) for at, source in sources if source and source.is_layer), None)


def _rectified_first(site: Site, tensors: Arrays) -> Arrays:
    found = _residual(site)
    assert found is not None
    reals, position = found[0].reals(tensors), found[1]
    limit = 6 if site.op == "relu6" else np.inf
    return site.giving(np.clip(reals[position], 0, limit) + reals[1 - position])


def _has_other_padding(site: Site) -> bool:
    pad = site.producer()
    if not site.is_layer or pad is None or pad.op not in ("pad", "mirrorpad"):
        return False
    return pad.op == "mirrorpad" or len(pad.inputs) > 1 or pad.setting("mode") != "constant"


def _padded_with(site: Site, tensors: Arrays, real: float) -> Arrays:
    pad = site.producer()
    assert pad is not None
    data = tensors[pad.inputs[0]]
    amounts = [(0, 0)] * data.ndim
    for axis, pair in zip(
        pad.setting("axes") or range(data.ndim), pad.setting("pads"), strict=True
    ):
        amounts[axis] = pair
    if np.min(amounts) < 0:  # No window's padding crops.
        return site.run(tensors)
    filler = store(pad.output, np.asarray(real))
    return site.run(tensors, {0: np.pad(data, amounts, constant_values=filler)})


def _is_requantizing_fused(site: Site) -> bool:
    layer, source = site.producer(), site.case.operands[0]
    is_fused = layer is not None and layer.is_layer and site.op in _RECTIFIERS
    return is_fused and source.quantization != site.output.quantization


def _on_layers_scale(site: Site, tensors: Arrays) -> Arrays:
    source = site.case.operands[0]
    return nearest_values(site.case.but(outputs=(source,)), site.operands(tensors))


def _is_second_conversion(site: Site, *ops: str) -> bool:
    return site.op in ops and site.follows(*ops)


def _first_conversion_skipped(site: Site, tensors: Arrays) -> Arrays:
    first = site.producer()
    assert first is not None
    real = first.reals(tensors)[0]
    return site.giving(
        real if site.output.dtype.is_float or site.output.quantization else np.trunc(real)
    )


def _reduces_inner_axis(site: Site) -> bool:
    """A mean or a sum that is then combined with its own input, as in a normalization."""
    shape, axes = site.case.operands[0].shape, site.setting("axes")
    if site.op not in ("reduce_mean", "reduce_sum") or not axes or len(axes) > 1:
        return False
    is_last = axes[0] % len(shape) == len(shape) - 1
    return not is_last and shape[axes[0]] == shape[-1] and bool(site.dag.readers(site.results[0]))


def _along_last_axis(site: Site, tensors: Arrays) -> Arrays:
    exchanged = np.swapaxes(tensors[site.inputs[0]], site.setting("axes")[0], -1)
    return site.run(tensors, {0: np.ascontiguousarray(exchanged)})


def _is_power_in_chain(site: Site) -> bool:
    is_read = bool(site.dag.readers(site.results[0]))
    return site.op == "pow" and site.case.operands[1].constant and is_read


def _in_f16(site: Site, tensors: Arrays) -> Arrays:
    return [each.astype(np.float16).astype(np.float32) for each in site.run(tensors)]


def _is_inner_f32(site: Site) -> bool:
    is_f32 = all(spec.dtype is DType.F32 for spec in site.case.outputs)
    return is_f32 and rounds(site.case) and bool(site.dag.readers(site.results[0]))


FAULTS = [
    rewriting(
        "activation_dropped",
        "an activation is fused into the layer before it, and then left out",
        _activates_layer,
        lambda site, tensors: site.giving(site.reals(tensors)[0]),
        *IN_REALS,
    ),
    rewriting(
        "fused_relu6_unbounded",
        "a relu6 after a layer is fused as a relu",
        lambda site: site.op == "relu6" and _activates_layer(site),
        lambda site, tensors: site.giving(np.maximum(site.reals(tensors)[0], 0)),
        *IN_FLOATS,
    ),
    rewriting(
        "fused_on_layers_scale",
        "a rectifier that is fused into a layer keeps the layer's scale and zero point",
        _is_requantizing_fused,
        _on_layers_scale,
        *IN_QUANTIZED,
    ),
    rewriting(
        "activation_before_residual",
        "a rectifier after a residual sum is applied to the layer's result, before the sum",
        _residual,
        _rectified_first,
        *IN_REALS,
    ),
    rewriting(
        "padding_taken_for_zeros",
        "a pad before a layer becomes the layer's own padding, though it is not of zeros",
        _has_other_padding,
        lambda site, tensors: _padded_with(site, tensors, 0.0),
        *IN_REALS,
    ),
    rewriting(
        "zeros_taken_for_padding",
        "zeros that are padded before a max pool become its own padding, which never wins",
        lambda site: site.op.startswith("max_pool") and site.follows("pad"),
        lambda site, tensors: _padded_with(site, tensors, -1e4),
        *IN_REALS,
    ),
    rewriting(
        "lossy_cast_removed",
        "two casts in a row become one, though the first loses something",
        lambda site: _is_second_conversion(site, "cast"),
        _first_conversion_skipped,
        only_kernels(
            [DType.F32, DType.I32], "no cast from this type loses anything on the way back"
        ),
    ),
    rewriting(
        "saturation_removed",
        "two changes of quantization in a row become one, without the saturation of the first",
        lambda site: _is_second_conversion(site, "quantize", "dequantize", "rescale"),
        _first_conversion_skipped,
        *IN_QUANTIZED,
    ),
    rewriting(
        "normalized_axis_unchecked",
        "a written-out normalization is fused along the last axis, whichever it reduces",
        _reduces_inner_axis,
        _along_last_axis,
        *IN_FLOATS,
    ),
    rewriting(
        "exponent_unchecked",
        "a power within a written-out function is taken for a square",
        _is_power_in_chain,
        lambda site, tensors: site.giving(np.square(site.reals(tensors)[0])),
        *IN_FLOATS,
    ),
    rewriting(
        "intermediates_in_f16",
        "the tensors between nodes are kept in f16",
        _is_inner_f32,
        _in_f16,
        F32_KERNELS,
    ),
]
