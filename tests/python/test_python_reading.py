"""Graphs are read back as they were built, or as a model's reader made them."""

import gc
from pathlib import Path

import pytest

import snugfit
from snugfit import Attributes, Quantisation, Window

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_a_models_convolution_has_its_window_weights_and_quantisation():
    model = EXAMPLES / "tiny_cnn.tflite"
    graph = snugfit.read_graph(model)
    tensors = graph.tensors
    op = next(op for op in graph.ops if op.kind == "convolution")
    weights = tensors[op.inputs[1]]
    assert [window.size for window in op.attributes.windows] == [1, *weights.shape[1:3], 1]
    assert op.attributes.axis == 3
    assert len(weights.quantisation.scales) in (1, weights.shape[0])
    assert snugfit.plan(graph).size > 0
    del graph, tensors
    gc.collect()
    assert len(weights.data) > 0
    assert bytes(weights.data) in model.read_bytes()


def test_what_was_built_is_read_back():
    graph = snugfit.Graph()
    numbers = Quantisation((0.5, 0.25), (0, -3), 1)
    pooling = Attributes(windows=(Window(2, 2, 1, 0, 1), Window()), axis=1, function="relu")
    graph.add_tensor("x", 14, type="int8", shape=[7, 2], quantisation=numbers)
    graph.add_tensor("w", 3, storage="constant", data=b"a\0c")
    graph.add_tensor("y", 8, type="int8", shape=[4, 2])
    graph.add_op("pool", ["x", None], ["y"], kind="max_pool", attributes=pooling)
    graph.set_ends(["x"], ["y"])
    x, w, y = graph.tensors
    assert (x.shape, x.quantisation, x.data) == ((7, 2), numbers, None)
    assert (w.storage, bytes(w.data), y.quantisation) == ("constant", b"a\0c", None)
    (op,) = graph.ops
    assert (op.name, op.inputs, op.outputs, op.attributes) == ("pool", (0, None), (2,), pooling)
    assert (graph.regions[0].inputs, graph.regions[0].outputs) == ((0,), (2,))


def test_windows_must_match_the_rank():
    graph = snugfit.Graph()
    graph.add_tensor("x", 4, shape=[2, 2])
    with pytest.raises(snugfit.InputError, match="2 axes"):
        graph.add_op("pool", ["x"], kind="max_pool", attributes=Attributes(windows=[Window()]))


def test_bare_buffers_are_no_graph():
    with pytest.raises(snugfit.InputError, match="no operators"):
        snugfit.read_graph(EXAMPLES / "buffers.csv")


def test_reading_and_compiling_refuse_options_that_would_change_nothing(tmp_path):
    model = EXAMPLES / "tiny_cnn.tflite"
    with pytest.raises(TypeError, match="'capacity'"):
        snugfit.read_graph(model, capacity=1)
    with pytest.raises(TypeError, match="'tile'"):
        snugfit.compile(model, tmp_path / "net.c", tile=True)
