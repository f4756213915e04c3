"""Several arenas of a limited size, and several models in one arena."""

import itertools
import random
import subprocess
from pathlib import Path

import pytest
from bench import large_graphs

from command import (
    EXAMPLE_MODEL,
    NO,
    ROOT,
    arena_of,
    by_name,
    fault,
    plan_of,
    read_json,
    refusal,
    snugfit,
    write,
)
from onnx_networks import Network
from random_buffers import random_csv

STEP = ROOT / "examples" / "step.hlo"


def sizes_of(plan):
    return [memory["size"] for memory in plan["memories"] if memory["name"].startswith("arena")]


def test_bare_buffers_are_split_with_little_waste():
    source = write("in.csv", random_csv(300))
    whole = arena_of(plan_of(source))
    limit = max(whole // 4, *(buffer["size"] for buffer in read_json("plan.json")["buffers"]))
    plan = plan_of(source, "--max-arena", limit)
    assert max(sizes_of(plan)) <= limit < whole
    assert sum(sizes_of(plan)) <= 1.1 * whole
    for a, b in itertools.combinations(plan["buffers"], 2):
        meet = a["memory"] == b["memory"] and a["lower"] < b["upper"] and b["lower"] < a["upper"]
        assert not (meet and a["offset"] - b["size"] < b["offset"] < a["offset"] + a["size"])
    assert "sum of" in snugfit("check", source, "plan.json", "--max-arena", limit).stdout
    assert "limit" in fault(source, "plan.json", "--max-arena", max(sizes_of(plan)) - 1)
    for buffer in plan["buffers"]:
        buffer["memory"] = "arena"
    plan["memories"][0]["size"] = limit
    assert "both hold" in fault(source, write("plan.json", plan))


def test_a_csv_of_several_arenas_is_checked_arena_by_arena():
    source = write("in.csv", "id,lower,upper,size\na,0,2,60\nb,0,2,60\nc,1,3,60\n")
    snugfit("plan", source, "--max-arena=100", "-o", "plan.csv")
    rows = Path("plan.csv").read_text()
    for files in (["plan.csv"], [source, "plan.csv"]):
        write("plan.csv", rows)
        assert " 180 bytes" in snugfit("check", *files).stdout
        snugfit("check", *files, "--max-arena=60")
        assert "limit" in fault(*files, "--max-arena=59")
        for wrong in ("arena 2", "sram"):
            write("plan.csv", rows.replace("arena 3", wrong))
            assert "both hold bytes [0, 60)" in fault(*files)
        write("plan.csv", rows.replace("arena 3", "arena 4097"))
        assert "arena 2 to arena 4096" in refusal("check", *files)
    write("plan.csv", rows)
    assert "only the first takes pins" in refusal("plan", "plan.csv", "--max-arena=100")
    assert "only the first takes pins" in refusal("check", "plan.csv", "plan.csv")


def test_a_limit_that_one_arena_keeps_changes_nothing():
    whole = plan_of(STEP)
    assert sizes_of(plan_of(STEP, "--max-arena=1GiB")) == sizes_of(whole)


@pytest.mark.parametrize("shape", large_graphs.SHAPES)
def test_a_graph_is_split_and_replays(shape):
    graph = large_graphs.SHAPES[shape](150, random.Random(1))
    source = write("graph.json", graph)
    whole = arena_of(plan_of(source, "--effort=2"))
    limit = max(whole // 3, *(tensor["bytes"] for tensor in graph["tensors"])) + 5
    options = ["--max-arena", limit, "--align=16"]
    plan = plan_of(
        source, *options, "--effort=2", "-o", "plan.h", "-o", "plan.svg", "-o", "plan.html"
    )
    assert len(sizes_of(plan)) > 1
    assert max(sizes_of(plan)) <= limit
    snugfit("check", source, "plan.json", *options)
    assert "limit" in fault(source, "plan.json", "--max-arena", max(sizes_of(plan)) - 1)
    assert "_OUTPUT_0_MEMORY" in Path("plan.h").read_text()
    subprocess.run(["cc", "-fsyntax-only", "-xc", "plan.h"], check=True)


def test_arenas_go_with_fixed_memories_reruns_and_a_capacity():
    source = ROOT / "examples" / "digits.ini"
    options = ["--train", "--max-arena=2MiB"]
    plan = plan_of(source, *options)
    total = sum(memory["size"] for memory in plan["memories"])
    assert [memory["name"] for memory in plan["memories"]][:3] == ["arena", "persistent", "arena 2"]
    snugfit("check", source, "plan.json", *options, "--capacity", total)
    snugfit("check", source, "plan.json", *options, "--capacity", total - 1, expect=NO)
    less = plan_of(source, *options, "--recompute", "--capacity", total - 1000)
    assert sum(memory["size"] for memory in less["memories"]) < total


@pytest.mark.parametrize(
    ("rows", "limit", "cause"),
    [
        ("a,0,1,101,", 100, "buffer 'a' needs 101 bytes"),
        ("a,0,1,50,60", 100, "buffer 'a' is pinned past"),
        ("\n".join(f"b{i},0,1,1," for i in range(5000)), 1, "more than 4096 arenas"),
    ],
    ids=["large", "pinned", "many"],
)
def test_what_cannot_be_split_is_named(rows, limit, cause):
    source = write("in.csv", "id,lower,upper,size,offset\n" + rows)
    assert cause in refusal("plan", source, "--max-arena", limit)
    assert "takes one arena" in refusal("plan", EXAMPLE_MODEL, "--max-arena=1MiB")


@pytest.mark.parametrize(
    ("option", "kind"),
    [("--live-bytes", "live bytes"), (f"--target={ROOT}/targets/ethos-u55.json", "a target")],
    ids=["live-bytes", "target"],
)
def test_an_option_that_rules_out_a_limit_is_named(option, kind):
    assert f"a plan for {kind} takes no limit" in refusal("plan", STEP, "--max-arena=1MiB", option)


def phase(name, width, cache_bytes):
    tensors = [
        {"name": "x", "bytes": 8, "kind": "input"},
        {"name": "wide", "bytes": width},
        {"name": "cache", "bytes": cache_bytes, "kind": "state"},
        {"name": "count", "bytes": 4, "kind": "state"},
        {"name": "y", "bytes": 8, "kind": "output"},
    ]
    ops = [
        {"inputs": ["x", "count"], "outputs": ["wide"]},
        {"inputs": ["wide", "cache"], "outputs": ["y"]},
    ]
    return write(f"{name}.json", {"tensors": tensors, "ops": ops})


def test_two_phases_share_an_arena_and_only_the_state_that_is_named():
    both = [phase("prefill", 1000, 400), "--with", phase("decode", 100, 500)]
    assert arena_of(plan_of(*both)) == 1008 + 400 + 500 + 2 * 4
    plan = plan_of(*both, "--shared=cach?")
    buffers, steps = by_name(plan), len(plan["steps"])
    assert arena_of(plan) == 1008 + 500 + 2 * 4
    for name in ("cache", "prefill/count", "decode/count"):
        assert (buffers[name]["lower"], buffers[name]["upper"]) == (0, steps)
    assert buffers["prefill/y"]["upper"] <= buffers["decode/x"]["lower"]
    snugfit("check", both[0], "plan.json", *both[1:], "--shared=cache")
    assert "matches 'cash'" in refusal("plan", *both, "--shared=cash")
    assert "decode.json" in refusal("plan", *both, "-o", "decode.json")


def test_an_output_of_one_model_can_be_an_input_of_the_next():
    second = {
        "tensors": [
            {"name": "y", "bytes": 8, "kind": "input"},
            {"name": "z", "bytes": 8, "kind": "output"},
        ],
        "ops": [{"inputs": ["y"], "outputs": ["z"], "inplace": [["z", "y"]]}],
    }
    buffers = by_name(
        plan_of(phase("first", 10, 10), "--with", write("second.json", second), "--shared=y")
    )
    assert buffers["y"]["offset"] != buffers["second/z"]["offset"]
    assert buffers["y"]["lower"] == 0


def test_a_model_with_an_alias_is_joined_and_ends_before_the_next():
    tensors = [
        {"name": "x", "bytes": 8, "kind": "input"},
        {"name": "wide", "bytes": 64},
        {"name": "unread", "bytes": 8},
        {"name": "y", "bytes": 8, "kind": "output"},
    ]
    alias = {"kind": "alias", "output": "wide", "input": "x"}
    ops = [
        {"inputs": ["x"], "outputs": ["wide"], "sharing": [alias]},
        {"inputs": ["wide"], "outputs": ["y"]},
        {"name": "aside", "inputs": ["x"], "outputs": ["unread"]},
    ]
    both = [write("first.json", {"tensors": tensors, "ops": ops}), "--with", phase("next", 4, 4)]
    assert "first/wide" not in by_name(plan_of(*both))
    snugfit("convert", *both, "-o", "all.json")
    joined = read_json("all.json")["ops"]
    names = [op["name"] for op in joined]
    assert names.index("first/aside") in joined[names.index("first/end")]["after"]


def test_a_shared_tensor_may_have_another_shape_in_each_model():
    def model(name, shape, **op):
        tensors = [
            {"name": tensor, "bytes": 64, "kind": kind, "type": "float32", "shape": shape}
            for tensor, kind in (("x", "input"), ("y", "output"))
        ]
        return write(name, {"tensors": tensors, "ops": [{"inputs": ["x"], "outputs": ["y"], **op}]})

    transpose = {"is": "transpose", "axes": "ab->ba", "attributes": {"permutation": [1, 0]}}
    both = [model("a.json", [1, 4, 4, 1]), "--with", model("b.json", [4, 4], **transpose)]
    assert arena_of(plan_of(*both, "--shared=x")) == 128


def test_models_of_any_format_need_the_largest_of_their_arenas():
    snugfit("convert", EXAMPLE_MODEL, "-o", "cnn.json")
    models = [
        "cnn.json",
        STEP,
        ROOT / "examples" / "keywords.onnx",
        ROOT / "examples" / "digits.ini",
    ]
    alone = [arena_of(plan_of(model)) for model in models]
    together = [EXAMPLE_MODEL, *(f"--with={model}" for model in models[1:])]
    assert arena_of(plan_of(*together)) <= max(alone)
    snugfit("convert", *together, "-o", "all.json")
    snugfit("check", "all.json", "plan.json")
    assert "only models with operators" in refusal(
        "plan", STEP, "--with", ROOT / "examples" / "buffers.csv"
    )


@pytest.mark.parametrize("seed", range(6))
def test_models_with_calls_and_loops_are_joined_and_split(seed):
    files = [
        write(f"m{i}.onnx", Network(2 * seed + i, 12, depth=2).model.SerializeToString())
        for i in range(2)
    ]
    alone = [plan_of(file) for file in files]
    plan = plan_of(files[0], "--with", files[1])
    assert len(plan["buffers"]) == sum(len(part["buffers"]) for part in alone)
    assert arena_of(plan) < sum(map(arena_of, alone))
    limit = arena_of(plan) * 3 // 4
    assert max(sizes_of(plan_of(files[0], "--with", files[1], "--max-arena", limit))) <= limit
