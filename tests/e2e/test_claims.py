"""Proofs, fits and advice are said only when true, and --time bounds every search."""

import json

import numpy as np
import pytest

import micro
from command import EXAMPLE_MODEL, NO, attempt, refusal, snugfit, write
from layers import dense, vector_input
from operators import FLOAT, INT8
from random_cnns import Cnn, hourglass
from tflite_builder import Model, fill, options
from tile_proof import QUICKLY

ROOMY = ("--capacity=1MiB", "--reserve=4KiB")


def said(*arguments) -> str:
    result = attempt(*arguments)
    return " ".join((result.stdout + result.stderr).split())


def stale_reshape(graph, x):
    return graph.apply("RESHAPE", [x], graph.like(x, (1, 12)))


def missing_kernel(graph, x):
    return graph.apply("GELU", [x], graph.like(x))


def hybrid(graph, x):
    inputs = [graph.apply("RESHAPE", [x], graph.like(x, (1, 1, 1, 16)))]
    inputs.append(graph.constant(np.ones((4, 1, 1, 16)), "int8", 0.1))
    settings = options("Conv2D", strideW=1, strideH=1)
    return graph.apply("CONV_2D", inputs, graph.tensor((1, 1, 1, 4)), settings)


def unsigned(graph, x):
    y = graph.input(graph.tensor((1, 16), "uint8", 0.1))
    return graph.apply("ADD", [y, y], graph.like(y), options("Add"))


def halves(graph, x):
    return graph.apply("DEQUANTIZE", [graph.constant(np.ones((1, 16)), "float16")], graph.like(x))


def open_padding(graph, x):
    margins = graph.input(graph.tensor((2, 2), "int32"))
    return graph.apply("PAD", [x, margins], graph.like(x))


def many_parts(graph, x):
    settings = options("Concatenation", axis=1)
    return graph.apply("CONCATENATION", [x] * 11, graph.like(x, (1, 176)), settings)


def flex(graph, x):
    return graph.apply("FlexErf", [x], graph.like(x))


@pytest.mark.parametrize(
    "layer",
    [stale_reshape, missing_kernel, hybrid, unsigned, halves, open_padding, many_parts, flex],
)
def test_a_model_that_the_runtime_refuses_is_never_said_to_fit(layer):
    model = Model()
    model.main.output(layer(model.main, vector_input(model.main, 16)))
    with pytest.raises(micro.CannotRun):
        micro.run(model.to_bytes())
    path = write("model.tflite", model.to_bytes())
    assert "TFLite Micro cannot run this model" in said("plan", path)
    for command in ["plan", "check"]:
        assert "TFLite Micro cannot run this model" in refusal(command, path, *ROOMY)


def test_weights_after_the_flatbuffer_are_named():
    model = Model()
    model.main.output(dense(model.main, vector_input(model.main, 4), 4))
    model.root.buffers[1] = fill(type(model.root.buffers[0])(), offset=4096, size=64)
    path = write("model.tflite", model.to_bytes().ljust(4096 + 64, b"\0"))
    assert "outside the flatbuffer" in said("plan", path)


def test_an_unknown_operator_rules_out_the_word_fits():
    model = Model()
    x = vector_input(model.main, 16)
    model.main.output(model.main.apply("Mine", [x], model.main.like(x)))
    assert said("plan", write("model.tflite", model.to_bytes()), *ROOMY).startswith("Tensors fit")
    assert said("plan", EXAMPLE_MODEL, *ROOMY).startswith("Fits")


def test_a_fit_names_the_builds_that_would_miss():
    summary = said("plan", EXAMPLE_MODEL, "--capacity=54KiB")
    assert "do not fit with the scratch of these kernels" in summary
    assert "esp-nn-s3" in summary
    assert "do not fit" not in said("plan", EXAMPLE_MODEL, "--capacity=1MiB")


@pytest.mark.parametrize("limits", [["--extra-size=0", "--effort=0"], QUICKLY[1:]])
def test_a_search_for_tilings_proves_nothing(limits):
    path = write("model.tflite", hourglass())
    result = snugfit("plan", path, "--tile", *limits, "--capacity=4000", "--json", expect=NO)
    assert json.loads(result.stdout)["status"] == "out_of_budget"
    summary = said("plan", path, "--tile", *limits, "--capacity=4000")
    assert not any(word in summary for word in ["proved", "Does not fit", "gains nothing"])
    assert "without tiling, no plan fits" in said("plan", path, "--capacity=4000")


def test_a_float_input_is_named_as_the_floor():
    def network(given):
        cnn = Cnn(0)
        x = cnn.source((1, 64, 64, 3), given)
        x = cnn.converted(x, INT8) if given == FLOAT else x
        return write("model.tflite", cnn.finish(cnn.conv_2d(x, 3, (3, 3), (2, 2))))

    summary = said("plan", network(FLOAT), *QUICKLY, "--capacity=32KiB")
    assert "(proved): the inputs alone take 49152" in summary
    assert "int8 input, the model needs about 15,360 bytes untiled; that fits" in summary
    assert "need 15,360 bytes" in said("plan", network(INT8))


@pytest.mark.parametrize("capacity", [[], ["--capacity=40KiB"]])
def test_advice_never_picks_the_kernels_for_the_user(capacity):
    capacity = [*capacity, "-o", "plan.json"]
    summary = said("plan", EXAMPLE_MODEL, *capacity)
    assert "Name your firmware's --kernels" in summary
    assert "With --share overlap" not in summary
    assert "With --share overlap" in said("plan", EXAMPLE_MODEL, "--kernels=reference", *capacity)


def deep_cnn():
    cnn = Cnn(0)
    x = cnn.source((1, 200, 200, 1), INT8)
    for _ in range(40):
        x = cnn.conv_2d(cnn.depthwise_2d(cnn.conv_2d(x, 16), (3, 3)), 4)
    return write("model.tflite", cnn.finish(cnn.conv_2d(x, 1, strides=(4, 4))))


@pytest.mark.parametrize("search", ["plan --tile", "plan --curve", "compile --curve"])
def test_a_search_that_runs_out_of_time_says_so(search):
    assert "was stopped" in said(*search.split(), deep_cnn(), "--effort=9", "--time=0.001")
