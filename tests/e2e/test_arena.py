"""The whole arena: against TFLite Micro's Python wheel, and as the user meets it."""

import json
import re
from pathlib import Path

import pytest

import micro
import snugfit as package
from command import EXAMPLE_GRAPH, EXAMPLE_MODEL, NO, attempt, macro, refusal, snugfit, write
from every_operator import CASES, model_of, random_mixtures
from offline_plan import unpack
from operators import INT8
from random_cnns import Cnn, random_cnn
from tflite_builder import Model
from tile_proof import OPERATOR_NAMES, QUICKLY, names_in

M4 = "--cpu=cortex-m4"
# The wheel records its allocations and can decompress, so some of its structures are larger.
RECORDER_BYTES = 240
LARGER = {"CONCATENATION": 48, "FULLY_CONNECTED": 32, "IF": 96, "WHILE": 96, "VAR_HANDLE": 32}
LARGER |= dict.fromkeys(["CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV"], 16)


def summary_of(*arguments):
    return json.loads(attempt(*arguments, "--json").stdout)


def words(*arguments, **settings):
    return " ".join(snugfit(*arguments, **settings).stdout.split())


def allowance_for(model):
    root = unpack(model)
    codes = [max(code.builtinCode, code.deprecatedBuiltinCode) for code in root.operatorCodes]
    operators = [op for graph in root.subgraphs for op in graph.operators or []]
    return sum(LARGER.get(OPERATOR_NAMES[codes[op.opcodeIndex]], 0) for op in operators)


def prove_arena(model, *options):
    arguments = [write("model.tflite", model), "--cpu=x86-64", *options, "-o", "planned.tflite"]
    arena = summary_of("plan", *arguments)["arena"]
    planned = Path("planned.tflite").read_bytes()
    run, allowance = micro.run(planned), allowance_for(planned)
    assert arena["unknown"] is None
    assert arena["head"] == run.head
    assert 0 <= run.tail - RECORDER_BYTES - arena["tail"] <= allowance
    micro.run(planned, arena["total"] + RECORDER_BYTES + allowance, invocations=1)
    with pytest.raises(micro.CannotRun):
        micro.run(planned, arena["total"] + RECORDER_BYTES - 32, invocations=1)
    return planned, run


@pytest.mark.parametrize("case", CASES, ids="-".join)
def test_each_operator_needs_what_the_runtime_needs(case):
    prove_arena(model_of([case], 1))


@pytest.mark.parametrize("seed", range(8))
def test_a_mixture_needs_what_the_runtime_needs(seed):
    prove_arena(list(random_mixtures(seed + 1))[-1])


def test_tiled_models_gather_their_bands_and_keep_their_bits():
    gathering = 0
    for seed in range(10):
        model = random_cnn(seed)
        planned, run = prove_arena(model, *QUICKLY, "--share=overlap")
        assert run.outputs == micro.run(model).outputs
        gathering += "GATHER" in names_in(planned)
    assert gathering > 2


@pytest.mark.parametrize("seed", range(4))
def test_a_plan_for_a_processor_is_safe_without_its_usual_kernels(seed):
    options = [M4, "--share=overlap", "--overwrite-inputs", "-o", "planned.tflite"]
    snugfit("plan", write("model.tflite", random_cnn(seed)), *options)
    snugfit("check", "planned.tflite", "--kernels=reference")


def test_the_capacity_is_compared_with_the_whole_arena_to_the_byte():
    total = summary_of("plan", EXAMPLE_MODEL, M4)["total"]
    assert words("plan", EXAMPLE_MODEL, M4, "--capacity", total).startswith("Fits:")
    missed = words("plan", EXAMPLE_MODEL, M4, "--capacity", total, "--reserve=1", expect=NO)
    assert missed.startswith("Does not fit:")


def test_the_text_the_header_the_check_and_python_agree():
    text = words("plan", EXAMPLE_MODEL, M4, "--tile", "-o", "arena.h", "-o", "planned.tflite")
    total = macro("arena.h", "ARENA_BYTES")
    assert f"an arena of {total:,} bytes" in text
    assert summary_of("check", "planned.tflite", M4)["total"] == total
    assert package.plan(EXAMPLE_MODEL, cpu="cortex-m4", tile=True).arena.total == total
    assert package.plan(EXAMPLE_MODEL).arena is None


def test_each_figure_on_the_first_screen_is_what_its_command_gives():
    screen = snugfit("plan", EXAMPLE_MODEL).stdout
    common = re.findall(r"(cortex-\w+|esp\w+|rv32) +([\d,]+)", screen)
    assert len(common) == 6
    assert not re.search("^.iB", snugfit("plan", EXAMPLE_MODEL, M4).stdout, re.MULTILINE)
    snugfit("plan", EXAMPLE_MODEL, "-o", "planned.tflite")
    for cpu, figure in common:
        assert f"{summary_of('check', 'planned.tflite', '--cpu', cpu)['total']:,}" == figure
    command = re.search(r"snugfit (plan MODEL .*)", screen)[1].replace("MODEL", str(EXAMPLE_MODEL))
    ways = re.findall(r"^  (planned|overlapped|tiled) +([\d,]+)  (.{22})", screen, re.MULTILINE)
    assert len(ways) == 3
    for _, figure, options in ways:
        assert f"{summary_of(*command.split(), *options.split())['total']:,}" == figure
    assert re.search(f"as it is +{summary_of('check', EXAMPLE_MODEL, M4)['total']:,}", screen)


def test_the_table_cuts_a_long_search_for_tiles_short_and_says_so():
    cnn = Cnn(0)
    x = cnn.conv_2d(cnn.source((1, 128, 128, 1), INT8), 8, (3, 3), (2, 2))
    for depth, stride in [(16, 1), (32, 2), (32, 1), (64, 2), (64, 1), (128, 2), *[(128, 1)] * 8]:
        x = cnn.conv_2d(cnn.depthwise_2d(x, (3, 3), (stride, stride)), depth)
    model, limits = write("model.tflite", cnn.finish(x)), [M4, "--share=overlap"]
    row = re.search(r"tiled +([\d,]+) .* or less;", snugfit("plan", model, *limits).stdout)
    assert summary_of("plan", model, *limits, "--tile")["total"] <= int(row[1].replace(",", ""))


def test_an_unknown_operator_is_named_and_nothing_is_said_to_fit():
    model = Model()
    x = model.main.input(model.main.tensor((1, 64)))
    model.main.output(model.main.apply("MyKernel", [x], model.main.like(x)))
    arguments = ["plan", write("model.tflite", model.to_bytes()), M4, "--capacity=1MiB"]
    text = words(*arguments, "-o", "arena.h")
    assert text.startswith("May fit:")
    assert "What MyKernel takes of the arena is not known" in text
    assert summary_of(*arguments)["fits"] is None
    assert "ARENA_BYTES" not in Path("arena.h").read_text()


def test_a_reserve_does_not_cover_the_peak_while_the_runtime_sets_up():
    model = Model()
    x = model.main.input(model.main.tensor((1, 4)))
    for _ in range(30):
        x = model.main.apply("RELU", [x], model.main.like(x))
    model.main.output(x)
    path = write("model.tflite", model.to_bytes())
    arena = summary_of("plan", path, M4)["arena"]
    assert arena["total"] == arena["setup"] > arena["head"] + arena["tail"]
    limits = ["--capacity", arena["total"] - 1, "--reserve", arena["tail"]]
    assert words("plan", path, *limits).startswith("Tensors fit")
    prove_arena(model.to_bytes())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([EXAMPLE_MODEL, "--cpu=cortex-m44"], "the known ones are cortex-m0plus"),
        ([EXAMPLE_MODEL, "--cpu=any"], "there is no processor"),
        ([EXAMPLE_MODEL, M4, "--kernels=cmsis-nn-mve"], "not known on cortex-m4"),
        ([EXAMPLE_MODEL, M4, "--recompute"], "takes no processor"),
        ([EXAMPLE_GRAPH, M4], "only for a .tflite"),
    ],
)
def test_a_processor_that_cannot_be_is_refused(arguments, cause):
    assert cause in refusal("plan", *arguments)
