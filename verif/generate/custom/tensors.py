"""One tensor of an entry: its spec, and any values that the user gives."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from verif.core.dag import Range
from verif.core.dtypes import Array, DType
from verif.core.errors import InputError
from verif.core.limits import read_to_limit
from verif.core.tensor import Quantization, Shape, TensorSpec, shape_name
from verif.ops.kit.operands import ELEMENT_LIMIT, require_within_limits
from verif.suite import npy
from verif.suite.schema import Document

_FILE_SIZE_LIMIT = 8 * ELEMENT_LIMIT + 4096


def values_by_invocation(stated: Document, folder: Path, count: int) -> Sequence[Array | None]:
    """With several invocations, a run-time input's values have a first axis for them."""
    if count == 1 or stated.get("constant"):
        return [_given_values(stated, folder)] * count
    if "later_shapes" in stated:
        return _one_after_another(stated, folder, count)
    shape = {"shape": [count, *stated["shape"]]} if "shape" in stated else {}
    if (values := _given_values(stated | shape, folder)) is None:
        return [None] * count
    if values.shape[:1] != (count,):
        raise InputError(f"its values need a first axis of {count}, for the invocations")
    return [np.asarray(each) for each in values]


def _one_after_another(stated: Document, folder: Path, count: int) -> Sequence[Array | None]:
    """Invocations of other lengths make no array together, so their values are one flat list."""
    if "shape" not in stated:
        raise InputError("later_shapes needs a shape beside it")
    first = shape_of(stated, None)
    shapes = [first, *later_shapes(stated, first, count)]
    sizes = list(map(math.prod, shapes))
    if (values := _given_values(stated | {"shape": [sum(sizes)]}, folder)) is None:
        return [None] * count
    return list(map(np.reshape, np.split(values, np.cumsum(sizes[:-1])), shapes))


def _given_values(stated: Document, folder: Path) -> Array | None:
    """In the stated shape, and in whatever type they came."""
    if "values" in stated and "file" in stated:
        raise InputError("give values or a file, not both")
    if "file" in stated:
        values = _loaded(folder / stated["file"])
    elif "values" in stated:
        values = _listed(stated["values"])
    else:
        return None
    shape = tuple(map(int, stated["shape"])) if "shape" in stated else values.shape
    require_within_limits([TensorSpec(DType.F32, shape)])
    is_flat = values.ndim <= 1 and values.size == math.prod(shape)
    if values.shape != shape and not is_flat:
        raise InputError(f"its values are {shape_name(values.shape)}, not {shape_name(shape)}")
    return values.reshape(shape)


def shape_of(stated: Document, given: Array | None) -> Shape:
    if given is None and "shape" not in stated:
        raise InputError("give a shape, values or a file")
    return tuple(map(int, stated["shape"])) if given is None else given.shape


def later_shapes(stated: Document, shape: Shape, count: int) -> list[Shape]:
    """Those of a graph's input in each invocation but the first."""
    shapes = [tuple(map(int, each)) for each in stated.get("later_shapes", [shape] * (count - 1))]
    if len(shapes) != count - 1:
        raise InputError(f"later_shapes needs {count - 1}: one for each invocation but the first")
    spec = spec_of({"dynamic": stated.get("dynamic", ())}, DType.F32, shape)
    if any(spec.reshaped(each).declared_shape != spec.declared_shape for each in shapes):
        raise InputError("later_shapes may differ from its shape only in dynamic axes")
    require_within_limits([spec.reshaped(each) for each in shapes])
    return shapes


def range_of(stated: Document, dtype: DType) -> Range | None:
    if "range" not in stated:
        return None
    if "values" in stated or "file" in stated:
        raise InputError("give a range or values, not both")
    low, high = ends = stated["range"]
    is_real = dtype.is_float or dtype.is_quantized or "quantization" in stated
    held_by = DType.F32 if is_real and not dtype.is_float else dtype
    largest = min(float(held_by.highest), 2**31) if not is_real else float(held_by.highest)
    least = max(float(held_by.lowest), -largest)
    if not least <= low <= high <= largest:
        raise InputError(f"its range must be [low, high], from {least:g} to {largest:.10g}")
    if not is_real and any(end != int(end) for end in ends):
        raise InputError(f"the range of {dtype} must be of integers")
    return float(low), float(high)


def spec_of(stated: Document, dtype: DType, shape: Shape) -> TensorSpec:
    """`dtype` is the type if none is stated."""
    dtype = DType(stated.get("dtype", dtype))
    dynamic = sorted({_axis(each, shape, "dynamic") for each in stated.get("dynamic", ())})
    is_constant = stated.get("constant", False)
    if is_constant and dynamic:
        raise InputError("a constant has no dynamic axis")
    quantization = None
    if "quantization" in stated:
        quantization = _quantization(stated["quantization"], dtype, shape)
    return TensorSpec(dtype, shape, quantization, tuple(dynamic), is_constant)


def stored(values: Array, dtype: DType) -> Array:
    """Reals are rounded to a float type. Nothing else may change."""
    kind = values.dtype.kind
    if values.size == 0 or (dtype.is_float and values.dtype.newbyteorder("<") == dtype.storage):
        return values.astype(dtype.storage)
    if dtype.is_float and kind in "iuf":
        rounded = dtype.from_real(values)
        if (np.isfinite(dtype.to_real(rounded)) != np.isfinite(values)).any():
            raise InputError(f"a value is too large for {dtype}")
        return rounded
    if kind not in ("b" if dtype is DType.BOOL else "iu"):
        wanted = "numbers" if dtype.is_float else "booleans" if dtype is DType.BOOL else "integers"
        which = ", as they are stored" * dtype.is_quantized
        raise InputError(f"the values of {dtype} must be {wanted}{which}")
    if not dtype.lowest <= int(values.min()) <= int(values.max()) <= dtype.highest:
        raise InputError(f"the values of {dtype} must lie from {dtype.lowest} to {dtype.highest}")
    return values.astype(dtype.storage)


def _loaded(path: Path) -> Array:
    content = read_to_limit(path, _FILE_SIZE_LIMIT)
    if len(content) > _FILE_SIZE_LIMIT:
        raise InputError(f"{path} is past the limit of {ELEMENT_LIMIT:,} elements")
    return npy.load(content, path)


def _listed(nested: object) -> Array:
    leaves = np.array(nested, object)
    kinds = {type(leaf) for leaf in leaves.ravel()}
    if not (kinds <= {int, float} or kinds == {bool}):
        raise InputError("values must be all numbers or all booleans, in lists of equal lengths")
    return np.array(nested)


def _axis(axis: int, shape: Shape, what: str) -> int:
    if not -len(shape) <= axis < len(shape):
        raise InputError(f"{what} names axis {axis} of a tensor with {len(shape)} axes")
    return int(axis) % len(shape)


def _quantization(stated: Document, dtype: DType, shape: Shape) -> Quantization:
    if (dtype.is_float and not dtype.is_fp8) or dtype is DType.BOOL:
        raise InputError(f"{dtype} has no quantization")
    scales = DType.F32.from_real(np.atleast_1d(stated["scale"]))
    if not (np.isfinite(scales) & (scales >= DType.F32.smallest_normal)).all():
        raise InputError("a scale must be positive, and a normal float32")
    zero_points = [int(each) for each in np.array(stated.get("zero_point", 0), object, ndmin=1)]
    if len(zero_points) not in (1, len(scales)):
        raise InputError("there must be one zero point, or one for each scale")
    if not dtype.lowest <= min(zero_points) <= max(zero_points) <= dtype.highest:
        raise InputError(f"a zero point of {dtype} must lie from {dtype.lowest} to {dtype.highest}")
    axis = _axis(stated["axis"], shape, "quantization") if "axis" in stated else None
    zero_points *= len(scales) // len(zero_points)
    block_size = int(stated["block_size"]) if "block_size" in stated else None
    quantization = Quantization(tuple(scales.tolist()), tuple(zero_points), axis, block_size)
    count = math.prod(quantization.parameter_shape(shape))
    if block_size and (axis is None or len(scales) != count):
        raise InputError("blocks need an axis, and a scale for each block")
    if len(scales) != count:
        raise InputError("there must be one scale, or an axis and a scale for each of its indices")
    return quantization
