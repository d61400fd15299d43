"""Where runtimes depart from the specifications."""

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.operator import Defect
from verif.ops.resize import litert
from verif.ops.resize.accuracy import is_exact_in_float32
from verif.ops.resize.plan import plan_of


def _coarse_integer_weights(case: Case) -> bool:
    if case.expects_refusal or case.dtype.storage.itemsize != 1:
        return False
    plan = plan_of(case)
    channels_last = case.attributes["layout"] == "NHWC"
    return (
        plan.kernel == "linear" and channels_last and not all(map(is_exact_in_float32, plan.axes))
    )


DEFECTS = (
    Defect(
        "litert_reads_past_input",
        "litert",
        "2.4.1",
        "int8 and int16 bilinear round the step to 10 bits, and read past the input when that "
        "carries a coordinate beyond its end",
        lambda case: litert.uses_fixed_point(case) and litert.reads_past_input(case),
        kind="unsafe",
    ),
    Defect(
        "ort_coarse_integer_weights",
        "onnxruntime",
        "1.32",
        "8-bit channels-last linear cuts its weights to 10 bits and then truncates the sum, so a "
        "result can be neither of the integers around the true value",
        _coarse_integer_weights,
    ),
    Defect(
        "xnnpack_runs_both_flags",
        "litert-xnnpack",
        "2.4.1",
        "bilinear with both flags set runs, though LiteRT's own kernel rejects it",
        lambda case: case.expects_refusal and case.dtype in (DType.F32, DType.QI8, DType.QU8),
    ),
)
