"""The graph builder and the heap simulator."""

import base64
import itertools
import re
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest

import snugfit


def chain(name="x", **relu):
    graph = snugfit.Graph()
    x = graph.add_tensor(name, 1024, type="float32", shape=(4, 64))
    graph.add_tensor("w", "64KiB", storage="constant", type="float32", shape=(64, 256))
    graph.add_tensor("hidden", 4096, type="float32", shape=(4, 256))
    graph.add_tensor("y", 4096, type="float32", shape=(4, 256))
    graph.add_op("up", [x, "w", None], ["hidden"], kind="dense", flops=1000)
    graph.add_op("relu", ["hidden"], ["y"], kind="activation", after=["up"], **relu)
    graph.set_ends([x], ["y"])
    return graph


def test_sharing_lets_an_output_lie_on_its_input():
    assert snugfit.plan(chain()).size == 8192
    plan = snugfit.plan(chain(sharing=[snugfit.Sharing("overwrite", "y", "hidden")]))
    assert (plan.size, plan.flops) == (5120, 1000)


def test_a_graph_can_be_saved_planned_again_and_trained(tmp_path):
    graph = chain()
    graph.save(tmp_path / "graph.json")
    assert snugfit.plan(tmp_path / "graph.json").buffers == snugfit.plan(graph).buffers
    sgd, adam = (snugfit.plan(graph, train=True, optimizer=name) for name in ("sgd", "adam"))
    assert adam.memories[1].size - sgd.memories[1].size == 2 * 65536
    with pytest.raises(snugfit.InputError, match="finished"):
        graph.add_tensor("late", 1)
    with pytest.raises(snugfit.InputError, match="dims is for reading a file"):
        snugfit.plan(graph, dims={"batch": 1})


def test_threads_can_plan_one_graph():
    with ThreadPoolExecutor(4) as pool:
        assert {plan.size for plan in pool.map(snugfit.plan, [chain()] * 8)} == {8192}


def test_regions_and_fixed_memories():
    graph = snugfit.Graph()
    graph.add_memory("donated", 64)
    graph.add_region("body")
    graph.add_tensor("x", 64, memory="donated", pinned=0)
    for name in ("y", "argument", "result"):
        graph.add_tensor(name, 64, alignment=32)
    graph.add_op("call", ["x"], ["y"], control="call", regions=["body"], binding="alias")
    graph.add_op("inner", ["argument"], ["result"], region="body")
    graph.set_ends(["x"], ["y"])
    graph.set_ends(["argument"], ["result"], region="body")
    plan = snugfit.plan(graph)
    assert [(memory.name, memory.size) for memory in plan.memories] == [
        ("arena", 64),
        ("donated", 64),
    ]
    assert (plan.steps[0].end, plan.blocks[plan.steps[0].first_block].first_step) == (2, 1)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda g: g.add_tensor("z", -1), "size must be at least 0"),
        (lambda g: g.add_tensor("z", 1, shape=[1.5]), "must be an integer"),
        (lambda g: g.add_tensor("z", 1, storage="heap"), "storage must be one of"),
        (lambda g: g.add_tensor("x", 1), "'x'"),
        (lambda g: g.add_op("f", ["absent"]), "no tensor named 'absent'"),
        (lambda g: g.add_op("f", "xy"), "as a list"),
        (lambda g: g.add_op("f", [2**32]), "must be at most"),
        (lambda g: g.add_op("f", [99]), "99"),
        (lambda g: g.add_op("f", flops=float("inf")), "finite"),
    ],
)
def test_a_mistake_leaves_the_graph_as_it_was(mistake, message):
    graph = chain()
    with pytest.raises(snugfit.InputError, match=message):
        mistake(graph)
    assert snugfit.plan(graph).buffers == snugfit.plan(chain()).buffers


def test_a_notebook_gets_the_picture_and_escaped_names():
    shown = snugfit.plan(chain("</pre><b>"), keep_inputs=True)._repr_html_()
    assert "&lt;/pre&gt;&lt;b&gt;" in shown
    assert "<b>" not in shown
    picture = base64.b64decode(re.search(r'base64,([^"]+)', shown)[1])
    assert ElementTree.fromstring(picture).tag.endswith("svg")


@pytest.fixture
def heap():
    heap = snugfit.Heap()
    heap.alloc("w", "4KiB")
    heap.alloc("product", 2048)
    heap.free("w")
    heap.share("relu", "product")
    heap.free("product")
    heap.alloc("y", 1000)
    heap.free("relu")
    heap.free("y")
    return heap


def test_a_heap_is_simulated_and_saved(heap, tmp_path):
    best = heap.simulate()
    assert (best.size, best.fragmentation) == (6144, 0)
    assert best.offsets["relu"] == best.offsets["product"]
    plain = heap.simulate("no-reuse", alignment=8)
    assert (plain.size, plain.minimum, plain.fragmentation) == (7144, 6144, 1000)
    with pytest.raises(snugfit.NoFitError) as caught:
        heap.simulate(capacity=6000)
    assert (caught.value.best.size, len(caught.value.best.offsets)) == (6144, 4)
    heap.save(tmp_path / "heap.trace")
    assert snugfit.plan(tmp_path / "heap.trace").size == 6144


def test_a_heap_refuses_what_is_not_live_or_not_freed(heap):
    with pytest.raises(snugfit.InputError, match="absent"):
        heap.free("absent")
    heap.alloc("leak", 1)
    with pytest.raises(snugfit.InputError, match="leak"):
        heap.simulate()


def test_your_own_algorithm_is_run_and_checked(heap):
    def stack(events, sizes):
        assert events[:3] == [("alloc", 0), ("alloc", 1), ("free", 0)]
        return list(itertools.accumulate(sizes[:-1], initial=0))

    assert heap.simulate(stack).offsets == {"w": 0, "product": 4096, "relu": 4096, "y": 6144}
    with pytest.raises(snugfit.FaultError, match="product"):
        heap.simulate(lambda events, sizes: [0] * len(sizes))
    with pytest.raises(snugfit.InputError, match="1 offsets for 3 chunks"):
        heap.simulate(lambda events, sizes: [0])
    with pytest.raises(RuntimeError, match="in use"):
        heap.simulate(lambda events, sizes: heap.alloc("inside", 1))


def test_an_alias_and_live_bytes():
    graph = snugfit.Graph()
    for name, size in ("x", 8), ("wide", 8000), ("y", 16):
        graph.add_tensor(name, size)
    graph.add_op("expand", ["x"], ["wide"], sharing=[snugfit.Sharing("alias", "wide", "x")])
    graph.add_op("sum", ["wide"], ["y"])
    graph.set_ends(["x"], ["y"])
    plan = snugfit.plan(graph, live_bytes=True, alignment=32)
    assert plan.size == snugfit.check(graph, plan, live_bytes=True, alignment=32).size == 64
    assert "live bytes" in plan._repr_html_()
