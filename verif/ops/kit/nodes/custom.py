"""Nodes of operators that a format does not define."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from verif.core.call import Call
from verif.core.case import Case, input_name, output_name
from verif.core.dtypes import DType
from verif.core.graph import Custom, Value
from verif.ops.kit.nodes.forms import Form, tosa_limits
from verif.ops.kit.nodes.plain_reader import plain_reader
from verif.ops.kit.nodes.reading import Reading
from verif.ops.kit.nodes.writer import Writer


def custom(
    format_name: str,
    op: str,
    types: Collection[DType],
    /,
    *,
    domain: str,
    version: int = 1,
    opset: int = 13,
    **attributes: Any,
) -> Form:
    """One node of an operator that the format does not define. `opset` is ONNX's own.

    It has the attributes that the call states, and these. Its inputs are all of the call's.
    """

    def recipe(write: Writer, *operands: Value) -> Value | list[Value]:
        case, inputs = write.case, [*operands, *write.run_time.values()]
        settings = dict(case.attributes.stated)
        # TFLite's tensors carry their scales, and so do the nodes around dequantized operands.
        pairs = zip(case.tensors, operands, strict=True)
        is_dequantized = any(spec.quantization and not x.spec.quantization for spec, x in pairs)
        if format_name != "tflite" and not is_dequantized:
            settings |= _quantization_attributes(case)
        settings |= {
            key: each(case) if callable(each) else each for key, each in attributes.items()
        }
        settings = {key: _flat(each) for key, each in settings.items() if each is not None}
        write.require_opset(opset)
        made = write.graph.multi_node(op, inputs, case.outputs, Custom(domain, version), **settings)
        return made if len(made) > 1 else made[0]

    fixed = {key: each for key, each in attributes.items() if not callable(each)}
    plain = plain_reader(format_name, op, is_custom=True, fixed=fixed)

    def read(node: Reading) -> Call:
        # Another vendor's node, or another version, may have this name. TFLite has no domains.
        node.only_if(node.node.custom == Custom(domain if format_name == "onnx" else "", version))
        return plain.read(node)

    reader = replace(plain, read=read)
    form = Form(format_name, types, recipe, names=(op,), is_custom=True, reader=reader)
    return form.unless(tosa_limits) if format_name == "tosa" else form


def _quantization_attributes(case: Case) -> Iterator[tuple[str, Any]]:
    for naming, specs in ((input_name, case.operands), (output_name, case.outputs)):
        for index, spec in enumerate(specs):
            if quantization := spec.quantization:
                scale, zero_point = quantization.scale, quantization.zero_point
                name, is_single = naming(index), quantization.axis is None
                yield f"{name}_scale", scale[0] if is_single else scale
                yield f"{name}_zero_point", zero_point[0] if is_single else zero_point
                yield f"{name}_axis", quantization.axis


def _flat(setting: Any) -> Any:
    """ONNX and TensorFlow have no lists of lists."""
    return np.ravel(setting).tolist() if isinstance(setting, tuple) else setting
