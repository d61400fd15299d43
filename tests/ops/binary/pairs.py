"""Cases of a binary operator, made to measure."""

from pathlib import Path

import numpy as np

from tests.ops.support import primary
from verif.generate.custom.entries import case_of_entry


def case_from(op, dtype, *inputs, **rest):
    """As an entry of a cases file gives it."""
    return case_of_entry({"op": op, "dtype": dtype, "inputs": inputs} | rest, Path(), 1)


def case_for(op, dtype, *shapes, **attributes):
    return case_from(op, dtype, *({"shape": shape} for shape in shapes), attributes=attributes)


def on_scale(scale, **rest):
    return {"quantization": {"scale": scale}} | rest


def result(op, dtype, *operands, **attributes):
    return primary(case_for(op, dtype, *map(np.shape, operands), **attributes), *operands)[0]
