"""Compiled models that run a row at a time."""

import csv
import itertools
import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from command import EXAMPLE_MODEL, attempt, macro, refusal, snugfit, write
from compiled import STRICT, agrees, compile_model, expected_of, prove_compiled, run_on_host
from operators import FLOAT, INT8
from random_cnns import (
    SAME,
    VALID,
    Cnn,
    bands,
    flattened_into_dense,
    inverted_residuals,
    random_cnn,
    random_mixture,
    round_any_operator,
    sequence_network,
)
from test_compile_recurrent import Layers
from tflite_builder import options
from tile_proof import names_in

EXAMPLE = EXAMPLE_MODEL.read_bytes()


def total_of(*words):
    return json.loads(attempt("compile", EXAMPLE_MODEL, "--json", *words).stdout)["total"]


def streams():
    return "SLOTS(arena" in Path("net.c").read_text()


@pytest.mark.parametrize("make", [random_cnn, random_mixture, round_any_operator])
@pytest.mark.parametrize("words", [[], ["--feed-rows"]], ids=["whole", "fed"])
def test_random_networks_keep_their_results(make, words):
    streamed = 0
    for seed in range(40 + 6 * len(words), 46 + 6 * len(words)):
        print("seed", seed)
        model = make(seed)
        if not {"CUSTOM", "SPACE_TO_BATCH_ND"} & set(names_in(model)):
            prove_compiled(model, *words, *["--keep-inputs"] * (seed % 3 == 0))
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


def arena():
    return macro("net.h", "ARENA_BYTES")


def test_a_transposed_input_makes_room_as_its_planes_are_read():
    cnn = Cnn(0)
    image = cnn.turned(cnn.source((1, 3, 40, 30), INT8), [0, 2, 3, 1])
    prove_compiled(cnn.finish(cnn.conv_2d(cnn.conv_2d(image, 8, (3, 3), (2, 2)), 2, (3, 3))))
    assert arena() < 1.2 * 3 * 40 * 30


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("dtype", [INT8, FLOAT])
def test_a_sequence_streams_along_time_into_a_layer_that_accumulates(dtype, seed):
    prove_compiled(sequence_network(seed, dtype), "--feed-rows", "--extra-work=200")
    assert arena() < 300 * 24 * np.dtype(dtype).itemsize / 8


@pytest.mark.parametrize("dtype", [INT8, FLOAT])
def test_a_last_dense_layer_never_sees_the_whole_image(dtype):
    cnn = Cnn(0)
    image = cnn.conv_2d(cnn.source((1, 30, 21, 1), dtype), 13, (3, 3))
    prove_compiled(cnn.finish(flattened_into_dense(cnn, image, 7)))
    assert arena() < 30 * 21 * 13 * np.dtype(dtype).itemsize / 4


@pytest.mark.parametrize("dtype", [INT8, FLOAT])
def test_an_lstm_takes_a_time_step_at_a_time(dtype):
    layers = Layers().lstm(dtype, (1, 200, 2), 24)
    graph, states = layers.graph, layers.graph.table.tensors[layers.graph.table.outputs.pop()]
    every = graph.apply("RELU", [layers.made], graph.like(layers.made, tuple(states.shape)))
    axis = graph.constant([1], "int32")
    layers.add("MEAN", [every, axis], graph.like(every, (1, 24)), options("Reducer"))
    prove_compiled(layers.to_bytes(), "--feed-rows")
    assert arena() < 200 * 24 / 8


def test_slices_and_concatenations_of_rows_stay_in_a_loop():
    prove_compiled(bands(0), "--extra-work=100")
    assert arena() < 38 * 19 * 16 / 2


def summary_of(model, *words):
    return json.loads(attempt("compile", write("model.tflite", model), "--json", *words).stdout)


@pytest.mark.parametrize("seed", range(4))
def test_more_work_buys_less_ram_and_stays_within_its_limit(seed):
    model = inverted_residuals(seed)
    whole = summary_of(model, "--feed-rows", "--whole-tensors")["compiled"]["instructions"]
    sizes = []
    for percent in (3, 25, 300):
        stated = json.loads(prove_compiled(model, "--feed-rows", "--json", "--extra-work", percent))
        assert stated["compiled"]["instructions"] <= whole * (1 + percent / 100) + 1
        sizes.append(arena())
    assert "grouped_pair_int8(&" in Path("net.c").read_text()
    assert sizes[0] > sizes[1] >= sizes[2]


def test_each_point_of_the_curve_is_had_by_naming_its_bytes():
    model = inverted_residuals(1)
    said = snugfit("compile", write("model.tflite", model), "--curve").stdout
    points = list(csv.DictReader(said.splitlines()))
    assert len(points) > 3
    assert points[0]["percent_added"] == "0.0"
    for larger, smaller in itertools.pairwise(points):
        assert int(smaller["bytes"]) < int(larger["bytes"])
        assert float(smaller["instructions"]) >= 0.99 * float(larger["instructions"])
    for point in points:
        stated = summary_of(model, "--capacity", point["bytes"])
        assert stated["status"] == "ok"
        assert stated["compiled"]["instructions"] <= 1.01 * float(point["instructions"])


def test_a_call_makes_several_rows_where_there_is_room():
    model = sequence_network(1)
    least = summary_of(model, "--extra-work=1000")
    stated = prove_compiled(model, "--json", "-o", "plan.json", "--capacity", 3 * least["total"])
    steps = json.loads(Path("plan.json").read_text())["steps"]
    assert max(step["loop"]["batch"] for step in steps if "loop" in step) > 1
    assert json.loads(stated)["compiled"]["instructions"] < least["compiled"]["instructions"]


@pytest.mark.parametrize("words", [[], ["--feed-rows"]], ids=["whole", "fed"])
def test_a_float_input_can_be_given_as_int8(words):
    def network(given):
        cnn = Cnn(0)
        x = cnn.activation((1, 20, 14, 3), INT8)
        cnn.graph.input(x) if given == INT8 else cnn.graph.op(
            "QUANTIZE", [cnn.source(x.shape, FLOAT)], [x]
        )
        return cnn.finish(cnn.conv_2d(x, 2, (3, 3))), x

    (quantised, x), (real, _) = network(INT8), network(FLOAT)
    assert "--int8-inputs" in compile_model(real, *words)
    expected = expected_of(quantised)
    compile_model(real, "--int8-inputs", *words)
    assert agrees(run_on_host(), expected)
    assert f"INPUT_0_ZERO_POINT ({x.zero_point})" in Path("net.h").read_text()
    assert "no float input" in refusal("compile", write("q.tflite", quantised), "--int8-inputs")


def test_the_plan_the_csv_and_the_picture_have_the_rows():
    outputs = ["-o", "plan.json", "-o", "rows.csv", "-o", "rows.svg", "-o", "rows.html"]
    compile_model(inverted_residuals(0), *outputs)
    plan = json.loads(Path("plan.json").read_text())
    loop = next(step["loop"] for step in plan["steps"] if "loop" in step)
    assert plan["memories"][0]["size"] == arena()
    for ring in loop["rings"]:
        assert len(ring["offsets"]) == loop["stages"][ring["stage"]]["rows"]
        assert max(ring["offsets"]) + ring["row_size"] <= arena()

    rows = list(csv.DictReader(Path("rows.csv").read_text().splitlines()))
    owners = np.zeros((max(int(row["upper"]) for row in rows), arena()), np.uint8)
    for row in (row for row in rows if ", row " in row["id"]):
        lower, upper, offset, size = (int(row[key]) for key in ("lower", "upper", "offset", "size"))
        owners[lower:upper, offset : offset + size] += 1
    assert owners.max() == 1
    assert Path("rows.svg").read_text().count("<rect") > 100
    assert ", row 7" in Path("rows.html").read_text()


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
