"""The models: one node each."""

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.graph import Value
from verif.ops.conversions.cast.reference import pair_of
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import BF16, BOOL, F16, F32, I8, I64, INTEGERS, SIGNED

TYPES = (F32, F16, BF16, *INTEGERS, I64, BOOL)
_TFLITE_VERSIONS = {BF16: 7, F16: 5, I8: 3}


def is_in_tosa(source: DType, target: DType) -> bool:
    pair = {source, target}
    if pair <= {F32, F16, BF16}:
        return F32 in pair
    return bool(pair & set(SIGNED)) and pair <= {*SIGNED, F32, F16, BF16, BOOL}


def _target(case: Case) -> DType:
    return case.outputs[0].dtype


def _tflite(write: Writer, value: Value) -> Value:
    if write.case.attributes.get("as_dequantize"):
        return write("DEQUANTIZE", value, version=3)
    source, target = pair_of(write.case)
    version = max(_TFLITE_VERSIONS.get(dtype, 1) for dtype in (source, target))
    types = {"inDataType": source, "outDataType": target}
    return write("CAST", value, version=version, options="CastOptions", **types)


def _tosa_obstacle(case: Case) -> str | None:
    source, target = pair_of(case)
    return None if is_in_tosa(source, target) else f"TOSA 1.0 does not cast {source} to {target}"


FORMS = (
    tf("Cast", TYPES, T=None, SrcT=lambda case: case.dtype, DstT=_target),
    tflite(_tflite, dict.fromkeys(TYPES, 1)),
    onnx("Cast", TYPES, to=_target),
    tosa("CAST", TYPES).unless(_tosa_obstacle),
)
