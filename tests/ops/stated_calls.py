"""Calls with given values, stated as a cases file states them."""

from pathlib import Path

import numpy as np

from verif.core.dtypes import DType
from verif.generate.custom.entries import case_of_entry
from verif.ops import operator_named

_TYPES = {
    dtype.storage: dtype
    for dtype in map(DType, ["f32", "f16", "i8", "i16", "i32", "i64", "u8", "bool"])
}


def stated_case(op, *operands, **attributes):
    """Each operand is an array, whose type it keeps. The first has the call's type."""
    arrays = list(map(np.asarray, operands))
    inputs = [
        {"dtype": _TYPES[each.dtype], "shape": list(each.shape), "values": each.ravel().tolist()}
        for each in arrays
    ]
    entry = {"op": op, "dtype": inputs[0]["dtype"], "inputs": inputs, "attributes": attributes}
    return case_of_entry(entry, Path(), 0)


def answers_of(case, formats=("tf", "tflite", "onnx", "tosa")):
    """Each answer's outputs, by its name."""
    operator = operator_named(case.op)
    answers = operator.answers(case, operator.operand_values(case, 0), formats)
    return {answer.name: answer.outputs for answer in answers}


def results(op, *operands, **attributes):
    """The primary answer's values, as lists."""
    outputs = answers_of(stated_case(op, *operands, **attributes))["exact"]
    return [each.values.tolist() for each in outputs]
