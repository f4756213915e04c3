"""--json tells what the text tells, in one object, whatever the outcome."""

import json
import re

import pytest

from command import (
    BAD_INPUT,
    DONE,
    EXAMPLE_CSV,
    EXAMPLE_GRAPH,
    EXAMPLE_MODEL,
    EXAMPLES,
    NO,
    ROOT,
    macro,
    read_json,
    row,
    snugfit,
    write,
)

INSTANCE = ROOT / "examples" / "instance.json"
RECOMPUTE = ROOT / "examples" / "recompute.json"
ON_TARGET = [EXAMPLE_MODEL, "--target", ROOT / "targets" / "stm32h743.json"]
ON_MESH = [ROOT / "examples" / "step.hlo", "--devices=2x2"]
VERDICT = [
    "format",
    "status",
    "message",
    "line",
    "column",
    "fits",
    "needed",
    "reserve",
    "total",
    "capacity",
]
KEYS_PAGE = (ROOT / "docs" / "formats.md").read_text().split("## JSON summary")[1].split("\n## ")[0]


def keys_in(value):
    if isinstance(value, dict):
        return set(value) | keys_in(list(value.values()))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


def summary_of(command, *arguments, expect=DONE):
    result = snugfit(command, *arguments, "--json", expect=expect)
    summary = json.loads(result.stdout, parse_constant=pytest.fail)
    assert list(summary)[: len(VERDICT)] == VERDICT
    assert summary["format"] == 1
    assert (summary["status"] == "ok") == (summary["message"] is None) == (expect == DONE)
    assert expect == DONE or result.stderr.startswith(f"snugfit: {summary['message']}\n")
    assert keys_in(summary) <= set(re.findall(r"`(\w+)`", KEYS_PAGE))
    return summary


@pytest.mark.parametrize("source", EXAMPLES, ids=lambda path: path.name)
def test_the_figures_are_those_of_the_text_and_the_plan(source):
    text = snugfit("plan", source).stdout
    summary = summary_of("plan", source, "-o", "plan.json")
    assert summary["needed"] == summary["total"] == row(text, "Snugfit")
    assert summary["fits"] is summary["capacity"] is summary["reserve"] is None
    assert summary["bounds"]["any_order"] == row(text, "lower bound")
    assert summary["bounds"]["no_reuse"] == row(text, "no reuse")
    plan, peak = read_json("plan.json"), summary["peak"]
    assert summary["memories"] == [
        {"name": memory["name"], "size": memory["size"], "capacity": None}
        for memory in plan["memories"]
    ]
    assert f"Peak of {peak['bytes']:,} bytes" in text
    sizes = [tensor["bytes"] for tensor in peak["tensors"]]
    assert sizes == sorted(sizes, reverse=True)
    assert {tensor["name"] for tensor in peak["tensors"]} == {
        b["name"] for b in plan["buffers"] if b["lower"] <= peak["time"] < b["upper"]
    }
    assert ("operator" in peak) == ("not_counted" in summary) == (source != EXAMPLE_CSV)


def test_a_model_has_its_runtime_and_what_is_left_out():
    text = " ".join(snugfit("plan", EXAMPLE_MODEL).stdout.split())
    summary = summary_of("plan", EXAMPLE_MODEL)
    assert "{name} {needed:,}".format(**summary["runtime"]) in text
    assert re.search(
        r"{text}; [^;]* {constant_bytes:,} bytes".format(**summary["not_counted"]), text
    )
    assert re.search(r"operator {index} of \d+, {type}".format(**summary["peak"]["operator"]), text)
    assert [tensor["role"] for tensor in summary["peak"]["tensors"]] == ["output", "input"]


@pytest.mark.parametrize(("short", "expect", "status"), [(0, DONE, "ok"), (1, NO, "no_fit")])
def test_the_reserve_decides_a_fit_to_the_byte(short, expect, status):
    total = summary_of("plan", EXAMPLE_MODEL)["needed"] + 100
    summary = summary_of(
        "plan", EXAMPLE_MODEL, "--reserve=100", "--capacity", total - short, expect=expect
    )
    assert (summary["status"], summary["fits"]) == (status, not short)
    assert (summary["total"], summary["capacity"], summary["reserve"]) == (
        total,
        total - short,
        100,
    )
    assert summary["peak"]["tensors"]


def test_tiling_counts_towards_the_total():
    summary = summary_of("plan", EXAMPLE_MODEL, "--tile", "--effort=1", "--reserve=8", "-o", "a.h")
    tiling = summary["tiling"]
    assert tiling["tiled_ops"] > 0
    assert summary["needed"] < tiling["needed_before"]
    assert summary["total"] == summary["needed"] + tiling["added_overhead"] + 8
    assert summary["total"] == macro("a.h", "ARENA_BYTES")


def test_a_plan_for_a_target_is_timed_as_its_check_is():
    planned = summary_of("plan", *ON_TARGET, "--effort=1", "-o", "plan.json")
    checked = summary_of("check", *ON_TARGET, "plan.json")
    assert planned["fits"] is checked["fits"] is True
    assert 0 < planned["timing"]["lower_bound"] <= planned["timing"]["seconds"]
    assert checked["timing"].items() < planned["timing"].items()
    assert any(memory["capacity"] for memory in planned["memories"])


def test_recomputation():
    whole = summary_of("plan", RECOMPUTE)
    summary = summary_of("plan", RECOMPUTE, "--recompute", "--capacity", whole["needed"] - 1)
    assert "recomputation" not in whole
    assert summary["recomputation"]["needed_before"] == whole["needed"] > summary["needed"]
    assert summary["recomputation"]["rerun_count"] > 0


def test_a_check_gives_the_size_or_the_fault():
    planned = summary_of("plan", EXAMPLE_GRAPH, "-o", "plan.json")
    checked = summary_of("check", EXAMPLE_GRAPH, "plan.json")
    assert checked["needed"] == planned["needed"]
    assert not {"peak", "bounds"} & set(checked)
    plan = read_json("plan.json")
    for buffer in plan["buffers"]:
        buffer["offset"] = 0
    assert summary_of("check", EXAMPLE_GRAPH, write("p.json", plan), expect=NO)["status"] == "fault"


def test_an_instance():
    solved = summary_of("shard", INSTANCE, "-o", "answer.json")
    checked = summary_of("check", INSTANCE, "answer.json")
    text = snugfit("shard", INSTANCE).stdout
    assert solved["answer"]["cost"] == checked["answer"]["cost"] == row(text, "cost")
    assert solved["needed"] == row(text, "peak")
    assert solved["capacity"] == read_json(INSTANCE)["problem"]["usage_limit"]
    assert summary_of("shard", INSTANCE, "--capacity=1", expect=NO)["fits"] is False


@pytest.mark.parametrize(("capacity", "expect"), [(2**30, DONE), (9, NO)])
def test_a_mesh(capacity, expect):
    arguments = [*ON_MESH, "--effort=1", "--capacity", capacity, "--reserve=8"]
    summary = summary_of("shard", *arguments, expect=expect)
    text = snugfit("shard", *arguments, expect=expect).stdout
    assert summary["needed"] == summary["total"] - 8 == row(text, "each device needs")
    assert (summary["fits"], summary["capacity"]) == (expect == DONE, capacity)
    assert summary["sharding"]["mesh"] == [2, 2]


@pytest.mark.parametrize(
    "arguments",
    [
        ["plan"],
        ["plan", "absent.tflite"],
        ["plan", "--capacty", EXAMPLE_MODEL],
        ["plan", EXAMPLE_MODEL, "--capacity", '"much\\'],
        ["plan", EXAMPLE_MODEL, "-o", "absent/plan.json"],
        ["plan", RECOMPUTE, "--curve"],
        ["plan", EXAMPLE_CSV, "--algorithm=no-fragmentation"],
        ["convert", EXAMPLE_MODEL, "-o", "graph.json"],
        ["shard", EXAMPLE_MODEL],
    ],
)
def test_bad_input_is_an_object_too(arguments):
    summary = summary_of(*arguments, expect=BAD_INPUT)
    assert summary["status"] in ("bad_input", "io_error")
    assert list(summary) == VERDICT
    assert summary["fits"] is summary["needed"] is None


def test_an_error_in_text_has_its_place():
    summary = summary_of("plan", write("g.json", '{"format": 1,\n "ops": ?}'), expect=BAD_INPUT)
    assert (summary["line"], summary["column"]) == (2, 9)


def test_any_name_survives():
    names = ['"', "back\\", "two\nlines", "%n%s", "größe", "x" * 3000]
    tensors = [{"name": name, "bytes": 8, "kind": "input"} for name in names]
    graph = {"format": 1, "tensors": tensors, "ops": [{"name": '"\t', "inputs": names}]}
    peak = summary_of("plan", write("g.json", graph), "--quiet")["peak"]
    assert peak["operator"]["name"] == '"\t'
    assert sorted(tensor["name"] for tensor in peak["tensors"]) == sorted(names)
