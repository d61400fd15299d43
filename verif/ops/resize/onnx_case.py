"""Making one case from ONNX's attributes, with an id that spells them out."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from verif.core.case import Case, case_id
from verif.core.dtypes import DType
from verif.core.tensor import Shape, shape_name, tensor
from verif.ops.resize.conventions import output_shape, plan_for

_FLOAT_LISTS = ("scales", "roi")


def onnx_case(
    dtype: DType, shape: Shape, *tags: str, data: str = "distinct", **attributes: Any
) -> Case:
    """An attribute that is None is omitted from the model."""
    given = {"opset": 19} | {name: value for name, value in attributes.items() if value is not None}
    words = [_word(name, given[name]) for name in _WORDS if name in given]
    for name in given.keys() & _FLOAT_LISTS:
        given[name] = tuple(np.array(given[name], np.float32).tolist())
    op = "resize3d" if len(shape) == 5 else "resize"
    return Case(
        id=case_id(op, shape, dtype, *words, "" if data == "distinct" else data),
        op=op,
        dtype=dtype,
        operands=(tensor(dtype, shape),),
        outputs=(tensor(dtype, output_shape(shape, plan_for(shape, given))),),
        attributes=given,
        tags=("onnx", *tags),
        data=data,
    )


def laid_out(layout: str, spatial: Sequence[Any], batch: Any, channels: Any) -> tuple[Any, ...]:
    """One value per axis, in the layout's order."""
    return (batch, channels, *spatial) if layout[1] == "C" else (batch, *spatial, channels)


def _numbers(values: Sequence[float]) -> str:
    return "x".join(f"{value:g}".replace("-", "m") for value in values)


_WORDS: dict[str, Any] = {
    "mode": str,
    "coordinate_transformation_mode": str,
    "nearest_mode": str,
    "cubic_coeff_a": lambda a: f"a{_numbers([a])}",
    "exclude_outside": "exclude{}".format,
    "antialias": "antialias{}".format,
    "scales": lambda scales: f"by{_numbers(scales)}",
    "sizes": lambda sizes: f"to{shape_name(sizes)}",
    "keep_aspect_ratio_policy": str,
    "axes": lambda axes: f"axes{_numbers(axes)}",
    "extrapolation_value": lambda value: f"fill{_numbers([value])}",
    "layout": str.lower,
    "opset": "opset{}".format,
}


def _word(name: str, value: Any) -> str:
    return str(_WORDS[name](value))
