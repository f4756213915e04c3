"""The written model runs in the plan's order, and hidden order survives."""

import struct

import pytest

import layers
import micro
from facts import graph_of
from layers import dense, vector_input
from offline_plan import OPERATORS_FIELD, plain, unpack
from proof import planned, prove_generated
from tflite_builder import Model, Subgraph, options, schema


def breadth_first(graph, x, between=lambda: None):
    """Makes three wide tensors before it narrows any, which is the worst order."""
    wide = [dense(graph, x, width) for width in (200, 210, 220)]
    between()
    return layers.join(graph, *(dense(graph, tensor, 4) for tensor in wide))


def order_in(model: bytes, subgraph=0):
    return [plain(op) for op in unpack(model).subgraphs[subgraph].operators]


def places_in(original: bytes, result: bytes, subgraph=0) -> list[int]:
    """For each operator of the original, where the result has it."""
    return [order_in(result, subgraph).index(op) for op in order_in(original, subgraph)]


def is_reordered(model: bytes, *arguments, subgraph=0) -> bool:
    places = places_in(model, planned(model, *arguments), subgraph)
    assert sorted(places) == list(range(len(places)))
    return places != sorted(places)


def test_a_better_order_is_written_unless_forbidden():
    model = layers.around(breadth_first)
    before, after = prove_generated(model)
    assert after.head < before.head / 2
    assert is_reordered(model.to_bytes())
    assert not is_reordered(model.to_bytes(), "--keep-order")


def test_a_subgraph_that_runs_twice_is_reordered():
    def twice(graph, x):
        both = layers.function(graph.model, x.shape[1], breadth_first)
        return layers.branch(graph, layers.branch(graph, x, both, both), both, both)

    prove_generated(layers.around(twice))
    assert is_reordered(layers.around(twice).to_bytes(), subgraph=1)


def test_scratch_follows_its_operators():
    def with_scratch(graph, x):
        wide = [layers.svdf(graph, x, units, rank=1) for units in (100, 100, 90)]
        return layers.join(graph, *(layers.svdf(graph, tensor, 4) for tensor in wide))

    prove_generated(layers.around(with_scratch))
    assert is_reordered(layers.around(with_scratch).to_bytes())


def with_in_the_middle(name, nested=False):
    """Returns the model, and the place of an operator that no tensor ties to its neighbours."""
    model = Model()
    graph = model.main
    x, side = vector_input(graph, 8), vector_input(graph, 4)
    places = []

    def apply(owner, tensor):
        return owner.apply(name, [tensor], owner.like(tensor))

    def insert():
        if nested:
            inner = layers.function(model, 4, apply)
            graph.output(layers.branch(graph, side, inner, inner))
        else:
            graph.output(apply(graph, side))
        places.append(len(graph.table.operators) - 1)

    graph.output(breadth_first(graph, x, insert))
    return model.to_bytes(), places[0]


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("name", ["CIRCULAR_BUFFER", "TFLM_DECODE", "SignalOfOurOwn"])
def test_nothing_crosses_an_operator_that_may_end_the_run(name, nested):
    model, middle = with_in_the_middle(name, nested)
    places = places_in(model, planned(model))
    assert max(places[:middle]) < places[middle] < min(places[middle + 1 :])


@pytest.mark.parametrize("name", ["SignalWindow", "SignalFramer"])
def test_a_signal_operator_holds_nothing_up(name):
    model, _ = with_in_the_middle(name)
    assert is_reordered(model)
    assert not any(op.get("effects") for op in graph_of(model)["ops"])


@pytest.mark.parametrize("share", ["inplace", "overlap"])
@pytest.mark.parametrize("is_variable", [False, True])
def test_a_circular_buffer_keeps_its_past(is_variable, share):
    model = Model()
    graph = model.main
    x = graph.input(graph.tensor((1, 1, 1, 16), "int8", 0.5))
    past = graph.like(x, (1, 5, 1, 16), isVariable=is_variable)
    graph.op("CIRCULAR_BUFFER", [x], [past])
    graph.output(graph.apply("ADD", [past, past], graph.like(past), options("Add")))
    prove_generated(model, "--share", share)


def handle(graph, name):
    settings = options("VarHandle", container="", sharedName=name)
    return graph.apply("VAR_HANDLE", [], graph.tensor((), "resource"), settings)


def with_variables(names):
    """Reads the first, assigns the second and uses the value read last, so that a later read would
    save memory."""
    model = Model()
    graph, setup = model.main, Subgraph(model, "setup")
    for name in sorted(set(names)):
        setup.op("ASSIGN_VARIABLE", [handle(setup, name), layers.weights(setup, (1, 100))], [])
    graph.op("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=setup.index))
    x, read, assigned = vector_input(graph, 4), *(handle(graph, name) for name in names)
    old = graph.apply("READ_VARIABLE", [read], graph.tensor((1, 100)))
    new = dense(graph, dense(graph, x, 300), 100)
    graph.op("ASSIGN_VARIABLE", [assigned, new], [])
    other = graph.apply("READ_VARIABLE", [assigned], graph.tensor((1, 100)))
    late = dense(graph, dense(graph, dense(graph, other, 4), 600), 4)
    graph.output(layers.add(graph, old, dense(graph, late, 100)))
    return model


def test_two_handles_of_one_variable_keep_their_order_and_two_variables_need_not():
    _, one = prove_generated(with_variables(["a", "a"]))
    _, two = prove_generated(with_variables(["a", "b"]))
    assert two.head < one.head


def test_metadata_that_numbers_the_operators_keeps_their_order():
    model = layers.around(breadth_first)
    model.metadata("model_control_dependencies", b"\1\1\0")
    assert not is_reordered(model.to_bytes())


def test_subgraphs_that_share_their_list_of_operators_keep_its_order():
    def two_alike(graph, x):
        alike = [layers.function(graph.model, x.shape[1], breadth_first) for _ in range(2)]
        return layers.branch(graph, x, *alike)

    model = bytearray(layers.around(two_alike).to_bytes())
    tables = [schema.Model.GetRootAs(model).Subgraphs(i)._tab for i in (1, 2)]
    early, late = sorted(tables, key=lambda table: table.Pos)
    field = early.Pos + early.Offset(OPERATORS_FIELD)
    struct.pack_into("<I", model, field, late.Vector(late.Offset(OPERATORS_FIELD)) - 4 - field)
    assert not any(is_reordered(bytes(model), subgraph=i) for i in (1, 2))
    assert micro.run(planned(bytes(model))).outputs == micro.run(bytes(model)).outputs
