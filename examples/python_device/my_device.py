"""A device as a Python function. ONNX Runtime stands in for your own SDK.

In this folder: opverif run SUITE --device my_device:run --format onnx --device-file my_device.toml
"""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, InvalidGraph

from verif.run import Job, Refusal


def run(job: Job) -> list[np.ndarray]:
    feeds = {f"input_{index}": values for index, values in enumerate(job.inputs)}
    try:
        return onnxruntime.InferenceSession(job.model).run(None, feeds)
    except (Fail, InvalidArgument, InvalidGraph) as error:
        # Only the SDK's deliberate rejections. Any other exception is a crash.
        raise Refusal(error) from error
