"""Types and shapes of single operators, against real runs of ONNX Runtime."""

import re

import numpy as np
import onnx
import pytest
from numpy import float32, int8, int16, int32, int64, uint8
from onnx import TensorProto
from onnx.helper import make_tensor_value_info
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

from command import ROOT, read_json
from onnx_nodes import LARGEST, MICROSOFT, ML, Fed, Sketch, fed, floats, inferred, ones

Q = (float32(0.5), uint8(1))


def case(operator, *operands, **settings):
    return pytest.param(operator, operands, settings, id=operator)


def bytes_in(*shape):
    return fed(*shape, dtype=uint8)


def grouped(query, key, past, total):
    return query, key, key, past, past, np.array([total - 1], int32), int32(total)


# fmt: off
IDS = fed(2, 3, dtype=int32)
HEADS = {"num_heads": 4, "kv_num_heads": 2, "outputs": 3}
CONTRIBUTED = [
    *(case(name, fed(2, 3, 4)) for name in ("Gelu", "FastGelu", "QuickGelu", "Trilu")),
    *(case(name, bytes_in(2, 3), *Q, *Q) for name in ("QLinearSigmoid", "QLinearLeakyRelu")),
    *(case(name, bytes_in(3), *Q, bytes_in(2, 1), *Q, *Q) for name in ("QLinearAdd", "QLinearMul")),
    case("BiasGelu", fed(2, 4), ones(4)),
    case("Inverse", Fed(np.eye(3, dtype=float32))),
    case("QuantizeLinear", fed(2, 3), float32(1), int16(0)),
    case("DequantizeLinear", bytes_in(2, 3), *Q),
    case("QLinearSoftmax", bytes_in(2, 3), *Q, *Q, opset=13),
    case("QLinearWhere", fed(2, 1, 1, dtype=bool), bytes_in(3, 1), *Q, bytes_in(4), *Q, *Q),
    case("QLinearConcat", *Q, bytes_in(2, 3), *Q, bytes_in(2, 4), *Q, axis=-1),
    *(case("QLinearAveragePool", bytes_in(1, 6, 7, 8), *Q, *Q, kernel_shape=[2, 3], strides=[2, 2],
           channels_last=last) for last in (0, 1)),
    *(case("QLinearGlobalAveragePool", bytes_in(1, 6, 7, 8), *Q, *Q, channels_last=last)
      for last in (0, 1)),
    *(case("QLinearConv", bytes_in(1, 6, 7, 6), *Q, ones(5, 6, 2, 3, dtype=uint8), *Q, *Q,
           channels_last=last) for last in (0, 1)),
    case("NhwcMaxPool", bytes_in(1, 6, 7, 8), kernel_shape=[2, 3]),
    case("FusedConv", fed(1, 2, 7, 6), ones(5, 2, 2, 3), activation="Relu"),
    case("FusedGemm", fed(3, 2), ones(5, 3), ones(5), transA=1, transB=1, activation="Relu"),
    case("TransposeMatMul", fed(4, 3, 2), fed(3, 5), transA=1),
    case("FusedMatMul", fed(2, 4, 6, 3), fed(4, 6, 5, 3), transBatchA=1, transB=1),
    case("FusedMatMul", fed(3, 4, 2), fed(5, 4, 3), transA=1, transB=1, transBatchA=1,
         transBatchB=1),
    case("MatMulInteger16", fed(2, 3, dtype=int16), fed(3, 5, dtype=int16)),
    case("DynamicQuantizeMatMul", fed(4, 2, 3), ones(3, 5, dtype=int8), float32(1)),
    case("MatMulIntegerToFloat", bytes_in(2, 3), ones(3, 5, dtype=int8), float32(1), float32(1)),
    case("QGemm", bytes_in(3, 2), *Q, ones(3, 5, dtype=uint8), *Q, transA=1),
    case("QGemm", bytes_in(2, 3), *Q, ones(5, 3, dtype=uint8), *Q, None, *Q, transB=1),
    case("MatMulNBits", fed(2, 3, 32), ones(5, 2, 8, dtype=uint8), ones(10), K=32, N=5, bits=4,
         block_size=16),
    case("MatMulBnb4", fed(3, 32), ones(80, dtype=uint8), ones(10), K=32, N=5, block_size=16,
         quant_type=1),
    case("MatMulBnb4", fed(3, 5), ones(80, dtype=uint8), ones(10), K=32, N=5, block_size=16,
         quant_type=1, transB=0),
    *(case("GatherBlockQuantized", ones(5, 4 * bits, dtype=uint8), IDS, ones(5, 2), bits=bits,
           block_size=16) for bits in (4, 8)),
    case("GatherND", fed(2, 3, 4), fed(5, 2, dtype=int64)),
    case("GridSample", fed(1, 2, 3, 4), fed(1, 5, 6, 2)),
    case("Pad", fed(2, 3), [1, 0, 2, 4]),
    case("Range", 2, 9),
    case("DynamicQuantizeLSTM", fed(5, 2, 3), ones(1, 3, 16, dtype=int8),
         ones(1, 4, 16, dtype=int8), *[None] * 5, *[ones(1), np.zeros(1, int8)] * 2, hidden_size=4,
         outputs=3),
    case("Attention", fed(2, 3, 8), ones(8, 20), ones(20), num_heads=2,
         qkv_hidden_sizes=[4, 4, 12]),
    case("Attention", fed(2, 3, 8), ones(8, 12), ones(12), None, fed(2, 2, 2, 5, 2), num_heads=2,
         outputs=2),
    case("QAttention", bytes_in(2, 3, 8), ones(8, 12, dtype=int8), ones(12), float32(1), float32(1),
         None, None, None, fed(2, 2, 2, 5, 2), num_heads=2, outputs=2),
    case("MultiHeadAttention", fed(2, 3, 8), fed(2, 5, 8), fed(2, 5, 12), num_heads=2),
    case("MultiHeadAttention", fed(2, 3, 8), fed(2, 2, 5, 4), fed(2, 2, 5, 4), num_heads=2),
    case("MultiHeadAttention", *[fed(2, 3, 8)] * 3, *[None] * 3, *[fed(2, 2, 5, 4)] * 2,
         num_heads=2, outputs=3),
    case("GroupQueryAttention", *grouped(fed(1, 1, 32), fed(1, 1, 16), fed(1, 2, 5, 8), 6),
         **HEADS),
    case("GroupQueryAttention", *grouped(fed(1, 1, 64), None, fed(1, 2, 9, 8), 6), **HEADS),
    case("GroupQueryAttention", *grouped(fed(1, 3, 64), None, None, 3), **HEADS),
    case("GroupQueryAttention", *grouped(fed(1, 1, 64), None, bytes_in(1, 2, 5, 4), 6), *[None] * 5,
         floats(1), floats(1), kv_cache_bit_width=4, k_quant_type="PER_TENSOR",
         v_quant_type="PER_TENSOR", **HEADS),
    case("RotaryEmbedding", fed(2, 3, 8), ones(2, 3, dtype=int64), ones(4, 2), ones(4, 2)),
    case("MoE", fed(3, 8), fed(3, 2), ones(2, 32, 8), None, ones(2, 8, 16), k=1,
         activation_type="swiglu", swiglu_fusion=1),
    case("QMoE", fed(3, 8), fed(3, 2), ones(2, 32, 8, dtype=uint8), ones(2, 32), None,
         ones(2, 8, 16, dtype=uint8), ones(2, 8), k=1, activation_type="swiglu", swiglu_fusion=1,
         expert_weight_bits=8),
    case("EmbedLayerNormalization", IDS, None, ones(5, 4), ones(6, 4), None, ones(4), ones(4), IDS,
         outputs=3),
    case("QEmbedLayerNormalization", IDS, IDS, *[ones(5, 4, dtype=uint8)] * 3,
         *[ones(4, dtype=uint8)] * 2, IDS, *[Q[0]] * 5, *[Q[1]] * 5, outputs=2),
    *(case(name, fed(2, 3, 4), fed(2, 3, 4), ones(4), outputs=4)
      for name in ("SkipLayerNormalization", "SkipSimplifiedLayerNormalization")),
]
X = fed(2, 1, 5, 6)
BY_OPSET = [
    (7, "Slice", [X], {"starts": [1, -4], "ends": [LARGEST, -1], "axes": [0, 3]}),
    (9, "Slice", [X], {"starts": [1], "ends": [2]}),
    (10, "Slice", [X, [-1], [-9], [3], [-2]], {}),
    (7, "Pad", [X], {"pads": [0, 0, 1, 2, 0, 0, 3, -1]}),
    (11, "Pad", [X, [0, 0, 1, 2, 0, 0, 3, -1]], {}),
    (7, "Clip", [X], {"min": 0.0}),
    (11, "Clip", [X, None, float32(6)], {}),
    (7, "Squeeze", [X], {}),
    (11, "Squeeze", [X], {"axes": [-3]}),
    (11, "Unsqueeze", [X], {"axes": [-1, 0]}),
    (7, "Split", [X], {"axis": 3, "outputs": 3}),
    (11, "Split", [X], {"axis": -2, "split": [1, 4], "outputs": 2}),
    (10, "Resize", [X, floats(1, 1, 1.5, 0.5)], {}),
    (11, "Resize", [X, floats(), floats(1, 1, 1.5, 0.5)], {}),
    (11, "Resize", [X, floats(), floats(), [2, 1, 9, 4]], {}),
    (7, "Upsample", [X], {"scales": [1.0, 1.0, 2.0, 1.5]}),
    (9, "Upsample", [X, floats(1, 1, 2, 1.5)], {}),
    (7, "TopK", [X], {"k": 2, "axis": 2, "outputs": 2}),
    (10, "TopK", [X, [3]], {"outputs": 2}),
    (11, "ReduceSum", [X], {"axes": [0, -1], "keepdims": 0}),
    (12, "Dropout", [X], {"outputs": 2}),
    (17, "SimplifiedLayerNormalization", [X, ones(6)], {}),
    (26, "BitCast", [X], {"to": 6}),
    (26, "CumProd", [X, 2], {}),
]
LABELS = {"classlabels_ints": [0, 1, 2]}
VECTORS = {"vectors_per_class": [1] * 4, "support_vectors": [1.0] * 8, "coefficients": [1.0] * 12,
           "rho": [0.0] * 6, "kernel_params": [1.0, 0.0, 1.0], "classlabels_ints": [0, 1, 2, 3]}
LEAF = {f"{kind}_{name}": [0] for kind, names in [
    ("nodes", ["treeids", "nodeids", "featureids", "truenodeids", "falsenodeids"]),
    ("class", ["treeids", "nodeids", "ids"])] for name in names}
ESTIMATORS = [
    case("LinearClassifier", fed(5, 2), coefficients=[1.0] * 6, intercepts=[0.0] * 3, outputs=2,
         **LABELS),
    case("LinearClassifier", fed(2), coefficients=[1.0] * 2, intercepts=[0.0], outputs=2,
         classlabels_ints=[0, 1]),
    case("SVMClassifier", fed(5, 2), outputs=2, **VECTORS),
    case("SVMClassifier", fed(5, 2), outputs=2, prob_a=[1.0] * 6, prob_b=[1.0] * 6, **VECTORS),
    case("SVMRegressor", fed(5, 2), coefficients=[1.0] * 2, rho=[0.0], kernel_params=[1.0] * 3),
    case("TreeEnsembleClassifier", fed(5, 2), outputs=2, classlabels_int64s=[0, 1, 2],
         nodes_modes=["LEAF"], nodes_values=[0.0], class_weights=[1.0], **LEAF),
    case("OneHotEncoder", fed(5, 2, dtype=int64), cats_int64s=[1, 4, 9]),
    case("FeatureVectorizer", fed(5, 2), fed(5, 3), inputdimensions=[2, 4]),
]
# The runtime runs none of these, so the results are worked out from the standard's definitions.
BY_DEFINITION = [
    *((29, name, [fed(2, 3)], {}, ("float32", [2, 3]))
      for name in ("Expm1", "Log1p", "LogCumSumExp")),
    *((29, name, [fed(2, 3)] * 2, {}, ("float32", [2, 3])) for name in ("SwiGLU", "GeGLU")),
    (29, "Pack", [bytes_in(2, 11)], {"bits": 3}, ("uint8", [2, 5])),
    (29, "Pack", [bytes_in(11, 2)], {"bits": 3, "axis": 0, "output_type": 12}, ("uint32", [2, 2])),
    (29, "Pack", [bytes_in(11)], {"radix": 3, "group_size": 5}, ("uint8", [3])),
    (29, "Unpack", [bytes_in(2, 5), 11], {"bits": 3}, ("uint8", [2, 11])),
    (29, "DequantizePacked", [bytes_in(36)], {"format": "gguf:q4_0", "shape": [2, 32]},
     ("float32", [2, 32])),
    (29, "GroupedMatMul", [fed(5, 3), ones(4, 7, 3), fed(5, 2, dtype=int64)], {"transB": 1},
     ("float32", [5, 2, 7])),
    (29, "CausalConvWithState", [fed(2, 3, 9), ones(3, 1, 4)], {"dilation": 2, "outputs": 2},
     ("float32", [2, 3, 9]), ("float32", [2, 3, 6])),
    (29, "LinearAttention", [fed(2, 5, 12), fed(2, 5, 6), fed(2, 5, 14)],
     {"q_num_heads": 4, "kv_num_heads": 2, "update_rule": "linear", "outputs": 2},
     ("float32", [2, 5, 28]), ("float32", [2, 2, 3, 7])),
    (1, "Cast", [X], {"to": "INT32"}, ("int32", [2, 1, 5, 6])),
    (1, "Pad", [fed(2, 3)], {"paddings": [1, 0, 2, 4]}, ("float32", [5, 7])),
    (1, "Tile", [fed(2, 3), float32(4), float32(1)], {}, ("float32", [2, 12])),
    (1, "Upsample", [X], {"height_scale": 2.0, "width_scale": 1.5}, ("float32", [2, 1, 10, 9])),
]
KEEP_RATIO = {"keep_aspect_ratio_policy": "not_larger"}
ROUNDED = [
    ("Resize", [fed(6, 57), None, None, [13, 999]], KEEP_RATIO),
    ("Resize", [fed(10, 55), None, None, [21, 999]], KEEP_RATIO),
    ("Range", list(floats(0.4, 2.4, 0.2)), {}),
    ("Range", list(floats(0.1, 2.8, 0.1)), {}),
]
# fmt: on


def assert_same_shapes(sketch):
    true, found = sketch.run(), inferred(sketch.model())
    assert not isinstance(found, str), found
    assert {name: found[name] for name in true} == true


@pytest.mark.parametrize(("operator", "operands", "settings"), CONTRIBUTED)
def test_a_contributed_operator(operator, operands, settings):
    sketch = Sketch()
    sketch.add(operator, *operands, domain=MICROSOFT, **settings)
    assert_same_shapes(sketch)


def test_every_contributed_operator_that_can_run_here_is_tried():
    rules = "".join(path.read_text() for path in ROOT.glob("src/formats/onnx/operators/*.c"))
    runnable = {k.op_name for k in runtime.get_all_opkernel_def() if k.domain == MICROSOFT}
    known = set(re.findall(r'MICROSOFT "(\w+)"', rules))
    assert known & runnable == {entry.id for entry in CONTRIBUTED}


@pytest.mark.parametrize(("opset", "operator", "operands", "settings"), BY_OPSET)
def test_the_form_of_another_opset(opset, operator, operands, settings):
    sketch = Sketch(opset)
    sketch.add(operator, *operands, **settings)
    assert_same_shapes(sketch)


@pytest.mark.parametrize(("operator", "operands", "settings"), ESTIMATORS)
def test_an_operator_of_classical_machine_learning(operator, operands, settings):
    sketch = Sketch()
    sketch.add(operator, *operands, domain=ML, **settings)
    assert_same_shapes(sketch)


@pytest.mark.parametrize("row", BY_DEFINITION, ids=lambda row: row[1])
def test_an_operator_that_is_too_new_or_too_old_to_run(row):
    opset, operator, operands, settings, *results = row
    sketch = Sketch(opset)
    sketch.add(operator, *operands, **settings)
    found = inferred(sketch.model())
    assert [found[name] for name in sketch.nodes[0].output] == results


def test_every_operator_of_the_standard_is_known():
    for schema in onnx.defs.get_all_schemas_with_history():
        sketch = Sketch()
        sketch.add(schema.name, X, domain=schema.domain)
        assert "the operator is unknown" not in str(inferred(sketch.model())), schema.name


def test_lengths_that_depend_on_rounding():
    sketch = Sketch()
    for operator, operands, settings in ROUNDED:
        sketch.add(operator, *operands, **settings)
    assert_same_shapes(sketch)


def test_scores_whose_type_is_open_are_not_taken_to_be_narrow():
    sketch = Sketch()
    halves = [fed(2, 3, 8, dtype=np.float16)] * 3
    sketch.add("MultiHeadAttention", *halves, num_heads=2, outputs=4, domain=MICROSOFT)
    model = sketch.model()
    assert "leaves its type open" in inferred(model)
    model.graph.output[3].CopyFrom(
        make_tensor_value_info("out0_3", TensorProto.FLOAT, [2, 2, 3, 3])
    )
    assert inferred(model)["out0_3"] == ("float32", [2, 2, 3, 3])


@pytest.mark.parametrize(("settings", "drops"), [({}, True), ({"is_test": 1}, False)])
def test_an_old_dropout_drops_unless_it_is_a_test(settings, drops):
    sketch = Sketch(6)
    sketch.add("Dropout", X, **settings)
    inferred(sketch.model())
    assert read_json("graph.json")["ops"][0].get("random", False) == drops
