"""The TOSA reference model, at level 8K."""

import io
import os
import subprocess
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tosa_tools import tosa_reference_model as reference_model
from tosa_tools import tosa_serializer

from verif.core.case import Case, input_name, output_name
from verif.core.dtypes import Array, Arrays, DType, signless
from verif.core.errors import Refusal
from verif.suite.disk import write_new

# Otherwise an illegal graph starts a debugger.
os.environ["TOSA_MODEL_NO_BACKTRACE"] = "1"
PROGRAM = (str(files("tosa_tools") / "bin/tosa_reference_model"), "--tosa_level=EIGHTK")


def run(model: bytes, case: Case, inputs: Arrays) -> list[Array]:
    # The binding cannot pass 4 or 48 bits, can crash on an illegal graph, and gives no reasons.
    # Nor does it keep variables.
    variables = _variable_names(model) if case.invocations > 1 else []
    has_odd_width = any(spec.dtype.bits in (4, 48) for spec in (*case.inputs, *case.outputs))
    if case.expects_refusal or has_odd_width or variables:
        outputs = _run_program(model, case, inputs, variables)
    else:
        outputs = [each for feeds in case.in_turns(inputs) for each in _run_binding(model, feeds)]
    return stored_outputs(case, outputs)


def array_file(dtype: DType, values: Array) -> bytes:
    """A stored array as the `.npy` file that the program reads."""
    # NumPy would label the bits of E5M2 a float, where the program wants them as it writes them.
    native = values if dtype is DType.F8E5M2 else signless(dtype.to_native(values))
    np.save(content := io.BytesIO(), native)
    return content.getvalue()


def stored_outputs(case: Case, outputs: Arrays) -> list[Array]:
    """TOSA's integers are signless, and NumPy has no bf16 or fp8: there the case names the type."""
    return [
        values.view(spec.dtype.storage)
        if spec.dtype.storage.kind == "u" and values.dtype != np.float64
        else values
        for spec, values in zip(case.outputs, outputs, strict=True)
    ]


def _variable_names(model: bytes) -> list[str]:
    reader = tosa_serializer.TosaSerializer()
    reader.deserializeFlatbuffer(model)
    tensors = reader.regions[0].basicBlocks[0].tensors
    return [name for name in tensors if tensors[name].is_variable]


def _run_binding(model: bytes, inputs: Arrays) -> Arrays:
    raw = [np.frombuffer(values.tobytes(), np.uint8) for values in inputs]
    outputs: Arrays
    try:
        outputs, status = reference_model.run(model, raw, tosa_level="EIGHTK")
    except ValueError as error:
        raise Refusal(error) from error
    if status != reference_model.GraphStatus.TOSA_VALID:
        raise Refusal(status.name)
    return outputs


def _run_program(model: bytes, case: Case, inputs: Arrays, variables: list[str]) -> list[Array]:
    """Each invocation is a process, which leaves its variables in files for the next."""
    first = case.invocation()
    fed = [input_name(index) for index in range(len(first.inputs))]
    fetched = [output_name(index) for index in range(len(first.outputs))]
    command = [*PROGRAM, "--tosa_file=model.tosa", "--test_desc=desc.json"]
    for side, names in (("ifm", fed), ("ofm", fetched), ("variable", variables)):
        if names:
            command += [f"--{side}_name={','.join(names)}"]
            command += [f"--{side}_file={','.join(f'{name}.npy' for name in names)}"]
    outputs = []
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_new(folder / "model.tosa", model)
        write_new(folder / "desc.json", b"{}")
        for turn, feeds in enumerate(case.in_turns(inputs)):
            for tensor_name, spec, values in zip(fed, first.inputs, feeds, strict=True):
                (folder / f"{tensor_name}.npy").unlink(missing_ok=True)
                write_new(folder / f"{tensor_name}.npy", array_file(spec.dtype, values))
            resumed = ["--initialize_variable_tensor_from_numpy=1"] if turn and variables else []
            done = subprocess.run([*command, *resumed], cwd=folder, capture_output=True)
            if done.returncode < 0:
                done.check_returncode()
            if done.returncode:
                raise Refusal(done.stderr.decode(errors="replace"))
            outputs += [np.load(folder / f"{tensor_name}.npy") for tensor_name in fetched]
    return outputs
