"""Operators run again to fit a capacity, but only where that gives the same values."""

import csv
import io
import itertools
import os
import random
from pathlib import Path

import pytest

from blocks import outlined
from command import (
    DONE,
    EXAMPLE_CSV,
    NO,
    ROOT,
    STORED,
    arena_of,
    attempt,
    fault,
    macro,
    plan_of,
    read_json,
    refusal,
    snugfit,
    write,
)
from test_header import C, compile_and_run

SKIP = ROOT / "examples" / "recompute.json"
TIGHT = ("--recompute", "--capacity", 2400)
PRINT_STEPS = """
#define RECOMPUTE_WITH_BUFFERS
#include "arena.h"
#include <stdio.h>
int main(void)
{
    for (size_t i = 0; i < RECOMPUTE_STEP_COUNT; i++) {
        const struct recompute_step *step = &recompute_steps[i];
        printf("%ld", step->op);
        for (size_t j = 0; j < step->reads + step->writes; j++)
            printf(" %zu", recompute_buffers[recompute_operands[step->first_operand + j]].offset);
        puts("");
    }
    return 0;
}
"""


def ops_of(plan):
    return [step["op"] for step in plan["steps"]]


def skip_with(**facts):
    """The example, with more facts about the operator that it pays to run again."""
    graph = read_json(SKIP)
    graph["ops"][0] |= facts
    return graph


def with_weight(*, update_after):
    graph = skip_with(inputs=["x", "w"])
    graph["tensors"].append({"name": "w", "bytes": 16, "kind": "weight"})
    graph["ops"].append({"name": "update", "inputs": ["w"], "outputs": ["w"]})
    graph["ops"][-1]["after"] = [update_after]
    return graph


def by_hand(graph, order):
    """Runs the operators in that order, with bytes of its own for every buffer."""
    sizes = {tensor["name"]: tensor["bytes"] for tensor in graph["tensors"]}
    buffers, latest = [], {}

    def make(name):
        if name != "w" or name not in latest:
            latest[name] = len(buffers)
            place = {"memory": "arena", "offset": 1024 * len(buffers), "size": sizes[name]}
            buffers.append({"name": name, "lower": 0, "upper": len(order)} | place)
        return latest[name]

    inputs = [make(name) for name in ("x", "w") if name in sizes][:1]
    steps = [
        {
            "op": op,
            "reads": [latest[name] for name in graph["ops"][op]["inputs"]],
            "writes": [make(name) for name in graph["ops"][op]["outputs"]],
        }
        for op in order
    ]
    memories = [{"name": "arena", "size": 1024 * len(buffers)}]
    ends = {"inputs": inputs, "outputs": [latest["y"]]}
    plan = {"format": 1, "memories": memories, "buffers": buffers, "steps": steps} | ends
    return write("graph.json", graph), write("plan.json", plan)


def test_the_cheap_operator_runs_again():
    summary = snugfit("plan", SKIP, *TIGHT, "-o", "plan.json").stdout
    plan = read_json("plan.json")
    assert ops_of(plan) == [0, 1, 2, 3, 0, 4]
    assert arena_of(plan) <= 2400
    assert "1 step runs an operator again" in summary
    assert "1 step runs an operator again" in snugfit("check", SKIP, "plan.json").stdout


def test_nothing_runs_again_unasked_or_without_need():
    snugfit("plan", SKIP, "--capacity", 2400, expect=NO)
    assert ops_of(plan_of(SKIP, "--recompute", "--capacity", "1MiB")) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("fact", "reason"), [("random", "it is random"), ("effects", "it has effects")]
)
def test_some_operators_never_run_twice(fact, reason):
    graph = skip_with(**{fact: True})
    complaint = snugfit("plan", write("graph.json", graph), *TIGHT, expect=NO).stderr
    assert "no plan was found" in complaint
    snugfit("check", *by_hand(graph, [0, 1, 2, 3, 4]))
    assert f"it has run before, and {reason}" in fault(*by_hand(graph, [0, 1, 2, 3, 0, 4]))


def test_an_update_waits_for_the_rerun_that_reads_its_weight():
    order = ops_of(plan_of(write("graph.json", with_weight(update_after=0)), *TIGHT))
    assert order.count(0) == 2
    assert 0 not in order[order.index(5) :]


def test_nothing_runs_again_if_the_update_cannot_wait():
    graph = with_weight(update_after=0)
    graph["ops"][2]["after"] = [5]
    snugfit("plan", write("graph.json", graph), *TIGHT, expect=NO)


def test_the_checker_refuses_a_rerun_after_an_update():
    graph = with_weight(update_after=0)
    snugfit("check", *by_hand(graph, [0, 1, 2, 3, 0, 5, 4]))
    complaint = fault(*by_hand(graph, [0, 1, 2, 3, 5, 0, 4]))
    assert "runs again after step 4 has updated 'w'" in complaint


def random_step(chance, layers):
    """Forward and back, with shared weights that are updated early, and random operators."""
    tensors = [{"name": "a0", "bytes": 16, "kind": "input"}]
    tensors += [{"name": f"w{i}", "bytes": 4, "kind": "weight"} for i in range(layers)]
    ops = []

    def add(output, *inputs, **facts):
        if output[0] != "w":
            tensors.append({"name": output, "bytes": chance.randrange(16, 200)})
        ops.append({"inputs": inputs, "outputs": [output], "flops": chance.randrange(99)} | facts)

    weights = [f"w{chance.choice([i, i, i // 2])}" for i in range(layers)]
    for i, weight in enumerate(weights):
        fact = chance.choice(["random", "effects"])
        add(f"a{i + 1}", f"a{i}", weight, **{fact: chance.random() < 0.15})
    add(f"g{layers}", f"a{layers}")
    for i in reversed(range(layers)):
        add(f"g{i}", f"g{i + 1}", f"a{i}", weights[i])
        add(chance.choice([weights[i], chance.choice(weights)]), f"g{i + 1}")
    return {"format": 1, "tensors": tensors, "ops": ops, "outputs": ["g0"]}


def values_of(graph, order):
    """What each tensor ends with. A rerun that gives another value fails."""
    values = {}
    for now, index in enumerate(order):
        op = graph["ops"][index]
        draw = order[:now].count(index) if op.get("random") or op.get("effects") else 0
        (output,) = op["outputs"]
        before = values.get(output, 0) if output[0] == "w" else 0
        value = hash((index, draw, before, *(values.get(name, 0) for name in op["inputs"])))
        assert output[0] == "w" or values.get(output, value) == value
        values[output] = value
    return values


def test_random_training_steps_keep_their_values():
    with_reruns = 0
    for seed in range(24):
        chance = random.Random(seed)
        graph = random_step(chance, chance.randrange(6, 20))
        path = write("graph.json", graph)
        capacity = arena_of(plan_of(path, "--effort=1")) * chance.randrange(60, 95) // 100
        options = ["--recompute", "--capacity", capacity, "--effort=2", "-o", "plan.json"]
        result = attempt("plan", path, *options, *["--keep-order"][: seed % 2])
        assert result.returncode in (DONE, NO), (seed, result.stderr)
        order, given = ops_of(read_json("plan.json")), list(range(len(graph["ops"])))
        assert values_of(graph, order) == values_of(graph, given), seed
        with_reruns += len(order) > len(given)
    assert with_reruns >= 12


def test_a_capacity_below_one_operator_is_refused_at_once():
    options = ["--recompute", "--capacity", 2047, "--time", 1000]
    complaint = snugfit("plan", SKIP, *options, expect=NO).stderr
    assert "(proved): operator 'widen' alone needs 2048" in complaint


def test_a_call_proves_nothing():
    """Inlined, it fits: each of the call's operands can be made just before it is read."""
    sizes = {"x": 16, "a": 1024, "b": 1024, "c": 16, "d": 16}
    tensors = [{"name": name, "bytes": size} for name, size in sizes.items()]
    before = [{"inputs": ["x"], "outputs": [name]} for name in "ab"]
    body = [{"inputs": ["a"], "outputs": ["c"]}, {"inputs": ["b", "c"], "outputs": ["d"]}]
    flat = {
        "format": 1,
        "tensors": tensors,
        "inputs": ["x"],
        "outputs": ["d"],
        "ops": before + body,
    }
    options = "--recompute", "--capacity", 1500
    snugfit("plan", write("flat.json", flat), *options)
    for tensor in tensors:
        tensor["kind"] = "value"
    called = write("called.json", outlined(flat, 2, 4, binding="alias"))
    complaint = snugfit("plan", called, *options, expect=NO).stderr
    assert "proved" not in complaint
    assert "no reruns of whole calls" in complaint


@pytest.mark.parametrize(
    "options", [["--recompute"], [*TIGHT, "--algorithm=tflm"], ["--curve", "--algorithm=tflm"]]
)
def test_it_needs_a_capacity_and_a_free_hand(options):
    assert "recomputation" in refusal("plan", SKIP, *options)


@pytest.mark.parametrize("options", [TIGHT, ["--curve"]])
def test_buffers_have_no_operators_to_run_again(options):
    assert "needs operators" in refusal("plan", EXAMPLE_CSV, *options)


def curve_of(*arguments):
    rows = csv.DictReader(io.StringIO(snugfit("plan", *arguments, "--curve").stdout))
    return [{key: float(cell) for key, cell in row.items()} for row in rows]


def test_the_curve_trades_bytes_for_flops():
    path = write("graph.json", random_step(random.Random(1), 30))
    curve = curve_of(path, "--effort=2")
    assert len(curve) > 3
    assert curve[0]["bytes"] == arena_of(plan_of(path, "--effort=2"))
    assert curve[0]["percent_of_bytes"] == 100
    assert curve[0]["added_flops"] == 0 < curve[-1]["added_flops"]
    for more, fewer in itertools.pairwise(curve):
        assert more["bytes"] > fewer["bytes"]
        assert more["added_flops"] <= fewer["added_flops"]


def test_the_curve_ends_at_the_capacity_less_the_reserve():
    path = write("graph.json", random_step(random.Random(1), 30))
    lowest = int(curve_of(path, "--effort=2")[2]["bytes"])
    for reserve in (0, 500):
        curve = curve_of(path, "--effort=2", "--capacity", lowest + reserve, "--reserve", reserve)
        assert curve[-1]["bytes"] <= lowest < curve[-2]["bytes"]


def test_the_curve_is_no_plan():
    assert "takes no -o" in refusal("plan", SKIP, "--curve", "-o", "plan.json")


def test_the_stored_plan_passes_the_check():
    summary = snugfit("check", STORED / "rerun-graph-1.json", STORED / "rerun-plan-1.json").stdout
    assert "1 step runs an operator again" in summary


def test_the_csv_has_a_row_for_each_stay():
    plan = plan_of(SKIP, *TIGHT, "-o", "plan.csv")
    rows = list(csv.DictReader(io.StringIO(Path("plan.csv").read_text())))
    assert {"skip", "skip (2)"} <= {row["id"] for row in rows}
    for row, buffer in zip(rows, plan["buffers"], strict=True):
        assert all(int(row[key]) == buffer[key] for key in ("lower", "upper", "size", "offset"))
    snugfit("check", "plan.csv")


def test_the_header_holds_the_schedule():
    plan = plan_of(SKIP, *TIGHT, "-o", "arena.h")
    expected = [
        [step["op"], *(plan["buffers"][i]["offset"] for i in step["reads"] + step["writes"])]
        for step in plan["steps"]
    ]
    lines = compile_and_run(C, PRINT_STEPS).splitlines()
    assert [list(map(int, line.split())) for line in lines] == expected
    assert macro("arena.h", "TENSOR_BYTES") == arena_of(plan)


@pytest.mark.skipif("SNUGFIT_CORPUS" not in os.environ, reason="SNUGFIT_CORPUS is not set")
def test_the_corpus_fits_its_tightest_capacities_with_little_effort():
    folder = Path(os.environ["SNUGFIT_CORPUS"], "recompute")
    rows = csv.DictReader(io.StringIO((folder / "baselines.tsv").read_text()), delimiter="\t")
    tightest = {row["file"]: row for row in rows if row["baseline_flops"]}
    assert tightest
    for name, row in tightest.items():
        plan = plan_of(folder / name, "--recompute", "--capacity", row["capacity"], "--effort=1")
        assert arena_of(plan) <= int(row["capacity"])


@pytest.mark.parametrize("kind", ["call", "loop"])
@pytest.mark.parametrize("binding", ["copy", "alias"])
def test_operators_run_again_inside_a_region(kind, binding):
    sizes = {"x": 64, "skip": 1024, "a": 1024, "b": 1024, "c": 64, "y": 64}
    reads = {"skip": ["x"], "a": ["skip"], "b": ["a"], "c": ["b"], "y": ["skip", "c"]}
    flat = {
        "format": 1,
        "tensors": [{"name": name, "bytes": size, "kind": "value"} for name, size in sizes.items()],
        "inputs": ["x"],
        "outputs": ["y"],
        "ops": [{"inputs": given, "outputs": [made], "flops": 1} for made, given in reads.items()],
    }
    called = write("called.json", outlined(flat, 0, 5, kind, binding))
    snugfit("plan", called, "--capacity", 2400, expect=NO)
    plan = plan_of(called, "--recompute", "--capacity", 2400)
    assert arena_of(plan) <= 2400
    snugfit("check", called, "plan.json", "--capacity", 2400)
