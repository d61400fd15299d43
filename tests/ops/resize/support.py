from verif.ops.resize import RESIZE, RESIZE3D
from verif.ops.resize.calls import flag_call, tosa_call
from verif.ops.resize.onnx_calls import onnx_call


def flag_case(*arguments):
    return RESIZE.case_of(flag_call(*arguments))


def onnx_case(dtype, shape, **attributes):
    return (RESIZE3D if len(shape) == 5 else RESIZE).case_of(onnx_call(dtype, shape, **attributes))


def tosa_case(shape, y, x, mode, dtype):
    return RESIZE.case_of(tosa_call(mode, dtype, shape, y, x))
