"""Families of kernels: what each allows, and how a model records the one it was planned for."""

import random
import re

import numpy as np
import pytest

import micro
from command import DONE, EXAMPLE_MODEL, attempt, fault, macro, refusal, snugfit, write
from facts import facts_of, graph_of
from offline_plan import offsets_in, unpack, with_offsets
from operators import FLOAT, INT8, SCALES, Maker
from proof import planned, prove_generated
from random_networks import random_network
from tflite_builder import Model, fill, options, pack, schema

EXAMPLE = EXAMPLE_MODEL.read_bytes()
RECORD = b"SnugfitKernels"
TRAILING = ["--share=overlap", "--kernels=reference", "--overwrite-inputs"]
VARIANTS = ["cmsis-nn-plain", "cmsis-nn-dsp", "cmsis-nn-mve"]
FAMILIES = ["reference", "cmsis-nn", *VARIANTS]


def recorded(model: bytes) -> list[str]:
    root = unpack(model)
    records = [root.buffers[entry.buffer].data for entry in root.metadata if entry.name == RECORD]
    return [name for record in records if (name := bytes(record).rstrip(b"\0").decode())]


def convolution(taps):
    model = Model()
    graph, maker = model.main, Maker(model.main, random.Random(0))
    x = graph.input(graph.tensor((1, 12, 12, 8), INT8, SCALES[INT8]))
    weights = maker.weights(x, (8, taps, taps, 8), 8 * taps * taps)
    settings = options("Conv2D", strideW=1, strideH=1)
    graph.output(*maker.weighted("CONV_2D", x, weights, x.shape, settings))
    return model.to_bytes()


def need(model: bytes, *arguments) -> int:
    planned(model, "-o", "arena.h", *arguments)
    return macro("arena.h", "TENSOR_BYTES")


def test_an_unknown_family_is_refused_with_the_known_ones():
    write("once.tflite", planned(EXAMPLE))
    for command in ["plan", "check"]:
        message = refusal(command, "once.tflite", "--kernels=xtensa")
        assert all(name in message for name in ["xtensa", *FAMILIES])


def test_a_pointwise_convolution_trails_only_where_channels_are_the_inner_loop():
    model = convolution(1)
    apart = need(model)
    trails = {name: need(model, *TRAILING[::2], f"--kernels={name}") < apart for name in FAMILIES}
    assert [name for name in FAMILIES if trails[name]] == ["reference", "cmsis-nn-mve"]


def test_a_family_has_room_for_the_scratch_of_all_its_variants():
    model = convolution(3)
    each = [need(model, f"--kernels={name}") for name in VARIANTS]
    assert need(model) == need(model, "--kernels=reference") < min(each)
    assert need(model, "--kernels=cmsis-nn") == max(each)


def test_check_enforces_the_family():
    write("overlapped.tflite", planned(convolution(1), *TRAILING))
    assert "reference" in snugfit("check", "overlapped.tflite").stdout
    assert "cmsis-nn" in fault("overlapped.tflite", "--kernels=cmsis-nn")
    unrecorded = with_offsets(convolution(1), offsets_in(planned(convolution(1), *TRAILING)))
    assert "both need bytes" in fault(write("unrecorded.tflite", unrecorded))


@pytest.mark.parametrize("seed", range(10))
def test_a_plan_passes_for_every_variant_that_it_claims(seed):
    model = random_network(seed).to_bytes()
    for arguments, claimed in [
        ([], FAMILIES),
        (["--share=overlap", "--kernels=cmsis-nn"], VARIANTS),
    ]:
        planned(model, *arguments)
        for name in claimed:
            assert snugfit("check", "planned.tflite", f"--kernels={name}").stdout


def test_replanning_replaces_the_record_and_the_file_grows_once():
    model = planned(EXAMPLE)
    assert recorded(model) == []
    sizes = set()
    for name in [*FAMILIES, None, "reference", None]:
        model = planned(model, *(["--share=overlap", f"--kernels={name}"] if name else []))
        assert recorded(model) == ([name] if name else [])
        assert snugfit("check", "planned.tflite").stdout
        sizes.add(len(model))
    assert len(sizes) == 1
    assert micro.run(model).outputs == micro.run(EXAMPLE).outputs


def with_record(model: bytes, text: bytes) -> bytes:
    root = unpack(model)
    root.metadata.append(fill(schema.MetadataT(), name=RECORD, buffer=len(root.buffers)))
    root.buffers.append(fill(schema.BufferT(), data=np.frombuffer(text, "u1")))
    return pack(root)


def test_a_record_that_cannot_be_patched_is_dropped():
    short = with_record(planned(EXAMPLE), b"cmsis-nn")
    twice = with_record(planned(EXAMPLE, *TRAILING), b"cmsis-nn".ljust(32, b"\0"))
    for model in [short, twice]:
        assert recorded(planned(model)) == []
        assert recorded(planned(model, "--kernels=cmsis-nn-plain")) == ["cmsis-nn-plain"]


def test_a_record_of_an_unknown_family_fails_the_check_but_not_planning():
    later = with_record(planned(EXAMPLE), b"esp\x1b-nn")
    assert "'esp?-nn'" in refusal("check", write("later.tflite", later))
    assert recorded(planned(later)) == []


def stated_for(build, dtype=FLOAT):
    model = Model()
    graph = model.main
    graph.output(build(graph, graph.input(graph.tensor((1, 8, 4, 4), dtype))))
    converted = graph_of(model.to_bytes())
    return facts_of(converted, converted["ops"][-1])


def sliced(graph, x, starts, shape=(1, 4, 4, 4)):
    return graph.apply(
        "SLICE", [x, starts, graph.constant([1, 4, 4, 4], "int32")], graph.like(x, shape)
    )


def pooled(graph, x, shape=(1, 4, 2, 4), kind="Pool2D"):
    settings = options(kind, strideW=2, strideH=2)
    settings.filterWidth = settings.filterHeight = 2
    return graph.apply("MAX_POOL_2D", [x], graph.like(x, shape), settings)


def test_only_what_is_understood_is_shared():
    def start(graph):
        return graph.constant([0, 1, 0, 0], "int32")

    def by_itself(graph, x):
        settings = options("Conv2D", strideW=1, strideH=1)
        return graph.apply("CONV_2D", [x, x], graph.like(x, (1, 8, 4, 1)), settings)

    assert stated_for(lambda graph, x: sliced(graph, x, start(graph)))
    assert stated_for(pooled)
    for build in [
        lambda graph, x: graph.apply("Unheard", [x], graph.like(x)),
        lambda graph, x: sliced(graph, x, graph.input(graph.tensor((4,), "int32"))),
        lambda graph, x: sliced(graph, x, start(graph), shape=(1, 3, 4, 4)),
        lambda graph, x: pooled(graph, x, shape=(1, 5, 2, 4)),
        lambda graph, x: pooled(graph, x, kind="Conv2D"),
        by_itself,
    ]:
        assert not stated_for(build)
    assert not stated_for(lambda graph, x: graph.apply("NEG", [x], graph.like(x)), "int4")


def test_a_part_whose_padding_the_next_part_would_fill_is_no_view():
    """As one, the concatenation would write into the live tensor that the part is a slice of."""
    model = Model()
    graph = model.main
    x, tail = graph.input(graph.tensor((40,))), graph.input(graph.tensor((1,)))
    limits = [graph.constant([value], "int32") for value in (0, 37)]
    head = graph.apply("SLICE", [x, *limits], graph.tensor((37,)))
    settings = options("Concatenation")
    graph.output(x, graph.apply("CONCATENATION", [head, tail], graph.tensor((38,)), settings))
    converted = graph_of(model.to_bytes())
    assert [fact.kind for fact in facts_of(converted, converted["ops"][1])] == ["overwrite"]
    prove_generated(model)


EXTREMES = [0, -1, -2, 1, 2, 5, 2**15, 2**16 + 1, 2**31 - 1, -(2**31)]
OPTION_NAMES = "stride|dilation|filter|Multiplier|axis|Mask|Count|^num"


def distort(model, chance):
    """Puts an extreme number into one shape, option or list of constants."""
    tensors, op = model.main.table.tensors, chance.choice(model.main.table.operators)
    tensor = tensors[chance.choice([t for t in op.inputs + op.outputs if t >= 0])]
    numbers = [name for name in vars(op.builtinOptions or op) if re.search(OPTION_NAMES, name)]
    if numbers and chance.random() < 0.4:
        setattr(op.builtinOptions, chance.choice(numbers), chance.choice(EXTREMES))
    elif tensor.buffer and tensor.type == schema.TensorType.INT32:
        values = np.frombuffer(model.root.buffers[tensor.buffer].data, "int32").copy()
        values[chance.randrange(len(values))] = chance.choice(EXTREMES)
        tensor.buffer = model.buffer(values.tobytes())
    else:
        axis = chance.randint(0, len(tensor.shape))
        tensor.shape[axis : axis + 1] = chance.choice([[], *([size] for size in EXTREMES)])


@pytest.mark.parametrize("seed", range(60))
def test_extreme_settings_are_planned_or_refused(seed):
    model, chance = random_network(seed), random.Random(seed)
    for _ in range(3):
        distort(model, chance)
        write("model.tflite", model.to_bytes())
        result = attempt(
            "plan", "model.tflite", "--share=overlap", "--kernels=cmsis-nn", "--effort=0"
        )
        assert result.returncode == DONE or re.search("too large|negative dim", result.stderr)
