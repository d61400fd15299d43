"""The fields of TensorFlow's protocol buffers that we write.

Its own classes come with its whole Python package, which takes longer to import than most suites
take to generate. They also pack lists and leave out zeros, which released models do not.
"""

from functools import cache
from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory


class Field(NamedTuple):
    number: int
    type: str
    """A scalar type, or another of the messages. An enumeration is an int32."""
    repeated: bool = False


# A map is a repeated entry, so that it keeps its order.
MESSAGES = {
    "GraphDef": {
        "node": Field(1, "NodeDef", repeated=True),
        "library": Field(2, "FunctionDefLibrary"),
        "versions": Field(4, "VersionDef"),
    },
    "FunctionDefLibrary": {"function": Field(1, "FunctionDef", repeated=True)},
    "FunctionDef": {
        "signature": Field(1, "OpDef"),
        "node_def": Field(3, "NodeDef", repeated=True),
        "ret": Field(4, "RetEntry", repeated=True),
    },
    "RetEntry": {"key": Field(1, "string"), "value": Field(2, "string")},
    "OpDef": {
        "name": Field(1, "string"),
        "input_arg": Field(2, "ArgDef", repeated=True),
        "output_arg": Field(3, "ArgDef", repeated=True),
        "is_stateful": Field(17, "bool"),
    },
    "ArgDef": {"name": Field(1, "string"), "type": Field(3, "int32")},
    "VersionDef": {"producer": Field(1, "int32")},
    "NodeDef": {
        "name": Field(1, "string"),
        "op": Field(2, "string"),
        "input": Field(3, "string", repeated=True),
        "attr": Field(5, "AttrEntry", repeated=True),
    },
    "AttrEntry": {"key": Field(1, "string"), "value": Field(2, "AttrValue")},
    "AttrValue": {
        "list": Field(1, "ListValue"),
        "s": Field(2, "bytes"),
        "i": Field(3, "int64"),
        "f": Field(4, "float"),
        "b": Field(5, "bool"),
        "type": Field(6, "int32"),
        "shape": Field(7, "TensorShapeProto"),
        "tensor": Field(8, "TensorProto"),
        "func": Field(10, "NameAttrList"),
    },
    "NameAttrList": {"name": Field(1, "string")},
    "ListValue": {
        "i": Field(3, "int64", repeated=True),
        "type": Field(6, "int32", repeated=True),
        "shape": Field(7, "TensorShapeProto", repeated=True),
    },
    "TensorShapeProto": {"dim": Field(2, "Dim", repeated=True)},
    "Dim": {"size": Field(1, "int64")},
    "TensorProto": {
        "dtype": Field(1, "int32"),
        "tensor_shape": Field(2, "TensorShapeProto"),
        "tensor_content": Field(4, "bytes"),
    },
    "ConfigProto": {
        "device_count": Field(1, "DeviceCountEntry", repeated=True),
        "intra_op_parallelism_threads": Field(2, "int32"),
        "inter_op_parallelism_threads": Field(5, "int32"),
        "graph_options": Field(10, "GraphOptions"),
    },
    "DeviceCountEntry": {"key": Field(1, "string"), "value": Field(2, "int32")},
    "GraphOptions": {
        "optimizer_options": Field(3, "OptimizerOptions"),
        "rewrite_options": Field(10, "RewriterConfig"),
    },
    "OptimizerOptions": {"opt_level": Field(3, "int32")},
    "RewriterConfig": {"disable_meta_optimizer": Field(19, "bool")},
}


def encoded(message: str, **fields: Any) -> bytes:
    """A message's bytes. A field that is itself a message is given as a dictionary."""
    message_class = message_factory.GetMessageClass(_pool().FindMessageTypeByName(message))
    return bytes(message_class(**fields).SerializeToString())


@cache
def _pool() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="tensorflow.proto", syntax="proto2")
    for message, fields in MESSAGES.items():
        described = [_described(name, field) for name, field in fields.items()]
        file.message_type.add(name=message, field=described)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool


def _described(name: str, field: Field) -> dict[str, Any]:
    label = "LABEL_REPEATED" if field.repeated else "LABEL_OPTIONAL"
    common = {"name": name, "number": field.number, "label": label}
    if field.type in MESSAGES:
        return common | {"type": "TYPE_MESSAGE", "type_name": field.type}
    return common | {"type": f"TYPE_{field.type.upper()}"}
