"""Calls as a user states them."""

import json
from pathlib import Path

import numpy as np

from verif.generate.custom.entries import case_of_entry
from verif.ops import operator_named


def stated(op, dtype, *inputs, output=None, **attributes):
    """An input is a shape or its table. `output` is the output's quantization."""
    entry = {
        "op": op,
        "dtype": dtype,
        "inputs": [each if isinstance(each, dict) else {"shape": each} for each in inputs],
        "attributes": attributes,
        "outputs": [{"quantization": output} if output else {}],
    }
    for each in entry["inputs"][1:] if op != "matmul" else ():
        each.setdefault("constant", True)
    return case_of_entry(json.loads(json.dumps(entry)), Path(), 1)


def scaled(shape, scale, **quantization):
    return {"shape": shape, "quantization": {"scale": scale, **quantization}}


def fault_output(name, case, *operands):
    (fault,) = (each for each in operator_named(case.op).catalogue if each.name == name)
    stored = [
        np.asarray(values, spec.dtype.storage).reshape(spec.shape)
        for spec, values in zip(case.operands, operands, strict=True)
    ]
    return fault.outcome(case, stored)[0].ravel().tolist()
