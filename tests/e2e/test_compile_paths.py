"""The plain, DSP and Helium kernels give TFLite Micro's bits, on emulated boards."""

import json
import shutil

import numpy as np
import pytest
from bench.boards import BOARDS

from command import EXAMPLE_MODEL
from compiled import agrees, compile_model, expected_of, prove_compiled, run_on_board
from operators import INT8
from random_cnns import Cnn, inverted_residuals, sequence_network
from test_compile_layers import LAYERS, LayerMaker
from test_compile_recurrent import Layers

BUILDS = [
    *[(cpu, "gcc", "-O2") for cpu in ("cortex-m0plus", "cortex-m4", "cortex-m55", "rv32")],
    *[(cpu, "gcc", "-Os") for cpu in ("cortex-m3", "cortex-m4", "cortex-m55")],
    *[(cpu, "clang-14", "-O2") for cpu in ("cortex-m4", "cortex-m55")],
]
TUNED = ["CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "AVERAGE_POOL_2D", "MAX_POOL_2D"]


def needs(cpu, compiler="gcc"):
    if not BOARDS[cpu].is_here() or not shutil.which(compiler):
        pytest.skip(f"needs {BOARDS[cpu].prefix}gcc, QEMU and {compiler}")


def layers(seed):
    """Depths on either side of each vector's length."""
    maker, outputs = LayerMaker(seed), []
    for depth in (1, 3, 4, 7, 8, 12, 15, 16, 17, 24, 33, 48):
        for name in TUNED:
            sides = [maker.chance.choice([1, 3, 5, 8]) for _ in "hw"]
            x = maker.fed((maker.chance.choice([1, 1, 2]), *sides, depth), INT8)
            outputs += LAYERS[name](maker, name, x)
    return maker.finish(*outputs)


def scales(seed):
    """Each channel's scale is from nothing to a gain, and small sums meet every rounding."""
    cnn, outputs = Cnn(seed), []
    x = cnn.graph.input(cnn.graph.tensor((1, 9, 9, 21), INT8, 1.0, 3))
    for exponents in ([-40, -31, -9, -3, -2], [-2, -1, -0.5], [-6, -1, 0, 2]):
        for layer in (lambda: cnn.conv_2d(x, 22), lambda: cnn.depthwise_2d(x, (3, 3))):
            outputs.append(layer())
            _, weights, bias = (
                cnn.graph.table.tensors[i] for i in cnn.graph.table.operators[-1].inputs
            )
            channels = outputs[-1].shape[-1]
            factors = 2.0 ** cnn.noise.choice(exponents, channels) * outputs[-1].scale
            for tensor in (weights, bias):
                tensor.quantization.scale = factors.tolist()
                tensor.quantization.zeroPoint = [0] * channels
                tensor.quantization.quantizedDimension = list(tensor.shape).index(channels)
            sparse = cnn.noise.choice([-1, 0, 0, 0, 0, 0, 1], np.prod(weights.shape))
            weights.buffer = cnn.model.buffer(sparse.astype(np.int8).tobytes())
    return cnn.finish(*outputs)


def sums(seed):
    cnn, outputs = Cnn(seed), []
    for depth in (1, 4, 7, 16):
        x = cnn.source((1, 9, 7, depth), INT8)
        alike = cnn.graph.input(cnn.graph.like(x, x.shape))
        finer = cnn.graph.input(cnn.graph.tensor(x.shape, INT8, x.scale / 37, 5))
        for other in (cnn.source(x.shape, INT8), alike, finer):
            outputs.append(cnn.combined("ADD", x, other))
            settings = cnn.graph.table.operators[-1]
            settings.builtinOptions = type(settings.builtinOptions)()
            settings.builtinOptions.fusedActivationFunction = cnn.pick([0, 1, 3])
        outputs += [cnn.pool_2d(x, (9, 7), (9, 7)), cnn.depthwise_2d(x, (19, 2))]
    return cnn.finish(*outputs)


def recurrent(_):
    return Layers(3).lstm(INT8, (1, 4, 37), 19).svdf(INT8, (1, 21), 6, memory=9).to_bytes()


NETWORKS = [layers, scales, sums, recurrent, inverted_residuals, sequence_network]


@pytest.mark.parametrize("make", NETWORKS[:4])
def test_the_plain_path_stays_inside_its_operands(make):
    prove_compiled(make(0))


@pytest.mark.parametrize(("cpu", "compiler", "level"), BUILDS)
def test_each_path_gives_the_runtimes_bits(cpu, compiler, level):
    needs(cpu, compiler)
    for make in NETWORKS:
        model = make(BUILDS.index((cpu, compiler, level)))
        expected = expected_of(model)
        stated = json.loads(compile_model(model, "--cpu", cpu, "--json", "--extra-work=100"))
        results, measured = run_on_board(cpu, compiler=compiler, level=level)
        assert agrees(results, expected), make
        assert 0 < measured.stack <= stated["compiled"]["stack_bytes"], make


@pytest.mark.parametrize("cpu", BOARDS)
def test_the_estimate_of_instructions_is_within_a_tenth(cpu):
    needs(cpu)
    for model in (EXAMPLE_MODEL.read_bytes(), inverted_residuals(100)):
        expected_of(model)
        stated = json.loads(compile_model(model, "--cpu", cpu, "--json"))["compiled"]
        assert stated["instructions"] == pytest.approx(run_on_board(cpu)[1].instructions, rel=0.1)
