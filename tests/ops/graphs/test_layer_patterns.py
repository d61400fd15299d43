"""The patterns around convolutions and matrix products: their values, and how much those tell."""

from functools import cache

import numpy as np
import pytest

from verif.check.compare import outside
from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.tensor import TensorSpec
from verif.ops import operator_named
from verif.ops.graphs.data import drawn
from verif.ops.graphs.evaluation import dag_of, evaluated
from verif.ops.graphs.patterns import blocks, convolutions, products
from verif.ops.graphs.patterns.chains import Source
from verif.ops.graphs.sharpness import is_sharp
from verif.ops.kit.arithmetic.quantization import scale_of
from verif.ops.kit.arithmetic.steps import load

GRAPH = operator_named("graph")
UNCALIBRATED_SEED = 7


@cache
def table() -> list[Case]:
    patterns = (each for module in (convolutions, products, blocks) for each in module.PATTERNS)
    return [GRAPH.case_of(call) for pattern in patterns for call in pattern.calls()]


@cache
def tensors_of(case: Case) -> list[Array]:
    return evaluated(case, drawn(case, UNCALIBRATED_SEED))


def eight_bit_outputs() -> list[tuple[Case, TensorSpec, Array]]:
    return [
        (case, spec, tensors_of(case)[tensor])
        for case in table()
        for spec, tensor in zip(case.outputs, dag_of(case).outputs, strict=True)
        if spec.dtype.bits == 8
    ]


def test_no_two_rows_have_one_id():
    assert len({case.id for case in table()}) == len(table())


def test_a_batch_norm_after_a_grouped_transposed_convolution_has_the_reported_values():
    (case,) = (case for case in table() if case.id.endswith("folded_groups"))
    x, weights, scale, *_ = operands = GRAPH.operand_values(case, 0)
    assert x.ravel().tolist() == scale.tolist() == [1, 2, 3, 4]
    assert weights.tolist() == np.ones((4, 2, 1, 1)).tolist()
    assert [spec.constant for spec in case.operands] == [False] + [True] * 5

    (expected,) = GRAPH.reference(case, operands)
    assert expected.values.ravel().tolist() == [3, 6, 21, 28]
    # A fold that forgets the groups scales the rows of the weights by 1 2, 3 4, 1 2 and 3 4.
    misfolded = np.float32([7, 10, 15, 22]).reshape(1, 4, 1, 1)
    assert outside(misfolded, expected, DType.F32).all()


@pytest.mark.parametrize("layout", [None, "NCHW"])
@pytest.mark.parametrize(
    ("written", "rewritten", "is_legal"),
    [
        ("conv relu max_pool", "conv max_pool relu", True),
        ("conv max_pool mul", "conv mul max_pool", True),
        ("conv relu mul", "conv mul relu", True),
        ("conv add.fullrank", "conv add", True),
        ("conv avg_pool relu", "conv relu avg_pool", False),
        ("conv max_pool mul.signed", "conv mul.signed max_pool", False),
        ("conv relu mul.negative", "conv mul.negative relu", False),
        ("conv.relu add", "conv add relu", False),
        ("conv add.columns", "conv add", False),
        ("conv mul.rows", "conv mul", False),
        ("conv sub.swapped", "conv sub", False),
        ("mirrorpad conv.valid", "pad conv.valid", False),
        ("transpose conv", "conv transpose", False),
    ],
)
def test_a_rewrite_is_accepted_only_if_it_is_legal(layout, written, rewritten, is_legal):
    patterns = Source((1, 5, 5, 5), layout).patterns([DType.F32], written, rewritten)
    case, other = (GRAPH.case_of(next(pattern.calls())) for pattern in patterns)
    operands = drawn(case, UNCALIBRATED_SEED)
    pairs = zip(operands, other.operands, strict=True)
    result = evaluated(other, [values.reshape(spec.shape) for values, spec in pairs])[-1]
    (expected,) = GRAPH.reference(case, operands)
    assert is_sharp(case.outputs[0], expected)
    wrong = outside(result, expected, DType.F32).mean()
    assert wrong == 0 if is_legal else wrong > 0.2


def test_eight_bit_outputs_use_their_range():
    shares = {case.id: np.ptp(values.astype(int)) / 255 for case, _, values in eight_bit_outputs()}
    # An average or a limit keeps the scale of its wider input.
    assert [name for name, share in shares.items() if share < 0.2] == []
    assert np.median(list(shares.values())) > 0.75


def test_few_eight_bit_results_saturate():
    shares = {}
    for case, spec, values in eight_bit_outputs():
        is_at_end = np.isin(values, (spec.dtype.lowest, spec.dtype.highest))
        real = load(spec, values)
        is_clamped = np.minimum(abs(real), abs(real - 6)) < scale_of(spec) / 2
        shares[case.id] = np.mean(is_at_end & ~is_clamped)
    assert [name for name, share in shares.items() if share > 0.15] == []
    assert np.mean(list(shares.values())) < 0.02


def limits_of(node: Case) -> list[float]:
    stated = node.attributes.stated
    if node.op == "clip":
        return [stated[end] for end in ("min", "max") if stated.get(end) is not None]
    return {"relu": [0], "relu6": [0, 6]}.get(stated.get("activation", node.op), [])


def test_every_clamp_bites_at_each_of_its_ends():
    idle, count = set(), 0
    for case in table():
        for node, results in dag_of(case).with_results():
            spec = node.case.outputs[0]
            for limit in limits_of(node.case):
                real = load(spec, tensors_of(case)[results[0]])
                is_at_limit = abs(real - limit) <= (scale_of(spec) / 2 if spec.quantization else 0)
                count += 1
                if is_at_limit.all() or not is_at_limit.any():
                    idle.add((case.id, limit))
    assert count > 200
    # This near miss is there for its idle limit, which a merged clamp must not take.
    assert idle == {("graph_1x3x5x5_f32_nchw_conv_relu_clip", -2.5)}
