"""The references against ONNX's node tests, NumPy, scalar loops and values worked by hand."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ops.onnx_nodes import node_tests
from tests.ops.support import accepts, primary, quick
from verif.core.call import Call
from verif.core.dtypes import DType
from verif.core.tensor import TensorSpec
from verif.ops import operator_named
from verif.ops.indexing.strided_slice import subscript

F32 = DType.F32


def expected(op, *operands, dtype=F32, **attributes):
    operator, specs = operator_named(op), [TensorSpec(dtype, np.shape(each)) for each in operands]
    if operator.operands[-1].name == "indices":
        specs[-1] = TensorSpec(DType.I64, specs[-1].shape)
    values = {at: np.asarray(operands[at], spec.dtype.storage) for at, spec in enumerate(specs)}
    call = Call(dtype, tuple(specs), operator.attributes(**attributes), values=values)
    case = operator.case_of(call)
    (made,) = primary(case, *operands)
    assert made.values.shape == case.outputs[0].shape
    return made


def result(op, *operands, **options):
    return expected(op, *operands, **options).values.tolist()


def listed(values):
    return None if values is None else tuple(values.tolist())


def test_onnx_slice_nodes():
    for node in node_tests("Slice", "slice"):
        data, begin, end, axes, steps = (*node.inputs, None, None)[:5]
        limits = {"begin": listed(begin), "end": listed(end)}
        strides, axes = listed(steps) or (1,) * len(begin), listed(axes) or range(len(begin))
        made = expected("strided_slice", data, **limits, strides=strides, axes=tuple(axes))
        np.testing.assert_array_equal(made.values, node.outputs[0], node.name, strict=True)


@pytest.mark.parametrize("mode", ["constant", "edge", "wrap", "reflect"])
def test_onnx_pad_nodes(mode):
    for node in node_tests("Pad", f"{mode}_pad"):
        data, pads, value, axes = (*node.inputs, None, None)[:4]
        operands = [data] if value is None else [data, value]
        op, pairs = "mirrorpad" if mode == "reflect" else "pad", pads.reshape(2, -1).T.tolist()
        made = result(op, *operands, pads=tuple(map(tuple, pairs)), mode=mode, axes=listed(axes))
        assert made == node.outputs[0].tolist(), node.name


@pytest.mark.parametrize(
    ("op", "op_type", "prefix"),
    [("gather", "Gather", "gather_"), ("gather_nd", "GatherND", "gathernd")],
)
def test_onnx_gather_nodes(op, op_type, prefix):
    for node in node_tests(op_type, prefix):
        assert result(op, *node.inputs, **node.attributes) == node.outputs[0].tolist(), node.name


def test_onnx_one_hot_nodes():
    for node in node_tests("OneHot", "onehot"):
        indices, depth, (off, on) = node.inputs
        options = {"depth": int(depth.item()), "negative": "wrap", **node.attributes}
        assert result("one_hot", on, off, indices, **options) == node.outputs[0].tolist(), node.name


def test_onnx_scatter_sum_node():
    (node,) = node_tests("ScatterND", "scatternd_add")
    data, indices, updates = node.inputs
    added = result("scatter_nd", updates, indices, shape=data.shape)
    assert added == (node.outputs[0] - data).tolist()


_LIMIT = st.none() | st.integers(-8, 8)
_ENTRY = st.builds(slice, _LIMIT, _LIMIT, st.sampled_from([1, 2, 5, -1, -3])) | st.integers(-3, 2)


@quick
@given(
    st.lists(_ENTRY, min_size=1, max_size=3),
    st.lists(st.sampled_from([None, ...]), unique=True),
    st.randoms(),
)
def test_strided_slice_is_numpy_subscripting(entries, extras, random):
    key = [*entries, *extras]
    random.shuffle(key)
    data = np.arange(60, dtype=np.float32).reshape(3, 4, 5)
    made = expected("strided_slice", data, **subscript(data.shape, tuple(key)).attributes.stated)
    np.testing.assert_array_equal(made.values, data[tuple(key)], strict=True)


def test_only_onnx_starts_backwards_from_element_0():
    limits = {"begin": (-9,), "end": (-9,), "strides": (-1,)}
    assert result("strided_slice", [5, 6, 7], **limits) == []
    assert result("strided_slice", [5, 6, 7], **limits, axes=(0,)) == [5]


def test_slice_by_hand():
    data = np.arange(12).reshape(3, 4)
    assert result("slice", data, begin=(1, 1), size=(-1, 2)) == [[5, 6], [9, 10]]


@quick
@given(
    st.sampled_from(["constant", "edge", "wrap", "reflect", "symmetric"]),
    st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=2, max_size=2),
)
def test_padding_is_numpy_padding(mode, pads):
    data = np.arange(1, 13).reshape(3, 4)
    op = "mirrorpad" if mode in ("reflect", "symmetric") else "pad"
    assert result(op, data, pads=tuple(pads), mode=mode) == np.pad(data, pads, mode).tolist()


def test_negative_amounts_and_the_zero_point_by_hand():
    assert result("pad", [1, 2, 3], 9, pads=((-1, 2),)) == [2, 3, 9, 9]
    assert result("pad", [1, 2], dtype=DType.QU8, pads=((1, 0),)) == [113, 1, 2]


@pytest.mark.parametrize("batch_dims", [1, -1])
def test_gather_with_batches_is_a_loop(batch_dims):
    data, indices = np.arange(48).reshape(2, 3, 4, 2), [[3, 0, 0], [1, 2, 3]]
    looped = [[[data[b, o, k].tolist() for k in indices[b]] for o in range(3)] for b in range(2)]
    assert result("gather", data, indices, axis=2, batch_dims=batch_dims) == looped


def test_scatter_adds_real_values():
    indices = [[2], [0], [2]]
    assert result("scatter_nd", [1, 2, 4], indices, shape=(3,)) == [2, 0, 5]
    # With a zero point of -7, these are 8, 9 and 11 steps.
    assert result("scatter_nd", [1, 2, 4], indices, dtype=DType.QI8, shape=(3,)) == [2, -7, 12]
    assert result("scatter_nd", [1, 0, 1], indices, dtype=DType.BOOL, shape=(3,)) == [0, 0, 1]


def test_scatter_is_lenient_only_where_adding_and_copying_differ():
    made = expected("scatter_nd", [-0.0, 1e-40, 1.0], [[0], [1], [2]], shape=(4,))
    assert accepts(made, [-0.0, 1e-40, 1, 0], F32) == [True] * 4
    assert accepts(made, [0, 0, 1, 0], F32) == [True] * 4
    assert accepts(made, [1e-45, 2e-40, 1 + 2**-23, -0.0], F32) == [False] * 4


def test_one_hot_of_indices_out_of_range():
    def hot(negative):
        return result("one_hot", 7, 4, [-1, -3, 2], depth=2, negative=negative)

    assert hot("off") == [[4, 4], [4, 4], [4, 4]]
    assert hot("wrap") == [[4, 7], [4, 4], [4, 4]]


@quick
@given(st.lists(st.floats(-64, 64, width=16), min_size=2, max_size=5))
def test_a_scatter_sum_passes_in_every_order(terms):
    made = expected("scatter_nd", terms, [[0]] * len(terms), dtype=DType.F16, shape=(1,))
    for order in permutations(np.float16(terms)):
        assert accepts(made, sum(order, np.float16(0)), DType.F16) == [True]


def test_only_a_scatter_sum_that_can_round_has_a_margin():
    made = expected("scatter_nd", [1, 0.5, 1, 2**-24], [[0], [0], [1], [1]], shape=(2,))
    assert accepts(made, [1.5, 1], F32) == [True, True]
    assert accepts(made, [1.5 + 2**-23, 1 + 2**-23], F32) == [False, True]
    assert accepts(made, [1.5, 1 + 2**-21], F32) == [True, False]


def test_padding_one_axis_and_cropping_another_makes_nothing_vast():
    pads = ((10**6, 0), (1 - 10**6, 0))
    made = expected("pad", np.arange(10**6)[None], pads=pads).values
    assert (made.shape, made[-1, 0], made[:-1].any()) == ((10**6 + 1, 1), 10**6 - 1, False)
