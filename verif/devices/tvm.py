"""Apache TVM: Relax's ONNX frontend, its default pipeline, and LLVM for a generic processor."""

import os
import re

os.environ.setdefault("TVM_NUM_THREADS", "1")

import onnx
import tvm
from tvm.relax.frontend.onnx import from_onnx

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.errors import NoKernel, Refusal

# What TVM's own checks raise. Anything else, such as an IndexError in its frontend, is a crash.
_REJECTIONS = (AssertionError, RuntimeError, TypeError, ValueError)
_UNSUPPORTED = re.compile(r"not (yet )?supported|unsupported|only .* supported", re.IGNORECASE)
_ENCODED = {t.element.encoding.name: t.storage for t in DType if t.element.encoding}


def run(model: bytes, case: Case, inputs: Arrays) -> list[Array]:
    if any(spec.dtype.bits == 4 for spec in (*case.inputs, *case.outputs)):
        raise NoKernel("the Python binding does not support an input or output of 4 bits")
    fed = [
        tvm.runtime.tensor(spec.dtype.to_native(values))
        for spec, values in zip(case.inputs, inputs, strict=True)
    ]
    try:
        executable = tvm.compile(from_onnx(onnx.load_from_string(model)), target="llvm")
        main = tvm.relax.VirtualMachine(executable, tvm.cpu())["main"]
        results = [main(*feeds) for feeds in case.in_turns(fed)]
    except _REJECTIONS as error:
        if "bad_alloc" in str(error):  # No check caught the model: it asked for a negative length.
            raise MemoryError(error) from error
        is_gap = isinstance(error, NotImplementedError) or _UNSUPPORTED.search(str(error))
        raise (NoKernel if is_gap else Refusal)(error) from error
    turns = ([each] if isinstance(each, tvm.runtime.Tensor) else each for each in results)
    return [_to_array(tensor) for tensors in turns for tensor in tensors]


def _to_array(tensor: tvm.runtime.Tensor) -> Array:
    values: Array = tensor.numpy()
    return values.view(_ENCODED.get(str(tensor.dtype), values.dtype))
