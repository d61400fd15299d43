"""Directly written models against what TensorFlow's own tools make and read."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.devices.support import named
from tests.ops.support import cases_of
from verif.core.case import NONCANONICAL
from verif.core.dtypes import DType
from verif.core.tf_messages import MESSAGES
from verif.generate.build import build_case


@pytest.fixture(scope="module")
def tf():
    import tensorflow

    return tensorflow


def test_named_fields_are_tensorflows_own(tf):
    from google.protobuf.descriptor import FieldDescriptor

    reached = set()

    def compare(descriptor):
        reached.add(descriptor.name)
        for name, field in MESSAGES[descriptor.name].items():
            own = descriptor.fields_by_name[name]
            assert (field.number, field.repeated) == (own.number, own.is_repeated), own.full_name
            if own.message_type:
                assert field.type == own.message_type.name
                compare(own.message_type)
            elif own.enum_type:
                assert field.type == "int32"
            else:
                assert getattr(FieldDescriptor, f"TYPE_{field.type.upper()}") == own.type

    compare(tf.compat.v1.GraphDef.DESCRIPTOR)
    compare(tf.compat.v1.ConfigProto.DESCRIPTOR)
    assert reached == MESSAGES.keys()


def test_type_numbers_are_tensorflows_own(tf):
    for dtype in DType:
        if dtype.element.tf:
            native = dtype.to_native(np.zeros(1, dtype.storage)).dtype
            assert dtype.in_format("tf") == tf.as_dtype(native).as_datatype_enum


def converted(tf, case):
    attributes, shape = case.attributes.stated, case.operands[0].shape
    nearest = attributes["mode"] == "nearest"
    op = tf.raw_ops.ResizeNearestNeighbor if nearest else tf.raw_ops.ResizeBilinear

    @tf.function(input_signature=[tf.TensorSpec(shape)], autograph=False)
    def function(image):
        return op(
            images=image,
            size=attributes["size"],
            align_corners=attributes["align_corners"],
            half_pixel_centers=attributes["half_pixel"],
        )

    module = tf.Module()
    module.function = function
    concrete = function.get_concrete_function()
    converter = tf.lite.TFLiteConverter.from_concrete_functions([concrete], module)
    if case.dtype.is_quantized:
        sample = np.linspace(-4, 5, np.prod(shape), dtype=np.float32).reshape(shape)
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: [[sample]]
        sets = tf.lite.OpsSet
        wide = sets.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
        converter.target_spec.supported_ops = [
            wide if case.dtype is DType.QI16 else sets.TFLITE_BUILTINS_INT8
        ]
        converter.inference_input_type = tf.as_dtype(case.dtype.storage)
        converter.inference_output_type = tf.as_dtype(case.dtype.storage)
    return converter.convert()


def essentials(content):
    """All of a one-operator model that does not depend on names or calibration."""
    model = schema.ModelT.InitFromPackedBuf(content)
    (subgraph,), (code,), (signature,) = model.subgraphs, model.operatorCodes, model.signatureDefs
    (operator,) = subgraph.operators

    def describe(index):
        tensor = subgraph.tensors[index]
        data = model.buffers[tensor.buffer].data
        quantized = tensor.quantization is not None and tensor.quantization.scale is not None
        return tensor.type, list(tensor.shape), quantized, None if data is None else bytes(data)

    return {
        "container": (content[4:8], model.version),
        "code": vars(code),
        "options": (operator.builtinOptionsType, vars(operator.builtinOptions)),
        "operands": [describe(index) for index in (*operator.inputs, *operator.outputs)],
        "interface": [describe(index) for index in (*subgraph.inputs, *subgraph.outputs)],
        "signature": signature.signatureKey,
        "ports": [describe(port.tensorIndex) for port in signature.inputs + signature.outputs],
    }


@pytest.mark.parametrize("dtype", ["f32", "qi8", "qi16"])
@pytest.mark.parametrize("mode", ["nearest", "bilinear"])
@pytest.mark.parametrize("flags", ["align0_half0", "align1_half0", "align0_half1"])
def test_tflite_model_is_what_the_converter_makes(tf, dtype, mode, flags):
    case = cases_of("resize")[f"resize_1x8x4x17_{dtype}_{mode}_{flags}_scale3"]
    written = build_case(case, 0, ["tflite"]).models["tflite"]
    assert essentials(written) == essentials(converted(tf, case))


def test_graphdef_runs_in_a_python_session(tf):
    case = cases_of("resize")["resize_1x8x4x17_qi8_nearest_align0_half1_scale2"]
    built = build_case(case, 0, ["tf"])
    definition = tf.compat.v1.GraphDef.FromString(built.models["tf"])
    assert [node.op for node in definition.node] == [
        "Placeholder",
        "Const",
        "ResizeNearestNeighbor",
        "Identity",
    ]
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(definition, name="")
        result = session.run("output_0:0", {"input_0:0": built.operands[0]})
    np.testing.assert_array_equal(result, built.operands[0].repeat(2, 1).repeat(2, 2))


def converted_graph(tf, built):
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(built.models["tf"]), name="")
        inputs = [graph.get_tensor_by_name(f"input_{n}:0") for n in range(len(built.case.inputs))]
        outputs = [graph.get_tensor_by_name("output_0:0")]
        return tf.compat.v1.lite.TFLiteConverter.from_session(session, inputs, outputs).convert()


def nodes_of(content):
    """Each node's operator, options and constants."""
    model = schema.ModelT.InitFromPackedBuf(content)
    (subgraph,) = model.subgraphs
    buffers = [model.buffers[tensor.buffer].data for tensor in subgraph.tensors]
    return [
        (
            model.operatorCodes[node.opcodeIndex].builtinCode,
            vars(node.builtinOptions) if node.builtinOptions else {},
            [bytes(buffers[index]) for index in node.inputs if buffers[index] is not None],
        )
        for node in subgraph.operators or ()
    ]


@pytest.mark.parametrize(
    "case_id",
    [
        "strided_slice_3x4x5_f32_begin1_end3_strides1",
        "strided_slice_3x4x5_f32_begin0.1.1.1_end2.3.2.4_strides1.1.1.2_ellipsismask4",
        "strided_slice_3x4x5_f32_begin1.1.m2_end2.2.m1_strides1.1.1_newaxismask3_shrinkaxismask4",
        "strided_slice_3x4x5_f32_beginm1.m2.m3_end0.m1.m2_strides1.1.1_shrinkaxismask7",
        "strided_slice_1_f32_begin0_end1_strides1",
        "slice_3x4_f32_begin0.0_size3.4",
        "reshape_3x5_f32_shape3.5",
        "tile_2x3x4_f32_multiples1.1.1",
        "broadcastto_64_f32_shape64",
        "pad_3x4_f32_pads0.0.0.0",
        "center_crop_pad_5x7_f32_to5x7_constant_i64",
        "transpose_3x2_f32_perm0.1",
        "transpose_16x16_f32_perm1.0",
        "reverse_3x1x4_f32_axes1",
    ],
)
def test_a_form_is_noncanonical_if_the_converter_rewrites_it(tf, case_id):
    built = build_case(named(case_id), 0, ["tf", "tflite"])
    is_rewritten = nodes_of(converted_graph(tf, built)) != nodes_of(built.models["tflite"])
    assert (NONCANONICAL in built.case.tags) == is_rewritten
