"""Cases of no real operator, with everything that a layout must be able to hold."""

import hashlib

import numpy as np

from verif.core.answer import Answer, Expected, Interval
from verif.core.attributes import Untyped
from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.rule import Rule
from verif.core.tensor import Quantization, TensorSpec, tensor
from verif.suite.case_file import case_files
from verif.suite.read import StoredCase

TEXTS = ('"); */ #error \\', "??/\n%s%n `define é", "", "long" * 1100)
ATTRIBUTES = {
    "flag": True,
    "none": (),
    "ends": (-(2**63), 2**63 - 1),
    "pads": ((1, 2), (3,)),
    "factors": (1, 0.1, 5e-324),
    "words": TEXTS,
}


def stored_case(root, case, operands, answers):
    files = case_files(case, operands, answers, {"onnx": b""}, {})
    (root / case.id).mkdir(parents=True)
    for name, content in files.items():
        (root / case.id / name).write_bytes(content)
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    return StoredCase(root, case.op, case.id, case.dtype, [], hashes, {"onnx": {}})


def answer(name, *outputs):
    return Answer(name, "a test", ("onnx",), outputs)


def mixed(root, case_id="mixed_2_qi8_a.b-c"):
    """Constants between inputs, per-channel quantization, a scalar, empty tensors and bool."""
    weights = TensorSpec(DType.QI8, (2, 1), Quantization((0.5, 0.25), (-1, 3), 0), constant=True)
    operands = (tensor(DType.QI8, (2,)), weights, tensor(DType.F32, (0, 3)), tensor(DType.F16, ()))
    outputs = (tensor(DType.I48, ()), tensor(DType.BOOL, (2,)), tensor(DType.F16, (0,)))
    case = Case(DType.QI8, operands, Untyped(ATTRIBUTES), outputs, id=case_id, op="mixed")
    values = [
        np.int8([-128, 127]),
        np.int8([[1], [-2]]),
        np.zeros((0, 3), "f4"),
        np.array(1.5, "f2"),
    ]
    flags, empty = np.array([True, False]), Expected(np.zeros(0, "f2"))
    bounded = Expected(np.array(-2), (Interval(np.array(-3), np.array(-1)),))
    answers = [
        answer("exact", bounded, Expected(flags), empty),
        answer("other", Expected(np.array(7)), Expected(~flags), empty),
    ]
    return stored_case(root, case, values, answers)


def landmarks(dtype):
    """The ends of the type and of each class of its values, in ascending order but for NaN."""
    if not dtype.is_float:
        limits = np.iinfo("u1" if dtype is DType.BOOL else dtype.storage)
        low, high = max(limits.min, int(dtype.lowest)), min(limits.max, int(dtype.highest))
        return np.array(sorted({low, max(low, -1), 0, 1, high}), dtype.storage)
    sizes = [0.0, dtype.smallest_normal, 1.0, dtype.highest, np.inf]
    return dtype.from_real([*(-size for size in sizes[::-1]), *sizes, np.nan])


def bounded(root, dtype):
    """An element for each pair of landmarks as limits. Every third has a second interval."""
    marks = landmarks(dtype)
    lower, upper = (marks[side] for side in np.triu_indices(marks.size))
    third, elsewhere = np.arange(lower.size) % 3 == 0, np.resize(marks, lower.size)
    expected = Expected(lower, (Interval(lower, upper),)).also(third, elsewhere, elsewhere)
    outputs = (tensor(dtype, lower.shape),)
    case = Case(dtype, (), outputs=outputs, id=f"bounded_1_{dtype}", op="bounded")
    answers = [answer("exact", expected), answer("other", Expected(elsewhere))]
    return stored_case(root, case, [], answers)


def refusal(root, advisory, demanded_by=("onnx",)):
    outputs = (tensor(DType.I8, (1,)),)
    case_id = f"refusing_1_i8_{advisory}"
    rule = Rule("no", demanded_by=demanded_by, advisory=advisory)
    case = Case(DType.I8, (), outputs=outputs, id=case_id, op="refusing", rule=rule)
    return stored_case(root, case, [], [])


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
