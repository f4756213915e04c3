"""`--tile` as its user meets it: the file, the summary, the limits and bad input."""

import json
import math
import re
from pathlib import Path

import pytest

import layers
from command import (
    EXAMPLE_CSV,
    EXAMPLE_GRAPH,
    EXAMPLE_MODEL,
    NO,
    arena_of,
    attempt,
    macro,
    plan_of,
    read_json,
    refusal,
    snugfit,
    write,
)
from offline_plan import NAME, plain, unpack
from operators import FLOAT, INT8
from proof import planned
from random_cnns import DEPTH, Cnn, hourglass, random_cnn
from tile_proof import QUICKLY, in_style, names_in, operators_of, prove_tiled, tiled

MODEL = hourglass()
CONVOLUTIONS = ["CONV_2D", "DEPTHWISE_CONV_2D"]


def interface_of(model: bytes):
    """What an application sees, free of the indices of tensors and buffers."""
    root = unpack(model)
    main = root.subgraphs[0]

    def tensor(index):
        return plain(main.tensors[index]) | {"buffer": None}

    return {
        "description": root.description,
        "ends": [[tensor(index) for index in ends] for ends in (main.inputs, main.outputs)],
        "signatures": [
            (entry.signatureKey, [(end.name, tensor(end.tensorIndex)) for end in ends])
            for entry in root.signatureDefs
            for ends in (entry.inputs, entry.outputs)
        ],
        "metadata": {
            entry.name: plain(root.buffers[entry.buffer].data)
            for entry in root.metadata
            if entry.name != NAME and not entry.name.startswith(b"Snugfit")
        },
    }


def convolutions_of(model: bytes):
    """The weights and the output of each."""
    root = unpack(model)
    tensors = root.subgraphs[0].tensors
    return [
        (name, tensors[op.inputs[1]], tensors[op.outputs[0]])
        for name, op in operators_of(root)
        if name in CONVOLUTIONS
    ]


def work_of(model: bytes) -> int:
    """Multiply-accumulates, with those in the padding."""
    return sum(
        math.prod(weights.shape.tolist()) * math.prod(output.shape[:DEPTH].tolist())
        for _, weights, output in convolutions_of(model)
    )


def tensor_bytes():
    return macro("arena.h", "TENSOR_BYTES")


def test_inputs_outputs_signatures_and_metadata_survive():
    cnn = Cnn(0)
    x, shift = cnn.source((1, 45, 39, 2), INT8), cnn.source((1, 45, 1, 1), INT8)
    wide = cnn.depthwise_2d(cnn.combined("ADD", cnn.conv_2d(x, 24), shift), (3, 3))
    narrow = cnn.conv_2d(wide, 2)
    model = cnn.finish(cnn.conv_2d(narrow, 1, (3, 3), (2, 2)), narrow)
    tiling, _, _ = prove_tiled(model)
    assert tiling.paragraph
    assert interface_of(tiling.model) == interface_of(model)


@pytest.mark.parametrize("style", ["kept, padded", "recomputed, spare rows", "tiles"])
def test_tiles_share_their_weights(style):
    result = tiled(MODEL, *in_style(style)).model
    copies, originals = convolutions_of(result), convolutions_of(MODEL)
    assert len(copies) >= 2 * len(originals)
    assert len({weights.buffer for _, weights, _ in copies}) == len(originals)
    for _, weights, _ in originals:
        assert result.count(unpack(MODEL).buffers[weights.buffer].data.tobytes()) == 1


@pytest.mark.parametrize("stride", [1, 2])
def test_no_band_sends_a_strided_filter_of_one_row_to_the_routine_that_helium_gets_wrong(stride):
    cnn = Cnn(0)
    wide = cnn.conv_2d(cnn.source((1, 4, 400, 1), INT8), 32)
    model = cnn.finish(cnn.conv_2d(wide, 1, (1, 5), (1, stride)))
    tiling, _, _ = prove_tiled(model)
    assert tiling.paragraph
    rows = {y.shape[1] for _, weights, y in convolutions_of(tiling.model) if weights.shape[2] == 5}
    assert (1 in rows) == (stride == 1)


def test_the_summary_gives_what_the_files_show():
    untiled = arena_of(plan_of(write("model.tflite", MODEL)))
    tiling = tiled(MODEL, *in_style("recomputed, padded"))
    assert tiling.figure("down from #") == untiled
    assert tiling.figure("need # bytes") == tensor_bytes()
    assert tiling.figure("there are now #") == len(names_in(tiling.model))
    added = 100 * (work_of(tiling.model) / work_of(MODEL) - 1)
    assert added > 1
    assert added < tiling.figure("Added work: #%") < 2 * added  # Copies and calls count too.
    growth = 100 * (len(tiling.model) / len(MODEL) - 1)
    assert tiling.figure("file grows by #%") == pytest.approx(growth, abs=1)
    to_register = re.search(r"register (.*?)\.", tiling.paragraph)[1].split(", ")
    assert set(to_register) == set(names_in(tiling.model)) - set(names_in(MODEL))


def summary_of(model, *options):
    return json.loads(attempt("plan", write("model.tflite", model), *options, "--json").stdout)


@pytest.mark.parametrize("percent", [1, 3, 10])
def test_the_added_work_is_capped(percent):
    options = ["--cpu=cortex-m4", f"--extra-work={percent}", "-o", "tiled.tflite"]
    tiling = summary_of(MODEL, *QUICKLY, *options)["tiling"]
    assert tiling["tiled_ops"]
    assert tiling["work_after"] <= (1 + percent / 100) * tiling["work_before"]
    assert work_of(Path("tiled.tflite").read_bytes()) <= (1 + percent / 100) * work_of(MODEL)


def test_copies_are_work_and_weigh_more_beside_faster_kernels():
    def added(kernels):
        style = in_style("kept, padded")
        tiling = summary_of(MODEL, *QUICKLY, *style, "--kernels", kernels)["tiling"]
        return tiling["work_after"] / tiling["work_before"]

    assert 1 < added("reference") < added("cmsis-nn-dsp") < added("cmsis-nn-mve")


@pytest.mark.parametrize("seed", range(8))
def test_a_looser_limit_or_no_capacity_is_never_worse(seed):
    model, cpu = random_cnn(seed), ["--cpu=cortex-m4"] * (seed % 2)

    def total(work, size, *options):
        limits = [f"--extra-work={work}", f"--extra-size={size}"]
        return summary_of(model, "--tile", "--effort=1", *cpu, *limits, *options)["total"]

    totals = [total(*limits) for limits in [(2, 0), (5, 0), (5, 50), (20, 50), (200, 1000)]]
    assert totals == sorted(totals, reverse=True)
    for capacity in (totals[-1] - 16, totals[-1], (totals[0] + totals[-1]) // 2):
        fitting = total(200, 1000, "--capacity", capacity)
        assert totals[-1] <= fitting <= max(capacity, totals[-1])


def test_a_cap_on_work_binds_where_halos_must_be_recomputed():
    style = in_style("recomputed, padded")
    free, capped = tiled(MODEL, *style), tiled(MODEL, *style, "--extra-work=5")
    assert work_of(capped.model) <= 1.05 * work_of(MODEL) < work_of(free.model)


def test_the_growth_of_the_file_is_capped():
    free, capped = tiled(MODEL), tiled(MODEL, "--extra-size=0")
    assert len(capped.model) <= len(MODEL) + 4096 < len(free.model)


def test_a_capacity_is_met_with_less_work_than_the_smallest_arena():
    style = in_style("recomputed, padded")
    untiled = arena_of(plan_of(write("model.tflite", MODEL)))
    smallest = tiled(MODEL, *style)
    capacity = (tensor_bytes() + 2 * untiled) // 3
    fitting = tiled(MODEL, *style, "--capacity", capacity)
    assert tensor_bytes() <= capacity
    assert work_of(fitting.model) < work_of(smallest.model)
    assert work_of(tiled(MODEL, "--capacity", capacity).model) == work_of(MODEL)


@pytest.mark.parametrize("capacity", [50000, 56000, 62000, 70000])
def test_a_looser_capacity_is_met_too_where_packing_is_hasty(capacity):
    summary = snugfit("plan", EXAMPLE_MODEL, "--tile", "--effort=0", "--capacity", capacity).stdout
    assert " fit: they need" in summary


def test_a_model_that_fits_is_not_tiled():
    assert names_in(tiled(MODEL, "--capacity=1MiB").model) == names_in(MODEL)


def test_a_capacity_out_of_reach_is_a_misfit():
    source = write("model.tflite", MODEL)
    result = snugfit("plan", source, *QUICKLY, "--capacity=2000", "-o", "tiled.tflite", expect=NO)
    assert "2000" in result.stderr
    assert not Path("tiled.tflite").exists()


def test_a_plain_run_that_does_not_fit_says_what_tiling_would_reach():
    source = write("model.tflite", MODEL)
    capacity = ["--capacity", arena_of(plan_of(source)) - 1]
    advice = " ".join(snugfit("plan", source, *capacity, expect=NO).stdout.split())
    promised = int(re.search(r"With --tile: ([\d,]+) bytes.*that fits", advice)[1].replace(",", ""))
    _, before, after = prove_tiled(MODEL, "--extra-size=10", "--effort=5")
    assert 0.8 * promised < after.arena - before.tail <= promised


def test_a_model_that_gains_nothing_is_only_planned():
    model = layers.around(layers.widen).to_bytes()
    tiling = tiled(model)
    assert "No tiling was found" in tiling.summary
    assert tiling.model == planned(model, "--effort=1")


def test_the_operator_that_holds_the_peak_is_named():
    def mirrored(cnn, x):
        axes = cnn.numbers([1])
        return cnn.apply("REVERSE_V2", [x, axes], x.shape)

    summary = " ".join(tiled(hourglass(FLOAT, mirrored)).summary.split())
    assert re.search(r"REVERSE_V2[^.]*cannot be tiled", summary)


def test_the_graph_the_plan_and_the_model_agree():
    source = write("model.tflite", MODEL)
    snugfit("plan", source, *QUICKLY, "-o", "plan.json", "-o", "tiled.tflite")
    snugfit("convert", source, *QUICKLY, "-o", "graph.json")
    assert len(read_json("graph.json")["ops"]) == len(names_in(Path("tiled.tflite").read_bytes()))
    need = f"need {arena_of(read_json('plan.json')):,} bytes"
    for checked in [
        (source, "plan.json", *QUICKLY),
        ("graph.json", "plan.json"),
        ("tiled.tflite",),
    ]:
        assert need in snugfit("check", *checked).stdout
    assert snugfit("check", source, "plan.json", expect=NO).stderr


def test_tiling_again_keeps_the_bits_and_never_costs_memory():
    prove_tiled(tiled(MODEL).model)


@pytest.mark.parametrize("seed", range(3))
def test_threads_do_not_change_the_file(seed):
    one, many = (tiled(random_cnn(seed), f"--threads={count}") for count in [1, 4])
    assert one.paragraph
    assert one.model == many.model


@pytest.mark.parametrize("source", [EXAMPLE_CSV, EXAMPLE_GRAPH])
def test_an_input_that_does_not_describe_its_operators_is_refused(source):
    message = refusal("plan", source, "--tile")
    assert source.name in message
    assert "tflite" in message.lower()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--tile", "--extra-work=-1"], "--extra-work"),
        (["--tile", "--extra-size=lots"], "--extra-size"),
        (["--tile", "--without=stripes"], "stripes"),
        (["--extra-work=5"], "--tile"),
    ],
)
def test_a_bad_option_is_refused(options, cause):
    assert cause in refusal("plan", write("model.tflite", MODEL), *options)
