"""The `test.json` folders of Arm's framework generator, with TensorFlow's and LiteRT's results."""

from verif.check.judge import fits
from verif.core.case import input_name, output_name
from verif.core.dtypes import Arrays
from verif.core.errors import Refusal, VerifError
from verif.core.formats import MODEL_FILES
from verif.core.selection import ARM_PREFIX
from verif.devices import WITNESSES
from verif.export.layout import RUNS_ONCE, Exported, Files, Layout, LeftOut, in_folder, json_file
from verif.formats import tf_model, tflite_model
from verif.suite import npy
from verif.suite.read import StoredCase
from verif.suite.schema import Document
from verif.workers import activity

_FRAMEWORKS = ("tf", "tflite")
_NO_RESULT = {
    "no_kernel": "has no kernel",
    "defect": "has a known defect",
    "tolerated": "gives a result that is only tolerated",
    "disagrees": "contradicts the case",
    "crashed": "crashed",
    "skipped": "was not run, because of --no-witness",
}


def _export_case(stored: StoredCase, formats: tuple[str, ...]) -> Exported:
    case = stored.case
    if case.expects_refusal:
        raise LeftOut("the layout cannot expect a refusal")
    if case.invocations > 1:
        raise LeftOut(RUNS_ONCE)
    for spec in (*case.inputs, *case.outputs):
        if spec.dtype.is_encoded or spec.dtype.bits == 4:
            raise LeftOut(f"the layout has no {spec.dtype}")
    compared = [index for index, spec in enumerate(case.outputs) if spec.size]
    if not compared:
        raise LeftOut("an empty result leaves the harness nothing to compare")
    inputs = case.feeds(stored.operands())
    results, gaps = {}, []
    for name in filter(stored.formats.__contains__, formats or _FRAMEWORKS):
        if gap := _NO_RESULT.get(stored.witnesses[name]["status"]):
            gaps.append(f"no {name} result: {WITNESSES[name].name} {gap}")
        else:
            results[name] = _runtime_result(stored, name, inputs)
    if not results:
        raise LeftOut("; ".join(gaps))

    files: dict[str, bytes] = {}
    for index in compared:  # A test has one result.
        test = ARM_PREFIX + case.id + (f"_output{index}" if index != compared[0] else "")
        files |= in_folder(test, _test_files(stored, test, index, inputs, results))
    return Exported(files, gaps + ["one test per output"] * (len(compared) > 1))


def _runtime_result(stored: StoredCase, format_name: str, inputs: Arrays) -> Arrays:
    """What the witness returned: its answer's values or, where that has bounds, a new run."""
    agreed = stored.answer(stored.witnesses[format_name]["detail"])
    if not any(expected.intervals for expected in agreed.outputs):
        return [expected.values for expected in agreed.outputs]
    runtime = WITNESSES[format_name]
    try:
        with activity(runtime.name):
            outputs = runtime.run(stored.model(format_name), stored.case, inputs)
    except Refusal as refusal:
        raise VerifError(f"{stored.id}: {runtime.name} refuses the model: {refusal}") from None
    if not fits(stored.case, outputs, map(stored.answer, stored.answer_names(format_name))):
        raise VerifError(f"{stored.id}: {runtime.name} as installed here gives a wrong result")
    return outputs


def _test_files(
    stored: StoredCase, test: str, output: int, inputs: Arrays, results: dict[str, Arrays]
) -> Files:
    case = stored.case
    files = {f"placeholder_{index}.npy": npy.dump(values) for index, values in enumerate(inputs)}
    description: Document = {
        "name": test,
        "ifm_file": list(files),
        "ifm_name": [input_name(index) for index in range(len(inputs))],
        "ifm_shape": [spec.shape for spec in case.inputs],
    }
    for name, outputs in results.items():
        model = stored.model(name)
        if name == "tf":
            model = tf_model.as_text(model)
        elif len(outputs) > 1:
            model = tflite_model.with_only_output(model, output)
        files |= {MODEL_FILES[name]: model, f"{name}_result.npy": npy.dump(outputs[output])}
        description |= {
            f"{name}_model_filename": MODEL_FILES[name],
            f"{name}_result_npy_filename": f"{name}_result.npy",
            f"{name}_result_name": output_name(output),
        }
    optional = {
        "ifm_dynamic": any(spec.dynamic for spec in case.inputs),
        "framework_exclusions": [name for name in _FRAMEWORKS if name not in results],
        "quantized": int(case.dtype.is_quantized),
    }
    description |= {key: value for key, value in optional.items() if value}
    return files | {"test.json": json_file(description)}


LAYOUT = Layout(_export_case, formats=_FRAMEWORKS)
