"""snugfit shard on models."""

import os
import random
import re
from pathlib import Path

import numpy as np
import onnx.inliner
import onnx.parser
import pytest

from blocks import block_graph, block_model, outlined
from command import (
    DONE,
    EXAMPLE_CSV,
    NO,
    ROOT,
    STORED,
    attempt,
    fault,
    read_json,
    refusal,
    snugfit,
    write,
)
from mesh_run import TURNS, run_sharded, run_whole, shard_of, ways_of
from onnx_networks import Network
from test_hlo_random import Module

FLOPS, MEMORY_RATE, LINK_RATE, LATENCY = 1e12, 1e12, 1e10, 1e-7
QUICK = ("--effort", 3, "--threads", 1)
FILES = ("-o", "sharding.json", "--device-graph", "device.json", "--device-plan", "plan.json")


def target(*links, **more):
    links = links or [(LINK_RATE, LATENCY)]
    return write(
        "target.json",
        {
            "format": 1,
            "flops_per_second": FLOPS,
            "transcendentals_per_second": FLOPS,
            "copy_bytes_per_second": MEMORY_RATE,
            "memories": [{"name": "hbm", "bytes_per_second": MEMORY_RATE}],
            "links": [{"bytes_per_second": r, "latency_seconds": s} for r, s in links],
            **more,
        },
    )


def try_shard(model, devices, capacity, *options):
    """None if nothing was found that fits. What was found is checked."""
    limit = ("--capacity", capacity) if capacity else ()
    result = attempt("shard", model, "--devices", devices, *limit, *FILES, *QUICK, *options)
    if result.returncode == NO:
        return None
    assert result.returncode == DONE, result.stderr
    assert "Simulated" in result.stdout
    assert max(map(len, result.stdout.splitlines())) <= 80
    snugfit("check", "device.json", "plan.json", *limit)
    sharding = read_json("sharding.json")
    assert (sharding["graph"], sharding["plan"]) == (
        read_json("device.json"),
        read_json("plan.json"),
    )
    assert sharding["needed"] == sum(memory["size"] for memory in sharding["plan"]["memories"])
    assert not capacity or sharding["needed"] <= capacity
    assert not any(
        "P" in sharding["layouts"][name] for name in sharding["graph"]["outputs"] if name
    )
    return sharding


def shard(*arguments):
    sharding = try_shard(*arguments)
    assert sharding
    return sharding


def weight_bytes(graph):
    return sum(tensor["bytes"] for tensor in graph["tensors"] if tensor.get("kind") == "constant")


def seconds_of(op, sizes, parts=1):
    traffic = sum(sizes[name] for name in [*op["inputs"], *op["outputs"]])
    return 0 if "views" in op else max(op.get("flops", 0) / parts / FLOPS, traffic / MEMORY_RATE)


def megatron_seconds(graph, devices):
    """Heads and the hidden layer are split, and each half of the block ends in an all-reduce."""
    whole = re.compile(r"(x|y|norm|out|middle|renorm|down|bdown|end|gain|regain|by_head|flat)\d*$")
    sizes = {
        t["name"]: t["bytes"] / (1 if whole.match(t["name"]) else devices) for t in graph["tensors"]
    }
    seconds = 2 * (LATENCY + 2 * sizes["x"] * (devices - 1) / devices / LINK_RATE)
    for op in graph["ops"]:
        is_split = not all(whole.match(name) for name in op["inputs"])
        seconds += seconds_of(op, sizes, devices if is_split else 1)
        seconds += op.get("transcendentals", 0) / FLOPS
    return seconds


def write_block(kind, *extents):
    if kind == "graph":
        return write("block.json", block_graph(*extents)), block_graph(*extents)
    snugfit("convert", write("block.onnx", block_model(*extents)), "-o", "block.json")
    return "block.onnx", read_json("block.json")


@pytest.mark.parametrize("kind", ["graph", "onnx"])
def test_tight_memory_gives_the_megatron_layout_or_a_cheaper_one(kind):
    model, graph = write_block(kind, 4, 4, 256, 8)
    capacity = weight_bytes(graph) * 3 // 10
    sharding = shard(model, 4, capacity, "--target", target())
    matrices = [name for name in sharding["layouts"] if re.fullmatch(r"w[a-z]+0?", name)]
    assert len(matrices) == 6
    assert all(sharding["layouts"][name].startswith("S") for name in matrices)
    ample = shard(model, 4, None, "--target", target())
    assert ample["needed"] > capacity
    assert ample["simulated_seconds"] < sharding["simulated_seconds"]
    assert sharding["simulated_seconds"] <= megatron_seconds(graph, 4) * (1 + 1e-9)


@pytest.mark.parametrize("kind", ["graph", "onnx"])
@pytest.mark.parametrize(
    ("devices", "split", "whole"), [(4, "S(0)", "B"), ("2x4", "S(0),S(0)", "B,B")]
)
def test_ample_memory_and_a_large_batch_give_data_parallelism(kind, devices, split, whole):
    model, graph = write_block(kind, 256, 32, 64, 4)
    sharding = shard(model, devices, 2**30, "--target", target())
    assert not sharding["conversions"]
    for tensor in graph["tensors"]:
        is_constant = tensor.get("kind") == "constant"
        assert sharding["layouts"][tensor["name"]] == (whole if is_constant else split)


@pytest.mark.parametrize("fast", [0, 1])
def test_a_mesh_talks_along_its_fast_axis(fast):
    graph = block_graph(8, 4, 256, 8)
    links = [(LINK_RATE if axis == fast else LINK_RATE / 100, LATENCY) for axis in range(2)]
    capacity = weight_bytes(graph) * 3 // 10
    sharding = shard(write("block.json", graph), "4x4", capacity, "--target", target(*links))
    assert {each["mesh_axis"] for each in sharding["conversions"] if each["bytes"]} == {fast}
    assert ways_of(sharding["layouts"]["up0"])[1 - fast] in (0, 1)


def test_the_time_and_the_bytes_follow_from_the_device_graph():
    graph = block_graph(2, 4, 64, 4)
    model = write("block.json", graph)
    sharding = shard(model, "2x4", weight_bytes(graph) // 5, "--target", target())
    sizes = {tensor["name"]: tensor["bytes"] for tensor in sharding["graph"]["tensors"]}
    conversions = {each["op"]: each for each in sharding["conversions"]}
    seconds = 0
    for number, op in enumerate(sharding["graph"]["ops"]):
        if number not in conversions:
            seconds += seconds_of(op, sizes)
            continue
        n = sharding["mesh"][conversions[number]["mesh_axis"]]
        share = {
            "all-gather": n - 1,
            "all-reduce": 2 * (n - 1) / n,
            "local-slice": 0,
            "keep-on-first": 0,
        }
        sent = sizes[op["inputs"][0]] * share.get(op["type"], (n - 1) / n)
        assert conversions[number]["bytes"] == sent
        seconds += LATENCY + sent / LINK_RATE if sent else 2 * sizes[op["outputs"][0]] / MEMORY_RATE
    assert conversions
    assert sharding["simulated_seconds"] == pytest.approx(seconds)


def random_inputs(graph, seed):
    numbers = np.random.default_rng(seed)
    given = [tensor for tensor in graph["tensors"] if tensor["kind"] != "value"]
    return {tensor["name"]: numbers.normal(0, 0.3, tensor["shape"]) for tensor in given}


def assert_computes(sharding, given, wanted):
    for place, outputs in run_sharded(sharding, given).items():
        for name, got in outputs.items():
            part = shard_of(wanted[name], sharding["layouts"][name], sharding["mesh"], place)
            np.testing.assert_allclose(got, part, atol=1e-9, equal_nan=False)


def test_devices_compute_the_values_of_the_whole():
    kinds, runs = set(), 0
    for seed in range(16):
        chance = random.Random(seed)
        graph = block_graph(
            chance.choice([1, 2, 8]), chance.choice([3, 8, 16]), 16, chance.choice([1, 4])
        )
        devices = chance.choice(["2", "4", "2x2", "2x4", "2x2x2"])
        links = [(10 ** chance.uniform(10, 13), 0) for _ in range(2)]
        options = "--target", target(*links)
        model = write("block.json", graph)
        sharding = shard(model, devices, None, *options)
        if seed % 3:
            sharding = (
                try_shard(
                    model, devices, int(sharding["needed"] * chance.uniform(0.6, 1)), *options
                )
                or sharding
            )
        given = random_inputs(graph, seed)
        assert_computes(sharding, given, run_whole(graph, given))
        kinds |= {each["kind"] for each in sharding["conversions"]}
        runs += bool(sharding["conversions"])
    assert runs > 8
    assert kinds >= {"all-gather", "reduce-scatter", "all-reduce", "all-to-all", "local-slice"}


@pytest.mark.parametrize("shares_stream", [False, True])
def test_it_is_never_slower_than_oneflow(shares_stream):
    model = write("block.json", block_graph(8, 8, 64, 4, layers=2))
    options = "--target", target(collectives_share_stream=shares_stream)
    ample = shard(model, 4, None, *options)["needed"]
    gains = []
    for percent in (120, 90, 70, 50):
        ours = shard(model, 4, ample * percent // 100, *options)
        theirs = try_shard(model, 4, ample * percent // 100, *options, "--oneflow")
        if theirs:
            gains.append(theirs["simulated_seconds"] / ours["simulated_seconds"])
    assert len(gains) > 1
    assert min(gains) >= 1
    assert max(gains) > 1


def test_when_nothing_fits_it_names_the_moment_and_the_need():
    graph = block_graph(2, 16, 32, 4)
    model = write("block.json", graph)
    for capacity, words in ((1000, "proved"), (weight_bytes(graph) // 4 + 8, "may exist")):
        result = snugfit(
            "shard", model, "--devices", 4, "--capacity", capacity, *FILES, *QUICK, expect=NO
        )
        needed = int(re.search(r"needs (\d+), at operator '.+'", result.stderr)[1])
        assert words in result.stderr
        assert not Path("sharding.json").exists()
    shard(model, 4, needed)
    assert "capacity" in fault("device.json", "plan.json", "--capacity", weight_bytes(graph) // 4)


def test_a_conversion_s_buffer_counts():
    """The operator has no axes, so its split weight is gathered whole."""
    names = [f"w{n}" for n in range(4)]
    graph = {
        "format": 1,
        "tensors": [
            {"name": name, "bytes": 400, "shape": [400], "kind": "constant"} for name in names
        ],
        "ops": [{"inputs": [name], "outputs": []} for name in names],
    }
    model = write("graph.json", graph)
    assert not try_shard(model, 4, 799)
    assert [each["kind"] for each in shard(model, 4, 800)["conversions"]] == ["all-gather"] * 4
    assert len(shard(model, 4, 1400)["conversions"]) == 2


def test_an_updated_weight_is_never_converted():
    def tensor(name, kind):
        return {"name": name, "bytes": 4096, "shape": [32, 32], "kind": kind}

    update = {"name": "update", "inputs": ["w", "g"], "outputs": ["w"]}
    graph = {"format": 1, "tensors": [tensor("w", "weight"), tensor("g", "input")], "ops": [update]}
    assert not try_shard(write("graph.json", graph), 4, 8000)
    update["axes"] = "ab,ab->ab"
    assert shard(write("graph.json", graph), 4, 2048)["layouts"]["w"].startswith("S")


DONATING = """HloModule step, input_output_alias={ {}: (0, {}, may-alias) }
ENTRY main {
  w = f32[64,64] parameter(0)
  x = f32[32,64] parameter(1)
  y = f32[32,64] dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  g = f32[64,64] dot(x, y), lhs_contracting_dims={0}, rhs_contracting_dims={0}
  ROOT next = f32[64,64] subtract(w, g)
}
"""


def test_a_donated_parameter_and_its_result_are_split_alike():
    sharding = shard(write("step.hlo", DONATING), 4, 20000)
    assert sharding["layouts"]["w"] == sharding["layouts"]["next"] != "B"
    assert sharding["plan"]["memories"][1]["size"] == 64 * 64


def assert_calls_keep_layouts(sharding):
    """Nothing converts a tensor as it enters or leaves a region."""
    graph, layouts = sharding["graph"], sharding["layouts"]
    regions, pairs = graph.get("regions", []), []
    for op in (op for body in [graph, *regions] for op in body["ops"] if "call" in op):
        for position, number in enumerate(op["call"]["regions"]):
            arguments = op["inputs"][op["call"]["kind"] == "branch" :]
            pairs += zip(arguments, regions[number]["inputs"], strict=True)
            if op["call"]["kind"] != "loop" or position:
                pairs += zip(op["outputs"], regions[number]["outputs"], strict=True)
    assert bool(pairs) == bool(regions)
    assert all(layouts[outer] == layouts[inner] for outer, inner in pairs if outer and inner)


@pytest.mark.parametrize(
    "model",
    [STORED / "graph-1.json", STORED / "training-graph-1.json", ROOT / "examples" / "step.hlo"],
)
def test_regions_pins_and_state(model):
    sharding = shard(model, "2x2", None)
    assert_calls_keep_layouts(sharding)


@pytest.mark.parametrize("binding", ["copy", "alias"])
@pytest.mark.parametrize("seed", range(12))
def test_devices_compute_the_values_of_calls_and_loops(seed, binding):
    chance, is_loop = random.Random(seed), seed % 3 == 0
    flat = block_graph(chance.choice([1, 8]), chance.choice([3, 8]), 16, 4)
    count = len(flat["ops"])
    first, end = (0, count) if is_loop else sorted(chance.sample(range(count + 1), 2))
    graph = outlined(flat, first, end, "loop" if is_loop else "call", binding)
    model, devices = write("block.json", graph), chance.choice(["4", "2x2", "2x2x2"])
    options = "--target", target((10 ** chance.uniform(10, 13), 0))
    sharding = shard(model, devices, shard(model, 1, None)["needed"] // 2, *options)
    given = random_inputs(flat, seed)
    wanted = run_whole(flat, given)
    for _ in range(TURNS - 1 if is_loop else 0):
        wanted = run_whole(flat, given | {"x": wanted["end0"]})
    assert_calls_keep_layouts(sharding)
    assert_computes(sharding, given, wanted)


SQUARE = "f32[1024,1024]"
BODY = f"f {{ p = {SQUARE} parameter(0) r = {SQUARE} tanh(p) }}"
CALLS = {
    "call": f"y = {SQUARE} call(x), to_apply=f",
    "nested": f"y = {SQUARE} call(x), to_apply={{ q = {SQUARE} parameter(0) "
    f"s = {SQUARE} call(q), to_apply=f }}",
    "bitcast": f"v = f32[1048576] bitcast(x) y = {SQUARE} call(v), to_apply="
    f"{{ q = f32[1048576] parameter(0) s = {SQUARE} bitcast(q) t = {SQUARE} tanh(s) }}",
    "branch": f"c = pred[] parameter(1) y = {SQUARE} conditional(c, x, x), "
    "true_computation=f, false_computation=f",
    "loop": f"y = {SQUARE} while(x), body=f, "
    f"condition={{ q = {SQUARE} parameter(0) go = pred[] constant(true) }}",
}


@pytest.mark.parametrize("call", CALLS)
def test_a_layout_passes_through_a_call(call):
    text = f"HloModule m\n{BODY}\nENTRY main {{ x = {SQUARE} parameter(0) {CALLS[call]} }}"
    sharding = shard(write("m.hlo", text), 8, 2**20 + 256)
    assert not sharding["conversions"]


def test_onnx_functions_shard_as_if_inlined():
    source = ROOT / "examples" / "attention.onnx"
    inlined = write(
        "inlined.onnx", onnx.inliner.inline_local_functions(onnx.load(source)).SerializeToString()
    )
    options = "--dim=batch=64", "--target", target()
    flat, called = (shard(model, 8, None, *options) for model in (inlined, source))
    assert called["graph"]["regions"]
    assert called["needed"] <= flat["needed"]
    assert called["simulated_seconds"] <= flat["simulated_seconds"] * (1 + 1e-9)


def test_an_onnx_branch_that_hands_back_a_weight_is_split():
    model = onnx.parser.parse_model(
        """<ir_version: 8, opset_import: ["" : 17]>
        main (bool c, float[64,64] x) => (float[64,64] y) {
            y = If(c) <then_branch = a () => (float[64,64] t) { t = Tanh(x) },
                       else_branch = b () => (float[64,64] w) <float[64,64] w = {ZEROS}> {}>
        }""".replace("ZEROS", ",".join("0" * 64 * 64))
    )
    sharding = shard(write("m.onnx", model.SerializeToString()), 8, 3 * 64 * 64 * 4 // 8 + 256)
    assert not sharding["conversions"]


@pytest.mark.parametrize("kind", ["hlo", "onnx"])
def test_random_calls_loops_and_branches_shard(kind):
    split = 0
    for seed in range(int(os.environ.get("SNUGFIT_MODULES", "25"))):
        if kind == "hlo":
            model = write("m.hlo", Module(random.Random(seed)).text)
        else:
            model = write("m.onnx", Network(seed, 6, depth=2).model.SerializeToString())
        whole = shard(model, 1, None)["needed"]
        sharding = try_shard(model, "2x2", whole * 3 // 4) or shard(model, "2x2", None)
        assert_calls_keep_layouts(sharding)
        ends = [n for r in sharding["graph"].get("regions", []) for n in r["inputs"] if n]
        split += any("S" in sharding["layouts"][name] for name in ends)
    assert split > 5


def test_a_weight_that_a_call_keeps_whole_proves_nothing():
    """The region sees it in another shape."""
    graph = {
        "format": 1,
        "tensors": [
            {"name": "w", "bytes": 4096, "shape": [64, 64], "kind": "weight"},
            {"name": "flat", "bytes": 4096, "shape": [4096]},
        ],
        "ops": [{"inputs": ["w"], "outputs": [], "call": {"kind": "call", "regions": [0]}}],
        "regions": [{"name": "f", "inputs": ["flat"], "outputs": [], "ops": []}],
    }
    for capacity, words in ((511, "proved"), (4000, "may exist")):
        options = "--devices", 8, "--capacity", capacity
        assert words in snugfit("shard", write("g.json", graph), *options, expect=NO).stderr


def test_a_parameter_that_a_loop_reads_counts_once():
    tensors = shard(ROOT / "examples" / "step.hlo", 2, None)["graph"]["tensors"]
    assert [t["name"] for t in tensors if t.get("kind") == "weight" and t["bytes"] > 100] == ["x"]


def test_one_device_has_nothing_to_split():
    sharding = shard(write("block.json", block_graph(2, 4, 16, 4)), 1, None)
    assert set(sharding["layouts"].values()) == {"B"}


def test_threads_do_not_change_the_result():
    graph = block_graph(2, 4, 64, 4)
    model = write("block.json", graph)
    first, second = (shard(model, 4, weight_bytes(graph) // 3, "--threads", n) for n in (1, 3))
    assert first == second


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "needs --devices"),
        *((["--devices", bad], "such as 2x4") for bad in ("0", "2x", "x2", "2x2x2x2", "-1", "two")),
        (["--devices", "2048x2048"], "2^20 devices"),
        (["--devices", "9" * 30], "2^20 devices"),
        (["--oneflow"], "go with --devices"),
        (["--devices", 2, "-o", "out.csv"], "written as .json"),
        (["--devices", 2, "--device-graph", "out.h"], "only a graph file"),
        (["--devices", 2, "--device-graph", "block.json"], "replace the input"),
        (["--devices", 2, "--device-plan", "missing/plan.json"], "cannot write it"),
    ],
)
def test_bad_options(options, words):
    assert words in refusal("shard", write("block.json", block_graph(1, 2, 4, 2)), *options)


@pytest.mark.parametrize(
    ("links", "words"),
    [
        ([{"bytes_per_second": 0}], "above 0"),
        ([{"latency_seconds": 1}], "bytes_per_second"),
        ([{"bytes_per_second": 1, "latency_seconds": -1}], "negative"),
        ([{"bytes_per_second": 1, "latency": 1}], "latency"),
        ([{"bytes_per_second": 1}] * 4, "at most 3"),
    ],
)
def test_bad_links(links, words):
    chip = write("target.json", read_json(target()) | {"links": links})
    message = refusal(
        "shard", write("block.json", block_graph(1, 2, 4, 2)), "--devices", 2, "--target", chip
    )
    assert "target.json:1:" in message
    assert words in message


def test_bare_buffers_cannot_be_sharded():
    assert "operators" in refusal("shard", EXAMPLE_CSV, "--devices", 2)


@pytest.mark.skipif("SNUGFIT_CORPUS" not in os.environ, reason="needs SNUGFIT_CORPUS")
@pytest.mark.parametrize(
    ("name", "options"),
    [("onnx/bert.onnx", ["--dim=batch=8", "--dim=seq=128"]), ("hlo/mlp_train.hlo", [])],
)
def test_corpus_models_fit_in_less_memory_than_is_fastest(name, options):
    model = Path(os.environ["SNUGFIT_CORPUS"]) / name
    ample = shard(model, 4, None, *options)
    tight = shard(model, 4, ample["needed"] * 9 // 10, *options)
    assert tight["simulated_seconds"] >= ample["simulated_seconds"]
