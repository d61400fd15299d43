"""Resizing of images and volumes (see docs/operators/resize.md)."""

from collections.abc import Iterator
from functools import partial

from verif.core.case import Case
from verif.ops.kit.operator import Operator
from verif.ops.resize import answers, builders, flag_cases, onnx_cases, refusals, tosa_cases
from verif.ops.resize.defaults import OF_IMAGES, OF_ONNX
from verif.ops.resize.defects import DEFECTS
from verif.ops.resize.faults import IMAGE_FAULTS, VOLUME_FAULTS
from verif.ops.resize.operands import operands
from verif.ops.resize.registers import integer_parameters


def _image_cases() -> Iterator[Case]:
    yield from flag_cases.all_cases()
    yield from onnx_cases.image_cases()
    yield from tosa_cases.all_cases()
    yield from refusals.image_refusals()
    yield from flag_cases.fine_ratios()


def _volume_cases() -> Iterator[Case]:
    yield from onnx_cases.volume_cases()
    yield from refusals.volume_refusals()


_operator = partial(
    Operator,
    operands=operands,
    reference=answers.primary_answer,
    computation=answers.computation,
    format_answers=answers.FORMAT_ANSWERS,
    tolerated_answers=answers.TOLERATED_ANSWERS,
    defects=DEFECTS,
)
OPERATORS = [
    _operator(
        "resize",
        _image_cases,
        flag_cases.random_cases,
        builders=builders.BUILDERS,
        faults=IMAGE_FAULTS,
        integer_parameters=integer_parameters,
    ),
    _operator(
        "resize3d",
        _volume_cases,
        onnx_cases.random_volumes,
        builders={"onnx": builders.BUILDERS["onnx"]},
        faults=VOLUME_FAULTS,
    ),
]
DEFAULTS = {"resize": OF_IMAGES, "resize3d": OF_ONNX}
