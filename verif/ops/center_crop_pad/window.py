"""From a window on a tensor to a case."""

from dataclasses import dataclass

import numpy as np

from verif.core.case import NONCANONICAL, RUNTIME_PARAMETERS, Case, case_id
from verif.core.data import PATTERNS, Stream
from verif.core.dtypes import Arrays, DType
from verif.core.tensor import Shape, TensorSpec, shape_name, tensor
from verif.ops.center_crop_pad.reference import output_shape, resolve_axes
from verif.ops.kit.calls import dynamic_word, numbers_word


@dataclass(frozen=True)
class Window:
    shape: Shape
    targets: Shape
    """The operator's `shape`: one length for each of `axes`."""
    axes: tuple[int, ...] | None = None
    shape_type: DType = DType.I64
    fed: bool = False
    """Whether the targets are a run-time input."""
    dynamic: tuple[int, ...] = ()


def window_case(window: Window, dtype: DType, *tags: str) -> Case:
    axes = resolve_axes(window.axes, len(window.shape))
    unknown = {*window.dynamic, *axes} if window.fed else {*window.dynamic} - {*axes}
    shape = output_shape(window.shape, axes, window.targets)
    if shape == window.shape and not (window.fed or window.dynamic):
        tags = (*tags, NONCANONICAL)  # A converter drops a node that changes nothing.
    return case_with_output(window, tensor(dtype, shape, dynamic=tuple(sorted(unknown))), tags)


def case_with_output(window: Window, output: TensorSpec, tags: tuple[str, ...]) -> Case:
    specs = [tensor(output.dtype, window.shape, dynamic=window.dynamic)]
    if window.fed:
        specs.append(tensor(window.shape_type, (len(window.targets),)))
    words = (
        f"to{shape_name(window.targets).replace('-', 'm')}",
        "" if window.axes is None else f"axes{numbers_word(window.axes)}",
        f"{'fed' if window.fed else 'constant'}_{window.shape_type}",
        dynamic_word(window.dynamic),
    )
    return Case(
        id=case_id("center_crop_pad", window.shape, output.dtype, *words),
        op="center_crop_pad",
        dtype=output.dtype,
        operands=tuple(specs),
        outputs=(output,),
        attributes={
            "shape": window.targets,
            "shape_type": window.shape_type.value,
            **({} if window.axes is None else {"axes": window.axes}),
            **({"fed": "shape"} if window.fed else {}),
        },
        tags=(
            *tags,
            *["fed", RUNTIME_PARAMETERS] * window.fed,
            *["dynamic"] * bool(window.dynamic),
        ),
    )


def operands(case: Case, stream: Stream) -> Arrays:
    data, *fed = case.operands
    targets = [
        np.array(case.attributes["shape"], spec.dtype.storage).reshape(spec.shape) for spec in fed
    ]
    return [PATTERNS[case.data](data, stream), *targets]
