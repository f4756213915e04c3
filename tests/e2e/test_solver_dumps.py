"""What the packer and the strategy solver dump, and that their switches act."""

import re
from pathlib import Path

import pytest

from command import DONE, arena_of, attempt, read_json, snugfit, write
from random_buffers import HARD_CSV, brimful_csv
from sharding_instances import random_problem, solve, true_cost

PACK_COUNTERS = {
    "search": "search_rounds",
    "learning": "nogoods",
    "restarts": "restarts",
    "section-bound": "section_prunes",
    "parts": "peeled",
    "skyline": "skyline_passes",
    "windows": "windows",
    "flush": "flush_bonuses",
}
STRATEGY_COUNTERS = {
    "exhaustive": "branches",
    "dominance": "dominated",
    "neighbourhoods": "neighbourhoods",
}
# The buffer that is always live can be peeled off.
BUFFERS = brimful_csv(40) + "always,0,100,4096\n"
PROBLEM = random_problem(1, 100)


def dump_of(*arguments):
    result = attempt(*arguments)
    assert result.returncode == DONE, result.stderr
    return result.stderr


def counters_in(dump):
    return {name: int(number) for name, number in re.findall(r"(\w+)=(\d+)", dump)}


def pack(*options, buffers=BUFFERS):
    source = write("in.csv", buffers)
    dump = dump_of("plan", source, "-o", "plan.json", "--dump=pack", *options)
    snugfit("check", source, "plan.json")
    return dump


def choose(*options):
    source = write("in.json", {"problem": PROBLEM})
    dump = dump_of("shard", source, "-o", "answer.json", "--dump=strategy", "--effort=2", *options)
    return dump, true_cost(PROBLEM, read_json("answer.json"))


@pytest.mark.parametrize(("technique", "counter"), PACK_COUNTERS.items())
def test_a_packer_switch_stops_its_counter(technique, counter):
    assert counters_in(pack())[counter] > 0
    assert counters_in(pack("--without", technique))[counter] == 0


def test_tightest_first_changes_the_search():
    usual, without = counters_in(pack()), counters_in(pack("--without=tightest-first"))
    assert usual["placements"] != without["placements"]


def test_the_portable_scans_do_the_same_work():
    assert counters_in(pack("--without=vectors")) == counters_in(pack()) | {"vector_bits": 0}


def test_the_packer_dumps_its_result_and_changes_nothing():
    dump = pack()
    snugfit("plan", "in.csv", "-o", "quiet.json")
    assert Path("plan.json").read_bytes() == Path("quiet.json").read_bytes()
    assert f"pack: result: height {arena_of(read_json('plan.json'))}," in dump


def test_threads_do_not_change_the_packers_dump():
    assert pack("--threads=1", buffers=HARD_CSV) == pack("--threads=4", buffers=HARD_CSV)


@pytest.mark.parametrize(("technique", "counter"), STRATEGY_COUNTERS.items())
def test_a_strategy_switch_stops_its_counter(technique, counter):
    assert counters_in(choose()[0])[counter] > 0
    assert counters_in(choose("--without", technique)[0])[counter] == 0


def test_the_strategy_solver_dumps_its_result_and_changes_nothing():
    dump, cost = choose()
    dumped = read_json("answer.json")
    assert solve("in.json", "--effort=2")[0] == dumped
    assert f"edges: cost {cost}," in dump


def test_threads_do_not_change_the_strategy_solvers_dump():
    assert choose("--threads=1") == choose("--threads=2")
