"""OpenVINO's CPU plugin, computing in float32."""

# ruff: noqa: E402

import re
import sys
from functools import cache

# Importing openvino reports to its makers whenever it can import this package.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import numpy as np
import openvino as ov

from verif.core.case import Case, by_input_name
from verif.core.dtypes import Array, Arrays, DType
from verif.core.errors import NoKernel, Refusal

# The default precision is bf16 or f16 on processors that have them. Threads stay at their default:
# limited to one, OpenVINO loses the errors of dynamic shapes and then crashes on the next model.
# Pinning would put the threads of parallel workers on the same cores.
_CONFIG = {"INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
_UNSUPPORTED = re.compile(
    r"No conversion rule|not supported|unsupported|only support|Input element type must",
    re.IGNORECASE,
)
# Source locations and a dump of the node, which would push the reason out of a one-line report.
_PREAMBLE = re.compile(r"(?s).*(?:While validating [^\n]*':|Exception from \S+:)\s")
# The types that NumPy lacks. OpenVINO shows their bytes under other types' names.
_COPIED = {
    DType.BF16: ov.Type.bf16,
    DType.F8E4M3: ov.Type.f8e4m3,
    DType.F8E5M2: ov.Type.f8e5m2,
    DType.I4: ov.Type.i4,
    DType.U4: ov.Type.u4,
}


def run(model: bytes, case: Case, inputs: Arrays) -> list[Array]:
    fed = [_to_tensor(spec.dtype, values) for spec, values in zip(case.inputs, inputs, strict=True)]
    outputs: list[Array] = []
    try:
        compiled = _core().compile_model(_core().read_model(model), "CPU", _CONFIG)
        request = compiled.create_infer_request()
        for feeds in case.in_turns(fed):
            request.infer(by_input_name(feeds))
            outputs += map(_to_array, request.output_tensors)
    except RuntimeError as error:
        reason = _PREAMBLE.sub("", str(error))
        raise (NoKernel if _UNSUPPORTED.search(reason) else Refusal)(reason) from error
    return outputs


@cache
def _core() -> ov.Core:
    return ov.Core()


def _to_tensor(dtype: DType, values: Array) -> ov.Tensor:
    if dtype.plain not in _COPIED:
        return ov.Tensor(np.array(values, order="C"))
    tensor = ov.Tensor(_COPIED[dtype.plain], values.shape)
    tensor.data.reshape(-1).view(np.uint8)[:] = np.frombuffer(dtype.packed(values), np.uint8)
    return tensor


def _to_array(tensor: ov.Tensor) -> Array:
    values: Array = np.array(tensor.data)
    for dtype, own in _COPIED.items():
        if tensor.element_type == own:
            return np.array(dtype.unpacked(values.tobytes(), list(tensor.shape)))
    return values
