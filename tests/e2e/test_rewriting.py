"""A planned model is the original plus its plan."""

import zipfile
from pathlib import Path

import flatbuffers
import numpy as np
import pytest

import layers
from command import EXAMPLE_MODEL, by_name, read_json, refusal, snugfit, write
from offline_plan import offsets_in, plain, plan_entries, unpack, with_offsets
from proof import planned
from random_models import random_model
from tflite_builder import Model, fill, pack, schema

EXAMPLE = EXAMPLE_MODEL.read_bytes()


def decorated_model() -> bytes:
    model = random_model(3, with_calls=True)
    model.metadata("min_runtime_version", b"2.14.0")
    model.metadata("OfflineMemoryAllocationNotes", b"only the name is alike")
    ends = [fill(schema.TensorMapT(), name="x", tensorIndex=0)]
    signature = fill(schema.SignatureDefT(), signatureKey="serve", inputs=ends, outputs=ends)
    fill(model.root, description="made for a test", metadataBuffer=[1], signatureDefs=[signature])
    model.main.table.tensors[0].shapeSignature = [-1, 4]
    return model.to_bytes()


def without_plan(model: bytes):
    root = unpack(model)
    (entry,) = plan_entries(root)
    assert entry.buffer == len(root.buffers) - 1
    root.metadata.remove(entry)
    root.buffers.pop()
    return root


@pytest.mark.parametrize("model", [EXAMPLE, decorated_model()], ids=["example", "decorated"])
def test_every_other_field_survives(model):
    assert plain(without_plan(planned(model))) == plain(unpack(model))


def data_positions(model: bytes) -> list[int]:
    root, start = schema.Model.GetRootAs(model), np.frombuffer(model, "u1").ctypes.data
    buffers = map(root.Buffers, range(root.BuffersLength()))
    return [buffer.DataAsNumpy().ctypes.data - start for buffer in buffers if buffer.DataLength()]


def test_weights_keep_their_alignment_and_the_plan_is_aligned():
    *weights, plan = data_positions(planned(EXAMPLE))
    assert [at % 64 for at in weights] == [at % 64 for at in data_positions(EXAMPLE)]
    assert plan % 16 == 0


def test_the_offsets_are_those_of_the_plan_file_and_constants_have_none():
    offsets = offsets_in(planned(EXAMPLE, "-o", "plan.json"))
    buffers = by_name(read_json("plan.json"))
    for tensor, offset in zip(unpack(EXAMPLE).subgraphs[0].tensors, offsets, strict=True):
        assert offset == (-1 if tensor.buffer else buffers[tensor.name.decode()]["offset"])


def model_with_outside_data(weights: bytes, settings: bytes) -> bytes:
    start = 4096
    model = Model()
    graph = model.main
    model.root.buffers.append(fill(schema.BufferT(), offset=start, size=len(weights)))
    x, table = layers.vector_input(graph, 4), graph.tensor((len(weights),), "uint8", buffer=1)
    graph.output(graph.apply("Lookup", [x, table], graph.like(x)))
    fill(
        graph.table.operators[0],
        largeCustomOptionsOffset=start + len(weights),
        largeCustomOptionsSize=len(settings),
    )
    return model.to_bytes().ljust(start, b"\0") + weights + settings


def test_data_outside_the_flatbuffer_is_still_found():
    weights, settings = bytes(range(200)), b"custom settings"
    once = planned(model_with_outside_data(weights, settings), "--algorithm=no-reuse")
    result = planned(once, "--algorithm=no-reuse", "--keep-inputs")
    root = unpack(result)
    buffer, op = root.buffers[1], root.subgraphs[0].operators[0]
    assert result[buffer.offset :][: buffer.size] == weights
    assert buffer.offset % 64 == 0
    assert result[op.largeCustomOptionsOffset :][: op.largeCustomOptionsSize] == settings
    assert offsets_in(result)[1] == -1


def test_missing_data_outside_the_flatbuffer_is_refused():
    cut = model_with_outside_data(bytes(200), b"custom settings")[:-1]
    assert "truncated" in refusal("plan", write("cut.tflite", cut))


def test_an_unknown_operator_is_named_in_the_summary():
    model = write("custom.tflite", model_with_outside_data(bytes(8), b"x"))
    assert "Lookup is unknown" in snugfit("plan", model).stdout


def test_replanning_changes_nothing_and_never_grows_the_file():
    once = planned(EXAMPLE)
    assert planned(once) == once
    loose = planned(once, "--algorithm=no-reuse")
    assert len(loose) == len(once)
    assert loose != once
    assert planned(loose, "--overwrite-inputs") == planned(EXAMPLE, "--overwrite-inputs")


def test_a_model_may_be_planned_onto_itself():
    snugfit("plan", write("own.tflite", EXAMPLE), "-o", "own.tflite")
    assert Path("own.tflite").read_bytes() == planned(EXAMPLE)


def test_a_plan_whose_bytes_other_metadata_shares_is_not_patched():
    root = unpack(planned(EXAMPLE, "--algorithm=no-reuse"))
    shared = root.metadata[0].buffer
    root.metadata.append(fill(schema.MetadataT(), name="backup", buffer=shared))
    result = planned(pack(root), "--overwrite-inputs")
    assert plain(unpack(result).buffers[shared]) == plain(root.buffers[shared])
    assert offsets_in(result) == offsets_in(planned(EXAMPLE, "--overwrite-inputs"))


def test_a_model_compiled_by_vela_stays_byte_for_byte():
    model = Model()
    graph = model.main
    x, y = graph.input(graph.tensor((1, 640), "int8")), graph.tensor((1, 32), "int8")
    commands, flash = graph.constant(range(64), "uint8"), graph.constant(range(96), "uint8")
    scratch, fast_scratch = graph.tensor((2048,), "uint8"), graph.tensor((2048,), "uint8")
    graph.output(graph.apply("ethos-u", [commands, flash, scratch, fast_scratch, x], y))
    compiled = with_offsets(model.to_bytes(), [1024, 1024, -1, -1, 0, 0])
    assert planned(compiled) == compiled
    summary = snugfit("plan", "model.tflite").stdout
    assert "Vela" in summary
    assert "2,128 bytes" in summary  # With an address and a size for each operand.
    snugfit("check", "model.tflite")
    assert "cannot be changed" in refusal("plan", "model.tflite", "--keep-inputs")


def with_root_field(slot: int) -> bytes:
    """A model as a later schema might write it."""
    root = unpack(EXAMPLE)
    builder = flatbuffers.Builder()
    vectors = {}
    for field, tables in [(1, root.operatorCodes), (2, root.subgraphs), (4, root.buffers)]:
        packed = [table.Pack(builder) for table in tables]
        builder.StartVector(4, len(packed), 4)
        for table in reversed(packed):
            builder.PrependUOffsetTRelative(table)
        vectors[field] = builder.EndVector()
    vectors[slot] = builder.CreateString("from the future")
    builder.StartObject(max(vectors) + 1)
    builder.PrependUint32Slot(0, root.version, 0)
    for field, vector in vectors.items():
        builder.PrependUOffsetTRelativeSlot(field, vector, 0)
    builder.Finish(builder.EndObject(), b"TFL3")
    return bytes(builder.Output())


def test_an_unknown_root_field_is_refused_rather_than_lost():
    assert unpack(planned(with_root_field(3))).description == b"from the future"
    later = write("later.tflite", with_root_field(12))
    assert "would be lost" in refusal("plan", later, "-o", "out.tflite")
    assert not Path("out.tflite").exists()
    snugfit("plan", later, "-o", "arena.h")


def test_an_archive_at_the_end_of_the_model_still_opens():
    """Converters append label files as a zip archive."""
    with zipfile.ZipFile(write("labelled.tflite", EXAMPLE), "a") as archive:
        archive.writestr("labels.txt", "cat\ndog\n")
    snugfit("plan", "labelled.tflite", "-o", "out.tflite")
    with zipfile.ZipFile("out.tflite") as archive:
        assert archive.read("labels.txt") == b"cat\ndog\n"
