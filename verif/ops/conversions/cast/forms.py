"""The models: one node each."""

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.formats import FORMATS
from verif.core.graph import Value
from verif.ops.conversions.cast.reference import TYPES, Cast, pair_of
from verif.ops.conversions.common import target_of
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import BF16, BOOL, F16, F32, I8, SIGNED

_TFLITE_VERSIONS = {BF16: 7, F16: 5, I8: 3}


def is_in_tosa(source: DType, target: DType) -> bool:
    pair = {source, target}
    if source is target:
        return False
    if pair <= {F32, F16, BF16}:
        return F32 in pair
    return bool(pair & set(SIGNED)) and pair <= {*SIGNED, F32, F16, BF16, BOOL}


def meant_for(call: Call[Cast]) -> tuple[str, ...]:
    if call.attributes.as_dequantize:
        return ("tflite",)
    return ("tosa",) if call.attributes.rounding else FORMATS


def _tflite(write: Writer[Cast], value: Value) -> Value:
    if write.attributes.as_dequantize:
        return write("DEQUANTIZE", value, version=3)
    source, target = pair_of(write.case)
    version = max(_TFLITE_VERSIONS.get(dtype, 1) for dtype in (source, target))
    types = {"inDataType": source, "outDataType": target}
    return write("CAST", value, version=version, options="CastOptions", **types)


def _tosa_obstacle(case: Case) -> str | None:
    source, target = pair_of(case)
    return None if is_in_tosa(source, target) else f"TOSA 1.0 does not cast {source} to {target}"


FORMS = (
    tf("Cast", TYPES, T=None, SrcT=lambda case: case.dtype, DstT=target_of),
    tflite(_tflite, dict.fromkeys(TYPES, 1)).named("CAST"),
    onnx("Cast", TYPES, to=target_of),
    tosa("CAST", TYPES).unless(_tosa_obstacle),
)
