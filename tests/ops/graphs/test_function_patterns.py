"""A written-out function computes what its single operator does, and its near misses do not."""

from dataclasses import replace

import numpy as np
import pytest

from verif.check.compare import outside
from verif.ops import operator_named
from verif.ops.graphs.builder import Builder
from verif.ops.graphs.data import drawn
from verif.ops.graphs.patterns import all_patterns
from verif.ops.kit.types import BOOL, F32, QI8

GRAPH = operator_named("graph")
PATTERNS = all_patterns()


def single(op, *operands, **attributes):
    graph = Builder(F32)
    tensors = [graph.given(each, BOOL if each.dtype == bool else F32) for each in operands]
    return graph.sample(graph(op, *tensors, **attributes))


def of_input(op, **attributes):
    return lambda x, *_: single(op, x, **attributes)


def normalized(op, weights):
    """As a fuser that looks only at the weights' lengths would have it."""

    def fused(x, *rest):
        kept = [each.squeeze() for each in rest[-weights:]]
        kept = [each[(0,) * (each.ndim - kept[0].ndim)] for each in kept]
        return single(op, x, *kept, axis=-kept[0].ndim, epsilon=0.25)

    return fused


def attention(key, query, *rest):
    """A mask of one axis is taken to be along the keys."""
    *others, value = rest
    masks = [np.resize(each, (4, 4)) for each in others if each.ndim > 1]
    kind = ("boolean" if masks[0].dtype == bool else "additive") if masks else None
    return single("attention", query, key, value, *masks, mask=kind)


def rotary(x, *rest):
    cos, sin = (each.astype(np.float64) for each in rest[-2:])
    return (x * cos + np.concatenate([-x[..., 2:], x[..., :2]], axis=-1) * sin).astype(np.float32)


def unchanged(x, *_):
    return x


FUSED = {
    "erf_gelu": of_input("gelu"),
    "tanh_gelu": lambda x, *_: -single("gelu", x, approximate="tanh"),
    "swish": of_input("swish"),
    "swish_by_exp": of_input("swish"),
    "hard_sigmoid": of_input("hard_sigmoid", alpha=1 / 6),
    "hard_swish": of_input("hard_swish"),
    "times_hard_sigmoid": of_input("hard_swish"),
    "softplus": of_input("softplus"),
    "mish": of_input("mish"),
    "leaky_relu": of_input("leaky_relu", alpha=0.2),
    "leaky_relu_by_select": of_input("leaky_relu", alpha=0.2),
    "clamp": of_input("clip", min=-1.0, max=2.0),
    "softmax": of_input("softmax"),
    "log_softmax": of_input("log_softmax"),
    "log_of_softmax": of_input("log_softmax"),
    "layer_norm": normalized("layer_norm", 2),
    "keras_layer_norm": lambda x, scale, bias, *_: normalized("layer_norm", 2)(x, scale, bias),
    "rms_norm": normalized("rms_norm", 1),
    "l2_norm": of_input("lp_norm"),
    "attention": attention,
    "rotary": rotary,
    "transposes": unchanged,
    "split_and_joined": unchanged,
    "sliced_and_joined": unchanged,
    "padded_and_sliced": unchanged,
    "space_to_depth_and_back": unchanged,
    "space_to_depth": of_input("space_to_depth", block=2, layout="NCHW"),
}
"""From the operands that are not single numbers to the result of the usual rewrite."""

OTHER_PARAMETERS = [
    ("erf_gelu", {"bias": (5,)}, lambda x, bias: single("gelu", x + bias)),
    ("swish", {"beta": 1.702}, of_input("swish", alpha=1.702)),
    ("swish", {"beta": -1}, of_input("swish", alpha=-1.0)),
    ("leaky_relu", {"slope": -0.5}, of_input("leaky_relu", alpha=-0.5)),
    ("softmax", {"axis": 1}, of_input("softmax", axis=1)),
    ("log_softmax", {"axis": 1}, of_input("log_softmax", axis=1)),
    ("log_of_softmax", {"axis": 1}, of_input("log_softmax", axis=1)),
    ("attention", {"scale": "unscaled"}, lambda k, q, v: single("attention", q, k, v, scale=1.0)),
]
"""Variants whose single operator has other attributes."""


def rows(name, kind, dtype=F32):
    patterns = [each for each in PATTERNS if each.name == name and dtype in each.types]
    return [(each, options) for each in patterns for options in getattr(each, kind)]


def computed(pattern, options, dtype=F32):
    (call,) = replace(pattern, types=[dtype], variants=[options], near_misses=(), taps=0).calls()
    case = GRAPH.case_of(call)
    operands = drawn(case, 1)
    return [each for each in operands if each.size > 1], GRAPH.reference(case, operands)


def share_outside(pattern, options, fused):
    operands, (expected,) = computed(pattern, options)
    result = fused(*operands)
    if result.shape != expected.values.shape:
        return 1.0
    return np.mean(outside(result, expected, F32))


@pytest.mark.parametrize("name", FUSED)
def test_the_single_operator_is_within_the_bound_of_every_spelling(name):
    others = [(options, fused) for own, options, fused in OTHER_PARAMETERS if own == name]
    assert rows(name, "variants")
    for pattern, options in rows(name, "variants"):
        fused = next((fused for own, fused in others if own == options), FUSED[name])
        assert share_outside(pattern, options, fused) == 0, options


@pytest.mark.parametrize("name", FUSED)
def test_the_usual_rewrite_of_a_near_miss_is_outside_its_bound(name):
    assert rows(name, "near_misses")
    for pattern, options in rows(name, "near_misses"):
        assert share_outside(pattern, options, FUSED[name]) > 0.1, options


@pytest.mark.parametrize(("variant", "mode"), [(0, "DCR"), (1, "CRD")])
def test_depth_to_space_is_spelt_in_both_modes_and_missed_in_both(variant, mode):
    fused = of_input("depth_to_space", block=2, layout="NCHW", mode=mode)
    assert share_outside(*rows("depth_to_space", "variants")[variant], fused) == 0
    assert all(share_outside(*row, fused) > 0.1 for row in rows("depth_to_space", "near_misses"))


def test_a_cast_that_loses_something_cannot_be_dropped():
    assert all(share_outside(*row, unchanged) == 0 for row in rows("casts", "variants"))
    lossy = [row for row in rows("casts", "near_misses") if "to" not in row[1]]
    assert lossy and all(share_outside(*row, unchanged) > 0.5 for row in lossy)


@pytest.mark.parametrize(("kind", "can_go"), [("variants", True), ("near_misses", False)])
def test_a_requantization_can_go_only_if_it_does_not_clamp(kind, can_go):
    for pattern, options in rows("requantized", kind, QI8):
        (x,), (expected,) = computed(pattern, options, QI8)
        direct = np.rint(x * 3.5 / 4).astype(np.int8)  # Both ranges are symmetric.
        assert outside(direct, expected, QI8).any() != can_go, options


def test_twins_that_differ_cannot_be_merged():
    for kind, are_same in (("variants", True), ("near_misses", False)):
        for pattern, options in rows("binary_twins", kind):
            _, (first, second) = computed(pattern, options)
            assert outside(first.values, second, F32).any() != are_same, options
