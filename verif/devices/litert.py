"""LiteRT's interpreter."""

import re

# LiteRT looks for NumPy's bfloat16 only once, so it must be there before the first model.
import ml_dtypes  # noqa: F401
import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.errors import NoKernel, Refusal

_UNSUPPORTED_TYPE = re.compile(
    r"Didn't find op for builtin|type.* (not |un)(currently |yet )?supported|unsupported.* type"
    r"|type is \w+, requires",
    re.IGNORECASE,
)


def run_reference(model: bytes, case: Case, inputs: Arrays) -> list[Array]:
    """The portable reference kernels."""
    return _run(model, case, inputs, OpResolverType.BUILTIN_REF)


def run_xnnpack(model: bytes, case: Case, inputs: Arrays) -> list[Array]:
    """What applications get by default: XNNPACK, and the optimized kernels for the rest."""
    return _run(model, case, inputs, OpResolverType.AUTO)


def _run(model: bytes, case: Case, inputs: Arrays, kernels: OpResolverType) -> list[Array]:
    try:
        interpreter = Interpreter(
            model_content=model, experimental_op_resolver_type=kernels, num_threads=1
        )
        slots = [detail["index"] for detail in interpreter.get_input_details()]
        for slot, spec in zip(slots, case.inputs, strict=True):
            if spec.dynamic:
                interpreter.resize_tensor_input(slot, spec.shape, strict=True)
        interpreter.allocate_tensors()
        for slot, spec, values in zip(slots, case.inputs, inputs, strict=True):
            interpreter.set_tensor(slot, spec.dtype.to_native(values))
        interpreter.invoke()
        # get_tensor takes an empty tensor for a broken one.
        return [
            interpreter.get_tensor(detail["index"])
            if detail["shape"].all()
            else np.empty(detail["shape"], detail["dtype"])
            for detail in interpreter.get_output_details()
        ]
    except (RuntimeError, ValueError) as error:
        raise (NoKernel if _UNSUPPORTED_TYPE.search(str(error)) else Refusal)(error) from error
