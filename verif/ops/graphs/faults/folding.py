"""Constants that are wrongly folded: into a layer's weights, or into a result."""

import numpy as np

from verif.core.attributes import REQUIRED
from verif.core.dtypes import Array, Arrays
from verif.core.errors import Refusal
from verif.core.fault import only_formats
from verif.core.rule import IllegalCall
from verif.ops import operator_named
from verif.ops.graphs.evaluation import nearest_values
from verif.ops.graphs.faults.scopes import IN_FLOATS, IN_REALS
from verif.ops.graphs.faults.sites import Site, node_results, rewriting, zeros
from verif.ops.graphs.limits import in_float32
from verif.ops.kit.arithmetic.activation import activated, activation_of
from verif.ops.kit.arithmetic.faults import ZERO_POINT_TYPES
from verif.ops.kit.arithmetic.steps import load
from verif.ops.kit.faults import not_in_tosa
from verif.ops.kit.shapes import with_length, with_rank

_AFFINE = ("add", "sub", "mul", "div")


def _layer_before(site: Site, *ops: str, position: int = 0) -> Site | None:
    """The layer whose result this node takes at that position, beside constants alone."""
    if site.op not in ops:
        return None
    others = (spec for at, spec in enumerate(site.case.operands) if at != position)
    layer = site.producer(position)
    fits = layer and layer.is_layer and layer.output.shape == site.output.shape
    return layer if fits and all(spec.constant for spec in others) else None


def _channel_axis(layer: Site) -> int:
    is_first = str(layer.setting("layout")).startswith("NC")
    return 1 if is_first else len(layer.output.shape) - 1


def _varies_along_another_axis(site: Site) -> bool:
    if not (layer := _layer_before(site, *_AFFINE)):
        return False
    shape = with_rank(site.case.operands[1].shape, len(site.output.shape))
    return max(with_length(shape, _channel_axis(layer), 1)) > 1


def _along_channels(site: Site, tensors: Arrays) -> Arrays:
    layer, shape = site.producer(), site.output.shape
    assert layer is not None
    axis = _channel_axis(layer)
    per_channel = np.resize(
        tensors[site.inputs[1]], with_length((1,) * len(shape), axis, shape[axis])
    )
    case = site.case.with_operand(1, shape=per_channel.shape)
    return nearest_values(case, [tensors[site.inputs[0]], per_channel])


def _scales_biased_layer(site: Site) -> bool:
    layer = _layer_before(site, "mul")
    return layer is not None and len(layer.inputs) == 3 and activation_of(layer.case) == "none"


def _bias_unscaled(site: Site, tensors: Arrays) -> Arrays:
    layer = site.producer()
    assert layer is not None
    bias = load(layer.output, layer.run(tensors, {0: zeros(layer.case.operands[0])})[0])
    result, scale = site.reals(tensors)
    return site.giving((result - bias) * scale + bias)


def _follows_groups(site: Site) -> bool:
    layer = _layer_before(site, "mul", "batch_norm")
    if layer is None or (layer.setting("groups") or 1) == 1:
        return False
    return site.case.operands[1].size == site.output.shape[_channel_axis(layer)]


def _first_groups_scales(site: Site, tensors: Arrays) -> Arrays:
    layer, scales = site.producer(), tensors[site.inputs[1]]
    assert layer is not None
    first = scales.ravel()[: scales.size // layer.setting("groups")]
    return site.run(tensors, {1: np.resize(first, scales.shape)})


def _follows_activation(site: Site) -> bool:
    layer = _layer_before(site, *_AFFINE)
    return layer is not None and activation_of(layer.case) != "none"


def _before_activation(site: Site, tensors: Arrays) -> Arrays:
    layer = site.producer()
    assert layer is not None
    linear = _in_floats(layer, layer.reals(tensors), activation=None)
    return site.giving(activated(layer.case, _in_floats(site, [linear, site.reals(tensors)[1]])))


def _in_floats(site: Site, reals: Arrays, **attributes: object) -> Array:
    case = site.case.with_attributes(**attributes)
    case = in_float32(case) if site.output.quantization else case
    stored = [spec.dtype.from_real(real) for spec, real in zip(case.operands, reals, strict=True)]
    return load(case.outputs[0], nearest_values(case, stored)[0])


def _exchanged(site: Site, tensors: Arrays) -> Arrays:
    constant, result = site.reals(tensors)
    return site.giving(result - constant if site.op == "sub" else result / constant)


def _is_constant(site: Site) -> bool:
    return all(spec.constant for spec in site.case.operands)


def _changed_defaults(site: Site) -> dict[str, object]:
    attributes = site.case.attributes
    defaults = {name: field.default for name, field in attributes.fields().items()}
    stated = attributes.stated.items()
    return {
        name: defaults[name]
        for name, value in stated
        if defaults[name] not in (REQUIRED, None, value)
    }


def _with_defaults(site: Site, tensors: Arrays) -> Arrays:
    try:
        case = operator_named(site.op).case_of(site.case.with_attributes(**_changed_defaults(site)))
    except IllegalCall as error:
        raise Refusal(error) from error
    # Later nodes take the shapes that they were written for.
    pairs = zip(site.case.outputs, node_results(case, site.operands(tensors)), strict=True)
    return [np.resize(values, spec.shape) for spec, values in pairs]


def _without_zero_point(site: Site, tensors: Arrays) -> Arrays:
    spec = site.case.operands[0]
    moved = spec.dtype.from_real(spec.dtype.to_real(tensors[site.inputs[0]]) + spec.stored_zero)
    return site.run(tensors, {0: moved})


FAULTS = [
    rewriting(
        "folded_along_channels",
        "a constant after a layer is folded along the channels, whichever axis it varies along",
        _varies_along_another_axis,
        _along_channels,
        *IN_REALS,
    ),
    rewriting(
        "bias_not_scaled",
        "a scale after a layer is folded into its weights, and not into its bias",
        _scales_biased_layer,
        _bias_unscaled,
        *IN_REALS,
    ),
    rewriting(
        "folded_without_groups",
        "a scale after a grouped convolution is folded as if every group were the first",
        _follows_groups,
        _first_groups_scales,
        *IN_FLOATS,
        *not_in_tosa("groups"),
        report="https://github.com/alibaba/MNN/issues/2916",
    ),
    rewriting(
        "folded_past_activation",
        "a constant is folded into a layer, though that has a fused activation",
        _follows_activation,
        _before_activation,
        *IN_REALS,
    ),
    rewriting(
        "folded_operands_exchanged",
        "a constant less a layer's result, or divided by it, is folded as if it came second",
        lambda site: _layer_before(site, "sub", "div", position=1),
        _exchanged,
        *IN_REALS,
    ),
    rewriting(
        "folded_without_epsilon",
        "a batch norm is folded into a layer without its epsilon",
        lambda site: _layer_before(site, "batch_norm"),
        lambda site, tensors: nearest_values(
            site.case.with_attributes(epsilon=0.0), site.operands(tensors)
        ),
        *IN_FLOATS,
        only_formats(["tf", "onnx"], "the format has no batch norm"),
    ),
    rewriting(
        "folded_with_defaults",
        "a node whose inputs are all constant is computed with its attributes' defaults",
        lambda site: _is_constant(site) and _changed_defaults(site),
        _with_defaults,
    ),
    rewriting(
        "folded_without_zero_point",
        "a node whose inputs are all constant is computed without its input's zero point",
        lambda site: _is_constant(site) and site.case.operands[0].stored_zero,
        _without_zero_point,
        ZERO_POINT_TYPES,
    ),
]
