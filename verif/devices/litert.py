"""LiteRT's interpreter."""

import re
from collections.abc import Sequence

# LiteRT looks for NumPy's bfloat16 only once, so it must be there before the first model.
import ml_dtypes  # noqa: F401
import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.errors import NoKernel, Refusal
from verif.core.tensor import TensorSpec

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
        outputs, allocated = [], None
        for specs, feeds in zip(case.in_turns(case.inputs), case.in_turns(inputs), strict=True):
            if specs != allocated:  # Allocating also resets the variables.
                _allocate(interpreter, allocated := specs)
            outputs += _invoke(interpreter, specs, feeds)
        return outputs
    except (RuntimeError, ValueError) as error:
        raise (NoKernel if _UNSUPPORTED_TYPE.search(str(error)) else Refusal)(error) from error


def _allocate(interpreter: Interpreter, specs: Sequence[TensorSpec]) -> None:
    for detail, spec in zip(interpreter.get_input_details(), specs, strict=True):
        if spec.dynamic:
            interpreter.resize_tensor_input(detail["index"], spec.shape, strict=True)
    interpreter.allocate_tensors()


def _invoke(interpreter: Interpreter, specs: Sequence[TensorSpec], feeds: Arrays) -> list[Array]:
    for detail, spec, values in zip(interpreter.get_input_details(), specs, feeds, strict=True):
        interpreter.set_tensor(detail["index"], spec.dtype.to_native(values))
    interpreter.invoke()
    # get_tensor takes an empty tensor for a broken one.
    return [
        interpreter.get_tensor(detail["index"])
        if detail["shape"].all()
        else np.empty(detail["shape"], detail["dtype"])
        for detail in interpreter.get_output_details()
    ]
