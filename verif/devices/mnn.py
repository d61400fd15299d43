"""MNN: its ONNX converter, then its Module API on one CPU thread at full precision."""

# ruff: noqa: E402

import ctypes
import os
import re
import signal
import sys
import traceback
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn

# Importing this logger runs pip and reports to MNN's makers. MNN.tools would, so we call the
# native converter behind it.
sys.modules["MNN.tools.utils.log"] = None  # type: ignore[assignment]

import _tools
import numpy as np
from MNN import expr, nn

from verif.core.case import Case, by_input_name, output_name
from verif.core.dtypes import Array, Arrays, DType
from verif.core.errors import NoKernel, Refusal

_CONVERT = ["mnnconvert", "-f", "ONNX", "--modelFile", "model.onnx", "--MNNModel", "model.mnn"]
_CONVERT += ["--useGeluApproximation", "0"]
_CONFIG = {"backend": "CPU", "numThread": 1, "precision": "high"}
_LOG, _OUTPUTS = "printed.txt", "outputs.npz"
_REJECTED_STATUS = 65
_HELD = (
    (expr.float, np.float32),
    (expr.int, np.int32),
    (expr.int8, np.int8),
    (expr.uint8, np.uint8),
)
"""All that MNN computes in. It holds f16 as f32, and bool, i16 and i64 as i32."""
_UNSUPPORTED = re.compile(r"(not|n't|un) ?support|only support|not implement", re.IGNORECASE)
# What MNN prints for every model, and the time and source line before a message.
_CHATTER = re.compile(
    r"^(The device supports|CPU Group|Start to |inputTensors|outputTensors|Converted Success"
    r"|Don't has bizCode|MNN use high|.*ONNX Model (ir|opset) version|.*has empty input).*\n"
    r"|^\[[\d:]+\] \S*:\d+: ",
    re.MULTILINE,
)


class _Rejected(Exception):
    """The binding mostly returns nothing where it fails, and prints why."""


def run(model: bytes, case: Case, inputs: Arrays) -> list[Array]:
    """Each model gets a process, or one that corrupts the heap would make a later one fail."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        if not (child := os.fork()):
            _run_and_exit(model, case, inputs, folder)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        printed = _CHATTER.sub("", (folder / _LOG).read_text(errors="replace"))
        if status == 0:
            with np.load(folder / _OUTPUTS) as outputs:
                pairs = zip(outputs.values(), case.outputs, strict=False)
                return [_as_declared(values, spec.dtype) for values, spec in pairs]
    if status == _REJECTED_STATUS:
        reason = "; ".join(dict.fromkeys(filter(None, map(str.strip, printed.splitlines()))))
        raise (NoKernel if _UNSUPPORTED.search(reason) else Refusal)(reason)
    print(printed, end="", file=sys.stderr, flush=True)
    if status < 0:  # The crash is then told like that of any other runtime.
        signal.raise_signal(-status)
    raise RuntimeError(f"MNN's process ended with status {status}")


def _run_and_exit(model: bytes, case: Case, inputs: Arrays, folder: Path) -> NoReturn:
    status, last_words = 1, ""
    try:
        os.chdir(folder)  # The converter keeps a scratch file in the current folder.
        log = os.open(_LOG, os.O_WRONLY | os.O_CREAT)
        os.dup2(log, 1)
        os.dup2(log, 2)
        module, outputs = _load(model, case.invocation()), list[Array]()
        for feeds in case.in_turns(inputs):
            if not (results := module.onForward(_feeds(module, case, feeds))):
                raise _Rejected("MNN computed no output")
            outputs += map(_to_array, results)
        np.savez(_OUTPUTS, *outputs)
        status = 0
    except _Rejected as error:
        status, last_words = _REJECTED_STATUS, str(error)
    except Exception:
        last_words = traceback.format_exc()
    finally:
        ctypes.CDLL(None).fflush(None)  # MNN prints through C's buffer.
        os.write(2, f"\n{last_words}\n".encode())
        os._exit(status)


def _load(model: bytes, case: Case) -> nn.Module:
    Path("model.onnx").write_bytes(model)
    _tools.mnnconvert(_CONVERT)
    if not Path("model.mnn").exists():
        raise _Rejected("the converter wrote no model")
    names = [output_name(index) for index in range(len(case.outputs))]
    runtime = nn.create_runtime_manager((_CONFIG,))
    try:
        return nn.load_module_from_file("model.mnn", [], names, runtime_manager=runtime)
    except SystemError as error:  # The binding both sets an error and returns.
        raise _Rejected("the converted model does not load") from error


def _feeds(module: nn.Module, case: Case, inputs: Arrays) -> list[expr.Var]:
    """In the order, types and layouts that the converted model asks for."""
    for spec in (*case.inputs, *case.outputs):
        if spec.dtype.is_encoded or spec.dtype.bits == 4:
            raise _Rejected(f"the Python binding does not support {spec.dtype}")
    given = by_input_name(inputs)
    info = module.get_info()
    return [
        _to_variable(given[name], wanted)
        for name, wanted in zip(info["inputNames"], info["inputs"], strict=True)
    ]


def _to_variable(values: Array, wanted: expr.Var) -> expr.Var:
    held = values.astype(_storage(wanted), order="C")
    if not np.array_equal(held, values, equal_nan=True):
        raise _Rejected(f"MNN does not support {values.dtype} values past {held.dtype}")
    # The binding takes no array of int8, but bytes of any type.
    variable = expr.const(held.tobytes(), list(held.shape), expr.NCHW, wanted.dtype)
    is_packed = wanted.data_format == expr.NC4HW4
    return expr.convert(variable, expr.NC4HW4) if is_packed else variable


def _to_array(variable: expr.Var) -> Array:
    if not variable.valid:
        raise _Rejected("MNN gave an output no shape")
    if 0 in variable.shape:  # It has no memory to read.
        return np.empty(variable.shape, _storage(variable))
    if variable.data_format == expr.NC4HW4 and variable.ndim > 1:
        variable = expr.convert(variable, expr.NCHW)
    try:
        return np.array(variable.read())
    except (SystemError, TypeError) as error:
        raise _Rejected("MNN computed no values for an output") from error


def _storage(variable: expr.Var) -> type[np.generic]:
    return next(storage for dtype, storage in _HELD if variable.dtype == dtype)


def _as_declared(values: Array, dtype: DType) -> Array:
    """Narrowed from the type that MNN holds it in, or else converted if no value changes."""
    with np.errstate(all="ignore"):
        declared: Array = values.astype(dtype.storage)
    is_narrowing = (values.dtype == np.float32 and dtype is DType.F16) or (
        values.dtype == np.int32 and dtype in (DType.BOOL, DType.I16)
    )
    return declared if is_narrowing or np.array_equal(declared, values) else values
