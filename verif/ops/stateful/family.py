"""What makes an operator of a layer: its checks, its one node and the words of its ids."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Literal, get_args

from verif.core.answer import Computation
from verif.core.call import Call
from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import DType
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec, shape_name
from verif.ops.kit.calls import attribute_word, data_word, dynamic_word
from verif.ops.kit.nodes.reading import Reading
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32
from verif.ops.stateful import values
from verif.ops.stateful.faults import layer_faults
from verif.ops.stateful.layer import Activation, Layer, is_hybrid, is_time_major

SHAPES_AGREE = Rule(
    "the shapes of the weights must fit the input and each other",
    ("tflite",),
    fault="shapes_unchecked",
    types=[F32],
)
_SCALES = ("state_scale", "cell_scale", "hidden_scale", "gate_scales")
_SHORT_NAMES = {
    "asymmetric_quantize_inputs": "asymmetric",
    "diagonal_recurrent": "diagonal",
    "layer_norm": "norm",
    "projection": "proj",
    "projection_bias": "projbias",
    "projection_clip": "projclip",
}
_ZERO_POINTS = ("state_zero_point", "hidden_zero_point")


def stateful(name: str, layer: Layer, **fields: Any) -> Operator:
    return Operator(
        name=name,
        operands=fields.pop("operands"),
        infer=fields.pop("infer"),
        forms=fields.pop("forms"),
        calls=fields.pop("calls"),
        keeps_state=True,
        reference=layer.reference,
        computation=Computation.APPROXIMATED,
        calibrate=lambda call: values.with_usual_scales(call, layer.names(call)),
        check_values=partial(values.check_floats, layer),
        fill=partial(values.fill, layer),
        words=words,
        rules=[SHAPES_AGREE],
        faults=layer_faults(layer),
    ).extended(**fields)


def constant(dtype: DType, *shape: int) -> TensorSpec:
    return TensorSpec(dtype, shape, constant=True)


def constants_of(call: Call, names: Sequence[str], rank: int) -> dict[str, TensorSpec]:
    """By name, once what holds for every layer is checked. `rank` is the input's."""
    x, *constants = call.operands
    count, listed = len(names) + 1, ", ".join(["input", *names])
    require(len(call.operands) == count, f"the number of inputs must be {count} ({listed})")
    require(len(x.shape) == rank, f"the input must have {rank} axes")
    require(all(spec.size for spec in call.operands), "no tensor may be empty")
    is_bound = not x.constant and all(spec.constant for spec in constants)
    require(is_bound, "the weights and biases must be constants, and the input must not")
    return dict(zip(names, constants, strict=True))


def require_form(name: str, spec: TensorSpec, shape: Shape, *types: DType) -> None:
    SHAPES_AGREE.require(spec.shape == shape)
    require(spec.dtype in types, f"the type of {name} must be {' or '.join(types)}")


def output_of(call: Call, units: int) -> list[TensorSpec]:
    x = call.operands[0]
    leading = x.shape[:-1]
    return [call.output((*leading, units), [axis for axis in x.dynamic if axis < len(leading)])]


def options(case: Case) -> dict[str, Any]:
    """The fields that every layer's options table has, and `timeMajor` for a sequence."""
    fields = {
        "fusedActivationFunction": get_args(Activation).index(case.attributes.activation),
        "asymmetricQuantizeInputs": case.attributes.asymmetric_quantize_inputs,
    }
    is_sequence = "time_major" in case.attributes.fields()
    return fields | ({"timeMajor": is_time_major(case)} if is_sequence else {})


def read_options(node: Reading) -> dict[str, Any]:
    """The inverse of `options`."""
    stated = {
        "activation": node.activation(),
        "asymmetric_quantize_inputs": node.flag("asymmetricQuantizeInputs") or None,
    }
    is_sequence = "time_major" in node.kind.fields()
    return stated | ({"time_major": node.flag("timeMajor")} if is_sequence else {})


def require_state(found: TensorSpec, implied: TensorSpec) -> None:
    """A call does not list its variables, so a node's must be those that the call implies."""
    is_alike = found.reshaped(implied.shape) == implied and found.size == implied.size
    require(is_alike, "a variable's type, size or scale does not follow from the other tensors")


def hybrid_version(case: Case, symmetric: int, asymmetric: int) -> int:
    """What TFLiteConverter stamps on a node in f32."""
    if not is_hybrid(case):
        return 1
    return asymmetric if case.attributes.asymmetric_quantize_inputs else symmetric


def words(call: Call) -> Iterator[str]:
    yield f"with{shape_name(call.operands[1].shape)}"
    yield "hybrid" * is_hybrid(call)
    stated: Mapping[str, Any] = call.attributes.stated
    for name in call.attributes.fields():
        if name in stated and name not in (*_SCALES, *_ZERO_POINTS):
            yield attribute_word(_SHORT_NAMES.get(name, name), stated[name])
    yield dynamic_word(call.operands[0].dynamic)
    yield data_word(call)


def micro_defect(
    name: str,
    reason: str,
    applies: Callable[[Case], bool],
    kind: Literal["bug", "unsafe", "gap"] = "bug",
) -> Defect:
    return Defect(name, "tflite-micro", "0.dev20261023182759", reason, applies, kind)
