"""Tiled ONNX models give ONNX Runtime's results for the model as it was."""

import json
import os
import random

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from command import ROOT, refusal, snugfit, write
from onnx_arena import plain_run

SEEDS = int(os.environ.get("SNUGFIT_SEEDS", 30))
BULGE = ROOT / "tests/unit/inputs/bulge.onnx"
TARGET = ROOT / "targets/stm32h743.json"


class Cnn:
    """Wide in the middle, so that tiling gains. Small integers keep float sums exact."""

    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.opset = self.random.choice([9, 11, 13, 18])
        self.nodes, self.weights = [], []
        shape = [1, 2, self.random.randint(40, 60), self.random.randint(40, 60)]
        self.feeds = {"x": self.integers(shape)}
        self.channels = 2
        value = self.convolve("x", 24)
        layers = [self.depthwise, self.pool, self.residual, self.pad, self.scale, self.join]
        for layer in self.random.sample(layers, 3):
            value = layer(value)
        value = self.convolve(value, 2, stride=2)
        declared = helper.make_tensor_value_info
        ends = [declared("x", TensorProto.FLOAT, shape)], [declared(value, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self.nodes, "cnn", *ends, self.weights)
        opsets = [helper.make_opsetid("", self.opset)]
        self.model = helper.make_model(graph, ir_version=8, opset_imports=opsets)

    def integers(self, shape):
        return self.numbers.integers(-1, 2, shape).astype(np.float32)

    def constant(self, array):
        self.weights.append(numpy_helper.from_array(array, f"w{len(self.weights)}"))
        return self.weights[-1].name

    def add(self, kind, *inputs, **attributes):
        self.nodes.append(helper.make_node(kind, inputs, [f"v{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def padding(self, size):
        if self.random.random() < 0.3:
            return {"auto_pad": self.random.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])}
        return {"pads": [self.random.randrange(size) for _ in range(4)]}

    def convolve(self, value, channels, stride=1, groups=1):
        size = self.random.choice([2, 3])
        settings = self.padding(size)
        if "pads" in settings:
            settings["dilations"] = [self.random.randint(1, 2), 1]
        weights = self.integers([channels, self.channels // groups, size, size])
        operands = value, self.constant(weights), self.constant(self.integers([channels]))
        self.channels = channels
        return self.add("Conv", *operands, strides=[stride] * 2, group=groups, **settings)

    def depthwise(self, value):
        return self.convolve(value, self.channels, groups=self.channels)

    def pool(self, value):
        settings = self.padding(3)
        if self.opset > 9 and "pads" in settings:
            settings["ceil_mode"] = self.random.randint(0, 1)
        strides = [self.random.randint(1, 2), 1]
        return self.add("MaxPool", value, kernel_shape=[3, 3], strides=strides, **settings)

    def residual(self, value):
        mean = self.add("AveragePool", value, kernel_shape=[2, 2], pads=[1, 0, 0, 1])
        return self.add("Add", value, self.add("Relu", mean))

    def pad(self, value):
        pads = [0, 0, 2, 0, 0, 0, 1, 3]
        if self.opset < 11:
            return self.add("Pad", value, pads=pads)
        return self.add("Pad", value, self.constant(np.array(pads, np.int64)))

    def scale(self, value):
        return self.add("Mul", value, self.constant(self.integers([self.channels, 1, 1])))

    def join(self, value):
        self.channels *= 2
        return self.add("Concat", value, self.add("Neg", value), axis=1)


def needed(*arguments):
    return json.loads(snugfit("plan", *arguments, "--json").stdout)["needed"]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_networks_shrink_and_keep_their_results(seed):
    cnn = Cnn(seed)
    model = write("model.onnx", cnn.model.SerializeToString())
    promised = needed(model, "--tile", "--extra-work=50", "--extra-size=2000", "-o", "tiled.onnx")
    assert needed("tiled.onnx") <= promised * 1.01
    assert promised < needed(model)
    tiled = onnx.load("tiled.onnx")
    np.testing.assert_array_equal(plain_run(tiled, cnn.feeds), plain_run(cnn.model, cnn.feeds))


def prove_halved(cnn, *outputs):
    """Returns the types of the tiled model's nodes."""
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in side]
        for side in [[("x", cnn.feeds["x"].shape)], [(name, None) for name in outputs]]
    ]
    graph = helper.make_graph(cnn.nodes, "net", *ends, cnn.weights)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    path = write("model.onnx", model.SerializeToString())
    assert needed(path, "--tile", "--extra-size=2000", "-o", "tiled.onnx") < needed(path) / 2
    tiled = onnx.load("tiled.onnx")
    np.testing.assert_equal(plain_run(tiled, cnn.feeds), plain_run(model, cnn.feeds))
    return [node.op_type for node in tiled.graph.node]


def emptied(seed):
    cnn = Cnn(seed)
    cnn.nodes, cnn.weights = [], []
    return cnn


@pytest.mark.parametrize("seed", range(4))
def test_bands_pass_through_axes_of_length_one(seed):
    cnn = emptied(seed)
    zero = cnn.constant(np.array([0], np.int64))
    value = cnn.add("Squeeze", cnn.convolve("x", 24), *[zero][: seed % 2])
    value = cnn.add("Unsqueeze", cnn.add("Relu", value), zero)
    assert prove_halved(cnn, cnn.convolve(value, 2, stride=2)).count("Reshape") > 2


@pytest.mark.parametrize("seed", range(4))
def test_a_tensor_inside_a_group_may_be_an_output(seed):
    cnn = emptied(seed)
    wide = cnn.convolve("x", 24)
    gate = cnn.add("Conv", wide, cnn.constant(cnn.integers([1, 24, 1, 1])))
    prove_halved(cnn, gate, cnn.convolve(cnn.add("Mul", wide, gate), 2, stride=2))


@pytest.mark.parametrize("batch", [(1,), (3,), (2, 3)])
def test_a_batched_product_is_cut(batch):
    cnn = emptied(0)
    cnn.feeds = {"x": cnn.integers([*batch, 100, 4])}
    scores = cnn.add("MatMul", "x", cnn.constant(cnn.integers([*batch, 4, 100])))
    prove_halved(cnn, cnn.add("MatMul", scores, cnn.constant(cnn.integers([1, 100, 2]))))


def test_a_tiled_model_can_be_tiled_again_without_a_clash_of_names():
    feeds = {"x": np.random.default_rng(0).integers(-9, 9, (1, 1, 32, 32)).astype(np.float32)}
    snugfit("plan", BULGE, "--tile", "--capacity=24000", "-o", "once.onnx")
    assert needed("once.onnx", "--tile", "-o", "twice.onnx") < needed("once.onnx")
    twice = onnx.load("twice.onnx")
    onnx.checker.check_model(twice, full_check=True)
    np.testing.assert_array_equal(plain_run(twice, feeds), plain_run(onnx.load(BULGE), feeds))


def test_a_graph_file_is_tiled_as_its_model_is():
    snugfit("convert", BULGE, "-o", "graph.json")
    promised = needed("graph.json", "--tile")
    assert promised < needed("graph.json") / 2
    snugfit("convert", "graph.json", "--tile", "-o", "tiled.json")
    assert needed("tiled.json") <= promised * 1.1


@pytest.mark.parametrize(("before", "after"), [(1, 1), (2, 0), (0, 0), (2, 2)])
def test_a_graph_is_tiled_only_if_padding_that_it_calls_same_is_so(before, after):
    def tensor(name, *shape, **more):
        return {"name": name, "type": "int8", "shape": shape, "bytes": int(np.prod(shape)), **more}

    def convolution(inputs, output, **attributes):
        attributes |= {"axis": 3, "same": True}
        return {
            "is": "convolution",
            "inputs": inputs,
            "outputs": [output],
            "attributes": attributes,
        }

    rows = 40 + before + after - 2
    tensors = [tensor("x", 1, 40, 8, 1), tensor("a", 1, rows, 8, 32), tensor("y", 1, rows, 8, 1)]
    tensors += [
        tensor("v", 32, 3, 1, 1, kind="constant"),
        tensor("w", 1, 1, 1, 32, kind="constant"),
    ]
    padding = {"pad_before": [0, before, 0, 0], "pad_after": [0, after, 0, 0]}
    ops = [
        convolution(["x", "v"], "a", window=[1, 3, 1, 1], **padding),
        convolution(["a", "w"], "y", window=[1, 1, 1, 1]),
    ]
    graph = {"format": 2, "tensors": tensors, "inputs": ["x"], "outputs": ["y"], "ops": ops}
    path = write("graph.json", json.dumps(graph))
    assert (needed(path, "--tile") < needed(path)) == (before == after == 1)


def test_a_graph_without_attributes_is_refused():
    assert "attributes" in refusal("plan", ROOT / "examples/graph.json", "--tile")


@pytest.mark.parametrize("model", [BULGE, BULGE.with_suffix(".tflite")])
@pytest.mark.parametrize(
    "options",
    [
        ["--target", TARGET],
        ["--recompute"],
        ["--recompute", "--target", TARGET],
        ["--live-bytes"],
    ],
)
def test_tiling_goes_with_the_other_stages(model, options):
    options = [*options, f"--capacity={needed(model) * 9 // 10}"]
    snugfit("plan", model, "--tile", *options, "-o", "plan.json")
    snugfit("check", model, "plan.json", "--tile", *options)
    assert "Tiled" in snugfit("plan", model, "--tile", *options).stdout
