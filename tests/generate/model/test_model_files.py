"""A model is a foreign file: every way to store one, and every way to break one."""

import flatbuffers
import numpy as np
import onnx
import pytest
from ai_edge_litert import schema_py_generated as schema
from onnx import TensorProto, helper, numpy_helper

from tests.generate.model import building
from tests.generate.model.building import node, onnx_model, saved
from verif.core import model as limits
from verif.core.dtypes import DType
from verif.core.errors import InputError
from verif.core.graph import Graph
from verif.core.model import Allowance
from verif.core.tensor import TensorSpec
from verif.formats import serialize
from verif.formats.tflite_sparsity import densified
from verif.generate.model.model_cases import ModelRequest, model_cases
from verif.generate.model.model_file import open_model

WEIGHTS = np.array([[0, 1.5, 0], [0, 0, -2]], np.float32)


def adding(constant=WEIGHTS):
    return onnx_model([node("Add", "x w", "y")], {"x": [2, 3]}, "y", {"w": constant})


def with_external_data(folder, location, offset=4):
    model = adding()
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], location, offset)
    model.graph.initializer[0].ClearField("raw_data")
    return saved(model, folder)


def constant_of(path):
    return open_model(path, Allowance()).nodes[0].inputs[1].data.tolist()


def test_external_data_is_read_from_the_models_folder(tmp_path):
    (tmp_path / "weights.bin").write_bytes(b"skip" + WEIGHTS.tobytes())
    assert constant_of(with_external_data(tmp_path, "weights.bin")) == WEIGHTS.tolist()


@pytest.mark.parametrize(
    ("location", "message"),
    [
        ("../beside.bin", "outside the model's folder"),
        ("ABSOLUTE", "outside the model's folder"),
        ("link.bin", "outside the model's folder: replace the link with a copy"),
        ("absent.bin", "is not a file"),
        ("short.bin", "shorter than the model says"),
    ],
)
def test_other_external_data_is_refused(from_model, tmp_path, location, message):
    (beside := tmp_path / "beside.bin").write_bytes(bytes(100))
    (folder := tmp_path / "model").mkdir()
    (folder / "link.bin").symlink_to(beside)
    (folder / "short.bin").write_bytes(bytes(27))
    path = with_external_data(folder, location.replace("ABSOLUTE", str(beside)))
    from_model(path).assert_error(2, message)


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_a_sparse_onnx_constant_is_made_dense(tmp_path, indices):
    model = adding()
    del model.graph.initializer[:]
    values = numpy_helper.from_array(np.array([1.5, -2], np.float32), "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), [2, 3])
    model.graph.sparse_initializer.append(sparse)
    assert constant_of(saved(model, tmp_path)) == WEIGHTS.tolist()


def test_a_tflite_constant_in_sparse_blocks_is_made_dense():
    def vector(*values):
        return schema.Int32VectorT(np.array(values))

    rows, block = schema.DimensionMetadataT(denseSize=3), schema.DimensionMetadataT(denseSize=2)
    columns = schema.DimensionMetadataT(1, 0, 1, vector(0, 1, 1, 3), 1, vector(1, 0, 1))
    sparsity = schema.SparsityParametersT([0, 1, 2], [1], [rows, columns, block])
    dense = densified(np.arange(1, 7), (3, 4), sparsity)
    assert dense.tolist() == [[0, 0, 1, 2], [0, 0, 0, 0], [3, 4, 5, 6]]


@pytest.mark.parametrize(
    "build", [building.quantized_onnx_network, building.quantized_tflite_network]
)
def test_a_truncated_model_gets_one_line(from_model, tmp_path, build):
    path = saved(build(), tmp_path)
    content = path.read_bytes()
    for length in (0, 7, 40, len(content) // 2, len(content) - 30):
        path.write_bytes(content[:length])
        from_model(path).assert_error(2, "truncated or malformed")


@pytest.mark.parametrize(
    "build", [building.quantized_onnx_network, building.quantized_tflite_network]
)
def test_a_damaged_model_is_read_or_refused(tmp_path, build):
    path, random = saved(build(), tmp_path), np.random.default_rng(1)
    content, outcomes = np.fromfile(path, np.uint8), set()
    # Most bytes are weights, and the structure is where the zeros and the letters are.
    structure = np.flatnonzero(np.convolve(content < 128, np.ones(12), "same") == 12)
    for position in random.choice(structure, 25):
        damaged = content.copy()
        damaged[position] = random.integers(256)
        damaged.tofile(path)
        try:
            outcomes.add(bool(model_cases(ModelRequest(path, 42))[1].left_out))
        except InputError:
            outcomes.add("refused")
    assert outcomes == {False, True, "refused"}


def test_sizes_past_the_limits_are_refused_before_they_are_allocated(from_model, tmp_path):
    with (tmp_path / "long.onnx").open("wb") as file:
        file.truncate(limits.MODEL_BYTES_LIMIT + 1)
    from_model(tmp_path / "long.onnx").assert_error(2, "past the limit of 1,073,741,824 bytes")

    model = adding()
    model.graph.initializer[0].dims[:] = [2**20, 2**20]
    from_model(saved(model, tmp_path)).assert_error(2, "its constants are past the limit")

    model = adding()
    model.graph.node.extend([onnx.NodeProto()] * limits.NODE_LIMIT)
    from_model(saved(model, tmp_path)).assert_error(2, "50,001 nodes, past the limit")

    model = onnx_model([node("Abs", "x", "y")], {"x": [2**20, 2**20]}, "y", {})
    from_model(saved(model, tmp_path)).assert_error(2, "at most 12,000,000 elements")


def test_folding_counts_toward_the_limit(from_model, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MODEL_BYTES_LIMIT", 1000)
    nodes = [node("Tile", "w times", "many"), node("Add", "x many", "y")]
    model = onnx_model(nodes, {"x": [1]}, "y", {"w": WEIGHTS, "times": np.array([10, 10])})
    from_model(saved(model, tmp_path)).assert_error(2, "its constants are past the limit")


def test_a_type_that_we_lack_is_named(from_model, tmp_path):
    model = adding(WEIGHTS.astype(np.float64))
    model.graph.input[0].type.tensor_type.elem_type = TensorProto.DOUBLE
    from_model(saved(model, tmp_path)).assert_error(2, "opverif has no type DOUBLE")


def test_a_sample_is_never_unpickled(from_model, tmp_path):
    np.savez(tmp_path / "sample.npz", x=np.array([[None] * 3] * 2))
    done = from_model(saved(adding(), tmp_path), "--inputs", tmp_path / "sample.npz")
    done.assert_error(2, "it holds pickled objects")


def test_external_data_is_not_read_past_its_stated_length(from_model, tmp_path):
    (tmp_path / "weights.bin").write_bytes(bytes(100))
    model = onnx.load(with_external_data(tmp_path, "weights.bin"), load_external_data=False)
    model.graph.initializer[0].external_data.add(key="length", value="20")
    from_model(saved(model, tmp_path)).assert_error(2, "fewer bytes than its shape needs")


def test_an_attribute_without_one_value_is_refused(from_model, tmp_path):
    model = onnx_model([node("Elu", "x", "y", alpha=0.5)], {"x": [3]}, "y", {})
    attributes = model.graph.node[0].attribute
    attributes.append(helper.make_attribute("alpha", 2.0))
    from_model(saved(model, tmp_path)).assert_error(2, "node 0 states an attribute twice")
    del attributes[1]
    attributes[0].ref_attr_name = "slope"
    from_model(saved(model, tmp_path)).assert_error(2, "node 0 refers to a function's attribute")


@pytest.mark.parametrize(("outputs", "coverage"), [("y", "1 of 1"), ("y mask", "1 of 2")])
def test_a_dropout_is_folded_unless_its_mask_is_read(tmp_path, outputs, coverage):
    nodes = [node("Dropout", "x", "kept mask"), node("Abs", "kept", "y")]
    assert source_of(onnx_model(nodes, {"x": [3]}, outputs, {}), tmp_path).coverage[:6] == coverage


def test_activations_past_the_limit_are_refused_before_they_are_drawn(from_model, tmp_path):
    nodes = [node("Elu", "x", f"y{n}", alpha=n / 8) for n in range(100)]
    model = onnx_model(nodes, {"x": [3000, 4000]}, "y0", {})
    from_model(saved(model, tmp_path)).assert_error(2, "4,800,000,000 bytes of activations")


def test_a_constant_has_a_limited_number_of_axes(from_model, tmp_path):
    model = adding()
    model.graph.initializer[0].dims[:] = [2**62] * 1000
    from_model(saved(model, tmp_path)).assert_error(2, "1,000 axes in one tensor")


def source_of(model, folder):
    if isinstance(model, schema.ModelT):
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        model = bytes(builder.Output())
    return model_cases(ModelRequest(saved(model, folder), 42))[1]


def tflite_chain(dtype, shape):
    """Two NEG nodes, as objects that a test can change."""
    graph, spec = Graph(), TensorSpec(dtype, shape)
    graph.finish([graph.node("NEG", [graph.node("NEG", [graph.feed(spec)], spec)], spec)])
    return schema.ModelT.InitFromPackedBuf(serialize("tflite", graph))


def test_the_nodes_of_further_signatures_count_as_not_covered(tmp_path):
    model = tflite_chain(DType.F32, (3,))
    model.subgraphs *= 3  # No signature names the last, as with a loop's body.
    model.signatureDefs = [schema.SignatureDefT(subgraphIndex=at) for at in (0, 1, 1)]
    source = source_of(model, tmp_path)
    assert source.coverage == "2 of 4 nodes"
    assert "node 2 (NEG): it belongs to another signature" in next(source.left_out_lines())


@pytest.mark.parametrize(
    "stated",
    [
        {"detailsType": 1, "details": schema.CustomQuantizationT([1])},
        {"detailsType": 3, "details": schema.MultiAxisQuantizationT()},
        {"detailsType": 2, "details": schema.BlockwiseQuantizationT(0, -1, 2, [2, 2])},
        {"scale": [0.5] * 4, "zeroPoint": [1, 2]},
    ],
)
def test_quantization_that_we_cannot_read_is_not_ignored(tmp_path, stated):
    model = tflite_chain(DType.I32, (4, 2))
    assert source_of(model, tmp_path).coverage == "2 of 2 nodes"
    graph = model.subgraphs[0]
    graph.tensors[graph.inputs[0]].quantization = schema.QuantizationParametersT(**stated)
    assert "kind of quantization" in source_of(model, tmp_path).left_out[0].reason


@pytest.mark.parametrize(("has_rank", "covered"), [(True, 1), (False, 0)])
def test_a_custom_nodes_output_without_a_shape_is_no_scalar(tmp_path, has_rank, covered):
    model = tflite_chain(DType.F32, ())
    model.operatorCodes.append(schema.OperatorCodeT(32, "Own", 1, 32))
    first = model.subgraphs[0].operators[0]
    first.opcodeIndex = 1
    model.subgraphs[0].tensors[first.outputs[0]].hasRank = has_rank
    assert source_of(model, tmp_path).covered == covered
