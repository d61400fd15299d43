"""The cases for a model, and the account of which nodes they cover."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from verif.core.case import Case
from verif.core.errors import InputError, one_line
from verif.core.model import ACTIVATION_BYTES_LIMIT, Allowance, Model, ModelNode, require_count
from verif.core.origin import Origin
from verif.core.rule import IllegalCall
from verif.core.tensor import Shape
from verif.generate.custom.entries import hashed_id
from verif.generate.custom.validation import blaming
from verif.generate.model.excerpt import excerpt
from verif.generate.model.groups import Values
from verif.generate.model.layer import Layer, read_layer, require_expressible
from verif.generate.model.model_file import open_model
from verif.generate.model.model_inputs import input_shapes, read_sample
from verif.generate.model.seeded import with_seeded_inputs
from verif.generate.model.synthetic import synthetic_values
from verif.generate.model.walk import Walk, bytes_of
from verif.suite.source_model import LeftOutNode, SourceModel

_INVOCATIONS = 4
"""Of a layer that keeps state, when its inputs are seeded."""


@dataclass(frozen=True)
class ModelRequest:
    path: Path
    seed: int
    shapes: Sequence[tuple[str, Shape]] = ()
    sample: Path | None = None
    has_synthetic_weights: bool = False


def model_cases(request: ModelRequest) -> tuple[list[Case], SourceModel]:
    return cases_of(request, *walked(request))


def cases_of(
    request: ModelRequest, model: Model, walk: Walk, layers: Sequence[Layer]
) -> tuple[list[Case], SourceModel]:
    left_out = dict(walk.left_out)

    def nodes_of(layer: Layer) -> list[ModelNode]:
        return [node for node in layer.group.nodes if node not in walk.folded]

    unfilled: dict[str, Case] = {}
    equal_layers = defaultdict[str, list[Layer]](list)
    for layer in layers:
        try:
            case = _named_case(request, model, layer, walk.values)
        except IllegalCall as error:
            left_out |= dict.fromkeys(nodes_of(layer), str(error))
            continue
        unfilled.setdefault(case.id, case)
        equal_layers[case.id].append(layer)
    with blaming(str(request.path)):
        size = sum(bytes_of(case.inputs) for case in unfilled.values())
        require_count(size, ACTIVATION_BYTES_LIMIT, "bytes of activations")

    cases, seeded = [], 0
    covered: set[ModelNode] = set()
    for case_id, equal in equal_layers.items():
        nodes = [node for layer in equal for node in nodes_of(layer)]
        try:
            case = _filled(equal[0], unfilled[case_id], model.format, request.seed)
        except IllegalCall as error:
            left_out |= dict.fromkeys(nodes, str(error))
            continue
        cores = {layer.group.core for layer in equal}
        origins = {_origin(request, n)._replace(is_attached=n not in cores) for n in nodes}
        cases.append(case.but(origins=tuple(sorted(origins))))
        covered.update(nodes)
        seeded += sum(not layer.case.has_all_values for layer in equal)

    in_order = sorted(left_out, key=lambda node: node.origin.position)
    return cases, SourceModel(
        name=None if request.has_synthetic_weights else one_line(request.path.name),
        format=model.format,
        has_real_weights=not request.has_synthetic_weights,
        covered=len(covered - left_out.keys()),
        left_out=tuple(LeftOutNode(_origin(request, n), one_line(left_out[n])) for n in in_order),
        past_the_sample=seeded if request.sample else None,
    )


def walked(request: ModelRequest) -> tuple[Model, Walk, list[Layer]]:
    if request.sample and request.has_synthetic_weights:
        raise InputError(
            "--inputs cannot go with --synthetic-weights: a layer's inputs show weights"
        )
    allowance = Allowance()
    model = open_model(request.path, allowance)
    sample = read_sample(request.sample, model) if request.sample else {}
    with blaming(str(request.path)):
        walk = Walk(model, input_shapes(model, request.shapes, sample), sample, allowance)
        return model, walk, walk.layers()


def _named_case(request: ModelRequest, model: Model, layer: Layer, values: Values) -> Case:
    """Equal layers get one id, since it holds a hash of their nodes and all that is given."""
    if request.has_synthetic_weights:
        own = (x for node in layer.group.nodes for x in (*node.inputs, *node.intermediates) if x)
        real = {tensor: values[tensor] for tensor in own if tensor in values}
        values = real | synthetic_values(layer, values, request.seed)
        layer = read_layer(model, layer.group, values, {})
    case, own_model = layer.case, excerpt(model, layer, values)
    if layer.operator.keeps_state and not case.has_all_values:
        case = layer.operator.case_of(case.invoked(_INVOCATIONS))
    hashed = case.tagged(hashlib.sha256(own_model).hexdigest())
    return case.but(id=hashed_id(case, hashed), models={model.format: own_model})


def _filled(layer: Layer, case: Case, format_name: str, seed: int) -> Case:
    if not case.has_all_values:
        case = with_seeded_inputs(layer.operator, case, seed)
    require_expressible(layer.operator, case, format_name)  # Values can be an obstacle too.
    return case


def _origin(request: ModelRequest, node: ModelNode) -> Origin:
    if not request.has_synthetic_weights:
        return node.origin
    return Origin(node.origin.position, "custom" if node.custom else node.op)
