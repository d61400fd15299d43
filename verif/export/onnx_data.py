"""ONNX's test data layout: a model, and its tensors as TensorProto files."""

from onnx import TensorProto, helper

from verif.core.case import input_name, output_name
from verif.core.dtypes import Array, DType
from verif.core.tensor import TensorSpec
from verif.export.layout import Exported, Layout, LeftOut
from verif.suite.read import StoredCase


def _export_case(stored: StoredCase, formats: tuple[str, ...]) -> Exported:
    case = stored.case
    if case.expects_refusal:
        raise LeftOut("the layout cannot expect a refusal")
    answer = stored.answer(stored.answer_names("onnx")[0])
    files = {"model.onnx": stored.model("onnx")}
    for naming, specs, arrays in (
        (input_name, case.inputs, case.feeds(stored.operands())),
        (output_name, case.outputs, [expected.values for expected in answer.outputs]),
    ):
        for index, (spec, values) in enumerate(zip(specs, arrays, strict=True)):
            name = naming(index)
            files[f"test_data_set_0/{name}.pb"] = _tensor_file(name, spec, values)
    return Exported({f"test_{case.id}/{name}": content for name, content in files.items()})


def _tensor_file(name: str, spec: TensorSpec, values: Array) -> bytes:
    bf16 = spec.dtype is DType.BF16
    code = TensorProto.BFLOAT16 if bf16 else helper.np_dtype_to_tensor_dtype(values.dtype)
    tensor = TensorProto(name=name, data_type=code, dims=spec.shape, raw_data=values.tobytes())
    return tensor.SerializeToString()


LAYOUT = Layout(_export_case, formats=("onnx",))
