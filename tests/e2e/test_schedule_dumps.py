"""The scheduling passes dump their counters, and each of their switches stops its technique."""

import random
import re
from collections import Counter

import pytest

from command import DONE, arena_of, attempt, plan_of, read_json, snugfit
from test_recompute import SKIP
from test_recompute_target import there_and_back
from test_target import graph, op, target


def crossed_branches():
    """Private chains between random joins, so that no reduction alone finds the best order."""
    chance, ops, ends = random.Random(1), [], ["x"]
    for i in range(24):
        ops += [op(f"a{i}", *chance.sample(ends, min(2, len(ends)))), op(f"b{i}", f"a{i}")]
        ops += [op(f"c{i}", f"b{i}")]
        ends.append(f"c{i}")
    read = {name for each in ops for name in each["inputs"]}
    ops.append(op("y", *(name for name in ends if name not in read)))
    sizes = {each["name"]: 16 * chance.randrange(1, 20) for each in ops}
    return [graph(ops, ["x"], sizes=sizes)]


def in_place_chain():
    """`b` may overwrite `a`. `c` may not overwrite `b`, which `d` still reads."""
    ops = [
        op("a", "x"),
        op("b", "a", inplace=[["b", "a"]]),
        op("c", "b", inplace=[["c", "b"]]),
        op("d", "b", "c"),
    ]
    return [graph(ops, ["x"])]


PROBLEMS = {
    "order": crossed_branches,
    "alias": in_place_chain,
    "recompute": lambda: [SKIP, "--recompute", "--capacity", 2400],
    "tier": lambda: [there_and_back(6), "--target", target()],
}


def dump_of(name, source, *options) -> str:
    result = attempt("plan", source, *options, "--dump", name, "-o", "plan.json")
    assert result.returncode == DONE, result.stderr
    return result.stderr


def counters_in(dump) -> Counter:
    totals = Counter()
    for name, number in re.findall(r"(\w+)=(\d+)", dump):
        totals[name] += int(number)
    return totals


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_dump_is_of_its_pass_alone_and_leaves_the_plan_as_it_is(name):
    problem = *PROBLEMS[name](), "--effort", 2
    dump = dump_of(name, *problem)
    dumped_plan = read_json("plan.json")
    assert {line.partition(":")[0] for line in dump.splitlines()} == {name}
    assert dumped_plan == plan_of(*problem)


@pytest.mark.parametrize(
    ("name", "technique", "counter"),
    [
        ("order", "chain-reductions", "glued_nodes"),
        ("order", "classic-orders", "classic_orders"),
        ("order", "min-cut", "cuts"),
        ("order", "beam", "beams"),
        ("recompute", "rerun-annealing", "annealing_moves"),
        ("recompute", "kicks", "kicks"),
        ("tier", "exchanges", "exchanges"),
        ("tier", "offset-annealing", "offset_moves"),
    ],
)
def test_a_switch_stops_its_technique_and_the_plan_stays_valid(name, technique, counter):
    source, *options = PROBLEMS[name]()
    assert counters_in(dump_of(name, source, *options, "--effort", 2))[counter] > 0
    without = counters_in(dump_of(name, source, *options, "--effort", 2, "--without", technique))
    assert counter in without
    assert without[counter] == 0
    snugfit("check", source, "plan.json", *options)


def test_the_order_dump_brackets_the_arena():
    dump = dump_of("order", *crossed_branches())
    line = re.search(r"(\d+) bytes as given, (\d+) before .* (\d+) after it; .* (\d+)", dump)
    given, start, peak, bound = map(int, line.groups())
    assert given > start >= peak >= bound > 0
    assert peak <= arena_of(read_json("plan.json")) < given


def test_the_alias_dump_counts_the_ties_taken_and_refused():
    dump = dump_of("alias", *in_place_chain(), "--keep-order")
    assert "5 buffers form 4 groups" in dump
    assert "views=0 overwrites=1 trails=0 unavailable=1 conflicts=0" in dump
