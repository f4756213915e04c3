"""Compiled models that run a row at a time."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from command import EXAMPLE_MODEL, attempt, macro, write
from compiled import STRICT, agrees, compile_model, expected_of, prove_compiled, run_on_host
from operators import FLOAT, INT8
from random_cnns import SAME, VALID, Cnn, random_cnn, random_mixture, round_any_operator
from tile_proof import names_in

EXAMPLE = EXAMPLE_MODEL.read_bytes()


def total_of(*options):
    return json.loads(attempt("compile", EXAMPLE_MODEL, "--json", *options).stdout)["total"]


def streams():
    return "SLOTS(arena" in Path("net.c").read_text()


@pytest.mark.parametrize("make", [random_cnn, random_mixture, round_any_operator])
@pytest.mark.parametrize("options", [[], ["--feed-rows"]], ids=["whole", "fed"])
def test_random_networks_keep_their_results(make, options):
    streamed = 0
    for seed in range(40 + 6 * len(options), 46 + 6 * len(options)):
        print("seed", seed)
        model = make(seed)
        if not {"CUSTOM", "SPACE_TO_BATCH_ND"} & set(names_in(model)):
            prove_compiled(model, *options, *["--keep-inputs"] * (seed % 3 == 0))
            streamed += streams()
    assert streamed


def test_rows_need_less_than_whole_tensors_and_feeding_less_still():
    assert total_of("--feed-rows") < total_of() < total_of("--whole-tensors")


def test_a_capacity_is_met_with_no_more_loops_than_it_takes():
    compile_model(EXAMPLE, "--capacity", total_of("--whole-tensors"))
    assert not streams()
    compile_model(EXAMPLE, "--capacity", total_of())
    assert streams()
    assert macro("net.h", "ARENA_BYTES") == total_of()


@pytest.mark.parametrize("dtype", [INT8, FLOAT])
@pytest.mark.parametrize("padding", [SAME, VALID])
def test_results_are_wrong_with_one_row_too_few(dtype, padding):
    cnn = Cnn(0)
    wide = cnn.conv_2d(cnn.source((1, 31, 17, 2), dtype), 16, (3, 3), padding=padding)
    model = cnn.finish(cnn.conv_2d(wide, 2, (3, 3), padding=padding))
    expected = expected_of(model)
    compile_model(model)
    assert agrees(run_on_host(), expected)

    source = Path("net.c").read_text()
    table = re.search(r"op0_slots\[\d+\] = \{(.*?)\}", source, re.DOTALL)[1]
    slots = re.findall(r"\d+", table)
    slots[12] = slots[10]
    write("net.c", source.replace(table, ", ".join(slots)))
    assert not agrees(run_on_host(), expected)


def test_planes_of_channels_are_fed_row_by_row():
    cnn = Cnn(0)
    planes = cnn.source((1, 3, 20, 14), INT8)
    order = cnn.graph.constant([0, 2, 3, 1], "int32")
    image = cnn.graph.apply("TRANSPOSE", [planes, order], cnn.graph.like(planes, (1, 20, 14, 3)))
    model = cnn.finish(cnn.conv_2d(image, 1, (3, 3), strides=(2, 2)))
    prove_compiled(model, "--feed-rows")
    assert macro("net.h", "ARENA_BYTES") < 3 * 20 * 14 / 2


STOPPING = """#include "net.h"
#include <stdlib.h>
static int calls;
static int refuse(void *context, size_t offset, size_t bytes, void *to)
{
    (void)context, (void)offset, (void)bytes, (void)to;
    return ++calls == 3 ? 7 : 0;
}
int main(void)
{
    void *arena = calloc(1, NET_ARENA_BYTES);
    return net_self_test(arena, 0) || net_run_rows(arena, 0, refuse, 0) != 7 || calls != 3;
}
"""


def test_a_fed_model_passes_its_self_test_and_stops_when_it_is_told_to():
    compile_model(EXAMPLE, "--feed-rows", "--self-test")
    sources = [write("main.c", STOPPING), "net.c", "net_test.c"]
    subprocess.run(["cc", *STRICT, "-O1", *sources, "-lm"], check=True)
    subprocess.run(["./a.out"], check=True)
