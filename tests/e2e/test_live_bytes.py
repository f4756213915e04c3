"""Plans for a runtime that places its own buffers."""

import json

import pytest

from command import (
    EXAMPLE_CSV,
    EXAMPLE_MODEL,
    NO,
    ROOT,
    by_name,
    fault,
    plan_of,
    refusal,
    snugfit,
    write,
)

RECOMPUTE = ROOT / "examples" / "recompute.json"


def needed(*arguments):
    return json.loads(snugfit(*arguments, "--json").stdout)["needed"]


def chain(*sizes, **last):
    tensors = [{"name": f"t{i}", "bytes": size} for i, size in enumerate(sizes)]
    ops = [{"inputs": [f"t{i}"], "outputs": [f"t{i + 1}"]} for i in range(len(sizes) - 1)]
    ops[-1] |= last
    return {"tensors": tensors, "ops": ops, "inputs": ["t0"], "outputs": [tensors[-1]["name"]]}


def test_the_figure_is_the_peak_where_no_packing_reaches_it():
    graph = chain(10, 10, 10)
    graph["tensors"][1]["offset"] = 100
    source = write("graph.json", graph)
    assert needed("plan", source) == 110
    assert needed("plan", source, "--live-bytes", "--capacity=20", "-o", "plan.json") == 20
    assert needed("check", source, "plan.json", "--live-bytes", "--capacity=20") == 20
    assert "needs 20 bytes" in fault(source, "plan.json", "--live-bytes", "--capacity=19")
    assert "capacity leaves" in fault(source, "plan.json", "--capacity=20")
    assert "proved" in snugfit("plan", source, "--live-bytes", "--capacity=19", expect=NO).stderr


@pytest.mark.parametrize("key", ["inplace", "views"])
def test_sharing_counts_once_and_allocations_are_rounded_up(key):
    source = write("graph.json", chain(1, 50, 50, **{key: [["t2", "t1"]]}))
    assert needed("plan", source, "--live-bytes") == 51
    assert needed("plan", source, "--live-bytes", "--share=none") == 100
    assert needed("plan", source, "--live-bytes", "--align=16") == 16 + 64


def test_a_slice_keeps_its_whole_allocation():
    graph = chain(1, 100, 10, 50)
    graph["ops"][1]["sharing"] = [{"kind": "view", "output": "t2", "input": "t1", "required": True}]
    assert needed("plan", write("graph.json", graph), "--live-bytes") == 150


def test_a_packed_plan_can_be_measured_and_a_corrupt_one_still_fails():
    source = write("graph.json", chain(10, 20, 30))
    plan_of(source)
    assert needed("check", source, "plan.json", "--live-bytes") == 50
    plan = plan_of(source, "--live-bytes")
    assert plan["live_bytes"] == 50
    by_name(plan)["t2"]["offset"] = by_name(plan)["t1"]["offset"]
    assert "both need" in fault(source, write("bad.json", plan), "--live-bytes")


def test_a_plan_cannot_understate_how_long_a_kept_input_lives():
    source = write("graph.json", chain(10, 20, 30))
    plan_of(source, "--live-bytes")
    assert needed("check", source, "plan.json", "--live-bytes", "--keep-inputs") == 60


def test_recomputation_and_its_curve():
    options = ["--live-bytes", "--recompute", "--capacity=2400"]
    assert needed("plan", RECOMPUTE, *options, "-o", "plan.json") == 2112
    assert needed("check", RECOMPUTE, "plan.json", *options) == 2112
    rows = snugfit("plan", RECOMPUTE, "--live-bytes", "--curve").stdout.split()[1:]
    assert [row.split(",")[0] for row in rows] == ["3072", "2112"]


def test_a_model_is_planned_and_checked_to_one_figure():
    planned = needed("plan", EXAMPLE_MODEL, "--live-bytes", "-o", "plan.json")
    assert needed("check", EXAMPLE_MODEL, "plan.json", "--live-bytes") == planned
    assert "live bytes" in snugfit("plan", EXAMPLE_MODEL, "--live-bytes").stdout


@pytest.mark.parametrize("extension", ["h", "tflite", "html", "svg"])
def test_outputs_that_need_offsets_are_refused(extension, tmp_path):
    outputs = ["-o", "plan.json", "-o", f"out.{extension}"]
    assert "needs offsets" in refusal("plan", EXAMPLE_MODEL, "--live-bytes", *outputs)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "arguments",
    [
        [EXAMPLE_CSV],
        [EXAMPLE_MODEL, "--algorithm=tflm"],
        [EXAMPLE_MODEL, "--target", ROOT / "targets" / "stm32h743.json"],
    ],
)
def test_what_only_places_buffers_is_refused(arguments):
    assert "live bytes" in refusal("plan", *arguments, "--live-bytes")
