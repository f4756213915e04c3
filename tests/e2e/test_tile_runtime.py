"""Tiled models on TFLite Micro and LiteRT: the same bits, in a smaller arena."""

import copy
import os
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from tflite_micro.python.tflite_micro import runtime

import micro
from offline_plan import NAME, unpack
from operators import ALL, FLOAT, INT8
from random_cnns import (
    PASSAGES,
    ROWS,
    SAME,
    VALID,
    Cnn,
    conv_transposed,
    decoded,
    hourglass,
    padded_as_same,
    random_cnn,
    random_mixture,
    random_passage,
    round_any_operator,
)
from tflite_builder import fill, pack, schema
from tile_proof import STYLES, in_style, names_in, operators_of, prove_tiled, tiled

SEEDS = int(os.environ.get("SNUGFIT_SEEDS", 6))  # For each style.
CORPUS = Path(os.environ.get("SNUGFIT_CORPUS", "")).resolve()
CORPUS_MODELS = ["emza_ssd_slim_int8", "mlperf_resnet8_float", "person_detect_int8"]


@pytest.mark.parametrize("style", STYLES)
def test_random_networks(style):
    first, really_tiled = list(STYLES).index(style) * SEEDS, 0
    for seed in range(first, first + SEEDS):
        print("seed", seed)
        named = [] if seed % 2 else ["--kernels=reference"]
        tiling, _, _ = prove_tiled(random_cnn(seed), *in_style(style), *named)
        really_tiled += bool(tiling.paragraph)
    assert really_tiled > SEEDS / 2


@pytest.mark.parametrize("seed", range(0, 7 * SEEDS, 9))
def test_any_operator_at_the_peak(seed):
    prove_tiled(round_any_operator(seed))


@pytest.mark.parametrize(
    "option", ["--share=none", "--share=overlap --kernels=reference", "--keep-inputs"]
)
@pytest.mark.parametrize("seed", range(max(1, SEEDS // 6)))
def test_a_random_network_with_an_option(seed, option):
    prove_tiled(random_cnn(seed + 1000), *option.split())


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("name", PASSAGES)
def test_a_fusion_group_passes_through(name, seed):
    styles = [style for style, features in STYLES.items() if "row-tiles" in features.split()]
    style = styles[seed % len(styles)]
    model = random_passage(name, seed)
    _, before, after = prove_tiled(model, *in_style(style), "--kernels=reference")
    assert after.arena < 0.8 * before.arena


@pytest.mark.parametrize("seed", range(2 * SEEDS))
def test_a_mixture_of_passages_and_other_blocks(seed):
    named = [] if seed % 2 else ["--kernels=reference"]
    prove_tiled(random_mixture(seed), *in_style(list(STYLES)[seed % len(STYLES)]), *named)


def with_memory_for_decoding(model, arena_bytes, invocations):
    """Every TFLM_DECODE then writes to the same place."""
    plain = runtime.Interpreter.from_bytes
    runtime.Interpreter.from_bytes = lambda *arguments, **settings: plain(
        *arguments, **settings, alt_decompression_memory_size=1 << 16
    )
    return micro.invoke_repeatedly(model, arena_bytes, invocations)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_band_reads_weights_that_a_later_decoder_has_overwritten(seed):
    model = random_passage("decode", seed)
    tiling = tiled(model)
    assert tiling.paragraph
    after = micro.run(tiling.model, application=with_memory_for_decoding)
    assert after.outputs == micro.run(model).outputs


@pytest.mark.parametrize(("channels", "is_kept"), [(3, True), (48, False)])
def test_small_weights_are_decoded_once_and_large_ones_for_each_band(channels, is_kept):
    cnn = Cnn(1)
    cnn.taps = lambda: (3, 3)
    x = cnn.conv_2d(cnn.source((1, 96, 32, 1), FLOAT), channels)
    model = cnn.finish(cnn.conv_2d(decoded(cnn, decoded(cnn, decoded(cnn, x))), 1))
    tiling, before, _ = prove_tiled(model, "--extra-work=100")
    assert tiling.paragraph
    assert (names_in(tiling.model).count("CUSTOM") == 3) == is_kept
    assert micro.run(tiling.model, application=with_memory_for_decoding).outputs == before.outputs


def test_a_transposed_convolution_that_cmsis_nn_gets_wrong_stays_whole():
    cnn = Cnn(0)
    x = conv_transposed(cnn, cnn.source((1, 24, 24, 4), INT8), 16, (4, 4), (2, 2), SAME)
    model = cnn.finish(cnn.conv_2d(x, 1))
    assert names_in(tiled(model).model).count("TRANSPOSE_CONV") == 1
    tiling, _, _ = prove_tiled(model, "--kernels=reference")
    assert names_in(tiling.model).count("TRANSPOSE_CONV") > 1


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_pad_between_the_input_and_a_convolution_disappears(seed):
    cnn = Cnn(seed)
    x = cnn.source((1, 12, 12, 64), ALL[seed % len(ALL)])
    model = cnn.finish(padded_as_same(cnn, x, (3, 3)))
    capacity = micro.run(model).head * 3 // 4
    tiling, before, after = prove_tiled(
        model, f"--capacity={capacity}", "--share=none", "--kernels=reference"
    )
    assert len(names_in(tiling.model)) == 1
    assert after.arena < before.arena


def test_an_emulated_dilation_becomes_a_dilated_convolution():
    tiling, _, _ = prove_tiled(random_passage("dilation", 0))
    assert "SPACE_TO_BATCH_ND" not in names_in(tiling.model)


def test_a_pad_of_another_value_is_not_folded():
    cnn = Cnn(0)
    x = cnn.source((1, 12, 12, 64), FLOAT)
    margins, value = cnn.numbers([[0, 0], [1, 1], [1, 1], [0, 0]]), cnn.graph.constant([2], FLOAT)
    x = cnn.apply("PADV2", [x, margins, value], (1, 14, 14, 64))
    model = cnn.finish(cnn.conv_2d(x, 2, (3, 3), padding=VALID))
    tiling, _, _ = prove_tiled(model, "--kernels=reference")
    assert tiling.paragraph
    assert "PADV2" in names_in(tiling.model)


def add_numbers(root, values):
    values = np.array(values, "<i4")
    tensors, kind = root.subgraphs[0].tensors, schema.TensorType.INT32
    tensors.append(fill(schema.TensorT(), shape=values.shape, type=kind, buffer=len(root.buffers)))
    root.buffers.append(fill(schema.BufferT(), data=values.ravel().view("u1")))
    return len(tensors) - 1


def row_slices(root):
    """Those with a row to lose."""
    tensors = root.subgraphs[0].tensors
    return [
        op
        for name, op in operators_of(root)
        if name == "SLICE"
        and 1 < tensors[op.outputs[0]].shape[ROWS] < tensors[op.inputs[0]].shape[ROWS]
    ]


def with_a_short_slice(model: bytes, which: int, above: int, below: int) -> bytes:
    """One slice takes fewer rows, and padding stands in for them. The runtime plans the result."""
    root = unpack(model)
    main, cut = root.subgraphs[0], row_slices(root)[which]
    root.metadata = [entry for entry in root.metadata if entry.name != NAME]
    (whole,), (source, start, _) = cut.outputs, cut.inputs
    short = copy.deepcopy(main.tensors[whole])
    short.shape = short.shape - np.array([0, above + below, 0, 0], "i4")
    starts = root.buffers[main.tensors[start].buffer].data.view("<i4") + np.array([0, above, 0, 0])
    cut.inputs = [source, add_numbers(root, starts), add_numbers(root, short.shape)]
    cut.outputs = [len(main.tensors)]
    main.tensors.append(short)
    margins = add_numbers(root, [[0, 0], [above, below], [0, 0], [0, 0]])
    pad = fill(schema.OperatorT(), inputs=[*cut.outputs, margins], outputs=[whole])
    pad.opcodeIndex, code = len(root.operatorCodes), schema.BuiltinOperator.PAD
    root.operatorCodes.append(
        fill(schema.OperatorCodeT(), builtinCode=code, deprecatedBuiltinCode=code)
    )
    main.operators.insert(main.operators.index(cut) + 1, pad)
    return pack(root)


@pytest.mark.parametrize("style", ["kept, padded", "recomputed, padded"])
def test_a_halo_that_is_one_row_short_changes_the_output(style):
    tiling, before, _ = prove_tiled(hourglass(), *in_style(style))
    count = len(row_slices(unpack(tiling.model)))
    assert count > 1
    assert micro.run(with_a_short_slice(tiling.model, 1, 0, 0)).outputs == before.outputs
    for which, above, below in [(0, 0, 1), (1, 0, 1), (count - 1, 1, 0)]:
        broken = with_a_short_slice(tiling.model, which, above, below)
        assert micro.run(broken).outputs != before.outputs


def on_litert(model: bytes, kernels):
    """The outputs by name, once it is seen that the signature gives those of a plain run."""
    interpreter = Interpreter(model_content=model, experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    random, inputs = np.random.default_rng(0), {}
    for details in interpreter.get_input_details():
        value = inputs[details["name"].replace(":", "")] = micro.random_input(random, details)
        interpreter.set_tensor(details["index"], value)
    interpreter.invoke()
    outputs = {
        details["name"].replace(":", ""): interpreter.get_tensor(details["index"])
        for details in interpreter.get_output_details()
    }
    np.testing.assert_equal(interpreter.get_signature_runner("serve")(**inputs), outputs)
    return outputs


@pytest.mark.parametrize("style", STYLES)
def test_random_networks_give_the_same_bits_on_litert(style):
    count, really_tiled = max(2, SEEDS // 3), 0
    first = 2000 + list(STYLES).index(style) * count
    for seed in range(first, first + count):
        print("seed", seed)
        model = random_cnn(seed)
        tiling = tiled(model, *in_style(style))
        really_tiled += bool(tiling.paragraph)
        np.testing.assert_equal(
            on_litert(tiling.model, OpResolverType.BUILTIN_REF),
            on_litert(model, OpResolverType.BUILTIN_REF),
        )
    assert really_tiled


@pytest.mark.parametrize("seed", range(max(2, SEEDS // 3)))
@pytest.mark.parametrize("name", [name for name in PASSAGES if name != "decode"])
def test_passages_give_the_same_bits_on_litert(name, seed):
    model = random_passage(name, seed // 2 * 6 + seed % 2)  # Of float32 or int8.
    tiling = tiled(model, "--kernels=reference")
    assert tiling.paragraph
    np.testing.assert_equal(
        on_litert(tiling.model, OpResolverType.BUILTIN_REF),
        on_litert(model, OpResolverType.BUILTIN_REF),
    )


def test_an_open_batch_passes_through_reshapes():
    root = unpack(random_passage("conv1d", 0))
    tensors = root.subgraphs[0].tensors
    for tensor in tensors:
        if not tensor.buffer:
            tensor.shapeSignature = [-1, *tensor.shape[1:]]
    for name, op in operators_of(root):
        if name == "RESHAPE":
            op.inputs = [op.inputs[0], add_numbers(root, tensors[op.outputs[0]].shapeSignature)]
    tiling = tiled(pack(root))
    assert tiling.paragraph
    batch = np.random.default_rng(0).uniform(-1, 1, (3, *tensors[0].shape[1:])).astype(FLOAT)
    after, before = (
        Interpreter(
            model_content=model, experimental_op_resolver_type=OpResolverType.BUILTIN_REF
        ).get_signature_runner()(inputs0=batch)
        for model in [tiling.model, pack(root)]
    )
    np.testing.assert_equal(after, before)


def test_a_tiled_model_runs_on_the_default_kernels_of_litert():
    """These may add in an order that depends on the shapes."""
    model = hourglass(FLOAT)
    tiling = tiled(model)
    assert tiling.paragraph
    (after,), (before,) = (
        on_litert(m, OpResolverType.AUTO).values() for m in [tiling.model, model]
    )
    np.testing.assert_allclose(after, before, atol=1e-4)


def test_a_batch_that_the_model_leaves_open_stays_open_on_litert():
    root = unpack(hourglass())
    for tensor in root.subgraphs[0].tensors:
        if not tensor.buffer:
            tensor.shapeSignature = [-1, *tensor.shape[1:]]
    tiling = tiled(pack(root))
    assert tiling.paragraph
    batch = np.random.default_rng(0).integers(-128, 128, (3, 45, 39, 2), "int8")
    after, before = (
        Interpreter(
            model_content=model, experimental_op_resolver_type=OpResolverType.BUILTIN_REF
        ).get_signature_runner()(inputs0=batch)
        for model in [tiling.model, pack(root)]
    )
    np.testing.assert_equal(after, before)


def open_in(model: bytes):
    return Interpreter(model_content=model).get_input_details()[0]["shape_signature"].tolist()


def test_an_open_height_is_closed():
    root = unpack(hourglass())
    for tensor in root.subgraphs[0].tensors:
        if not tensor.buffer:
            tensor.shapeSignature = [-1, -1, *tensor.shape[2:]]
    tiling = tiled(pack(root))
    assert open_in(tiling.model) == [1, 45, 39, 2]
    assert "can no longer be resized" in tiling.summary


def test_an_open_batch_that_is_cut_is_closed():
    cnn = Cnn(0)
    x = cnn.conv_2d(cnn.conv_2d(cnn.source((64, 1, 1, 2), FLOAT), 256), 2)
    root = unpack(cnn.finish(x))
    root.subgraphs[0].tensors[0].shapeSignature = [-1, 1, 1, 2]
    tiling = tiled(pack(root), "--without=groups")
    assert tiling.paragraph
    assert open_in(tiling.model) == [64, 1, 1, 2]


def test_a_pad_never_stands_for_the_border_of_infinite_weights():
    root = unpack(hourglass(FLOAT))
    style = in_style("kept, padded")
    assert "PAD" in names_in(tiled(pack(root), *style).model)
    for _, op in operators_of(root):
        buffer = root.buffers[root.subgraphs[0].tensors[op.inputs[1]].buffer]
        buffer.data = buffer.data.copy()
        buffer.data.view("<f4")[0] = np.inf
    assert "PAD" not in names_in(tiled(pack(root), *style).model)


@pytest.mark.skipif("SNUGFIT_CORPUS" not in os.environ, reason="SNUGFIT_CORPUS is not set")
@pytest.mark.parametrize("name", CORPUS_MODELS)
def test_a_corpus_model(name):
    model = (CORPUS / "tflite" / f"{name}.tflite").read_bytes()
    tiling, before, after = prove_tiled(model, "--extra-size=10")
    assert after.arena < 0.9 * before.arena
    assert len(tiling.model) <= 1.1 * len(model)
