"""snugfit shard on instances, against OR-Tools CP-SAT; and the check of an answer."""

import csv
import gzip
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from ortools.sat.python import cp_model

from command import (
    DONE,
    EXAMPLE_GRAPH,
    NO,
    PATIENCE_SECONDS,
    PROGRAM,
    fault,
    read_json,
    refusal,
    row,
    snugfit,
    write,
)
from sharding_instances import EXAMPLE_INSTANCE, FORBIDDEN, random_problem, solve, true_cost

SEEDS = range(12 * int(os.environ.get("SNUGFIT_SEEDS", "1")))
EXAMPLE_ANSWER = {"strategies": [1, 1, 2, 1], "cost": "120", "peak": 130}


def optimum_of(problem):
    nodes, edges = problem["nodes"], problem["edges"]
    model = cp_model.CpModel()
    takes = [[model.new_bool_var("") for _ in costs] for costs in nodes["costs"]]
    dot = cp_model.LinearExpr.weighted_sum
    terms = [dot(*pair) for pair in zip(takes, nodes["costs"], strict=True)]
    for choice in takes:
        model.add_exactly_one(choice)
    for (u, v), costs in zip(edges["nodes"], edges["costs"], strict=True):
        both = {
            divmod(entry, len(takes[v])): model.new_bool_var("")
            for entry, cost in enumerate(costs)
            if cost < FORBIDDEN
        }
        terms.append(dot(list(both.values()), [cost for cost in costs if cost < FORBIDDEN]))
        for side, node in enumerate((u, v)):
            for s, taken in enumerate(takes[node]):
                model.add(sum(flag for pair, flag in both.items() if pair[side] == s) == taken)
    for moment, _ in nodes["intervals"]:
        live = [n for n, (lower, upper) in enumerate(nodes["intervals"]) if lower <= moment < upper]
        model.add(sum(dot(takes[n], nodes["usages"][n]) for n in live) <= problem["usage_limit"])
    model.minimize(sum(terms))
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.linearization_level = 2
    assert solver.solve(model) == cp_model.OPTIMAL
    return round(solver.objective_value)


def test_the_cost_is_at_or_near_the_optimum_of_cp_sat_and_the_bound_never_above():
    missed = {}
    for seed in SEEDS:
        problem = random_problem(seed, 20 + seed * 4 % 21)
        answer, summary = solve(write("instance.json", {"problem": problem}))
        cost, optimum = true_cost(problem, answer), optimum_of(problem)
        assert row(summary, "lower bound") <= optimum <= cost == row(summary, "cost"), seed
        assert cost <= 1.01 * optimum, seed
        if cost > optimum:
            missed[seed] = (cost, optimum)
    assert len(missed) <= len(SEEDS) // 12, missed


def test_the_example_and_its_summary():
    answer, summary = solve(EXAMPLE_INSTANCE)
    assert answer == EXAMPLE_ANSWER
    for words in ("4 nodes, 3 edges", "optimal", "130  of 140, at time 1", "Wrote answer.json"):
        assert words in summary
    assert "forbidden" not in summary
    assert solve(EXAMPLE_INSTANCE, "--quiet") == (answer, "")


@pytest.mark.parametrize("capacity", [100, 129, 1000])
def test_the_capacity_replaces_the_limit(capacity):
    problem = read_json(EXAMPLE_INSTANCE)["problem"] | {"usage_limit": capacity}
    answer, _ = solve(EXAMPLE_INSTANCE, "--capacity", capacity)
    assert true_cost(problem, answer) == optimum_of(problem) != 120


def test_when_nothing_fits_an_older_answer_stays():
    write("answer.json", "older")
    result = snugfit("shard", EXAMPLE_INSTANCE, "--capacity=99", "-o", "answer.json", expect=NO)
    assert "at time 1 the least usage is 100" in result.stderr
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [
        ("answer.json", "older")
    ]


def test_forbidden_costs_are_added_exactly_and_told():
    nodes = {"intervals": [[0, 0]] * 2, "costs": [[2**63 - 1], [2]], "usages": [[5], [5]]}
    edges = {"nodes": [[1, 0]] * 30, "costs": [[FORBIDDEN]] * 30}
    source = write("instance.json", {"problem": {"nodes": nodes, "edges": edges}})
    answer, summary = solve(source)
    total = 2**63 + 1 + 30 * FORBIDDEN
    assert answer == {"strategies": [0, 0], "cost": str(total), "peak": 0}
    assert row(summary, "cost") == total
    assert "31 forbidden costs" in summary
    assert "no limit" in summary
    snugfit("check", source, write("bare.json", answer | {"cost": total}))
    assert str(total) in fault(source, write("wrapped.json", answer | {"cost": total % 2**64}))


@pytest.fixture
def hard():
    return {"problem": random_problem(1, 400, reach=150, edges_per_node=6)}


def start(*arguments):
    command = [PROGRAM, "shard", *arguments, "--effort=9", "--threads=1", "-o", "answer.json"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def test_the_time_includes_reading(hard):
    with start("-", "--time=1.5") as process:
        try:
            time.sleep(1.7)
            process.communicate(json.dumps(hard), timeout=1.3)
        finally:
            process.kill()
    assert process.returncode == DONE
    true_cost(hard["problem"], read_json("answer.json"))


def test_ctrl_c_keeps_the_best_answer(hard):
    with start(write("hard.json", hard), "--time=1000") as process:
        try:
            time.sleep(0.7)
            process.send_signal(signal.SIGINT)
            summary, _ = process.communicate(timeout=PATIENCE_SECONDS)
        finally:
            process.kill()
    assert process.returncode == DONE
    assert "interrupted" in summary
    assert "a gap of" in summary
    true_cost(hard["problem"], read_json("answer.json"))


@pytest.mark.parametrize(
    "answer",
    [EXAMPLE_ANSWER, [1, 1, 2, 1], {"strategies": [1, 1, 2, 1], "cost": 120, "by": "another"}],
)
def test_a_valid_answer(answer):
    summary = snugfit("check", EXAMPLE_INSTANCE, write("answer.json", answer)).stdout
    assert (row(summary, "cost"), row(summary, "peak")) == (120, 130)
    assert "valid" in summary
    assert snugfit("check", "-", "answer.json", stdin=EXAMPLE_INSTANCE.read_bytes()).stdout
    assert "limit of 129" in fault(EXAMPLE_INSTANCE, "answer.json", "--capacity=129")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"cost": "12"}, "claims a cost of 12, but its cost is 120"),
        ({"peak": 131}, "claims a peak of 131, but its peak is 130"),
        ({"strategies": [1, 1, 2]}, "3 strategies"),
        ({"strategies": [1, 1, 2, 1, 0]}, "5 strategies"),
        ({"strategies": [1, 2, 2, 1]}, "node 1 has 2 strategies"),
        ({"strategies": [0, 0, 0, 0]}, "at time 1 the usage is 200"),
    ],
)
def test_a_wrong_answer(change, words):
    message = fault(EXAMPLE_INSTANCE, write("answer.json", EXAMPLE_ANSWER | change))
    assert "answer.json: " in message
    assert words in message


@pytest.mark.parametrize(
    "answer",
    [{}, [1, 1, -2, 1], [None, 1, 2, 1], "[1, 1", EXAMPLE_ANSWER | {"cost": 120.5}, "7"],
)
def test_an_unreadable_answer(answer):
    assert "answer.json:1:" in refusal("check", EXAMPLE_INSTANCE, write("answer.json", answer))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["plan", "instance.json"], "use snugfit shard"),
        (["plan", "instance.json", "-o", "plan.csv"], "use snugfit shard"),
        (["convert", "instance.json", "-o", "graph.json"], "use snugfit shard"),
        (["check", "instance.json"], "name an answer file"),
        (["shard", "instance.json", "-o", "answer.csv"], "written as .json"),
        (["shard", "instance.json", "-o", "instance.json"], "would replace the input"),
        (["shard", "instance.json", "-o", "absent/answer.json"], "cannot write"),
        (["shard", "instance.json", "--recompute"], "go with --devices"),
        (["shard", EXAMPLE_GRAPH, "--from", "iopddl"], 'needs the key "problem"'),
    ],
)
def test_a_wrong_command(arguments, words):
    write("instance.json", EXAMPLE_INSTANCE.read_bytes())
    assert words in refusal(*arguments)


@pytest.mark.skipif("SNUGFIT_CORPUS" not in os.environ, reason="SNUGFIT_CORPUS is not set")
def test_the_small_instances_of_the_corpus():
    folder = Path(os.environ["SNUGFIT_CORPUS"], "shard")
    table = csv.DictReader((folder / "baselines.tsv").read_text().splitlines(), delimiter="\t")
    small = [known for known in table if int(known["nodes"]) < 1000]
    assert small
    for known in small:
        source = folder / known["file"]
        answer, summary = solve(source, "--effort=1")
        cost = true_cost(json.loads(gzip.decompress(source.read_bytes()))["problem"], answer)
        assert int(known["lower_bound"]) <= cost
        assert row(summary, "lower bound") <= int(known["best_cost"])
        snugfit("check", source, "answer.json")
