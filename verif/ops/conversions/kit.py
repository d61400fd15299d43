"""What the conversions share: shapes and cases."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from verif.core.case import Case, case_id
from verif.core.dtypes import Array
from verif.core.formats import FORMATS
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.cases import with_unknown_batch
from verif.ops.kit.shapes import PAST_COUNTERS

_SHAPES: tuple[Shape, ...] = ((), (3, 37), (2, 3, 1, 2, 5), (300, 2), (2, 300), PAST_COUNTERS)


def conversion(
    op: str,
    source: TensorSpec,
    output: TensorSpec,
    tag: str,
    *words: str,
    data: str = "distinct",
    attributes: Mapping[str, Any] | None = None,
    meant_for: tuple[str, ...] = FORMATS,
) -> Case:
    name = case_id(op, source.shape, source.dtype, *words, "" if data == "distinct" else data)
    specs = (source,), (output,)
    return Case(name, op, source.dtype, *specs, attributes or {}, (tag,), data, meant_for=meant_for)


def shape_cases(case_for: Callable[[Shape], Case], only_tosa: bool = False) -> Iterator[Case]:
    """For the faults of `layout_faults`. TOSA has no empty tensor and no unknown length."""
    yield from map(case_for, _SHAPES)
    if only_tosa:
        return
    yield case_for((0, 3))
    case = case_for((3, 5))
    yield with_unknown_batch(case)


def with_neighbours(values: Array) -> Array:
    """Stored floats, each followed by the one just nearer to zero and the one just further."""
    bits = values.view(f"u{values.itemsize}").astype(np.int64)
    is_zero = bits % 2 ** (8 * values.itemsize - 1) == 0
    around = np.stack([bits, np.where(is_zero, bits, bits - 1), bits + 1], -1)
    return np.asarray(around.astype(f"u{values.itemsize}").view(values.dtype).ravel())
