"""What ONNX's operators on signals share: complex numbers as pairs, and optional inputs."""

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.graph import Value
from verif.ops.fourier.sums import complex_of
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import BF16, F16, F32

TYPES = (F32, F16, BF16)


def from_pairs(values: Array) -> Array:
    """The last axis holds a real part, and perhaps an imaginary one."""
    return complex_of(*np.moveaxis(values, -1, 0))


def to_pairs(numbers: Array) -> Array:
    return np.stack([numbers.real, numbers.imag], axis=-1)


def integer(write: Writer, name: str) -> Value | None:
    """The scalar input for an attribute, or None if the call does not state it."""
    stated = write.attributes.stated.get(name)
    return None if stated is None else write.run_time.get(name) or write.integers(stated)


def flag(case: Case, name: str) -> int | None:
    stated = case.attributes.stated.get(name)
    return None if stated is None else int(stated)
