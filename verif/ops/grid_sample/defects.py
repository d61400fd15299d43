"""Where runtimes depart from the specification."""

from verif.core.case import Case
from verif.core.defect import Defect
from verif.ops.grid_sample.plan import plan_of


def _cubic_volume(case: Case) -> bool:
    plan = plan_of(case)
    return plan.kernel == "cubic" and len(plan.axes) == 3


def _huge_linear_border(case: Case) -> bool:
    plan = plan_of(case)
    return case.attributes["grid"] == "huge" and (plan.kernel, plan.padding) == ("linear", "border")


def _volume_at_opset_16(case: Case) -> bool:
    return case.attributes["opset"] == 16 and len(case.operands[0].shape) == 5


DEFECTS = (
    Defect(
        "ort_no_cubic_volume",
        "onnxruntime-unoptimized",
        "1.32",
        "cubic is implemented for 4-D inputs only",
        _cubic_volume,
        kind="gap",
    ),
    Defect(
        "ort_far_border_weights",
        "onnxruntime-unoptimized",
        "1.32",
        "linear with border padding gives 0 or twice the edge pixel from coordinate 2**24 on, "
        "where its two weights no longer sum to 1",
        _huge_linear_border,
    ),
    Defect(
        "ort_vast_coordinate_at_edge",
        "onnxruntime-unoptimized",
        "1.32",
        "a coordinate beyond about 2**62, of either sign, is sampled as if its grid value were -1",
        lambda case: case.attributes["grid"] == "vast",
    ),
    Defect(
        "ort_runs_volume_at_opset_16",
        "onnxruntime-unoptimized",
        "1.32",
        "a 5-D input runs at opset 16, which allows only 4-D",
        _volume_at_opset_16,
        kind="tolerated",
    ),
)
