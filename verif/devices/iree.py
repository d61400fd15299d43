"""IREE: its TOSA input pipeline, LLVM for a generic processor, and its synchronous CPU driver."""

import re
import subprocess
import sys

import numpy as np
from iree import runtime
from iree.compiler.tools.binaries import find_tool

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType, signless
from verif.core.errors import NoKernel, Refusal
from verif.devices.tosa_mlir import as_mlir, errors_in

_FLAGS = (
    "--iree-input-type=tosa",
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=generic",
    "--mlir-disable-threading",
    "--mlir-print-op-on-diagnostic=false",
)
_UNSUPPORTED = re.compile(
    r"failed to legalize|illegal operations still remain|unsupported|not supported|unimplemented",
    re.IGNORECASE,
)


def run(model: bytes, case: Case, inputs: Arrays) -> list[Array]:
    compiled = _compile(as_mlir(model))
    if any(spec.dtype.bits in (4, 48) for spec in (*case.inputs, *case.outputs)):
        raise NoKernel("the Python binding cannot pass tensors of 4 or 48 bits")
    fed = [
        np.array(signless(spec.dtype.to_native(values)), order="C")
        for spec, values in zip(case.inputs, inputs, strict=True)
    ]
    main = runtime.load_vm_flatbuffer(compiled, driver="local-sync").main
    outputs: list[Array] = []
    for feeds in case.in_turns(fed):
        results = main(*feeds)
        tensors = results if isinstance(results, tuple) else [results]
        outputs += [np.array(tensor.to_host()) for tensor in tensors]
    return [_stored(spec.dtype, values) for spec, values in zip(case.outputs, outputs, strict=True)]


def _compile(text: bytes) -> bytes:
    command = [find_tool("iree-compile"), *_FLAGS, "-"]
    done = subprocess.run(command, input=text, capture_output=True)
    if done.returncode < 0:
        sys.stderr.write(done.stderr.decode(errors="replace"))
        done.check_returncode()
    if done.returncode:
        reason = errors_in(done.stderr)
        raise (NoKernel if _UNSUPPORTED.search(reason) else Refusal)(reason)
    return done.stdout


def _stored(dtype: DType, values: Array) -> Array:
    """TOSA's integers are signless, and bf16 and fp8 are stored as their bits."""
    is_relabelled = dtype.storage.kind == "u" and values.itemsize == dtype.storage.itemsize
    return values.view(dtype.storage) if is_relabelled else values
