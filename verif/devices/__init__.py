"""The built-in runtimes. Each runs a model from its bytes, or raises `Refusal`."""

from dataclasses import dataclass
from importlib import import_module, metadata
from importlib.util import find_spec

from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays
from verif.core.formats import BY_NAME


@dataclass(frozen=True)
class Runtime:
    name: str
    format: str
    function: str
    """`module:name` within this package."""
    packages: tuple[str, ...]
    """What must be importable. The runtime itself comes last."""
    builds_on: str | None = None
    """Another runtime, all of whose defects it has too."""

    def has(self, defect: Defect) -> bool:
        return defect.device in (self.name, self.builds_on)

    def missing_package(self) -> str | None:
        return next((name for name in self.packages if find_spec(name) is None), None)

    def version(self) -> str | None:
        names = metadata.packages_distributions().get(self.packages[-1].partition(".")[0])
        return metadata.version(names[0]) if names else None

    def run(self, model: bytes, case: Case, inputs: Arrays) -> list[Array]:
        module, name = self.function.split(":")
        function = getattr(import_module(f"{__name__}.{module}"), name)
        outputs: list[Array] = function(model, case, inputs)
        return outputs


RUNTIMES = {
    runtime.name: runtime
    for runtime in (
        Runtime("tensorflow", "tf", "tensorflow:run", ("tensorflow",)),
        Runtime("litert", "tflite", "litert:run_reference", ("ai_edge_litert",)),
        Runtime("litert-xnnpack", "tflite", "litert:run_xnnpack", ("ai_edge_litert",)),
        Runtime("tflite-micro", "tflite", "tflite_micro:run", ("tflite_micro",)),
        Runtime(
            "onnxruntime",
            "onnx",
            "onnxruntime:run_optimized",
            ("onnx", "onnxruntime"),
            builds_on="onnxruntime-unoptimized",
        ),
        Runtime(
            "onnxruntime-unoptimized",
            "onnx",
            "onnxruntime:run_unoptimized",
            ("onnx", "onnxruntime"),
        ),
        Runtime("tosa", "tosa", "tosa:run", ("tosa_tools",)),
        Runtime(
            "iree", "tosa", "iree:run", ("tosa_tools", "iree", "iree.compiler", "iree.runtime")
        ),
        Runtime("mnn", "onnx", "mnn:run", ("MNN",)),
        Runtime("openvino", "onnx", "openvino:run", ("openvino",)),
        Runtime("tract", "onnx", "tract:run", ("tract",)),
        Runtime("tvm", "onnx", "tvm:run", ("onnx", "tvm")),
    )
}
WITNESSES = {name: RUNTIMES[each.witness] for name, each in BY_NAME.items()}
