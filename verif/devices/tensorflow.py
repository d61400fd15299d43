"""TensorFlow, through its C interface: the Python package's kernels without its start-up time."""

import ctypes
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_void_p
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from verif.core.case import Case, input_name, output_name
from verif.core.dtypes import Array, Arrays, DType
from verif.core.errors import InputError, NoKernel, Refusal
from verif.core.tf_messages import encoded
from verif.core.tf_settings import before_loading_tensorflow

_CALLING_THREAD = -1
_NO_OPTIMIZATION = -1  # OptimizerOptions.L0
# No GPU, one thread, and no rewriting, so the written nodes are what runs.
_CONFIG = encoded(
    "ConfigProto",
    device_count=[{"key": "GPU", "value": 0}],
    intra_op_parallelism_threads=1,
    inter_op_parallelism_threads=_CALLING_THREAD,
    graph_options={
        "optimizer_options": {"opt_level": _NO_OPTIMIZATION},
        "rewrite_options": {"disable_meta_optimizer": True},
    },
)
_UNIMPLEMENTED = 12
_STORAGE = {dtype.element.tf: dtype.storage for dtype in DType if dtype.element.tf}

_P = c_void_p
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "NewStatus": (_P,),
    "DeleteStatus": (None, _P),
    "GetCode": (c_int, _P),
    "Message": (c_char_p, _P),
    "NewGraph": (_P,),
    "DeleteGraph": (None, _P),
    "NewBufferFromString": (_P, c_char_p, c_size_t),
    "DeleteBuffer": (None, _P),
    "NewImportGraphDefOptions": (_P,),
    "DeleteImportGraphDefOptions": (None, _P),
    "GraphImportGraphDef": (None, _P, _P, _P, _P),
    "GraphOperationByName": (_P, _P, c_char_p),
    "NewSessionOptions": (_P,),
    "DeleteSessionOptions": (None, _P),
    "SetConfig": (None, _P, c_char_p, c_size_t, _P),
    "NewSession": (_P, _P, _P, _P),
    "DeleteSession": (None, _P, _P),
    "SessionRun": (None, _P, _P, _P, _P, c_int, _P, _P, c_int, _P, c_int, _P, _P),
    "AllocateTensor": (_P, c_int, _P, c_int, c_size_t),
    "DeleteTensor": (None, _P),
    "TensorData": (_P, _P),
    "TensorType": (c_int, _P),
    "NumDims": (c_int, _P),
    "Dim": (c_int64, _P, c_int),
}


class _Port(ctypes.Structure):
    _fields_ = (("operation", c_void_p), ("index", c_int))


def run(model: bytes, case: Case, inputs: Arrays) -> list[Array]:
    tf = _library()
    with ExitStack() as cleanup:

        def owned(handle: Any, delete: Any) -> Any:
            cleanup.callback(delete, handle)
            return handle

        graph = owned(tf.TF_NewGraph(), tf.TF_DeleteGraph)
        buffer = owned(tf.TF_NewBufferFromString(model, len(model)), tf.TF_DeleteBuffer)
        importing = owned(tf.TF_NewImportGraphDefOptions(), tf.TF_DeleteImportGraphDefOptions)
        options = owned(tf.TF_NewSessionOptions(), tf.TF_DeleteSessionOptions)
        with _status() as status:
            tf.TF_GraphImportGraphDef(graph, buffer, importing, status)
        with _status() as status:
            tf.TF_SetConfig(options, _CONFIG, len(_CONFIG), status)
        with _status() as status:
            session = tf.TF_NewSession(graph, options, status)
        cleanup.callback(tf.TF_DeleteSession, session, owned(tf.TF_NewStatus(), tf.TF_DeleteStatus))

        first = case.invocation()
        feeds = _ports(graph, [input_name(index) for index in range(len(first.inputs))])
        fetches = _ports(graph, [output_name(index) for index in range(len(first.outputs))])
        tensors = [
            owned(_to_tensor(spec.dtype, values), tf.TF_DeleteTensor)
            for spec, values in zip(case.inputs, inputs, strict=True)
        ]
        outputs = []
        for turn in case.in_turns(tensors):
            fed, fetched = (c_void_p * len(turn))(*turn), (c_void_p * len(fetches))()
            with _status() as status:
                tf.TF_SessionRun(
                    session, None, feeds, fed, len(fed), fetches, fetched, len(fetched),
                    None, 0, None, status,
                )  # fmt: skip
            outputs += [_to_array(owned(tensor, tf.TF_DeleteTensor)) for tensor in fetched]
        return outputs


@cache
def _library() -> ctypes.CDLL:
    before_loading_tensorflow()
    spec = find_spec("tensorflow")
    paths = (
        sorted(Path(spec.origin).parent.glob("libtensorflow_cc.*")) if spec and spec.origin else []
    )
    if not paths:
        raise InputError("the installed tensorflow package has no libtensorflow_cc library")
    library = ctypes.CDLL(str(paths[0]))
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, f"TF_{name}")
        function.restype, function.argtypes = result, arguments
    return library


@contextmanager
def _status() -> Iterator[int]:
    tf = _library()
    status = tf.TF_NewStatus()
    try:
        yield status
        code, message = tf.TF_GetCode(status), tf.TF_Message(status).decode(errors="replace")
    finally:
        tf.TF_DeleteStatus(status)
    if code == _UNIMPLEMENTED or "No OpKernel" in message:
        raise NoKernel(message)
    if code:
        raise Refusal(message)


def _ports(graph: int, names: list[str]) -> ctypes.Array[_Port]:
    ports = (_Port * len(names))()
    for port, name in zip(ports, names, strict=True):
        port.operation = _library().TF_GraphOperationByName(graph, name.encode())
        if not port.operation:
            raise InputError(f"the graph has no node named {name}")
    return ports


def _to_tensor(dtype: DType, values: Array) -> int:
    tf = _library()
    lengths = (c_int64 * values.ndim)(*values.shape)
    tensor: int = tf.TF_AllocateTensor(dtype.in_format("tf"), lengths, values.ndim, values.nbytes)
    ctypes.memmove(tf.TF_TensorData(tensor), values.tobytes(), values.nbytes)
    return tensor


def _to_array(tensor: int) -> Array:
    tf = _library()
    shape = [tf.TF_Dim(tensor, axis) for axis in range(tf.TF_NumDims(tensor))]
    values = np.empty(shape, _STORAGE[tf.TF_TensorType(tensor)])
    ctypes.memmove(values.ctypes.data, tf.TF_TensorData(tensor), values.nbytes)
    return values
