"""From a way to cut a tensor to a case."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from verif.core.case import RUNTIME_PARAMETERS, Case, case_id
from verif.core.data import PATTERNS, Stream
from verif.core.dtypes import Arrays, DType
from verif.core.tensor import Shape, TensorSpec, tensor
from verif.ops.kit.cases import dynamic_word, numbers_word
from verif.ops.kit.shapes import with_length
from verif.ops.split.reference import INFERRED, part_lengths, resolve_axis


@dataclass(frozen=True)
class Cut:
    """A valid cut has exactly one of `count`, `sizes` and `indices`."""

    shape: Shape
    axis: int | None = None
    count: int | None = None
    sizes: tuple[int, ...] | None = None
    indices: tuple[int, ...] | None = None
    opset: int = 18
    fed: str | None = None
    """The parameter that is a run-time input: sizes, indices or axis."""
    fed_type: DType = DType.I32
    dynamic: tuple[int, ...] = ()

    @property
    def attributes(self) -> dict[str, Any]:
        names = ("axis", "count", "sizes", "indices", "opset", "fed")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}


def split_case(cut: Cut, dtype: DType, *tags: str) -> Case:
    axis = resolve_axis(cut.axis, len(cut.shape))
    outputs = [
        tensor(
            dtype,
            with_length(cut.shape, axis, length),
            dynamic=_unknown_axes(cut, axis, part),
        )
        for part, length in enumerate(part_lengths(cut.shape[axis], cut.attributes))
    ]
    return case_with_outputs(cut, dtype, outputs, tags)


def case_with_outputs(
    cut: Cut, dtype: DType, outputs: list[TensorSpec], tags: tuple[str, ...]
) -> Case:
    specs = [tensor(dtype, cut.shape, dynamic=cut.dynamic)]
    if cut.fed:
        specs.append(tensor(cut.fed_type, np.shape(cut.attributes[cut.fed])))
    words = [
        f"{name}{numbers_word(np.ravel(cut.attributes[name]))}"
        for name in ("axis", "count", "sizes", "indices", "opset")
        if name in cut.attributes
    ]
    words += [f"fed_{cut.fed}_{cut.fed_type}" if cut.fed else "", dynamic_word(cut.dynamic)]
    return Case(
        id=case_id("split", cut.shape, dtype, *words),
        op="split",
        dtype=dtype,
        operands=tuple(specs),
        outputs=tuple(outputs),
        attributes=cut.attributes,
        tags=(
            *tags,
            *["fed", RUNTIME_PARAMETERS] * bool(cut.fed),
            *["dynamic"] * bool(cut.dynamic),
        ),
    )


def operands(case: Case, stream: Stream) -> Arrays:
    data, *fed = case.operands
    parameters = [
        np.array(case.attributes[case.attributes["fed"]], spec.dtype.storage) for spec in fed
    ]
    return [PATTERNS[case.data](data, stream), *parameters]


def _unknown_axes(cut: Cut, axis: int, part: int) -> tuple[int, ...]:
    """The axes of one part whose length a model cannot state."""
    if cut.fed == "axis":
        return tuple(range(len(cut.shape)))
    if cut.sizes is not None:
        follows_input = cut.sizes[part] == INFERRED
    else:
        follows_input = cut.indices is None or part == len(cut.indices)
    unknown = cut.fed or (follows_input and axis in cut.dynamic)
    return tuple(sorted({*cut.dynamic, axis} if unknown else {*cut.dynamic} - {axis}))
