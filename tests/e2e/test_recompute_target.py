"""With --recompute and --target together, a plan has both reruns and copies."""

import json
import random
import time
from pathlib import Path

import pytest

from command import NO, attempt, fault, plan_of, read_json, refusal, snugfit, write
from test_header import C, compile_and_run
from test_recompute import SKIP, random_step, skip_with, values_of
from test_target import FAST, FOLLOW_SCHEDULE, SLOW, graph, op, target, time_in


def chip(home, fast=128):
    memories = [SLOW | {"capacity": home}, FAST | {"capacity": fast}]
    return "--target", target(memories=memories), "--recompute"


def runs_of(plan):
    return [step["op"] for step in plan["steps"] if "op" in step]


def has_reruns(plan):
    return len(runs_of(plan)) > len(set(runs_of(plan)))


def has_copies(plan):
    return any("copy" in step for step in plan["steps"])


def there_and_back(count):
    """The way back reads every tensor of the way there, so all of them are live at the turn."""
    ops = [op(f"h{i + 1}", f"h{i}", "w0", flops=1000) for i in range(count)]
    ops += [op(f"h{count + i}", f"h{count + i - 1}", f"h{count - i}") for i in range(1, count)]
    return graph(ops, ["h0"], ["w0"])


def test_the_capacity_is_the_targets():
    snugfit("plan", SKIP, *chip(2400)[:2], expect=NO)
    plan = plan_of(SKIP, *chip(2400))
    assert runs_of(plan) == [0, 1, 2, 3, 0, 4]
    assert plan["memories"][0]["size"] <= 2400


def test_a_home_with_no_capacity_needs_the_option():
    options = "--target", target(), "--recompute"
    assert "needs a capacity to fit, and 'slow' has none" in refusal("plan", SKIP, *options)
    assert has_reruns(plan_of(SKIP, *options, "--capacity", 2400))


def test_fast_memory_helps_to_fit_with_no_reruns():
    plan = plan_of(SKIP, *chip(2400, fast=1024))
    assert not has_reruns(plan)
    assert plan == plan_of(SKIP, *chip(2400, fast=1024)[:2])


def test_reruns_and_fast_memory_fit_together_where_neither_does_alone():
    net = there_and_back(12)
    snugfit("plan", net, *chip(400, fast=300)[:2], expect=NO)
    snugfit("plan", net, *chip(400, fast=0), expect=NO)
    assert has_reruns(plan_of(net, *chip(400, fast=300)))


@pytest.mark.parametrize("slow", ["a", "b"])
def test_a_rerun_costs_its_time_and_not_its_flops(slow):
    ops = [op(name, "x", flops=1 if name == slow else 1000) for name in "ab"]
    ops += [op("c", "a", "b"), op("d", "c"), op("e", "d"), op("y", "e", "a", "b")]
    net = graph(ops, ["x"], sizes={"x": 8, "c": 8, "d": 192, "e": 8, "y": 8})
    memories = [SLOW | {"capacity": 320}, FAST | {"capacity": 0}]
    rules = [{"name": slow, "seconds": 100}]
    plan = plan_of(net, "--target", target(memories=memories, ops=rules), "--recompute")
    assert runs_of(plan).count("ab".index(slow)) == 1
    assert len(runs_of(plan)) == len(ops) + 1


def test_each_run_has_its_scratch_at_home():
    net = skip_with(scratch=["work"])
    net["tensors"].append({"name": "work", "bytes": 800})
    plan = plan_of(write("graph.json", net), *chip(2400))
    scratch = [plan["buffers"][step["scratch"][0]] for step in plan["steps"] if step.get("op") == 0]
    assert [(buffer["memory"], buffer["size"]) for buffer in scratch] == [("slow", 800)] * 2
    assert scratch[0]["upper"] <= scratch[1]["lower"]


def test_the_summary_the_json_and_the_check_tell_of_both():
    net, options = there_and_back(12), chip(700, fast=300)
    planned = snugfit("plan", net, *options, "-o", "plan.json", "-o", "report.html").stdout
    plan = read_json("plan.json")
    assert has_reruns(plan)
    assert has_copies(plan)
    assert "Without that, slow needs" in planned
    assert Path("report.html").stat().st_size
    reruns = len(runs_of(plan)) - len(set(runs_of(plan)))
    for summary in (planned, snugfit("check", net, "plan.json", *options).stdout):
        assert time_in(summary) == time_in(planned)
        assert f"{reruns} steps run an operator again" in summary
    for command in (["plan", net], ["check", net, "plan.json"]):
        answer = json.loads(snugfit(*command, *options, "--json").stdout)
        assert answer["recomputation"]["rerun_count"] == reruns
        assert answer["timing"]["seconds"] == pytest.approx(plan["simulated_seconds"])
    assert "the capacity leaves 300" in fault(net, "plan.json", *chip(300, fast=300))


def test_a_program_can_follow_the_header():
    plan = plan_of(there_and_back(12), *chip(700, fast=300), "-o", "schedule.h")
    assert has_reruns(plan)
    assert has_copies(plan)
    fill = "".join(f"memset(at({i}), 1, 96);" for i in plan["inputs"])
    there = [1]
    for _ in range(12):
        there.append((3 * there[-1] + 1) % 256)
    expected = there[12]
    for saved in reversed(there[1:12]):
        expected = (3 * expected + saved) % 256
    assert compile_and_run(C, FOLLOW_SCHEDULE.replace("FILL", fill)) == f"fast {expected}"


def test_random_training_steps_keep_their_values():
    with_both = 0
    for seed in range(16):
        chance = random.Random(seed)
        step = random_step(chance, chance.randrange(8, 20))
        path = write("graph.json", step)
        home = plan_of(path, "--effort=1")["memories"][0]["size"] * chance.randrange(45, 70) // 100
        options = [*chip(home, fast=200), "--effort=2", *["--keep-order"][: seed % 2]]
        result = attempt("plan", path, *options, "-o", "plan.json")
        assert result.returncode <= NO, (seed, result.stderr)
        plan = read_json("plan.json")
        assert values_of(step, runs_of(plan)) == values_of(step, [*range(len(step["ops"]))]), seed
        with_both += has_reruns(plan) and has_copies(plan)
    assert with_both >= 8


def test_an_operator_too_large_for_all_memories_is_a_proof():
    complaint = snugfit("plan", SKIP, *chip(1500), "--time", 1000, expect=NO).stderr
    assert "in all memories together, no plan fits in 1628 bytes (proved)" in complaint


@pytest.mark.parametrize("home", [700, 70000])
def test_a_time_limit_holds(home):
    start = time.monotonic()
    summary = snugfit("plan", there_and_back(12), *chip(home, fast=300), "--time=1").stdout
    assert time.monotonic() - start < 10
    assert "interrupted" not in summary


def test_what_does_not_go_with_both_is_refused():
    assert "takes no --target" in refusal("plan", SKIP, *chip(2400)[:2], "--curve")
    assert "no classic algorithm" in refusal("plan", SKIP, *chip(2400), "--algorithm=xla")
    assert "memories" in refusal("plan", SKIP, "--target", target(memories=[]), "--recompute")
