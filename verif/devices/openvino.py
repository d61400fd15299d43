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
    if dtype is not DType.BF16:
        return ov.Tensor(np.array(values, order="C"))
    tensor = ov.Tensor(ov.Type.bf16, values.shape)
    tensor.data.view(dtype.storage)[...] = values
    return tensor


def _to_array(tensor: ov.Tensor) -> Array:
    values: Array = np.array(tensor.data)
    # NumPy has no bf16, so OpenVINO labels those bits float16.
    return values.view(DType.BF16.storage) if tensor.element_type == ov.Type.bf16 else values
