"""The `desc.json` folders that `tosa_verif_run_tests` runs.

That harness compares a device with the reference model's float64 mode, not with stored values. So
each case is run in that mode here, to confirm its result and to measure our bounds from it.
"""

import subprocess
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from verif.check.judge import fits
from verif.core.answer import VARIANCE_PER_ROUNDING, Answer, Expected
from verif.core.case import Case, input_name, output_name
from verif.core.data import DATA_SETS
from verif.core.dtypes import Array, DType
from verif.core.errors import Refusal
from verif.core.tensor import TensorSpec
from verif.devices.tosa import PROGRAM, array_file, stored_outputs
from verif.devices.tosa_mlir import as_mlir
from verif.export.layout import RUNS_ONCE, Exported, Files, Layout, LeftOut, in_folder, json_file
from verif.export.parameters import notes_on
from verif.export.tolerance import SEVERAL_RESULTS, reach, tightest
from verif.suite.disk import write_new
from verif.suite.read import StoredCase
from verif.suite.schema import Document

_UNPREDICTABLE, _ERROR = 1, 2
STRICTER = "the harness accepts only one of several correct results"
NO_MLIR = "no model.mlir, since MLIR's TOSA dialect rejects the model"


def _export_case(stored: StoredCase, formats: tuple[str, ...]) -> Exported:
    case = stored.case
    if case.advisory or (case.expects_refusal and not case.must_be_refused("tosa")):
        raise LeftOut("the specification leaves the outcome open")
    if case.invocations > 1:
        raise LeftOut(RUNS_ONCE)
    if stored.witnesses["tosa"]["status"] == "no_kernel":
        raise LeftOut("the reference model, which the harness trusts, has no kernel for it")
    inputs = [input_name(index) for index in range(len(case.inputs))]
    outputs = [output_name(index) for index in range(len(case.outputs))]
    description: Document = {
        "version": "1.0",
        "tosa_file": "model.tosa",
        "ifm_name": inputs,
        "ifm_file": [f"{name}.npy" for name in inputs],
        "ofm_name": outputs,
        "ofm_file": [f"{name}.npy" for name in outputs],
        "expected_failure": case.expects_refusal,
        **({"expected_failure_desc": case.rule.text} if case.rule else {}),
        "tag": case.tags,
    }
    files = {"model.tosa": stored.model("tosa"), "desc.json": json_file(description)}
    for name, spec, values in zip(inputs, case.inputs, case.feeds(stored.operands()), strict=True):
        files[f"{name}.npy"] = array_file(spec.dtype, values)

    status, precise = _run_precisely(files, description["ofm_file"])
    if case.expects_refusal and status == _UNPREDICTABLE:
        raise LeftOut("the graph is unpredictable, which the harness cannot expect")
    if status != (_ERROR if case.expects_refusal else 0):
        raise LeftOut(f"the reference model's float64 mode ends with status {status}")
    try:
        files["model.mlir"], notes = as_mlir(files["model.tosa"]), []
    except Refusal:
        notes = [NO_MLIR]
    if case.expects_refusal:
        return Exported(in_folder(case.id, files), notes)
    precise = stored_outputs(case, precise)
    answers = _confirmed(stored, precise)
    accepted = list(zip(*(answer.outputs for answer in answers), strict=True))
    rules = map(partial(_compliance, case), case.outputs, precise, accepted)
    tensors = dict(zip(outputs, rules, strict=True))
    compliance = {"version": "1.0", "tensors": tensors}
    if case.dag:
        notes += notes_on(answers)
    if any(rule["mode"] == "DOT_PRODUCT" for rule in tensors.values()):
        needs = {"profiles_supported": ["tosa-pro-fp"], "bounds_file_required": True}
        description["test_requirements"] = needs
    files["desc.json"] = json_file(description | {"meta": {"compliance": compliance}})
    is_stricter = any(map(rejects_correct_results, case.outputs, precise, accepted))
    return Exported(in_folder(case.id, files), notes + [STRICTER] * is_stricter)


def _run_precisely(files: Files, results: list[str]) -> tuple[int, list[Array]]:
    with TemporaryDirectory() as folder:
        for name, content in files.items():
            write_new(Path(folder, name), content)
        command = [*PROGRAM, "--test_desc=desc.json", "--precise_mode=1"]
        status = subprocess.run(command, cwd=folder, capture_output=True).returncode
        return status, [] if status else [np.load(Path(folder, name)) for name in results]


def _confirmed(stored: StoredCase, precise: list[Array]) -> list[Answer]:
    """The answers that apply. One tolerance must serve them all, so floats must fit each."""
    case = stored.case
    rounded = [
        spec.dtype.from_real(values) if spec.dtype.is_float else values
        for spec, values in zip(case.outputs, precise, strict=True)
    ]
    answers = [stored.answer(name) for name in stored.answer_names("tosa")]
    fitting = [answer for answer in answers if fits(case, rounded, [answer])]
    if not fitting:
        raise LeftOut("the reference model's float64 mode, which the harness trusts, is wrong")
    if len(fitting) < len(answers) and any(spec.dtype.is_float for spec in case.outputs):
        raise LeftOut(SEVERAL_RESULTS)
    return answers


def rejects_correct_results(spec: TensorSpec, precise: Array, accepted: Sequence[Expected]) -> bool:
    """Integers must equal `precise`, and a tolerance covers only the intervals that hold it."""
    dtype = spec.dtype
    intervals = [interval for expected in accepted for interval in expected.accepted]
    if not dtype.is_float:
        return any((limit != precise).any() for interval in intervals for limit in interval)
    centre = dtype.to_real(dtype.from_real(precise))
    for interval in intervals:
        lower, upper = map(dtype.to_real, interval)
        # The harness has its own rule for flushing.
        is_normal = np.max(np.abs([lower, upper, centre]), axis=0) >= dtype.smallest_normal
        if (is_normal & ((centre < lower) | (upper < centre))).any():
            return True
    return False


def _compliance(
    case: Case, spec: TensorSpec, precise: Array, accepted: Sequence[Expected]
) -> Document:
    dtype = spec.dtype
    rule: Document = {"mode": "EXACT"}
    # The harness derives a dot product's bound by running the model, which must be that one node.
    if (statistics := accepted[0].statistics) and not case.dag:
        roundings = round(statistics.variance / VARIANCE_PER_ROUNDING)
        check: Document = {
            "s": DATA_SETS.index(case.data),
            "ksb": roundings,
            "abs_bound": 2 * roundings,
        }
        check |= {"variance_error_bound": statistics.variance}
        rule = {"mode": "DOT_PRODUCT", "dot_product_info": check}
    elif dtype.is_float:
        rule = _float_rule(dtype, precise, accepted)
    return rule | {"data_type": dtype.in_format("tosa"), "shape": spec.shape}


def _float_rule(dtype: DType, precise: Array, accepted: Sequence[Expected]) -> Document:
    spacing = dtype.spacing(precise)
    unit = np.where(precise == 0, 0, spacing)  # TOSA gives zero no last place.
    absolute, ulps = tightest(precise, reach(precise, accepted, dtype), unit, spacing)
    if absolute:
        # The harness allows max * scale.
        bound = {"max": absolute, "scale": 1, "ulp_bound": 0}
        return {"mode": "MAX_RELATIVE", "max_relative_info": bound}
    if ulps or any(expected.intervals for expected in accepted):
        return {"mode": "ULP", "ulp_info": {"ulp": ulps}}
    return {"mode": "EXACT"}


LAYOUT = Layout(_export_case, formats=("tosa",))
