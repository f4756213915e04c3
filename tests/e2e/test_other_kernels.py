"""ESP-NN, other vendors' kernels, compressed operands and the NPU's scratch."""

import json
import re
import struct
import subprocess
from pathlib import Path

import flatbuffers
import numpy as np
import pytest

from command import EXAMPLE_MODEL, macro, plan_of, refusal, snugfit, write
from facts import facts_of, graph_of
from layers import dense, vector_input
from offline_plan import unpack
from operators import INT8, INT16
from proof import planned
from random_cnns import SAME, VALID, Cnn, hourglass
from tflite_builder import Model
from tile_proof import operators_of, tiled

PRINT_SCRATCH = """
#define MODEL_WITH_BUFFERS
#include "arena.h"
#include <stdio.h>
int main(void)
{
    for (size_t i = 0; i < MODEL_SCRATCH_COUNT; i++)
        printf("%ld %zu %zu\\n", model_scratch[i].op, model_scratch[i].offset,
               model_scratch[i].size);
    return 0;
}
"""


def compiled(*macros):
    command = ["cc", "-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-o", "main"]
    defined = [f"-D{name}" for name in macros]
    return subprocess.run([*command, *defined, write("main.c", PRINT_SCRATCH)], capture_output=True)


def scratch_in_header(*macros):
    assert compiled(*macros).returncode == 0
    printed = subprocess.run(["./main"], check=True, capture_output=True, text=True).stdout
    return [tuple(map(int, line.split())) for line in printed.splitlines()]


def scratch_sizes(model: bytes, family):
    planned(model, "--kernels", family, "-o", "arena.h")
    return [int(size) for size in re.findall(r"\{\d+, \d+u, (\d+)u\}", Path("arena.h").read_text())]


@pytest.mark.parametrize(
    ("layer", "on_s3", "on_p4"),
    [
        (lambda c: c.conv_2d(c.source((1, 7, 49, 8), INT8), 8, (3, 3), (2, 2), VALID), 5216, 1216),
        (lambda c: c.conv_2d(c.source((1, 160, 3, 24), INT8), 64, (3, 3)), 72992, 504),
        (lambda c: c.conv_2d(c.source((1, 96, 49, 5), INT8), 1, (1, 1), (3, 3)), 24580, 75316),
        (lambda c: c.depthwise_2d(c.source((1, 96, 1, 4), INT8), (1, 1)), 2432, 0),
        (
            lambda c: c.depthwise_2d(
                c.source((1, 7, 10, 4), INT8), (3, 3), (1, 1), VALID, multiplier=4
            ),
            880,
            0,
        ),
    ],
)
def test_scratch_is_what_esp_nn_asks_for(layer, on_s3, on_p4):
    """The figures are those of the library's own functions."""
    cnn = Cnn(0)
    model = cnn.finish(layer(cnn))
    for family, asked in [("esp-nn-s3", on_s3), ("esp-nn-p4", on_p4), ("esp-nn-generic", 0)]:
        assert sum(scratch_sizes(model, family)) == -(-asked // 16) * 16


@pytest.mark.parametrize("dtype", [INT8, INT16])
def test_a_pad_shares_only_for_a_named_family(dtype):
    """Xtensa's fills its output before it copies."""
    cnn = Cnn(0)
    x = cnn.source((1, 8, 8, 16), dtype)
    margins = cnn.numbers([[0, 0], [1, 1], [0, 0], [0, 0]])
    cnn.graph.output(cnn.apply("PAD", [x, margins], (1, 10, 8, 16)))
    for family, kinds in [(None, []), ("reference", ["view"])]:
        graph = graph_of(cnn.model.to_bytes(), family)
        assert [fact.kind for fact in facts_of(graph, graph["ops"][0])] == kinds


def test_overlap_with_no_family_is_sound_for_every_family():
    planned(EXAMPLE_MODEL.read_bytes(), "--share=overlap")
    for family in ["reference", "cmsis-nn", "esp-nn"]:
        snugfit("check", "planned.tflite", "--kernels", family)


def test_a_softmax_keeps_its_rows_unless_esp_nn_is_ruled_out():
    def heights(*arguments):
        root = unpack(tiled(model, *arguments).model)
        softmaxes = [op for name, op in operators_of(root) if name == "SOFTMAX"]
        return {root.subgraphs[0].tensors[op.inputs[0]].shape[1] for op in softmaxes}

    model = hourglass(INT8, lambda cnn, x: cnn.squashing("SOFTMAX", x)[0])
    assert heights() == heights("--kernels=esp-nn") == {45}
    assert min(heights("--kernels=cmsis-nn")) < 24


def compression_metadata(tensor: int) -> bytes:
    def table(builder, slot, offset):
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(offset)
        vector = builder.EndVector()
        builder.StartObject(slot + 1)
        builder.PrependUOffsetTRelativeSlot(slot, vector, 0)
        return builder.EndObject()

    builder = flatbuffers.Builder()
    builder.StartObject(3)
    builder.PrependInt32Slot(0, tensor, 0)
    builder.Finish(table(builder, 1, table(builder, 0, builder.EndObject())))
    return bytes(builder.Output())


def test_a_compressed_operand_is_unpacked_into_scratch():
    model = Model()
    model.main.output(dense(model.main, vector_input(model.main, 64), 32))
    model.metadata("COMPRESSION_METADATA", compression_metadata(1))
    assert scratch_sizes(model.to_bytes(), "reference") == [64 * 32 * 4]
    model.metadata("COMPRESSION_METADATA", compression_metadata(7))
    assert "tensor 7" in refusal("plan", write("model.tflite", model.to_bytes()))


def test_decoded_weights_do_not_push_the_tensors_up():
    """With other memory for them, the arena ends where the last of the other tensors does."""
    model = Model()
    graph = model.main
    x = vector_input(graph, 64)
    for _ in range(3):
        packed = [graph.constant(np.zeros(size), "uint8") for size in (2048, 44)]
        weights = graph.apply("TFLM_DECODE", packed, graph.tensor((64, 64)))
        x = graph.apply("FULLY_CONNECTED", [x, weights, None], graph.like(x))
        x = graph.apply("TANH", [x], graph.like(x))
    graph.output(x)
    source = write("model.tflite", model.to_bytes())
    said = json.loads(snugfit("plan", source, "--json", "--overwrite-inputs").stdout)
    assert said["caveat"] is None
    buffers = plan_of(source, "--overwrite-inputs")["buffers"]
    assert not said["has_offsets"] or all(b["offset"] <= 256 for b in buffers if b["size"] == 256)


def test_the_npu_asks_for_an_address_and_a_size_for_each_operand():
    model = Model()
    graph = model.main
    x, commands = vector_input(graph, 64), graph.constant(np.zeros(16), "uint8")
    graph.output(
        graph.apply("ethos-u", [commands, commands, x], graph.like(x), struct.pack("i", 1))
    )
    said = json.loads(snugfit("plan", write("model.tflite", model.to_bytes()), "--json").stdout)
    assert said["needed"] == 2 * 256 + 4 * 8 + 4 * 4


@pytest.mark.parametrize(
    ("family", "right", "wrong"),
    [
        ("reference", [[], ["__arm__"]], [["CMSIS_NN"], ["ESP_PLATFORM"], ["XTENSA"]]),
        ("cmsis-nn", [["CMSIS_NN"], ["__ARM_FEATURE_MVE"]], [["ESP_NN"], ["CEVA"]]),
        ("cmsis-nn-dsp", [["__ARM_FEATURE_DSP"]], [["__ARM_FEATURE_DSP", "__ARM_FEATURE_MVE"]]),
        ("cmsis-nn-plain", [["CMSIS_NN"]], [["__ARM_FEATURE_DSP"]]),
        (
            "esp-nn-s3",
            [["CONFIG_IDF_TARGET", "CONFIG_IDF_TARGET_ESP32S3"]],
            [["CONFIG_IDF_TARGET"]],
        ),
    ],
)
def test_the_header_stops_a_build_with_other_kernels(family, right, wrong):
    def stops(macros):
        """Only the header is preprocessed, since the host's own would believe these macros."""
        defined = [f"-D{name}" for name in macros]
        done = subprocess.run(["cc", "-E", *defined, "arena.h"], capture_output=True, text=True)
        return f"for the {family} kernels" in done.stderr

    planned(EXAMPLE_MODEL.read_bytes(), "--kernels", family, "-o", "arena.h")
    assert not any(stops(macros) for macros in right)
    assert all(stops(macros) and not stops([*macros, "MODEL_TRUST_KERNELS"]) for macros in wrong)
    planned(EXAMPLE_MODEL.read_bytes(), "-o", "arena.h")
    assert "#error" not in Path("arena.h").read_text()


@pytest.mark.parametrize("padding", [SAME, VALID])
def test_the_header_puts_each_builds_scratch_where_nothing_lives(padding):
    cnn = Cnn(1)
    x = cnn.conv_2d(cnn.source((1, 20, 20, 3), INT8), 16, (3, 3), padding=padding)
    model = write("model.tflite", cnn.finish(cnn.conv_2d(cnn.depthwise_2d(x, (5, 5)), 8, (3, 3))))
    plan = plan_of(model, "--kernels=cmsis-nn", "-o", "arena.h")
    tables = [scratch_in_header(*m) for m in [[], ["__ARM_FEATURE_DSP"], ["__ARM_FEATURE_MVE"]]]
    assert len(set(map(tuple, tables))) == 3
    for op, offset, size in (entry for table in tables for entry in table):
        assert offset + size <= macro("arena.h", "TENSOR_BYTES")
        live = [b for b in plan["buffers"] if b["lower"] <= op < b["upper"]]
        assert all(offset + size <= b["offset"] or b["offset"] + b["size"] <= offset for b in live)
