"""batch_norm: standardizes each channel by given statistics or, in training, by the batch's."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from verif.core.attributes import Float32
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Fault, only_formats
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.calls import call_of, input_shape, rank_of
from verif.ops.kit.faults import misreading
from verif.ops.kit.nodes.forms import onnx, tf, when
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BF16, F32
from verif.ops.normalization import family, faults
from verif.ops.normalization.calls import (
    float32s,
    with_constant_parameters,
    with_run_time_parameters,
    words,
)
from verif.ops.normalization.lines import Lines, along
from verif.ops.normalization.reference import (
    BIAS,
    MEAN,
    SCALE,
    VARIANCE,
    Reported,
    Standardization,
    WithEpsilon,
    channel_parameter,
)

_TF_OUTPUTS = 6
_TRAINING = only_formats(["onnx"], "only ONNX's models train")


class BatchNorm(WithEpsilon):
    channel_axis: Literal[1, -1] = 1
    """ONNX has only the first. An input of one axis has one channel."""
    training: bool = False
    """Uses the batch's own statistics, and also gives the running mean and variance."""
    momentum: Float32 = float(np.float32(0.9))
    """In training, the share of the given statistics in the running ones."""


def _lines(call: Call[BatchNorm]) -> Lines:
    shape = input_shape(call)
    if len(shape) == 1:
        return along(shape, [0])
    channel_axis = call.attributes.channel_axis % len(shape)
    return along(shape, (axis for axis in range(len(shape)) if axis != channel_axis))


def _parameter(case: Case[BatchNorm], values: Array) -> Array:
    return channel_parameter(case, values, case.attributes.channel_axis)


def _running_statistics(case: Case[BatchNorm], reals: Arrays) -> list[Reported]:
    if not case.attributes.training:
        return []
    momentum = case.attributes.momentum
    return [
        Reported("mean", 1 - momentum, momentum * reals[MEAN]),
        Reported("variance", 1 - momentum, momentum * reals[VARIANCE]),
    ]


_RIGHT = Standardization(
    _lines,
    _parameter,
    takes_statistics=lambda call: not call.attributes.training,
    reported=_running_statistics,
)


def _infer(call: Call[BatchNorm]) -> list[TensorSpec]:
    require(input_shape(call), "the input must have at least one axis")
    types = [spec.dtype for spec in call.operands]
    require(types[SCALE] is types[BIAS], "the scale and the bias must have one type")
    require(types[MEAN] is types[VARIANCE], "the mean and the variance must have one type")
    lines = _lines(call)
    family.require_channels(call, lines.count)
    if not call.attributes.training:
        return [family.like_input(call)]
    family.require_elements(lines)
    running = TensorSpec(types[MEAN], (lines.count,))
    return [family.like_input(call), running, running]


def _tf(write: Writer[BatchNorm], data: Value, *parameters: Value) -> Value:
    space = "DHW" if rank_of(write.case) == 5 else "HW"
    return write.several(
        "FusedBatchNormV3",
        data,
        *parameters,
        results=[data.spec] + [parameters[0].spec] * (_TF_OUTPUTS - 1),
        U=F32,
        epsilon=float(write.attributes.epsilon),
        data_format=f"NC{space}" if write.attributes.channel_axis == 1 else f"N{space}C",
        is_training=False,
    )[0]


def _read_onnx(node: Reading) -> Call:
    """Before opset 14, a node trains if it has further outputs, and those are other ones."""
    node.expect("spatial", 1)
    training, momentum = node.flag("training_mode"), node.attribute("momentum")
    return node.call(
        BatchNorm,
        *range(5),
        epsilon=node.attribute("epsilon"),
        training=training or None,
        momentum=momentum if training else None,
    )


_FORMS = [
    tf(_tf, family.ALL_FLOATS)
    .named("FusedBatchNormV3")
    .unless(
        when(lambda case: rank_of(case) not in (4, 5), "TensorFlow needs four or five axes"),
        when(
            lambda case: any(spec.dtype is not F32 for spec in case.operands[1:]),
            "TensorFlow takes all but the input in f32",
        ),
        when(lambda case: case.attributes.training, "TensorFlow's running variance is unbiased"),
    ),
    onnx(
        "BatchNormalization",
        family.ALL_FLOATS,
        opset=15,
        epsilon=family.stated("epsilon"),
        momentum=family.stated("momentum"),
        training_mode=lambda case: 1 if case.attributes.training else None,
    ).unless(
        when(
            lambda case: case.attributes.channel_axis == -1 and rank_of(case) > 2,
            "ONNX has the channels on axis 1",
        )
    ),
]


def _call(shape: Shape, **attributes: Any) -> Call:
    channels = (shape[attributes.get("channel_axis", 1)] if len(shape) > 1 else 1,)
    call = call_of(BatchNorm, shape, *[channels] * 4, **float32s(attributes))
    return with_constant_parameters(call)


def _with_f32_parameters(call: Call) -> Call:
    for position in (SCALE, BIAS, MEAN, VARIANCE):
        call = call.with_operand(position, dtype=F32)
    return call


def _calls(dtype: DType) -> Iterator[Call]:
    def training(data: str = "distinct", shape: Shape = (3, 4, 5), **attributes: Any) -> Call:
        return _call(shape, training=True, **attributes).but(data=data)

    rows = {"training": [training(shape=(2, 3, 5), momentum=0.25)]}
    if dtype is not BF16:
        rows["training"] += [training(data) for data in ("distinct", "faint", "offset", "special")]
        rows["training"] += [training(momentum=momentum) for momentum in (0.0, 1.0, -0.5)]
        rows["training"] += [training("onesign", (2, 2, 1100)), training(shape=(9, 4))]
        rows["ranks"] = [_call(shape) for shape in ((9,), (5, 7), (2, 3, 11), (2, 3, 2, 4, 3))]
    for tag, calls in rows.items():
        yield from (call.in_type(dtype).tagged(tag) for call in calls)
    if dtype is not BF16:  # Its large variances fit only in f32.
        yield _with_f32_parameters(training("large").in_type(dtype)).tagged("training")
    last = [(2, 5, 4, 3), (1, 3, 3, 40), (2, 2, 3, 2, 5), (3, 1, 1, 17)]
    mixed = [_call(shape, channel_axis=-1) for shape in last]
    mixed += [_call((2, 3, 4, 5), channel_axis=1), _call((2, 3, 2, 4, 3)), _call((0, 3, 2, 2))]
    mixed += [with_run_time_parameters(_call((2, 6, 3, 3)))]
    yield from (_with_f32_parameters(call.in_type(dtype)).tagged("layout") for call in mixed)
    # With a factor below 1, the largest finite value does not overflow as an infinity does.
    damped = _call((2, 3, 3, 6), channel_axis=-1, epsilon=9.0).but(data="special")
    yield _with_f32_parameters(damped.in_type(dtype)).tagged("special")
    legal = _with_f32_parameters(_call((2, 3, 4, 5)).with_outputs((2, 3, 4, 5)).in_type(dtype))
    for position in (SCALE, BIAS, MEAN, VARIANCE) if dtype is F32 else (SCALE,):
        short = legal.with_operand(position, shape=(2,)).variant(f"short{position}")
        yield short.breaking(family.ONE_FOR_EACH_CHANNEL)


def _words(call: Call) -> Iterator[str]:
    yield from words(call)
    for name, position in (("scale", SCALE), ("mean", MEAN)):
        if call.operands[position].dtype is not call.dtype:
            yield f"{name}{call.operands[position].dtype}"


def _random_call(stream: Stream) -> Call:
    return _call(random_shape(stream, 4, 4), channel_axis=stream.choice((1, -1)))


def _exchanging_statistics(case: Case, operands: Arrays) -> Arrays:
    return _RIGHT.run(case, [*operands[:MEAN], operands[VARIANCE], operands[MEAN]])


def _with_unbiased_running_variance(case: Case, reals: Arrays) -> list[Reported]:
    mean, variance = _running_statistics(case, reals)
    length = _lines(case).length
    return [mean, variance._replace(weight=variance.weight * length / max(length - 1, 1))]


def _faults() -> Iterator[Fault]:
    def trains(case: Case) -> bool:
        return bool(case.attributes.training)

    yield faults.wrong_step(
        _RIGHT,
        "batch_statistics_used",
        "inference computes the batch's statistics, and ignores the given ones",
        takes_statistics=lambda call: False,
    )
    yield Fault(
        "mean_and_variance_exchanged",
        "the last two operands change places",
        _exchanging_statistics,
    )
    yield Fault(
        "momentum_reversed",
        "momentum weighs the batch's statistics, as it does in PyTorch",
        lambda case, operands: misreading(_RIGHT.run, momentum=1 - case.attributes.momentum)(
            case, operands
        ),
        trains,
        (_TRAINING,),
    )
    yield Fault(
        "running_variance_unbiased",
        "the running variance takes the unbiased one, as it does in PyTorch and TensorFlow",
        replace(_RIGHT, reported=_with_unbiased_running_variance).run,
        trains,
        (_TRAINING,),
    )


_BATCH_NORM = family.standardizing(
    "batch_norm",
    _RIGHT,
    operands=[
        Operand("data"),
        *(
            Operand(name, lambda dtype: list(dict.fromkeys((dtype, *family.ALL_FLOATS))))
            for name in ("scale", "bias", "mean", "variance")
        ),
    ],
    attributes=BatchNorm,
    infer=_infer,
    forms=_FORMS,
    readers=[Reader("onnx", "BatchNormalization", _read_onnx)],
    sized=lambda count, length: _call((2, count, 1, (length + 1) // 2 if length > 40 else length)),
    typed=lambda call, dtype: _with_f32_parameters(call.in_type(dtype)),
    own_calls=_calls,
    random_call=_random_call,
    words=_words,
    rules=[family.ONE_FOR_EACH_CHANNEL],
    faults=list(_faults()),
)
_OF_TRAINING = " ".join(fault.name for fault in faults.statistics_faults(_RIGHT))
BATCH_NORM = _BATCH_NORM.extended(
    exemptions=[
        _TRAINING.of(f"{_OF_TRAINING} training_ignored momentum_ignored"),
        only_formats(["tf"], "ONNX has the channels on axis 1").of("channel_axis_ignored"),
    ]
)
