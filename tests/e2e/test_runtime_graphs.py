"""Planned models on TFLite Micro: shapes of graph, control flow and state."""

import pytest

import layers
from command import refusal, write
from layers import around, branch, dense, function, loop, loop_parts, vector_input, widen
from operators import OPERATORS
from proof import SHARING, prove_generated
from random_models import random_model
from random_networks import random_network
from tflite_builder import Model, Subgraph, options


def with_while(graph, x):
    return loop(graph, x, loop_parts(graph.model, x.shape[1], 3, widen))


def with_while_of_no_turns(graph, x):
    return loop(graph, x, loop_parts(graph.model, x.shape[1], 0, widen))


def with_if(graph, x, body=widen):
    width = x.shape[1]
    then, otherwise = function(graph.model, width, body), function(graph.model, width, layers.tanh)
    return branch(graph, x, then, otherwise)


def with_if_in_while(graph, x):
    return loop(graph, x, loop_parts(graph.model, x.shape[1], 2, with_if))


def with_while_in_while(graph, x):
    return loop(graph, x, loop_parts(graph.model, x.shape[1], 2, with_while))


def with_while_in_if(graph, x):
    return with_if(graph, x, with_while)


def with_one_loop_run_twice(graph, x):
    parts = loop_parts(graph.model, x.shape[1], 2, widen)
    first = loop(graph, x, parts)
    between = dense(graph, widen(graph, first), x.shape[1])
    return layers.join(graph, loop(graph, between, parts), first)


def with_one_subgraph_for_both_branches(graph, x):
    both = function(graph.model, x.shape[1], widen)
    return branch(graph, branch(graph, x, both, both), both, both)


def with_a_subgraph_that_returns_its_input(graph, x):
    return with_if(graph, x, lambda _, argument: argument)


def with_a_subgraph_that_returns_a_constant(graph, x):
    return with_if(graph, x, lambda inner, argument: layers.weights(inner, argument.shape))


def with_a_subgraph_that_nothing_runs(graph, x):
    function(graph.model, x.shape[1], widen)
    return widen(graph, x)


def with_a_loop_that_swaps_its_values(graph, x):
    test, step = Subgraph(graph.model, "test"), Subgraph(graph.model, "step")
    width = x.shape[1]
    counter = test.input(test.tensor((1,), "int32"))
    vector_input(test, width), vector_input(test, width)
    limit = test.constant([3], "int32")
    test.output(test.apply("LESS", [counter, limit], test.tensor((1,), "bool")))
    counter = step.input(step.like(counter))
    left, right = vector_input(step, width), vector_input(step, width)
    step.output(layers.add(step, counter, step.constant([1], "int32")), right, left)
    results = [graph.like(counter), graph.like(x), graph.like(x)]
    settings = options("While", condSubgraphIndex=test.index, bodySubgraphIndex=step.index)
    graph.op("WHILE", [graph.constant([0], "int32"), x, dense(graph, x, width)], results, settings)
    return layers.join(graph, *results[1:])


def with_a_resource_variable(graph, x):
    def handle(owner):
        settings = options("VarHandle", container="", sharedName="total")
        return owner.apply("VAR_HANDLE", [], owner.tensor((), "resource"), settings)

    setup = Subgraph(graph.model, "setup")
    start = dense(setup, widen(setup, layers.weights(setup, x.shape)), x.shape[1])
    setup.op("ASSIGN_VARIABLE", [handle(setup), start], [])
    graph.op("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=setup.index))
    variable = handle(graph)
    total = layers.add(graph, x, graph.apply("READ_VARIABLE", [variable], graph.like(x)))
    graph.op("ASSIGN_VARIABLE", [variable, total], [])
    return total


def with_a_variable_tensor(graph, x):
    return layers.svdf(graph, x, 16)


def with_a_variable_tensor_in_a_later_subgraph(graph, x):
    return loop(graph, x, loop_parts(graph.model, x.shape[1], 2, with_a_variable_tensor))


def with_unused_tensors(graph, x):
    graph.tensor((1, 100)), graph.tensor((1, 90)), graph.tensor((1, 0))
    return widen(graph, x)


def with_an_unused_tensor_above_the_peak(graph, x):
    graph.tensor((1, 5000))
    return widen(graph, x)


def with_an_unread_input(graph, x):
    vector_input(graph, 70)
    return widen(graph, x)


def with_an_unread_result(graph, x):
    dense(graph, x, 200)
    halves = [graph.like(x, (1, x.shape[1] // 2)) for _ in range(2)]
    graph.op("SPLIT", [graph.constant(1, "int32"), x], halves, options("Split", numSplits=2))
    return halves[1]


def with_an_input_that_is_an_output(graph, x):
    graph.output(vector_input(graph, 30))
    return widen(graph, x)


def with_an_output_listed_twice(graph, x):
    graph.output(x, x)
    return widen(graph, x)


def with_tensors_of_one_name(graph, x):
    result = widen(graph, x)
    for tensor in graph.table.tensors:
        tensor.name = "same"
    return result


FEATURES = [value for name, value in list(globals().items()) if name.startswith("with_")]


@pytest.mark.parametrize("sharing", SHARING, ids=" ".join)
@pytest.mark.parametrize("feature", FEATURES)
def test_a_model(feature, sharing):
    prove_generated(around(feature), *sharing)


@pytest.mark.parametrize("sharing", SHARING, ids=" ".join)
@pytest.mark.parametrize("with_calls", [False, True])
@pytest.mark.parametrize("seed", range(30))
def test_a_random_model(seed, with_calls, sharing):
    prove_generated(random_model(seed, with_calls), *sharing)


@pytest.mark.parametrize("sharing", SHARING, ids=" ".join)
@pytest.mark.parametrize("seed", range(2 * len(OPERATORS)))
def test_a_random_network(seed, sharing):
    prove_generated(random_network(seed), *sharing)


@pytest.mark.parametrize(
    "option",
    [
        "--effort=0",
        "--align=64",
        "--capacity=1MiB",
        "--keep-inputs",
        "--keep-order",
        "--share=none",
        *(f"--algorithm={name}" for name in ["no-reuse", "spatial", "temporal", "tflm"]),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_a_random_model_with_an_option(seed, option):
    prove_generated(random_model(seed, with_calls=True), option)


def test_an_input_that_the_runtime_must_place_cannot_be_kept():
    model = Model()
    # The callee's variable is its tensor 1, and so is the second input.
    first, second = vector_input(model.main, 4), vector_input(model.main, 4)
    callee = function(model, 4, with_a_variable_tensor)
    model.main.output(branch(model.main, layers.add(model.main, first, second), callee, callee))
    source = write("model.tflite", model.to_bytes())
    assert "must be kept" in refusal("plan", source, "--keep-inputs")
    prove_generated(model)


@pytest.mark.parametrize("share", SHARING)
def test_a_tensor_that_the_runtime_must_place_shares_with_none(share):
    model = Model()
    graph = model.main
    x, flat = vector_input(graph, 16), graph.tensor((16,))
    # The callee's variable is its tensor 1, as `flat` is here.
    callee = function(model, 16, with_a_variable_tensor)
    graph.op("RESHAPE", [x, graph.constant([16], "int32")], [flat])
    half = [graph.constant([8], "int32") for _ in ("begin", "size")]
    graph.output(graph.apply("SLICE", [flat, *half], graph.tensor((8,))))
    graph.output(branch(graph, x, callee, callee), x)
    prove_generated(model, *share)


def test_a_model_without_operators():
    model = Model()
    model.main.output(vector_input(model.main, 10))
    prove_generated(model)


@pytest.mark.parametrize(
    "dtype", ["bool", "int8", "uint8", "int16", "int32", "int64", "float32", "float64"]
)
def test_the_size_of_a_type(dtype):
    model = Model()
    model.main.output(model.main.input(model.main.tensor((7, 9), dtype)))
    prove_generated(model)
