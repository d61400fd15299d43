"""ONNX Runtime's CPU provider."""

import ctypes
import os

# Read once, when the library loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime as ort

from verif.core.case import Case, by_input_name
from verif.core.dtypes import Array, Arrays, DType
from verif.core.errors import NoKernel, Refusal

# The types that NumPy lacks, whose bytes are copied.
_COPIED = {
    f"tensor({t.element.onnx})".lower(): t.plain for t in DType if t.is_encoded or t.bits == 4
}


def run_optimized(model: bytes, case: Case, inputs: Arrays) -> list[Array]:
    """What applications get by default: the graph is folded and fused before it runs."""
    return _run(model, case, inputs, ort.SessionOptions())


def run_unoptimized(model: bytes, case: Case, inputs: Arrays) -> list[Array]:
    """The nodes as they are written."""
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return _run(model, case, inputs, options)


def _run(model: bytes, case: Case, inputs: Arrays, options: ort.SessionOptions) -> list[Array]:
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # An OrtValue borrows the array's memory, so the copies must outlive the run.
    copies = [np.array(values, order="C") for values in inputs]
    fed = [_to_value(spec.dtype, values) for spec, values in zip(case.inputs, copies, strict=True)]
    try:
        session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        results = []
        for feeds in case.in_turns(fed):
            results += session.run_with_ort_values(None, by_input_name(feeds))
    except Exception as error:  # Its error classes share no narrower base.
        raise (NoKernel if "NOT_IMPLEMENTED" in str(error) else Refusal)(error) from error
    return [_to_array(value) for value in results]


def _to_value(dtype: DType, values: Array) -> ort.OrtValue:
    if dtype.plain in _COPIED.values():
        from onnx import TensorProto  # Slow to import, and few cases need it.

        code = getattr(TensorProto, dtype.in_format("onnx"))
        value = ort.OrtValue.ortvalue_from_shape_and_type(values.shape, code)
        content = dtype.packed(values)
        ctypes.memmove(value.data_ptr(), content, len(content))
        return value
    return ort.OrtValue.ortvalue_from_numpy(values)


def _to_array(value: ort.OrtValue) -> Array:
    if (dtype := _COPIED.get(value.data_type())) is None:
        return np.array(value.numpy())
    content = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    return np.array(dtype.unpacked(content, value.shape()))
