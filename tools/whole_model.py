"""Chains our references through a model, and holds the result against the model's own runtime.

The sample is seeded. A quantized TFLite model must match LiteRT's reference kernels bit for bit.
"""

import sys
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from verif.cli.from_model import named_shape
from verif.core.data import Stream, distinct
from verif.core.model import Allowance
from verif.core.tensor import TensorSpec
from verif.generate.model.model_cases import ModelRequest, walked
from verif.generate.model.model_file import open_model
from verif.generate.model.model_inputs import input_shapes
from verif.suite.manifest import DEFAULT_SEED

FLOAT_AGREEMENT = 1e-4
"""As a share of an output's largest value."""


def seeded_sample(path, shapes=()):
    """Floats lie within 1 of zero. Plain integers are 0 or 1, which suits masks and token ids."""
    model, sample = open_model(path, Allowance()), {}
    for tensor, shape in input_shapes(model, shapes, {}).items():
        spec, stream = TensorSpec(tensor.dtype, shape), Stream(DEFAULT_SEED, tensor.name)
        if spec.dtype.is_float:
            sample[tensor] = spec.dtype.from_real(stream.uniform(spec.size, -1, 1)).reshape(shape)
        elif spec.dtype.bits < 32:
            sample[tensor] = distinct(spec, stream)
        else:
            sample[tensor] = (
                stream.integers(spec.size, 0, 1).astype(spec.dtype.storage).reshape(shape)
            )
    return {tensor.name: sample[tensor] for tensor in model.inputs}


def chained(path, sample):
    with TemporaryDirectory() as folder:
        np.savez(file := Path(folder, "sample.npz"), *sample.values())
        model, walk, _ = walked(ModelRequest(path, DEFAULT_SEED, sample=file))
    if missing := [tensor.name for tensor in model.outputs if tensor not in walk.sample]:
        sys.exit(
            f"{path}: the sample does not reach {missing[0]}: {next(iter(walk.left_out.values()))}"
        )
    return [walk.sample[tensor] for tensor in model.outputs]


def on_litert(path, sample):
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    kernels = OpResolverType.BUILTIN_REF
    interpreter = Interpreter(str(path), experimental_op_resolver_type=kernels)
    slots = [detail["index"] for detail in interpreter.get_input_details()]
    for slot, values in zip(slots, sample.values(), strict=True):
        interpreter.resize_tensor_input(slot, values.shape)
    interpreter.allocate_tensors()
    for slot, values in zip(slots, sample.values(), strict=True):
        interpreter.set_tensor(slot, values)
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]


def on_tflite_micro(path, sample):
    from tflite_micro import runtime

    interpreter = runtime.Interpreter.from_file(str(path), arena_size=64 << 20)
    for index, values in enumerate(sample.values()):
        interpreter.set_input(values, index)
    interpreter.invoke()
    count = len(open_model(path, Allowance()).outputs)
    return [interpreter.get_output(index) for index in range(count)]


def on_onnxruntime(path, sample):
    from verif.devices.onnxruntime import ort

    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return ort.InferenceSession(path, options).run(None, sample)


RUNTIMES = {"litert": on_litert, "tflite-micro": on_tflite_micro, "onnxruntime": on_onnxruntime}


def difference(path, shapes=(), runtime=None):
    """The largest, as a share of its output's largest value."""
    sample = seeded_sample(path, shapes)
    run = RUNTIMES[runtime or ("litert" if path.suffix == ".tflite" else "onnxruntime")]
    shares = []
    for ours, theirs in zip(chained(path, sample), run(path, sample), strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        gap = np.abs(ours.astype(np.float64) - theirs).max()
        shares.append(gap / np.abs(theirs.astype(np.float64)).max() if gap else 0.0)
    return float(max(shares))


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--shape", type=named_shape, action="append", default=[])
    parser.add_argument("--device", choices=RUNTIMES)
    parser.add_argument("--within", type=float, default=FLOAT_AGREEMENT)
    arguments = parser.parse_args()
    shares = []
    for path in arguments.models:
        shares.append(share := difference(path, arguments.shape, arguments.device))
        print(f"{path.name}: {f'within {share:.2g}' if share else 'bit for bit'}", flush=True)
    return int(not max(shares) <= arguments.within)


if __name__ == "__main__":
    sys.exit(main())
