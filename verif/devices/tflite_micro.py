"""TensorFlow Lite Micro's interpreter, with its reference kernels."""

import re

import numpy as np
from tflite_micro import runtime

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.errors import NoKernel, Refusal
from verif.workers.transcript import standard_error

# Pages that stay untouched cost nothing. An arena this large also comes zeroed from the system,
# so an output that a kernel leaves unwritten never shows an earlier case's result.
_SPARE_BYTES = 64 << 20
# Room for the widest type, a form's intermediate tensors, and the kernels' scratch buffers.
_BYTES_PER_ELEMENT = 64
_UNSUPPORTED = re.compile(
    r"Didn't find op for builtin|(not |un)(currently |yet )?(supported|implemented)"
    r"|not support|only support|supports only|only .*support|requires float"
    r"|type (== kTfLite.* was not true|!= (kTfLite|expected_type))",
    re.IGNORECASE,
)
_SOURCE_FOLDER = re.compile(r"\S*tensorflow/lite/\S*/")


def run(model: bytes, case: Case, inputs: Arrays) -> list[Array]:
    if any(spec.dtype.bits == 4 for spec in (*case.inputs, *case.outputs)):
        raise NoKernel("the Python binding does not support an input or output of 4 bits")
    with standard_error() as printed:  # TFLM gives its reasons nowhere else.
        try:
            interpreter, outputs = _load(model, case), []
            for feeds in case.in_turns(inputs):
                outputs += _invoke(interpreter, case.invocation(), feeds)
        except RuntimeError as error:
            reason = _SOURCE_FOLDER.sub("", printed().strip()) or str(error)
            raise (NoKernel if _UNSUPPORTED.search(reason) else Refusal)(reason) from error
    return outputs


def _load(model: bytes, case: Case) -> runtime.Interpreter:
    graph = runtime.convert_bytearray_to_object(model).subgraphs[0]
    declared = [tuple(graph.tensors[slot].shape) for slot in graph.inputs]
    if declared * case.invocations != [spec.shape for spec in case.inputs]:
        raise NoKernel("TFLM cannot resize an input with a dynamic length")
    nodes = [node.case for node in case.dag.nodes] if case.dag else [case]
    elements = sum(node.elements for node in nodes)
    return runtime.Interpreter.from_bytes(
        model, arena_size=_SPARE_BYTES + _BYTES_PER_ELEMENT * elements
    )


def _invoke(interpreter: runtime.Interpreter, case: Case, inputs: Arrays) -> list[Array]:
    for index, (spec, values) in enumerate(zip(case.inputs, inputs, strict=True)):
        if values.size:  # The binding takes an empty tensor for a broken one.
            interpreter.set_input(spec.dtype.to_native(values), index)
    # The binding raises for only one of the statuses that mean failure.
    if status := interpreter.invoke():
        raise RuntimeError(f"the invocation failed with status {status}")
    return [np.array(interpreter.get_output(index)) for index in range(len(case.outputs))]
