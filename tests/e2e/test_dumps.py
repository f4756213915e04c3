"""What --dump prints of the pipeline's stages."""

import re

import pytest

from command import (
    EXAMPLE_CSV,
    EXAMPLE_MODEL,
    ROOT,
    attempt,
    by_name,
    plan_of,
    read_json,
    refusal,
    snugfit,
)

SKIP, DIGITS = ROOT / "examples/recompute.json", ROOT / "examples/digits.ini"


@pytest.mark.parametrize(
    ("name", "job", "sign"),
    [
        ("train", ["plan", DIGITS, "--train"], "gradients="),
        ("shard", ["shard", DIGITS, "--train", "--devices=2"], "conversions="),
        ("tile", ["plan", EXAMPLE_MODEL, "--tile"], "tiles along axis"),
        ("order", ["plan", SKIP], "step 0 runs"),
        ("recompute", ["plan", SKIP, "--recompute", "--capacity=2200"], " again"),
        ("alias", ["plan", EXAMPLE_MODEL], "chosen="),
        ("tier", ["plan", EXAMPLE_MODEL, "--target", ROOT / "targets/stm32h743.json"], "seconds="),
        ("pack", ["plan", EXAMPLE_CSV], "has bytes"),
        ("check", ["plan", SKIP], "passed"),
    ],
)
def test_each_pass_dumps_under_its_own_name_and_changes_nothing(name, job, sign):
    quiet = snugfit(*job, "-o", "quiet.json")
    lines = attempt(*job, "-o", "dumped.json", "--dump", name).stderr.splitlines()
    assert not quiet.stderr
    assert {line.partition(":")[0] for line in lines} == {name}
    assert any(sign in line for line in lines)
    assert read_json("dumped.json") == read_json("quiet.json")


def test_the_dumped_offsets_are_the_plans():
    dump = attempt("plan", SKIP, "--dump=all").stderr
    dumped = {name: int(at) for name, at in re.findall(r"pack: (\w+) has bytes \[(\d+)", dump)}
    assert dumped == {name: buffer["offset"] for name, buffer in by_name(plan_of(SKIP)).items()}


def test_an_unknown_pass_is_refused_with_the_known_ones():
    assert "order, recompute" in refusal("plan", SKIP, "--dump=odrer")
