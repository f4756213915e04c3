"""shard --train and --recompute: a sharded step trains as the unsharded one does."""

import json
import os
import random
from collections import Counter

import numpy as np
import onnx.parser
import pytest

from command import DONE, NO, attempt, read_json, refusal, snugfit, write
from forward_graphs import STATE_COPIES, Forward, expected_weights, random_forward
from sharded_training import Kernels, MeshRun, with_axes
from shards import prove
from test_devices import FILES, FLOPS, MEMORY_RATE, QUICK, target
from test_train import TURNS, named, step_of

SEEDS = int(os.environ.get("SNUGFIT_TRAINING_SEEDS", "10"))
FREE_LINK = (1e15, 1e-15)


def try_shard(devices, *options, capacity=None):
    """Of forward.json. None if nothing was found that fits. What was found is checked."""
    limit = ("--capacity", capacity) if capacity else ()
    words = ("forward.json", "--train", "--devices", devices, *limit, *options)
    result = attempt("shard", *words, *FILES, *QUICK, "--json")
    if result.returncode == NO:
        return None
    assert result.returncode == DONE, result.stderr
    snugfit("check", "device.json", "plan.json", *limit, *{"--recompute"} & set(options))
    return read_json("sharding.json") | {"summary": json.loads(result.stdout)["sharding"]}


def assert_trains(graph, step, sharding, expected):
    run = MeshRun(graph, step, sharding)
    for _ in range(TURNS):
        run.train()
    run.assert_has(expected)


def random_case(seed, optimizer):
    rng = random.Random(f"sharded {optimizer} {seed}")
    graph, frozen = random_forward(rng)
    batch = rng.choice([graph.batch, 4, 12, 24])
    options = ["--optimizer", optimizer, "--batch", batch, *(f"--freeze={f}" for f in frozen)]
    return with_axes(graph), frozen, batch, options


def prove_step(graph, step):
    """Counts the signatures of each type of operator."""
    kernels, counts, rng = Kernels(graph, step), Counter(), np.random.default_rng(0)
    for op, operands, whole_shapes in kernels.trace():

        def run(inputs, shapes, name=op["name"], whole_shapes=whole_shapes):
            return kernels.run(name, inputs, shapes or whole_shapes)

        if op["type"] != "dropout mask":
            counts[op["type"]] += prove(op["axes"], run, operands, rng)
    return counts


def test_every_derived_signature_gives_the_unsharded_results():
    counts = Counter()
    for seed in range(4 * SEEDS):
        graph, _, _, options = random_case(seed, "adam")
        counts += prove_step(graph, step_of(graph, *options))
    kinds = "dense taps batch_norm layer_norm multiply softmax dropout max_pool concatenate halves"
    wanted = {f"{kind} backward" for kind in kinds.split()}
    wanted |= {"dense gradient", "lookup gradient", "activation backward", "batch statistics"}
    assert wanted | {"loss", "accumulate", "update"} <= counts.keys()


def normalised_layers(batch):
    graph = Forward(batch)
    graph.dense(graph.batch_norm(graph.dense(graph.input(4), 4)), 2)
    return with_axes(graph)


def test_the_proof_notices_a_batch_normalisation_that_is_split_by_sample():
    graph = normalised_layers(4)
    step = step_of(graph)
    backward = named(step["ops"])["op1:backward"]
    assert backward["axes"] == "_n,_n,n,n,_n->_n,n,n;0"
    backward["axes"] = "mn,mn,n,n,_n->mn,n,n;0"
    with pytest.raises(AssertionError, match="differs"):
        prove_step(graph, step)


@pytest.mark.parametrize("optimizer", STATE_COPIES)
def test_random_sharded_steps_give_the_weights_that_the_forward_formulas_imply(optimizer):
    kinds, reruns = set(), 0
    for seed in range(SEEDS):
        graph, frozen, batch, options = random_case(seed, optimizer)
        step = step_of(graph, *options)
        expected = expected_weights(graph, frozen, optimizer, batch, TURNS)
        devices = [2, "2x2", 4][seed % 3]
        options += ["--target", target(FREE_LINK if seed % 2 else (1e12, 1e-12))]
        sharding = try_shard(devices, *options)
        for _ in range(3):
            assert_trains(graph, step, sharding, expected)
            kinds |= {conversion["kind"] for conversion in sharding["conversions"]}
            reruns += sharding["summary"]["rerun_count"] > 0
            capacity = sharding["needed"] * 7 // 8
            if not (sharding := try_shard(devices, *options, "--recompute", capacity=capacity)):
                break
    assert {"all-gather", "reduce-scatter", "all-reduce", "all-to-all"} <= kinds
    assert reruns >= 2


def perceptron(batch, width, depth):
    graph = Forward(batch)
    x = graph.input(width)
    for _ in range(depth):
        x = graph.op("tanh", [graph.op("dense", [x, graph.weight(width, width)])])
        graph.ops[-2]["flops"] = 2 * batch * width * width
    write("forward.json", with_axes(graph).file())
    return graph, [op["inputs"][1] for op in graph.ops[::2]]


def sent_tensors(sharding):
    return {conversion["tensor"] for conversion in sharding["conversions"] if conversion["bytes"]}


@pytest.mark.parametrize("own_batch", [1, 8, 4096])
def test_a_large_batch_gives_data_parallelism(own_batch):
    _, weights = perceptron(own_batch, 16, 3)
    sharding = try_shard(4, "--batch", 4096, "--target", target())
    assert sharding["layouts"]["x0"] == "S(0)"
    assert {name.split(":")[0] for name in sent_tensors(sharding) if "loss" not in name} == {
        *weights
    }
    times = sharding["summary"]
    assert times["seconds"] - times["conversion_seconds"] < 0.26 * times["on_one_device"]


def test_large_weights_give_tensor_parallelism():
    _, weights = perceptron(2, 1024, 3)
    sharding = try_shard(4, "--target", target())
    assert all(sharding["layouts"][weight].startswith("S") for weight in weights)
    assert not any(name.startswith("w") for name in sent_tensors(sharding))


def test_the_optimisers_state_is_split_while_the_weights_stay_whole():
    graph, weights = perceptron(256, 4, 3)
    options = ("--optimizer", "adam")
    sharding = try_shard(4, *options, "--target", target((1e12, 1e-15)))
    for weight in weights[1:]:  # The first is read only once, so it may as well be gathered there.
        assert sharding["layouts"][weight] == "B"
        assert sharding["layouts"][f"{weight}:variance"].startswith("S")
    expected = expected_weights(graph, [], "adam", 256, TURNS)
    assert_trains(graph, step_of(graph, *options), sharding, expected)


def test_a_step_in_a_graph_file_is_sharded_as_the_model_is():
    graph, _ = perceptron(2, 256, 2)
    step_of(graph, "--optimizer", "adam")
    sharding = try_shard(4, "--optimizer", "adam", capacity=1_200_000)
    snugfit("shard", "step.json", "--devices", 4, "--capacity", 1_200_000, *FILES, *QUICK)
    assert read_json("sharding.json")["layouts"] == sharding["layouts"]


def seconds_of_steps(sharding):
    """Counted from the device's plan."""
    graph, conversions = sharding["graph"], {c["op"]: c for c in sharding["conversions"]}
    sizes = {tensor["name"]: tensor["bytes"] for tensor in graph["tensors"]}
    for step in sharding["plan"]["steps"]:
        op = graph["ops"][step["op"]]
        traffic = sum(sizes[name] for name in op["inputs"] + op["outputs"])
        own = max(op.get("flops", 0) / FLOPS, traffic / MEMORY_RATE)
        yield conversions.get(step["op"], {"seconds": own})["seconds"]


@pytest.mark.parametrize("normalises", [False, True])
def test_reruns_fit_what_sharding_alone_cannot_and_their_time_is_counted(normalises):
    graph = Forward(512)
    x = graph.input(4)
    for _ in range(12):
        x = graph.dense(graph.op("sin", [graph.batch_norm(x) if normalises else x]), 4)
    write("forward.json", with_axes(graph).file())
    options = ("--target", target((1e12, 1e-12)))
    ample = try_shard(4, *options)
    capacity = ample["needed"] * 6 // 10
    assert not try_shard(4, *options, capacity=capacity)
    tight = try_shard(4, *options, "--recompute", capacity=capacity)
    runs = Counter(step["op"] for step in tight["plan"]["steps"])
    assert tight["summary"]["rerun_count"] == runs.total() - len(runs) > 0
    assert 0 < tight["summary"]["rerun_seconds"] < tight["simulated_seconds"]
    assert tight["simulated_seconds"] == pytest.approx(sum(seconds_of_steps(tight)), 1e-6, 0)
    assert all(c["runs"] == runs[c["op"]] for c in tight["conversions"])
    assert any(c["runs"] > 1 for c in tight["conversions"]) == normalises
    assert tight["summary"]["conversion_seconds"] == pytest.approx(
        sum(c["runs"] * c["seconds"] for c in tight["conversions"]), 1e-6, 0
    )
    roomy = try_shard(4, *options, "--recompute", capacity=2 * ample["needed"])
    assert roomy["simulated_seconds"] == ample["simulated_seconds"]


def test_recomputation_needs_a_capacity_and_a_mesh():
    perceptron(2, 4, 1)
    words = ("shard", "forward.json", "--train", "--recompute")
    assert "go with --devices" in refusal(*words)
    assert "needs a capacity" in refusal(*words, "--devices", 2)
    assert attempt(*words, "--devices", 2, "--capacity", 8).returncode == NO


def axes_of_onnx(text, *options):
    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 17]>' + text)
    for index, node in enumerate(model.graph.node):
        node.name = f"n{index}"
    step = step_of(write("model.onnx", model.SerializeToString()), *options)
    return {op["name"]: op.get("axes") for op in step["ops"]}


def test_a_grouped_convolution_keeps_its_groups_in_every_pass():
    weights = ",".join(["1"] * 16)
    axes = axes_of_onnx(
        f"""g (float[1,8,4,4] x) => (float[1,4,4,4] y) <float[4,4,1,1] w = {{{weights}}}>
            {{ y = Conv <group = 2> (x, w) }}""",
        *("--batch", 6),
    )
    assert axes["n0"] == "ba__,a___->ba__;0;1;a=2"
    assert axes["n0:gradient.1"] == "ba__,ba__->a___;0;a=2"


def test_another_batch_drops_the_labels_that_it_makes_untrue():
    """Rows 0 to 3 of the result are now one sample, and no longer the first half of each."""
    axes = axes_of_onnx(
        """g (float[1,4,2] x) => (float[4,2] y) <float[2] w = {1, 2}, int64[2] s = {4, 2}>
           { h = Mul (x, w)  y = Reshape (h, s) }""",
        *("--batch", 2),
    )
    assert axes["n1"] == "c_b,->cb;0"


def test_an_operator_that_reads_an_alias_is_split_in_no_pass():
    def tensor(name, shape, **more):
        return {"name": name, "bytes": 256, "type": "float32", "shape": shape, **more}

    tensors = [
        tensor("x", [8, 8], kind="input"),
        tensor("flat", [64], kind="constant"),
        tensor("w", [8, 8]),
        tensor("y", [8, 8], kind="output"),
    ]
    alias = {"kind": "alias", "output": "w", "input": "flat"}
    ops = [
        {"inputs": ["flat"], "outputs": ["w"], "sharing": [alias]},
        {"name": "mm", "inputs": ["x", "w"], "outputs": ["y"], "is": "matmul", "axes": "mk,kn->mn"},
    ]
    step = named(step_of(write("forward.json", {"tensors": tensors, "ops": ops}))["ops"])
    for name in ("mm", "mm:gradient.1"):
        assert not any(map(str.isalpha, step[name]["axes"]))
