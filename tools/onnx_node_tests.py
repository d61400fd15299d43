"""Reads each of ONNX's installed node tests as a user's model, and compares the results.

That tests the readers and the references together, against values that are not ours.
"""

import sys
from argparse import ArgumentParser
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnx import numpy_helper

from verif.core.errors import InputError
from verif.generate.model.model_cases import ModelRequest, walked
from verif.suite.manifest import DEFAULT_SEED

DATA = Path(onnx.__file__).parent / "backend/test/data/node"
REPRODUCED, WRONG = "reproduced", "WRONG"
RELATIVE, ABSOLUTE = 1e-3, 1e-5
"""The first is the tests' own. Their values were computed in float32, and carry its rounding."""


def arrays_in(folder, kind):
    count = len(list(folder.glob(f"test_data_set_0/{kind}_*.pb")))
    paths = (folder / f"test_data_set_0/{kind}_{index}.pb" for index in range(count))
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def as_stored(values):
    if "int4" in values.dtype.name:
        return values.astype(np.int8)
    return values if values.dtype.isbuiltin == 1 else values.view(f"u{values.itemsize}")


def outcome_of(folder, run_time_inputs):
    """The other inputs become constants, as a real model's axes and shapes are."""
    model, values = onnx.load(folder / "model.onnx"), arrays_in(folder, "input")
    named = list(zip(values, (each.name for each in model.graph.input), strict=True))
    model.graph.initializer.extend(numpy_helper.from_array(*x) for x in named[run_time_inputs:])
    with TemporaryDirectory() as scratch:
        onnx.save(model, path := Path(scratch, "model.onnx"))
        np.savez(sample := Path(scratch, "sample.npz"), *map(as_stored, values[:run_time_inputs]))
        try:
            parsed, walk, layers = walked(ModelRequest(path, DEFAULT_SEED, sample=sample))
        except InputError as error:
            return f"refused: {str(error).rpartition(scratch)[2].partition(': ')[2]}"
    if reasons := [*walk.left_out.values(), *filter(None, (x.obstacle for x in parsed.outputs))]:
        return f"left out: {reasons[0]}"
    wanted, held = arrays_in(folder, "output"), [walk.values[x] for x in parsed.outputs]
    types = [value.spec.dtype for value in held]
    results = map(walk.sample.get, parsed.outputs, (value.data for value in held))
    if all(map(is_close, types, results, wanted)):
        return REPRODUCED
    for layer in layers:  # Where ONNX's text and its tests disagree, the tests have an answer too.
        operands = layer.operator.operand_values(layer.case, DEFAULT_SEED)
        for answer in layer.operator.answers(layer.case, operands, ["onnx"]):
            if all(map(is_close, types, answer.values, wanted)):
                return f"{REPRODUCED} by the answer {answer.name}"
    return WRONG


def is_close(dtype, stored, wanted):
    ours, theirs = dtype.to_real(stored), wanted.astype(np.float64)
    allowed = RELATIVE * np.abs(theirs) + ABSOLUTE + 4 * dtype.spacing(theirs) * (dtype.bits > 8)
    allowed = np.nan_to_num(allowed) * dtype.is_float
    return ours.shape == theirs.shape and np.allclose(ours, theirs, 0, allowed, equal_nan=True)


def single_nodes():
    for folder in sorted(DATA.iterdir()):
        graph = onnx.load(folder / "model.onnx").graph
        types = [each.type.tensor_type.elem_type for each in (*graph.input, *graph.output)]
        if len(graph.node) == 1 and all(types) and onnx.TensorProto.STRING not in types:
            yield graph.node[0].op_type, folder


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("nodes", nargs="*", help="ONNX's names for the operators; all by default")
    wanted, tests = parser.parse_args().nodes, defaultdict(list)
    for op, folder in single_nodes():
        if op in wanted or not wanted:
            outcome = outcome_of(folder, sys.maxsize)
            is_settled = outcome.startswith((REPRODUCED, WRONG))
            tests[outcome if is_settled else outcome_of(folder, 1)].append(folder.name)
    for outcome, names in sorted(tests.items()):
        print(f"{len(names)} {outcome}" + f": {' '.join(names[:6])}" * (outcome != REPRODUCED))
    return int(WRONG in tests or REPRODUCED not in tests)


if __name__ == "__main__":
    sys.exit(main())
