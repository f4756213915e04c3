"""Files of each format, which every later release must still open. Never regenerate them."""

import json
from pathlib import Path

import pytest

from command import (
    EXAMPLE_MODEL,
    ROOT,
    STORED,
    arena_of,
    fault,
    plan_of,
    read_json,
    refusal,
    snugfit,
    write,
)

GRAPH, PLAN = STORED / "graph-1.json", STORED / "plan-1.json"


def says_at_least(new, old) -> bool:
    if isinstance(old, dict):
        return all(key in new and says_at_least(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(says_at_least, new, old))
    return new == old


def test_the_stored_plan_passes_the_check():
    size = arena_of(read_json(PLAN))
    assert f"need {size:,} bytes" in snugfit("check", GRAPH, PLAN).stdout


def test_the_stored_graph_is_planned_no_worse_than_it_was():
    assert arena_of(plan_of(GRAPH)) <= arena_of(read_json(PLAN))
    snugfit("check", GRAPH, "plan.json")


def test_nothing_in_the_stored_graph_is_lost_in_reading():
    snugfit("convert", GRAPH, "-o", "graph.json")
    assert says_at_least(read_json("graph.json"), read_json(GRAPH))


def test_a_graph_of_format_2_keeps_its_descriptions():
    snugfit("convert", STORED / "graph-2.json", "-o", "graph.json")
    assert says_at_least(read_json("graph.json"), read_json(STORED / "graph-2.json"))


def test_format_1_passes_over_the_keys_that_format_2_took():
    graph = read_json(GRAPH)
    graph["ops"][0]["attributes"] = graph["tensors"][0]["data"] = "the user's own"
    assert arena_of(plan_of(write("graph.json", graph))) <= arena_of(read_json(PLAN))


def test_a_later_format_is_refused():
    assert "format" in refusal("plan", write("graph.json", read_json(GRAPH) | {"format": 99}))
    later_plan = write("plan.json", read_json(PLAN) | {"format": 99})
    assert "format" in refusal("check", GRAPH, later_plan)


def checked(*arguments):
    return json.loads(snugfit("check", *arguments, "--json").stdout)


def keys_of(value, path=""):
    if isinstance(value, dict):
        return {path}.union(*(keys_of(one, f"{path}.{key}") for key, one in value.items()))
    items = value if isinstance(value, list) else []
    return {path}.union(*(keys_of(one, path) for one in items))


@pytest.mark.parametrize(
    ("files", "needed", "kernels"),
    [
        (["every-column-packed.csv"], 64, None),
        (["every-column.csv", "every-column-packed.csv"], 64, None),
        (["heap-1.trace", "heap-plan-1.json"], 3072, None),
        (["instance-1.json", "answer-1.json"], 130, None),
        (["planned-1.tflite"], 55296, "cmsis-nn"),
        (["tiled-1.tflite"], 36864, None),
    ],
)
def test_a_stored_result_passes_the_check(files, needed, kernels):
    verdict = checked(*(STORED / name for name in files))
    assert (verdict["needed"], verdict.get("kernels")) == (needed, kernels)


def test_the_stored_plan_in_a_model_is_held_to_its_kernels():
    assert "cmsis-nn" in snugfit("check", STORED / "planned-1.tflite").stdout
    assert fault(STORED / "planned-1.tflite", "--share", "none")


def test_nothing_in_the_stored_csv_is_lost_in_reading():
    snugfit("plan", STORED / "every-column-packed.csv", "-o", "again.csv")
    assert Path("again.csv").read_text() == (STORED / "every-column-packed.csv").read_text()


@pytest.mark.parametrize("name", ["axes", "rerun", "split", "tiers", "training"])
def test_nothing_in_the_other_stored_graphs_is_lost_in_reading(name):
    stored = STORED / f"{name}-graph-1.json"
    snugfit("convert", stored, "-o", "graph.json")
    assert says_at_least(read_json("graph.json"), read_json(stored))


def test_the_stored_sharding_holds_a_graph_and_its_plan():
    stored = read_json(STORED / "sharding-1.json")
    files = write("graph.json", stored["graph"]), write("plan.json", stored["plan"])
    assert stored["conversions"]
    assert checked(*files)["needed"] == stored["needed"]


@pytest.mark.parametrize(
    ("stored", "job"),
    [
        ("plan-1.json", ["plan", GRAPH]),
        ("answer-1.json", ["shard", STORED / "instance-1.json"]),
        (
            "sharding-1.json",
            ["shard", STORED / "split-graph-1.json", "--devices=2x2", "--capacity=10MiB"],
        ),
    ],
)
def test_what_is_written_today_has_every_stored_key(stored, job):
    snugfit(*job, "-o", "today.json")
    old, new = (keys_of(read_json(path)) for path in (STORED / stored, "today.json"))
    assert {key for key in old - new if not key.startswith(".layouts.")} == set()


def test_the_summary_has_every_stored_key():
    options = ["--tile", "--capacity=64KiB", "--reserve=8KiB", "--json"]
    today = json.loads(snugfit("plan", EXAMPLE_MODEL, *options).stdout)
    assert keys_of(read_json(STORED / "summary-1.json")) - keys_of(today) == set()


def test_a_plan_of_format_1_for_a_target_leaves_scratch_out_and_format_2_places_it():
    target = ["--target", ROOT / "targets/stm32h743.json"]
    assert checked(STORED / "scratch-1.tflite", STORED / "scratch-plan-1.json", *target)["needed"]
    assert checked(STORED / "scratch-1.tflite", STORED / "scratch-plan-2.json", *target)["needed"]
    without = write("plan.json", read_json(STORED / "scratch-plan-1.json") | {"format": 2})
    assert "scratch" in fault(STORED / "scratch-1.tflite", without, *target)
