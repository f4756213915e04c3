"""The search for reruns, on graphs with the shape of a traced training step."""

import random

import pytest

import snugfit

WIDTHS = (300, 100, 400, 100)


def training_step(blocks, seed):
    """Each operator's backward reads its input, and a weight's gradient lasts to the end."""
    chance, count = random.Random(seed), blocks * len(WIDTHS)
    tensors, forward, backward = [{"name": "x0", "bytes": 100, "kind": "input"}], [], []
    for i in range(count):
        flops = chance.choice([1, 50, 200])
        tensors += [{"name": f"{kind}{i + 1}", "bytes": WIDTHS[i % 4]} for kind in "xd"]
        tensors.append({"name": f"w{i}", "bytes": 4, "kind": "output"})
        forward.append({"inputs": [f"x{i}"], "outputs": [f"x{i + 1}"], "flops": flops})
        made = [[f"w{i}"], [f"d{i}"]][: 1 + (i > 0)]
        given = [f"x{i}", f"d{i + 1}"]
        backward[:0] = [{"inputs": given, "outputs": own, "flops": flops} for own in made]
    loss = {"inputs": [f"x{count}"], "outputs": [f"d{count}"], "flops": 1}
    return {"format": 1, "tensors": tensors, "ops": [*forward, loss, *backward]}


def added(graph, capacity, **options):
    options = {"recompute": True, "live_bytes": True, "effort": 2} | options
    return snugfit.plan(graph, capacity=capacity, **options).added_flops


@pytest.mark.parametrize("seed", range(4))
def test_reordering_never_costs_more_than_keeping_the_order(seed):
    graph = training_step(8, seed)
    for capacity in (2600, 3500, 5000):
        assert 0 < added(graph, capacity) <= added(graph, capacity, keep_order=True)


@pytest.mark.parametrize("seed", range(4))
def test_it_fits_where_checkpointing_does_with_no_more_work(seed):
    blocks = 30
    graph = training_step(blocks, seed)
    # The blocks' inputs, the weights' gradients, one block's inner tensors and two tangents.
    capacity = 100 * blocks + 16 * blocks + sum(WIDTHS) + 500
    forward = sum(op["flops"] for op in graph["ops"][: 4 * blocks])
    assert added(graph, capacity, effort=0) <= forward


def test_bytes_moved_decide_when_they_have_a_price():
    """Either `few` or `cheap` must be made twice. The latter has few flops, and reads much."""
    sizes = {"few": 100, "cheap": 100, "wide": 150, "small": 1}
    tensors = [{"name": name, "bytes": size} for name, size in sizes.items()]
    tensors.append({"name": "table", "bytes": 10_000, "kind": "constant"})
    tensors.append({"name": "y", "bytes": 1, "kind": "output"})
    ops = [
        {"inputs": [], "outputs": ["few"], "flops": 1000},
        {"inputs": ["table"], "outputs": ["cheap"], "flops": 10},
        {"inputs": [], "outputs": ["wide"], "flops": 1},
        {"inputs": ["wide"], "outputs": ["small"], "flops": 1},
        {"inputs": ["small", "few", "cheap"], "outputs": ["y"], "flops": 1},
    ]
    graph = {"format": 1, "tensors": tensors, "ops": ops}
    assert added(graph, 260, keep_order=True) == 10
    assert added(graph, 260, keep_order=True, flops_per_byte=8) == 1000
