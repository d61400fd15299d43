"""tract, with the optimizations that it always makes. A panic aborts the process: a crash."""

import os
import re
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

# Otherwise RUST_BACKTRACE buries each reason under a stack trace, which is slow to make.
os.environ["RUST_LIB_BACKTRACE"] = "0"

import tract

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.errors import NoKernel, Refusal
from verif.core.tensor import TensorSpec

_UNSUPPORTED = re.compile(
    r"unimplemented|not implemented|unsupported|not support|only support|Unknown DatumType"
    r"|datum type error|datum_type ==|is not a number"
    r"|(as|be|is) (a )?const|input is variable|to be determined",
    re.IGNORECASE,
)
_CAUSE = re.compile(r"\n\nCaused by:\n +(?:0: )?|\n +\d+: ")


def run(model: bytes, case: Case, inputs: Arrays) -> list[Array]:
    try:
        results = [
            tensor
            for runnable, feeds in zip(_runnables(model, case), case.in_turns(inputs), strict=True)
            for tensor in runnable.run(feeds)
        ]
    except tract.TractError as error:
        # The root cause comes last in tract's message, where a one-line report would cut it off.
        reason = "; ".join(reversed(_CAUSE.split(str(error))))
        raise (NoKernel if _UNSUPPORTED.search(reason) else Refusal)(reason) from error
    return [_to_array(tensor) for tensor in results]


def _runnables(model: bytes, case: Case) -> list[tract.Runnable]:
    """One for each invocation. They are the same unless tract must be told other lengths."""
    try:
        return [_load(model).into_model().into_runnable()] * case.invocations
    except tract.TractError:
        if not any(spec.dynamic for spec in (*case.inputs, *case.outputs)):
            raise
    compiled = cache(partial(_with_lengths, model))
    return [compiled(*specs) for specs in case.in_turns(case.inputs)]


def _with_lengths(model: bytes, *specs: TensorSpec) -> tract.Runnable:
    """Where tract cannot reason about symbolic lengths, it asks the application to state them."""
    loaded = _load(model)
    for index, spec in enumerate(specs):
        element_type = str(loaded.input_fact(index)).rpartition(",")[2]
        loaded.set_input_fact(index, ",".join([*map(str, spec.shape), element_type]))
    for index in range(loaded.output_count()):
        loaded.set_output_fact(index, None)
    return loaded.into_model().into_runnable()


def _load(model: bytes) -> tract.InferenceModel:
    with TemporaryDirectory() as folder:  # The binding loads only files.
        path = Path(folder) / "model.onnx"
        path.write_bytes(model)
        return tract.onnx().load(path)


def _to_array(tensor: tract.Tensor) -> Array:
    try:
        tensor.datum_type()
    except tract.TractError as error:
        if "TDim" not in str(error):
            raise NoKernel(f"the Python binding cannot return this output: {error}") from error
        # tract holds some of ONNX's int64 in its own type for lengths.
        tensor = tensor.convert_to(tract.DatumType.I64)
    values: Array = tensor.to_numpy()
    return values
