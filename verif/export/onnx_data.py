"""ONNX's test data layout: a model, its tensors as TensorProto files, and a tolerance."""

from collections.abc import Iterable

import numpy as np

from verif.core.answer import Answer
from verif.core.case import Case, input_name, output_name
from verif.core.dtypes import Array, DType
from verif.export.layout import Exported, Layout, LeftOut, in_folder, json_file
from verif.export.tolerance import SEVERAL_RESULTS, Tolerance, reach, tightest
from verif.formats.onnx_model import tensor_proto
from verif.suite.read import StoredCase

_NOTES = {
    "defect": "ONNX Runtime has a known defect here",
    "tolerated": "ONNX Runtime's result is only tolerated",
    "disagrees": "ONNX Runtime contradicts the case",
    "crashed": "ONNX Runtime crashed",
    "no_kernel": "ONNX Runtime has no kernel for the model",
}


def _export_case(stored: StoredCase, formats: tuple[str, ...]) -> Exported:
    case = stored.case
    if case.expects_refusal:
        raise LeftOut("the layout cannot expect a refusal")
    answers = [stored.answer(name) for name in stored.answer_names("onnx")]
    files = {"model.onnx": stored.model("onnx"), "data.json": _tolerance_file(case, answers)}
    for naming, specs, arrays in (
        (input_name, case.inputs, case.feeds(stored.operands())),
        (output_name, case.outputs, [expected.values for expected in answers[0].outputs]),
    ):
        for turn, pairs in enumerate(case.in_turns(list(zip(specs, arrays, strict=True)))):
            for index, (spec, values) in enumerate(pairs):
                tensor = tensor_proto(naming(index), spec.dtype, values)
                files[f"test_data_set_{turn}/{tensor.name}.pb"] = tensor.SerializeToString()
    note = _NOTES.get(stored.witnesses["onnx"]["status"])
    return Exported(in_folder(f"test_{case.id}", files), [note] if note else [])


def _tolerance_file(case: Case, answers: list[Answer]) -> bytes:
    """A tolerance around the first answer that lets through all that any answer accepts."""
    centres, needs, spacings, floor = [], [], [], 0.0
    for index, spec in enumerate(case.outputs):
        dtype, outputs = spec.dtype, [answer.outputs[index] for answer in answers]
        centres.append(dtype.to_real(outputs[0].values))
        needs.append(reach(centres[-1], outputs, dtype))
        spacings.append(dtype.spacing(centres[-1]))
        if dtype.is_float and any(each.intervals for each in outputs):
            floor = max(floor, dtype.smallest_normal)  # For results flushed to zero.
    centre = _joined(centres)
    absolute, relative = tightest(centre, _joined(needs), np.abs(centre), _joined(spacings))
    tolerance = Tolerance(absolute + floor, relative)
    for answer in answers:
        for spec, values, output in zip(case.outputs, centres, answer.outputs, strict=True):
            limits = [limit for interval in output.accepted for limit in interval]
            if not all(_passes(limit, values, spec.dtype, tolerance) for limit in limits):
                raise LeftOut(SEVERAL_RESULTS)
    return json_file({"atol": tolerance.absolute, "rtol": tolerance.relative})


def _passes(stored: Array, centre: Array, dtype: DType, tolerance: Tolerance) -> bool:
    values = dtype.to_real(stored)
    return np.allclose(values, centre, tolerance.relative, tolerance.absolute, equal_nan=True)


def _joined(arrays: Iterable[Array]) -> Array:
    return np.concatenate([np.ravel(values) for values in arrays])


LAYOUT = Layout(_export_case, formats=("onnx",))
