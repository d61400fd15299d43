"""ONNX's own node tests, read from the installed package."""

from dataclasses import dataclass
from pathlib import Path

import onnx
from onnx import helper, numpy_helper

_DATA = Path(onnx.__file__).parent / "backend/test/data/node"


@dataclass
class NodeTest:
    name: str
    opset: int
    attributes: dict
    inputs: list
    """In the node's order, with None for an omitted input."""
    outputs: list


def node_tests(op_type, prefix, but=()):
    """The tests whose folder starts with `test_<prefix>` and whose model is that one operator.

    Those whose folder ends with one of `but` are left out.
    """
    found = []
    for folder in sorted(_DATA.glob(f"test_{prefix}*")):
        model = onnx.load(folder / "model.onnx")
        if [node.op_type for node in model.graph.node] != [op_type] or folder.name.endswith(but):
            continue
        (node,) = model.graph.node
        names = [value.name for value in model.graph.input]
        fed = dict(zip(names, _tensors(folder, "input"), strict=True))
        found.append(
            NodeTest(
                folder.name,
                model.opset_import[0].version,
                {attribute.name: _plain(attribute) for attribute in node.attribute},
                [fed.get(name) for name in node.input],
                _tensors(folder, "output"),
            )
        )
    assert found, f"the installed onnx has no node tests for {op_type}"
    return found


def _tensors(folder, kind):
    paths = sorted((folder / "test_data_set_0").glob(f"{kind}_*.pb"))
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def _plain(attribute):
    value = helper.get_attribute_value(attribute)
    if isinstance(value, bytes):
        return value.decode()
    return tuple(value) if isinstance(value, list) else value
