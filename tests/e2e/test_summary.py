"""What `snugfit plan` tells its user."""

import json
import re
import unicodedata

import pytest

from command import (
    EXAMPLE_CSV,
    EXAMPLE_MODEL,
    EXAMPLES,
    NO,
    arena_of,
    attempt,
    plan_of,
    row,
    snugfit,
    write,
)
from random_buffers import HARD_CSV
from random_models import random_model


def summary_of(*arguments, **settings):
    return snugfit("plan", *arguments, **settings).stdout


def test_without_a_reserve_only_the_tensors_are_said_to_fit():
    plan_of(EXAMPLE_MODEL)
    for command in (["plan", EXAMPLE_MODEL], ["check", EXAMPLE_MODEL, "plan.json"]):
        summary = snugfit(*command, "--capacity=256KiB").stdout
        assert "Tensors fit" in summary
        assert "Fits" not in summary
        assert "Not counted: the interpreter's own data" in summary


def test_the_reserve_counts_to_the_byte():
    size = arena_of(plan_of(EXAMPLE_MODEL))
    limits = [EXAMPLE_MODEL, "--capacity", size + 1000, "--reserve"]
    assert summary_of(*limits, 1000).startswith("Fits")
    assert summary_of(*limits, 1001, expect=NO).startswith("Does not fit")


def test_a_proved_misfit_shows_the_best_size_and_the_peak():
    size = arena_of(plan_of(EXAMPLE_MODEL))
    result = snugfit("plan", EXAMPLE_MODEL, "--capacity", size - 1, expect=NO)
    assert "proved" in result.stderr
    assert f"needs {size}" in result.stderr
    assert "block1/pointwise" in result.stdout


def test_an_unproved_misfit_is_not_called_one():
    source = write("hard.csv", HARD_CSV)
    bound = row(summary_of(source, "--effort=0"), "lower bound")
    result = snugfit("plan", source, "--effort=0", "--capacity", bound, expect=NO)
    assert result.stdout.startswith("No fit found")
    assert "may exist" in result.stderr


@pytest.mark.parametrize("source", EXAMPLES)
def test_the_figures_agree_with_the_plan(source):
    plan, summary = plan_of(source, "--share=none"), summary_of(source, "--share=none")
    buffers = plan["buffers"]
    peak = max(
        sum(buffer["size"] for buffer in buffers if buffer["lower"] <= now < buffer["upper"])
        for now in {buffer["lower"] for buffer in buffers}
    )
    assert row(summary, "Snugfit") == row(summary, "lower bound") == arena_of(plan) == peak
    assert row(summary, "no reuse") == sum(buffer["size"] for buffer in buffers)
    assert "  optimal" in summary
    assert f"Peak of {peak:,} bytes" in summary


def test_the_stated_gap_is_never_too_small():
    summary = summary_of(write("hard.csv", HARD_CSV), "--effort=0")
    gap = 100 * (row(summary, "Snugfit") / row(summary, "lower bound") - 1)
    assert gap <= float(re.search(r"at most ([\d.]+)% above optimal", summary)[1]) < gap + 1


def test_the_peak_lists_every_byte():
    summary = summary_of(write("hard.csv", HARD_CSV), "--effort=0")
    heading, *rows = summary[summary.index("Peak of") :].split("\n\n")[0].splitlines()
    sizes = [int(line.split()[0].replace(",", "")) for line in rows]
    assert f"Peak of {sum(sizes):,} bytes" in heading


def columns(line):
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in line)


def graph_with(name, size):
    shape = [2**40] * 6
    tensors = [{"name": name, "bytes": size, "kind": "output", "type": name, "shape": shape}]
    return {"format": 1, "tensors": tensors, "ops": [{"type": name, "outputs": [name]}]}


WIDE_INPUTS = {
    "model": random_model(1, with_calls=True).to_bytes(),
    "huge buffers": HARD_CSV.replace("\n", "000000\n").replace("size000000", "size"),
    "long names": graph_with("layer/" * 60, 2**60),
    "wide letters": graph_with("畳み込み" * 30, 64),
    "control codes": graph_with("\x1b[2J\n\r\t\x9b" * 20, 64),
}


@pytest.mark.parametrize("name", WIDE_INPUTS)
@pytest.mark.parametrize(
    "options", ["", "--capacity=1", "--capacity=4000000TiB --reserve=1TiB", "-o " + "x" * 66 + ".h"]
)
def test_the_summary_is_printable_and_at_most_80_columns(name, options):
    result = attempt("plan", write("input", WIDE_INPUTS[name]), "--effort=0", *options.split())
    assert "lower bound" in result.stdout
    for line in result.stdout.split("\n"):
        assert line.isprintable()
        assert columns(line) <= 80, line


@pytest.mark.parametrize("command", ["", "plan", "compile", "check", "convert", "shard"])
def test_help_is_at_most_80_columns(command):
    lines = snugfit(*command.split(), "--help").stdout.splitlines()
    assert any(f"snugfit {command}" in line for line in lines)
    assert max(map(len, lines)) <= 80


def test_quiet_prints_nothing():
    assert summary_of(EXAMPLE_CSV, "--quiet", "-o", "plan.json") == ""


def test_a_bound_on_all_orders_that_says_nothing_gives_way_to_that_on_this_order():
    inputs = [{"name": f"x{i}", "bytes": 1000 + i, "kind": "input"} for i in range(2)]
    stages = [{"name": f"{kind}{i}", "bytes": 9000} for kind in "ab" for i in range(200)]
    ops = [{"inputs": [f"x{i % 2}"], "outputs": [f"a{i}"]} for i in range(200)]
    ops += [
        {"inputs": [f"a{i}", f"a{i * 7 % 200}", f"a{199 - i}"], "outputs": [f"b{i}"]}
        for i in range(200)
    ]
    graph = write("graph.json", {"format": 1, "tensors": inputs + stages, "ops": ops})
    bounds = json.loads(snugfit("plan", graph, "--effort=0", "--json").stdout)["bounds"]
    assert bounds["any_order"] < bounds["this_order"] / 2
    assert row(snugfit("plan", graph, "--effort=0").stdout, "lower bound") == bounds["this_order"]
