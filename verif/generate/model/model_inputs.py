"""The lengths of a model's inputs and, with `--inputs`, their values."""

import shlex
import zipfile
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from verif.core.dtypes import Array
from verif.core.errors import InputError, listing, one_line, require_known
from verif.core.model import MODEL_BYTES_LIMIT, UNKNOWN, Model, ModelTensor
from verif.core.tensor import Shape, shape_name
from verif.generate.custom.tensors import stored
from verif.generate.custom.validation import blaming
from verif.suite import npy


def read_sample(path: Path, model: Model) -> dict[ModelTensor, Array]:
    """By the inputs' names or, as `numpy.savez` calls unnamed arrays, by their order."""
    arrays, sample = _arrays(path), {}
    unnamed = [f"arr_{index}" for index in range(len(model.inputs))]
    names = unnamed if set(arrays) == set(unnamed) else [tensor.name for tensor in model.inputs]
    with blaming(str(path)):
        for name in arrays:
            require_known("input", name, names)
        for name, tensor in zip(names, model.inputs, strict=True):
            if name not in arrays:
                raise InputError(f"it has no array for the input {name!r}")
            if tensor.dtype:
                with blaming(name):
                    sample[tensor] = stored(arrays[name], tensor.dtype)
    return sample


def input_shapes(
    model: Model, stated: Iterable[tuple[str, Shape]], sample: Mapping[ModelTensor, Array]
) -> dict[ModelTensor, Shape]:
    by_name = {tensor.name: tensor for tensor in model.inputs}
    shapes = {tensor: values.shape for tensor, values in sample.items()}
    for name, shape in stated:
        require_known("input", name, by_name)
        if (earlier := shapes.setdefault(by_name[name], shape)) != shape:
            raise InputError(f"{name} cannot be both {shape_name(earlier)} and {shape_name(shape)}")
    for tensor, shape in shapes.items():
        if tensor.shape is not None and not fits(shape, tensor.shape):
            wanted = _pattern(tensor)
            raise InputError(f"the model's {tensor.name} is {wanted}, not {shape_name(shape)}")
    for tensor in model.inputs:
        if tensor not in shapes and (own := _own_shape(model, tensor)) is not None:
            shapes[tensor] = own
    if needed := [each for each in model.inputs if each not in shapes and not each.obstacle]:
        raise InputError(f"the model leaves lengths open: give {_options(needed)}")
    return shapes


def fits(shape: Shape, declared: Shape) -> bool:
    pairs = zip(shape, declared, strict=False)
    return len(shape) == len(declared) and all(known in (n, UNKNOWN) for n, known in pairs)


def _own_shape(model: Model, tensor: ModelTensor) -> Shape | None:
    """TFLite's converter leaves every batch open, and stores the one that its runtime assumes."""
    if tensor.has_known_shape:
        return tensor.shape
    is_only_batch = tensor.shape and UNKNOWN not in tensor.shape[1:]
    return model.stored_shapes.get(tensor) if is_only_batch else None


def _options(tensors: Collection[ModelTensor]) -> str:
    options = [f"--shape {shlex.quote(tensor.name)}={_pattern(tensor)}" for tensor in tensors]
    return f"{listing(options, separator=' ')}, with a number for each ?"


def _pattern(tensor: ModelTensor) -> str:
    return "?x?..." if tensor.shape is None else shape_name(tensor.shape).replace("-1", "?")


def _arrays(path: Path) -> dict[str, Array]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MODEL_BYTES_LIMIT:
                raise InputError(f"{path} unpacks past the limit of {MODEL_BYTES_LIMIT:,} bytes")
            members = {one_line(name): archive.read(name) for name in archive.namelist()}
    except InputError:
        raise
    except Exception as error:  # Each way to compress has its own kind.
        reason = getattr(error, "strerror", None) or one_line(error)
        raise InputError(f"cannot read {path} as a .npz file: {reason}") from error
    return {
        name.removesuffix(".npy"): npy.load(content, f"{name} in {path}")
        for name, content in members.items()
    }
